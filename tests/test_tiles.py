"""GET /features/views and POST /features/tiles, which the console draws."""

import random
from datetime import datetime

NOW = 1748736000
CONFIG = """
streams: {orders: {time: at, fields: {shop: string, amount: int}}}
views:
  shop:
    stream: orders
    key: [shop]
    features:
      orders: {agg: count, windows: [1h, 30d, all]}
      largest: {agg: max, of: amount, windows: [1h, 30d, all]}
"""


def seconds(text):
    return datetime.fromisoformat(text).timestamp() if text else 0


def test_tiles_share_out_the_events(serve):
    server = serve(CONFIG, now=str(NOW))
    rng = random.Random(1)
    ages = [1 + int(90 * 86400 * rng.random() ** 6) for _ in range(500)]
    events = [{"shop": "a", "at": NOW - age, "amount": rng.randrange(1000)} for age in ages]
    server.post("/events/orders", events).ok()
    entity = server.post("/features/tiles", {"view": "shop", "entity": {"shop": "a"}}).ok()
    assert entity["features"]["orders_all"] == sum(tile["values"]["orders"] for tile in entity["tiles"]) == 500
    assert len(entity["tiles"]) > 10
    for tile in entity["tiles"]:
        inside = [each["amount"] for each in events if seconds(tile["start"]) <= each["at"] < seconds(tile["end"])]
        assert tile["values"] == {"orders": len(inside), "largest": max(inside)}


def test_an_unseen_entity_has_no_tiles_and_mistakes_are_named(serve):
    server = serve(CONFIG)
    (view,) = server.get("/features/views").ok()["views"]
    assert [feature["window_seconds"] for feature in view["features"]] == [3600, 30 * 86400, None] * 2
    entity = server.post("/features/tiles", {"view": "shop", "entity": {"shop": "b"}}).ok()
    assert (entity["tiles"], entity["newest_event"], entity["features"]["orders_1h"]) == ([], None, 0)
    assert server.post("/features/tiles", {"view": "shpo", "entity": {}}).status == 404
    assert "shop" in server.post("/features/tiles", {"view": "shop", "entity": {}}).json()["error"]["message"]
