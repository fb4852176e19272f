"""Seeded random queries, sorts and aggregations, against a model that looks at every document."""

import os
import random

import pytest
from harness import Server
from search_reads import ON_OPENSEARCH, Index, change_access, grant, user
from search_scan import FIELDS, Scorer, aggregate, sort_hits

SEED = int(os.environ.get("MANX_FIRST_SEED", "1"))
WORDS = ["red", "reed", "fox", "foxglove", "den", "quick", "lazy", "dog", "rare"]
TAGS = ["", "a", "ab", "b", "ba", "m", "z", "é"]
FIRST_DAY = 1_709_251_200_000  # 2024-03-01; clocks change within the next 45 days.
ANN = user("ann")


def some_words(chance, most):
    return " ".join(chance.choices(WORDS, weights=range(len(WORDS), 0, -1), k=chance.randint(1, most)))


def some_value(chance, field):
    if field in ("tag", "shelf"):
        return chance.choice(TAGS)
    if field == "day":
        return FIRST_DAY + chance.randrange(45 * 48) * 1_800_000
    return chance.randint(-5, 12) if field in ("n", "serial") else chance.randint(-20, 40) / 4


def some_document(chance, serial):
    source = {"title": some_words(chance, 3), "body": some_words(chance, 20)}
    for field in ("tag", "n", "price", "day"):
        several = [some_value(chance, field) for _ in range(chance.randint(0, 3))]
        source[field] = several if chance.random() < 0.3 else some_value(chance, field)
    return {key: value for key, value in source.items() if chance.random() < 0.85} | {
        "folder": chance.choice("aab"),
        "serial": serial,
        "shelf": chance.choice(TAGS),
    }


def some_query(chance, depth=2):
    def several():
        return [some_query(chance, depth - 1) for _ in range(chance.randint(1, 3))]

    text, exact = chance.choice(["title", "body"]), chance.choice(["tag", "n", "price", "day"])
    boost = chance.choice([1, 1, 0.5, 3])
    if depth and (roll := chance.random()) < 0.6:
        if roll < 0.1:
            return {"dis_max": {"queries": several(), "tie_breaker": chance.choice([0, 0.3])}}
        if roll < 0.15:
            return {"constant_score": {"filter": some_query(chance, depth - 1), "boost": boost}}
        clauses = {
            key: several() for key in chance.sample(["must", "should", "filter", "must_not"], chance.randint(1, 2))
        }
        if "should" in clauses and chance.random() < 0.4:
            clauses["minimum_should_match"] = chance.randint(1, 2)
        return {"bool": clauses | {"boost": boost}}
    low, high = sorted(some_value(chance, exact) for _ in range(2))
    return chance.choice(
        [
            {
                "match": {
                    text: {"query": some_words(chance, 4), "operator": chance.choice(["or", "and"]), "boost": boost}
                }
            },
            {"match_phrase": {text: some_words(chance, 3)}},
            {
                "multi_match": {
                    "query": some_words(chance, 2),
                    "fields": ["title^2", "body^1"],
                    "type": chance.choice(["best_fields", "most_fields"]),
                }
            },
            {"term": {exact: low}},
            {"terms": {exact: [low, high]}},
            {"range": {exact: {"gt": low, "lte": high}}},
            {"exists": {"field": chance.choice([text, exact])}},
            {"prefix": {text: chance.choice(WORDS)[:2]}},
            {"wildcard": {text: chance.choice(["r*d", "?o?", "*e"])}},
        ]
    )


def some_sort(chance):
    sort = []
    for field in chance.sample(["tag", "n", "price", "day", "serial", "shelf"], chance.randint(1, 3)):
        options = {"order": chance.choice(["asc", "desc"])}
        if chance.random() < 0.5:
            options["missing"] = chance.choice(
                ["_first", "_last", some_value(chance, field), "c" if field in ("tag", "shelf") else 2]
            )
        if chance.random() < 0.3:
            options["mode"] = chance.choice(["min", "max"])
        sort.append({field: options})
    return sort


def some_aggregation(chance, depth=2):
    kind = chance.choice(["stats", "cardinality", *(["terms", "terms", "range", "date_histogram"] if depth else [])])
    fields = {"stats": ["n", "price", "serial"], "range": ["n", "price"], "date_histogram": ["day"]}.get(
        kind, ["tag", "n", "price", "serial", "shelf"]
    )
    options = {"field": chance.choice(fields)}
    if chance.random() < 0.3:
        options["missing"] = some_value(chance, options["field"])
    if kind == "terms":
        options |= {"size": chance.randint(1, 9)} | chance.choice([{}, {"order": {"_key": "desc"}}])
    elif kind == "range":
        inner = [(-2.0, 6.0), (-1.0, 4.25), (1.0, 2.0), (3.0, 3.0)]  # Overlapping, nested and empty.
        options["ranges"] = [{"to": 0.0}, *({"from": low, "to": high} for low, high in inner), {"from": 4.25}]
    elif kind == "date_histogram":
        options["calendar_interval"] = chance.choice(["day", "week", "month"])
        options["time_zone"] = chance.choice(["UTC", "Europe/Paris", "America/New_York", "Asia/Kolkata"])
        options["min_doc_count"] = chance.randint(0, 1)
    else:
        return {kind: options}
    return {kind: options, "aggs": {"inner": some_aggregation(chance, depth - 1)}}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """An index of several segments, with replaced, deleted and hidden documents; and what Ann sees of it."""
    chance = random.Random(SEED)
    with Server(tmp_path_factory.mktemp("scan")) as server:
        index = Index(server, "docs", FIELDS, protected=True)
        change_access(server, grant("user:ann", "a"))
        documents = {}
        for size in (300, 150, 40, 3):
            batch = {
                f"d{chance.randrange(700)}": some_document(chance, number // 9) if chance.random() < 0.9 else None
                for number in range(size)
            }
            index.write(batch)
            documents = {key: source for key, source in documents.items() if key not in batch} | batch
        yield index, {key: source for key, source in documents.items() if source and source["folder"] == "a"}
        server.stop()


def cases(documents, count, depth):
    """Yields a source of randomness, a query, and the scores of its matches."""
    scorer = Scorer(documents.values())
    matched = 0
    for number in range(count):
        chance = random.Random(f"{SEED} {number}")
        query = some_query(chance, depth)
        scores = {key: scorer.score(query, source) for key, source in documents.items()}
        matches = {key: score for key, score in scores.items() if score is not None}
        matched += 0 < len(matches) < len(documents)
        yield chance, query, matches
    assert matched > count / 2


def test_queries_match_and_score_as_the_model_does(corpus):
    index, documents = corpus
    for chance, query, scores in cases(documents, 150, 2):
        body = {"query": query, "size": 1000, "_source": False} | chance.choice(
            [{}, {"sort": "n", "track_scores": True}]
        )
        hits = index.search(body, ANN)["hits"]["hits"]
        if ON_OPENSEARCH:  # There Ann's scores count hidden documents.
            assert {hit["_id"] for hit in hits} == scores.keys(), query
            continue
        assert {hit["_id"]: hit["_score"] for hit in hits} == pytest.approx(scores, rel=1e-5), query
        page = index.search({"query": query, "from": 3, "size": 5}, ANN)["hits"]
        assert page["total"]["value"] == len(scores), query
        best = sorted(scores.values(), reverse=True)
        assert [hit["_score"] for hit in page["hits"]] == pytest.approx(best[3:8], rel=1e-5), query


def test_sorts_and_their_pages_are_the_models(corpus):
    index, documents = corpus
    for chance, query, scores in cases(documents, 100, 0):
        matches = {key: documents[key] for key in scores}
        body = {"query": query, "sort": some_sort(chance), "size": chance.choice([1, 10, 60]), "_source": False}
        hits = index.search(body, ANN)["hits"]["hits"]
        assert [(hit["_id"], hit["sort"]) for hit in hits] == sort_hits(matches, body["sort"])[: body["size"]], body

        # `_doc` breaks ties as they break by default, and its values count what Ann sees.
        last = chance.choice(["_doc", {"_id": {"order": "desc"}}][ON_OPENSEARCH:])
        expected = sort_hits(matches, body["sort"] + ([] if last == "_doc" else [last]))
        if last == "_doc":
            expected = [(key, [*shown, list(documents).index(key)]) for key, shown in expected]
        body |= {"sort": [*body["sort"], last], "size": 45}
        paged = []
        while hits := index.search(body, ANN)["hits"]["hits"]:
            paged += [(hit["_id"], hit["sort"]) for hit in hits]
            body["search_after"] = hits[-1]["sort"]
            assert len(paged) <= len(expected), body
        assert paged == expected, body


def without_spellings(value):
    if isinstance(value, list):
        return [without_spellings(item) for item in value]
    if isinstance(value, dict):
        return {key: without_spellings(item) for key, item in value.items() if not key.endswith("_as_string")}
    return value


def test_aggregations_are_the_models(corpus):
    index, documents = corpus
    for chance, query, scores in cases(documents, 120, 0):
        aggregations = {"first": some_aggregation(chance), "second": some_aggregation(chance, 1)}
        body = {"query": query, "aggs": aggregations} | chance.choice([{}, {"size": 0}, {"sort": "_doc"}])
        answer = index.search(body, ANN)
        assert without_spellings(answer["aggregations"]) == aggregate(
            aggregations, [documents[key] for key in scores]
        ), body
        assert answer["hits"]["total"]["value"] == len(scores)
