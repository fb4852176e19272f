"""A feed's `log`: what was shown, as events."""

import json

from feed_app import NOW, ask, config, fill, ids_of, like, logged, shown
from harness import run_manx, wait_until


def test_each_item_is_logged_with_its_inputs_before_the_reply(serve):
    server = fill(serve(config(log="impressions"), now=NOW))
    like(server, 1, 4)
    first = ask(server, top=2, headers={"X-Request-Id": "r-1"}).ok()
    ask(server, top=1, cursor=first["cursor"]).ok()
    ask(server, preview=True).ok()
    server.kill()
    events = logged(server.start())
    assert [(event["item"], event["position"]) for event in events] == [("4", 0), ("30", 1), ("29", 2)]
    assert json.loads(events[0].pop("inputs")) == {"post.likes_1d": 1}
    assert events[0].pop("@time") < NOW
    own = {
        "request_id": "r-1",
        "feed": "home",
        "user": "7",
        "item": "4",
        "position": 0,
        "ranker": "popular",
        "score": 1,
    }
    assert events[0] == own | {"userId": 7, "postId": 4, "creatorId": "b"}
    assert events[1]["request_id"] == "r-1" != events[2]["request_id"]


def test_a_declared_log_is_filled_by_name_and_can_feed_seen(serve):
    fields = {"userId": "int", "postId": "int", "post__likes_1d": "float", "context__hour": "int", "other": "string"}
    recent = {"posts": {"agg": "last_n", "of": "postId", "n": 100, "windows": ["1d"]}}
    sections = {
        "streams": {"impressions": {"fields": fields}},
        "views": {"shown": {"stream": "impressions", "key": ["userId"], "features": recent}},
    }
    server = fill(serve(config(sections, log="impressions", seen="shown.posts_1d"), now=NOW))
    like(server, 1, 4)
    pages = [shown(server, top=12, context={"hour": 21}) for _ in range(4)]
    assert [len(page) for page in pages] == [12, 12, 6, 0]
    assert sorted(number for page in pages for number in page) == list(range(1, 31))
    event = logged(server)[0]
    assert [event[name] for name in fields] == [7, 4, 1, 21, None]


def test_without_log_wait_the_events_follow(serve):
    server = fill(serve(config(log="impressions", log_wait=False)))
    page = shown(server, top=3)
    assert [int(event["item"]) for event in wait_until(lambda: logged(server))] == page


def test_a_full_disk_costs_the_log_and_not_the_page(serve):
    server = fill(serve(config(log="impressions"), now=NOW))
    server.config = json.dumps(json.loads(server.config) | {"disk_free_min": "1000TB"})
    page = ask(server.restart(), top=3).ok()
    assert ids_of(page) == [30, 29, 28]
    assert "3 items were not logged" in page["warnings"][0]
    assert server.metric("manx_feed_unlogged_total") == 3


def test_a_log_that_would_drop_its_events_as_duplicates_is_refused(tmp_path):
    stream = {"id": "request_id", "fields": {"item": "string"}}
    (tmp_path / "manx.yaml").write_text(config({"streams": {"impressions": stream}}, log="impressions"))
    done = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert (done.returncode, "duplicates" in done.stderr) == (1, True)
