"""Every route, with no key and with each scope; and secrets, which nothing may show."""

import base64
import re
import socket

import pytest
from harness import Server, run_manx, wait_until

SCOPES = ("read", "write", "admin")
SEARCH_READS = "_(alias|analyze|cat|cluster|count|doc|mapping|mget|msearch|search|settings|source|stats|usage)"
# The first row that matches decides. "own" is a credential of the route's protocol, or a secret URL.
TABLE = [
    (r"GET /(health|ready|features/health|openapi.json|console/.*)?", "open"),
    (r"\w+ /(experiments/)?admin/.*", "admin"),
    (r"\w+ /experiments/(api/.*|sub/.*|track)", "own"),
    (r"\w+ /experiments//?ofrep/.*", "read"),
    (r"\w+ /media/template.*", "admin"),
    (r"(GET|DELETE) /media/assemblies/.+|GET /media/(files|stored|stream).*|\w+ /media/(resumable.*|token)", "own"),
    (r"GET /media/assemblies", "read"),
    (r"(POST|DELETE) /(media/.*|assemblies)", "write"),
    (rf"GET /search(/|/\{{index\}})?|GET /search/.*{SEARCH_READS}.*", "read"),
    (r"POST /search/.*_(analyze|count|mget|msearch|search)|\w+ /search/_search/scroll.*", "read"),
    (r"\w+ /search/.*", "write"),
    (r"\w+ /(events/.*|access/changes|features/(entities|push|write-to-online-store))", "write"),
    (r"\w+ /(access/.*|features/.*|feeds.*|metrics|rank|rankers)", "read"),
]


def calls(server, headers):
    for route in server.get("/admin/routes", headers).ok():
        name = f"{route['method']} {route['path']}"
        needs = next(scope for pattern, scope in TABLE if re.fullmatch(pattern, name))
        yield route["method"], re.sub(r"\{.*?\}", "x", route["path"]), needs


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def status_of(server, method, path, headers):
    """It reads no body, which may be a stream."""
    connection = server.connect()
    connection.request(method, path, None, headers | {"Tus-Resumable": "1.0.0"})
    status = connection.getresponse().status
    connection.close()
    return status


def test_each_route_takes_its_scope_and_no_other(serve):
    keys = ", ".join(f"{scope}: {{secret: {scope}, scopes: [{scope}]}}" for scope in SCOPES)
    server = serve(f"keys: {{{keys}}}\nexperiments: {{sticky_bucketing: true}}")
    routes = list(calls(server, bearer("admin")))
    assert len(routes) > 150
    wrong = []
    for method, path, needs in routes:
        for secret in (None, "unknown", *SCOPES):
            status = status_of(server, method, path, bearer(secret) if secret else {})
            if needs == "open":
                is_right = status == 200
            elif needs == "own":
                is_right = 400 <= status < 500 or method == "OPTIONS"
            elif secret == needs:
                is_right = status not in (401, 403) and status < 500
            else:
                is_right = status == (403 if secret in SCOPES else 401)
            wrong += [] if is_right else [(method, path, secret, status)]
    assert wrong == []


SECRETS = """
keys: {ops: {secret: hush-key, scopes: [read, write, admin]}, weak: {secret: hush-weak, scopes: [write], rate: 1}}
jwt: {secret: hush-jwt-hush-jwt-hush-jwt-hush-jwt, issuer: app, audience: manx}
telemetry:
  log_requests: all
  otlp: {url: "http://127.0.0.1:PORT", headers: {Authorization: hush-collector}, sample: 1}
media: {accounts: {ann: {secret: hush-account}}, encryption_key: hush-passphrase-hush-passphrase}
experiments:
  sticky_bucketing: true
  kafka:
    brokers: ["127.0.0.1:PORT"]
    topic: exposures
    settings: {security.protocol: sasl_plaintext, sasl.mechanism: PLAIN, sasl.username: u, sasl.password: hush-kafka}
"""
BACKENDS = """
cluster:
  postgres: "postgresql://ann:hush-postgres@127.0.0.1:PORT/manx"
  opensearch: {url: "http://127.0.0.1:PORT", username: ann, password: hush-opensearch}
  s3: {bucket: files, endpoint: "http://127.0.0.1:PORT", key: k, secret: hush-s3}
"""


@pytest.mark.parametrize("config", [SECRETS, SECRETS + BACKENDS], ids=["embedded", "back ends that are down"])
def test_no_reply_log_or_metric_shows_a_secret(tmp_path, config):
    basic = base64.b64encode(b"ann:hush-wrong").decode()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with Server(tmp_path, config.replace("PORT", str(unheard.getsockname()[1]))) as server:
            seen = []
            for method, path, _ in calls(server, bearer("hush-key")):
                if not re.search("backup|/events$", path):
                    for headers in (bearer("hush-key"), bearer("hush-weak"), {"Authorization": f"Basic {basic}"}):
                        reply = server.request(method, path, "{", headers)
                        seen += [reply.text, str(reply.headers)]
            wait_until(lambda: "401" in server.log, "the log of requests")
            seen += [server.get("/metrics", bearer("hush-key")).text, server.log]
    assert [line for line in "\n".join(seen).splitlines() if "hush" in line or basic in line] == []


def test_no_mistake_beside_a_secret_makes_check_show_it(tmp_path):
    config = (SECRETS + BACKENDS).replace("PORT", "1")
    shown, refusals = [], 0
    for secret in re.findall(r"hush[\w-]*", config):
        for mistake in ("[%s]", "%s\x01", "%s: x", '"%s', '"%s\\n."', "%s%%zz@/", "${%s", "%s, secret: x"):
            (tmp_path / "manx.yaml").write_text(config.replace(secret, mistake % secret))
            done = run_manx("check", "--config", tmp_path / "manx.yaml")
            refusals += done.returncode
            shown += [done.stderr] if "hush" in done.stderr else []
    assert refusals > 30
    assert shown == []
