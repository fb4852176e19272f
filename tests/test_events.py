"""POST /events/{stream}."""

import gzip
import json
import time

import pytest
from event_forms import CSV_FORMS, EVENTS, JSON_FORMS, NOW, config, expected, stored, table
from feature_reads import values

CSV = {"Content-Type": "text/csv"}
PLAIN = "streams: {s: {time: t, id: id, fields: {k: string, x: float}}}\n"
PLAIN += "views: {v: {stream: s, key: [k], features: {n: {agg: count, windows: [1h, all]}}}}\n"


def count(server, key="a", feature="n_all"):
    return values(server, [f"v:{feature}"], k=[key])[feature][0]


def refusal(reply, status=400):
    assert reply.status == status, reply.text
    return reply.json()["error"]["message"]


def event(**fields):
    return {"k": "a", "t": "2024-05-31T23:30:00Z", **fields}


@pytest.mark.parametrize("form", [*CSV_FORMS, *JSON_FORMS])
def test_every_form_gives_the_same_features(serve, form):
    server = serve(config(), now=NOW)
    content_type = "text/csv" if form in CSV_FORMS else "application/json"
    reply = server.post("/events/orders", (CSV_FORMS | JSON_FORMS)[form], {"Content-Type": content_type})
    assert reply.ok() == {"accepted": len(EVENTS), "duplicates": 0, "rejected": 0, "errors": []}
    assert stored(server, list(expected())) == expected()


def test_a_content_type_that_says_nothing_leaves_the_format_to_the_text(serve):
    server = serve(config(), now=NOW)
    for headers in ({}, {"Content-Type": "application/x-www-form-urlencoded"}, {"Content-Type": "text/plain"}):
        for body in (CSV_FORMS["title"], JSON_FORMS["lines"], JSON_FORMS["array"]):
            assert server.post("/events/orders", body, headers).ok()["accepted"] == len(EVENTS)


def test_a_charset_names_an_encoding_that_cannot_be_told_from_the_bytes(serve):
    server = serve(PLAIN, now=NOW)
    body = "id,t,k,x\n1,2024-05-01,Москва,1\n".encode("cp1251")
    server.post("/events/s", body, {"Content-Type": 'Text/CSV; header=present; Charset="Windows-1251"'}).ok()
    assert count(server, "Москва") == 1
    assert "'klingon'" in refusal(server.post("/events/s", body, {"Content-Type": "text/csv; charset=klingon"}))
    assert "UTF-8" in refusal(server.post("/events/s", body, {"Content-Type": "text/csv; charset=utf-8"}))


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ('Title\r\n\r\nid,t,k,x\r\n1,2024-05-01,a,1\r\n2,2024-05-01,"b\r\nc",1\r\n\r\n3,2024-05-01,a,oops\r\n', 8),
        ("\n".join([json.dumps(event()), "", json.dumps(event(k="b")), json.dumps(event(x="oops"))]), 4),
        (json.dumps([event(), event(k="b"), event(x="oops")], indent=1), 10),
    ],
    ids=["csv", "lines", "array"],
)
def test_a_bad_row_is_named_and_stops_everything_unless_skipped(serve, body, line):
    server = serve(PLAIN, now=NOW)
    message = refusal(server.post("/events/s", body))
    assert message.startswith(f"line {line}: ")
    assert "field 'x': 'oops'" in message
    assert count(server) == 0

    reply = server.post("/events/s?on_error=skip", body).ok()
    error = {"line": line, "message": message.removeprefix(f"line {line}: ")}
    assert reply == {"accepted": 2, "duplicates": 0, "rejected": 1, "errors": [error]}
    assert count(server) == 1


def test_the_list_of_errors_is_bounded(serve):
    reply = serve(PLAIN, now=NOW).post("/events/s?on_error=skip", [event(x="no")] * 500 + [event()]).ok()
    assert (reply["accepted"], reply["rejected"], len(reply["errors"])) == (1, 500, 100)


@pytest.mark.parametrize(
    ("zone", "t", "x", "setting", "instant", "value"),
    [
        ("UTC", "03/04/2024", "1", "date_order: dmy", 1712102400, 1),
        ("UTC", "03/04/2024", "1", "date_order: mdy", 1709510400, 1),
        ("UTC", "45385", "1", "time_unit: spreadsheet_days", 1712102400, 1),
        ("UTC", "1712102400", "1,234", "decimal: comma", 1712102400, 1.234),
        ("UTC", "1712102400", "1,234", "decimal: point", 1712102400, 1234),
        ("Europe/Paris", "2023-10-29 02:30", "1", "dst: later", 1698543000, 1),
        ("Europe/Paris", "2024-03-31 02:30", "1", "dst: earlier", 1711845000, 1),
    ],
)
def test_an_ambiguous_value_names_the_setting_that_settles_it(serve, zone, t, x, setting, instant, value):
    stream = f"{{time: at, time_zone: {zone}, fields: {{userId: int, shop: string, amount: float, paid: bool, at: int}}"
    body = f'userId,shop,amount,paid,at\n1,a,"{x}",true,{t}\n'
    message = refusal(serve(config(stream + "}"), now=NOW).post("/events/orders", body, CSV))
    assert message.startswith(f"line 2: field 'at': '{t}'" if x == "1" else f"line 2: field 'amount': '{x}'")
    assert setting.split(":")[0] in message

    server = serve(config(f"{stream}, {setting}}}"), now=NOW)
    server.post("/events/orders", body, CSV).ok()
    assert stored(server, ["a"]) == {"a": [1, 1, value, 1, instant]}


def test_the_zone_of_the_host_plays_no_part(serve):
    server = serve(config(), now=NOW, env={"TZ": "Asia/Kolkata"})
    times = ["2024-03-25T15:30+05:30", "2024-03-25T10:00Z", "2024-03-25T10:00"]
    server.post("/events/orders", [{"shop": at, "at": at} for at in times]).ok()
    assert [totals[-1] for totals in stored(server, times).values()] == [1711360800] * 3


def test_a_pinned_clock_refuses_times_from_now_on(serve):
    server = serve(PLAIN, now=NOW)
    assert "future" in refusal(server.post("/events/s", event(t=NOW)))
    server.post("/events/s", event(t="2024-05-31T23:59:59.999999Z")).ok()
    assert count(server, feature="n_1h") == 1


def test_the_real_clock_forgives_a_sender_that_is_a_little_ahead(serve):
    server = serve(PLAIN)
    assert "future" in refusal(server.post("/events/s", event(t=time.time() + 86400)))
    server.post("/events/s", [event(t=time.time() + 50)] * 10).ok()
    assert count(server, feature="n_1h") == 10


def test_a_stream_without_a_time_stamps_events_on_arrival(serve):
    server = serve(PLAIN.replace("time: t, ", ""), now=NOW)
    server.post("/events/s", {"k": "a"}).ok()
    assert count(server, feature="n_1h") == 1


def test_an_id_is_the_same_in_every_format(serve):
    server = serve(PLAIN, now=NOW)
    ids = [7, "7", 2**70, 2**70 + 1, None, None]
    reply = server.post("/events/s", [event(id=each) for each in ids]).ok()
    assert (reply["accepted"], reply["duplicates"]) == (5, 1)
    reply = server.post("/events/s", f"id,t,k,x\n7,2024-05-01,a,\n{2**70},2024-05-01,a,\n,2024-05-01,a,\n", CSV).ok()
    assert (reply["accepted"], reply["duplicates"]) == (1, 2)
    assert count(server) == 6


def test_an_idempotency_key_makes_a_request_safe_to_repeat(serve):
    server = serve(PLAIN, now=NOW)
    assert server.post("/events/s", [event()] * 3, {"Idempotency-Key": "one"}).ok()["accepted"] == 3
    server.restart()
    assert server.post("/events/s", [event()] * 3, {"Idempotency-Key": "one"}).ok()["duplicates"] == 3
    assert "255" in refusal(server.post("/events/s", event(), {"Idempotency-Key": "k" * 256}))
    assert count(server) == 3


def test_input_that_is_wrong_gets_its_cause(serve):
    server = serve(PLAIN, now=NOW)
    for body, cause in [
        (b"", "empty"),
        ({"k": "a"}, "field 't': the event's time is missing"),
        ({"events": [event()]}, "unwrapped"),
        (event(x=float("nan")), "field 'x'"),
        (event(k=["a"]), "field 'k'"),
        (event(k="k" * 1025), "1024 bytes that a key"),
        (event(id="i" * 1025), "1024 bytes that an id"),
        ("id,t,x\n1,2024-05-01,1\n", "no column 'k'"),
        (json.dumps([event()])[:-1], "closing ']'"),
        (gzip.compress(table().encode()), "gzip"),
        (b"PK\x03\x04\x14\x00\x06\x00", "Excel"),
    ]:
        assert cause in refusal(server.post("/events/s", body))
    assert "'skip'" in refusal(server.post("/events/s?on_error=ignore", event()))
    assert "'s'" in refusal(server.post("/events/ss", event()), 404)
    assert count(server) == 0


def test_a_table_needs_no_column_for_the_id(serve):
    server = serve(PLAIN, now=NOW)
    stored = server.post("/events/s", "k,t,x\na,2024-05-01,1\na,2024-05-01,1\n").ok()
    assert (stored["accepted"], stored["duplicates"]) == (2, 0)


def test_limits_hold_even_when_bad_rows_are_skipped(serve):
    server = serve(PLAIN + "limits: {events_max: 10, nesting_max: 8}", now=NOW)
    assert server.post("/events/s", [event()] * 10).ok()["accepted"] == 10
    assert "events_max" in refusal(server.post("/events/s?on_error=skip", [event(x="no")] * 11), 413)
    assert server.post("/events/s", event(other=[[[[[[[1]]]]]]])).ok()["accepted"] == 1
    for body in (event(other=[[[[[[[[1]]]]]]]]), "[" * 100_000):
        assert "nesting_max" in refusal(server.post("/events/s?on_error=skip", body))


def test_events_are_counted_and_timed(serve):
    server = serve(PLAIN, now=NOW)
    small = server.post("/events/s?on_error=skip", [event(id=1), event(id=1), event(id=2), event(x="no")])
    large = server.post("/events/s", [event()] * 1000)
    kinds = ("accepted", "duplicate", "rejected")
    assert [server.metric(f'manx_events_{kind}_total{{stream="s"}}') for kind in kinds] == [1002, 1, 1]
    for phase in ("parse", "store", "total"):
        assert phase in small.headers["Server-Timing"]
    assert "queue" in large.headers["Server-Timing"]
