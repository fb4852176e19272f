"""The protocol and its limits. POST /admin/clock serves as a route that needs its whole body."""

import contextlib
import gzip
import re
import subprocess

import pytest
from harness import Server, wait_until
from prometheus_client.parser import text_string_to_metric_families
from wire import CLOCK_BODY, NOW, Wire, head

LENGTH = f"Content-Length: {len(CLOCK_BODY)}"
CHUNKED = "Transfer-Encoding: chunked"
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("http"), "limits: {body_bytes_max: 200KB}", now=NOW) as running:
        yield running
        running.stop()


def padded(size):
    return CLOCK_BODY.ljust(size)


def test_every_reply_has_its_timing_and_errors_have_one_shape(server):
    for path, status in [("/health", 200), ("/ready", 200), ("/metrics", 200), ("/nope", 404), ("/admin/clock", 405)]:
        reply = server.get(path)
        assert reply.status == status
        assert re.fullmatch(r"(\w+;dur=\d+\.\d{3}, )*total;dur=\d+\.\d{3}", reply.headers["Server-Timing"])
    assert server.get("/nope").json() == {"error": {"code": "not_found", "message": "there is no route '/nope'"}}
    assert server.get("/admin/clock").headers["Allow"] == "POST"


def test_pipelined_requests_are_answered_in_order_even_after_a_half_close(server):
    requests = head("GET /metrics") + head("POST /nope", LENGTH) + CLOCK_BODY + b"\r\n"
    requests += head("POST /admin/clock", LENGTH) + CLOCK_BODY + head("GET /admin/clock")
    with Wire(server) as wire:
        wire.send(requests * 50).socket.shutdown(1)
        assert [wire.receive().status for _ in range(200)] == [200, 404, 200, 405] * 50
        assert wire.is_closed()


def test_a_refused_body_that_comes_late_is_not_taken_for_a_request(server):
    inner = head("GET /health")
    with Wire(server) as wire:
        assert wire.send(head("POST /nope", f"Content-Length: {len(inner)}")).receive().status == 404
        assert wire.send(inner + head("GET /admin/clock")).receive().status == 405


def test_head_gives_the_length_and_no_body(server):
    with Wire(server) as wire:
        length = wire.send(head("HEAD /health")).receive(has_body=False).headers["Content-Length"]
        assert len(wire.send(head("GET /health")).receive().body) == int(length) > 0


def test_http_1_0_closes_unless_asked_not_to(server):
    with Wire(server) as wire:
        reply = wire.send(b"GET /health HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").receive()
        assert reply.headers["Connection"] == "keep-alive"
        assert wire.send(b"GET /health HTTP/1.0\r\n\r\n").receive().status == 200
        assert wire.is_closed()


def test_curl_sends_chunks_after_100_continue(server):
    command = ["curl", "-sSv", "--noproxy", "*", "-H", CHUNKED, "-H", "Expect: 100-continue", "--data-binary", "@-"]
    done = subprocess.run([*command, f"{server.url}/admin/clock"], input=padded(150_000), capture_output=True)
    assert b"< HTTP/1.1 100 Continue" in done.stderr
    assert done.stdout == b'{"now":"2024-01-01T00:00:00Z"}'


def test_a_body_of_exactly_the_limit_is_taken(server):
    for size, status in [(200_000, 200), (200_001, 413)]:
        assert server.post("/admin/clock", padded(size)).status == status
        assert server.post("/admin/clock", iter([padded(size - 1), b" "])).status == status
        assert server.post("/admin/clock", gzip.compress(padded(size)), GZIP).status == status


@pytest.mark.parametrize(
    "start",
    [
        head("POST /admin/clock", "Content-Length: 18446744073709551615"),
        head("POST /admin/clock", "Content-Length: 200001", "Expect: 100-continue"),
        head("POST /admin/clock", CHUNKED) + b"1\r\n \r\nffffffffffffffff\r\n",
    ],
)
def test_too_large_a_body_is_refused_before_it_is_sent(server, start):
    with Wire(server) as wire:
        reply = wire.send(start).receive()
        assert (reply.status, reply.headers["Connection"]) == (413, "close")
        assert "limits.body_bytes_max" in reply.text


def test_the_refusal_reaches_a_client_that_sends_everything_before_it_reads(server):
    assert server.post("/admin/clock", bytes(50_000_000)).status == 413
    assert server.post("/nope", bytes(50_000_000)).status == 404
    assert server.get("/health", {"Long": "x" * 5_000_000}).status == 431


def test_gzip_bodies(server):
    members = gzip.compress(CLOCK_BODY[:9]) + gzip.compress(CLOCK_BODY[9:])
    assert server.post("/admin/clock", members, GZIP).ok() == {"now": NOW}
    assert server.post("/admin/clock", gzip.compress(padded(50_000), compresslevel=0), GZIP).ok() == {"now": NOW}
    assert server.post("/admin/clock", gzip.compress(bytes(1_000_000)) * 150, GZIP).status == 413
    for damaged in [CLOCK_BODY, members[:-3], members + b"junk"]:
        reply = server.post("/admin/clock", damaged, GZIP)
        assert reply.status == 400 and "gzip" in reply.text
    assert server.post("/admin/clock", CLOCK_BODY, {"Content-Encoding": "br"}).status == 415
    wait_until(lambda: server.metric("manx_http_body_bytes") == 0)


def test_replies_to_loopback_are_not_compressed(server):
    assert server.get("/metrics", {"Accept-Encoding": "gzip"}).text.startswith("# HELP")


@pytest.mark.parametrize(
    "malformed",
    [
        head("POST /admin/clock", "Content-Length: 5", CHUNKED),
        head("POST /admin/clock", CHUNKED, "Content-Length: 5"),
        head("POST /admin/clock", "Content-Length: 5", "Content-Length: 5"),
        head("POST /admin/clock", "Content-Length: 5, 6"),
        head("POST /admin/clock", "Content-Length: -5"),
        head("POST /admin/clock", "Content-Length: +5"),
        head("POST /admin/clock", "Content-Length: 99999999999999999999999"),
        head("POST /admin/clock", "Content-Length : 5"),
        head("POST /admin/clock", "Transfer-Encoding: identity"),
        head("POST /admin/clock", "Transfer-Encoding: gzip, chunked"),
        head("POST /admin/clock", "Transfer-Encoding:", " chunked"),
        head("POST /admin/clock", CHUNKED) + b"zz\r\n",
        head("POST /admin/clock", CHUNKED) + b"1\nx\r\n0\r\n\r\n",
        head("POST /admin/clock", CHUNKED) + b"1\r\nxyz\r\n0\r\n\r\n",
        head("POST /admin/clock", CHUNKED) + b"1;" + b"x" * 100_000,
        head("GET /health", "Host: localhost"),
        head("GET /health", "Name: a\nContent-Length: 5"),
        head("GET /health", "Name: a\rb"),
        head("GET /health", "Name: a\0b"),
        head("GET /%zz"),
        head("GET health"),
        b"GET /health HTTP/1.1\r\n\r\n",
        b"POST /admin/clock HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\n",
        b"\x16\x03\x01\x02\x00",
    ],
    ids=lambda request: repr(request[-45:]),
)
def test_a_request_that_could_be_read_two_ways_ends_the_connection(server, malformed):
    with Wire(server) as wire:
        reply = wire.send(malformed + head("GET /health")).receive()
        assert (reply.status, reply.json()["error"]["code"]) == (400, "invalid_argument")
        assert wire.is_closed()


def test_half_a_body_is_not_acted_on(server):
    body = b'{"now": "2030-01-01"}'
    with Wire(server) as wire:
        wire.send(head("POST /admin/clock", f"Content-Length: {len(body) + 1}") + body).socket.shutdown(1)
        assert wire.receive().status == 400
    assert server.post("/admin/clock", CLOCK_BODY).status == 200


def test_deep_json_is_refused(server):
    assert server.post("/admin/clock", f'{{"now": "{NOW}", "x": {"[" * 100}{"]" * 100}}}').status in (400, 413)


def test_a_trickle_cannot_hold_a_connection(serve):
    server = serve("limits: {header_timeout: 300ms, body_timeout: 300ms, idle_timeout: 300ms}")
    for start, drip in [
        (b"GET /health HTTP/1.1\r\nName: ", b"x"),
        (head("POST /admin/clock", "Content-Length: 100000"), b" "),
        (head("POST /admin/clock", CHUNKED), b"1;" + b"x" * 5000 + b"\r\n \r\n"),
    ]:
        with Wire(server) as wire:
            assert wire.send(start).trickle(drip).receive().status == 408
    with Wire(server) as silent, Wire(server) as idle:
        assert idle.send(head("GET /health")).receive().status == 200
        assert silent.is_closed() and idle.is_closed()


def hold_connections(server, stack, count):
    """Opens connections until `count` are served; the server may not have seen an earlier one close yet."""

    def served():
        wire = stack.enter_context(Wire(server))
        return wire if wire.send(head("GET /health")).receive().status == 200 else None

    return [wait_until(served) for _ in range(count)]


def test_connections_over_the_limit_get_503_and_the_rest_are_spread_over_the_loops(serve):
    server = serve("limits: {connections_max: 8}")
    with contextlib.ExitStack() as stack:
        wires = hold_connections(server, stack, 8)
        loops = re.findall(r"manx_http_connections\{.*} (\d+)", wires[0].send(head("GET /metrics")).receive().text)
        assert len(loops) == 2 and all(int(count) >= 4 for count in loops)
        refused = server.get("/health")
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    wait_until(lambda: server.get("/health").status == 200)


def test_running_out_of_descriptors_only_delays_new_connections(serve):
    server = serve(wrapper=["prlimit", "--nofile=64:200"])
    assert server.metric("process_max_fds") == 200
    limit = ["prlimit", f"--pid={server.process.pid}"]
    subprocess.run([*limit, "--nofile=3:200"], check=True)
    with Wire(server) as wire:
        wire.send(head("GET /health"))
        wait_until(lambda: "cannot accept connections for now" in server.log)
        subprocess.run([*limit, "--nofile=200:200"], check=True)
        assert wire.receive().status == 200


def test_prometheus_reads_the_metrics(serve):
    server = serve(now=NOW)
    for body in [CLOCK_BODY, CLOCK_BODY, b"{}"]:
        server.post("/admin/clock", body)
    server.get("/any/path")
    samples = [
        each for family in text_string_to_metric_families(server.get("/metrics").text) for each in family.samples
    ]

    def value(name, **labels):
        (found,) = [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]
        return found

    assert value("manx_http_requests_total", route="/admin/clock", status="200") == 2
    assert value("manx_http_requests_total", route="/admin/clock", status="400") == 1
    assert value("manx_http_requests_total", route="none", status="404") == 1
    assert value("manx_http_request_duration_seconds_bucket", route="/admin/clock", le="+Inf") == 3
    assert value("manx_pool_queued", pool="work") == 0
    assert value("process_resident_memory_bytes") > value("process_anonymous_memory_bytes") > 1e6
