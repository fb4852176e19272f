"""Indexes, their settings, aliases and statistics, and `manx search usage`."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Server, run_manx, wait_until
from search_reads import (
    KEYED_CONFIG,
    NDJSON,
    ON_OPENSEARCH,
    OPERATOR,
    UNRESTRICTED,
    Index,
    end_user,
    fault,
    lines,
    user,
)

EVERYTHING = {"match_all": {}}
ILLEGAL = (400, "illegal_argument_exception")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("indexes")) as running:
        yield running
        running.stop()


def put(server, path, body=None):
    return server.request("PUT", f"/search/{path}", body)


def change_aliases(server, *actions):
    """Each action is a verb, an index and, except for remove_index, an alias."""
    body = [{verb: dict(zip(("index", "alias"), names, strict=False))} for verb, *names in actions]
    return server.post("/search/_aliases", {"actions": body})


def statistics(server, index):
    return server.get(f"/search/{index}/_stats", UNRESTRICTED).ok()["_all"]["primaries"]


def test_the_root_and_health_answer_as_a_cluster_does(server):
    assert server.get("/search/").ok()["version"]["distribution"] == "opensearch"
    assert server.request("HEAD", "/search").status == 200
    assert server.get("/search/_cluster/health?wait_for_status=yellow&timeout=5s").ok()["status"] == "green"


@pytest.mark.parametrize("killed", [False, True])
def test_definitions_survive_a_restart_and_a_deleted_index_leaves_no_file(serve, killed):
    server = serve()
    analysis = {"analyzer": {"plain": {"type": "custom", "tokenizer": "whitespace", "filter": ["lowercase"]}}}
    definition = {"settings": {"analysis": analysis}, "aliases": {"live": {"is_write_index": True}}}
    assert put(server, "kept", definition).ok() == {"acknowledged": True, "shards_acknowledged": True, "index": "kept"}
    put(server, "kept/_doc/1", {"guessed": 1})
    put(server, "live/_mapping", {"properties": {"body": {"type": "text", "analyzer": "plain"}}}).ok()
    put(server, "live/_doc/2", {"body": "Wi-Fi", "later": True})
    put(server, "kept/_settings", {"settings": {"index.max_result_window": 50}}).ok()
    Index(server, "gone", {}).write({"1": {}})
    server.request("DELETE", "/search/gone").ok()
    described = server.get("/search/_all").ok()
    assert described["kept"]["aliases"] == definition["aliases"]
    assert described["kept"]["settings"]["index"]["max_result_window"] == "50"
    assert described["kept"]["mappings"]["properties"].keys() == {"guessed", "body", "later"}
    if killed:
        server.kill()
    server.restart()
    assert server.get("/search/_all").ok() == described
    if ON_OPENSEARCH:  # There a restart of Manx is no refresh.
        server.post("/search/live/_refresh").ok()
    assert server.post("/search/live/_count", {"query": {"term": {"body": "wi-fi"}}}).ok()["count"] == 1
    if ON_OPENSEARCH:
        return
    assert [path.name for path in (server.data / "search/indexes").iterdir()] == [
        described["kept"]["settings"]["index"]["uuid"]
    ]
    assert (statistics(server, "kept")["translog"]["size_in_bytes"] > 0) == killed


@pytest.mark.parametrize("file", ["catalog", "indexes/*/commit", "indexes/*/*.segment"])
@pytest.mark.embedded("OpenSearch has the files")
def test_a_damaged_file_stops_the_start_and_is_named(serve, file):
    server = serve()
    Index(server, "docs", {}).write({"1": {"text": "some words"}})
    server.stop()
    (path,) = (server.data / "search").glob(file)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(RuntimeError, match=path.name):
        server.start()


@pytest.mark.parametrize(
    ("path", "body", "kind", "named"),
    [
        ("taken", None, "resource_already_exists", "taken"),
        ("Upper", None, "invalid_index_name", "lowercase"),
        ("..%2Fout", None, "invalid_index_name", "must not contain"),
        ("_own", None, "invalid_index_name", "'_'"),
        ("new", {"mapping": {}}, "parsing", "[mapping]"),
        ("new", {"mappings": {"properties": {"p": {"type": "geo_point"}}}}, "mapper_parsing", "geo_point"),
        ("new", {"settings": {"index": {"sort.field": "n"}}}, "illegal_argument", "index.sort.field"),
        ("new", {"settings": {"index": {"codec": "zip"}}}, "illegal_argument", "index.codec"),
        ("new", {"settings": {"refresh_interval": "soon"}}, "illegal_argument", "soon"),
        ("new", {"aliases": {"taken": {}}}, "invalid_alias_name", "taken"),
        ("new", {"aliases": {"a": {"filter": {}}}}, "parsing", "[filter]"),
        ("taken/_mapping", {"properties": {"n": {"type": "text"}}}, "illegal_argument", "[n]"),
        ("taken/_settings", {"number_of_shards": 2}, "illegal_argument", "fixed"),
        ("taken/_settings", {}, "action_request_validation", "no settings"),
    ],
)
def test_a_bad_definition_names_its_cause_and_changes_nothing(server, path, body, kind, named):
    put(server, "taken/_doc/1", {"n": 1})
    before = server.get("/search/*").ok()
    reply = put(server, path, body)
    assert (fault(reply), named in reply.text) == ((400, f"{kind}_exception"), True), reply.text
    assert server.get("/search/*").ok() == before
    assert ON_OPENSEARCH or len(list((server.data / "search/indexes").iterdir())) == len(before)


def test_names_resolve_through_lists_patterns_and_aliases(server):
    for name in ("log-1", "log-2", "log-3"):
        put(server, name).ok()
    change_aliases(server, ("add", "log-1,log-2", "early")).ok()

    def names(expression):
        return list(server.get(f"/search/{expression}").ok())

    assert names("log-*,-log-2") == ["log-1", "log-3"]
    assert names("early,log-1") == names("_alias/ear*") == ["log-1", "log-2"]
    assert names("log-3,absent?ignore_unavailable") == ["log-3"]
    assert names("none*") == []
    statuses = [
        server.request("HEAD", f"/search/{path}").status for path in ("early", "none*", "_alias/early", "_alias/x")
    ]
    assert statuses == [200, 404, 200, 404]
    assert fault(put(server, "early/_doc/1", {})) == fault(server.request("DELETE", "/search/early")) == ILLEGAL
    put(server, "log-2/_alias/early", {"is_write_index": True}).ok()
    assert put(server, "early/_doc/1", {}).json()["_index"] == "log-2"
    assert change_aliases(server, ("add", "log-3", "early"), ("add", "absent", "early")).status == 404
    server.request("DELETE", "/search/log-1/_alias/early").ok()
    assert names("early") == ["log-2"]
    server.request("DELETE", "/search/log-*").ok()
    assert fault(server.get("/search/early")) == (404, "index_not_found_exception")


def test_a_reader_sees_an_alias_on_exactly_one_index_while_it_moves(server):
    for name in ("blue", "green"):
        Index(server, name, {}).write({name: {}})
    change_aliases(server, ("add", "blue", "colour")).ok()

    def swap():
        for old, new in [("blue", "green"), ("green", "blue")] * 20:
            change_aliases(server, ("remove", old, "colour"), ("add", new, "colour")).ok()

    counts = set()
    with ThreadPoolExecutor(1) as pool:
        swapping = pool.submit(swap)
        while not counts or not swapping.done():
            counts.add(server.get("/search/colour/_count").ok()["count"])
        swapping.result()
    assert counts == {1}


def test_protection_cannot_slip(serve):
    server = serve()
    Index(server, "secret", {}, protected=True).write({"1": {"folder": "f"}})
    Index(server, "secret-2", {}, protected=True)
    Index(server, "public", {})
    change_aliases(server, ("add", "secret", "files")).ok()

    def reindex(target):
        return server.post("/search/_reindex", {"source": {"index": "files"}, "dest": {"index": target}}, UNRESTRICTED)

    for reply in (
        put(server, "secret/_mapping", {"_meta": {}}),
        put(server, "secret/_mapping", {"_meta": {"manx": {"container_field": "other"}}}),
        reindex("public"),
        reindex("absent"),
        change_aliases(server, ("add", "public", "files")),
        change_aliases(server, ("remove", "secret", "files"), ("add", "public", "files")),
        change_aliases(server, ("remove_index", "secret"), ("add", "public", "secret")),
    ):
        assert reply.status == 400, reply.text
    assert list(server.get("/search/*").ok()) == ["public", "secret", "secret-2"]
    assert reindex("secret-2").ok()["created"] == 1
    change_aliases(server, ("remove_index", "secret"), ("add", "secret-2", "files")).ok()
    change_aliases(server, ("remove", "secret-2", "files")).ok()
    server.restart()
    # Neither in two steps, nor by a write that finds the name free.
    assert fault(change_aliases(server, ("add", "public", "files"))) == ILLEGAL
    assert fault(put(server, "secret/_doc/1", {"folder": "f"})) == fault(put(server, "files/_doc/1", {})) == ILLEGAL


def test_changes_need_write_and_counts_of_a_protected_index_need_admin(serve):
    server = serve(KEYED_CONFIG)
    Index(server, "secret", {}, protected=True, headers=OPERATOR).write({"1": {"folder": "f"}})
    reader = {"Authorization": "Bearer read-secret"}
    changes = ["PUT x", "DELETE secret", "PUT secret/_doc/1", "DELETE secret/_doc/1", "POST secret/_update/1"]
    changes += ["POST _bulk", "POST _reindex", "POST secret/_delete_by_query", "POST _aliases", "PUT secret/_mapping"]
    changes += ["PUT secret/_settings", "PUT secret/_alias/a", "GET _refresh", "GET _flush", "POST _forcemerge"]
    for method, path in map(str.split, changes):
        statuses = [server.request(method, f"/search/{path}", None, who).status for who in ({}, reader, end_user("a"))]
        assert statuses == [401, 403, 403], path
    for path in ("secret/_stats", "_stats/docs", *([] if ON_OPENSEARCH else ["secret/_usage"])):
        callers = [reader, reader | user("a"), reader | UNRESTRICTED, end_user("a"), OPERATOR, OPERATOR | UNRESTRICTED]
        assert [server.get(f"/search/{path}", who).status for who in callers] == [403] * 5 + [200]
    listed = [server.get("/search/_cat/indices?format=json", who).ok() for who in (reader, OPERATOR | UNRESTRICTED)]
    assert [(row["index"], row["docs.count"]) for (row,) in listed] == [("secret", None), ("secret", "1")]
    assert fault(server.get("/search/secret/_stats", OPERATOR | UNRESTRICTED | user("a"))) == ILLEGAL

    refused = run_manx("search", "usage", "secret", "--url", server.url, "--key", "read-secret")
    assert (refused.returncode, "admin scope" in refused.stderr) == (1, True)
    if ON_OPENSEARCH:
        return
    shown = run_manx("search", "usage", "secret", "--url", server.url, "--json", env={"MANX_KEY": "ops-secret"})
    assert [(field["name"], field["unused"]) for field in json.loads(shown.stdout)["secret"]["fields"]] == [
        ("folder", False)
    ]


def test_the_configuration_limits_indexes_and_a_setting_blocks_writes(serve):
    server = serve("search: {indexes_max: 1, auto_create_index: false}")
    assert fault(put(server, "one/_doc/1", {})) == (404, "index_not_found_exception")
    put(server, "one", {"settings": {"blocks.write": True}}).ok()
    assert "search.indexes_max" in put(server, "two").text
    assert fault(put(server, "one/_doc/1", {})) == (403, "cluster_block_exception")
    put(server, "one/_settings", {"blocks.write": None}).ok()
    assert put(server, "one/_doc/1", {}).status == 201


@pytest.mark.embedded("OpenSearch has the files")
def test_segments_merge_by_themselves_and_when_forced(server):
    index = Index(server, "many", {})
    for n in range(40):
        index.write({str(n): {"n": n}})
    wait_until(lambda: statistics(server, "many")["segments"]["count"] < 8)
    index.write({"0": None})
    assert statistics(server, "many")["docs"] == {"count": 39, "deleted": 1}
    server.post("/search/many/_forcemerge?max_num_segments=1").ok()
    after = statistics(server, "many")
    assert after["docs"] == {"count": 39, "deleted": 0}
    row = server.get("/search/_cat/indices/many").text.split()
    (file,) = (server.data / "search/indexes" / row[3]).glob("*.segment")
    assert after["store"]["size_in_bytes"] == file.stat().st_size == int(row[-1])


@pytest.mark.parametrize(
    ("paths", "kept"),
    [
        ("_id,found", {"_id": "1", "found": True}),
        ("_source.list.b", {"_source": {"list": [{"b": 2}]}}),
        ("**.a", {"_source": {"a": 0, "list": [{"a": 1}, {"a": 3}], "x.a": 4}}),
        ("_so*.x.a,_source.e*", {"_source": {"x.a": 4, "empty": {}}}),
        ("_source.**,-**.a", {"_source": {"list": [{"b": 2}], "empty": {}}}),
        ("-_*", {"found": True}),
        ("absent", {}),
    ],
)
def test_filter_path_and_pretty_shape_a_reply(server, paths, kept):
    put(server, "shapes/_doc/1", {"a": 0, "list": [{"a": 1, "b": 2}, {"a": 3}], "x.a": 4, "empty": {}})
    assert server.get(f"/search/shapes/_doc/1?filter_path={paths}").ok() == kept
    pretty = server.get(f"/search/shapes/_doc/1?filter_path={paths}&pretty")
    assert pretty.text == json.dumps(kept, indent=2, separators=(",", " : ")).replace("{}", "{ }") + "\n"


@pytest.mark.embedded("there is no _usage")
def test_usage_foretells_what_a_reindex_saves(serve):
    server = serve()
    chance = random.Random(1)

    def text(words):
        return " ".join(f"w{chance.randrange(5000)}" for _ in range(words))

    def usage(name):
        done = run_manx("search", "usage", name, "--url", server.url, "--json")
        (report,) = json.loads(done.stdout).values()
        return report, {field["name"]: field for field in report["fields"]}

    used = {"title": "text", "size": "long"}
    index = Index(server, "files-1", {**used, "meta.notes": "text"})
    index.write({str(n): {"title": text(5), "size": n, "meta": [{"notes": text(40)}]} for n in range(3000)})
    change_aliases(server, ("add", "files-1", "files")).ok()
    index.search({"query": {"match_phrase": {"title": "w1 w2"}}, "sort": "size"})
    index.search({"query": {"match": {"title": "w1"}}, "aggs": {"s": {"stats": {"field": "size"}}}})
    server.restart()

    report, fields = usage("files")
    assert report["searches"] == 2
    assert [(name, [*field["uses"].values()], field["unused"]) for name, field in fields.items()] == [
        ("meta.notes", [0, 0, 0, 0, 0], True),
        ("title", [2, 1, 0, 0, 0], False),
        ("size", [0, 0, 1, 1, 0], False),
    ]
    on_disk = sum(file.stat().st_size for file in server.data.rglob("*.segment"))
    assert (
        sum(field["bytes"] for field in fields.values()) + sum(report["parts"].values()) == report["bytes"] == on_disk
    )
    table = run_manx("search", "usage", "files", "--url", server.url).stdout
    assert [line.split()[0] for line in table.splitlines() if line.endswith("  unused")] == ["meta.notes"]
    assert f"would save {fields['meta.notes']['bytes'] / 1024:.1f} KiB" in table

    notes = fields["meta.notes"]
    for name, kept, saving in [
        ("files-2", "*", notes["bytes"]),
        ("files-3", [*used], notes["bytes"] + notes["source_bytes"]),
    ]:
        Index(server, name, {**used, "meta": {"type": "object", "enabled": False}})
        copying = {"source": {"index": "files", "_source": kept}, "dest": {"index": name}}
        server.post("/search/_reindex?refresh", copying).ok()
        assert report["bytes"] - usage(name)[0]["bytes"] == pytest.approx(saving, rel=0.1)


@pytest.mark.embedded("there is no _usage")
def test_usage_says_what_went_wrong_and_prints_no_control_character(server):
    absent = run_manx("search", "usage", "absent", "--url", server.url)
    assert (absent.returncode, "no such index [absent]" in absent.stderr) == (1, True)
    assert run_manx("search", "usage").returncode == run_manx("search").returncode == 2
    Index(server, "odd", {}).write({"1": {"a\x1b[2J\x9bb": 1}})
    assert "a\\u001b[2J\\u009bb" in run_manx("search", "usage", "odd", "--url", server.url).stdout


def test_an_index_may_be_deleted_under_any_work(serve):
    server = serve("search: {buffer_bytes_max: 16KiB}")
    calls = [
        ("DELETE", "busy", None),
        ("PUT", "busy/_doc/1?refresh=wait_for", {"text": "a word " * 2000}),
        *[("POST", "busy/_doc?refresh", {"text": "a word"})] * 6,
        ("POST", "busy/_flush", None),
        ("POST", "busy/_forcemerge?max_num_segments=1", None),
        ("POST", "busy/_update_by_query?conflicts=proceed", None),
        ("PUT", "busy/_mapping", {"properties": {"n": {"type": "long"}}}),
        ("GET", "busy/_stats" if ON_OPENSEARCH else "busy/_usage", None),
        ("POST", "busy/_search", {"query": {"match": {"text": "word"}}}),
    ]

    def work(seed):
        chosen = random.Random(seed).choices(calls, k=100)
        return {server.request(method, f"/search/{path}", body).status for method, path, body in chosen}

    with ThreadPoolExecutor(6) as pool:
        statuses = set().union(*pool.map(work, range(6)))
    # OpenSearch reports a shard that is starting or closing as failed.
    assert statuses - ({503} if ON_OPENSEARCH else set()) == {200, 201, 404}
    server.request("DELETE", "/search/*").ok()
    assert list(server.data.glob("search/indexes/*")) == []
    assert "warning" not in server.log


def variants(value):
    """`value`, with each of its parts replaced in turn by odd ones."""
    yield from (None, True, -1, 2**64, 1e30, "", "*", ",", "\0", [], [[]], {}, {"": {}})
    if isinstance(value, dict):
        yield from (value | {key: odd} for key in value for odd in variants(value[key]))
    elif isinstance(value, list):
        yield from ([odd] for odd in variants(value[0]))


def test_an_odd_value_anywhere_gets_an_answer_or_a_4xx(serve):
    server = serve()
    source = {"index": "a", "query": EVERYTHING, "_source": ["n"], "size": 1}
    bodies = {
        "PUT made": {"aliases": {"x": {"is_write_index": True}}, "settings": {"index": {"gc_deletes": "1s"}}},
        "PUT a/_settings": {"settings": {"refresh_interval": "1s", "max_result_window": 5}},
        "POST _aliases": {"actions": [{"add": {"indices": ["a"], "aliases": ["y"], "is_write_index": False}}]},
        "POST a/_update/1": {"doc": {"n": 1}, "upsert": {}, "detect_noop": True},
        "POST _reindex": {"source": source, "dest": {"index": "b", "op_type": "index"}, "max_docs": 1},
        "POST a/_bulk": {"delete": {"_index": "a", "_id": "2", "version": 1, "version_type": "external"}},
    }
    put(server, "a/_doc/1", {"n": 1})
    for call, body in bodies.items():
        method, path = call.split()
        statuses = set()
        for odd in (body, *variants(body)):
            reply = server.request(method, f"/search/{path}", lines(odd), NDJSON)
            assert reply.status in (200, 400, 404), (call, odd, reply.text)
            statuses.add(reply.status)
            server.request("DELETE", "/search/made")
        assert statuses >= {200, 400}, call
