"""Changing the configuration of a running server."""

import json
import signal
import threading

import numpy as np
import pytest
from feature_reads import matrix, values
from harness import wait_until

NOW = 1_700_000_000
LIKES = "likes: {agg: count, windows: [1h, all]}"
SPEND = "spend: {agg: sum, of: price, windows: [1h]}"
FIELDS = "post: int, price: float"


def config(*features, fields=FIELDS, stream="", rest=""):
    return (
        f"streams:\n  clicks: {{{stream}time: t, fields: {{{fields}}}}}\n"
        f"views:\n  post:\n    stream: clicks\n    key: [post]\n    features: {{{', '.join(features)}}}\n{rest}"
    )


def reload(server, text):
    (server.folder / "manx.yaml").write_text(text)
    reply = server.post("/admin/reload")
    if reply.status == 200:
        server.config = text
    return reply


def send(server, *events):
    return server.post("/events/clicks", [{"t": NOW - 1, **event} for event in events]).ok()


def read(server, feature):
    return server.post("/features/get-online-features", {"features": [feature], "entities": {"post": [1]}})


def await_value(server, feature):
    wait_until(lambda: read(server, feature).status == 200, f"{feature} to be built")
    return read(server, feature).ok()["results"][1]["values"][0]


def test_a_new_feature_is_503_until_it_is_whole_while_the_rest_serve_and_take_events(serve):
    server = serve(config(LIKES, rest="rankers: {old: {score: post.likes_all}}"), now=str(NOW))
    rows = "t,post,price\n" + "".join(f"{NOW - 1},{post},2\n" for post in range(50_000))
    for _ in range(30):
        server.post("/events/clicks", rows, {"Content-Type": "text/csv"}).ok()
    rankers = "rankers: {old: {score: post.likes_all}, new: {score: post.spend_1h}}"

    assert reload(server, config(SPEND, LIKES, rest=rankers)).ok() == {
        "rebuilding": ["post:spend_1h"],
        "needs_restart": [],
    }
    refused = server.post("/rank", {"ranker": "new", "candidates": {"post": [1]}})
    assert refused.status == 503
    assert "'post:spend_1h' is being rebuilt" in refused.text and "% done" in refused.text
    count = 30
    while (reply := read(server, "post:spend_1h")).status != 200:
        assert reply.status == 503
        send(server, {"post": 1, "price": 2})
        count += 1
        assert values(server, ["post:likes_all"], post=[1, 2]) == {"likes_all": [count, 30]}
        assert matrix(server, ["post:likes_all", "post:likes_1h"], post=[1]).tolist() == [[count, count]]
        assert server.post("/rank", {"ranker": "old", "candidates": {"post": [1]}}).ok()["items"][0]["score"] == count
    assert count > 30
    assert reply.ok()["results"][1]["values"] == [2 * count]
    assert server.metric('manx_rebuild_percent{stream="clicks"}') == 100
    server.kill()
    server.restart()
    assert matrix(server, ["post:*"], post=[1, 2]).tolist() == [[2 * count, count, count], [60, 30, 30]]


def test_no_request_fails_and_no_event_is_lost_through_many_reloads(serve):
    server = serve(config(LIKES), now=str(NOW))
    stop, seen = threading.Event(), []

    def write_and_read():
        while not stop.is_set():
            send(server, {"post": 1, "price": 1})
            seen.append(values(server, ["post:likes_all"], post=[1])["likes_all"][0])

    client = threading.Thread(target=write_and_read)
    client.start()
    try:
        for turn in range(24):
            fields = [FIELDS, "price: float, extra: string, post: int"][turn % 2]
            reload(server, config(*[[LIKES, SPEND], [SPEND, LIKES], [LIKES]][turn % 3], fields=fields)).ok()
            wait_until(lambda turn=turn: len(seen) > 5 * turn or not client.is_alive())
        assert client.is_alive()
    finally:
        stop.set()
        client.join()
    assert seen == list(range(1, len(seen) + 1))
    reload(server, config(SPEND)).ok()
    assert await_value(server, "post:spend_1h") == len(seen)
    assert read(server, "post:likes_all").status == 400


def test_sighup_adds_a_stream_and_a_view_and_removes_others(serve):
    server = serve("{}", now=str(NOW))
    (server.folder / "manx.yaml").write_text(config(LIKES))
    server.process.send_signal(signal.SIGHUP)
    assert await_value(server, "post:likes_all") == 0
    send(server, {"post": 1})
    reload(server, "{}").ok()
    assert server.post("/events/clicks", {"post": 1}).status == 404
    assert read(server, "post:likes_all").status == 404
    reload(server, config(LIKES)).ok()
    assert await_value(server, "post:likes_all") == 1


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("views: [", "manx.yaml:"),
        (config("likes: {agg: cuont}"), "'count'"),
        (config(LIKES, rest="rankers: {r: {score: post.nothing}}"), "no feature 'nothing'"),
        (config(LIKES, rest="rankers: {r: {xgboost: absent.json, inputs: [post.likes_all]}}"), "absent.json"),
        (config(LIKES, SPEND, fields="post: int, price: int"), "'price' as float, which cannot be read as int"),
    ],
)
def test_a_bad_file_is_refused_with_its_reason_and_changes_nothing(serve, text, reason):
    server = serve(config(LIKES), now=str(NOW))
    send(server, {"post": 1, "price": 1.5})
    reply = reload(server, text)
    assert reply.status == 400
    assert reason in reply.json()["error"]["message"]
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.metric('manx_reloads_total{outcome="refused"}') == 2)
    send(server, {"post": 1, "price": 1.5})
    assert values(server, ["post:*"], post=[1]) == {"likes_1h": [2], "likes_all": [2]}


def test_an_altered_feature_never_shows_its_old_number_and_an_int_key_may_become_a_string(serve):
    server = serve(config(LIKES), now=str(NOW))
    send(server, {"post": 1, "price": 1}, {"post": 1, "price": 5})
    reload(server, config("likes: {agg: count, where: price > 2, windows: [all]}")).ok()
    assert await_value(server, "post:likes_all") == 1
    reload(server, config(LIKES, fields="post: string, price: float")).ok()
    assert await_value(server, "post:likes_all") == 2


def test_a_feature_that_needs_dropped_history_is_refused_unless_it_sets_since(serve):
    server = serve(config(LIKES, stream="retention: 10m, "), now=str(NOW))
    send(server, {"post": 1, "price": 1})
    server.move_clock(NOW + 900)
    send(server, {"post": 1, "price": 4, "t": NOW + 800})
    first_segment = server.data / "streams/clicks" / f"{0:020}.log"
    wait_until(lambda: not first_segment.exists(), "retention to drop the first event")

    refused = reload(server, config(LIKES, SPEND, stream="retention: 10m, "))
    assert refused.status == 400
    assert "retention has dropped" in refused.text and "since: 2023-11-14T22:13:20Z" in refused.text
    since = "spend: {agg: sum, of: price, windows: [1h], since: 2023-11-14T22:13:20Z}"
    reload(server, config(LIKES, since, "recent: {agg: count, windows: [5m]}", stream="retention: 10m, ")).ok()
    assert await_value(server, "post:spend_1h") == 4
    expected = {"likes_1h": [2], "likes_all": [2], "spend_1h": [4], "recent_5m": [1]}
    assert values(server, ["post:*"], post=[1]) == expected
    assert values(server.restart(), ["post:*"], post=[1]) == expected


def test_a_model_is_read_again(serve, tmp_path):
    import xgboost

    def train(label):
        booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(np.zeros((4, 1)), [label] * 4), 1)
        booster.save_model(tmp_path / "model.json")

    def score():
        return server.post("/rank", {"ranker": "r", "candidates": {"post": [1]}}).ok()["items"][0]["score"]

    train(3)
    ranker = f"rankers: {{r: {{xgboost: {json.dumps(str(tmp_path / 'model.json'))}, inputs: [post.likes_all]}}}}"
    server = serve(config(LIKES, rest=ranker), now=str(NOW))
    train(8)
    assert score() == pytest.approx(3)
    assert server.post("/admin/reload").ok()["rebuilding"] == []
    assert score() == pytest.approx(8)


def test_a_pushed_view_takes_a_new_value_and_a_new_ttl(serve):
    def profile(ttl, fields):
        return f"views: {{post: {{key: {{post: int}}, ttl: {ttl}, values: {{{fields}}}}}}}"

    server = serve(profile("1h", "age: int"), now=str(NOW))
    frame = {"post": [1], "age": [30], "event_timestamp": [NOW - 7200]}
    assert server.post("/features/push", {"push_source_name": "post", "df": frame}).status == 200
    assert await_value(server, "post:age") is None
    reload(server, profile("1d", "city: string, age: int")).ok()
    assert await_value(server, "post:age") == 30
    assert await_value(server, "post:city") is None


def test_a_key_that_nothing_stored_has_is_refused(serve):
    def both(key="post", pushed="post: int"):
        profile = f"  profile: {{key: {{{pushed}}}, values: {{age: int}}}}"
        return config(LIKES, fields=f"{FIELDS}, {key}x: int", rest=profile).replace("[post]", f"[{key}]")

    server = serve(both(), now=str(NOW))
    send(server, {"post": 1})
    frame = {"post": [1], "age": [30], "event_timestamp": [NOW - 1]}
    assert server.post("/features/push", {"push_source_name": "profile", "df": frame}).status == 200
    for text in [both(pushed="uid: int"), both(pushed="post: int, uid: int"), both("uid").replace("uidx", "uid")]:
        refused = reload(server, text)
        assert refused.status == 400 and "nothing that is stored has 'uid'" in refused.text
    assert values(server, ["post:likes_all", "profile:age"], post=[1]) == {"likes_all": [1], "age": [30]}


def test_it_needs_the_admin_scope_and_names_what_waits_for_a_restart(serve):
    keys = (
        "keys: {a: {secret: admin-secret-0123456789, scopes: [admin]},"
        " w: {secret: write-secret-0123456789, scopes: [write]}}\n"
    )
    server = serve(keys)
    (server.folder / "manx.yaml").write_text(
        keys + "cors_origins: ['https://app.example']\ncluster: {postgres: 'postgresql://127.0.0.1:1/manx'}"
    )
    assert server.post("/admin/reload", None, {"Authorization": "Bearer write-secret-0123456789"}).status == 403
    reply = server.post("/admin/reload", None, {"Authorization": "Bearer admin-secret-0123456789"})
    assert reply.ok()["needs_restart"] == ["cors_origins", "cluster.postgres"]


def test_a_server_with_no_file_says_so(serve):
    reply = serve().post("/admin/reload")
    assert (reply.status, "without --config" in reply.text) == (400, True)


def load_many(server):
    rows = "t,post,price\n" + "".join(f"{NOW - 1},{post},2\n" for post in range(20_000))
    for _ in range(20):
        server.post("/events/clicks", rows, {"Content-Type": "text/csv"}).ok()


def test_a_stream_that_returns_counts_once_however_often_its_rebuild_is_replaced(serve):
    server = serve(config(SPEND), now=str(NOW))
    load_many(server)
    reload(server, "{}").ok()
    checkpoints = 'manx_checkpoints_total{stream="clicks"}'
    for turn in range(4):
        before = server.metric(checkpoints)
        other = f"  other{turn}: {{stream: clicks, key: [post], features: {{{LIKES}}}}}\n"
        reload(server, config(LIKES, rest=other + "memory: 1MB")).ok()
        wait_until(lambda before=before: server.metric(checkpoints) > before)
    await_value(server, "post:likes_all")
    assert set(matrix(server, ["post:likes_all"], post=list(range(20_000)))[:, 0]) == {20}


def test_a_type_cannot_be_changed_back_once_events_have_the_new_one(serve):
    ints = config(SPEND, fields="post: int, price: int")
    server = serve(ints, now=str(NOW))
    load_many(server)
    reload(server, config(SPEND)).ok()
    send(server, {"post": 1, "price": 0.5})
    assert "'price' as float" in reload(server, ints).text
    assert await_value(server, "post:spend_1h") == 40.5
