"""TLS on both ports, as Python, curl, openssl and grpcio see it."""

import contextlib
import random
import signal
import socket
import ssl
import subprocess
import time

import grpc
import pytest
from assemblies import KEEP, content, path_of, results
from certificates import Certificate
from feast_grpc import LISTEN, ask, columns, request
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import PATIENCE_SECONDS, Server, run_manx, wait_until
from wire import CLOCK_BODY, NOW, Wire, head

STREAM = """
streams: {likes: {fields: {post: int}}}
views: {post: {stream: likes, key: [post], features: {n: {agg: count, windows: [all]}}}}
experiments: {client_keys: {sdk: {}}}
"""
EXPIRY = "manx_tls_certificate_expiry_seconds"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, certificate):
    options = {"now": NOW, "arguments": LISTEN, "tls": certificate.trust}
    with Server(tmp_path_factory.mktemp("server"), certificate.config + STREAM, **options) as running:
        yield running
        running.stop()


def plain_socket(server):
    return socket.create_connection(("127.0.0.1", server.port), PATIENCE_SECONDS)


def test_a_large_file_goes_up_and_comes_back_to_a_reader_that_pauses(server):
    data = random.Random(1).randbytes(20_000_000)
    [[kept]] = results(server, KEEP, ("a.bin", data)).values()
    assert kept["url"].startswith(f"{server.url}/")
    assert content(server, kept) == data
    with contextlib.closing(server.connect()) as connection:
        connection.request("GET", path_of(kept["url"]))
        reply = connection.getresponse()
        time.sleep(0.3)  # For the socket to fill.
        assert reply.read() == data


@pytest.mark.parametrize("piece_bytes", [1, 1000, 10**9])
def test_pipelined_requests_are_answered_however_the_records_are_cut(server, certificate, piece_bytes):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = certificate.trust.wrap_bio(incoming, outgoing, server_hostname="127.0.0.1")

    def drive(step):
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return step()
            while piece := outgoing.read(piece_bytes):
                connection.sendall(piece)
            incoming.write(received := connection.recv(1 << 16))
            assert received, "the connection ended without close_notify"

    sizes = [100, 16_384, 16_385, 40_000] if piece_bytes > 1 else [100]
    with plain_socket(server) as connection:
        drive(client.do_handshake)
        for size in sizes * 2:
            client.write(head("POST /admin/clock", f"Content-Length: {size}") + CLOCK_BODY.ljust(size))
        client.write(head("GET /health", "Connection: close"))
        replies = b"".join(iter(lambda: drive(client.read), b""))
    assert replies.count(b"HTTP/1.1 200 ") == 2 * len(sizes) + 1


def test_an_event_stream_delivers(server):
    with contextlib.closing(server.connect()) as connection:
        connection.request("GET", "/experiments/sub/sdk")
        stream = connection.getresponse()
        server.request("PUT", "/experiments/admin/flags/fresh", {"defaultValue": 1}).ok()
        assert any(b"fresh" in line for line in stream)


def test_clients_agree_on_version_and_protocol(server, certificate):
    def handshake(port, *options):
        command = ["openssl", "s_client", "-connect", f"127.0.0.1:{port}", "-alpn", "h2,http/1.1", *options]
        return subprocess.run(command, input="", capture_output=True, text=True, errors="replace")

    assert "ALPN protocol: http/1.1" in handshake(server.port, "-tls1_3").stdout
    assert "ALPN protocol: h2" in handshake(server.grpc_port, "-tls1_2").stdout
    assert "alert protocol version" in handshake(server.port, "-tls1_1", "-cipher", "ALL:@SECLEVEL=0").stderr
    curl = ["curl", "-sS", "--cacert", certificate.file, "-H", "Expect: 100-continue", "--data-binary", CLOCK_BODY]
    assert b'"now"' in subprocess.check_output([*curl, f"{server.url}/admin/clock"])


def test_grpc(server, certificate):
    credentials = grpc.ssl_channel_credentials(certificate.file.read_bytes())
    with grpc.secure_channel(f"127.0.0.1:{server.grpc_port}", credentials) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        assert check(health_pb2.HealthCheckRequest(), PATIENCE_SECONDS).status == 1
        server.post("/events/likes", {"post": 99_999}).ok()
        reply = ask(channel, request(["post:n_all"], {"post": list(range(100_000))}))
    assert len(reply) > 500_000
    assert columns(reply)["n_all"]["values"] == [0] * 99_999 + [1]


def test_the_commands_trust_what_the_environment_names(server, certificate):
    ingest = ["ingest", "likes", "-", "--url", server.url]
    assert run_manx(*ingest, stdin=b"post\n1\n", env=certificate.env).returncode == 0


@pytest.mark.parametrize("command", ["ingest likes -", "backup copy", "search usage posts"])
def test_the_commands_say_what_tls_lacks(server, command, tmp_path):
    for url, advice in (server.url, "SSL_CERT_FILE"), (server.url.replace("https", "http"), "use https://'"):
        refused = run_manx(*command.split(), "--url", url, stdin=b"post\n1\n", cwd=tmp_path)
        assert (refused.returncode, advice in refused.stderr) == (1, True), refused.stderr


def test_plain_http_is_told_and_a_stalled_handshake_ends(serve, certificate):
    server = serve(certificate.config + "limits: {header_timeout: 1s}", tls=certificate.trust)
    with plain_socket(server) as connection:
        connection.sendall(head("GET /health"))
        assert connection.recv(1000).endswith(b"use https://\n")
    with plain_socket(server) as connection:
        connection.sendall(b"\x16\x03\x01\x02\x00")
        assert connection.recv(1000) == b""


def test_a_silent_connection_does_not_hold_up_a_stop(serve, certificate):
    server = serve(certificate.config + "limits: {header_timeout: 1h}", tls=certificate.trust, arguments=LISTEN)
    with plain_socket(server), socket.create_connection(("127.0.0.1", server.grpc_port)):
        wait_until(lambda: server.metric("manx_grpc_connections") == 1)
        server.stop()
    assert "drain_timeout" not in server.log


def test_a_connection_over_the_limit_is_told_so(serve, certificate):
    server = serve(certificate.config + "limits: {connections_max: 3}", tls=certificate.trust)
    with contextlib.ExitStack() as stack:
        statuses = [stack.enter_context(Wire(server)).send(head("GET /health")).receive().status for _ in range(4)]
    assert (statuses[0], statuses[-1]) == (200, 503)


def test_a_reload_takes_a_new_certificate_and_keeps_connections(serve, tmp_path):
    old = Certificate(tmp_path / "tls")
    server = serve(old.config, tls=old.trust)
    expiry = server.metric(EXPIRY)
    with Wire(server) as wire:
        assert expiry == ssl.cert_time_to_seconds(wire.socket.getpeercert()["notAfter"])
        old.key.write_text(Certificate(tmp_path / "other").key.read_text())
        refused = server.post("/admin/reload")
        assert (refused.status, "not the certificate's" in refused.text) == (400, True)

        new = Certificate(tmp_path / "tls", days=30, kind="rsa")
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reloaded the configuration" in server.log)
        assert wire.send(head("GET /health")).receive().status == 200
    with pytest.raises(ssl.SSLCertVerificationError):
        server.get("/health")
    server.tls = new.trust
    assert server.metric(EXPIRY) > expiry
    (server.folder / "manx.yaml").write_text("")
    assert server.post("/admin/reload").ok()["needs_restart"] == ["tls"]


def test_check_names_what_is_wrong_with_the_files(certificate, tmp_path):
    locked = tmp_path / "locked.pem"
    subprocess.run(["openssl", "pkey", "-in", certificate.key, "-aes128", "-passout", "pass:abcd", "-out", locked])
    both = tmp_path / "both.pem"
    both.write_bytes((certificate.key.read_bytes() + certificate.file.read_bytes()).replace(b"\n", b"\r\n"))
    for file, key, words in [
        (both, both, ""),
        ("absent.pem", certificate.key, "absent.pem: No such file"),
        (certificate.key, certificate.file, "must be in PEM"),
        (certificate.file, locked, "no passphrase"),
        (certificate.file, Certificate(tmp_path / "rsa", kind="rsa").key, "not the certificate's"),
        (certificate.file, '"${KEY}"', "not its content"),
        ('"${KEY}"', both, "not its content"),
        (certificate.file, "null", "tls.key"),
    ]:
        (tmp_path / "manx.yaml").write_text(f"tls: {{certificate: {file}, key: {key}}}")
        done = run_manx("check", "--config", tmp_path / "manx.yaml", env={"KEY": certificate.key.read_text()})
        assert (done.returncode, words in done.stderr) == (1 if words else 0, True), done.stderr
        assert "PRIVATE" not in done.stderr
