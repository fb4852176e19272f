"""Views of latest values: pushes, their ttl, and what is refused."""

import json
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from feature_reads import matrix, online, scores, values

CONFIG = """
streams:
  pushes: {fields: {id: int}}
views:
  counted: {stream: pushes, key: id, features: {n: {agg: count}}}
  v: {key: {id: int}, ttl: 1h, values: {x: int}}
  pair: {key: {name: string, id: int}, values: {x: int}}
  all:
    key: {id: int}
    push_source: both
    values: {i: int, f: float, s: string, b: bool,
             is: "list<int>", fs: "list<float>", ss: "list<string>", bs: "list<bool>"}
  named: {key: {s: string}, push_source: both, values: {f: float}}
rankers:
  x: {score: v.x}
  own: {score: "if(v.x == context.me, 1, 0)"}
"""
NOON = "2026-01-01T12:00:00Z"
PUSH = "/features/push"
WRITE = "/features/write-to-online-store"
FULL_ROW = {"id": 1, "i": 2**62 + 1, "f": 0.1, "s": 'é"\n', "b": True}
FULL_ROW |= {"is": [1, -(2**63)], "fs": [2.0, 1e-300], "ss": ["", "猫"], "bs": [False, True]}


def at(clock):
    return f"2026-01-01T{clock}Z"


def frame(*rows):
    rows = [{"event_timestamp": at("11:59:00"), **row} for row in rows]
    return {name: [row[name] for row in rows] for name in rows[0]}


def push(server, source, df):
    reply = server.post(PUSH, {"push_source_name": source, "df": df})
    assert (reply.status, reply.text) == (200, "")


@pytest.fixture
def server(serve):
    return serve(CONFIG, now=NOON)


def test_the_newest_row_of_a_push_wins(server):
    push(server, "v", {"id": [1] * 3, "x": [30, 20, 10], "event_timestamp": [at(f"11:{m:02}:00") for m in (10, 5, 0)]})
    assert online(server, ["v:x"], id=[1])["x"] == {
        "values": [30],
        "statuses": ["PRESENT"],
        "event_timestamps": [at("11:10:00")],
    }


def test_only_a_strictly_newer_row_replaces_and_its_nulls_do_too(server):
    for clock, x, expected in [
        ("00.5", 1, 1),
        ("00.5", 2, 1),
        ("00.4", 3, 1),
        ("00.500001", None, None),
        ("00", 4, None),
    ]:
        push(server, "v", frame({"id": 1, "x": x, "event_timestamp": at(f"11:30:{clock}")}))
        assert values(server, ["v:x"], id=[1]) == {"x": [expected]}
    assert online(server, ["v:x"], id=[1, 2])["x"]["statuses"] == ["NULL_VALUE", "NOT_FOUND"]


def test_a_row_older_than_the_ttl_is_outside_max_age(server):
    push(server, "v", frame({"id": 1, "x": 7, "event_timestamp": at("10:00:00")}))
    expired = {"values": [None], "statuses": ["OUTSIDE_MAX_AGE"], "event_timestamps": [at("10:00:00")]}
    assert online(server, ["v:x"], id=[1])["x"] == expired
    server.config = CONFIG.replace("ttl: 1h", "ttl: 3h")
    assert values(server.restart(), ["v:x"], id=[1]) == {"x": [7]}
    assert server.metric('manx_replayed_events_total{stream="push.v"}') == 0


@pytest.mark.parametrize(("written", "after"), [("00", "00.000001"), ("00.25", "00.250001"), ("00.999999", "01")])
def test_every_read_loses_a_row_at_one_instant(server, written, after):
    push(server, "v", frame({"id": 1, "x": 7, "event_timestamp": at(f"11:30:{written}")}))
    for clock, x in ((at("12:29:59"), 7), (at(f"12:30:{written}"), 7), (at(f"12:30:{after}"), None)):
        server.move_clock(clock)
        assert values(server, ["v:x"], id=[1]) == {"x": [x]}
        np.testing.assert_array_equal(matrix(server, ["v:x"], id=[1]), np.array([[x]], dtype=float))
        assert scores(server, "x", [1]) == [x]


def test_rows_keep_their_order_and_every_part_of_a_key_counts(server):
    push(server, "v", frame(*({"id": i, "x": 10 * i} for i in (1, 2, 3))))
    assert values(server, ["v:x"], id=[3, 1, 3, 2]) == {"x": [30, 10, 30, 20]}
    push(server, "pair", frame({"name": "a", "id": 1, "x": 5}, {"name": "b", "id": 1, "x": 9}))
    assert values(server, ["pair:x"], name=["a", "b"], id=[1, 1]) == {"x": [5, 9]}


def test_every_type_comes_back_as_written_and_a_source_feeds_all_its_views(server):
    empty = dict.fromkeys(FULL_ROW, np.nan) | {"id": 2, "s": "x", "is": [], "ss": []}
    push(server, "both", frame(FULL_ROW, empty) | {"extra": [[{"deep": [np.nan, 10**30]}]], "note": "ignored"})
    expected = {name: [FULL_ROW[name], None if empty[name] is np.nan else empty[name]] for name in list(FULL_ROW)[1:]}
    assert json.dumps(values(server, ["all:*"], id=[1, 2])) == json.dumps(expected)
    assert values(server, ["named:f"], s=[FULL_ROW["s"]]) == {"f": [0.1]}
    np.testing.assert_array_equal(matrix(server, ["all:*"], id=[1]), np.float32([[2**62, 0.1, 1]]))


def test_a_write_reaches_only_the_named_view(server):
    reply = server.post(WRITE, {"feature_view_name": "named", "df": frame(FULL_ROW), "allow_registry_cache": False})
    assert (reply.status, reply.text) == (200, "null")
    assert values(server, ["named:f", "all:i"], s=[FULL_ROW["s"]], id=[1]) == {"f": [0.1], "i": [None]}


def test_keys_and_values_are_converted_as_pandas_needs(server):
    rows = [(42, "1", 7.0), (43.0, 2.0, np.nan), (10**25, 3, "9")]
    push(server, "pair", frame(*({"name": name, "id": id, "x": x} for name, id, x in rows)))
    assert values(server, ["pair:x"], name=["42", "43", str(10**25)], id=[1, 2, 3]) == {"x": [7, None, 9]}
    assert online(server, ["pair:x"], name=["43"], id=[2])["x"]["statuses"] == ["NULL_VALUE"]


def test_columns_keyed_by_row_label_are_matched_by_it(server):
    push(server, "v", {"x": {"b": 20, "a": 10}, "id": {"a": 1, "b": 2}, "event_timestamp": [at("11:59:00")] * 2})
    assert values(server, ["v:x"], id=[1, 2]) == {"x": [10, 20]}


def test_empty_columns_write_nothing_and_both_online_targets_are_taken(server):
    push(server, "v", {"id": [], "x": {}, "event_timestamp": []})
    for id, to in enumerate(["online", "online_and_offline", None]):
        assert server.post(PUSH, {"df": frame({"id": id, "x": 5}), "to": to, "push_source_name": "v"}).status == 200
    assert values(server, ["v:x"], id=[0, 1, 2]) == {"x": [5, 5, 5]}


def test_every_spelling_of_an_instant_is_one_whatever_the_hosts_zone(serve):
    server = serve(CONFIG, now=at("10:30:00"), env={"TZ": "Asia/Kolkata"})
    times = ["2026-01-01T15:30+05:30", "2026-01-01T10:00Z", "2026-01-01 10:00:00"]
    times += [1767261600 * 10**digits for digits in (0, 3, 6, 9)]
    ids = list(range(len(times)))
    push(server, "v", {"id": ids, "x": ids, "event_timestamp": times})
    assert set(online(server, ["v:x"], id=ids)["x"]["event_timestamps"]) == {at("10:00:00")}


def test_rows_from_a_clock_that_runs_ahead_arrive_now_and_in_their_order(serve):
    server = serve(CONFIG)
    ahead = [(datetime.now(UTC) + timedelta(seconds=seconds)).isoformat() for seconds in (-5, 30, 50, 40, 600)]
    push(server, "v", {"id": [1] * 4, "x": [1, 2, 4, 3], "event_timestamp": ahead[:4]})
    found = online(server, ["v:x"], id=[1])["x"]
    assert found["values"] == [4]
    assert datetime.fromisoformat(found["event_timestamps"][0]) <= datetime.now(UTC)
    refused = server.post(PUSH, {"push_source_name": "v", "df": frame({"id": 1, "x": 5, "event_timestamp": ahead[4]})})
    assert refused.status == 400 and "over a minute" in refused.text


def test_pushed_ids_compare_exactly_in_a_ranker(server):
    push(server, "v", frame({"id": 1, "x": 2**60}, {"id": 2, "x": 2**60 + 1}))
    assert scores(server, "own", [1, 2], me=2**60 + 1) == [0, 1]


def test_a_bad_row_is_named_and_no_view_stores_anything(server):
    for column, value, cause in [
        ("id", None, "a key cannot be null"),
        ("id", 1.7, "not a whole number"),
        ("id", " ", "a key cannot be empty"),
        ("s", "", "a key cannot be empty"),
        ("s", 1.5, "neither a string nor"),
        ("s", "x" * 1025, "1024 bytes"),
        ("s", "x" * (2**20 + 1), "1048576 bytes"),
        ("i", "many", "'many' is not a number"),
        ("i", 2**63, "does not fit"),
        ("i", 2.0**53, "lost digits"),
        ("i", [1], "not a single value"),
        ("f", np.inf, "not a finite number"),
        ("b", 2, "not true or false"),
        ("is", 1, "not a list"),
        ("is", {"a": 1}, "not a list"),
        ("is", [1, 2.5], "item 1: '2.5' is not a whole number"),
        ("fs", [1, np.nan], "item 1 has no value"),
        ("fs", [0] * 140_000, "1048576 bytes"),
        ("ss", [["a"]], "item 0: "),
        ("event_timestamp", None, "missing"),
        ("event_timestamp", "soon", "'soon'"),
        ("event_timestamp", "03/04/2024", "ambiguous"),
        ("event_timestamp", NOON, "in the future"),
    ]:
        reply = server.post(PUSH, {"push_source_name": "both", "df": frame(FULL_ROW, FULL_ROW | {column: value})})
        assert reply.status == 400, (column, cause)
        assert f"column '{column}', row 1: " in reply.json()["detail"] and cause in reply.json()["detail"]
    found = online(server, ["all:i", "named:f"], id=[1], s=[FULL_ROW["s"]])
    assert found["i"]["statuses"] == found["f"]["statuses"] == ["NOT_FOUND"]


def test_a_mistake_is_a_4xx_that_names_its_cause(serve):
    server = serve(CONFIG + "limits: {events_max: 2}", now=NOON)
    good = frame({"id": 1, "x": 1})
    whole = json.dumps({"push_source_name": "v", "df": good})
    for path, body, status, cause in [
        *((PUSH, whole[:end], 422, "JSON") for end in range(len(whole))),
        (PUSH, whole + "}", 422, "more after the end"),
        (PUSH, whole.replace("[1]", "[1,]"), 422, "expected a value"),
        (PUSH, '{"df": {"id": ' + "[" * 5000 + "]" * 5000 + "}}", 422, "nested"),
        (PUSH, {"df": good}, 422, "'push_source_name' is required"),
        (PUSH, {"push_source_name": 1, "df": good}, 422, "must be a string"),
        (PUSH, {"push_source_name": "v"}, 422, "'df' is required"),
        (PUSH, {"push_source_name": "v", "df": [good]}, 422, "'df' must be an object"),
        (PUSH, {"push_source_name": "bot", "df": good}, 422, "PushSourceNotFoundException"),
        (PUSH, {"push_source_name": "bot", "df": good}, 422, "did you mean 'both'"),
        (PUSH, {"push_source_name": "v", "df": good, "to": "offline"}, 400, "no offline store"),
        (WRITE, {"feature_view_name": "v", "df": good, "to": "offline"}, 400, "no offline store"),
        (PUSH, {"push_source_name": "v", "df": good, "to": "up"}, 400, "not 'up'"),
        (PUSH, {"push_source_name": "v", "df": {"id": [1], "x": [1]}}, 400, "lacks the column 'event_timestamp'"),
        (PUSH, {"push_source_name": "pair", "df": good}, 400, "lacks the column 'name'"),
        (PUSH, {"push_source_name": "v", "df": good | {"x": 1}}, 400, "must be a list"),
        (PUSH, {"push_source_name": "v", "df": good | {"x": [1, 2]}}, 400, "one length"),
        (PUSH, {"push_source_name": "v", "df": good | {"id": {"a": 1}, "x": {"b": 1}}}, 400, "lacks the row 'a'"),
        (PUSH, {"push_source_name": "v", "df": good | {"x": {"b": "?"}}}, 400, "column 'x', row 'b'"),
        (PUSH, {"push_source_name": "v", "df": frame(*[{"id": 1, "x": 1}] * 3)}, 413, "events_max"),
        (WRITE, {"push_source_name": "v", "df": good}, 422, "'feature_view_name' is required"),
        (WRITE, {"feature_view_name": "both", "df": good}, 404, "FeatureViewNotFoundException"),
        (WRITE, {"feature_view_name": "counted", "df": good}, 400, "/events/pushes"),
    ]:
        reply = server.post(path, body)
        assert reply.status == status and cause in str(reply.json()), body
    assert values(server, ["v:x"], id=[1]) == {"x": [None]}


def test_a_views_log_is_no_stream_of_events(server):
    for name in ("push.v", "push.w"):
        reply = server.post(f"/events/{name}", {"id": 1, "x": 1, "event_timestamp": at("11:00:00")})
        assert reply.status == 404 and reply.text.count("push.") == 1


def test_pushes_need_the_write_scope_and_room_on_the_disk(serve):
    keys = "keys: {r: {secret: r, scopes: [read, admin]}, w: {secret: w, scopes: [write]}}\ndisk_free_min: 900000 GB"
    server = serve(CONFIG + keys, now=NOON)
    body = {"push_source_name": "both", "feature_view_name": "all", "df": frame(FULL_ROW)}
    for path in (PUSH, WRITE):
        replies = [server.post(path, body, {"Authorization": f"Bearer {secret}"}) for secret in "xrw"]
        assert [(reply.status, list(reply.json())) for reply in replies] == [(s, ["detail"]) for s in (401, 403, 507)]


def test_large_pushes_and_long_lists(server):
    ids = list(range(20_000))
    push(server, "both", frame(*(FULL_ROW | {"id": i, "s": str(i), "is": [i] * 5} for i in ids)))
    assert values(server, ["all:is", "all:s"], id=ids) == {"is": [[i] * 5 for i in ids], "s": [str(i) for i in ids]}
    push(server, "both", frame(FULL_ROW | {"id": -1, "ss": ["x" * 100_000]}))
    assert values(server, ["all:ss"], id=[-1]) == {"ss": [["x" * 100_000]]}
    refused = server.post("/features/get-online-features", {"features": ["all:ss"], "entities": {"id": [-1] * 50_000}})
    assert refused.status == 413 and "256 MiB" in refused.text


def test_a_new_value_is_null_in_the_rows_before_it(server):
    push(server, "v", frame({"id": 1, "x": 7}))
    server.config = CONFIG.replace("ttl: 1h, values: {x: int}", "ttl: 1h, values: {y: string, x: float}")
    push(server.restart(), "v", frame({"id": 1, "x": 1, "y": "older", "event_timestamp": at("11:30:00")}))
    assert json.dumps(values(server, ["v:*"], id=[1])) == '{"y": [null], "x": [7.0]}'


@pytest.mark.parametrize("seed", range(3))
def test_reads_equal_a_model_through_pushes_expiry_and_restarts(serve, seed):
    rng = random.Random(seed)
    config = """
    views:
      v: {key: {id: int}, ttl: 10s, push_source: p, values: {x: int, tags: "list<string>"}}
      w: {key: {id: int, name: string}, push_source: p, values: {x: int}}
    rankers: {x: {score: v.x}}
    """
    now, tick, ttl = datetime.fromisoformat(NOON), timedelta(milliseconds=250), timedelta(seconds=10)
    server = serve(config, now=NOON)
    ids = list(range(12))
    newest = {}

    def expect(key, feature, ttl):
        if key not in newest:
            return None, "NOT_FOUND", datetime.fromtimestamp(0, UTC)
        time, row = newest[key]
        if now - time > ttl:
            return None, "OUTSIDE_MAX_AGE", time
        return row[feature], "NULL_VALUE" if row[feature] is None else "PRESENT", time

    def read(feature, **entities):
        column = online(server, [feature], **entities)[feature.split(":")[1]]
        times = map(datetime.fromisoformat, column["event_timestamps"])
        return list(zip(column["values"], column["statuses"], times, strict=True))

    for step in range(120):
        if step % 30 == 29:
            rng.choice([server.kill, server.stop])()
            server.start()
        elif rng.random() < 0.5:
            now += rng.choice([1, 1, 2, 7, 30]) * tick
            server.move_clock(now.isoformat())
        else:
            rows = []
            for _ in range(rng.randint(1, 8)):
                time = now - rng.randint(1, 48) * tick
                row = {"id": rng.choice(ids[1:]), "name": rng.choice("ab"), "event_timestamp": time.isoformat()}
                row["x"] = rng.choice([None, rng.randint(-99, 99)])
                row["tags"] = rng.choice([None, rng.sample("abcd", rng.randint(0, 3))])
                rows.append(row)
                for key in (row["id"], (row["id"], row["name"])):
                    if key not in newest or time > newest[key][0]:
                        newest[key] = time, row
            push(server, "p", frame(*rows))
        xs = [expect(id, "x", ttl) for id in ids]
        assert read("v:x", id=ids) == xs
        assert read("v:tags", id=ids) == [expect(id, "tags", ttl) for id in ids]
        assert read("w:x", id=ids, name=["a"] * len(ids)) == [expect((id, "a"), "x", timedelta.max) for id in ids]
        assert scores(server, "x", ids) == [x for x, _, _ in xs]
        np.testing.assert_array_equal(matrix(server, ["v:*"], id=ids), np.array([[x] for x, _, _ in xs], dtype=float))
