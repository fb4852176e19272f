"""Manx nodes on one Kafka and one Cassandra."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.cluster import workload
from bench.harness import servers
from bench.harness.broker import Broker
from bench.harness.cassandra import Cassandra
from bench.harness.clients import HttpClient
from bench.harness.process import free_port


def metric(server: servers.Server, name: str) -> float:
    """The sum of its series."""
    with HttpClient(server.port) as client:
        text = client.get("/metrics")[1].decode()
    return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (\S+)$", text, re.MULTILINE)))


class Nodes:
    """A writer, and four serving nodes that do not know of each other yet."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self._folder = folder
        self.broker = stack.enter_context(Broker(folder / "kafka", quick_start=False))
        usual_log = {"commitlog_sync": "periodic", "commitlog_sync_period": "10s"}
        self.database = stack.enter_context(Cassandra(folder / "cassandra", more=usual_log, quick_start=False))
        self._cluster: dict[str, object] = {
            "kafka": {"brokers": [self.broker.address]},
            "cql": {"hosts": [self.database.address], "timeout": "30s"},
        }
        config = workload.configuration(self._cluster, 1 << 30)

        def start(name: str, role: str) -> servers.Server:
            options = ["--roles", role]
            return stack.enter_context(
                servers.manx(folder / name, config, str(workload.NOW), 1, options, port=free_port())
            )

        self.writer = start("writer", "writer")
        self.serving = [start(f"node{number}", "serve") for number in range(4)]

    def configure(self, peers: Sequence[servers.Server], memory: int) -> None:
        section = self._cluster | ({"peers": [f"127.0.0.1:{peer.port}" for peer in peers]} if peers else {})
        for number, node in enumerate(self.serving):
            (self._folder / f"node{number}/manx.yaml").write_text(workload.configuration(section, memory))
            with HttpClient(node.port) as client:
                client.post("/admin/reload", b"")
        self.writer.process.wait_until(
            lambda: {metric(node, "manx_peers") for node in self.serving} == {len(peers) or 1}
        )

    def total(self, name: str) -> float:
        return sum(metric(node, name) for node in self.serving)
