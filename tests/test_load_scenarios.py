"""Scenario files, and runs that are shared among threads and workers."""

import json
import re
import subprocess
from collections import Counter
from contextlib import ExitStack
from urllib.parse import parse_qsl, unquote

import pytest
from harness import MANX, run_manx, wait_until
from load_runs import arguments_for, load, report_in, start_load
from scipy.stats import chisquare, zipfian

MIX = """
rate: 500
duration: 2s
variables:
  user: {uniform: [-2, 7]}
  post: {zipf: [1, 20], exponent: 1.1}
  n: {sequence: [0, 1000000]}
requests:
  read: {weight: 3, path: "/users/{{user}}?n={{n}}"}
  rank: {path: "/rank?n={{n}}", body: '{"user": {{user}}, "posts": [{{post*20}}], "again": {{user}}}'}
"""


def sent_by(web):
    sent = sorted((int(request.query["n"]), request.method, request.path, request.body) for request in web.requests)
    web.requests.clear()
    return sent


def test_weights_and_distributions(site, tmp_path):
    web = site(lambda _: 200)
    report = load(tmp_path, f"{web.url}/api/", "", scenario=MIX)
    sent = sent_by(web)
    users = Counter(int(path.removeprefix("/api/users/")) for _, method, path, _ in sent if method == "GET")
    bodies = [json.loads(body) for *_, body in sent if body]
    posts = Counter(post for body in bodies for post in body["posts"])
    assert [number for number, *_ in sent] == list(range(1000))
    assert {name: each["requests"] for name, each in report["by_request"].items()} == {
        "read": users.total(),
        "rank": len(bodies),
    }
    assert chisquare([users.total(), len(bodies)], [750, 250]).pvalue > 0.001
    assert (sorted(users), chisquare(list(users.values())).pvalue > 0.001) == (list(range(-2, 8)), True)
    expected = zipfian.pmf(range(1, 21), 1.1, 20) * posts.total()
    assert chisquare([posts[rank] for rank in range(1, 21)], expected).pvalue > 0.001
    assert all(body["user"] == body["again"] for body in bodies)


@pytest.fixture
def worker(tmp_path):
    """worker() starts one, and gives its process and its address."""
    with ExitStack() as lifetime:

        def start():
            log = tmp_path / f"worker{len(list(tmp_path.glob('worker*')))}.log"
            command = [MANX, "load", "worker", "--listen", "127.0.0.1:0", "--key", "se${same}"]
            process = lifetime.enter_context(subprocess.Popen(command, stderr=lifetime.enter_context(log.open("w"))))
            lifetime.callback(process.terminate)
            return process, wait_until(lambda: re.search(r"http://(\S+)\s", log.read_text()))[1]

        yield start


def test_the_seed_alone_decides_the_requests_on_any_threads_and_workers(site, tmp_path, worker):
    web = site(lambda request: 500 if int(request.query["n"]) % 10 == 0 else 200)
    workers = f"--workers {worker()[1]},{worker()[1]} --key se${{same}}"
    runs = []
    for options in ("", "--threads 3", workers, f"{workers} --threads 2", "--seed 2"):
        report = load(tmp_path, web.url, f"--duration 400ms {options}", scenario=MIX)
        assert report["statuses"] == {"200": 180, "500": 20}
        runs.append(sent_by(web))
    assert runs[0] == runs[1] == runs[2] == runs[3] != runs[4]


def test_a_worker_needs_its_key_and_takes_one_run_at_a_time(site, tmp_path, worker):
    web, (process, address) = site(lambda _: 200), worker()

    def attempt(key):
        return run_manx("load", web.url, "--workers", address, env={"MANX_LOAD_KEY": key})

    assert (attempt("wrong").returncode, web.requests) == (1, [])
    options = f"--duration 1h --workers {address} --key se${{same}}"
    with start_load(tmp_path, web.url, options, stderr=subprocess.PIPE, text=True) as tester:
        wait_until(lambda: web.requests)
        assert "busy" in attempt("se${same}").stderr
        process.kill()
        assert f"the worker {address} failed" in tester.stderr.read()
    assert tester.returncode == 1


def test_a_worker_stops_when_its_command_has_gone(site, tmp_path, worker):
    web = site(lambda _: 200)
    with start_load(tmp_path, web.url, f"--duration 1h --workers {worker()[1]} --key se${{same}}") as tester:
        wait_until(lambda: web.requests)
        tester.kill()
    wait_until(lambda: "command has gone" in (tmp_path / "worker0.log").read_text())


def test_a_lost_worker_leaves_a_report_of_what_was_measured(site, tmp_path, worker):
    web = site(lambda _: 200)
    (lost, first), (_, second) = worker(), worker()
    with start_load(tmp_path, web.url, f"--duration 1h --workers {first},{second} --key se${{same}}") as tester:
        wait_until(lambda: len(web.requests) > 200)
        lost.kill()
    report = report_in(tmp_path)
    assert (tester.returncode, report["interrupted"], report["requests"] > 0) == (1, True, True)
    assert any(f"the worker {first} failed" in warning for warning in report["warnings"])


def test_a_path_keeps_the_urls_query_and_plain_text_stays_plain(site, tmp_path):
    (tmp_path / "rows.csv").write_text("a\n1\n")
    variables = {"text": {"choice": ["a b"]}, "unused": {"csv": "rows.csv"}}
    requests = {"x": {"path": "/x", "method": "put", "body": "{{text}}"}, "y": {"path": "/y?q={{text}}"}}
    web = site(lambda _: 200)
    load(tmp_path, f"{web.url}/v1?key=k", "--duration 300ms", scenario={"variables": variables, "requests": requests})
    assert {(each.method, each.path, *each.query.values(), each.body) for each in web.requests} == {
        ("PUT", "/v1/x", "k", b"a b"),
        ("GET", "/v1/y", "a b", "k", b""),
    }


def test_values_from_a_spreadsheet_stay_values(site, tmp_path):
    rows = [("1", 'a "b" & c/d?'), ("02", "größe\\"), ("3.5", "{{n}}")]
    lines = ["User ID;Query;Unused", *(f'{id};"{query.replace(chr(34), chr(34) * 2)}";' for id, query in rows)]
    (tmp_path / "rows.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    scenario = {
        "variables": {"row": {"csv": "rows.csv", "order": "sequence"}},
        "headers": {"X-User": "{{ row.user_id }}"},
        "requests": {
            "json": {"path": "/{{row.query}}", "body": '{"id": {{row.user_id}}, "q": "<{{row.query}}>"}'},
            "form": {"path": "/{{row.query}}", "body": "q=<{{row.query}}>", "headers": form},
        },
    }
    web = site(lambda _: 200)
    assert len(load(tmp_path, web.url, "--duration 300ms", scenario=scenario)["by_request"]) == 2
    for request in web.requests:
        id, query = request.headers["X-User"], unquote(request.path[1:])
        body = json.loads(request.body) if request.body.startswith(b"{") else dict(parse_qsl(request.body.decode()))
        assert ((id, query) in rows, body["q"], str(body.get("id", id))) == (True, f"<{query}>", id)
    assert set(Counter(request.headers["X-User"] for request in web.requests).values()) == {10}


def test_repeat_and_raw(site, tmp_path):
    variables = {"n": {"sequence": [10, 99]}, "object": {"choice": ['{"a": 1}']}}
    scenario = {"variables": variables, "requests": {"r": {"body": "[{{n}}, {{object|raw}}]", "repeat": 3}}}
    web = site(lambda _: 200)
    load(tmp_path, web.url, "--duration 20ms", scenario=scenario)
    lines = sorted(line for request in web.requests for line in request.body.splitlines())
    assert list(map(json.loads, lines)) == [[n, {"a": 1}] for n in range(10, 16)]


def test_ramps_and_a_warm_up(site, tmp_path):
    stages = [{"ramp_to": 80, "duration": "2s"}, {"rate": 0, "duration": "1s"}, {"rate": 10, "duration": "500ms"}]
    web = site(lambda _: 200)
    report = load(tmp_path, web.url, "", scenario={"warm_up": "250ms", "stages": stages, "requests": {"r": {}}})
    assert ([second["requests"] for second in report["seconds"]], len(web.requests)) == ([20, 60, 0, 5], 85 + 20)


def test_checks_and_requirements_by_request(site, tmp_path):
    requests = {"gone": {"path": "/404", "status": [404, 410]}, "moved": {"path": "/301", "status": 200}}
    requests |= {"fine": {"path": "/200", "contains": "ok"}, "odd": {"path": "/200", "contains": "hits"}}
    scenario = {"requests": requests, "require": ["gone:errors=0", "odd:errors<50%"]}
    report = load(
        tmp_path,
        site(lambda request: (int(request.path[1:]), b"ok")).url,
        "--duration 400ms",
        scenario=scenario,
        exit_code=1,
    )
    causes = {name: list(each["error_causes"]) for name, each in report["by_request"].items()}
    assert causes == {"gone": [], "fine": [], "moved": ["status 301"], "odd": ["the body lacks the expected text"]}
    assert [each["met"] for each in report["requirements"]] == [True, False]


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("rate: 5", "requests"),
        ("requests:\n  r: {wieght: 1}", r"yaml:2: .*did you mean 'weight'"),
        ("requests: {r: {weight: 0}}", "'r'.*weight"),
        ("requests: {r: {body: {a: 1}}}", "single quotes"),
        ("requests: {r: {path: '/{{usr}}'}}\nvariables: {user: {uniform: [1, 2]}}", "usr.*did you mean 'user'"),
        ("requests: {r: {}}\nvariables: {user: {uniform: [2, 1]}}", "variables.user.uniform"),
        ("requests: {r: {path: '/{{v.b}}'}}\nvariables: {v: {csv: rows.csv}}", "rows.csv.*'b'"),
        ("requests: {r: {headers: {A: '{{v.a}}'}}}\nvariables: {v: {csv: rows.csv}}", "line break"),
        ("requests: {r: {body: '{{v*999999}}', repeat: 999}}\nvariables: {v: {uniform: [1, 2]}}", "bytes"),
        ("requests: {r: {path: '/{{v}}'}, s: {body: '{{v*9}}'}}\nvariables: {v: {sequence: [1, 9]}}", "its own"),
        ("requests: {r: {}}\nstages: [{rate: 0, duration: 1s}]", "rate is 0"),
        ("requests: {r: {}}\nstages: [{rate: 1}]", "duration"),
        ("requests: {r: {}}\nrequire: 's:p99<1s'", "names no request"),
    ],
)
def test_a_wrong_scenario_names_its_fault_and_sends_nothing(site, tmp_path, scenario, words):
    web = site(lambda _: 200)
    (tmp_path / "rows.csv").write_text('a\n"two\nlines"\n')
    done = run_manx(*arguments_for(tmp_path, web.url, "", scenario))
    assert (done.returncode, bool(re.search(words, done.stderr)), web.requests) == (1, True, []), done.stderr
