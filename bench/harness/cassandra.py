"""A real Cassandra on loopback."""

import json
from collections.abc import Mapping
from pathlib import Path

from bench.harness.base import ROOT
from bench.harness.java import JavaServer, java
from bench.harness.process import free_port

_OPENED = ["java.io", "java.lang", "java.lang.reflect", "java.net", "java.nio", "java.util", "java.util.concurrent"]
_OPENED += ["java.util.concurrent.atomic", "jdk.internal.misc", "jdk.internal.ref", "sun.nio.ch"]
_LOGGING = """<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d %level %msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="out"/></root>
</configuration>
"""


class Cassandra(JavaServer):
    """With `seed`, it joins that node's ring, and needs a `host` of its own. `more` adds to cassandra.yaml."""

    def __init__(
        self,
        folder: Path,
        host: str = "127.0.0.1",
        seed: "Cassandra | None" = None,
        more: Mapping[str, object] | None = None,
        quick_start: bool = True,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.host = host
        self.port: int = seed.port if seed else free_port()
        self.storage_port: int = seed.storage_port if seed else free_port()
        self.address = f"{host}:{self.port}"
        seeds = [{"seeds": f"{(seed or self).host}:{self.storage_port}"}]
        settings = {
            "cluster_name": "manx",
            "num_tokens": 16,
            "auto_bootstrap": False,
            "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
            "endpoint_snitch": "SimpleSnitch",
            "seed_provider": [{"class_name": "org.apache.cassandra.locator.SimpleSeedProvider", "parameters": seeds}],
            "listen_address": host,
            "rpc_address": host,
            "storage_port": self.storage_port,
            "native_transport_port": self.port,
            # The default, which acknowledges writes before they are synced, needs replicas to outlast a kill.
            "commitlog_sync": "batch",
            **(more or {}),
        }
        (folder / "cassandra.yaml").write_text(json.dumps(settings))
        (folder / "logback.xml").write_text(_LOGGING)
        (folder / "triggers").mkdir(exist_ok=True)
        properties = {
            "cassandra.config": (folder / "cassandra.yaml").as_uri(),
            "cassandra.storagedir": folder / "data",
            "cassandra.triggers_dir": folder / "triggers",
            "cassandra-foreground": "yes",
            "cassandra.ring_delay_ms": 1000,
            "cassandra.skip_wait_for_gossip_to_settle": 0,
            "cassandra.superuser_setup_delay_ms": 0,
            "logback.configurationFile": folder / "logback.xml",
        }
        options = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED]
        options += [f"-D{name}={value}" for name, value in properties.items()]
        options += [f"-javaagent:{jar}" for jar in (ROOT / ".cache/cassandra").glob("jamm-*.jar")]
        main = "org.apache.cassandra.service.CassandraDaemon"
        command = java("cassandra", *options, main, heap="1g" if quick_start else "3g", quick_start=quick_start)
        super().__init__(folder, command, "Startup complete")
