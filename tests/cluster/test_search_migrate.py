"""`manx migrate` copies a data folder's indexes into OpenSearch."""

import json

import pytest
from backends import with_cluster
from harness import run_manx
from index_copies import ODD_SOURCES, Api, documents, failed, protected, relay, succeeded
from search_reads import change_access, grant


@pytest.fixture
def old(serve):
    return Api(serve())


@pytest.fixture
def migrate(old, section, tmp_path):
    def run(*options, url=section["opensearch"]["url"]):
        file = tmp_path / "cluster.yaml"
        file.write_text(with_cluster("", {"opensearch": section["opensearch"] | {"url": url}}))
        return run_manx("migrate", "--config", file, "--data", old.server.data, "--json", *options)

    return run


def counts(done):
    return {each["what"]: (each["in_folder"], each["arrived"]) for each in json.loads(succeeded(done))}


def test_a_migration_that_broke_off_goes_on_and_gives_the_same_indexes(
    old, migrate, section, serve, site, opensearch_server
):
    old.create("notes", documents(2500) | ODD_SOURCES, aliases={"all": {}, "latest": {"is_write_index": True}})
    old.create("empty", {}, aliases={"all": {}}, settings={"blocks.write": True})
    old.create("files", documents(40), protected())
    old.create("gone", {}, protected())
    old.call("DELETE", "/gone")
    old.write("notes", {"d1": None, "d2": '{"n":-2}'})
    contents = {name: old.contents(name) for name in ("notes", "empty", "files")}
    aliases = old.call("GET", "/_alias")
    # The last writes are then only in the log.
    old.server.kill()
    new = Api(serve(with_cluster("", section)))

    assert "--global-scoring" in failed(migrate())
    assert new.call("GET", "/_alias") == {}

    def refuse_a_later_part(request):
        if b'"d1500"' in request.body:
            return 400, b'{"error": {"reason": "not now"}}'
        return relay(opensearch_server, request)

    assert "not now" in failed(migrate("--global-scoring", url=site(refuse_a_later_part).url))
    assert not new.has("latest")
    assert not new.has("all")

    expected = {"search indexes": (3, 3), "search aliases": (2, 2)}
    expected |= {f"documents of {name}": (len(each), len(each)) for name, each in contents.items()}
    assert counts(migrate("--global-scoring")) == expected
    assert counts(migrate("--global-scoring")) == expected

    assert {name: new.contents(name) for name in contents} == contents
    assert {key: new.source("notes", key) for key in ODD_SOURCES} == ODD_SOURCES
    assert new.call("GET", "/_alias") == aliases
    assert new.send("PUT", "/empty/_doc/1", {})[0] == 403
    assert new.send("POST", "/files/_search")[0] == 403
    change_access(new.server, grant("user:ann", "f1"))
    assert new.seen_by("ann", "files") == {f"d{n}" for n in range(1, 40, 4)}
    assert "has stood for a protected index" in new.send("PUT", "/gone/_doc/1", {})[1]

    new.write("notes", {"later": "{}"})
    assert "migrated before" in failed(migrate("--global-scoring"))
    assert "later" in new.contents("notes")


def test_a_further_run_brings_back_nothing_that_clients_removed(old, migrate, section, serve):
    old.create("notes", documents(3), aliases={"latest": {}})
    old.server.stop()
    new = Api(serve(with_cluster("", section)))
    new.create("notes", documents(1))
    assert "already has an index of that name" in failed(migrate())
    new.call("DELETE", "/notes")
    succeeded(migrate())

    new.call("DELETE", "/notes/_alias/latest")
    assert "migrated before" in failed(migrate())
    assert not new.has("latest")
    new.call("PUT", "/notes/_alias/latest")
    succeeded(migrate())
    new.write("notes", dict.fromkeys(documents(3)))
    assert "migrated before" in failed(migrate())
    assert new.contents("notes") == {}
    new.call("DELETE", "/notes")
    assert "migrated before" in failed(migrate())
    assert not new.has("notes")


def test_an_index_that_opensearch_cannot_hold_stops_all_before_any_is_made(old, migrate, section, opensearch_server):
    old.create("a", documents(2))
    old.create("b", {}, {"properties": {"name": {"type": "text", "analyzer": "filename"}}})
    old.server.stop()
    assert "filename" in failed(migrate())
    assert Api(opensearch_server, "").call("GET", f"/{section['opensearch']['prefix']}*") == {}
