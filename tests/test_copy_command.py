"""`manx search copy` between embedded servers. cluster/test_search_copy.py has OpenSearch."""

import itertools
import json
import signal
import subprocess
import threading

import pytest
from harness import MANX, run_manx
from index_copies import FIELDS, ODD_SOURCES, Api, copy, documents, failed, protected, relay, succeeded
from search_reads import KEYED_CONFIG, OPERATOR, change_access, grant


@pytest.fixture
def origin(serve):
    return Api(serve())


@pytest.fixture
def target(serve):
    return Api(serve())


def at_call(ending, number, act, server):
    """A site's answer that relays to `server`, but leaves one call, of those with a path's `ending`, to `act`."""
    calls = itertools.count(1)

    def answer(request):
        is_chosen = request.path.endswith(ending) and request.method == "POST" and next(calls) == number
        return act(request) if is_chosen else relay(server, request)

    return answer


def test_the_copy_has_the_definition_aliases_versions_and_very_sources(origin, target):
    analysis = {"analyzer": {"plain": {"type": "custom", "tokenizer": "whitespace", "filter": ["lowercase"]}}}
    mappings = {"properties": FIELDS | {"title": {"type": "text", "analyzer": "plain"}}, "_meta": {"owner": "ann"}}
    aliases = {"latest": {"is_write_index": True}, "all": {}}
    settings = {"analysis": analysis, "refresh_interval": "-1"}
    origin.create("notes", documents(2500) | ODD_SOURCES, mappings, aliases=aliases, settings=settings)
    origin.write("notes", {"d1": '{"n":-1}', "d2": None})
    unrefreshed = '{\n  "n": 7\n}'
    origin.call("PUT", "/notes/_doc/lines?version=41&version_type=external", unrefreshed)
    origin.call("PUT", "/notes/_settings", {"blocks.write": True})

    assert succeeded(copy("notes", origin, target)).startswith("notes: 2503 documents copied and verified")

    assert target.contents("notes") == origin.contents("notes")
    assert target.contents("notes")["lines"][0] == 41
    for key, source in (ODD_SOURCES | {"lines": unrefreshed}).items():
        assert target.source("notes", key) == source
    theirs, ours = target.definition("notes"), origin.definition("notes")
    for own in ("uuid", "creation_date"):
        del theirs["settings"]["index"][own], ours["settings"]["index"][own]
    assert theirs == ours


def test_a_pattern_copies_each_index_and_the_alias_that_they_share(origin, target):
    origin.create("logs-1", documents(3), aliases={"logs": {}})
    origin.create("logs-2", {}, aliases={"logs": {"is_write_index": True}})
    origin.create("other", documents(1))

    assert "--as names one index" in failed(copy("logs", origin, target, "--as", "x"))
    succeeded(copy("logs-*", origin, target))

    assert target.call("GET", "/_alias") == origin.call("GET", "/logs/_alias")
    assert target.contents("logs-1") == origin.contents("logs-1")


def test_a_copy_on_the_same_server_takes_a_name_and_settings_and_no_alias(origin):
    origin.create("notes", documents(5), aliases={"latest": {}})

    assert "the original itself" in failed(copy("notes", origin, origin, "--overwrite"))
    assert "alias 'latest' already stands for 'notes'" in failed(copy("notes", origin, origin, "--as", "new"))
    succeeded(copy("latest", origin, origin, "--as", "new", "--no-aliases", "--setting", "index.number_of_shards=3"))

    assert origin.contents("new") == origin.contents("notes")
    assert origin.definition("new")["aliases"] == {}
    assert origin.definition("new")["settings"]["index"]["number_of_shards"] == "3"


def test_a_second_run_adds_only_what_is_missing_and_replaces_only_when_told(origin, target):
    origin.create("notes", documents(50), aliases={"latest": {}})
    succeeded(copy("notes", origin, target, "--no-aliases"))
    assert "its aliases were added" in succeeded(copy("notes", origin, target))
    assert "nothing was changed" in succeeded(copy("notes", origin, target))
    before = target.contents("notes")

    origin.write("notes", {"d1": '{"n":-1}', "d2": None, "new": '{"n":3}'})
    assert "--overwrite" in failed(copy("notes", origin, target))
    assert target.contents("notes") == before

    assert "(2 written, 1 deleted)" in succeeded(copy("notes", origin, target, "--overwrite"))
    assert target.contents("notes") == origin.contents("notes")
    assert target.definition("notes")["aliases"] == {"latest": {}}


def test_an_empty_index_that_was_made_beforehand_is_filled(origin, target):
    origin.create("notes", documents(5))
    target.create("notes", {}, {"properties": {"n": {"type": "long"}}}, settings={"number_of_shards": 5})
    succeeded(copy("notes", origin, target))
    assert target.contents("notes") == origin.contents("notes")
    assert target.definition("notes")["settings"]["index"]["number_of_shards"] == "5"


def test_ctrl_c_leaves_no_alias_on_a_part_and_the_next_run_goes_on(origin, target, site):
    origin.create("notes", documents(2500), aliases={"latest": {}})
    reached, ended = threading.Event(), threading.Event()

    def hang(_):
        reached.set()
        ended.wait(60)
        return 503

    proxy = site(at_call("/_bulk", 2, hang, target.server))
    command = [MANX, "search", "copy", "notes", "--from", origin.url, "--to", proxy.url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGINT)
        assert "interrupted; the same command goes on" in process.communicate(timeout=60)[1]
    ended.set()
    assert process.returncode == 1
    assert not target.has("latest")
    assert "has not been finished" in failed(copy("notes", target, origin, "--as", "back"))

    origin.write("notes", {"d1": None})
    assert "2499 documents copied and verified (1500 written, 1 deleted)" in succeeded(copy("notes", origin, target))
    assert target.contents("notes") == origin.contents("notes")
    assert target.definition("notes")["aliases"] == {"latest": {}}


def test_a_protected_index_stays_protected(serve):
    origin, target = (Api(serve(KEYED_CONFIG), headers=OPERATOR) for _ in range(2))
    origin.create("files", documents(40), protected())
    change_access(target.server, grant("user:ann", "f1"), headers=OPERATOR)

    assert "401" in failed(copy("files", origin, target))
    refusal = failed(copy("files", origin, target, "--from-key", "read-secret", "--to-key", "ops-secret"))
    assert "admin" in refusal
    assert "-secret" not in refusal
    assert not target.has("files")

    succeeded(copy("files", origin, target, env={"MANX_KEY": "ops-secret"}))
    assert target.send("POST", "/files/_search")[0] == 403
    assert target.seen_by("ann", "files") == {f"d{n}" for n in range(1, 40, 4)}
    assert target.definition("files")["mappings"] == origin.definition("files")["mappings"]

    succeeded(copy("files", origin, target, "--as", "global", "--global-scoring", "--key", "ops-secret"))
    assert target.definition("global")["mappings"]["_meta"] == protected(scoring="global")["_meta"]


@pytest.mark.parametrize("mappings", [None, protected(container_field="other"), protected(scoring="global")])
def test_no_document_enters_an_index_that_protects_it_otherwise(origin, target, mappings):
    origin.create("files", documents(5), protected())
    target.create("files", {}, mappings and mappings | {"properties": FIELDS | {"other": {"type": "keyword"}}})
    assert "the copy must be protected by" in failed(copy("files", origin, target, "--overwrite"))
    assert target.contents("files") == {}


def test_no_document_enters_an_open_index_that_takes_the_name_meanwhile(origin, target, site):
    origin.create("files", documents(1500), protected())

    def replace(request):
        target.call("DELETE", "/files")
        target.create("files", {})
        return relay(target.server, request)

    assert "the copy must be protected" in failed(
        copy("files", origin, site(at_call("/_bulk", 2, replace, target.server)))
    )
    assert target.call("GET", "/_count")["count"] == 0
    assert target.contents("files") == {}


def test_busy_servers_small_limits_and_lost_replies_lose_nothing(origin, serve, site):
    target = Api(serve("limits: {body_bytes_max: 64KiB}"))
    origin.create("notes", documents(2500))

    def lose(server):
        return lambda request: (504, relay(server, request)[1][:0])

    def half_busy(request):
        lines = request.body.splitlines(keepends=True)
        request.body, request.headers = b"".join(lines[:2]), {"Content-Type": "application/json"}
        items = json.loads(relay(target.server, request)[1])["items"]
        items += [{"index": {"status": 429, "error": {"reason": "queue is full"}}}] * (len(lines) // 2 - 1)
        return 200, json.dumps({"items": items}).encode()

    reading = site(at_call("/scroll", 1, lose(origin.server), origin.server))
    inner = site(at_call("/_bulk", 1, half_busy, target.server))
    writing = site(at_call("/_aliases", 1, lose(inner), inner))
    done = copy("notes", reading, writing)

    assert "2500 documents copied and verified" in succeeded(done)
    assert "queue is full; trying again" in done.stderr
    target.server.config = None
    target.server.restart()
    assert target.contents("notes") == origin.contents("notes")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda page: page["_shards"].update(failed=1), "a shard of"),
        (lambda page: page.update(timed_out=True), "timed out"),
        (lambda page: page["hits"]["hits"].clear(), "gave 1000 of its 1500"),
    ],
)
def test_a_partial_answer_never_passes_for_the_index(origin, target, site, damage, message):
    origin.create("notes", documents(1500), aliases={"latest": {}})

    def answer(request):
        status, body = relay(origin.server, request)
        if request.path.endswith("/scroll") and request.method == "POST":
            damage(page := json.loads(body))
            body = json.dumps(page).encode()
        return status, body

    assert message in failed(copy("notes", site(answer), target, "--retries", "1"))
    assert not target.has("latest")


@pytest.mark.parametrize(("change", "message"), [(None, "the copy has 19;"), ('{"n":0}', "20 that differ")])
def test_a_copy_that_differs_fails(origin, target, site, change, message):
    origin.create("notes", documents(20), aliases={"latest": {}})

    def meddle(request):
        answer = relay(target.server, request)
        target.write("notes", {"d3": change})
        return answer

    assert message in failed(copy("notes", origin, site(at_call("/_bulk", 1, meddle, target.server))))
    assert not target.has("latest")


def test_errors_name_their_cause(origin, target, site, serve):
    origin.create("notes", documents(2))
    assert "has no index" in failed(copy("absent", origin, target))
    assert "starts with _" in failed(copy("_search", origin, target))
    assert "cannot be an index's name" in failed(copy("notes", origin, target, "--as", "No/Name"))
    assert "no_such" in failed(copy("notes", origin, target, "--setting", "no_such=1"))
    assert not target.has("notes")

    stranger = site(lambda _: (200, b"<html>"))
    assert "neither Manx nor OpenSearch" in failed(copy("notes", origin, stranger, "--key", "manx-secret"))
    assert not any("Authorization" in request.headers for request in stranger.requests)

    (stopped := serve()).stop()
    url = stopped.url.replace("//", "//ann:password@")
    refusal = failed(run_manx("search", "copy", "notes", "--from", origin.url, "--to", url))
    assert f"no answer from {stopped.url}" in refusal
    assert "password" not in refusal


@pytest.mark.parametrize("options", [[], ["--to", "ftp://127.0.0.1"], ["--to", "{}", "--setting", "shards"]])
def test_wrong_usage_exits_with_2(site, options):
    server = site(lambda _: 500)
    done = run_manx("search", "copy", "notes", "--from", server.url, *(each.format(server.url) for each in options))
    assert done.returncode == 2
    assert not server.requests
