"""Flag conditions that read a user's live features."""

import pytest
from feed_app import NOW, config, like, save_flag

KEEN = {"features.user.likes_1d": {"$gte": 2}}


@pytest.fixture
def server(serve):
    return serve(config({"experiments": {"client_keys": {"web": {"remote_eval": True}}}}), now=NOW)


def holds(server, condition, **context):
    save_flag(server, "perk", False, {"condition": condition, "force": True})
    return server.post("/experiments/ofrep/v1/evaluate/flags/perk", {"context": context}).ok()["value"]


def test_a_condition_follows_events_and_the_clock(server):
    like(server, 7, 1)
    assert not holds(server, KEEN, targetingKey="7")
    like(server, 7, 2)
    assert holds(server, KEEN, targetingKey="7")
    assert not holds(server, KEEN, targetingKey="8")
    assert server.post("/experiments/api/eval/web", {"attributes": {"id": 7}}).ok()["features"]["perk"]["defaultValue"]
    server.move_clock("2025-06-03")
    assert not holds(server, KEEN, targetingKey="7")


def test_keys_come_from_attributes_of_their_names(server):
    like(server, 7, 1, 4)
    assert holds(server, KEEN, targetingKey="device-1", userId=7)
    pair = {"features.affinity.likes_1d": 2}
    assert holds(server, pair, targetingKey="x", userId=7, creatorId="b")
    assert not holds(server, pair, targetingKey="7", creatorId="a")
    assert holds(server, {"features.user.liked_all": {"$all": [4]}}, targetingKey="7")
    assert holds(server, {"features.user.likes_1d": {"$exists": False}}, targetingKey="no number")


def test_a_caller_cannot_supply_a_features_value(server):
    assert not holds(server, KEEN, targetingKey="7", features={"user": {"likes_1d": 9}})


def test_a_path_that_is_no_feature_stays_an_attribute_and_the_save_warns(server):
    condition = {"features.user.likez_1d": 9}
    assert "likez_1d" in save_flag(server, "typo", False, {"condition": condition, "force": True})["warnings"][0]
    assert holds(server, condition, targetingKey="7", features={"user": {"likez_1d": 9}})


def test_a_feature_that_is_not_in_memory_is_read_from_disk(serve):
    server = serve(config().replace("{", '{"memory": "1MB",', 1), now=NOW)
    events = [{"userId": user, "postId": 1, "creatorId": "a"} for user in range(20_000) for _ in range(1 + user % 2)]
    server.post("/events/likes", events).ok()
    server.restart()
    assert [holds(server, KEEN, targetingKey=str(user)) for user in range(1, 20_000, 1999)] == [True, False] * 5 + [
        True
    ]
