"""Each limit is where docs/limits.md says. The figure and the status come from that page's row.

The services' own tests have the limits that need a set-up of their own: on time, queues, gRPC, files and settings.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest
from assemblies import FORM_END, KEEP, call, create, fields_of, part, parts_of
from harness import MANX, PATIENCE_SECONDS, ROOT, Server

UNITS = {None: 1, "KiB": 1 << 10, "MiB": 1 << 20}
ROWS = {
    cells[0]: cells[1:]
    for line in (ROOT / "docs/limits.md").read_text().splitlines()
    if len(cells := [cell.strip() for cell in line.split("|")[1:-1]]) == 4
}
# The cap counts what is reserved and never touched, which for a sanitizer is terabytes.
SANITIZED = MANX.parent.name.endswith("san")
MEMORY_CAP = [] if SANITIZED else ["prlimit", f"--data={2 << 30}"]
JSON = {"Content-Type": "application/json"}
CONFIG = """
streams:
  s: {id: event, fields: {name: string}}
views:
  v: {stream: s, key: [name], features: {n: {agg: count}}}
  p: {key: {id: int}, values: {text: string}}
rankers:
  r: {score: "1"}
feeds:
  home: {index: docs, ranker: r}
experiments: {sticky_bucketing: true}
"""


def figure_of(what):
    number, unit = re.match(r"([\d,]+)(?: (KiB|MiB))?", ROWS[what][0]).groups()
    return int(number.replace(",", "")) * UNITS[unit]


def names_the_limit(text, what):
    return re.search(rf"(?<!\d){figure_of(what)}(?!\d)", text) or ROWS[what][0] in text


def names(count):
    return [f"k{number}" for number in range(count)]


def nested(count, wrap, core):
    for _ in range(count):
        core = wrap(core)
    return core


def padded(body, size):
    return json.dumps(body).ljust(size)


def post(path, body):
    return lambda server, n: server.post(path, body(n), JSON)


def put(path, body):
    return lambda server, n: server.request("PUT", path, body(n), JSON)


def search(body):
    return post("/search/docs/_search", body)


def query(body):
    return search(lambda n: {"query": body(n)})


def simple(text):
    return query(lambda n: {"simple_query_string": {"query": text(n), "fields": ["text"]}})


def index(body):
    def ask(server, n):
        server.request("DELETE", "/search/new")
        return server.request("PUT", "/search/new", body(n), JSON)

    return ask


def fields(properties):
    return index(lambda n: {"mappings": {"properties": properties(n)}})


def analysis(sections):
    return index(lambda n: {"settings": {"analysis": sections(n)}})


def flag(rules):
    return put("/experiments/admin/flags/f", lambda n: {"defaultValue": 0, "rules": rules(n)})


def push(columns):
    row = {"id": [1], "text": ["a"], "event_timestamp": [1_700_000_000]}
    return post("/features/push", lambda n: {"push_source_name": "p", "df": row | columns(n)})


def sticky(document):
    plain = {"attributeName": "id", "attributeValue": "u", "assignments": {"e__0": "1"}}
    return post("/experiments/admin/sticky", lambda n: plain | document(n))


def feed(members):
    return post("/feeds/home", lambda n: {"user": "u"} | members(n))


def assembly(params):
    return lambda server, n: create(server, {"steps": KEEP} | params(n))


def step(robot, parameters):
    return assembly(lambda n: {"steps": {"s": {"robot": robot} | parameters(n)}})


def chain_of_prerequisites(server, count):
    def needing(number):
        return {"defaultValue": 0, "rules": [{"parentConditions": [{"id": f"k{number}", "condition": {}}], "force": 1}]}

    flags = {"k0": {"defaultValue": 0}} | {f"k{number + 1}": needing(number) for number in range(count - 1)}
    server.request("PUT", "/experiments/admin/payload", {"features": flags}).ok()
    return server.request("PUT", "/experiments/admin/flags/last", needing(count - 1))


def with_aliases(server, count):
    reply = server.post("/search/_aliases", {"actions": [{"add": {"index": "docs", "aliases": names(count)}}]})
    server.request("DELETE", "/search/docs/_alias/*")
    return reply


def form(boundary, more=b""):
    body = more + parts_of(fields_of({"steps": KEEP})) + FORM_END
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    return body.replace(b"manx-test-boundary", boundary.encode()), headers


def form_with_headers_of(size):
    head = b'\r\nContent-Disposition: form-data; name=""\r\n\r\n'
    return form("b", part("x" * (size - len(head)), ""))


def highlighting(server, size):
    server.request("PUT", "/search/long/_doc/1?refresh=true", {"text": "a".ljust(size)})
    return server.post(
        "/search/long/_search", {"query": {"match": {"text": "a"}}, "highlight": {"fields": {"text": {}}}}
    )


def flags_with(item, count):
    return '{"features":{"f":{"defaultValue":[' + f"{item}," * (count - 1) + item + "]}}}"


KEYWORD = {"type": "keyword"}
COUNT = {"value_count": {"field": "n"}}
# By the first cell of a row: the request that has n of it.
REQUESTS = {
    "Levels of JSON": post(
        "/rank", lambda n: {"ranker": "r", "candidates": {"id": [1]}, "context": {"a": nested(n - 2, lambda x: [x], 1)}}
    ),
    "The body of `/admin/clock`": post("/admin/clock", lambda n: padded({"now": "2024-01-01"}, n)),
    "An event's id": post("/events/s", lambda n: {"event": "a" * n}),
    "A string in a view's key": post("/events/s", lambda n: {"name": "a" * n}),
    "An `Idempotency-Key`": lambda server, n: server.post("/events/s", {"name": "a"}, {"Idempotency-Key": "a" * n}),
    "Cells in a CSV row": lambda server, n: server.post(
        "/events/s", ",".join(["name", *names(n - 1)]) + "\n" + "a," * (n - 1) + "a", {"Content-Type": "text/csv"}
    ),
    "Features in a read": post("/features/matrix", lambda n: {"features": ["v:n"] * n, "entities": {"name": ["a"]}}),
    "Rows times features in a reply, explanations included": post(
        "/features/matrix", lambda n: {"features": ["v:n"] * 1000, "entities": {"name": ["a"] * -(-n // 1000)}}
    ),
    "Columns in a push": push(lambda n: {name: [1] for name in names(n - 3)}),
    "A pushed string or list": push(lambda n: {"text": ["a" * n]}),
    "Lists in the `candidates` of `/rank`": post(
        "/rank", lambda n: {"ranker": "r", "candidates": {name: [1] for name in names(n)}}
    ),
    "A new flag's key": lambda server, n: server.request(
        "PUT", "/experiments/admin/flags/" + "a" * n, {"defaultValue": 0}
    ),
    "Rules in a flag": flag(lambda n: [{"force": 1}] * n),
    "The payload": put("/experiments/admin/flags/large", lambda n: {"defaultValue": "a" * n}),
    "JSON values in a body of flags": put("/experiments/admin/payload", lambda n: flags_with("0", n - 4)),
    "Objects among them": put("/experiments/admin/payload", lambda n: flags_with("{}", n - 3)),
    "A chain of prerequisites": chain_of_prerequisites,
    "A condition's pattern": flag(
        lambda n: [{"condition": {"a": {"$regex": "[".ljust(n - 1, "a") + "]"}}, "force": 1}]
    ),
    "A change's `comment`": lambda server, n: server.request(
        "PUT", "/experiments/admin/flags/f?comment=" + "a" * n, {"defaultValue": 0}
    ),
    "A page of history": lambda server, n: server.get(f"/experiments/admin/history?limit={n}"),
    "The body of OFREP or remote evaluation": post("/experiments/api/eval/key", lambda n: padded({}, n)),
    "The body of `/track`": post("/experiments/track?client_key=key", lambda n: padded([{"event_name": "a"}], n)),
    "A sticky unit's attribute and value, with the two bars": sticky(lambda n: {"attributeValue": "a" * (n - 4)}),
    "Assignments in an imported document": sticky(lambda n: {"assignments": {f"{name}__0": 1 for name in names(n)}}),
    "Aliases": with_aliases,
    "Actions in `_aliases`": post(
        "/search/_aliases", lambda n: {"actions": [{"add": {"index": "docs", "alias": "k0"}}] * n}
    ),
    "The name of an index or an alias": lambda server, n: server.request("PUT", "/search/" + "a" * n),
    "A body with mappings or settings": index(lambda n: padded({}, n)),
    "Fields of an index, objects and subfields included": fields(lambda n: dict.fromkeys(names(n), KEYWORD)),
    "Levels of objects in a mapping": fields(lambda n: {"a." * n + "a": KEYWORD}),
    "A field's dotted name": fields(lambda n: {"a" * n: KEYWORD}),
    "`_meta`": index(lambda n: {"mappings": {"_meta": {"a": "a" * (n - len('{"a":""}'))}}}),
    "Patterns in a date's `format`": fields(lambda n: {"a": {"type": "date", "format": "||".join(["yyyy"] * n)}}),
    "One pattern of a date": fields(lambda n: {"a": {"type": "date", "format": "yyyy".ljust(n, "-")}}),
    "Definitions in a section of `analysis`": analysis(
        lambda n: {"filter": {key: {"type": "lowercase"} for key in names(n)}}
    ),
    "An analyzer's filters": analysis(
        lambda n: {"analyzer": {"a": {"tokenizer": "standard", "filter": ["lowercase"] * n}}}
    ),
    "An action's line": post("/search/other/_bulk", lambda n: '{"index": {}'.ljust(n - 1) + "}\n{}\n"),
    "A batch of a write by query": lambda server, n: server.post(f"/search/docs/_update_by_query?scroll_size={n}", {}),
    "A document's id": lambda server, n: server.request("PUT", "/search/other/_doc/" + "a" * n, {}),
    "A document's levels": post("/search/other/_doc", lambda n: {"a": nested(n - 1, lambda x: [x], 1)}),
    "A term": post("/search/docs/_doc", lambda n: {"tag": "a" * n}),
    "`from` + `size`": search(lambda n: {"from": n - 1, "size": 1}),
    "Names in a query's `fields`": query(lambda n: {"multi_match": {"query": "a", "fields": names(n)}}),
    "Any other list of names in a body": search(
        lambda n: {"highlight": {"pre_tags": ["a"] * n, "post_tags": ["a"], "fields": {}}}
    ),
    "`max_expansions`": query(lambda n: {"fuzzy": {"text": {"value": "a", "max_expansions": n}}}),
    "The text of `simple_query_string`": simple(lambda n: "a".ljust(n)),
    "Its levels of brackets": simple(lambda n: "(" * n + "a" + ")" * n),
    "Its changes between AND and OR": simple(lambda n: "a" + "".join(f" {'+|'[k % 2]} k{k}" for k in range(n + 1))),
    "Sort keys": search(lambda n: {"sort": ["n"] * n}),
    "`_source` patterns": search(lambda n: {"_source": names(n)}),
    "Paths and their keys in `filter_path`": lambda server, n: server.get(
        "/search/docs/_search?filter_path=" + ".".join(["a"] * (n - 1))
    ),
    "Aggregations in a search, at all levels": search(lambda n: {"aggs": dict.fromkeys(names(n), COUNT)}),
    "Buckets in an answer": search(lambda n: {"aggs": {"a": {"range": {"field": "n", "ranges": [{"to": 0}] * n}}}}),
    "Entries in an aggregation's `order`": search(
        lambda n: {"aggs": {"a": {"terms": {"field": "n", "order": [{"_count": "asc"}] * n}}}}
    ),
    "Fields in `highlight`": search(lambda n: {"highlight": {"fields": {name: {} for name in names(n)}}}),
    "A highlight's tag": search(lambda n: {"highlight": {"pre_tags": ["a" * n], "post_tags": ["a"], "fields": {}}}),
    "A highlighted field of a hit": highlighting,
    "Searches in `_msearch`": post("/search/docs/_msearch", lambda n: '{}\n{"size": 0}\n' * n),
    "Documents in `_mget`": post("/search/docs/_mget", lambda n: {"ids": ["x"] * n}),
    "A scroll's body": post("/search/docs/_search?scroll=1s", lambda n: padded({}, n)),
    "The body of `_analyze`": post("/search/_analyze", lambda n: padded({"text": "a"}, n)),
    "Tokens from `_analyze`": post("/search/_analyze", lambda n: {"text": "a " * n}),
    "Changes in one list. Send a larger export in parts": post(
        "/access/changes", lambda n: '{"changes": [' + '{"op":"remove","container":"a"},' * (n - 1) + "{}]}"
    ),
    "A subject's or a container's name": post(
        "/access/changes", lambda n: {"changes": [{"op": "remove", "container": "a" * n}]}
    ),
    "The body of a feed's request": post("/feeds/home", lambda n: padded({"user": "u"}, n)),
    "A feed's `user`": feed(lambda n: {"user": "a" * n}),
    "Fields in `max_per`": feed(lambda n: {"max_per": dict.fromkeys(names(n), 1)}),
    "An Assembly's steps": assembly(lambda n: {"steps": dict.fromkeys(names(n), KEEP["keep"])}),
    "A form's text fields, in all": lambda server, n: create(server, {"steps": KEEP}, fields={"a": "a" * n}),
    "A form's boundary": lambda server, n: server.post("/media/assemblies", *form("b" * n)),
    "The headers of a form's part": lambda server, n: server.post("/media/assemblies", *form_with_headers_of(n)),
    "An Assembly's id": lambda server, n: call(server, "POST", "/assemblies/" + "a" * n, {"steps": KEEP}),
    "Values in an Assembly's `fields`": assembly(lambda n: {"fields": dict.fromkeys(names(n), 1)}),
    "`notify_url`": assembly(lambda n: {"notify_url": "http://127.0.0.1/".ljust(n, "a")}),
    "A step's name": assembly(lambda n: {"steps": {"a" * n: KEEP["keep"]}}),
    "Entries in `use`": step("/file/store", lambda n: {"use": [":original"] * n}),
    "`width` or `height`": step("/image/resize", lambda n: {"width": n}),
    "Captions on a picture": step("/image/resize", lambda n: {"text": [{"text": "a"}] * n}),
    "A caption": step("/image/resize", lambda n: {"text": [{"text": "a" * n}]}),
    "The sigma of `blur`": step("/image/resize", lambda n: {"blur": f"0x{n}"}),
    "A video's thumbnails": step("/video/thumbs", lambda n: {"count": n}),
    "A value in `ffmpeg`": step("/video/encode", lambda n: {"ffmpeg": {"t": "1".rjust(n, "0")}}),
    "Conditions in `accepts` or `declines`": step("/file/filter", lambda n: {"accepts": [[1, "=", 1]] * n}),
    "Ranges of an import": step("/http/import", lambda n: {"url": "http://127.0.0.1/", "range": ["0-1"] * n}),
    "A template, or credentials": lambda server, n: call(
        server, "POST", "/templates", {"name": "t", "template": {"steps": KEEP, "fields": {"a": "a" * n}}}
    ),
    "A template's name": lambda server, n: call(
        server, "POST", "/templates", {"name": "a" * n, "template": {"steps": KEEP}}
    ),
    "`pagesize`": lambda server, n: call(server, "GET", "/assemblies", {"pagesize": n}),
    "`keywords`": lambda server, n: call(server, "GET", "/assemblies", {"keywords": names(n)}),
}
# At the limit these are dear or would call out, or n leaves out a wrapping that counts too.
ONLY_PAST = {
    "The payload",
    "JSON values in a body of flags",
    "Objects among them",
    "Changes in one list. Send a larger export in parts",
    "A form's text fields, in all",
    "`notify_url`",
    "Ranges of an import",
    "A template, or credentials",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limits"), CONFIG, now="2024-01-01", wrapper=MEMORY_CAP) as running:
        properties = {"text": {"type": "text"}, "n": {"type": "long"}} | dict.fromkeys(["tag", *names(9)], KEYWORD)
        running.request("PUT", "/search/docs", {"mappings": {"properties": properties}}).ok()
        assert running.request("PUT", "/search/docs/_doc/1?refresh=true", {"text": "a", "n": 1}).status == 201
        yield running
        running.stop()


@pytest.mark.parametrize("what", REQUESTS)
def test_a_request_may_reach_a_limit_but_not_pass_it(server, what):
    ask, figure = REQUESTS[what], figure_of(what)
    refused = ask(server, figure + 1)
    assert refused.status == int(ROWS[what][2][:3]), refused.text[:500]
    assert names_the_limit(refused.text, what), refused.text[:500]
    assert len(refused.body) < 2000
    taken = server.get("/ready") if what in ONLY_PAST else ask(server, figure)
    assert taken.status in (200, 201), taken.text[:500]


def test_a_routes_own_limit_does_not_blame_the_setting(server):
    for path in ("/feeds/home", "/media/templates"):
        reply = server.post(path, bytes(3 << 20))
        assert reply.status == 413 and "this route's limit" in reply.text


def memory_bytes(server, name):
    return int(re.search(rf"{name}:\s*(\d+) kB", Path(f"/proc/{server.process.pid}/status").read_text())[1]) << 10


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's memory is not the server's")
@pytest.mark.parametrize(
    ("method", "path", "outline", "item"),
    [
        ("POST", "/search/docs/_search", '{"sort": [%s]}', '"n"'),
        ("POST", "/search/docs/_search", '{"_source": [%s]}', '"n"'),
        ("POST", "/search/docs/_search", '{"query": {"multi_match": {"query": "a", "fields": [%s]}}}', '"n"'),
        ("PUT", "/experiments/admin/flags/f", '{"rules": [{"force": 1, "condition": {"$or": [%s]}}]}', "{}"),
    ],
)
def test_a_list_far_past_its_limit_is_refused_before_it_is_copied(server, method, path, outline, item):
    body = outline % ",".join([item] * 2_500_000)
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Starts the peak afresh.
    before = memory_bytes(server, "VmHWM")
    assert server.request(method, path, body, JSON).status in (400, 413)
    # The parser's own tables take up to 14 times the text.
    assert memory_bytes(server, "VmHWM") - before < 16 * len(body)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer ends the process when memory runs out")
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_that_memory_cannot_hold_is_refused(serve, chunked):
    server = serve(CONFIG, threads=1)
    limit = ["prlimit", f"--pid={server.process.pid}"]
    subprocess.run([*limit, f"--data={memory_bytes(server, 'VmData') + (32 << 20)}:"], check=True)
    body = bytes(60 << 20)
    reply = server.post("/events/s", iter([body]) if chunked else body)
    assert reply.status == 503 and "no memory left" in reply.text
    subprocess.run([*limit, "--data=unlimited:"], check=True)
    assert server.post("/events/s", {"name": "a"}).ok()["accepted"] == 1


def stream(count=1, **views):
    return {"streams": {"s": {"fields": dict.fromkeys(names(count), "int")}}, "views": views}


def view(features, key=1):
    return stream(9, v={"stream": "s", "key": names(key), "features": features})


def scored(expression):
    return {"rankers": {"r": {"score": expression}}}


# By the first cell of a row: the configuration that has n of it.
CONFIGURATIONS = {
    "The configuration file": lambda n: "{}".ljust(n),
    "A stream's name": lambda n: {"streams": {"a" * n: {"fields": {"a": "int"}}}},
    "A stream's fields": stream,
    "Parts of a view's key": lambda n: view({"n": {"agg": "count"}}, key=n),
    "A view's features": lambda n: view({key: {"agg": "count"} for key in names(n)}),
    "A pushed view's values": lambda n: {
        "views": {"p": {"key": {"id": "int"}, "values": dict.fromkeys(names(n), "int")}}
    },
    "A pushed view's name": lambda n: {"views": {"a" * n: {"key": {"id": "int"}, "values": {"a": "int"}}}},
    "`n` of `last_n`": lambda n: view({"a": {"agg": "last_n", "of": "k1", "n": n}}),
    "An expression": lambda n: scored("1".ljust(n - 2) + "+1"),
    "An expression's levels; `a + b + c` is one": lambda n: scored("(" * n + "1" + ")" * n),
    "A client key": lambda n: {"experiments": {"client_keys": {"a" * n: {}}}},
    "Metrics of experiments": lambda n: {
        "experiments": {"metrics": {key: {"event": "a", "agg": "any"} for key in names(n)}}
    },
    "A feed's `candidates`": lambda n: scored("1") | {"feeds": {"f": {"index": "a", "ranker": "r", "candidates": n}}},
}


@pytest.mark.parametrize("what", CONFIGURATIONS)
def test_a_configuration_may_reach_a_limit_but_not_pass_it(tmp_path, what):
    def check(n):
        config = CONFIGURATIONS[what](n)
        (tmp_path / "manx.yaml").write_text(config if isinstance(config, str) else json.dumps(config, indent=1))
        command = [*MEMORY_CAP, MANX, "check", "--config", tmp_path / "manx.yaml"]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    taken, refused = check(figure_of(what)), check(figure_of(what) + 1)
    assert taken.returncode == 0, taken.stderr
    assert refused.returncode == 1 and names_the_limit(refused.stderr, what), refused.stderr
