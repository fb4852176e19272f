"""Search on a real OpenSearch: what is sent to it, what hidden documents may not change, and its failures."""

import base64
import itertools
import json
import random
import re
import ssl
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import feed_app
import pytest
import random_searches
import requests
from access_model import bulk, change, protected
from assemblies import results
from backends import with_cluster
from harness import Server, wait_until
from mock_site import Site
from search_reads import NDJSON, UNRESTRICTED, fault, grant, ids, lines, user

ANN = user("ann")
FIELDS = {"body": {"type": "text"}, "tag": {"type": "keyword"}, "n": {"type": "integer"}}


class Relay:
    """Stands between Manx and OpenSearch. `before` may change a search's JSON, and `after` its answer's."""

    def __init__(self, url, tls=None):
        self.url = url
        self.before = self.after = lambda value: value
        self.site = Site(self.answer, tls=tls)

    def answer(self, request):
        is_search = request.path.endswith("/_search")
        body = json.dumps(self.before(json.loads(request.body))) if is_search else request.body
        headers = {"Content-Type": "application/json"}
        reply = requests.request(
            request.method, self.url + request.path, params=request.query, data=body, headers=headers
        )
        return reply.status_code, json.dumps(self.after(reply.json())).encode() if is_search else reply.content

    def searches(self):
        return [request for request in self.site.requests if request.path.endswith("/_search")]


@pytest.fixture
def node(tmp_path, section):
    """Starts a node of one installation. Each has its own grants."""
    with ExitStack() as stack:

        def start(config="", **settings):
            cluster = {"opensearch": section["opensearch"] | settings}
            return stack.enter_context(Server(tmp_path / uuid.uuid4().hex, with_cluster(config, cluster)))

        yield start


@pytest.fixture
def relay(opensearch_server):
    made = Relay(opensearch_server.url)
    with closing(made.site):
        yield made


def create(server, name="docs", fields=FIELDS, **settings):
    server.request("PUT", f"/search/{name}", protected(fields, scoring="global") | {"settings": settings}).ok()


def two_folders(server, **settings):
    create(server, **settings)
    bulk(server, "docs", [(f"{folder}{n}", {"folder": folder, "n": n}) for folder in "ab" for n in range(6)])
    change(server, grant("user:ann", "a"))
    return server


def with_posts(server):
    return feed_app.fill(server, scoring="global")


def search(server, body=None, headers=ANN, index="docs"):
    return server.post(f"/search/{index}/_search", body or {}, headers)


def test_private_scoring_is_refused_with_its_reason(node):
    reply = node().request("PUT", "/search/docs", protected(FIELDS))
    assert reply.status == 400 and '\\"scoring\\": \\"global\\"' in reply.text and "whole index" in reply.text


def test_answers_are_those_of_the_embedded_engine(node, tmp_path):
    rng, folders = random.Random(1), [f"c-{letter}" for letter in "bcdf"]
    documents = [(str(n), random_searches.document(rng, folders)) for n in range(300)]
    # A limit on expansions means something else here.
    texts = (json.dumps(random_searches.search(rng, folders, list(dict(documents)))) for _ in range(300))
    searches = [json.loads(re.sub(r'"max_expansions": \d+', '"max_expansions": 100', text)) for text in texts]
    with Server(tmp_path / "embedded") as embedded:
        answers = []
        for server in (embedded, node()):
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


def test_thousands_of_hidden_terms_crowd_out_no_visible_one(node):
    server = node()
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


def test_empty_buckets_cannot_exhaust_opensearch(node):
    server = node()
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


def test_the_post_check_reads_a_container_in_every_form_that_opensearch_does(node):
    server = node()
    definition = protected({"in": {"properties": {"f": {"type": "keyword"}}}}, container_field="in.f", scoring="global")
    server.request("PUT", "/search/docs", definition).ok()
    names = ['é"\\\n', "7", "true", "1.10"]
    forms = [{"in": {"f": names[0]}}, {"in.f": 7}, {"in": [{}, {"f": [None, ["x", True]]}]}, {"in.f": "1.10"}]
    bulk(server, "docs", [*((str(n), form) for n, form in enumerate(forms)), ("other", {"f": "7", "in": {"g": 7}})])
    change(server, *(grant("user:ann", name) for name in names))
    assert ids(search(server).ok()) == ["0", "1", "2", "3"]
    refused = server.request("PUT", "/search/docs/_doc/4", '{"in": {"f": 1.10}}', NDJSON)
    assert refused.status == 400 and "must be a string" in refused.text


def test_dates_formats_and_orders_of_buckets_are_those_of_the_embedded_engine(node, tmp_path):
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
        servers = (embedded, node())
        for server in servers:
            create(server, fields=fields)
            bulk(server, "docs", documents)
            change(server, grant("user:ann", "a"))
        for each, query in itertools.product(asked, [{"match_all": {}}, {"range": {"price": {"gt": 0.1}}}]):
            body = {"query": query, "aggs": {"a": each}}
            expected, answer = (search(server, body).ok()["aggregations"] for server in servers)
            assert answer == expected, body


def test_70000_containers_are_split_and_the_connection_is_kept(node, relay):
    server = node(url=relay.site.url)
    create(server)
    names = sorted(f"f{number}" for number in range(70_000))
    visible = [names[0], names[65_535], names[65_536], names[-1]]
    bulk(server, "docs", [(name, {"folder": name}) for name in [*visible, "hidden"]])
    for start in range(0, len(names), 10_000):
        change(server, *(grant("user:ann", name) for name in names[start : start + 10_000]))
    for _ in range(3):
        assert ids(search(server, {"query": {"simple_query_string": {"query": "f* | hid*"}}}).ok()) == visible
    sent = relay.searches()[-1].body
    (split,) = json.loads(sent)["query"]["bool"]["filter"]
    assert [part["terms"]["folder"] for part in split["bool"]["should"]] == [names[:65_536], names[65_536:]]
    assert b"simple_query_string" not in sent
    assert len({request.client_port for request in relay.site.requests}) == 1


def test_times_are_reported_apart(node, relay):
    server = with_posts(node(feed_app.config(), url=relay.site.url))
    relay.after = lambda answer: answer | {"took": 7000}
    for reply in (search(server, index="posts"), feed_app.ask(server)):
        times = dict(re.findall(r"(\w+);dur=([\d.]+)", reply.headers["Server-Timing"]))
        assert times["took"] == "7000" and {"permissions", "opensearch", "post_check"} <= times.keys()
    assert server.metric('manx_opensearch_search_seconds_sum{part="took"}') == pytest.approx(14, rel=0.01)
    assert server.metric('manx_opensearch_search_seconds_count{part="post_check"}') == 2
    assert server.metric('manx_search_phase_seconds_count{phase="permissions"}') == 1


def test_the_post_check_withholds_what_the_filter_let_through(node, relay):
    server = with_posts(two_folders(node(feed_app.config(), url=relay.site.url)))
    relay.before = lambda body: body | {"query": {"match_all": {}}}
    for reply in (search(server, {"_source": False}), feed_app.ask(server, "8")):
        assert reply.status == 503 and "check of permissions" in reply.text
    assert server.metric("manx_opensearch_post_check_failures_total") == 2


def test_a_revoke_during_a_search_holds_for_its_total_too(node, relay):
    server = two_folders(node(url=relay.site.url))
    change(server, grant("user:ann", "b"))

    def revoke(answer):
        change(server, grant("user:ann", "b", "revoke"))
        return answer

    relay.after = revoke
    assert search(server, {"size": 0}).ok()["hits"]["total"]["value"] == 6


@pytest.mark.parametrize(
    "damage",
    [
        {"timed_out": True},
        {"_shards": {"total": 2, "successful": 1, "failed": 1, "failures": [{"reason": {"type": "io_exception"}}]}},
        {"_shards": {"total": 2, "successful": 1, "failed": 0}},
        {"hits": None},
    ],
    ids=["time-out", "failed shard", "missing shard", "no hits"],
)
def test_a_part_is_never_passed_off_as_the_answer(node, relay, damage):
    server = with_posts(node(feed_app.config(), url=relay.site.url))
    relay.after = lambda answer: answer | damage
    assert search(server, index="posts").status == feed_app.ask(server).status == 503
    assert server.get("/search/posts/_count", ANN).status == 503
    assert server.post("/search/posts/_delete_by_query", {"query": {"match_all": {}}}, UNRESTRICTED).status == 503
    assert server.post("/search/posts/_msearch", lines({}, {}), NDJSON | ANN).ok()["responses"][0]["status"] == 503


def test_a_shard_that_opensearch_cannot_place_is_reported(node, opensearch_server, section):
    server, prefix = node(), section["opensearch"]["prefix"]
    create(server)
    # The same index again, with room on the node for one of its two shards.
    url = f"{opensearch_server.url}/{prefix}docs"
    (described,) = requests.get(url).json().values()
    requests.delete(url).raise_for_status()
    settings = {"number_of_shards": 2, "number_of_replicas": 0, "routing.allocation.total_shards_per_node": 1}
    requests.put(f"{url}?wait_for_active_shards=0", json=described | {"settings": settings}).raise_for_status()
    wait_until(lambda: server.get("/search/_cluster/health").ok()["active_shards"] == 1)

    for reply in (search(server), server.post("/search/docs/_search?scroll=1m", {}, ANN)):
        assert reply.status == 503 and "shard" in reply.text and prefix not in reply.text, reply.text
    health = server.get("/search/_cluster/health?wait_for_status=yellow&timeout=1ms")
    assert (health.status, health.json()["status"]) == (408, "red")
    assert server.get("/search/_cat/indices").text.startswith("red")


def test_a_scroll_over_several_shards_goes_on_at_any_node(node):
    nodes = [node(), node()]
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


def test_a_scroll_page_that_is_tried_again_starts_at_the_same_hit(node, relay):
    server, other = node("limits: {body_bytes_max: 2000}", url=relay.site.url), node()
    for n in range(6):
        bulk(server, "docs", [(str(n), {"t": "x" * (1200 if n in (2, 3) else 1)})])
    page = server.post("/search/docs/_search?scroll=1m&size=2&sort=_doc", {}).ok()

    def change_the_catalog(answer):
        other.request("PUT", "/search/other")
        return answer

    relay.after = change_the_catalog
    reply = server.post("/search/_search/scroll", {"scroll_id": page["_scroll_id"]})
    assert reply.status in (400, 413) and "2000" in reply.text, reply.text


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("_doc/1", {"o": {"new": 1}}),
        ("_mapping", {"properties": {"o.new": {"type": "long"}, "t": {"type": "text"}}}),
    ],
    ids=["write", "mapping"],
)
def test_a_change_of_the_mapping_undoes_no_other(node, relay, path, body):
    server, other = node(url=relay.site.url), node()

    def mapping(number, dynamic, **more):
        fields = {"o": {"dynamic": dynamic, "properties": {"n": {"type": "long"}} | more}}
        fields["off"] = {"type": "object", "enabled": False}
        fields["t"] = {"type": "text", "fields": {"k": {"type": "keyword", "ignore_above": number}}}
        return {"_meta": {"v": number}, "dynamic": dynamic, "date_detection": number == 1, "properties": fields}

    server.request("PUT", "/search/docs", {"mappings": mapping(1, "true")}).ok()
    tokens = []

    def overtake(request):
        """The other change comes after Manx has read the mapping, but has not yet replaced the token."""
        if request.path.endswith("/_mapping") and not tokens:
            tokens.append(request.path)
            requests.put(relay.url + request.path, json=mapping(2, "strict")).raise_for_status()
        return relay.answer(request)

    relay.site.answer = overtake
    assert server.request("PUT", f"/search/docs/{path}", body).status in (200, 201)
    assert other.get("/search/docs/_mapping").ok()["docs"]["mappings"] == mapping(2, "strict", new={"type": "long"})


def test_a_field_that_opensearch_refuses_fails_only_its_documents(node):
    server = node()
    documents = [{"_doc_count": 1, "a": 1}, {"a": "text"}, {"_feature": "x"}, {"b": 1}, {"_feature": "y"}, {"b": "x"}]
    documents += [{"_data_stream_timestamp": 1}, {}]
    body = lines(*(line for n, each in enumerate(documents) for line in ({"index": {"_id": str(n)}}, each)))
    items = [item["index"] for item in server.post("/search/docs/_bulk", body, NDJSON).ok()["items"]]
    assert [item["status"] for item in items] == [400, 201, 400, 201, 400, 400, 400, 201]
    assert "_feature" in items[4]["error"]["reason"]
    assert server.get("/search/docs/_mapping").ok()["docs"]["mappings"]["properties"].keys() == {"a", "b"}


def test_an_index_that_manx_cannot_read_back_is_a_503_and_can_be_deleted(node, opensearch_server, section):
    first, prefix = two_folders(node()), section["opensearch"]["prefix"]
    create(first, "docs2")
    first.request("PUT", "/search/docs*/_alias/all").ok()
    requests.put(f"{opensearch_server.url}/{prefix}docs/_settings", json={"refresh_interval": "30S"}).raise_for_status()
    server = node(feed_app.config(index="docs", sort=None))
    paths = [
        "all/_count",
        "do*/_search",
        "docs/_search?scroll=1m",
        "docs/_doc/a1",
        "docs",
        "all/_stats",
        "all/_refresh",
    ]
    replies = [server.get(f"/search/{path}", UNRESTRICTED) for path in paths]
    replies += [search(server), feed_app.ask(server), server.request("PUT", "/search/docs/_doc/1", {})]
    replies.append(server.post("/search/docs/_update_by_query", {}, UNRESTRICTED))
    assert [reply.text for reply in replies if reply.status != 503 or "30S" not in reply.text] == []
    assert server.get("/search/_cat/indices").text.startswith("red")
    search(server, index="docs2").ok()
    first.request("DELETE", "/search/docs").ok()
    search(server, index="all").ok()

    template = f"{opensearch_server.url}/_index_template/{prefix}made"
    rules = [{"s": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}]
    definition = {"index_patterns": [f"{prefix}made"], "template": {"mappings": {"dynamic_templates": rules}}}
    requests.put(template, json=definition).raise_for_status()
    reply = server.request("PUT", "/search/made")
    requests.delete(template).raise_for_status()
    assert reply.status == 503 and "dynamic_templates" in reply.text
    server.request("DELETE", "/search/made").ok()
    server.request("PUT", "/search/made").ok()


def test_a_feed_reads_documents_that_a_later_mapping_would_refuse(node, tmp_path):
    config = 'rankers: {r: {score: "doc.n"}}\nfeeds: {home: {index: docs, ranker: r}}\n'
    extras = [{"a": "x"}, {"a": {"b": 1}}, {"a.b": 2}, {"o": 3}, {"k": "x" * 40_000}, {"u": 1}, {"u": "x", "v.w": 1}]
    later = {"a": {"type": "long"}, "o": {"type": "object"}, "k": {"type": "keyword"}}
    with Server(tmp_path / "embedded", config) as embedded:
        for server in (embedded, node(config)):
            mappings = {"dynamic": False, "properties": {"n": {"type": "long"}}}
            server.request("PUT", "/search/docs", {"mappings": mappings}).ok()
            bulk(server, "docs", [(str(n), extra | {"n": n}) for n, extra in enumerate(extras)])
            for changed in ({"dynamic": True}, {"dynamic": "strict"}, {"properties": later}):
                server.request("PUT", "/search/docs/_mapping", changed).ok()
                assert feed_app.shown(server) == [6, 5, 4, 3, 2, 1, 0]


def test_a_hanging_opensearch_holds_up_no_other_service(node, relay):
    server, released = with_posts(node(feed_app.config(), url=relay.site.url)), threading.Event()
    relay.after = lambda answer: released.wait() and answer
    threads = int(server.metric('manx_pool_threads{pool="search_read"}'))
    reads = [lambda: search(server, index="posts"), lambda: feed_app.ask(server)]
    with ThreadPoolExecutor(threads) as pool:
        try:
            waiting = [pool.submit(reads[n % 2]) for n in range(threads)]
            wait_until(lambda: server.metric('manx_pool_busy{pool="search_read"}') == threads)
            feed_app.like(server, 7, *range(20_000))
            assert not any(each.done() for each in waiting)
        finally:
            released.set()
    assert {each.result().status for each in waiting} == {200}


def test_a_node_that_knew_an_open_index_never_serves_its_protected_successor(node):
    writer, stale = node(), node(feed_app.config(index="docs", sort=None))
    reads = [
        lambda: stale.get("/search/docs/_search"),
        lambda: stale.get("/search/docs/_count"),
        lambda: stale.get("/search/docs/_doc/1"),
        lambda: stale.post("/search/docs/_mget", {"ids": ["1"]}),
        lambda: stale.get("/search/docs/_search?scroll=1m"),
        lambda: stale.get("/search/docs/_stats"),
        lambda: feed_app.ask(stale),
    ]
    for read in reads:
        writer.request("PUT", "/search/docs").ok()
        stale.get("/search/docs/_count").ok()
        writer.request("DELETE", "/search/docs").ok()
        create(writer)
        bulk(writer, "docs", [("1", {"folder": "secret"})])
        reply = read()
        assert reply.status == 403 or reply.ok()["items"] == []
        writer.request("DELETE", "/search/docs").ok()


def test_the_prefix_never_shows_and_another_installation_is_apart(node, section):
    server, prefix = two_folders(node()), section["opensearch"]["prefix"]
    server.request("PUT", "/search/docs/_alias/live").ok()
    paths = ["_search", "_all", "_alias", "_stats", "_cat/indices", "_cluster/health", "live/_doc/a1", "absent/_doc/1"]
    replies = [server.get(f"/search/{path}", UNRESTRICTED) for path in paths]
    replies += [
        server.request("PUT", "/search/docs/_create/a1", {}),
        server.post("/search/docs/_update/no", {"doc": {}}),
    ]
    replies.append(server.post("/search/_mget", {"docs": [{"_index": "_catalog", "_id": "1"}]}))
    assert [reply.text for reply in replies if prefix[:-1] in reply.text] == []
    assert node(prefix=f"{prefix}more-").get("/search/_all").ok() == {}


def test_the_login_goes_over_tls_to_a_trusted_server_only(node, opensearch_server, certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.with_name("both.pem"))
    relay, login = Relay(opensearch_server.url, tls), "Basic " + base64.b64encode(b"manx:hunter2").decode()
    relay.site.answer = lambda request: relay.answer(request) if request.headers["Authorization"] == login else 401
    with closing(relay.site):
        settings = {"url": f"https://127.0.0.1:{relay.site.port}", "username": "manx", "password": "hunter2"}
        untrusted = search(node(**settings))
        assert (untrusted.status, "certificate" in untrusted.text, relay.site.requests) == (503, True, [])
        settings["ca"] = str(certificate)
        assert len(ids(search(two_folders(node(**settings))).ok())) == 6
        refused = search(node(**settings | {"password": "other"}))
        assert (refused.status, "login" in refused.text) == (503, True)


def test_the_robot_waits_for_opensearch(node, relay):
    server = node(url=relay.site.url)
    create(server)
    refusals = iter([503] * 3)
    relay.site.answer = lambda request: (
        (request.path.endswith("_bulk") and next(refusals, None)) or relay.answer(request)
    )
    step = {"robot": "/search/index", "use": ":original", "index": "docs", "id": "up", "container": "a"}
    results(server, {"find": step}, ("a.txt", b"text"))
    assert list(refusals) == [] and ids(search(server, headers=UNRESTRICTED).ok()) == ["up"]


def test_a_frozen_opensearch_is_a_time_out_and_a_missing_one_stops_no_start(node, opensearch_server):
    two_folders(node())
    with opensearch_server.frozen():
        server = node(timeout="300ms", username="manx", password="hunter2")
        reply = search(server, headers=UNRESTRICTED)
        assert fault(reply)[0] == 503 and "timed out" in reply.text
    wait_until(lambda: search(server, headers=UNRESTRICTED).status == 200)
    assert "hunter2" not in server.log + reply.text + server.get("/metrics").text


def test_a_kill_of_opensearch_under_load_loses_nothing_and_shows_nothing_hidden(node, opensearch_server):
    nodes = [node(timeout="5s"), node(timeout="5s")]
    two_folders(nodes[0], number_of_shards=2)
    change(nodes[1], grant("user:ann", "a"))
    done, acknowledged, statuses = threading.Event(), [], []

    def write(server, name):
        for number in itertools.takewhile(lambda _: not done.wait(0.02), itertools.count()):
            key = f"{'ab'[number % 2]}-{name}-{number}"
            reply = server.request("PUT", f"/search/docs/_doc/{key}", {"folder": key[0], "n": number})
            assert reply.status in (201, 503), reply.text
            if reply.status == 201:
                acknowledged.append(key)

    def read(server):
        body = {"sort": {"n": "desc"}, "aggs": {"folders": {"terms": {"field": "folder", "min_doc_count": 0}}}}
        while not done.wait(0.02):
            reply = search(server, body)
            statuses.append(reply.status)
            if reply.status != 503:
                answer = reply.ok()
                assert {key[0] for key in ids(answer)} == {"a"} and answer["hits"]["total"]["value"] >= 6
                assert [bucket["key"] for bucket in answer["aggregations"]["folders"]["buckets"]] == ["a"]

    def await_progress():
        count = len(acknowledged) + 20
        wait_until(lambda: (len(acknowledged) > count and statuses[-1:] == [200]) or any(job.done() for job in jobs))

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(write, server, name) for name, server in enumerate(nodes)]
        jobs += [pool.submit(read, server) for server in nodes]
        try:
            await_progress()
            with opensearch_server.down():
                wait_until(lambda: 503 in statuses)
            await_progress()
        finally:
            done.set()
    for job in jobs:
        job.result()
    stored = nodes[1].post("/search/docs/_mget", {"ids": acknowledged}, UNRESTRICTED).ok()["docs"]
    assert [each["_id"] for each in stored if not each["found"]] == []


def test_a_node_without_a_lease_answers_503(tmp_path, backends, section):
    cluster = section | backends.section("postgres")
    with Server(tmp_path, with_cluster(feed_app.config(), cluster)) as server:
        with_posts(server)
        reads = [lambda: search(server, index="posts"), lambda: server.get("/search/posts/_doc/1", ANN)]
        reads += [lambda: server.post("/search/posts/_mget", {"ids": ["1"]}, ANN), lambda: feed_app.ask(server)]
        assert [read().status for read in reads] == [200] * 4
        with backends.postgres.frozen():
            wait_until(lambda: reads[0]().status == 503)
            assert [read().status for read in reads] == [503] * 4
            search(server, index="posts", headers=UNRESTRICTED).ok()
        wait_until(lambda: reads[0]().status == 200)
