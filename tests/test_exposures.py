"""Exposures through stops, crashes, a full disk and broker outages. Kafka is librdkafka's mock cluster."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from decisions import decide, start_experiment
from harness import MANX, run_manx, wait_until

from bench.harness.kafka import MockKafka

TOPIC_AUTHORIZATION_FAILED = 29


@pytest.fixture
def kafka():
    if MANX.parent.name == "tsan":
        pytest.skip("librdkafka starts C11 threads, in which TSan crashes")
    with MockKafka() as cluster:
        yield cluster


def sending_to(kafka, more=""):
    return f"experiments:\n  kafka: {{brokers: ['{kafka.brokers}'], topic: {kafka.topic}, {more}}}\n"


def await_logged(server, count):
    wait_until(lambda: server.metric("manx_exposures_logged_total") == count, "the log")


def received(kafka, count):
    """Each unit's variation, once `count` units have arrived. A repeat must be the same message."""

    def read():
        by_id = {}
        for key, value in kafka.messages():
            message = json.loads(value)
            assert key.decode() == message["unit"]
            assert by_id.setdefault(message["id"], message) == message
        return len(by_id) >= count and by_id

    messages = wait_until(read, "the messages").values()
    assert len(messages) == count
    return {message["unit"]: message["variation"] for message in messages}


def test_a_message_has_the_documented_fields(kafka, serve):
    server = start_experiment(serve(sending_to(kafka), now="2024-05-01T00:00:00Z"))
    decided = decide(server, ['José "😀"'])
    assert received(kafka, 1) == decided
    message = json.loads(kafka.messages()[0][1])
    assert message.pop("id")
    assert message == {
        "time": "2024-04-30T23:59:59.999999Z",
        "experiment": "checkout",
        "variation": decided['José "😀"'],
        "attribute": "id",
        "unit": 'José "😀"',
        "phase": server.get("/experiments/admin/results/checkout").ok()["phase"]["number"],
    }


def test_a_stop_loses_none_and_a_restart_repeats_none(kafka, serve):
    server = start_experiment(serve(sending_to(kafka)))
    decided = decide(server, range(500))
    server.stop()
    assert len(kafka.messages()) == 500
    decided |= decide(server.start(), range(500, 600))
    assert received(kafka, 600) == decided
    assert len(kafka.messages()) == 600


def test_a_kill_loses_none_that_is_a_second_old(kafka, serve):
    server = start_experiment(serve())
    decided = decide(server, range(500))
    time.sleep(1)  # The promise under test.
    server.kill()
    server.config = sending_to(kafka)
    server.start()
    assert received(kafka, 500) == decided


def test_an_outage_with_a_kill_and_a_stop_in_it_loses_none(kafka, serve):
    server = start_experiment(serve(sending_to(kafka)))
    decided = decide(server, range(200))
    assert received(kafka, 200) == decided
    with kafka.down():
        decided |= decide(server, range(200, 400))
        await_logged(server, 400)
        server.kill()
        decided |= decide(server.start(), range(400, 600))
        server.stop()
        assert "the next start sends the rest" in server.log
        decided |= decide(server.start(), range(600, 800))
    assert received(kafka, 800) == decided
    wait_until(lambda: server.metric("manx_exposures_kafka_lag_records") == 0)


def test_a_stalled_broker_holds_up_neither_decisions_nor_the_log(kafka, serve):
    server = start_experiment(serve(sending_to(kafka, "settings: {queue.buffering.max.messages: 200}")))
    decided = decide(server, range(10))
    wait_until(lambda: server.metric("manx_exposures_kafka_sent_total") == 10)
    with kafka.stalled():
        decided |= decide(server, range(10, 1000))
        await_logged(server, 1000)
        wait_until(lambda: server.metric("manx_exposures_kafka_lag_records") > 0)
        assert server.metric("manx_exposures_kafka_sent_total") == 10
    assert received(kafka, 1000) == decided


def test_what_the_broker_refuses_is_sent_again(kafka, serve):
    kafka.refuse(TOPIC_AUTHORIZATION_FAILED)
    server = start_experiment(serve(sending_to(kafka)))
    decided = decide(server, range(300))
    assert received(kafka, 300) == decided
    assert server.metric("manx_exposures_kafka_failures_total") == 1
    assert "Topic authorization failed" in server.log


def test_under_load_every_decision_is_logged_or_counted_as_dropped(serve):
    server = start_experiment(serve())
    units = [f"{number}-" + "x" * (70_000 if number % 100 == 0 else 0) for number in range(2000)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: decide(server, units[start::4]), range(4)))
    results = server.get("/experiments/admin/results/checkout").ok()
    assert sum(results["units"].values()) == server.metric("manx_exposures_logged_total") == 1980
    assert server.metric("manx_exposures_dropped_total") == 20
    assert server.metric('manx_decisions_total{api="ofrep"}') == server.metric("manx_exposures_total") == 2000
    assert "dropped before they were logged: 20," in json.dumps(results["warnings"])


def test_on_a_full_disk_decisions_go_on_and_results_warn_of_the_drops(serve):
    server = start_experiment(serve())
    server.config = "disk_free_min: 1000000GB\nexperiments: {exposure_queue: 4KiB}"
    decide(server.restart(), range(500))
    wait_until(lambda: server.metric("manx_exposures_log_failing"))
    total, logged, dropped, queued = (
        server.metric(f"manx_exposures_{name}") for name in ("total", "logged_total", "dropped_total", "queued")
    )
    assert (total, logged, dropped + queued) == (500, 0, 500)
    assert 0 < queued < dropped

    server.config = None
    results = server.restart().get("/experiments/admin/results/checkout").ok()
    assert sum(results["units"].values()) == queued
    assert f"dropped before they were logged: {dropped:.0f}," in json.dumps(results["warnings"])


@pytest.mark.parametrize(
    ("section", "complaint"),
    [
        ("kafka: {brokers: [], topic: t}", "at least one broker"),
        ("kafka: {brokers: '127.0.0.1:9092'}", "experiments.kafka.topic"),
        ("kafka: {brokers: '127.0.0.1:9092', topic: 'a b'}", "no topic 'a b'"),
        ("kafka: {brokers: '127.0.0.1:9092', topic: t, settings: {lingerms: 1}}", "lingerms"),
        ("exposure_queue: 100", "at least 4KiB"),
        ("statsd: 'localhost:99999'", "a port from 1 to 65535"),
        ("statsd: ':8125'", "is not HOST:PORT"),
        ("statsd: {address: localhost, dns_servers: dns.test}", "needs an IP address"),
        ("statsd: {address: localhost, tags: ['a|b']}", "a tag cannot"),
        ("sticky_bucketing: {cache: 5}", "from 1MiB"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, section, complaint):
    (tmp_path / "manx.yaml").write_text(f"experiments:\n  {section}\n")
    checked = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert checked.returncode == 1
    assert complaint in checked.stderr
