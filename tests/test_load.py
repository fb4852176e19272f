"""manx load: what it sends, and what it measures. Times are bounded from below, by what a mock is known to take."""

import os
import pty
import signal
import socket
import ssl
import subprocess
import threading
import time

import pytest
from harness import run_manx, wait_until
from load_runs import load, report_in, start_load

HEALTH = 'manx_http_requests_total{route="/health",method="GET",status="200"}'


def test_a_server_that_freezes_for_two_seconds_shows_in_p99(serve, tmp_path):
    server = serve()
    with start_load(tmp_path, f"{server.url}/health", "--rate 1000 --duration 10s") as tester:
        wait_until(lambda: server.metric(HEALTH) > 2000)
        server.process.send_signal(signal.SIGSTOP)
        stopped = time.monotonic()
        time.sleep(2)
        server.process.send_signal(signal.SIGCONT)
        frozen_ms = (time.monotonic() - stopped) * 1000
    report = report_in(tmp_path)
    assert (tester.returncode, report["requests"], report["errors"], server.metric(HEALTH)) == (0, 10_000, 0, 10_000)
    assert [second["requests"] for second in report["seconds"]] == [1000] * 10
    assert -150 < report["latency_ms"]["p99"] - frozen_ms < 500
    # The server saw nothing of it, and the generator went on.
    assert max(report["server_ms"]["p99"], report["lag_ms"]["p99"]) < 1000


def test_a_wait_for_a_connection_is_latency_but_no_service_time(site, tmp_path):
    web = site(lambda _: time.sleep(0.05) or 200)
    report = load(tmp_path, web.url, "--rate 40 --duration 1s --connections 1")
    assert 50 <= report["service_ms"]["p50"] < 500 < 1000 < report["latency_ms"]["max"]
    assert any("--connections" in warning for warning in report["warnings"])


def test_a_generator_that_is_held_up_says_so(serve, tmp_path):
    server = serve()
    with start_load(tmp_path, f"{server.url}/health", "--rate 200 --duration 2s", stderr=subprocess.PIPE) as tester:
        wait_until(lambda: server.metric(HEALTH) > 10)
        tester.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        tester.send_signal(signal.SIGCONT)
        assert b"the generator is the limit" in tester.stderr.read()
    report = report_in(tmp_path)
    assert (report["requests"], report["lag_ms"]["max"] > 450, report["latency_ms"]["max"] > 450) == (400, True, True)


def test_a_rate_out_of_reach_still_ends_and_counts_every_request(serve, tmp_path):
    report = load(tmp_path, f"{serve().url}/health", "--rate 5000000 --duration 1s --timeout 200ms --threads 1")
    assert (report["requests"], "timeout before it could be sent" in report["error_causes"]) == (5_000_000, True)
    assert any("generator" in warning for warning in report["warnings"])


def test_timeouts_count_in_the_latency(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        report = load(
            tmp_path, f"http://127.0.0.1:{silent.getsockname()[1]}", "--rate 50 --duration 200ms --timeout 300ms"
        )
    assert (report["requests"], report["errors"], report["latency_ms"]["p50"] >= 300) == (10, 10, True)
    assert report["service_ms"]["max"] > 200


def test_a_port_that_refuses_meets_no_bound_on_latency(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://localhost:{closed.getsockname()[1]}"
        report = load(tmp_path, url, "--rate 50 --duration 200ms --require p50<10s", exit_code=1)
    assert (report["errors"], report["requirements"][0]["found"]) == (10, "100% failed")


def test_the_request_is_as_given(site, tmp_path):
    web = site(lambda _: 200)
    body = '{"a": "{{x}}", "b": "größe"}'
    url = web.url.replace("//", "//me:p%40ss@") + "/a b?q=1&key=hush#part"
    report = load(tmp_path, url, "--rate 10 --duration 100ms --method PUT", "--body", body, "--header", "X-A:  b: c")
    (request,) = web.requests
    assert (request.method, request.path, request.query, request.body) == (
        "PUT",
        "/a%20b",
        {"q": "1", "key": "hush"},
        body.encode(),
    )
    sent = [request.headers[name] for name in ("X-A", "Content-Type", "Authorization", "Host")]
    assert sent == ["b: c", "application/json", "Basic bWU6cEBzcw==", f"127.0.0.1:{web.port}"]
    assert report["target"] == f"{web.url}/a%20b"


@pytest.mark.parametrize("method", ["HEAD", "POST"])
@pytest.mark.parametrize("headers", [{}, {"Connection": "close"}], ids=["kept", "closed"])
def test_large_bodies_both_ways(site, tmp_path, method, headers):
    web = site(lambda _: (200, bytes(5 << 20), headers))
    (tmp_path / "body").write_bytes(os.urandom(5 << 20))
    report = load(tmp_path, web.url, f"--rate 20 --duration 300ms --method {method} --body-file body --connections 1")
    assert (report["statuses"], report["generator"]["connections_opened"]) == ({"200": 6}, 6 if headers else 1)
    assert {request.body for request in web.requests} == {(tmp_path / "body").read_bytes()}


def test_a_refusal_that_comes_before_the_body_has_gone_is_read(serve, tmp_path):
    (tmp_path / "body").write_bytes(bytes(30 << 20))
    server = serve("limits: {body_bytes_max: 1KB}")
    assert load(tmp_path, f"{server.url}/rank", "--rate 10 --duration 300ms --body-file body")["statuses"] == {"413": 3}


def test_https(site, tmp_path):
    names = "-subj /CN=test -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem"
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {names}"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    web = site(lambda request: (200, b"process_open_fds 1\n" + request.body), tls=tls)
    (tmp_path / "body").write_bytes(os.urandom(3 << 20))

    def run(host, options):
        return load(tmp_path, f"https://{host}:{web.port}", f"--rate 20 --duration 200ms --body-file body {options}")

    for host, options in (("localhost", "--cacert cert.pem"), ("127.0.0.1", "--insecure")):
        report = run(host, f"{options} --metrics /metrics")
        assert (report["statuses"], list(report["metrics"])) == ({"200": 4}, ["process_open_fds"])
    assert "self-signed" in str(run("localhost", "")["error_causes"])
    assert "mismatch" in str(run("127.0.0.1", "--cacert cert.pem")["error_causes"])


@pytest.mark.parametrize(
    "answer", [(200, b"", {"Server-Timing": "db;dur=1, total;dur=7"}), (200, b'{"hits": {}, "took": 7}')]
)
def test_the_servers_own_time_stands_beside_the_clients(site, answer):
    done = run_manx("load", site(lambda _: answer).url, "--duration", "100ms", "--require", "server.p50<=7ms")
    (line,) = (line for line in done.stdout.splitlines() if line.startswith("the server's own time"))
    assert (done.returncode, line.count("7.00 ms")) == (0, 5)


@pytest.mark.parametrize(
    ("requirement", "exit_code"),
    [
        ("p50<5s", 0),
        ("p50<10ms", 1),
        ("p90<5s", 1),
        ("p90<5s,errors<=25%", 0),
        ("errors<5", 1),
        ("server.max<1s,errors<6", 1),
    ],
)
def test_requirements_set_the_exit_code(site, tmp_path, requirement, exit_code):
    answers = [200, 200, 200, 500] * 5
    web = site(lambda _: time.sleep(0.01) or answers.pop())
    report = load(tmp_path, web.url, f"--duration 200ms --require {requirement}", exit_code=exit_code)
    assert (report["statuses"], report["error_causes"]) == ({"200": 15, "500": 5}, {"status 500": 5})


def test_find_max_closes_in_on_what_the_target_can_take(site, tmp_path):
    """The mock knows each trial by the request's number, and fails all past the 37th of one."""
    trial_starts, lock = [0], threading.Lock()

    def answer(request):
        number = int(request.query["n"])
        with lock:
            start = max(start for start in trial_starts if start <= number)
            return 200 if number - start < 37 else 503

    # 100, 200, 400, then 300, 350, 375 and 362 a second, for 100 ms each.
    for count in (10, 20, 40, 30, 35, 38):
        trial_starts.append(trial_starts[-1] + count)
    scenario = {"variables": {"n": {"sequence": [0, 10**6]}}, "requests": {"r": {"path": "/?n={{n}}"}}}
    report = load(tmp_path, site(answer).url, "--find-max --require errors=0 --duration 100ms", scenario=scenario)
    assert [trial["rate"] for trial in report["trials"]] == [100, 200, 400, 300, 350, 375, 362]
    assert (report["max_rate"], report["requests"], report["errors"]) == (362, 37, 0)


def test_find_max_is_bounded_both_ways(site, tmp_path):
    options = "--find-max --require errors=0 --duration 100ms --rate 8"
    assert load(tmp_path, site(lambda _: 200).url, f"{options} --max-rate 50")["max_rate"] == 50
    assert load(tmp_path, site(lambda _: 500).url, options, exit_code=1)["max_rate"] is None


def test_a_terminal_gets_a_live_view_and_ctrl_c_a_report(serve, tmp_path):
    screen, terminal = pty.openpty()
    url, environment = f"{serve().url}/health", os.environ | {"TERM": "xterm"}
    with start_load(tmp_path, url, "--duration 1h", stderr=terminal, env=environment) as tester:
        shown = b""
        while shown.count(b"of 3600 s") < 2:
            shown += os.read(screen, 4096)
        tester.send_signal(signal.SIGINT)
    os.close(screen)
    os.close(terminal)
    report = report_in(tmp_path)
    assert (tester.returncode, report["interrupted"], report["errors"], report["requests"] > 150) == (1, True, 0, True)
    assert b"\x1b[6A" in shown


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--rate 10", "URL"),
        ("localhost:1", "http://"),
        ("URL --rate 0", "--rate"),
        ("URL --rate nan", "--rate"),
        ("URL --duration 0s", "--duration"),
        ("URL --duration 13h", "12h"),
        ("URL --header nothing", "Name: value"),
        ("URL --require p99>1s", "p99.9<10ms"),
        ("URL --require p101<1s", "p101"),
        ("URL --require p99<10", "p99<10"),
        ("URL --find-max", "--require"),
        ("URL --workers 127.0.0.1:1", "--key"),
        ("worker", "--key"),
        ("compare a.json", "pairs"),
    ],
)
def test_wrong_usage_sends_nothing(site, options, words):
    web = site(lambda _: 200)
    done = run_manx("load", *options.replace("URL", web.url).split())
    assert (done.returncode, words in done.stderr, web.requests) == (2, True, []), done.stderr


def test_a_report_that_cannot_be_written_is_known_before_the_run(site, tmp_path):
    web = site(lambda _: 200)
    done = run_manx("load", web.url, "--html", tmp_path / "missing/report.html")
    assert (done.returncode, "missing/report.html" in done.stderr, web.requests) == (1, True, [])
