"""One embedded node that reads its streams from Kafka."""

import pytest
import yaml
from feature_reads import values
from nodes import Topics, eventually

from bench.harness.broker import PASSWORD, USER

CONFIG = """
streams:
  clicks: {id: uid, fields: {user: int}}
views:
  user: {stream: clicks, key: [user], features: {clicks: {agg: count, windows: [all]}}}
"""


def configuration(section):
    return CONFIG + yaml.safe_dump({"cluster": {"kafka": section}})


def assert_clicks(server, wanted):
    def check():
        assert values(server, ["user:clicks_all"], user=[1, 2])["clicks_all"] == wanted

    eventually(check)


def test_each_message_counts_once_across_kills(serve, broker):
    topics = Topics(broker)
    server = serve(configuration(topics.section(["clicks"])))
    for _ in range(5):
        topics.send("clicks", [{"user": 1}] * 30_000)
        server.kill()
        server.start()
    topics.send("clicks", [{"user": 2, "uid": "a"}] * 3)
    assert server.post("/events/clicks", [{"user": 2, "uid": "a"}, {"user": 2}]).ok()["rejected"] == 0
    assert_clicks(server, [150_000, 2])

    def has_no_lag():
        assert 'manx_kafka_lag_messages{reader="stream:clicks"} 0\n' in server.get("/metrics").text

    eventually(has_no_lag)
    assert_clicks(server.restart(), [150_000, 2])


def test_bad_messages_become_dead_letters_with_their_reasons(serve, broker):
    topics = Topics(broker)
    server = serve(configuration(topics.section(["clicks"])))
    topics.send(
        "clicks", [b'{"user": "x"}', b"[]", None, b'{"user": 1} {"user": 1}', b"\xff{", {"user": 1}], partition=0
    )
    assert_clicks(server, [1, 0])
    letters = topics.dead_letters("clicks")
    assert len(letters) == 5
    assert letters[b'{"user": "x"}'] == "field 'user': 'x' is not a number"
    assert letters[b"[]"] == "a message must hold one JSON object"
    assert server.metric('manx_kafka_dead_letters_total{stream="clicks"}') == 5


@pytest.mark.parametrize("password", [PASSWORD, "wrong-password"])
def test_tls_and_sasl_settings_are_passed_on(serve, broker, certificate, password):
    topics = Topics(broker)
    settings = {
        "security.protocol": "sasl_ssl",
        "sasl.mechanism": "PLAIN",
        "sasl.username": USER,
        "sasl.password": password,
    }
    section = topics.section(["clicks"]) | {"brokers": [broker.guarded_address]}
    server = serve(configuration(section | {"settings": settings | {"ssl.ca.location": str(certificate)}}))

    def names_the_cause():
        assert "Invalid username or password" in server.log

    if password == PASSWORD:
        topics.send("clicks", [{"user": 1}])
        assert_clicks(server, [1, 0])
    else:
        eventually(names_the_cause)
    assert password not in server.log
