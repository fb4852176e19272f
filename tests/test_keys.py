"""Keys that change while the server runs, and their rates."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from feast_grpc import INFO, LISTEN
from harness import run_manx
from search_reads import JWT_SECRET, end_user

OPS = "keys:\n  ops: {secret: ops-secret, scopes: [admin, read]}\n"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def reload(server, config):
    (server.folder / "manx.yaml").write_text(config)
    return server.post("/admin/reload", None, bearer("ops-secret")).ok()["needs_restart"]


def statuses(server, *secrets):
    return [server.get("/metrics", bearer(secret)).status for secret in secrets]


def test_a_reload_changes_keys_under_load_and_on_open_connections(serve, tmp_path):
    file = tmp_path / "app.txt"
    file.write_text("\ufefffirst\r\n")
    config = OPS + f"  app: {{secret_file: {file}, scopes: [read]}}\n"
    server = serve(config)
    connection = server.connect()

    def on_connection(secret):
        connection.request("GET", "/metrics", headers=bearer(secret))
        return (reply := connection.getresponse()).read() and reply.status

    assert on_connection("first") == 200
    with ThreadPoolExecutor() as pool:
        steady = pool.submit(statuses, server, *["ops-secret"] * 300)
        while not steady.done():
            assert reload(server, config) == []
    assert set(steady.result()) == {200}
    file.write_text("second")
    assert reload(server, config) == []
    assert [on_connection("first"), on_connection("second")] == [401, 200]
    assert reload(server, config.replace("[read]", "[write]") + "  new: {secret: third, scopes: [read]}") == []
    assert statuses(server, "second", "third") == [403, 200]
    connection.close()


def test_a_flag_streams_token_follows_its_key(serve):
    def stream_of(secret):
        reply = server.post("/experiments/ofrep/v1/evaluate/flags", {"context": {}}, bearer(secret)).ok()
        return reply["eventStreams"][0]["endpoint"]["requestUri"]

    server = serve(OPS + "  old: {secret: old, scopes: [read]}")
    old = stream_of("old")
    reload(server, OPS + "  new: {secret: new, scopes: [read]}")
    assert [server.request("HEAD", path).status for path in (old, stream_of("new"))] == [401, 200]


def test_a_reload_changes_the_secret_of_users_tokens(serve):
    jwt = 'jwt: {secret: "%s", issuer: app, audience: manx}'
    server = serve(OPS + jwt % JWT_SECRET)
    assert server.get("/metrics", end_user("ann")).status == 403
    assert reload(server, OPS + jwt % JWT_SECRET[::-1]) == []
    assert server.get("/metrics", end_user("ann")).status == 401


def test_a_reload_cannot_open_the_server_to_all(serve):
    server = serve(OPS)
    assert reload(server, "") == ["keys"]
    assert statuses(server, "", "ops-secret") == [401, 200]


def test_a_key_is_held_to_its_rate_on_every_api_and_through_a_reload(serve):
    config = OPS + "  app: {secret: app, scopes: [read], rate: 0.001, burst: 3}\n"
    server = serve(config, arguments=LISTEN)
    assert statuses(server, *["app"] * 4, "ops-secret") == [200, 200, 200, 429, 200]
    reload(server, config)
    refused = server.post("/rank", {}, bearer("app"))
    assert (refused.status, refused.json()["error"]["code"]) == (429, "rate_limited")
    assert 900 < int(refused.headers["Retry-After"]) <= 1000
    assert server.get("/search/_search", bearer("app")).json()["error"]["type"] == "rejected_execution_exception"
    assert server.get("/health", bearer("app")).status == 200
    with grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}") as channel, pytest.raises(grpc.RpcError) as failure:
        channel.unary_unary(INFO)(b"", metadata=[("authorization", "Bearer app")])
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED

    reload(server, config.replace("0.001", "20"))
    began = time.monotonic()
    admitted = 0
    while admitted < 10:
        admitted += statuses(server, "app") == [200]
    assert admitted <= 3 + 20 * (time.monotonic() - began)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("secret: s, rate: 0", "requests a second"),
        ("secret: s, rate: fast", "keys.a.rate"),
        ("secret: s, burst: 5", "needs a `rate`"),
        ("secret: s, secret_file: f", "not both"),
        ("secret_file: hush", "No such file"),
        ("secret_file: .", "Is a directory"),
        ("secret_file: /dev/zero", "over 4096 bytes"),
        ("secret_file: /dev/null", "is empty"),
    ],
)
def test_check_names_the_mistake(tmp_path, key, words):
    (tmp_path / "manx.yaml").write_text(f"keys: {{a: {{scopes: [read], {key}}}}}")
    done = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert (done.returncode, words in done.stderr, "hush" in done.stderr) == (1, True, False), done.stderr
