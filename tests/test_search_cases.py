"""Cases that other search systems got wrong."""

import pytest
from harness import Server
from search_reads import NDJSON, UNRESTRICTED, Index, change_access, fault, grant, ids, lines, user

ANN = user("ann")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("cases")) as running:
        yield running
        running.stop()


@pytest.fixture(scope="module")
def files(server):
    change_access(server, grant("user:ann", "shared"))
    return Index(server, "files", {"color": "keyword", "body": "text"}, protected=True).write(
        {
            "pink": {"folder": "secret", "color": "pink", "body": "invoice DE123456"},
            "red": {"folder": "shared", "color": "red", "body": "invoice FR999"},
        }
    )


def test_an_empty_bucket_never_names_a_hidden_value(files):
    body = {"query": {"match_none": {}}, "aggs": {"colors": {"terms": {"field": "color", "min_doc_count": 0}}}}
    assert files.search(body, ANN)["aggregations"]["colors"]["buckets"] == [{"key": "red", "doc_count": 0}]
    assert "pink" in files.ask(body, UNRESTRICTED).text


@pytest.mark.parametrize(
    "query",
    [
        {"prefix": {"body": "de123"}},
        {"wildcard": {"body": "de123*"}},
        {"match_phrase_prefix": {"body": "invoice DE123"}},
        {"match_bool_prefix": {"body": "DE123"}},
        {"simple_query_string": {"query": "DE123*"}},
        {"fuzzy": {"body": "de12345"}},
    ],
    ids=lambda query: next(iter(query)),
)
def test_a_hidden_word_is_never_completed(files, query):
    body = {"query": query, "highlight": {"fields": {"body": {}}}}
    assert files.search(body, ANN)["hits"] == {"total": {"value": 0, "relation": "eq"}, "max_score": None, "hits": []}
    assert ids(files.search(body, UNRESTRICTED)) == ["pink"]


@pytest.mark.parametrize(
    "body",
    [
        {"suggest": {"s": {"text": "DE123", "term": {"field": "body"}}}},
        {"aggs": {"all": {"global": {}}}},
        {"query": {"terms": {"color": {"index": "files", "id": "pink", "path": "color"}}}},
    ],
    ids=["suggest", "global", "lookup"],
)
def test_what_would_read_past_the_query_is_refused(files, body):
    assert fault(files.ask(body, ANN)) == (400, "parsing_exception")


def test_totals_count_only_visible_matches(server, files):
    body = {"query": {"match": {"body": "invoice"}}}
    answer = files.search(body, ANN)
    assert (ids(answer), answer["hits"]["total"]["value"]) == (["red"], 1)
    assert server.post("/search/files/_count", body, ANN).ok()["count"] == 1
    assert server.post("/search/files/_count", body, UNRESTRICTED).ok()["count"] == 2


@pytest.mark.usefixtures("files")
def test_a_filter_in_msearch_narrows_and_never_widens(server):
    def within(*folders):
        return {"query": {"bool": {"filter": {"terms": {"folder": folders}}}}}

    body = lines({}, within("secret"), {"index": "fil*"}, within("secret", "shared"), {}, within("other"))
    answers = server.post("/search/files/_msearch", body, NDJSON | ANN).ok()["responses"]
    assert [ids(answer) for answer in answers] == [[], ["red"], []]


def test_the_last_of_1025_groups_has_the_grant(server, files):
    joins = [{"op": "join", "member": "user:joiner", "group": f"group:{number}"} for number in range(1025)]
    change_access(server, *joins, grant("group:1024", "secret"))
    assert files.find({"match_all": {}}, user("joiner")) == ["pink"]


def test_70000_grants_and_10000_readers_meet_no_limit(server):
    index = Index(server, "wide", {}, protected=True)
    index.write({name: {"folder": name} for name in ["f0", "f65536", "f69999", "f70000", "crowded"]})
    for start in range(0, 70_000, 10_000):
        change_access(server, *(grant("user:owner", f"f{number}") for number in range(start, start + 10_000)))
    change_access(server, *(grant(f"user:u{number}", "crowded") for number in range(10_000)))
    assert index.find({"match_all": {}}, user("owner")) == ["f0", "f65536", "f69999"]
    seen = [index.find({"match_all": {}}, user(f"u{number}")) for number in (0, 9999, 10_000)]
    assert seen == [["crowded"], ["crowded"], []]


def test_15000_matches_need_search_after(server):
    index = Index(server, "many", {"rank": "integer"}).write({f"d{n}": {"rank": n % 7} for n in range(15_000)})
    assert len(ids(index.search({"from": 9990, "size": 10}))) == 10
    refused = index.ask({"from": 9991, "size": 10})
    assert fault(refused) == (400, "search_phase_execution_exception")
    assert "10000" in refused.text and "search_after" in refused.text

    body = {"size": 4000, "sort": ["rank", "_id"], "_source": False}
    seen = []
    while (answer := index.search(body))["hits"]["hits"]:
        assert answer["hits"]["total"] == {"value": 10_000, "relation": "gte"}
        seen += ids(answer)
        body["search_after"] = answer["hits"]["hits"][-1]["sort"]
    assert seen == [key for _, key in sorted((n % 7, f"d{n}") for n in range(15_000))]
    assert index.search({"track_total_hits": True})["hits"]["total"] == {"value": 15_000, "relation": "eq"}


@pytest.mark.embedded("OpenSearch lacks Manx's own analyzers")
def test_accents_fold_in_any_unicode_form(server):
    spellings = {"composed": "\u00e9conomie", "plain": "economie", "combining": "e\u0301conomie"}
    index = Index(server, "accents", {"title": {"type": "text", "analyzer": "folding"}})
    index.write({key: {"title": word} for key, word in spellings.items()} | {"other": {"title": "ecologie"}})
    for word in spellings.values():
        assert index.find({"match": {"title": word}}) == sorted(spellings)


@pytest.mark.parametrize("analyzer", ["standard", "cjk"])
def test_a_chinese_word_is_found_inside_a_sentence(server, analyzer):
    index = Index(server, f"chinese-{analyzer}", {"body": {"type": "text", "analyzer": analyzer}})
    index.write({"wish": {"body": "祝你们新年快乐"}, "other": {"body": "你好"}})
    assert index.find({"match": {"body": "快乐"}}) == ["wish"]


@pytest.mark.embedded("OpenSearch lacks Manx's own analyzers")
def test_a_word_is_found_inside_a_file_name(server):
    index = Index(server, "names", {"title": {"type": "text", "analyzer": "filename"}})
    index.write({"boat": {"title": "just_a_boat.txt"}, "other": {"title": "boathouse.txt"}})
    assert index.find({"match": {"title": "boat"}}) == ["boat"]
