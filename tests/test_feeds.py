"""POST /feeds/{name}: candidates, rankers, flags and options."""

import re
from collections import Counter

import pytest
from access_model import bulk, change, protected
from decisions import decide
from feed_app import FIELDS, NOW, ask, config, exposed, fill, ids_of, like, post, save_flag, shown, split
from harness import run_manx
from search_reads import JWT_SECRET, end_user, grant

JWT = {"jwt": {"secret": JWT_SECRET, "issuer": "app", "audience": "manx"}}


@pytest.fixture
def app(serve):
    return lambda sections=None, **feed: fill(serve(config(sections, **feed), now=NOW))


def refusal(reply):
    return reply.status, reply.json()["error"]["message"]


def test_the_newest_candidates_are_ranked_by_live_features(app):
    server = app(candidates=5)
    like(server, 1, 1, 1, 1, 26, 26, 28)
    reply = ask(server, top=3)
    assert reply.ok()["ranker"] == "popular"
    assert reply.ok()["items"] == [
        {"id": str(number), "score": score, "source": post(number)[1]} for number, score in [(26, 2), (28, 1), (30, 0)]
    ]
    stages = re.findall(r"(\w+);dur", reply.headers["Server-Timing"])
    stages = [name for name in stages if name not in ("opensearch", "took", "post_check")]
    assert stages[-8:] == ["flag", "permissions", "search", "lookup", "score", "select", "fetch", "total"]
    assert shown(server, "8") == [26, 28, 29, 27, 25]


def test_a_key_of_the_user_and_of_the_document_reads_their_pair(app):
    server = app(ranker="personal")
    like(server, 7, 1)
    like(server, 8, 2)
    assert shown(server, 7, top=3) == [28, 25, 22]
    assert shown(server, "8", top=3) == [29, 26, 23]


def test_a_query_takes_candidates_by_text_score(app):
    server = app(ranker="relevant", candidates=2)
    bulk(
        server, "posts", [post(1, title="red red fox"), post(2, title="a red car on a long road"), post(3, title="red")]
    )
    query = {"match": {"title": "red"}}
    hits = server.post("/search/posts/_search", {"query": query, "size": 2}, {"Manx-User": "7"}).ok()["hits"]["hits"]
    items = ask(server, query=query, context={"boost": 2}).ok()["items"]
    assert [item["id"] for item in items] == [hit["_id"] for hit in hits]
    assert [item["score"] for item in items] == pytest.approx([2 * hit["_score"] for hit in hits])


def test_a_filter_follows_the_pinned_clock_and_binds_a_query_too(app):
    server = app(filter={"range": {"created": {"gte": "now-73h"}}}, ranker="fresh")
    assert shown(server) == shown(server, query={"match": {"title": "post"}}) == [30, 29, 28, 27]
    assert ask(server).ok()["items"][0]["score"] == -70 * 3600
    server.move_clock("2025-06-01T02:00:00Z")
    assert shown(server) == [30, 29]


def test_what_the_user_has_seen_is_left_out(app):
    server = app(seen="user.liked_all")
    like(server, 7, 5, 6)
    page = ask(server, top=2, explain=True).ok()
    assert (ids_of(page), page["explain"]["seen"]) == ([30, 29], 2)
    assert shown(server, top=2, include_seen=True) == shown(server, "8", top=2) == [6, 5]


def test_a_page_holds_at_most_so_many_of_one_value(app):
    server = app(max_per={"creator": 1})
    like(server, 1, 3, 3, 3, 6, 6, 4)
    assert shown(server) == [3, 4, 29]
    assert shown(server, max_per={"creator": 2}) == [3, 6, 4, 29, 28, 26]
    assert len(shown(server, max_per={})) == 10


@pytest.mark.parametrize("options", [{}, {"max_per": {"creator": 1}}])
def test_pages_repeat_and_skip_nothing_while_scores_move(app, options):
    server = app()
    seen, cursor = [], None
    for turn in range(1, 20):
        page = ask(server, top=7, cursor=cursor, **options).ok()
        seen += ids_of(page)
        like(server, 1, turn, turn, 31 - turn)
        if (cursor := page["cursor"]) is None:
            break
    assert sorted(seen) == list(range(1, 31))


def test_a_cursor_belongs_to_its_user_and_query_and_outlives_a_restart(app):
    server = app()
    cursor = ask(server, top=2).ok()["cursor"]
    assert shown(server.restart(), top=2, cursor=cursor) == [28, 27]
    for misuse in [{"user": "8"}, {"query": {"match_all": {}}}, {"cursor": cursor[8:]}, {"cursor": "?" * 8}]:
        status, message = refusal(ask(server, **{"cursor": cursor} | misuse))
        assert (status, "cursor" in message) == (400, True)


def test_a_flag_picks_the_ranker_as_ofrep_would_and_logs_the_exposure(app):
    server = app(ranker_flag="home-ranker")
    save_flag(server, "home-ranker", "popular", split("fresh", "personal"))
    ask(server, "100", preview=True).ok()
    assert ask(server, "101", ranker="relevant").ok()["ranker"] == "relevant"
    rankers = {str(user): ask(server, str(user)).ok()["ranker"] for user in range(1, 41)}
    assert exposed(server) == Counter(rankers.values())
    assert rankers == decide(server, rankers, "home-ranker")
    assert set(rankers.values()) == {"fresh", "personal"}


def test_a_flag_sees_the_context_and_the_users_features(app):
    server = app(ranker_flag="home-ranker")
    keen = {"condition": {"features.user.likes_1d": {"$gte": 2}}, "force": "personal"}
    save_flag(server, "home-ranker", None, {"condition": {"device.os": "ios"}, "force": "fresh"}, keen)
    assert ask(server, context={"device": {"os": "ios"}}).ok()["ranker"] == "fresh"
    page = ask(server).ok()
    assert (page["ranker"], "warnings" in page) == ("popular", False)
    like(server, 7, 1, 2)
    assert ask(server).ok()["ranker"] == "personal"


def test_a_flag_gets_the_user_key_in_its_type_and_a_token_cannot_change_that(app):
    server = app(JWT, ranker_flag="home-ranker")
    save_flag(server, "home-ranker", None, {"condition": {"userId": {"$in": [7]}}, "force": "fresh"})
    assert ask(server).ok()["ranker"] == "fresh"
    assert ask(server, context={"userId": "7"}).ok()["ranker"] == "popular"
    assert ask(server, None, end_user("7"), context={"userId": "7"}).ok()["ranker"] == "fresh"
    assert ask(server, None, end_user("07")).status == 403


@pytest.mark.embedded("a feed on OpenSearch always leaves the event loop")
def test_many_values_of_a_capped_field_leave_the_event_loop(app):
    server = app()
    bulk(server, "posts", [post(number, creator=[f"{number}-{tag}" for tag in range(900)]) for number in range(1, 31)])
    ask(server).ok()
    assert "queue" not in ask(server).headers["Server-Timing"]
    assert "queue" in ask(server, max_per={"creator": 1}).headers["Server-Timing"]
    assert "cretor" in ask(server, max_per={"cretor": 1}).ok()["warnings"][0]


def test_a_flag_that_names_no_ranker_falls_back_warns_and_logs_no_exposure(app):
    server = app(ranker_flag="home-ranker")
    save_flag(server, "home-ranker", "popular", split("frseh", "nothing"))
    page = ask(server).ok()
    assert (page["ranker"], len(page["items"])) == ("popular", 10)
    assert re.search("frseh|nothing", page["warnings"][0])
    assert "home-ranker" in server.log
    assert server.metric("manx_feed_fallbacks_total") == 1
    assert sum(exposed(server).values()) == 0


def test_a_request_that_fails_exposes_nobody(app):
    server = app(ranker_flag="home-ranker")
    save_flag(server, "home-ranker", "popular", split("fresh", "personal"))
    assert ask(server, query={"no_such_query": {}}).status == 400
    assert sum(exposed(server).values()) == 0


def test_explain_gives_each_items_inputs(app):
    server = app()
    like(server, 1, 4, 4)
    page = ask(server, "8", top=1, explain=True).ok()
    assert page["items"][0]["inputs"] == {"post.likes_1d": 2}
    assert page["explain"] == {"candidates": 27, "seen": 0, "over_max_per": 0}


def test_a_document_without_a_fitting_key_ranks_last_and_spoils_nothing(app):
    server = app()
    bulk(server, "posts", [("intro", post(31)[1])])
    page = ask(server, top=40).ok()
    assert [(item["id"], item["score"]) for item in page["items"][-2:]] == [("1", 0), ("intro", None)]
    assert "postId" in page["warnings"][0]


def test_an_empty_index_or_a_user_with_no_grant_gives_an_empty_page(serve):
    server = serve(config(), now=NOW)
    status, message = refusal(ask(server))
    assert (status, "posts" in message) == (404, True)
    server.request("PUT", "/search/posts", protected({})).ok()
    assert ask(server).ok() == {"ranker": "popular", "items": [], "cursor": None}
    bulk(server, "posts", [post(1)])
    assert shown(server) == []
    change(server, grant("user:7", "public"))
    assert shown(server) == [1]


def test_a_token_is_its_users_and_names_nobody_else(app):
    server = app(JWT, public_keys=["creatorId"], keys={"postId": "_id"})
    token = end_user("8")
    assert shown(server, None, token) == shown(server, 8, token, context={"userId": 8}) == shown(server, "8")
    assert shown(server, None, token, context={"creatorId": "a", "hour": 3})
    for body in [
        {"user": "7"},
        {"context": {"userId": 7}},
        {"context": {"userId": [8]}},
        {"context": {"id": "7"}},
        {"context": {"postId": 1}},
        {"explain": True},
        {"ranker": "fresh"},
        {"preview": True},
    ]:
        assert server.post("/feeds/home", body, token).status == 403, body
    assert ask(server, None, token | {"Manx-User": "7"}).status == 403
    assert server.get("/feeds", token).status == 403


def test_a_token_reads_no_feed_of_an_open_index(serve):
    server = serve(config(JWT), now=NOW)
    server.request("PUT", "/search/posts", {"mappings": {"properties": FIELDS}}).ok()
    bulk(server, "posts", [post(10)])
    assert shown(server, "8") == [10]
    assert ask(server, None, end_user("8")).status == 403


def test_a_feed_needs_the_read_scope(serve):
    keys = {"all": {"secret": "all", "scopes": ["read", "write"]}, "writer": {"secret": "w", "scopes": ["write"]}}
    server = fill(serve(config({"keys": keys}), now=NOW), {"Authorization": "Bearer all"})
    sent = [{}, {"Authorization": "Bearer w"}, {"Authorization": "Bearer all"}]
    assert [ask(server, headers=headers).status for headers in sent] == [401, 403, 200]


def test_bad_requests_name_their_cause(app):
    server = app()
    for body, cause in [
        ({}, "user is required"),
        ({"user": ""}, "user must be"),
        ({"user": "7", "tpo": 1}, "top"),
        ({"user": "7", "top": -1}, "top"),
        ({"user": "7", "context": []}, "context"),
        ({"user": "7", "context": {"userId": 8}}, "another user"),
        ({"user": "7", "query": {"mtach": {}}}, "mtach"),
        ({"user": "7", "max_per": {"creator": 0}}, "max_per"),
        ({"user": "7", "max_per": {"title": 1}}, "keyword"),
        ({"user": "ann", "ranker": "personal"}, "userId"),
        ("[" * 100 + "]" * 100, "nest"),
    ]:
        status, message = refusal(server.post("/feeds/home", body))
        assert (status, cause in message) == (400, True), message
    assert refusal(server.post("/feeds/hoem", {"user": "7"}))[0] == 404
    assert ask(server, context={f"n{number}": 1 for number in range(1001)}).status == 413


@pytest.mark.parametrize(
    ("feed", "cause"),
    [
        ({"ranker": "poplar"}, "did you mean 'popular'"),
        ({"ranker": None}, "feeds.home.ranker"),
        ({"index": None}, "feeds.home.index"),
        ({"candidates": 0}, "feeds.home.candidates"),
        ({"filter": {"rnage": {}}}, "rnage"),
        ({"sort": [{"created": "down"}]}, "down"),
        ({"seen": "user.likes_1d"}, "last_n"),
        ({"keys": {"userId": "_id"}}, "user_key"),
        ({"public_keys": ["hour"]}, "no view has the key"),
        ({"sotr": []}, "did you mean 'sort'"),
    ],
)
def test_check_refuses_a_bad_feed(tmp_path, feed, cause):
    (tmp_path / "manx.yaml").write_text(config(**feed))
    done = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_a_reload_changes_a_feed(app):
    server = app()
    like(server, 1, 4)
    (server.folder / "manx.yaml").write_text(
        server.config_text(config(ranker="fresh", candidates=2, log="impressions"))
    )
    assert server.post("/admin/reload").ok()["needs_restart"] == []
    assert shown(server) == [30, 29]
    assert server.get("/feeds").ok()["feeds"][0]["log"] == "impressions"
