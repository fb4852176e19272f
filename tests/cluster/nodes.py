"""Manx nodes on one Kafka and one database, and the means to compare them with an embedded server."""

import json
import math
import time
import uuid
from contextlib import contextmanager

import yaml
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec
from harness import Server

from bench.harness.process import free_port

PATIENCE_SECONDS = 180


def eventually(check, seconds=PATIENCE_SECONDS):
    """Repeats `check` until its assertions hold."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def assert_close(found, wanted, tolerance=1e-9):
    """Sums of floats depend on their order; all else must be equal."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        assert list(found) == list(wanted)
        for name in wanted:
            try:
                assert_close(found[name], wanted[name], tolerance)
            except AssertionError as error:
                raise AssertionError(f"{name}: {error}") from None
    elif isinstance(wanted, list) and isinstance(found, list) and found != wanted:
        assert_close(dict(enumerate(found)), dict(enumerate(wanted)), tolerance)
    elif isinstance(wanted, float) and found is not None:
        assert math.isclose(found, wanted, rel_tol=tolerance, abs_tol=tolerance), (found, wanted)
    else:
        assert found == wanted, (found, wanted)


class Question:
    """A request, and the answer of an embedded server to it."""

    def __init__(self, judge, path, body):
        self.path, self.body = path, body
        self.tolerance = 1e-6 if path == "/rank" else 1e-9
        self.answer = judge.post(path, body).ok()

    @classmethod
    def of_view(cls, judge, view, **entities):
        return cls(judge, "/features/get-online-features", {"features": [f"{view}:*"], "entities": entities})

    def ask(self, node):
        reply = node.post(self.path, self.body)
        assert_close(reply.ok(), self.answer, self.tolerance)
        return reply


class Topics:
    """Confluent's client, on the topics of one prefix. A stream's topic is PREFIX-STREAM."""

    def __init__(self, broker):
        self.prefix = f"t{uuid.uuid4().hex[:10]}"
        self._settings = {"bootstrap.servers": broker.address, "log_level": 0}
        self.admin = AdminClient(self._settings)

    def of(self, stream):
        return f"{self.prefix}-{stream}"

    def section(self, streams):
        # A killed node's partitions move after two seconds.
        settings = {"session.timeout.ms": 2000, "heartbeat.interval.ms": 200, "reconnect.backoff.max.ms": 500}
        return {
            "brokers": [self._settings["bootstrap.servers"]],
            "prefix": self.prefix,
            "partitions": 3,
            "topics": {stream: self.of(stream) for stream in streams},
            "settings": settings,
        }

    def send(self, stream, events, in_transaction=False, **options):
        """Bytes go as they are. The messages are dealt to the partitions in turn."""
        settings = {**self._settings, "enable.idempotence": True, "queue.buffering.max.messages": 10**6}
        producer = Producer(settings | ({"transactional.id": self.prefix} if in_transaction else {}))
        if in_transaction:
            producer.init_transactions()
            producer.begin_transaction()
        eventually(lambda: self._assert_exists(self.of(stream)))
        failures = []
        for number, event in enumerate(events):
            value = event if event is None or isinstance(event, bytes) else json.dumps(event).encode()
            place = {"partition": number % 3, **options}
            producer.produce(self.of(stream), value, on_delivery=lambda error, _: failures.append(error), **place)
        assert producer.flush(PATIENCE_SECONDS) == 0
        assert not any(failures)
        if in_transaction:
            producer.commit_transaction()

    @contextmanager
    def open_transaction(self, stream):
        """It holds back every partition, and is aborted."""
        producer = Producer({**self._settings, "transactional.id": self.prefix})
        producer.init_transactions()
        producer.begin_transaction()
        for partition in range(3):
            producer.produce(self.of(stream), b'{"user": "ann"}', partition=partition)
        producer.flush()
        yield
        producer.abort_transaction()

    def _assert_exists(self, topic):
        assert self.admin.list_topics(topic, timeout=10).topics[topic].partitions

    def read(self, topic):
        partitions = self.admin.list_topics(topic, timeout=10).topics[topic].partitions
        consumer = Consumer({**self._settings, "group.id": "tests", "enable.partition.eof": True})
        consumer.assign([TopicPartition(topic, partition, -2) for partition in partitions])
        messages, ended = [], set()
        while len(ended) < len(partitions):
            message = consumer.poll(PATIENCE_SECONDS)
            if message.error():
                assert message.error().code() == KafkaError._PARTITION_EOF
                ended.add(message.partition())
            else:
                messages.append(message)
        consumer.close()
        return messages

    def create(self, stream):
        self.admin.create_topics([NewTopic(self.of(stream), 3)])[self.of(stream)].result()

    def size(self, stream):
        asked = {TopicPartition(self.of(stream), partition): OffsetSpec.latest() for partition in range(3)}
        return sum(end.result().offset for end in self.admin.list_offsets(asked).values())

    def dead_letters(self, stream):
        letters = self.read(f"{self.prefix}.{stream}.dead")
        return {letter.value() or b"": dict(letter.headers())["manx-reason"].decode() for letter in letters}

    def truncate(self, stream):
        ends = [TopicPartition(self.of(stream), partition, -1) for partition in range(3)]
        for deleted in self.admin.delete_records(ends).values():
            deleted.result()


class Cluster:
    """A node for each of `roles`. Change `config` before start() or reload()."""

    def __init__(self, folder, broker, database, config, roles=("serve,writer",), now=None):
        self.topics = Topics(broker)
        self.config = yaml.safe_load(config)
        self.nodes = [
            Server(folder / f"node{number}", now=now, threads=1, arguments=["--roles", role], fixed_port=free_port())
            for number, role in enumerate(roles)
        ]
        self.serving = [node for node, role in zip(self.nodes, roles, strict=True) if "serve" in role]
        self.config["cluster"] = {
            "peers": [f"127.0.0.1:{node.fixed_port}" for node in self.serving],
            "kafka": self.topics.section(self.config.get("streams", {})),
            "cql": {"hosts": [database.address], "keyspace": self.topics.prefix},
            "staleness": "200ms",
            **self.config.get("cluster", {}),
        }

    def start(self):
        for node in self.nodes:
            node.config = yaml.safe_dump(self.config, sort_keys=False)
            node.start()
        self.await_peers(len(self.serving))
        return self

    def await_peers(self, count):
        def check():
            living = [node for node in self.serving if node.process.poll() is None]
            assert {node.metric("manx_peers") for node in living} == {count}

        eventually(check)

    def reload(self):
        for node in self.nodes:
            node.config = yaml.safe_dump(self.config, sort_keys=False)
            (node.folder / "manx.yaml").write_text(node.config)
        return [node.post("/admin/reload") for node in self.nodes]

    def assert_answers(self, *questions):
        """Once the lag has passed, from every serving node."""
        for question in questions:
            for node in self.serving:
                eventually(lambda node=node, question=question: question.ask(node))

    def await_readers(self):
        """Until every view has all that its topic holds now, so that nothing more can change an answer."""
        began = time.monotonic()

        def check():
            for view in self.config["views"]:
                waited = time.monotonic() - began
                assert 0 < self.serving[0].metric(f'manx_view_lag_milliseconds{{view="{view}"}}') < 1000 * waited - 500

        eventually(check)

    def total(self, series):
        return sum(node.metric(series) for node in self.nodes)

    @contextmanager
    def running(self):
        """Every node that still runs at the end must stop cleanly."""
        try:
            yield self.start()
            for node in self.nodes:
                if node.process.returncode is None:
                    node.stop()
        finally:
            for node in self.nodes:
                if hasattr(node, "process"):
                    node.kill()
                    print(f"{node.folder.name}:\n{node.log[-3000:]}")
