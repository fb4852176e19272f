"""Any node analyses the exposures and events that all of them took."""

import random

from nodes import assert_close, eventually

NOW = 1_700_000_000
CONFIG = """
streams:
  orders: {time: time, fields: {userId: int, amount: float}}
experiments:
  client_keys: {sdk: {}}
  metrics:
    spend: {stream: orders, unit: userId, agg: sum, of: amount, window: 2d}
    watched: {event: Watched, agg: sum, of: minutes}
"""
TRACK = "/experiments/track?client_key=sdk"


def test_results_equal_the_embedded_ones_when_a_node_sends_its_logs_twice(cluster, serve):
    chance = random.Random(1)
    judge = serve(CONFIG, now=str(NOW))
    with cluster(CONFIG, ["serve,writer"] * 2, str(NOW)).running() as nodes:

        def post(path, items):
            for part in range(10):
                for server in (judge, nodes.nodes[part % 2]):
                    server.post(path, items[part::10]).ok()

        views = [
            {"experimentId": "test", "variationId": "ab"[user % 2], "hashAttribute": "id", "hashValue": str(user)}
            for user in range(500)
        ]
        post(TRACK, [{"event_name": "Experiment Viewed", "properties_json": view} for view in views])
        for server in (judge, *nodes.nodes):
            server.move_clock(NOW + 3600)
        positions = {file: file.read_bytes() for file in nodes.nodes[1].data.glob("experiments/*/cluster")}
        assert len(positions) == 2
        post(
            "/events/orders",
            [{"time": NOW + 9, "userId": chance.randrange(600), "amount": chance.random()} for _ in range(900)],
        )
        post(
            TRACK,
            [
                {"event_name": "Watched", "device_id": str(chance.randrange(500)), "properties_json": {"minutes": 2}}
                for _ in range(700)
            ],
        )

        # As after a crash, its positions are older than what Kafka has.
        nodes.nodes[1].stop()
        for file, content in positions.items():
            file.write_bytes(content)
        nodes.nodes[1].start()

        path = "/experiments/admin/results/test?control=a"
        wanted = judge.get(path).ok()
        assert sum(group["sum"] for group in wanted["metrics"]["watched"]["groups"].values()) == 1400
        for node in reversed(nodes.nodes):
            eventually(lambda node=node: assert_close(node.get(path).ok(), wanted))
        records = [
            (message.key(), message.headers()[0])
            for message in nodes.topics.read(f"{nodes.topics.prefix}.log.tracked_events")
        ]
        assert len(set(records)) < len(records)
