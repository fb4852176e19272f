"""A real Kafka on loopback: one node, which is its own controller."""

from pathlib import Path

from bench.harness.java import JavaServer, java
from bench.harness.process import free_port, run_tool

USER, PASSWORD = "manx", "broker-password"


class Broker(JavaServer):
    """With `pem`, a key and its certificate, `guarded_address` takes USER and PASSWORD over TLS."""

    def __init__(self, folder: Path, pem: Path | None = None, quick_start: bool = True) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.address, self.guarded_address, controller = (f"127.0.0.1:{free_port()}" for _ in range(3))
        listeners = f"PLAINTEXT://{self.address}" + (f",SASL_SSL://{self.guarded_address}" if pem else "")
        settings: dict[str, object] = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "log.dirs": folder / "data",
            "log.index.size.max.bytes": 1 << 20,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 6000,
        }
        if pem:
            login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
            settings |= {
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": pem,
                "sasl.enabled.mechanisms": "PLAIN",
                "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            }
        file = folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        run_tool(java("kafka", "kafka.tools.StorageTool", "format", "--cluster-id", "A" * 21 + "Q", "--config", file))
        command = java("kafka", "kafka.Kafka", file, heap="1g", quick_start=quick_start)
        super().__init__(folder, command, "Kafka Server started")
