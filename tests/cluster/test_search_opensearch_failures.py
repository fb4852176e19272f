"""Search on a real OpenSearch that fails, refuses, or is changed meanwhile."""

import base64
import itertools
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import feed_app
import pytest
import requests
from access_model import bulk, change
from assemblies import results
from backends import with_cluster
from harness import Server, wait_until
from opensearch_nodes import ANN, Proxy, create, search, two_folders, with_posts
from search_reads import NDJSON, UNRESTRICTED, fault, grant, ids, lines, user


def test_the_post_check_withholds_what_the_filter_let_through(search_node, proxy):
    server = with_posts(two_folders(search_node(feed_app.config(), url=proxy.site.url)))
    proxy.before = lambda body: body | {"query": {"match_all": {}}}
    for reply in (search(server, {"_source": False}), feed_app.ask(server, "8")):
        assert reply.status == 503 and "check of permissions" in reply.text
    assert server.metric("manx_opensearch_post_check_failures_total") == 2


def test_a_revoke_during_a_search_holds_for_its_total_too(search_node, proxy):
    server = two_folders(search_node(url=proxy.site.url))
    change(server, grant("user:ann", "b"))

    def revoke(answer):
        change(server, grant("user:ann", "b", "revoke"))
        return answer

    proxy.after = revoke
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
def test_a_part_is_never_passed_off_as_the_answer(search_node, proxy, damage):
    server = with_posts(search_node(feed_app.config(), url=proxy.site.url))
    proxy.after = lambda answer: answer | damage
    assert search(server, index="posts").status == feed_app.ask(server).status == 503
    assert server.get("/search/posts/_count", ANN).status == 503
    assert server.post("/search/posts/_delete_by_query", {"query": {"match_all": {}}}, UNRESTRICTED).status == 503
    assert server.post("/search/posts/_msearch", lines({}, {}), NDJSON | ANN).ok()["responses"][0]["status"] == 503


def test_a_shard_that_opensearch_cannot_place_is_reported(search_node, opensearch_server, section):
    server, prefix = search_node(), section["opensearch"]["prefix"]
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


def test_a_scroll_page_that_is_tried_again_starts_at_the_same_hit(search_node, proxy):
    server, other = search_node("limits: {body_bytes_max: 2000}", url=proxy.site.url), search_node()
    for n in range(6):
        bulk(server, "docs", [(str(n), {"t": "x" * (1200 if n in (2, 3) else 1)})])
    page = server.post("/search/docs/_search?scroll=1m&size=2&sort=_doc", {}).ok()

    def change_the_catalog(answer):
        other.request("PUT", "/search/other")
        return answer

    proxy.after = change_the_catalog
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
def test_a_change_of_the_mapping_undoes_no_other(search_node, proxy, path, body):
    server, other = search_node(url=proxy.site.url), search_node()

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
            requests.put(proxy.url + request.path, json=mapping(2, "strict")).raise_for_status()
        return proxy.answer(request)

    proxy.site.answer = overtake
    assert server.request("PUT", f"/search/docs/{path}", body).status in (200, 201)
    assert other.get("/search/docs/_mapping").ok()["docs"]["mappings"] == mapping(2, "strict", new={"type": "long"})


def test_a_field_that_opensearch_refuses_fails_only_its_documents(search_node):
    server = search_node()
    documents = [{"_doc_count": 1, "a": 1}, {"a": "text"}, {"_feature": "x"}, {"b": 1}, {"_feature": "y"}, {"b": "x"}]
    documents += [{"_data_stream_timestamp": 1}, {}]
    body = lines(*(line for n, each in enumerate(documents) for line in ({"index": {"_id": str(n)}}, each)))
    items = [item["index"] for item in server.post("/search/docs/_bulk", body, NDJSON).ok()["items"]]
    assert [item["status"] for item in items] == [400, 201, 400, 201, 400, 400, 400, 201]
    assert "_feature" in items[4]["error"]["reason"]
    assert server.get("/search/docs/_mapping").ok()["docs"]["mappings"]["properties"].keys() == {"a", "b"}


def test_an_index_that_manx_cannot_read_back_is_a_503_and_can_be_deleted(search_node, opensearch_server, section):
    first, prefix = two_folders(search_node()), section["opensearch"]["prefix"]
    create(first, "docs2")
    first.request("PUT", "/search/docs*/_alias/all").ok()
    requests.put(f"{opensearch_server.url}/{prefix}docs/_settings", json={"refresh_interval": "30S"}).raise_for_status()
    server = search_node(feed_app.config(index="docs", sort=None))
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


def test_a_scroll_shows_nothing_hidden_once_its_index_cannot_be_read_back(search_node, opensearch_server, section):
    page = two_folders(search_node()).post("/search/docs/_search?scroll=1m&size=3&sort=_doc", {}, ANN).ok()
    url = f"{opensearch_server.url}/{section['opensearch']['prefix']}docs/_settings"
    requests.put(url, json={"refresh_interval": "30S"}).raise_for_status()
    server = search_node()
    for headers in (ANN, user("bob")):
        reply = server.post("/search/_search/scroll", {"scroll_id": page["_scroll_id"]}, headers)
        assert reply.status == 503 and "30S" in reply.text, reply.text


def test_a_hanging_opensearch_holds_up_no_other_service(search_node, proxy):
    server, released = with_posts(search_node(feed_app.config(), url=proxy.site.url)), threading.Event()
    proxy.after = lambda answer: released.wait() and answer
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


def test_a_node_that_knew_an_open_index_never_serves_its_protected_successor(search_node):
    writer, stale = search_node(), search_node(feed_app.config(index="docs", sort=None))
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


def test_the_login_goes_over_tls_to_a_trusted_server_only(search_node, opensearch_server, certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.with_name("both.pem"))
    proxy, login = Proxy(opensearch_server.url, tls), "Basic " + base64.b64encode(b"manx:hunter2").decode()
    proxy.site.answer = lambda request: proxy.answer(request) if request.headers["Authorization"] == login else 401
    with closing(proxy.site):
        settings = {"url": f"https://127.0.0.1:{proxy.site.port}", "username": "manx", "password": "hunter2"}
        untrusted = search(search_node(**settings))
        assert (untrusted.status, "certificate" in untrusted.text, proxy.site.requests) == (503, True, [])
        settings["ca"] = str(certificate)
        assert len(ids(search(two_folders(search_node(**settings))).ok())) == 6
        refused = search(search_node(**settings | {"password": "other"}))
        assert (refused.status, "login" in refused.text) == (503, True)


def test_the_robot_waits_for_opensearch(search_node, proxy):
    server = search_node(url=proxy.site.url)
    create(server)
    refusals = iter([503] * 3)
    proxy.site.answer = lambda request: (
        (request.path.endswith("_bulk") and next(refusals, None)) or proxy.answer(request)
    )
    step = {"robot": "/search/index", "use": ":original", "index": "docs", "id": "up", "container": "a"}
    results(server, {"find": step}, ("a.txt", b"text"))
    assert list(refusals) == [] and ids(search(server, headers=UNRESTRICTED).ok()) == ["up"]


def test_a_frozen_opensearch_is_a_time_out_and_a_missing_one_stops_no_start(search_node, opensearch_server):
    two_folders(search_node())
    with opensearch_server.frozen():
        server = search_node(timeout="300ms", username="manx", password="hunter2")
        reply = search(server, headers=UNRESTRICTED)
        assert fault(reply)[0] == 503 and "timed out" in reply.text
    wait_until(lambda: search(server, headers=UNRESTRICTED).status == 200)
    assert "hunter2" not in server.log + reply.text + server.get("/metrics").text


def test_a_kill_of_opensearch_under_load_loses_nothing_and_shows_nothing_hidden(search_node, opensearch_server):
    nodes = [search_node(timeout="5s"), search_node(timeout="5s")]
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
