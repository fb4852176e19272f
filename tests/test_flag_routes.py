"""OFREP and GrowthBook's routes on the wire: shapes, credentials, bad input, CORS, streams and reloads."""

import json
from contextlib import ExitStack

import pytest
from flag_clients import CONFIG, OPERATOR, EventStream, put_features
from harness import Server, run_manx, wait_until
from wire import Wire, head

FLAGS = "/experiments/ofrep/v1/evaluate/flags"
EVENTS = "/experiments/ofrep/v1/events"
READER = {"Authorization": "Bearer read-secret"}
SPLIT = {"key": "test", "seed": "s", "hashVersion": 2, "variations": ["a", "b"]}
FEATURES = {
    "plain": {"defaultValue": 1},
    "empty": {},
    "local": {"defaultValue": False, "rules": [{"id": "r1", "condition": {"country": "secret-land"}, "force": True}]},
    "rollout": {"defaultValue": 0, "rules": [{"coverage": 0.5, "seed": "s", "hashVersion": 2, "force": 1}]},
    "split": {"defaultValue": "none", "rules": [SPLIT]},
    "gated": {"rules": [{"parentConditions": [{"id": "plain", "condition": {"value": 2}, "gate": True}]}]},
    "cycle": {"rules": [{"parentConditions": [{"id": "cycle", "condition": {"value": 1}}], "force": 1}]},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("flags"), CONFIG) as server:
        put_features(server, FEATURES)
        yield server
        server.stop()


def decide(server, key, **context):
    return server.post(f"{FLAGS}/{key}", {"context": context}, READER)


def metric(server, series):
    lines = server.get("/metrics", OPERATOR).text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(series + " "))


@pytest.mark.parametrize(
    ("key", "context", "expected"),
    [
        ("plain", {}, {"value": 1, "reason": "STATIC"}),
        ("empty", {}, {"reason": "STATIC"}),
        ("local", {"country": "secret-land"}, {"value": True, "reason": "TARGETING_MATCH"}),
        ("rollout", {"targetingKey": "José"}, {"value": 1, "reason": "SPLIT"}),
        ("split", {"targetingKey": "u1"}, {"value": "b", "variant": "1", "reason": "SPLIT"}),
        ("split", {"targetingKey": "u1", "id": "José"}, {"value": "a", "variant": "0", "reason": "SPLIT"}),
        ("split", {"targetingKey": 123}, {"value": "a", "variant": "0", "reason": "SPLIT"}),
        ("split", {}, {"value": "none", "reason": "STATIC"}),
        ("gated", {}, {"reason": "DISABLED"}),
    ],
)
def test_one_flag_and_all_flags_give_the_same_decision(server, key, context, expected):
    one = decide(server, key, **context).ok()
    assert one in server.post(FLAGS, {"context": context}, READER).ok()["flags"]
    del one["metadata"]
    assert one == {"key": key, **expected}


def test_metadata_names_the_rule_and_the_experiment(server):
    assert decide(server, "local", country="secret-land").ok()["metadata"] == {"source": "force", "ruleId": "r1"}
    assert decide(server, "split", targetingKey="用户1").ok()["metadata"] == {
        "source": "experiment",
        "ruleId": "",
        "experiment": "test",
        "variationId": 1,
        "hashAttribute": "id",
        "bucket": 0.7218,
    }


@pytest.mark.parametrize(
    ("key", "body", "status", "code"),
    [
        ("missing", '{"context": {}}', 404, "FLAG_NOT_FOUND"),
        ("cycle", '{"context": {}}', 400, "GENERAL"),
        ("plain", "", 400, "PARSE_ERROR"),
        ("plain", '{"context": ', 400, "PARSE_ERROR"),
        ("plain", b'{"context": {"a": "\xff"}}', 400, "PARSE_ERROR"),
        ("plain", '{"context": {"a": ' + "[" * 100 + "]" * 100 + "}}", 400, "PARSE_ERROR"),
        ("plain", "[]", 400, "INVALID_CONTEXT"),
        ("plain", '{"targetingKey": "u1"}', 400, "INVALID_CONTEXT"),
        ("plain", '{"context": {"targetingKey": ["u1"]}}', 400, "INVALID_CONTEXT"),
    ],
    ids=range(9),
)
def test_a_failure_names_its_flag_and_its_code(server, key, body, status, code):
    reply = server.post(f"{FLAGS}/{key}", body, READER)
    assert (reply.status, reply.json()["key"], reply.json()["errorCode"]) == (status, key, code)
    assert reply.json()["errorDetails"]


def test_a_flag_key_that_is_not_utf8_gets_an_error_that_is(server):
    assert decide(server, "%ff%22").json()["errorCode"] == "FLAG_NOT_FOUND"
    assert server.get("/experiments/api/features/%ff%22").json()["status"] == 400


def test_one_broken_flag_does_not_fail_the_others(serve):
    server = serve()
    chain = {
        f"f{i}": {"defaultValue": i, "rules": [{"parentConditions": [{"id": f"f{i + 1}", "condition": {}}]}]}
        for i in range(70)
    }
    put_features(server, {**FEATURES, **chain})
    items = {item["key"]: item for item in server.post(FLAGS, {}).ok()["flags"]}
    assert (items["cycle"]["errorCode"], items["f0"]["errorCode"], items["f69"]["value"]) == ("GENERAL", "GENERAL", 69)
    features = server.post("/experiments/api/eval/any", {}).ok()["features"]
    assert "f0" not in features
    assert features["f69"] == {"defaultValue": 69}


def test_the_bulk_etag_covers_the_decisions(server):
    def ask(etag="", **attributes):
        return server.post(FLAGS, {"context": {"targetingKey": "u1", **attributes}}, READER | {"If-None-Match": etag})

    etag = ask().headers["ETag"]
    for sent in (etag, f"W/{etag}", f'"other", {etag}'):
        same = ask(sent, theme="dark")
        assert (same.status, same.body, same.headers["ETag"]) == (304, b"", etag)
    flipped = ask(etag, country="secret-land")
    assert flipped.status == 200
    assert flipped.headers["ETag"] != etag


def test_long_bodies_and_replies_leave_the_loop_and_count_once(serve):
    server = serve()
    long = "x" * 300_000
    put_features(server, {"split": {"rules": [SPLIT]}, "long": {"rules": [{**SPLIT, "variations": [long, long]}]}})
    for key, padding, value in (("split", long, "b"), ("long", "", long)):
        reply = decide(server, key, targetingKey="u1", padding=padding)
        assert reply.ok()["value"] == value
        assert "queue;" in reply.headers["Server-Timing"]
    assert server.metric("manx_exposures_total") == server.metric('manx_decisions_total{api="ofrep"}') == 2
    assert decide(server, "split", padding=4 * long).status == 413


@pytest.mark.parametrize(
    ("credential", "status"),
    [("read-secret", 200), ("sdk-server", 200), ("sdk-web", 200), ("write-secret", 403), ("sdk-app", 401), ("*", 401)],
)
def test_ofrep_takes_a_read_key_or_a_client_key(server, credential, status):
    for headers in ({"Authorization": f"Bearer {credential}"}, {"X-API-Key": credential}):
        for path in (FLAGS, f"{FLAGS}/plain"):
            reply = server.post(path, {"context": {}}, headers)
            assert reply.status == status
            assert status == 200 or reply.json()["errorCode"] == "GENERAL"


def test_a_client_key_or_a_stream_token_opens_nothing_else(server):
    uri = server.post(FLAGS, {}, READER).ok()["eventStreams"][0]["endpoint"]["requestUri"]
    assert "read-secret" not in uri
    with EventStream(server, uri) as stream:
        assert json.loads(stream.next()[1])["type"] == "refetchEvaluation"
    token = uri.partition("=")[2]
    for credential in (token, "sdk-server"):
        for headers in ({"Authorization": f"Bearer {credential}"}, {"X-API-Key": credential}):
            assert server.get("/metrics", headers).status == 401
            assert server.request("PUT", "/experiments/admin/payload", {"features": {}}, headers).status == 401
    assert server.post(f"{FLAGS}?token={token}", {}).status == 401
    for query in ("", "?token=", f"?token={token[:-1]}", "?client_key=nobody"):
        assert server.get(EVENTS + query).status == 401


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/api/features/nobody"),
        ("GET", "/api/features/read-secret"),
        ("GET", "/api/features/sdk-web"),
        ("GET", "/sub/nobody"),
        ("POST", "/api/eval/nobody"),
        ("POST", "/api/eval/sdk-app"),
        ("POST", "/track?client_key=nobody"),
        ("POST", "/track"),
    ],
)
def test_growthbook_routes_refuse_the_wrong_key(server, method, path):
    reply = server.request(
        method, f"/experiments{path}", None if method == "GET" else "[]" if "track" in path else "{}"
    )
    assert (reply.status, reply.json()["status"]) == (400, 400)
    assert "key" in reply.json()["error"]


def test_with_keys_no_client_key_is_good_until_it_is_listed(serve):
    server = serve("keys: {ops: {secret: ops-secret, scopes: [admin]}}")
    assert server.get("/experiments/api/features/any").status == 400
    assert server.post(FLAGS, {}, {"X-API-Key": "any"}).status == 401


def test_rules_reach_only_the_keys_that_may_see_them(server):
    assert "secret-land" in server.get("/experiments/api/features/sdk-server").text
    assert "secret-land" not in server.get("/experiments/api/features/sdk-app").text
    assert "secret-land" not in server.post("/experiments/api/eval/sdk-web", {"attributes": {"id": "u1"}}).text
    for key in ("sdk-app", "sdk-web"):
        with EventStream(server, f"/experiments/sub/{key}") as stream:
            assert "secret-land" not in stream.next()[1]


def test_the_payload_is_304_only_for_its_own_etag(server):
    path = "/experiments/api/features/sdk-server"
    first = server.get(path)
    assert (first.ok()["features"], first.headers["x-sse-support"]) == (FEATURES, "enabled")
    assert server.get(path, {"If-None-Match": first.headers["ETag"]}).status == 304
    assert server.get(path, {"If-None-Match": '"other"'}).status == 200


def test_remote_evaluation_takes_what_the_app_forces(server):
    def features(**body):
        return server.post("/experiments/api/eval/sdk-web", {"attributes": {"id": "u1"}, **body}).ok()["features"]

    assert features()["split"]["rules"][0]["tracks"][0]["experiment"]["variations"] == [{}, "b"]
    assert features(forcedVariations={"test": 0})["split"] == {"defaultValue": "a"}
    assert features(url="https://app.example/?test=0")["split"] == {"defaultValue": "a"}
    assert features(forcedFeatures=[["plain", [7]]])["plain"] == {"defaultValue": [7]}


@pytest.mark.parametrize(
    "body",
    ["", "[]", '{"attributes": []}', '{"forcedVariations": 1}', '{"forcedFeatures": [["a"]]}', '{"url": 1}'],
)
def test_remote_evaluation_refuses_a_malformed_body(server, body):
    reply = server.post("/experiments/api/eval/sdk-web", body)
    assert (reply.status, reply.json()["status"]) == (400, 400)


def test_track_keeps_the_good_items_of_a_batch(server):
    def track(body):
        return server.post("/experiments/track?client_key=sdk-web", json.dumps(body), {"Content-Type": "text/plain"})

    viewed = {"experimentId": "test", "variationId": "1", "hashValue": 7}
    items = [
        {"event_name": "Experiment Viewed", "properties_json": viewed},
        {"event_name": "Experiment Viewed", "properties_json": {**viewed, "hashValue": None}},
        {"event_name": "Feature Evaluated"},
        {"event_name": "Purchase", "device_id": "7", "properties_json": {"amount": 3}},
        None,
    ]
    before = metric(server, "manx_exposures_total")
    counts = track(items).ok()
    assert [error.partition(":")[0] for error in counts.pop("errors")] == ["item 1", "item 4"]
    assert counts == {"accepted": 2, "ignored": 1, "dropped": 0, "rejected": 2}
    assert metric(server, "manx_exposures_total") == before + 1
    rejected = metric(server, "manx_track_rejected_total")
    assert track([None]).status == track({}).status == 400
    assert metric(server, "manx_track_rejected_total") == rejected + 2


@pytest.mark.parametrize("text", ["cut \ud83d", "\ude00 cut", "\ud83d\ud83d\ude00", "\\\ud83d", "\\ud83d \ud83d"])
def test_text_that_was_cut_inside_an_emoji_costs_no_batch(server, text):
    items = [{"event_name": "Searched", "device_id": "7", "properties_json": {"q": text}}]
    assert server.post("/experiments/track?client_key=sdk-web", json.dumps(items)).ok()["accepted"] == 1


@pytest.mark.parametrize("origin", ["https://app.example", "https://other.example"])
def test_only_listed_origins_may_read_replies(server, origin):
    listed = origin == "https://app.example"
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-api-key, if-none-match"}
    preflight = server.request("OPTIONS", FLAGS, None, {"Origin": origin, **asking})
    assert preflight.status == (204 if listed else 403)
    payload = server.get("/experiments/api/features/sdk-server", {"Origin": origin})
    bulk = server.post(FLAGS, {}, {"Origin": origin, "X-API-Key": "sdk-web"})
    with EventStream(server, "/experiments/sub/sdk-web", {"Origin": origin}) as stream:
        for reply in (preflight, payload, bulk, stream.response):
            assert reply.headers["Access-Control-Allow-Origin"] == (origin if listed else None)
    if listed:
        assert "if-none-match" in preflight.headers["Access-Control-Allow-Headers"]
        assert "x-sse-support" in payload.headers["Access-Control-Expose-Headers"]
        assert "ETag" in bulk.headers["Access-Control-Expose-Headers"]


def test_a_stream_begins_with_the_present_payload_also_after_a_restart(serve):
    server = serve()
    put_features(server, FEATURES)
    payload = server.get("/experiments/api/features/any").text
    with EventStream(server.restart(), "/experiments/sub/any") as stream:
        assert stream.response.headers["Content-Type"] == "text/event-stream"
        assert stream.next() == ("features", payload)


def test_sigterm_ends_streams_cleanly_and_at_once(serve):
    server = serve("limits: {drain_timeout: 10m}")
    with EventStream(server, "/experiments/sub/any") as growthbook, EventStream(server, EVENTS) as ofrep:
        growthbook.next(), ofrep.next()
        server.stop()
        assert growthbook.has_ended() and ofrep.has_ended()


def test_streams_leave_room_for_requests(serve):
    server = serve("limits: {connections_max: 40}")
    with ExitStack() as streams:
        for _ in range(36):
            streams.enter_context(EventStream(server, "/experiments/sub/any")).next()
        refused = server.get(EVENTS)
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        put_features(server, FEATURES)
    wait_until(lambda: server.metric("manx_http_event_streams") == 0, "the streams to be released")


def test_a_stream_that_is_not_read_is_cut_off_and_holds_up_no_other(serve):
    server = serve("limits: {body_timeout: 300ms, bytes_per_second_min: 1MiB}")
    with Wire(server) as stuck, EventStream(server, EVENTS) as other:
        stuck.send(head("GET /experiments/sub/any")).receive()
        events = [other.next()]
        for letter in "ab":
            put_features(server, {"long": {"defaultValue": letter * 6_000_000}})
            events.append(other.next())
        assert len(set(events)) == 3
        wait_until(lambda: server.metric("manx_http_slow_readers_total") == 1, "the reader to be cut off")
        assert server.metric("manx_http_event_streams") == 1


def test_a_reload_changes_client_keys_and_keeps_flags_and_other_streams(serve):
    server = serve(CONFIG)
    put_features(server, FEATURES)
    with (
        EventStream(server, "/experiments/sub/sdk-server") as gone,
        EventStream(server, "/experiments/sub/sdk-web") as kept,
    ):
        gone.next()
        before = kept.next()
        changed = CONFIG.replace("sdk-server", "sdk-new") + "  exposure_queue: 1MB\n"
        (server.folder / "manx.yaml").write_text(server.config_text(changed))
        assert server.post("/admin/reload", None, OPERATOR).ok()["needs_restart"] == ["experiments.exposure_queue"]
        assert gone.has_ended()
        assert server.get("/experiments/api/features/sdk-server").status == 400
        assert server.get("/experiments/api/features/sdk-new").ok()["features"] == FEATURES

        (server.folder / "manx.yaml").write_text(CONFIG + "    sdk-bad: {remote_eval: maybe}\n")
        assert server.post("/admin/reload", None, OPERATOR).status == 400
        assert server.get("/experiments/api/features/sdk-new").status == 200
        put_features(server, {})
        assert kept.next() != before


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{client_key: {}}", "did you mean 'client_keys'"),
        ("{client_keys: [a]}", "experiments.client_keys"),
        ("{client_keys: {a/b: {}}}", "letters, digits"),
        ("{client_keys: {a: {remote: true}}}", "unknown key 'remote'"),
        ("{client_keys: {a: {encryption_key: short}}}", "16 bytes in base64"),
        ("{client_keys: {a: {encryption_key: 'MDEyMzQ1Njc4OWFiY2RlZg==', remote_eval: true}}}", "cannot decrypt"),
    ],
)
def test_check_names_what_is_wrong_with_the_section(tmp_path, section, message):
    (tmp_path / "manx.yaml").write_text(f"experiments: {section}")
    done = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert done.returncode == 1
    assert message in done.stderr
