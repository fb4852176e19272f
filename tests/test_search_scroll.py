import json

import pytest
from harness import wait_until
from search_reads import (
    KEYED_CONFIG,
    ON_OPENSEARCH,
    OPERATOR,
    UNRESTRICTED,
    Index,
    change_access,
    end_user,
    fault,
    grant,
    ids,
    user,
)

MISSING = (404, "search_context_missing_exception")


def next_page(server, page, headers=None, **more):
    return server.post("/search/_search/scroll", {"scroll_id": page["_scroll_id"], **more}, headers)


def pages_from(server, page, headers=None):
    pages = []
    while page["hits"]["hits"]:
        pages.append(page)
        page = next_page(server, page, headers, scroll="1m").ok()
    return pages


def clear(server, scroll_id, headers=None):
    reply = server.request("DELETE", "/search/_search/scroll", {"scroll_id": scroll_id}, headers)
    return reply.status, reply.json()["num_freed"]


def filled(server, name="docs", **options):
    index = Index(server, name, {"n": "integer", "body": "text"}, **options)
    for start in (0, 20, 40):
        index.write(
            {
                f"d{n}": {"n": n % 4, "body": "word " * (n % 5 + 1), "folder": "ab"[n % 2]}
                for n in range(start, start + 20)
            }
        )
    return index


@pytest.mark.parametrize("sort", [[], ["_doc"], [{"n": "desc"}], ["n", "_score"]], ids=json.dumps)
def test_pages_are_those_of_one_search_whatever_is_written_meanwhile(serve, sort):
    server = serve()
    index = filled(server)
    filled(server, "docs2")
    body = {"query": {"match": {"body": "word"}}, "sort": sort, "aggs": {"most": {"max": {"field": "n"}}}}
    whole = server.post("/search/docs*/_search?size=200", body).ok()
    first = server.post("/search/docs*/_search?size=7&scroll=1m", body).ok()
    index.write({"d0": None, "d59": {"body": "changed"}, "new": {"body": "word"}})
    server.post("/search/docs/_forcemerge?max_num_segments=1").ok()

    pages = pages_from(server, first)
    assert [hit for page in pages for hit in page["hits"]["hits"]] == whole["hits"]["hits"]
    assert [page["hits"]["total"] for page in pages] == [{"value": 120, "relation": "eq"}] * 18
    assert [page.get("aggregations") for page in pages] == [whole["aggregations"]] + [None] * 17


@pytest.mark.parametrize("sort", [[], ["_doc"]], ids=json.dumps)
def test_each_page_asks_again_what_the_user_may_see(serve, sort):
    server = serve()
    index = filled(server, protected=True)
    ann = user("ann")
    change_access(server, grant("user:ann", "a"), grant("user:ann", "b"))
    first = index.search({"query": {"match": {"body": "word"}}, "sort": sort}, ann, "?scroll=1m")
    change_access(server, grant("user:ann", "a", "revoke"))

    later = pages_from(server, next_page(server, first, ann).ok(), ann)
    still_visible = {f"d{n}" for n in range(1, 60, 2)}
    assert sorted(key for page in later for key in ids(page)) == sorted(still_visible - set(ids(first)))
    assert {page["hits"]["total"]["value"] for page in later} == {30}


def test_a_scroll_of_a_protected_index_is_its_openers_alone(serve):
    server = serve(KEYED_CONFIG)
    index = filled(server, protected=True, headers=OPERATOR)
    change_access(server, grant("everyone", "a"), headers=OPERATOR)
    page = index.search({}, end_user("ann"), "?scroll=1m")
    assert fault(next_page(server, page, end_user("bob"))) == MISSING
    assert fault(next_page(server, page, OPERATOR | UNRESTRICTED)) == MISSING
    assert fault(next_page(server, page, OPERATOR)) == (403, "security_exception")
    assert clear(server, page["_scroll_id"], end_user("bob")) == (404, 0)
    assert clear(server, "_all", end_user("bob")) == (200, 0)
    assert clear(server, "_all", {"Authorization": "Bearer read-secret"}) == (200, 0)
    assert ids(next_page(server, page, end_user("ann")).ok())[0] == "d20"
    assert clear(server, "_all", end_user("ann")) == (200, 1)


def test_a_scroll_ends_when_cleared_or_expired_or_its_index_is_deleted(serve):
    server = serve()
    index = filled(server)
    cleared, expired, orphaned = (index.search({}, url="?scroll=1m") for _ in range(3))
    assert clear(server, [cleared["_scroll_id"], "unknown"]) == (200, 1)
    assert clear(server, cleared["_scroll_id"]) == (404, 0)
    server.get(f"/search/_search/scroll/{expired['_scroll_id']}?scroll=1ms").ok()
    wait_until(lambda: ON_OPENSEARCH or server.metric("manx_search_scrolls") == 1)
    next_page(server, orphaned).ok()
    server.request("DELETE", "/search/docs").ok()
    filled(server)
    assert [fault(next_page(server, page)) for page in (cleared, expired, orphaned)] == [MISSING] * 3


def test_open_scrolls_are_limited_and_one_user_cannot_take_them_all(serve):
    server = serve(KEYED_CONFIG + "search: {scrolls_max: 3}")
    index = filled(server, protected=True, headers=OPERATOR)

    def opens(name):
        reply = index.ask({}, end_user(name), "?scroll=1m")
        assert reply.status == 200 or fault(reply) == (429, "rejected_execution_exception")
        return reply.status == 200

    assert [opens(name) for name in ["ann", "ann", "bob", "cy", "di"]] == [True, False, True, True, False]
    assert clear(server, "_all", OPERATOR) == (200, 3)
    assert opens("di")


def test_what_a_scroll_cannot_do_is_refused(serve):
    server = serve()
    index = filled(server)
    for body, lifetime, named in [
        ({"from": 5}, "1m", "[from]"),
        ({"size": 0}, "1m", "[size]"),
        ({"track_total_hits": False}, "1m", "[track_total_hits]"),
        ({"sort": "n", "search_after": [1]}, "1m", "[search_after]"),
        ({"size": 10_001}, "1m", "10000"),
        ({"query": {"ids": {"values": ["x" * 500] * 9000}}}, "1m", "4194304"),
        ({}, "2d", "1d"),
        ({}, "soon", "soon"),
    ]:
        reply = index.ask(body, url=f"?scroll={lifetime}")
        assert reply.status == 400 and named in reply.text, reply.text
    assert server.metric("manx_search_scrolls") == 0
    assert server.post("/search/_search/scroll", {}).status == 400
    assert "[size]" in server.post("/search/_search/scroll", {"scroll_id": "x", "size": 5}).text
