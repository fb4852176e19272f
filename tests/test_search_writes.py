"""Writes of documents: alone, in bulk and by query."""

import gzip
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Server, wait_until
from search_reads import NDJSON, ON_OPENSEARCH, UNRESTRICTED, Index, change_access, fault, grant, lines, user

JSON = {"Content-Type": "application/json"}
EVERYTHING = {"match_all": {}}
CONFLICT = (409, "version_conflict_engine_exception")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("writes")) as running:
        yield running
        running.stop()


def put(server, path, body=None):
    return server.request("PUT", f"/search/{path}", body)


def outcome(reply):
    answer = reply.json()
    return reply.status, answer["result"], answer["_version"]


def source(server, path):
    return server.get(f"/search/{path}").json().get("_source")


def test_a_write_answers_as_opensearch_does_and_versions_outlive_a_deletion(server):
    assert put(server, "life/_doc/a%2Fb", {"n": 1}).json() == {
        "_index": "life",
        "_id": "a/b",
        "_version": 1,
        "result": "created",
        "_shards": {"total": 1, "successful": 1, "failed": 0},
        "_seq_no": 0,
        "_primary_term": 1,
    }
    assert outcome(put(server, "life/_doc/a%2Fb", {"n": 2})) == (200, "updated", 2)
    assert fault(put(server, "life/_create/a%2Fb", {"n": 3})) == CONFLICT
    assert fault(put(server, "life/_doc/a%2Fb?op_type=create", {"n": 3})) == CONFLICT
    assert outcome(server.request("DELETE", "/search/life/_doc/a%2Fb")) == (200, "deleted", 3)
    assert outcome(server.request("DELETE", "/search/life/_doc/a%2Fb")) == (404, "not_found", 4)
    assert outcome(put(server, "life/_create/a%2Fb", {"n": 5})) == (201, "created", 5)
    made = [server.post("/search/life/_doc", {"n": n}).json()["_id"] for n in range(3)]
    assert [source(server, f"life/_doc/{key}") for key in made] == [{"n": n} for n in range(3)]


def test_guards_admit_only_the_write_that_they_name(server):
    seq_no = put(server, "guards/_doc/1", {}).json()["_seq_no"]
    guarded = f"guards/_doc/1?if_seq_no={seq_no}&if_primary_term="
    assert [put(server, guarded + term, {}).status for term in "211"] == [409, 200, 409]
    versions = [("external", 7), ("external", 7), ("external_gte", 7), ("external_gte", 6), ("external", 2**63 - 1)]
    replies = [put(server, f"guards/_doc/2?version_type={kind}&version={number}", {}) for kind, number in versions]
    assert [reply.status for reply in replies] == [201, 409, 200, 409, 200]
    assert ON_OPENSEARCH or fault(put(server, "guards/_doc/2", {})) == CONFLICT


def test_of_racing_guarded_writes_exactly_one_wins_each_round(server):
    put(server, "race/_doc/counter", {"n": 0})

    def add_ten(_):
        for _ in range(10):
            status = 409
            while status == 409:
                seen = server.get("/search/race/_doc/counter").ok()
                guard = f"if_seq_no={seen['_seq_no']}&if_primary_term=1"
                status = put(server, f"race/_doc/counter?{guard}", {"n": seen["_source"]["n"] + 1}).status

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_ten, range(6)))
    assert source(server, "race/_doc/counter") == {"n": 60}


def merged(base, changes):
    both = isinstance(base, dict) and isinstance(changes, dict)
    return base | {key: merged(base.get(key), value) for key, value in changes.items()} if both else changes


def test_random_updates_merge_as_a_dictionary_does(server):
    chance = random.Random(1)

    def value(depth):
        if depth == 0 or (depth < 3 and chance.random() < 0.5):
            return {key: value(depth + 1) for key in chance.sample(["a", "é", 'q"}'], chance.randrange(3))}
        return chance.choice([None, 1, 1.5, "é\\", [], [1, {"a": "]"}], {}])

    put(server, "merges", {"mappings": {"dynamic": False}}).ok()
    expected, version = {}, 1
    put(server, "merges/_doc/1", expected)
    for _ in range(200):
        changes = value(0)
        body = json.dumps({"doc": changes}, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        reply = server.post(f"/search/merges/_update/1?refresh={chance.choice(['true', 'false'])}", body, JSON)
        before, expected = expected, merged(expected, changes)
        version += expected != before
        assert outcome(reply) == (200, "noop" if expected == before else "updated", version)
        assert source(server, "merges/_doc/1") == expected
    assert 50 < version < 180


def test_an_update_keeps_spellings_and_upserts_only_when_told(server):
    def update(key, body):
        return server.post(f"/search/spelled/_update/{key}", body)

    assert fault(update(1, {"doc": {}})) == (404, "index_not_found_exception")
    server.request("PUT", "/search/spelled/_doc/1", '{"price": 1.10, "id": 9007199254740993}', JSON)
    update(1, {"doc": {"n": 1}}).ok()
    price = "1.1" if ON_OPENSEARCH else "1.10"
    assert f'{{"price":{price},"id":9007199254740993,"n":1}}' in server.get("/search/spelled/_doc/1").text
    assert outcome(update(1, {"doc": {"n": 1}, "detect_noop": False})) == (200, "updated", 3)
    assert fault(update(2, {"doc": {"n": 2}})) == (404, "document_missing_exception")
    assert outcome(update(2, {"doc": {"n": 2}, "doc_as_upsert": True})) == (201, "created", 1)
    assert outcome(update(3, {"doc": {"n": 2}, "upsert": {"n": 3}})) == (201, "created", 1)
    assert [source(server, f"spelled/_doc/{key}") for key in (2, 3)] == [{"n": 2}, {"n": 3}]


def test_a_search_sees_a_write_after_each_kind_of_refresh(server):
    index = Index(server, "fresh", {}, settings={"refresh_interval": -1})
    put(server, "fresh/_doc/1", {})
    server.post("/search/fresh/_flush").ok()
    assert index.find(EVERYTHING) == []
    assert server.get("/search/fresh/_refresh").ok()["_shards"]["successful"] == 1
    assert index.find(EVERYTHING) == ["1"]
    assert put(server, "fresh/_doc/2?refresh", {}).json()["forced_refresh"]
    assert index.find(EVERYTHING) == ["1", "2"]
    server.request("DELETE", "/search/fresh/_doc/1?refresh=wait_for").ok()
    assert index.find(EVERYTHING) == ["2"]
    put(server, "fresh/_doc/3", {})
    put(server, "fresh/_settings", {"index": {"refresh_interval": "100ms"}}).ok()
    wait_until(lambda: index.find(EVERYTHING) == ["2", "3"])


@pytest.mark.parametrize(
    ("method", "path", "body", "kind", "named"),
    [
        ("PUT", "_doc/1", '{"n": "seven"}', "mapper_parsing", "[n]"),
        ("PUT", "_doc/1", '{"n": 1, "n": 2}', "mapper_parsing", "Duplicate"),
        ("PUT", "_doc/1", '{"n": 1} {}', "mapper_parsing", "JSON"),
        ("PUT", "_doc/1", "[]", "mapper_parsing", "object"),
        ("PUT", "_doc/1", '{"a":' * 100 + "1" + "}" * 100, "mapper_parsing", "nested"),
        ("PUT", "_doc/1", "", "parsing", "body is required"),
        ("PUT", "_doc/" + "x" * 513, "{}", "action_request_validation", "512 bytes"),
        ("PUT", "_doc/%FF", "{}", "action_request_validation", "UTF-8"),
        ("PUT", "_doc/1?routing=a", "{}", "illegal_argument", "[routing]"),
        ("PUT", "_doc/1?refresh=soon", "{}", "illegal_argument", "soon"),
        ("PUT", "_doc/1?refresh=true&refresh=false", "{}", "illegal_argument", "twice"),
        ("PUT", "_doc/1?timeout=soon", "{}", "illegal_argument", "soon"),
        ("PUT", "_doc/1?wait_for_active_shards=2", "{}", "illegal_argument", "one copy"),
        ("PUT", "_doc/1?version=3", "{}", "action_request_validation", "version_type"),
        ("PUT", "_doc/1?version=-1&version_type=external", "{}", "illegal_argument", "negative"),
        ("PUT", "_doc/1?if_seq_no=3", "{}", "action_request_validation", "if_primary_term"),
        ("DELETE", "_doc/1", "{}", "illegal_argument", "body"),
        ("POST", "_update/1", '{"script": "x"}', "parsing", "[script]"),
        ("POST", "_update/1", '{"doc": {"n": 1, "n": 2}}', "json_parse", "Duplicate"),
        ("POST", "_update/1", '{"doc": []}', "parsing", "[doc]"),
        ("POST", "_update/1", "{}", "action_request_validation", "[doc]"),
        ("POST", "_delete_by_query", "{}", "action_request_validation", "query is missing"),
        ("POST", "_delete_by_query", '{"query": {"mach_all": {}}}', "parsing", "mach_all"),
        ("POST", "_delete_by_query", '{"query": {"match_all": {}}, "slice": {}}', "parsing", "[slice]"),
        ("POST", "_update_by_query?wait_for_completion=false", "{}", "illegal_argument", "tasks"),
        ("POST", "_pit", "{}", "illegal_argument", "_pit"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_write_names_its_cause_and_changes_nothing(server, method, path, body, kind, named):
    version = put(server, "refusals/_doc/1", {"n": 1}).json()["_version"]
    reply = server.request(method, f"/search/refusals/{path}", body, JSON)
    assert fault(reply) == (400, f"{kind}_exception")
    assert named in reply.json()["error"]["root_cause"][0]["reason"]
    assert server.get("/search/refusals/_doc/1").ok()["_version"] == version


def test_a_wrong_method_or_content_type_has_an_error_that_is_a_string(server):
    replies = [
        server.request("PATCH", "/search/x/_doc/1"),
        server.post("/search/x/_doc", "{}", {"Content-Type": "text/plain"}),
    ]
    assert [(reply.json()["status"], type(reply.json()["error"])) for reply in replies] == [(405, str), (406, str)]


def test_bulk_answers_each_item_in_order_and_a_failure_stops_no_other(server):
    put(server, "left", {"aliases": {"port": {}}, "mappings": {"properties": {"n": {"type": "integer"}}}}).ok()
    body = lines(
        *({"index": {"_id": 1}}, {"n": 1}),
        *({"create": {"_index": "right", "_id": "1"}}, {"n": 2}),
        *({"create": {"_index": "port", "_id": "1"}}, {"n": 3}),
        *({"index": {"_id": "2"}}, {"n": "many", "unseen": 1}),
        *({"update": {"_id": "1", "retry_on_conflict": 3}}, {"doc": {"m": 4}}),
        *({"update": {"_id": "1"}}, {"script": "x"}),
        *({"index": {"_index": "Upper"}}, {}),
        {"delete": {"_index": "nowhere", "_id": "1"}},
        *({"index": {"_id": "3", "require_alias": True}}, {}),
        {"delete": {"_index": "right", "_id": "1"}},
    )
    answer = server.post("/search/left/_bulk", "\n" + body.replace("\n", "\r\n"), NDJSON).ok()
    items = [(action, item) for entry in answer["items"] for action, item in entry.items()]
    assert [(a, i["_index"], i["status"], i.get("result") or i["error"]["type"]) for a, i in items] == [
        ("index", "left", 201, "created"),
        ("create", "right", 201, "created"),
        ("create", "left", 409, "version_conflict_engine_exception"),
        ("index", "left", 400, "mapper_parsing_exception"),
        ("update", "left", 200, "updated"),
        ("update", "left", 400, "parsing_exception"),
        ("index", "Upper", 400, "invalid_index_name_exception"),
        ("delete", "nowhere", 404, "index_not_found_exception"),
        ("index", "left", 404, "index_not_found_exception"),
        ("delete", "right", 200, "deleted"),
    ]
    assert answer["errors"]
    assert source(server, "left/_doc/1") == {"n": 1, "m": 4}
    assert server.get("/search/left/_mapping").ok()["left"]["mappings"]["properties"].keys() == {"n", "m"}
    absent = server.post("/search/left/_bulk", lines({"delete": {"_id": "absent"}}), NDJSON).ok()
    assert (absent["errors"], absent["items"][0]["delete"]["status"]) == (False, 404)


@pytest.mark.parametrize(
    ("tail", "named"),
    [
        ('{"delete": {"_id": "2"}}', "newline"),
        ('{"index": {}}\n', "line [3]"),
        ('{"upsert": {}}\n{}\n', "[upsert]"),
        ('{"index": {"pipeline": "p"}}\n{}\n', "[pipeline]"),
        ('{"index": {}, "delete": {}}\n{}\n', "one key"),
        ('{"index": {"_id": []}}\n{}\n', "[_id]"),
        ('{"index": \n{}\n', "line [3]"),
        ('{"delete": {}}\n', "id is missing"),
    ],
)
def test_a_malformed_bulk_writes_nothing(server, tail, named):
    reply = server.post("/search/untouched/_bulk", lines({"index": {}}, {}) + tail, NDJSON)
    assert (reply.status, named in reply.json()["error"]["reason"]) == (400, True), reply.text
    assert server.request("HEAD", "/search/untouched").status == 404


def test_a_body_may_have_100_mib_unless_the_limits_say_otherwise(server, serve):
    def send(to, size):
        body = gzip.compress(b" " * (size - 23) + b'{"delete":{"_id":"1"}}\n', 1)
        return to.post("/search/nowhere/_bulk", body, NDJSON | {"Content-Encoding": "gzip"}).status

    assert [send(server, (100 << 20) + more) for more in (0, 1)] == [200, 413]
    limited = serve("limits: {body_bytes_max: 1MiB}")
    assert [send(limited, (1 << 20) + more) for more in (0, 1)] == [200, 413]


def test_a_bulk_is_limited_in_its_actions_and_in_the_name_that_they_repeat(server):
    action = lines({"delete": {"_id": "1"}})
    assert server.post("/search/nowhere/_bulk", action * 250_001, NDJSON).status == 413
    assert fault(server.post(f"/search/{'x' * 256}/_bulk", action, NDJSON)) == (400, "invalid_index_name_exception")


@pytest.mark.embedded("OpenSearch has the disk")
def test_a_full_disk_refuses_writes_and_still_reads_and_deletes_indexes(serve):
    server = serve()
    index = Index(server, "docs", {}).write({"1": {}})
    server.config = "disk_free_min: 1000000GB"
    server.restart()
    assert [put(server, path, {}).status for path in ("docs/_doc/2", "other")] == [507, 507]
    assert index.find(EVERYTHING) == ["1"]
    server.request("DELETE", "/search/docs").ok()


def test_delete_by_query_takes_unrefreshed_writes_and_stops_at_max_docs(server):
    index = Index(server, "swept", {"n": "integer"}, settings={"refresh_interval": -1})
    index.write({str(n): {"n": n} for n in range(25)})
    put(server, "swept/_doc/late", {"n": 99})
    body = {"query": {"range": {"n": {"gte": 2}}}}
    first = server.post("/search/swept/_delete_by_query?max_docs=10&scroll_size=4", body).ok()
    assert (first["total"], first["deleted"], first["batches"], first["failures"]) == (10, 10, 3, [])
    assert server.post("/search/swept/_delete_by_query?refresh=true", body).ok()["deleted"] == 14
    assert index.find(EVERYTHING) == ["0", "1"]


def test_update_by_query_fills_a_field_that_was_mapped_later(server):
    index = Index(server, "grown", {"title": "text"}).write({"1": {"title": "Foxes"}})
    english = {"title": {"type": "text", "fields": {"en": {"type": "text", "analyzer": "english"}}}}
    put(server, "grown/_mapping", {"properties": english}).ok()
    assert index.find({"match": {"title.en": "fox"}}) == []
    assert server.post("/search/grown/_update_by_query?refresh").ok()["updated"] == 1
    assert index.find({"match": {"title.en": "fox"}}) == ["1"]


def test_reindex_selects_cuts_and_reports_what_it_could_not_write(server):
    def reindex(dest, chosen=None, **more):
        return server.post("/search/_reindex", {"source": {"index": "from", **(chosen or {})}, "dest": dest, **more})

    Index(server, "from", {}).write({str(n): {"n": n, "word": "w"} for n in range(2500)}).write({"7": {"n": 7}})
    few = {"query": {"range": {"n": {"lt": 10}}}, "_source": {"excludes": "word"}}
    assert reindex({"index": "to", "version_type": "external"}, few).ok()["created"] == 10
    assert [server.get(f"/search/to/_doc/{n}").ok()["_version"] for n in (6, 7)] == [1, 2]
    assert source(server, "to/_doc/6") == {"n": 6}
    stopped = reindex({"index": "to", "op_type": "create"})
    assert (stopped.status, stopped.json()["created"], len(stopped.json()["failures"])) == (409, 991, 9)
    rest = reindex({"index": "to", "op_type": "create"}, conflicts="proceed").ok()
    assert (rest["total"], rest["created"], rest["version_conflicts"]) == (2500, 1499, 1001)
    Index(server, "numbers", {"word": "long"})
    unfit = reindex({"index": "numbers"}, max_docs=1)
    assert (unfit.status, unfit.json()["failures"][0]["cause"]["type"]) == (400, "mapper_parsing_exception")
    assert fault(reindex({"index": "from"})) == (400, "action_request_validation_exception")


def test_a_write_by_query_reads_a_protected_index_as_a_search_does(server):
    documents = {"a": {"folder": "anns"}, "b": {"folder": "bobs"}}
    index = Index(server, "private", {}, protected=True).write(documents)
    copy = Index(server, "private-copy", {}, protected=True)
    change_access(server, grant("user:ann", "anns"))
    copying = {"source": {"index": "private"}, "dest": {"index": "private-copy"}}
    calls = {"_reindex": copying, "private/_update_by_query": {}, "private/_delete_by_query": {"query": EVERYTHING}}
    for path, body in calls.items():
        assert fault(server.post(f"/search/{path}", body)) == (403, "security_exception")
        assert server.post(f"/search/{path}?refresh", body, user("ann")).ok()["total"] == 1
    assert (index.find(EVERYTHING, UNRESTRICTED), copy.find(EVERYTHING, UNRESTRICTED)) == (["b"], ["a"])
