"""More requests than the server can answer."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from load_runs import load

CONFIG = """
limits: {queue_wait_max: 5ms, queued_max: 100000}
streams: {s: {fields: {k: int, all: int}}}
views:
  v: {stream: s, key: [k], features: {n: {agg: count, windows: [1h]}, d: {agg: distinct, of: all, windows: [1h, 1d]}}}
  total: {stream: s, key: [all], features: {n: {agg: count, windows: [all]}}}
rankers: {slow: {score: "SCORE"}}
""".replace("SCORE", " + ".join(f"pow(v.n_1h, 1.{i})" for i in range(20)))
VARIABLES = {"k": {"uniform": [1, 1000]}}
EVENTS = {"path": "/events/s", "body": '{"k": {{k}}, "all": 1}', "repeat": 2000}
RANK = {"path": "/rank", "body": '{"ranker": "slow", "top": 1, "candidates": {"k": [{{k*COUNT}}]}}'}


@pytest.mark.parametrize(
    ("request_kind", "rate", "series"),
    [
        (RANK | {"body": RANK["body"].replace("COUNT", "300")}, 30_000, "manx_http_shed_total"),
        (RANK | {"body": RANK["body"].replace("COUNT", "20000")}, 1000, 'manx_pool_refused_total{pool="work"}'),
    ],
    ids=["loop", "pool"],
)
def test_the_excess_gets_503_while_health_answers(serve, tmp_path, request_kind, rate, series):
    server, beside = serve(CONFIG, threads=1), tmp_path / "beside"
    server.post("/events/s", [{"k": k, "all": 1} for k in range(1001) for _ in range(2)]).ok()
    beside.mkdir()
    with ThreadPoolExecutor() as pool:
        health = pool.submit(load, beside, f"{server.url}/health", "--duration 4s")
        scenario = {"variables": VARIABLES, "requests": {"r": request_kind}}
        report = load(
            tmp_path, server.url, f"--rate {rate} --duration 4s --timeout 60s --connections 1000", scenario=scenario
        )
    assert (set(report["statuses"]), list(report["error_causes"])) == ({"200", "503"}, ["status 503"])
    assert (0 < server.metric(series) <= report["errors"], health.result()["errors"]) == (True, 0)
    assert server.metric('manx_loop_lag_seconds_count{loop="0"}') > 0
    assert load(tmp_path, server.url, "--rate 10 --duration 200ms", scenario=scenario)["errors"] == 0


def test_exactly_the_acknowledged_events_are_there_after_overload_and_a_kill(serve, tmp_path):
    server = serve(CONFIG.replace("queued_max: 100000", "queued_max: 4"), threads=1)
    scenario = {"variables": VARIABLES, "requests": {"r": EVENTS}}
    statuses = load(
        tmp_path, server.url, "--rate 5000 --duration 1s --timeout 60s --connections 200", scenario=scenario
    )["statuses"]
    assert server.metric('manx_pool_wait_seconds_count{pool="stream:s"}') == statuses["200"]
    server.kill()
    counted = server.start().post(
        "/features/get-online-features", {"features": ["total:n_all"], "entities": {"all": [1]}}
    )
    assert (set(statuses), counted.ok()["results"][-1]["values"]) == ({"200", "503"}, [2000 * statuses["200"]])
