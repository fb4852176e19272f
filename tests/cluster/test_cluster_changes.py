"""What an operator or another producer may do to a running cluster, without a wrong answer coming of it."""

import copy
import random

import pytest
from cassandra.cluster import Cluster as Driver
from confluent_kafka.admin import NewTopic
from feature_reads import values
from nodes import eventually

CONFIG = """
streams:
  acts: {fields: {user: string, amount: float, text: string}}
views:
  v:
    stream: acts
    key: [user]
    features: {n: {agg: count, windows: [all]}, sum: {agg: sum, of: amount, windows: [all]}}
  profile: {key: {user: string}, values: {age: int}}
cluster: {lag_max: 2s}
"""
BOTH = [{"user": "ann", "amount": 0.5}, {"user": "bob"}]
READ = ("/features/matrix", {"features": ["v:n_all"], "entities": {"user": ["ann"]}})


def assert_counts(node, wanted):
    def check():
        assert values(node, ["v:n_all"], user=["ann", "bob"])["n_all"] == wanted

    eventually(check)


def assert_mark(node, wanted):
    def check():
        assert node.post(*READ).headers["Manx-Stale"] == wanted

    eventually(check)


def test_a_change_that_the_topics_messages_cannot_follow_is_refused(cluster):
    with cluster(CONFIG).running() as nodes:
        [node] = nodes.nodes
        node.post("/events/acts", BOTH).ok()
        rows = {"user": ["ann"], "age": [3], "event_timestamp": [1_700_000_000]}
        assert node.post("/features/push", {"push_source_name": "profile", "df": rows}).status == 200
        first = nodes.config

        def refusal(change):
            nodes.config = copy.deepcopy(first)
            change(nodes.config)
            [reply] = nodes.reload()
            assert reply.status == 400
            return reply.text

        assert "`time` cannot change" in refusal(lambda file: file["streams"]["acts"].update(time="at"))
        assert "'amount'" in refusal(lambda file: file["streams"]["acts"]["fields"].update(amount="int"))
        assert "would be empty" in refusal(lambda file: file["views"]["profile"].update(key={"id": "int"}))
        assert "takes a restart" in refusal(lambda file: file["cluster"]["kafka"]["topics"].update(acts="other"))
        assert_counts(node, [1, 1])

        nodes.config = first
        first["streams"]["acts"]["fields"]["more"] = "int"
        assert nodes.reload()[0].status == 200
        node.post("/events/acts", BOTH).ok()
        assert_counts(node, [2, 2])


@pytest.mark.parametrize("meanwhile", ["erasure", "dropped table"])
def test_a_view_that_returns_is_built_afresh_after(cluster, database, meanwhile):
    with cluster(CONFIG).running() as nodes:
        [node] = nodes.nodes
        node.post("/events/acts", BOTH).ok()
        assert_counts(node, [1, 1])
        nodes.config["views"]["w"] = nodes.config["views"].pop("v")
        nodes.reload()[0].ok()
        assert 'manx_view_lag_milliseconds{view="v"}' not in node.get("/metrics").text
        if meanwhile == "erasure":
            node.request("DELETE", "/features/entities", {"entities": {"user": ["bob"]}}).ok()
        else:
            with Driver([database.host], database.port, protocol_version=4) as driver:
                session = driver.connect(nodes.topics.prefix)
                [row] = session.execute("SELECT generation FROM views WHERE name = 'v'")
                session.execute(f"DROP TABLE tiles_v_{row.generation}", timeout=60)
        nodes.config["views"]["v"] = nodes.config["views"].pop("w")
        assert "v:n_all" in nodes.reload()[0].ok()["rebuilding"]
        assert_counts(node, [1, int(meanwhile != "erasure")])
        assert node.metric('manx_view_lag_milliseconds{view="v"}') > 0


def test_an_erasure_reaches_a_view_that_only_another_node_has_yet(cluster):
    with cluster(CONFIG, ["serve,writer"] * 2).running() as nodes:
        behind, ahead = nodes.nodes
        (behind.folder / "manx.yaml").write_text(behind.config.replace("  v:", "  old:"))
        behind.post("/admin/reload").ok()
        ahead.post("/events/acts", BOTH).ok()
        assert_counts(ahead, [1, 1])
        behind.request("DELETE", "/features/entities", {"entities": {"user": ["bob"]}}).ok()
        assert_counts(ahead, [1, 0])


def test_events_behind_an_open_transaction_mark_replies_stale(cluster):
    with cluster(CONFIG).running() as nodes:
        [node] = nodes.nodes
        nodes.await_readers()
        with nodes.topics.open_transaction("acts"):
            node.post("/events/acts", BOTH).ok()
            assert_mark(node, "true")
        assert_counts(node, [1, 1])
        assert_mark(node, None)


def test_messages_that_kafka_dropped_unread_are_counted_and_a_deleted_topic_stops_the_start(cluster):
    with cluster(CONFIG, ["serve", "writer"]).running() as nodes:
        node, writer = nodes.nodes
        nodes.await_readers()
        writer.stop()
        nodes.topics.send("acts", BOTH * 3)
        nodes.topics.truncate("acts")
        writer.start()
        nodes.await_readers()
        assert writer.metric('manx_kafka_lost_total{reader="split:v"}') == 6
        node.post("/events/acts", BOTH).ok()
        assert_counts(node, [1, 1])

        writer.stop()
        nodes.topics.admin.delete_topics([nodes.topics.of("acts")])[nodes.topics.of("acts")].result()
        with pytest.raises(RuntimeError, match="is gone, or shorter"):
            writer.start()


def test_no_huge_entity_or_message_or_partitioner_costs_other_events(cluster):
    nodes = cluster(CONFIG)
    nodes.config["views"]["v"]["features"] |= {
        f"t{n}": {"agg": "last", "of": "text", "windows": ["all"]} for n in range(4)
    }
    settings = {"partitioner": "random", "sticky.partitioning.linger.ms": 0}
    nodes.config["cluster"]["kafka"]["settings"] |= settings
    dead = f"{nodes.topics.prefix}.acts.dead"
    nodes.topics.admin.create_topics([NewTopic(dead, 1, config={"max.message.bytes": 100_000})])[dead].result()
    with nodes.running():
        [node] = nodes.nodes
        nodes.topics.send("acts", [random.Random(1).randbytes(500_000)] * 3)
        node.post("/events/acts", {"user": "cy", "text": "x" * 5_000_000}).ok()
        node.post("/events/acts", BOTH * 50, {"Idempotency-Key": "k"}).ok()
        nodes.await_readers()
        assert_counts(node, [50, 50])
        assert node.metric('manx_view_oversized_total{view="v"}') == 1
        assert [len(letter) for letter in nodes.topics.dead_letters("acts")] == [4096]
