"""manx migrate: events, tiles and exposures. The judge is an embedded server on a copy of the data folder."""

import json
import shutil
import subprocess

import pytest
import yaml
from confluent_kafka import Producer
from harness import MANX, run_manx, wait_until
from nodes import assert_close, eventually
from test_cluster_store import CONFIG, NOW, plays, questions

METRICS = "experiments: {client_keys: {sdk: {}}, metrics: {time: {stream: plays, unit: user, agg: sum, of: seconds}}}"
RESULTS = "/experiments/admin/results/test?control=a"


def arguments(nodes, old):
    (old.folder / "cluster.yaml").write_text(yaml.safe_dump(nodes.config, sort_keys=False))
    return ["migrate", "--config", old.folder / "cluster.yaml", "--data", old.data, "--json"]


def migrate(nodes, old):
    done = run_manx(*arguments(nodes, old))
    assert done.returncode == 0, done.stderr
    assert all(row["in_folder"] == row["arrived"] for row in json.loads(done.stdout))
    return {row["what"]: row["arrived"] for row in json.loads(done.stdout)}


def judge_of(old, serve):
    shutil.copytree(old.data, old.folder / "copy")
    return serve(old.config, now=old.now, data=old.folder / "copy")


def erase(server, **entities):
    server.request("DELETE", "/features/entities", {"entities": entities}).ok()


def test_a_copy_that_was_cut_short_gives_the_embedded_answers(cluster, serve, broker):
    old = serve(CONFIG + METRICS, now=str(NOW - 900_000))
    views = [
        {"experimentId": "test", "variationId": arm, "hashAttribute": "id", "hashValue": user}
        for user, arm in zip(["ann", "bob", "cy", "di"], "abab", strict=True)
    ]
    tracked = [{"event_name": "Experiment Viewed", "properties_json": view} for view in views]
    old.post("/experiments/track?client_key=sdk", tracked).ok()
    old.move_clock(NOW)
    events = plays(120_000)
    with_ids = [event | {"uid": event["at"]} for event in events[:50]]
    old.post("/events/plays", with_ids).ok()
    for first in range(50, 100_000, 1999):
        old.post("/events/plays", events[first : first + 1999], {"Idempotency-Key": f"at{first}"}).ok()
    rows = {
        "user": ["ann", "bob", "cy"],
        "age": [30, None, 5],
        "tags": [["a"], [], []],
        "event_timestamp": [NOW - 5] * 3,
    }
    assert old.post("/features/push", {"push_source_name": "profile", "df": rows}).status == 200
    erase(old, user=["bob"], creator=[3])
    old.post("/events/plays", events[100_000:]).ok()
    wanted_results = old.get(RESULTS).ok()
    old.kill()  # So there is no checkpoint yet.
    judge = judge_of(old, serve)

    nodes = cluster(CONFIG + METRICS, now=str(NOW))
    with nodes.running():
        pass  # As an operator tries the file first. It leaves empty tables.
    with subprocess.Popen([MANX, *arguments(nodes, old)]) as first_try:
        wait_until(lambda: nodes.topics.size("plays") > 0)
        first_try.kill()
    sent = nodes.topics.read(nodes.topics.of("plays"))
    assert 0 < len(sent) < len(events)
    # What a lost connection leaves: a message twice, and one after a gap.
    producer = Producer({"bootstrap.servers": broker.address})
    headers = dict(sent[0].headers())
    for row in (headers["manx-row"], headers["manx-row"] + b"99999"):
        options = {"partition": sent[0].partition(), "headers": headers | {"manx-row": row}}
        producer.produce(sent[0].topic(), sent[0].value(), **options)
    producer.flush()

    counts = migrate(nodes, old)
    assert counts == {
        "events of plays": len(events),
        "entities of post": 200,
        "entities of taste": 21,
        "events of push.profile": 3,
        "entities of profile": 3,
        "exposures": 4,
    }
    with nodes.running():
        node = nodes.nodes[0]
        nodes.assert_answers(*questions(judge))
        assert_close(node.get(RESULTS).ok(), wanted_results)

        # Clients repeat two requests, and send a new one.
        for server in (judge, node):
            server.post("/events/plays", with_ids).ok()
            server.post("/events/plays", events[50:2049], {"Idempotency-Key": "at50"}).ok()
            server.post("/events/plays", plays(500)).ok()
        nodes.await_readers()
        nodes.assert_answers(*questions(judge))
        assert migrate(nodes, old) == counts
        nodes.assert_answers(*questions(judge))

        # A view that is built from the copied events leaves out the repeats, and what was erased.
        nodes.config["views"]["taste"]["features"]["plays"] = {"agg": "count", "windows": ["all"]}
        nodes.reload()[0].ok()
        (judge.folder / "manx.yaml").write_text(
            CONFIG.replace("  profile:", "      plays: {agg: count, windows: [all]}\n  profile:")
        )
        judge.post("/admin/reload").ok()
        nodes.assert_answers(*eventually(lambda: questions(judge)))


def test_tiles_bring_what_retention_has_dropped_and_erased_values_stay_behind(cluster, serve):
    config = CONFIG.replace("time: at,", "retention: 10m,")
    old = serve(config, now=str(NOW))
    old.post("/events/plays", plays(300)).ok()
    old.move_clock(NOW + 900)
    old.post("/events/plays", plays(20)).ok()
    wait_until(lambda: not (old.data / f"streams/plays/{0:020}.log").exists(), "retention to drop the first events")
    rows = {"user": ["ann"], "age": [1], "tags": [[]], "event_timestamp": [NOW]}
    assert old.post("/features/push", {"push_source_name": "profile", "df": rows}).status == 200
    erase(old, user=["ann"])
    old.kill()  # Before compaction.
    judge = judge_of(old, serve)

    nodes = cluster(config, now=old.now)
    assert migrate(nodes, old)["events of plays"] == 20
    for topic in (nodes.topics.of("plays"), f"{nodes.topics.prefix}.push.profile"):
        assert not [message for message in nodes.topics.read(topic) if b"ann" in message.value()]
    with nodes.running():
        nodes.assert_answers(*questions(judge))
        nodes.config["views"]["taste"]["features"]["plays"] = {"agg": "count", "windows": ["all"]}
        assert "it is whole only from" in nodes.reload()[0].text


@pytest.mark.parametrize("obstacle", ["a server", "other messages"])
def test_what_would_count_wrongly_is_refused(cluster, serve, obstacle):
    old = serve(CONFIG, now=str(NOW))
    old.post("/events/plays", plays(10)).ok()
    nodes = cluster(CONFIG)
    if obstacle == "other messages":
        old.stop()
        nodes.topics.create("plays")
        nodes.topics.send("plays", plays(1))
    done = run_manx(*arguments(nodes, old))
    assert done.returncode == 1
    assert ("is locked" if obstacle == "a server" else "name a new topic") in done.stderr
