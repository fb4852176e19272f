"""`manx search copy` between an embedded Manx, a Manx on OpenSearch, and OpenSearch itself."""

import uuid

import pytest
from backends import with_cluster
from index_copies import FIELDS, ODD_SOURCES, Api, copy, documents, failed, protected, relay, succeeded
from search_reads import change_access, grant

ANALYSIS = {
    "filter": {"starts": {"type": "edge_ngram", "min_gram": 2, "max_gram": 5}},
    "analyzer": {"typed": {"type": "custom", "tokenizer": "standard", "filter": ["lowercase", "starts"]}},
}


@pytest.fixture
def clustered(serve, section):
    return Api(serve(with_cluster("", section)))


@pytest.fixture
def plain(opensearch_server):
    return Api(opensearch_server, "")


@pytest.fixture
def name(plain):
    """For indexes and aliases of OpenSearch's own."""
    made = f"c{uuid.uuid4().hex[:12]}"
    yield made
    plain.call("DELETE", f"/{made}*")


def test_an_index_comes_back_unchanged_from_a_round_through_every_kind_of_server(serve, clustered, plain, name):
    first, last = Api(serve()), Api(serve())
    mappings = {"properties": FIELDS | {"title": {"type": "text", "analyzer": "typed"}}}
    aliases = {f"{name}-latest": {"is_write_index": True}}
    settings = {"analysis": ANALYSIS, "number_of_shards": 2}
    first.create(name, documents(1200) | ODD_SOURCES, mappings, aliases=aliases, settings=settings)
    first.call("PUT", f"/{name}/_doc/lines?version=41&version_type=external", '{\n"n": 7\n}')
    first.call("PUT", f"/{name}/_settings", {"blocks.write": True})
    query = {"query": {"match": {"title": "gar"}}}

    for origin, target in [(first, clustered), (clustered, plain), (plain, last)]:
        assert "1204 documents copied and verified" in succeeded(copy(name, origin, target))
        assert target.contents(name) == first.contents(name)
        assert {key: target.source(name, key) for key in ODD_SOURCES} == ODD_SOURCES
        assert target.definition(name)["aliases"] == aliases
        assert target.definition(name)["settings"]["index"]["blocks"] == {"write": "true"}
        found = target.call("POST", f"/{name}/_count", query)["count"]
        assert found == first.call("POST", f"/{name}/_count", query)["count"] > 0
        assert "nothing was changed" in succeeded(copy(name, origin, target))
    assert last.definition(name)["mappings"] == first.definition(name)["mappings"]

    first.call("PUT", f"/{name}/_settings", {"blocks.write": False})
    first.write(name, {"d1": None, "d2": '{"n":-2}'})
    for target in (clustered, plain):
        assert "(1 written, 1 deleted)" in succeeded(copy(name, first, target, "--overwrite"))
        assert target.contents(name) == first.contents(name)


def refusing(target, marker):
    """A site's answer that relays to `target`, but refuses the bulks that hold `marker`."""
    return lambda request: (
        (400, b'{"error": {"reason": "not now"}}')
        if request.path.endswith("/_bulk") and marker in request.body
        else relay(target.server, request)
    )


def test_an_alias_appears_only_with_all_of_its_indexes(serve, site, clustered):
    origin = Api(serve())
    for index, aliases in {"a": ["own"], "b": ["x"], "c": ["x", "y"], "d": ["y"]}.items():
        origin.create(index, {f"in-{index}": "{}"}, aliases={alias: {} for alias in aliases})

    assert "not now" in failed(copy("*", origin, site(refusing(clustered, b"in-d"))))
    assert [clustered.has(alias) for alias in ("own", "x", "y")] == [True, False, False]
    succeeded(copy("*", origin, clustered))
    assert clustered.call("GET", "/_alias") == origin.call("GET", "/_alias")


def test_a_resumed_overwrite_still_indexes_a_newly_mapped_field(serve, site, clustered):
    origin = Api(serve())
    origin.create("notes", documents(8), {"dynamic": False})
    succeeded(copy("notes", origin, clustered))
    origin.call("PUT", "/notes/_mapping", {"properties": FIELDS})

    assert "not now" in failed(copy("notes", origin, site(refusing(clustered, b"d1")), "--overwrite"))
    assert "(8 written" in succeeded(copy("notes", origin, clustered, "--overwrite"))
    assert clustered.call("POST", "/notes/_count", {"query": {"term": {"folder": "f1"}}})["count"] == 2

    origin.create("other", documents(1), {"properties": {"n": {"type": "keyword"}}})
    assert "cannot be changed" in failed(copy("other", origin, clustered, "--as", "notes", "--overwrite"))
    assert clustered.definition("notes")["aliases"] == {}


def test_protection_holds_on_the_way_to_opensearch_and_back(serve, clustered, plain, section, name):
    first, last = Api(serve()), Api(serve())
    first.create(name, documents(40), protected())

    assert "--global-scoring" in failed(copy(name, first, clustered))
    assert "would show all of it" in failed(copy(name, first, plain, "--global-scoring"))
    assert not clustered.has(name)
    assert not plain.has(name)

    for origin, target in [(first, clustered), (clustered, last)]:
        succeeded(copy(name, origin, target, "--global-scoring"))
        assert target.send("POST", f"/{name}/_search")[0] == 403
        assert target.seen_by("ann", name) == set()
        change_access(target.server, grant("user:ann", "f1"))
        assert target.seen_by("ann", name) == {f"d{n}" for n in range(1, 40, 4)}

    stored = section["opensearch"]["prefix"] + name
    assert "the URL of that Manx" in failed(copy(stored, plain, last))


def test_what_manx_lacks_is_named(serve, clustered, plain, name):
    embedded = Api(serve())
    settings = {"codec": "best_compression", "max_terms_count": 5}
    plain.create(name, documents(5), settings=settings, aliases={f"{name}-few": {"filter": {"term": {"n": 1}}}})

    assert "filter" in failed(copy(name, plain, embedded))
    warnings = copy(name, plain, embedded, "--no-aliases").stderr
    assert "max_terms_count" in warnings
    assert "codec" in warnings
    assert embedded.contents(name) == plain.contents(name)
    succeeded(copy(name, plain, clustered, "--no-aliases"))
    assert clustered.definition(name)["settings"]["index"]["codec"] == "best_compression"

    plain.create(f"{name}-routed", {})
    plain.call("PUT", f"/{name}-routed/_doc/1?routing=x", {"n": 1})
    assert "has a routing" in failed(copy(f"{name}-routed", plain, embedded))
    plain.create(f"{name}-bare", {}, {"_source": {"enabled": False}})
    assert "leaves `_source` out" in failed(copy(f"{name}-bare", plain, embedded))
