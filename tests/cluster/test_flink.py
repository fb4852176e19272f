"""Flink's partial tiles add up to what the embedded store makes of the same messages, however they are spelled."""

import json
import random
from datetime import UTC, datetime, timedelta, timezone

from flink import flink
from nodes import Question, eventually

NOW = 1_700_000_000
CONFIG = """
streams:
  acts:
    time: at
    id: uid
    fields: {who: string, item: int, kind: string, seconds: float, coins: int, paid: bool, at: int}
  pings: {fields: {who: string}}
views:
  person:
    stream: acts
    key: [who]
    features:
      acts: {agg: count, windows: [10m, 1h, 1d, all]}
      timed: {agg: count, of: seconds, windows: [all]}
      likes: {agg: count, where: "kind in ['like', 'it''s'] and not paid", windows: [1h, all]}
      long: {agg: avg, of: seconds, where: "seconds > 2.5 or item == -1", windows: [1h, all]}
      odd: {agg: count, where: "coins * 2 > 7", windows: [all]}
      recent: {agg: sum, of: coins, since: 2023-11-14T22:00:30Z, windows: [all]}
      coins: {agg: sum, of: coins, windows: [1h, all]}
      share: {agg: avg, of: paid, windows: [all]}
      least: {agg: min, of: seconds, windows: [10m, all]}
      most: {agg: max, of: item, windows: [all]}
      seen: {agg: max, of: at, windows: [all]}
      spread: {agg: stddev, of: seconds, windows: [1h, all]}
      kind: {agg: last, of: kind, windows: [1h, all]}
  item:
    stream: acts
    key: [item]
    features:
      fans: {agg: distinct, of: who, windows: [all]}
  pinger:
    stream: pings
    key: [who]
    features:
      pings: {agg: count, windows: [1h, all]}
"""
PEOPLE = ["ann", "böb", '"who": "ann"', "😀", "far", 7]
BAD = [
    b"",
    b"[1]",
    b"{",
    b'{"who": "ann"}',
    b'{"who": "ann", "at": "2023-02-30T00:00:00Z"}',
    b'{"who": "ann", "at": 4102444800}',
]
BAD += [
    b'{"who": "ann", "at": 1699999000, %s}' % rest
    for rest in (b'"coins": 1.5', b'"item": [1]', b'"paid": 2', b'"seconds": "x"', b"")
]


def random_message(chance, number):
    # No two share a time, so `last` has one right answer.
    micros = (NOW - chance.choice([2000, 2000, 2000, 10**7])) * 10**6 + number * 250_000
    moment = datetime.fromtimestamp(micros / 1e6, UTC)
    times = [micros / 1e6, micros // 1000, micros, micros * 1000, moment.isoformat(), f"{moment:%Y-%m-%dT%H:%M:%S.%f}"]
    times += [moment.astimezone(timezone(timedelta(hours=5.5))).isoformat(), f"{moment:%Y-%m-%d %H:%M:%S.%fZ}"]
    who = chance.choice(PEOPLE)
    event = {
        "at": chance.choice(times),
        "who": chance.choice([who] * 20 + [None]),
        "uid": chance.choice([None, number, f"u{number}"]),
        "item": chance.choice([-1, 5, 5, 5, 2**62 + 1, "12", None]),
        "kind": chance.choice(["like", "like", "it's", "tab\t", None]),
        "seconds": chance.choice([None, 2.5, 1e-7, chance.random() * 5])
        if who != "far"
        else 1e9 + chance.randrange(8) / 8,
        "coins": chance.choice([1, 1, 1, 1, 4, -3, 2**53 + 1, None]),
        "paid": chance.choice([True, False, False, False, "yes", None]),
    }
    if chance.random() < 0.05:
        event["Co_ins"] = event.pop("coins")
    event["more"] = chance.choice([1, [1, "a"], {"a": "b"}, {"a": "b"}, {"coins": 99}, '{"coins": 99}'])
    members = [(name, value) for name, value in event.items() if value is not None or chance.random() < 0.5]
    chance.shuffle(members)
    text = json.dumps(dict(members), ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
    return text.encode(), event["uid"] is not None


def test_random_messages(cluster, serve, tmp_path):
    chance = random.Random(1)
    messages = []
    for number in range(6000):
        message, has_id = random_message(chance, number)
        messages += [message] * (chance.choice([1, 1, 2]) if has_id else 1)
    judge = serve(CONFIG, now=str(NOW))
    assert judge.post("/events/acts", b"[" + b",".join(messages) + b"]").ok()["accepted"] == 6000
    for message in BAD[1:]:
        assert judge.post("/events/acts", message).status == 400

    nodes = cluster(CONFIG, now=str(NOW))
    nodes.config["cluster"]["kafka"]["flink"] = ["acts", "pings"]
    with nodes.running(), flink(tmp_path / "flink", nodes.nodes[0]):
        [node] = nodes.nodes
        nodes.topics.send("acts", [*BAD, *messages])
        nodes.topics.send("pings", [{"who": "ann"}], in_transaction=True, timestamp=(NOW - 7200) * 1000 + 123)
        for _ in range(2):
            node.post("/events/pings", [{"who": "ann"}] * 3, {"Idempotency-Key": "once"}).ok()
        people = Question.of_view(judge, "person", who=[str(who) for who in PEOPLE])
        people.tolerance = 1e-7  # A double near 1e9 has no more, and one person's seconds lie there.
        nodes.assert_answers(people, Question.of_view(judge, "item", item=[-1, 5, 12]))

        def has_pings():
            found = node.post("/features/get-online-features", {"features": ["pinger:*"], "entities": {"who": ["ann"]}})
            assert [column["values"] for column in found.ok()["results"][1:]] == [[3], [4]]

        eventually(has_pings)
        nodes.await_readers()
        assert set(nodes.topics.dead_letters("acts")) == set(BAD)
        for kind in ("tile", "event"):
            assert node.metric(f'manx_flink_messages_total{{view="person",kind="{kind}"}}') > 1000
