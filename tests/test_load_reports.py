"""The HTML page, scraped metrics, and manx load compare."""

import json
import time
from html.parser import HTMLParser

import numpy as np
import pytest
from harness import run_manx
from load_runs import load
from scipy.stats import ttest_ind


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_flags_a_queue_that_grows(site, tmp_path):
    name, depth = 'jobs_queued{kind="<script>x</script>"}', iter(range(0, 1000, 10))

    def answer(request):
        return (200, f"{name} {next(depth)}\nprocess_open_fds 9\n".encode()) if request.path == "/metrics" else 200

    web = site(answer)
    report = load(
        tmp_path, f"{web.url}/?token=hush", "--rate 20 --duration 6s --html page.html", "--header", "X-Key: hush"
    )
    page = Page(tmp_path / "page.html")
    assert [key for key, each in report["metrics"].items() if each["growth_per_minute"]] == [name]
    assert f"steady growth: {name}" in page.text
    assert [attributes["aria-label"] for tag, attributes in page.tags if tag == "svg"] == [
        *("Latency by second", "Requests a second", "Distribution"),
        *(name, "process_open_fds"),
    ]
    assert not [tag for tag, attributes in page.tags if tag == "script" or {"src", "href"} & set(attributes)]
    assert "hush" not in page.text + json.dumps(report)
    assert {request.headers["X-Key"] for request in web.requests} == {"hush"}


def test_metrics_elsewhere_get_none_of_the_runs_headers(site, serve, tmp_path):
    other = site(lambda _: 404)
    load(
        tmp_path,
        site(lambda _: 200).url,
        f"--duration 100ms --html page.html --metrics {other.url}",
        "--header",
        "A: b",
    )
    assert [request.headers["A"] for request in other.requests] == [None]
    assert "could not be read: status 404" in Page(tmp_path / "page.html").text
    report = load(tmp_path, f"{serve().url}/health", "--duration 300ms --metrics /metrics")
    memory = {"process_resident_memory_bytes", "process_anonymous_memory_bytes"}
    assert {*memory, 'manx_pool_queued{pool="work"}'} <= set(report["metrics"])
    assert report["target_cpu_ms"] > 0


def test_metrics_get_the_urls_login_and_a_failure_to_read_them_is_a_warning(site, tmp_path):
    web = site(lambda request: 500 if request.path == "/metrics" else 200)
    report = load(tmp_path, web.url.replace("://", "://a:b@"), "--duration 100ms --metrics /metrics")
    assert {request.headers["Authorization"] for request in web.requests} == {"Basic YTpi"}
    assert any("could not be read (status 500)" in warning for warning in report["warnings"])


def compare(folder, *runs):
    """Each run is a list of milliseconds by second, or that and its errors."""
    for number, run in enumerate(runs):
        millis, errors = run if isinstance(run, tuple) else (run, 0)
        seconds = [{"latency_ms": dict.fromkeys(("p50", "p90", "p99"), float(each))} for each in millis]
        whole = {f"p{rank}": float(np.percentile(millis, rank)) for rank in (50, 90, 99)}
        report = {"requests": 10_000, "errors": errors, "latency_ms": whole, "seconds": seconds}
        (folder / f"{number}.json").write_text(json.dumps(report))
    done = run_manx("load", "compare", "--json", *(folder / f"{number}.json" for number in range(len(runs))))
    changes = {change["figure"]: change for change in json.loads(done.stdout)}
    assert done.returncode == any(change["verdict"] == "regression" for change in changes.values())
    return changes


def test_the_interval_is_welchs(tmp_path):
    before, after = np.random.default_rng(1).lognormal([[0], [0.5]], [[0.1], [0.3]], (2, 10))
    interval = ttest_ind(np.log(after), np.log(before), equal_var=False).confidence_interval(0.99)
    change = compare(tmp_path, before, after)["p99"]
    assert (change["low"], change["high"]) == pytest.approx(np.expm1(interval))


def test_noise_is_no_regression_and_a_slowdown_is(tmp_path):
    chance = np.random.default_rng(2)
    for _ in range(30):
        before, after = chance.lognormal(0, 0.3, (2, 30))
        assert compare(tmp_path, before, after)["p50"]["verdict"] in ("no change", "within noise")
        assert compare(tmp_path, before, 2 * after)["p50"]["verdict"] == "regression"
    assert compare(tmp_path, 2 * before, after)["p50"]["verdict"] == "improvement"
    assert compare(tmp_path, [10, 10], [10.5, 10.5])["p50"]["verdict"] == "no change"


def test_several_runs_a_side_take_in_the_drift_between_runs(tmp_path):
    runs = [[level] * 10 for level in (10, 14, 14, 11, 11, 15)]
    assert compare(tmp_path, *runs[:2])["p50"]["verdict"] == "regression"
    assert compare(tmp_path, *runs)["p50"]["verdict"] == "within noise"


def test_a_stall_in_a_long_run_is_not_averaged_away(tmp_path):
    steady, stalling = [10] * 600, [10] * 300 + [20] * 9 + [10] * 291
    assert compare(tmp_path, steady, stalling)["p99"]["verdict"] == "within noise"
    assert compare(tmp_path, *[steady, stalling] * 3)["p99"]["verdict"] == "regression"


def test_more_errors_are_a_regression(tmp_path):
    assert compare(tmp_path, ([5, 5], 1), ([1, 1], 100))["errors"]["verdict"] == "regression"
    assert compare(tmp_path, ([5, 5], 1), ([5, 5], 4))["errors"]["verdict"] == "no change"


def test_it_reads_what_a_run_writes_and_refuses_the_rest(site, tmp_path):
    for name, delay in (("quick", 0.02), ("slow", 0.4)):
        load(tmp_path, site(lambda _, delay=delay: time.sleep(delay) or 200).url, "--rate 20 --duration 3s")
        (tmp_path / "report.json").rename(tmp_path / name)
    (tmp_path / "other").write_text("{}")
    outcomes = [run_manx("load", "compare", "quick", name, cwd=tmp_path) for name in ("quick", "slow", "other")]
    assert [(done.returncode, "regression" in done.stdout) for done in outcomes] == [(0, False), (1, True), (1, False)]
    assert "other is not what manx load --json writes" in outcomes[2].stderr
