"""The read routes of search: their keys, parameters, errors and limits."""

import copy
import json
import random
import re
import time

import pytest
from harness import Server
from search_reads import (
    KEYED_CONFIG,
    NDJSON,
    ON_OPENSEARCH,
    OPERATOR,
    UNRESTRICTED,
    Index,
    change_access,
    end_user,
    fault,
    grant,
    ids,
    lines,
    user,
)

JSON = {"Content-Type": "application/json"}
PARSING = "parsing_exception"
ILLEGAL = "illegal_argument_exception"
PHASE = "search_phase_execution_exception"
FIELDS = {
    "body": "text",
    "tag": "keyword",
    "n": "integer",
    "day": "date",
    "flat": {"type": "keyword", "doc_values": False},
}
DOCUMENTS = {
    "1": {"body": "red fox jumps", "tag": "a", "n": 3, "day": "2024-03-01T10:00:00Z"},
    "2": {"body": "quick red fox den", "tag": "b", "n": 1, "day": "2024-03-09"},
    "3": {"body": "secret foxglove", "tag": "a", "day": "2024-03-10T00:30:00Z"},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("reads"), now="2024-03-10T12:00:00Z") as running:
        yield running
        running.stop()


@pytest.fixture(scope="module")
def docs(server):
    return Index(server, "docs", FIELDS).write(DOCUMENTS)


def test_an_answer_has_the_shape_of_opensearchs(docs):
    answer = docs.search({"query": {"match": {"body": "jumps"}}})
    assert isinstance(answer.pop("took"), int)
    assert answer == {
        "timed_out": False,
        "_shards": {"total": 1, "successful": 1, "skipped": 0, "failed": 0},
        "hits": {
            "total": {"value": 1, "relation": "eq"},
            "max_score": pytest.approx(0.44583148),
            "hits": [{"_index": "docs", "_id": "1", "_score": pytest.approx(0.44583148), "_source": DOCUMENTS["1"]}],
        },
    }


@pytest.mark.parametrize(
    ("body", "url", "total"),
    [
        ({"track_total_hits": 2}, "", {"value": 2, "relation": "gte"}),
        ({"track_total_hits": 3}, "", {"value": 3, "relation": "eq"}),
        ({"track_total_hits": False}, "", None),
        ({"track_total_hits": False}, "?track_total_hits=true", {"value": 3, "relation": "eq"}),
        ({}, "?rest_total_hits_as_int=true", 3),
        ({"track_total_hits": False}, "?rest_total_hits_as_int=true", -1),
        ({"query": {"match": {"body": "fox jumps"}}, "min_score": 0.5}, "", {"value": 1, "relation": "eq"}),
    ],
)
@pytest.mark.parametrize("more", [{}, {"size": 0}, {"sort": "n"}, {"aggs": {"m": {"max": {"field": "n"}}}}], ids=str)
def test_the_total_is_as_asked_for(docs, body, url, total, more):
    assert docs.search(body | more, url=url)["hits"].get("total") == total


def test_url_parameters_override_the_body(docs):
    answer = docs.search({"size": 3, "_source": False}, url="?size=1&from=1&sort=n:desc&_source_includes=tag&version")
    assert answer["hits"]["hits"] == [
        {"_index": "docs", "_id": "2", "_version": 1, "_score": None, "_source": {"tag": "b"}, "sort": [1]}
    ]


@pytest.mark.parametrize(
    ("bounds", "found"),
    [
        ({"gte": "now-7d"}, ["2", "3"]),
        ({"gte": "now/d"}, ["3"]),
        ({"gte": "now/d", "time_zone": "Europe/Paris"}, ["3"]),
        ({"gte": "now/d", "time_zone": "-01:00"}, []),
        ({"lte": "2024-03-01"}, ["1"]),
        ({"gt": "2024-03-01"}, ["2", "3"]),
        ({"lt": "2024-02-09||+1M"}, ["1"]),
        ({"gte": "09/03/2024", "format": "dd/MM/yyyy"}, ["2", "3"]),
    ],
    ids=str,
)
def test_dates_are_read_by_the_servers_clock(docs, bounds, found):
    assert docs.find({"range": {"day": bounds}}) == found


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("jumps den", "12"),
        ("fox +den", "2"),
        ("jumps | secret", "13"),
        ("red + -quick", "1"),
        ('"red fox jumps"', "1"),
        ('"quick fox"', ""),
        ('"quick fox"~1', "2"),
        ("FOX*", "123"),
        ("sekret~1", "3"),
        ("(jumps | den) + quick", "2"),
        ("jumps | den + quick", "2"),
        ("jumps | (den + quick)", "12"),
        ('((jumps "', "1"),
        ("fox\\*", "12"),
        ("+ | -", ""),
    ],
)
def test_the_search_box_takes_any_text(docs, text, found):
    assert docs.find({"simple_query_string": {"query": text, "fields": ["body"]}}) == list(found)


NESTED = {"a": {"b": 1, "c": [{"d": 2, "e": 3}, {"e": 4}]}, "a.f": 5, "title": "x", "tail": []}


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        (True, NESTED),
        ([], NESTED),
        (False, None),
        ("title", {"title": "x"}),
        (["t*"], {"title": "x", "tail": []}),
        (["a"], {"a": NESTED["a"], "a.f": 5}),
        (["a.c.d"], {"a": {"c": [{"d": 2}]}}),
        (["*.e"], {"a": {"c": [{"e": 3}, {"e": 4}]}}),
        ({"includes": "a", "excludes": ["a.c", "a.f"]}, {"a": {"b": 1}}),
        ({"excludes": "a"}, {"title": "x", "tail": []}),
        (["absent"], {}),
    ],
    ids=str,
)
def test_a_source_is_cut_to_its_patterns(server, source, kept):
    assert server.request("PUT", "/search/nested/_doc/1?refresh=true", NESTED).status in (200, 201)
    assert server.post("/search/nested/_search", {"_source": source}).ok()["hits"]["hits"][0].get("_source") == kept
    wanted = {"docs": [{"_index": "nested", "_id": "1", "_source": source}]}
    assert server.post("/search/_mget", wanted).ok()["docs"][0].get("_source") == kept


def test_a_source_keeps_its_spelling(server):
    source = '{ "z": 1.50,\n"a": "\\u00e9\\"" }'
    assert server.request("PUT", "/search/spelled/_doc/a%2Fb?refresh=true", source, JSON).status == 201
    source = source.replace("\n", " ") if ON_OPENSEARCH else source
    assert server.get("/search/spelled/_source/a%2Fb").text == source
    assert source in server.get("/search/spelled/_search").text
    assert '{"z":1.50,"a":"\\u00e9\\""}' in server.get("/search/spelled/_doc/a%2Fb?_source_excludes=other").text


def test_highlights_escape_html_when_asked(server):
    index = Index(server, "marked", {"body": "text", "title": "text"})
    index.write({"1": {"body": "<b>red</b> & blue", "title": "red"}})
    body = {
        "query": {"match": {"body": "red"}},
        "_source": False,
        "highlight": {"encoder": "html", "fields": {"*": {}}},
    }
    assert index.search(body)["hits"]["hits"][0]["highlight"] == {
        "body": ["&lt;b&gt;<em>red</em>&lt;&#x2F;b&gt; &amp; blue"]
    }


def test_a_get_sees_a_write_before_any_refresh(server):
    Index(server, "fresh", {}, settings={"refresh_interval": "-1"})
    server.request("PUT", "/search/fresh/_doc/1", {"n": 1, "m": 2})
    found = {"_index": "fresh", "_id": "1", "_version": 1, "_seq_no": 0, "_primary_term": 1, "found": True}
    absent = {"_index": "fresh", "_id": "2", "found": False}
    assert server.get("/search/fresh/_doc/1?_source=n").ok() == found | {"_source": {"n": 1}}
    assert server.get("/search/fresh/_count").ok()["count"] == 0
    reply = server.get("/search/fresh/_doc/2")
    assert (reply.status, reply.json()) == (404, absent)
    paths = ["_doc/1", "_doc/2", "_source/1", "_source/2"]
    assert [server.request("HEAD", f"/search/fresh/{path}").status for path in paths] == [200, 404, 200, 404]
    assert fault(server.get("/search/nowhere/_doc/1")) == (404, "index_not_found_exception")

    # So many that they leave the event loop.
    assert server.post("/search/fresh/_mget?_source=false", {"ids": [1, "2"] * 200}).ok() == {
        "docs": [found, absent] * 200
    }
    entries = server.post("/search/fresh/_mget", {"docs": [{"_index": "nowhere", "_id": "1"}, {"_id": "2"}]}).ok()[
        "docs"
    ]
    assert (entries[0]["error"]["type"], entries[1]) == ("index_not_found_exception", absent)
    for body in [{}, {"ids": []}, {"ids": "1"}, {"docs": [{}]}, {"docs": [{"_id": "1", "routing": "x"}]}, {"id": [1]}]:
        assert server.post("/search/fresh/_mget", body).status == 400


def test_msearch_answers_each_search_with_its_status(server, docs):
    first = {"query": {"match": {"body": "fox"}}, "sort": "n"}
    body = lines({}, first, {"index": "nowhere"}, {}, {"index": ["docs", "nowhere"], "ignore_unavailable": True}, {})
    answers = server.post("/search/docs/_msearch", body + "\n" + lines({"sort": "body"}), NDJSON).ok()["responses"]
    assert [answer["status"] for answer in answers] == [200, 404, 200, 400]
    assert answers[0]["hits"] == docs.search(first)["hits"]
    assert (answers[1]["error"]["type"], ids(answers[2])) == ("index_not_found_exception", ["1", "2", "3"])
    for bad in [
        "",
        "{}\n{}",
        "{}\n",
        "{}\n{\n",
        lines({"routing": "x"}, {}),
        lines({}, {"querry": {}}),
        "{}\n{}\n" * 1001,
    ]:
        assert server.post("/search/docs/_msearch", bad, NDJSON).status == 400, bad[:50]


def test_no_index_gives_no_hits_but_the_request_is_still_checked(server):
    answer = server.post("/search/nowhere*/_search", {"sort": "n", "aggs": {"t": {"terms": {"field": "tag"}}}}).ok()
    assert (answer["_shards"]["total"], answer["hits"]["total"]["value"], ids(answer)) == (0, 0, [])
    assert fault(server.post("/search/nowhere*/_search", {"query": {"mach": {}}})) == (400, PARSING)
    assert fault(server.get("/search/nowhere/_search")) == (404, "index_not_found_exception")


def nested_bools(depth):
    return {"bool": {"must": nested_bools(depth - 1)}} if depth else {"match_all": {}}


REFUSALS = [
    ({"querry": {}}, PARSING, "querry"),
    ({"collapse": {"field": "tag"}}, PARSING, "collapse"),
    ({"query": {"regexp": {"tag": "a.*"}}}, PARSING, "regexp"),
    ({"query": {"match": {"body": {"query": "a", "cutoff": 1}}}}, PARSING, "cutoff"),
    ({"query": {"match": {"body": "a", "tag": "b"}}}, PARSING, "tag"),
    ({"query": {"multi_match": {"query": "a", "type": "cross_fields"}}}, PARSING, "cross_fields"),
    ({"query": {"term": {"_seq_no": 1}}}, ILLEGAL, "_seq_no"),
    ({"query": {"term": {"n": "seven"}}}, PHASE, "seven"),
    ({"query": {"match": {"body": "a " * 1025}}}, PHASE, "1024"),
    ({"query": {"terms": {"tag": list(range(65_537))}}}, PHASE, "65536"),
    ({"query": nested_bools(21)}, ILLEGAL, "20"),
    ({"size": -1}, ILLEGAL, "size"),
    ({"sort": "body"}, PHASE, "body"),
    ({"sort": "unmapped"}, PHASE, "unmapped"),
    ({"sort": "flat"}, PHASE, "doc_values"),
    ({"sort": "n", "search_after": [1, 2]}, PHASE, "search_after"),
    ({"aggs": {"a": {"terms": {"field": "body"}}}}, PHASE, "body"),
    ({"aggs": {"a": {"terms": {"field": "flat"}}}}, PHASE, "doc_values"),
    ({"aggs": {"a": {"percentiles": {"field": "n"}}}}, PARSING, "percentiles"),
    ({"aggs": {"a": {"date_histogram": {"field": "day", "fixed_interval": "1s"}}}}, PHASE, "65535"),
    ({"highlight": {"fields": {"body": {"type": "fvh"}}}}, PARSING, "fvh"),
    ('{"size": 1, "size": 2}', "json_parse_exception", "size"),
    ('{"size": ', "json_parse_exception", "JSON"),
    ("[]", PARSING, "object"),
]


@pytest.mark.parametrize(("body", "kind", "named"), REFUSALS, ids=[f"{n}-{row[2]}" for n, row in enumerate(REFUSALS)])
def test_a_refusal_names_its_cause(docs, body, kind, named):
    reply = docs.ask(body, JSON)
    assert fault(reply) == (400, kind)
    assert named in reply.json()["error"]["reason"]


@pytest.mark.parametrize("parameter", ["q=fox", "timeout=1s", "size=many", "search_type=scan", "preference=_shards:1"])
def test_a_url_parameter_is_never_ignored(docs, parameter):
    reply = docs.ask(url=f"?{parameter}")
    assert fault(reply) == (400, ILLEGAL)
    assert f"[{parameter.partition('=')[0]}]" in reply.text


def test_each_limit_admits_its_last_value(docs):
    assert docs.find({"match": {"body": "fox " * 1024}}) == ["1", "2"]
    assert docs.find({"terms": {"n": list(range(65_536))}}) == ["1", "2"]
    assert docs.find(nested_bools(20)) == ["1", "2", "3"]


def test_an_answer_has_a_largest_size(serve):
    server = serve("limits: {body_bytes_max: 64KiB}")
    index = Index(server, "docs", {})
    for key in "123":
        index.write({key: {"text": "word " * 8000}})
    assert ids(index.search({"size": 1})) == ["1"]
    for reply in (index.ask({}), server.post("/search/docs/_mget", {"ids": [1, 2, 3]})):
        assert reply.status == 400 and "65536 bytes" in reply.text


def test_fetching_has_a_limit_on_its_work(server):
    index = Index(server, "large", {"blob": {"type": "object", "enabled": False}})
    index.write({"1": {"blob": "x" * 10_000_000}})
    source = [f"field{number}" for number in range(1024)]
    assert index.search({"_source": source[:5]})["hits"]["hits"][0]["_source"] == {}
    wanted = {"docs": [{"_id": "1", "_source": source}]}
    for reply in (index.ask({"_source": source}), server.post("/search/large/_mget", wanted)):
        assert fault(reply) == (400, PHASE) and "too much work" in reply.text


@pytest.mark.parametrize(
    ("metric", "order", "days"),
    [("max", "asc", [10, 9, 1]), ("min", "desc", [10, 1, 9]), ("avg", "asc", [9, 1, 10]), ("avg", "desc", [1, 9, 10])],
)
def test_a_bucket_without_values_is_ordered_as_in_opensearch(docs, metric, order, days):
    terms = {"terms": {"field": "day", "format": "dd", "order": {"m": order}}, "aggs": {"m": {metric: {"field": "n"}}}}
    buckets = docs.search({"aggs": {"a": terms}})["aggregations"]["a"]["buckets"]
    expected = [(day, {1: 3, 9: 1}.get(day)) for day in days]
    assert [(int(bucket["key_as_string"]), bucket["m"]["value"]) for bucket in buckets] == expected


EVERY_KEY = {
    "query": {
        "bool": {
            "should": [
                {
                    "match": {
                        "body": {"query": "red fox", "fuzziness": "AUTO", "minimum_should_match": "1<50%", "boost": 2}
                    }
                },
                {"match_phrase_prefix": {"body": {"query": "red f", "slop": 1, "max_expansions": 5}}},
                {"multi_match": {"query": "a", "fields": ["body^2", "t*"], "tie_breaker": 0.3}},
                {"simple_query_string": {"query": '"red fox"~2 -den', "flags": "ALL"}},
                {"dis_max": {"queries": [{"wildcard": {"tag": "a*"}}, {"terms": {"day": ["2024-03-09"]}}]}},
                {"range": {"day": {"gte": "now-1M/d", "time_zone": "+01:00"}}},
            ],
            "filter": {"constant_score": {"filter": {"exists": {"field": "tag"}}}},
        }
    },
    "size": 2,
    "min_score": 0,
    "sort": [{"n": {"order": "desc", "missing": 0}}, "tag", "_score", "_doc"],
    "search_after": [9, "a", 1.5, 0],
    "_source": {"includes": ["b*"]},
    "highlight": {"fields": {"body": {"fragment_size": 5, "number_of_fragments": 2, "no_match_size": 3}}},
    "aggs": {
        "t": {
            "terms": {"field": "tag", "size": 1, "order": {"s.max": "asc"}, "min_doc_count": 0, "missing": "z"},
            "aggs": {"s": {"stats": {"field": "day"}}},
        },
        "h": {
            "date_histogram": {
                "field": "day",
                "calendar_interval": "week",
                "offset": "+1h",
                "extended_bounds": {"min": "2024-02-01", "max": 1712000000000},
            }
        },
        "r": {
            "range": {"field": "n", "ranges": [{"from": 1, "to": 2}], "missing": 1},
            "aggs": {"c": {"cardinality": {"field": "tag"}}},
        },
    },
}
ODD_VALUES = [None, True, 0, -1, 2**31 - 1, 2**63 - 1, -(2**63), 1e38, 1e308, -1e308, 0.5, "", "*", "_id", "n", "day"]
ODD_VALUES += ["body", "tag", "\0", "é" * 200, "now+999999999y", "2147483647d", [], {}, [[]], [None], {"": {}}]


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_an_odd_value_anywhere_gets_an_answer_or_a_400(docs):
    assert len(ids(docs.search(EVERY_KEY))) == 2
    body = copy.deepcopy(EVERY_KEY)
    chance = random.Random(1)
    for parent, key in list(places(body)):
        original = parent[key]
        for odd in chance.sample(ODD_VALUES, 4) if isinstance(original, dict | list) else ODD_VALUES:
            parent[key] = odd
            reply = docs.ask(body)
            assert reply.status in (200, 400), (key, odd, reply.text)
            assert ("error" in reply.json()) == (reply.status == 400)
        parent[key] = original


def test_every_read_of_a_protected_index_needs_a_user(serve):
    server = serve(KEYED_CONFIG)
    index = Index(server, "files", {}, protected=True, headers=OPERATOR)
    index.write({"mine": {"folder": "a"}, "hidden": {"folder": "b"}})
    Index(server, "open", {}, headers=OPERATOR).write({"mine": {}})
    change_access(server, grant("user:ann", "a"), headers=OPERATOR)

    def read_all(name, key, headers):
        query = {"query": {"ids": {"values": [key]}}}
        return [
            server.get(f"/search/{name}/_doc/{key}", headers),
            server.get(f"/search/{name}/_source/{key}", headers),
            server.post(f"/search/{name}/_mget", {"ids": [key]}, headers),
            server.post(f"/search/{name}/_search?filter_path=hits", query, headers),
            server.post(f"/search/{name}/_search?filter_path=hits&scroll=1m", query, headers),
            server.post(f"/search/{name}/_count", query, headers),
            server.post(f"/search/{name}/_msearch?filter_path=responses.hits", lines({}, query), NDJSON | headers),
        ]

    for name, headers in [("files", OPERATOR), ("open", end_user("ann"))]:
        assert {fault(reply) for reply in read_all(name, "mine", headers)} == {(403, "security_exception")}
    for ann in (OPERATOR | user("ann"), end_user("ann")):
        hidden, absent = (
            [(reply.status, reply.text.replace(key, "KEY")) for reply in read_all("files", key, ann)]
            for key in ("hidden", "absent")
        )
        assert hidden == absent
        for reply in read_all("files", "mine", ann):
            assert reply.status == 200 and re.search('"folder"|"count":1', reply.text) and "_seq_no" not in reply.text
        assert index.ask({"seq_no_primary_term": True}, ann).status == 400
    assert server.get("/search/files/_doc/hidden", OPERATOR | UNRESTRICTED).ok()["_seq_no"] == 1
    assert ids(server.get("/search/_search", end_user("ann")).ok()) == ["mine"]


def test_the_profile_and_server_timing_split_the_time(docs):
    reply = docs.ask({"query": {"match": {"body": "fox"}}, "size": 1, "profile": True})
    profile = reply.ok()["profile"]
    phases = ["permissions", "parse", "query", "fetch"]
    assert all(profile[phase]["time_in_nanos"] > 0 for phase in phases)
    assert sum(profile[phase]["time_in_nanos"] for phase in phases) <= profile["time_in_nanos"]
    assert profile["fetch"]["documents_fetched"] == 1
    if ON_OPENSEARCH:
        phases += ["opensearch", "took", "post_check"]
    else:
        assert (profile["permissions"]["documents_visible"], profile["query"]["documents_visited"]) == (3, 2)
    assert {*phases, "total"} <= set(re.findall(r"(\w+);dur=", reply.headers["Server-Timing"]))


@pytest.mark.usefixtures("docs")
def test_took_starts_with_the_requests_first_byte(server):
    def slow_body():
        yield b"{"
        time.sleep(0.15)
        yield b"}"

    reply = server.post("/search/docs/_search", slow_body(), JSON)
    total = float(re.search(r"total;dur=([\d.]+)", reply.headers["Server-Timing"])[1])
    assert 10 <= reply.ok()["took"] <= total


def test_a_slow_search_is_logged_on_one_line(serve):
    server = serve("search: {slow_query: 1ms}")
    index = Index(server, "docs", {}, protected=True).write({"1": {"folder": "a"}})
    body = json.dumps({"query": {"terms": {"folder": list(range(60_000))}}}, indent=1)
    index.search(body, JSON | user("ann"))
    log = "".join(path.read_text() for path in server.folder.glob("*.log"))
    (line,) = (line for line in log.splitlines() if "slow search" in line)
    assert re.search(
        r"slow search of \[docs\] for 'ann': [\d.]+ ms \(permissions .*, fetch .*visited: \{.*folder", line
    )
    assert len(line) < 2000
    assert server.metric("manx_search_slow_total") == 1

    quiet = serve("search: {slow_query: 1h}")
    Index(quiet, "docs", {}).search(body, JSON)
    assert "slow search" not in quiet.log
