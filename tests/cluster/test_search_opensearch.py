"""Search on a real OpenSearch: what is sent to it, and answers that hidden documents may not change."""

import itertools
import json
import random
import re

import feed_app
import pytest
import random_searches
from access_model import bulk, change, protected
from harness import Server
from opensearch_nodes import ANN, FIELDS, create, search, two_folders, with_posts
from search_reads import NDJSON, UNRESTRICTED, grant, ids, lines, user


def test_private_scoring_is_refused_with_its_reason(search_node):
    reply = search_node().request("PUT", "/search/docs", protected(FIELDS))
    assert reply.status == 400 and '\\"scoring\\": \\"global\\"' in reply.text and "whole index" in reply.text


def test_answers_are_those_of_the_embedded_engine(search_node, tmp_path):
    rng, folders = random.Random(1), [f"c-{letter}" for letter in "bcdf"]
    documents = [(str(n), random_searches.document(rng, folders)) for n in range(300)]
    # A limit on expansions means something else here.
    texts = (json.dumps(random_searches.search(rng, folders, list(dict(documents)))) for _ in range(300))
    searches = [json.loads(re.sub(r'"max_expansions": \d+', '"max_expansions": 100', text)) for text in texts]
    with Server(tmp_path / "embedded") as embedded:
        answers = []
        for server in (embedded, search_node()):
            create(server, fields=random_searches.PROPERTIES)
            bulk(server, "docs", documents)
            change(server, grant("user:ann", "c-b"), grant("user:ann", "c-d"))
            sorted_ones = [each | {"sort": ["day", {"tag": "desc"}], "track_scores": True} for each in searches]
            body = lines(*(line for each in sorted_ones for line in ({}, each)))
            answers.append(server.post("/search/docs/_msearch", body, NDJSON | ANN).ok()["responses"])
    for asked, expected, answer in zip(searches, *answers, strict=True):
        for each in (expected, answer):
            del each["took"], each["hits"]["max_score"]
        for hit in expected["hits"]["hits"]:
            hit["_score"] = pytest.approx(hit["_score"], rel=1e-4)
        assert answer == expected, asked
    assert sum(bool(answer["hits"]["hits"]) for answer in answers[1]) > 100


def test_thousands_of_hidden_terms_crowd_out_no_visible_one(search_node):
    server = search_node()
    create(server)
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    near = ["wor" + "".join(pair) for pair in itertools.product(letters[:-1], repeat=2)]
    bulk(server, "docs", [(word, {"folder": "b", "body": f"last {word}", "tag": word, "n": 1}) for word in near])
    bulk(server, "docs", [("mine", {"folder": "a", "body": "last wor99", "tag": "wor99", "n": 2})])
    change(server, grant("user:ann", "a"))
    for query in [
        {"fuzzy": {"body": {"value": "worab", "fuzziness": 2}}},
        {"fuzzy": {"tag": {"value": "worab", "fuzziness": 2}}},
        {"match": {"body": {"query": " ".join(near[:30]), "fuzziness": 2, "max_expansions": 1024}}},
        {"match_phrase_prefix": {"body": "last wor"}},
        {"match_phrase_prefix": {"body": {"query": "wor", "max_expansions": 1024}}},
        {"match_bool_prefix": {"body": "wor"}},
        {"wildcard": {"tag": "w*"}},
    ]:
        assert ids(search(server, {"query": query}).ok()) == ["mine"], query

    inner = {"terms": {"field": "tag", "min_doc_count": 0}}
    aggs = {"n": {"terms": {"field": "n", "min_doc_count": 0}, "aggs": {"tags": inner}}}
    (bucket,) = search(server, {"query": {"match_none": {}}, "aggs": aggs}).ok()["aggregations"]["n"]["buckets"]
    assert (bucket["key"], bucket["doc_count"]) == (2, 0)
    assert {each["key"] for each in bucket["tags"]["buckets"]} <= {"wor99"}
    assert search(server, {"aggs": aggs}, user("nobody")).ok()["aggregations"]["n"]["buckets"] == []
    assert search(server, {"sort": "_doc"}).ok()["hits"]["hits"][0]["sort"] == [None]
    assert search(server, {"sort": "_doc", "search_after": [500]}).status == 400


def test_empty_buckets_cannot_exhaust_opensearch(search_node):
    server = search_node()
    create(server, fields={"day": {"type": "date"}})
    bulk(server, "docs", [(day, {"day": day}) for day in ("1970-01-01", "2030-01-01")])
    ranges = {"range": {"field": "day", "ranges": [{"from": number} for number in range(2000)]}}
    for asked in [
        {"date_histogram": {"field": "day", "fixed_interval": "1ms"}},
        {"date_histogram": {"field": "day", "calendar_interval": "day", "extended_bounds": {"max": 2**59}}},
        {"date_histogram": {"field": "day", "calendar_interval": "day"}, "aggs": {"a": ranges}},
        ranges | {"aggs": {"a": ranges | {"aggs": {"a": ranges}}}},
    ]:
        reply = search(server, {"aggs": {"a": asked}}, UNRESTRICTED)
        assert reply.status == 400 and "65535" in reply.text, reply.text


def test_the_post_check_reads_a_container_in_every_form_that_opensearch_does(search_node):
    server = search_node()
    definition = protected({"in": {"properties": {"f": {"type": "keyword"}}}}, container_field="in.f", scoring="global")
    server.request("PUT", "/search/docs", definition).ok()
    names = ['é"\\\n', "7", "true", "1.10"]
    forms = [{"in": {"f": names[0]}}, {"in.f": 7}, {"in": [{}, {"f": [None, ["x", True]]}]}, {"in.f": "1.10"}]
    bulk(server, "docs", [*((str(n), form) for n, form in enumerate(forms)), ("other", {"f": "7", "in": {"g": 7}})])
    change(server, *(grant("user:ann", name) for name in names))
    assert ids(search(server).ok()) == ["0", "1", "2", "3"]
    refused = server.request("PUT", "/search/docs/_doc/4", '{"in": {"f": 1.10}}', NDJSON)
    assert refused.status == 400 and "must be a string" in refused.text


def test_dates_formats_and_orders_of_buckets_are_those_of_the_embedded_engine(search_node, tmp_path):
    fields = {"day": {"type": "date", "format": "dd/MM/yyyy"}, "price": {"type": "float"}, "done": {"type": "boolean"}}
    days = {"a": ["01/03/2024", "09/03/2024", "02/04/2024", None], "b": ["01/01/2024", "30/06/2024"]}
    documents = [
        (f"{folder}{n}", {"folder": folder, "day": day, "price": n / 10, "done": n == 1})
        for folder in days
        for n, day in enumerate(days[folder])
    ]
    weeks = {"field": "day", "calendar_interval": "week", "time_zone": "Europe/Paris"}
    options = [{"missing": day} for day in ("01/01/2023", "08/04/2024", "01/01/2025")]
    options += [{"order": {key: way}} for key in ("_key", "_count", "s.min", "s.avg", "c") for way in ("asc", "desc")]
    options += [{"keyed": True, "offset": "+6h", "extended_bounds": {"min": "01/02/2024", "max": "01/05/2024"}}]
    inner = {
        "s": {"stats": {"field": "price"}},
        "c": {"cardinality": {"field": "done"}},
        "m": {"max": {"field": "day"}, "meta": {"any": 1}},
        "r": {"range": {"field": "price", "ranges": [{"to": 0.1}, {"from": 0.1, "key": "rest"}], "keyed": True}},
        "t": {"terms": {"field": "done", "exclude": [False]}},
    }
    asked = [{"date_histogram": weeks | each, "aggs": inner} for each in options]
    asked += [
        {"terms": {"field": name, "min_doc_count": 0, "order": {"_key": "asc"}}} for name in (*fields, "_routing")
    ]
    asked += [{"terms": {"field": "day", "missing": "05/05/2024", "include": ["01/03/2024", "05/05/2024"]}}]
    asked += [{"terms": {"field": "done", "min_doc_count": 2, "size": 1, "order": {"_key": "desc"}}}]
    asked += [{"date_range": {"field": "day", "ranges": [{"to": "09/03/2024"}, {"from": "09/03/2024||/M"}]}}]
    with Server(tmp_path / "embedded") as embedded:
        servers = (embedded, search_node())
        for server in servers:
            create(server, fields=fields)
            bulk(server, "docs", documents)
            change(server, grant("user:ann", "a"))
        for each, query in itertools.product(asked, [{"match_all": {}}, {"range": {"price": {"gt": 0.1}}}]):
            body = {"query": query, "aggs": {"a": each}}
            expected, answer = (search(server, body).ok()["aggregations"] for server in servers)
            assert answer == expected, body


def test_70000_containers_are_split_and_the_connection_is_kept(search_node, proxy):
    server = search_node(url=proxy.site.url)
    create(server)
    names = sorted(f"f{number}" for number in range(70_000))
    visible = [names[0], names[65_535], names[65_536], names[-1]]
    bulk(server, "docs", [(name, {"folder": name}) for name in [*visible, "hidden"]])
    for start in range(0, len(names), 10_000):
        change(server, *(grant("user:ann", name) for name in names[start : start + 10_000]))
    for _ in range(3):
        assert ids(search(server, {"query": {"simple_query_string": {"query": "f* | hid*"}}}).ok()) == visible
    sent = proxy.searches()[-1].body
    (split,) = json.loads(sent)["query"]["bool"]["filter"]
    assert [part["terms"]["folder"] for part in split["bool"]["should"]] == [names[:65_536], names[65_536:]]
    assert b"simple_query_string" not in sent
    assert len({request.client_port for request in proxy.site.requests}) == 1


def test_times_are_reported_apart(search_node, proxy):
    server = with_posts(search_node(feed_app.config(), url=proxy.site.url))
    proxy.after = lambda answer: answer | {"took": 7000}
    for reply in (search(server, index="posts"), feed_app.ask(server)):
        times = dict(re.findall(r"(\w+);dur=([\d.]+)", reply.headers["Server-Timing"]))
        assert times["took"] == "7000" and {"permissions", "opensearch", "post_check"} <= times.keys()
    assert server.metric('manx_opensearch_search_seconds_sum{part="took"}') == pytest.approx(14, rel=0.01)
    assert server.metric('manx_opensearch_search_seconds_count{part="post_check"}') == 2
    assert server.metric('manx_search_phase_seconds_count{phase="permissions"}') == 1


def test_a_scroll_over_several_shards_goes_on_at_any_node(search_node):
    nodes = [search_node(), search_node()]
    create(nodes[0], number_of_shards=3)
    bulk(nodes[1], "docs", [(str(n), {"folder": "a"}) for n in range(60)])
    page = nodes[0].post("/search/docs/_search?scroll=1m&size=7&sort=_doc", {}, UNRESTRICTED).ok()
    seen = []
    for server in itertools.cycle(nodes):
        if not ids(page):
            break
        seen += ids(page)
        page = server.post("/search/_search/scroll", {"scroll_id": page["_scroll_id"]}, UNRESTRICTED).ok()
    assert sorted(map(int, seen)) == list(range(60))


def test_a_feed_reads_documents_that_a_later_mapping_would_refuse(search_node, tmp_path):
    config = 'rankers: {r: {score: "doc.n"}}\nfeeds: {home: {index: docs, ranker: r}}\n'
    extras = [{"a": "x"}, {"a": {"b": 1}}, {"a.b": 2}, {"o": 3}, {"k": "x" * 40_000}, {"u": 1}, {"u": "x", "v.w": 1}]
    later = {"a": {"type": "long"}, "o": {"type": "object"}, "k": {"type": "keyword"}}
    with Server(tmp_path / "embedded", config) as embedded:
        for server in (embedded, search_node(config)):
            mappings = {"dynamic": False, "properties": {"n": {"type": "long"}}}
            server.request("PUT", "/search/docs", {"mappings": mappings}).ok()
            bulk(server, "docs", [(str(n), extra | {"n": n}) for n, extra in enumerate(extras)])
            for changed in ({"dynamic": True}, {"dynamic": "strict"}, {"properties": later}):
                server.request("PUT", "/search/docs/_mapping", changed).ok()
                assert feed_app.shown(server) == [6, 5, 4, 3, 2, 1, 0]


def test_the_prefix_never_shows_and_another_installation_is_apart(search_node, section):
    server, prefix = two_folders(search_node()), section["opensearch"]["prefix"]
    server.request("PUT", "/search/docs/_alias/live").ok()
    paths = ["_search", "_all", "_alias", "_stats", "_cat/indices", "_cluster/health", "live/_doc/a1", "absent/_doc/1"]
    replies = [server.get(f"/search/{path}", UNRESTRICTED) for path in paths]
    replies += [
        server.request("PUT", "/search/docs/_create/a1", {}),
        server.post("/search/docs/_update/no", {"doc": {}}),
    ]
    replies.append(server.post("/search/_mget", {"docs": [{"_index": "_catalog", "_id": "1"}]}))
    assert [reply.text for reply in replies if prefix[:-1] in reply.text] == []
    assert search_node(prefix=f"{prefix}more-").get("/search/_all").ok() == {}
