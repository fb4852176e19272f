"""The rest of the feature store's API, on a cluster."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import feast_grpc
import pytest
import yaml
from certificates import Certificate
from feature_reads import values
from harness import ROOT, run_manx
from nodes import Question, eventually

NOW = 1_700_000_000
TWO = ["serve,writer"] * 2
CONFIG = """
streams:
  plays: {time: at, id: uid, fields: {user: string, post: int, creator: int, seconds: float}}
views:
  post:
    stream: plays
    key: [post]
    features:
      plays: {agg: count, windows: [1h, 1d, all]}
      fans: {agg: distinct, of: user, windows: [1d]}
      median: {agg: quantile, q: 0.5, of: seconds, windows: [all]}
      heat: {agg: decayed_sum, of: seconds, half_life: 1h}
  taste:
    stream: plays
    key: [user, creator]
    features:
      seconds: {agg: sum, of: seconds, windows: [1h, all]}
      posts: {agg: last_n, n: 3, of: post, windows: [all]}
  profile: {key: {user: string}, ttl: 1d, values: {age: int, tags: "list<string>"}}
rankers:
  mixed: {score: "post.plays_1h + post.heat + taste.seconds_all * candidate.boost + coalesce(profile.age, 0)"}
"""
USERS = ["ann", "bob", "cy"]


def plays(count):
    chance = random.Random(count)
    return [
        {
            "at": NOW - 1 - 3 * number,
            "user": chance.choice(USERS),
            "post": (post := chance.randrange(200)),
            "creator": post % 7,
            "seconds": chance.randrange(100) / 4,
        }
        for number in range(count)
    ]


def questions(judge):
    posts = list(range(210))
    candidates = {"post": posts, "creator": [post % 7 for post in posts], "boost": [post % 3 or None for post in posts]}
    return [
        Question.of_view(judge, "post", post=posts),
        Question.of_view(judge, "taste", user=USERS * 7, creator=list(range(7)) * 3),
        Question.of_view(judge, "profile", user=USERS),
        Question(judge, "/rank", {"ranker": "mixed", "context": {"user": "ann"}, "candidates": candidates, "top": 180}),
    ]


def test_writes_erasures_and_the_passing_of_time_give_the_embedded_answers(cluster, serve):
    judge = serve(CONFIG, now=str(NOW))
    with cluster(CONFIG, TWO, str(NOW)).running() as nodes:
        events = plays(3000)
        for server in (judge, *nodes.nodes):
            # Repeats: of a request, and of ids.
            server.post("/events/plays", events[:2900], {"Idempotency-Key": "first"}).ok()
            server.post("/events/plays", [event | {"uid": event["at"]} for event in events[2900:]]).ok()
            rows = {"user": ["ann", "bob"], "age": [30, None], "tags": [["a"], []], "event_timestamp": [NOW - 5] * 2}
            assert server.post("/features/push", {"push_source_name": "profile", "df": rows}).status == 200
        nodes.await_readers()
        nodes.assert_answers(*questions(judge))
        assert nodes.total('manx_kafka_duplicates_total{stream="plays"}') >= 3000

        wrong = {
            "ranker": "mixed",
            "context": {"user": "ann"},
            "candidates": {"post": [*range(50), None], "creator": [1] * 51, "boost": [1] * 51},
        }
        assert nodes.nodes[0].post("/rank", wrong).json() == judge.post("/rank", wrong).json()
        assert nodes.nodes[0].post("/events/plays", [events[0], {"at": "x"}]).status == 400

        for server in (judge, nodes.nodes[0]):
            server.request("DELETE", "/features/entities", {"entities": {"user": ["ann"]}}).ok()
            server.post("/events/plays", events[0] | {"user": "ann", "at": NOW - 2}).ok()
        for server in (judge, *nodes.nodes):
            server.move_clock(NOW + 1800)
        nodes.assert_answers(*questions(judge))

        # A new feature is filled from the topic, less the repeats and what was erased.
        nodes.config["views"]["taste"]["features"]["plays"] = {"agg": "count", "windows": ["all"]}
        assert all("taste:plays_all" in reply.ok()["rebuilding"] for reply in nodes.reload()[:1])
        (judge.folder / "manx.yaml").write_text(
            CONFIG.replace("  profile:", "      plays: {agg: count, windows: [all]}\n  profile:")
        )
        judge.post("/admin/reload").ok()
        nodes.assert_answers(*eventually(lambda: questions(judge)))


def test_backfill_reads_the_topic(cluster, serve, tmp_path):
    (tmp_path / "rows.csv").write_text("post,when\n" + "".join(f"{post},{NOW - 40 * post}\n" for post in range(100)))
    with cluster(CONFIG, now=str(NOW)).running() as nodes:
        outputs = []
        for server in (serve(CONFIG, now=str(NOW)), nodes.nodes[0]):
            for part in range(6):
                server.post("/events/plays", plays(3000)[part::6]).ok()
            nodes.await_readers()
            options = [
                "--rows",
                tmp_path / "rows.csv",
                "--time",
                "when",
                "--features",
                "post:plays_1h",
                "--url",
                server.url,
            ]
            outputs.append(run_manx("backfill", "--config", server.folder / "manx.yaml", *options))
        assert outputs[1].returncode == 0, outputs[1].stderr
        assert outputs[1].stdout == outputs[0].stdout


def test_a_rebuild_from_a_truncated_topic_is_refused(cluster):
    with cluster(CONFIG, now=str(NOW)).running() as nodes:
        [node] = nodes.nodes
        node.post("/events/plays", plays(10)).ok()
        nodes.await_readers()
        nodes.topics.truncate("plays")
        nodes.config["views"]["more"] = {
            "stream": "plays",
            "key": ["post"],
            "features": {"n": {"agg": "count", "windows": ["all"]}},
        }
        [refused] = nodes.reload()
        assert refused.status == 400
        assert "'more:n_all' would have to be built from events that the topic" in refused.text
        assert sum(values(node, ["post:plays_all"], post=list(range(200)))["plays_all"]) == 10

        nodes.config["views"]["more"]["features"]["n"]["since"] = NOW
        assert nodes.reload()[0].status == 200


@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_without_the_database_cached_rows_are_marked_stale_and_the_rest_is_a_503(cluster, database, serve, outage):
    judge = serve(CONFIG, now=str(NOW))
    nodes = cluster(CONFIG, TWO, str(NOW))
    nodes.config["cluster"]["cql"]["timeout"] = "2s"
    nodes.nodes[0].arguments += feast_grpc.LISTEN

    def grpc_mark():
        with feast_grpc.connect(nodes.nodes[0]) as channel:
            request = feast_grpc.request(["post:plays_all"], {"post": [1, 2, 3]})
            _, call = channel.unary_unary(feast_grpc.ONLINE).with_call(request, timeout=60)
            return dict(call.trailing_metadata()).get("manx-stale")

    with nodes.running():
        node = nodes.nodes[0]
        for server in (judge, node):
            server.post("/events/plays", plays(1000)).ok()
        cached = questions(judge)
        nodes.await_readers()
        nodes.assert_answers(*cached)
        assert cached[0].ask(node).headers["Manx-Stale"] is None
        assert grpc_mark() is None

        def is_marked():
            assert [question.ask(node).headers["Manx-Stale"] for question in cached] == ["true"] * 4

        with getattr(database, outage)():
            for server in (judge, node):
                server.post("/events/plays", plays(7)).ok()
            eventually(is_marked)
            assert grpc_mark() == "true"
            body = {"features": ["post:plays_all"], "entities": {"post": [1, 999]}}
            for path in ("/features/get-online-features", "/features/matrix"):
                reply = node.post(path, body)
                assert reply.status == 503
                assert "not cached, and the database is down" in reply.text
            candidates = {"post": [1, 999], "creator": [1, 1], "boost": [1, 1]}
            assert (
                node.post("/rank", {"ranker": "mixed", "context": {"user": "ann"}, "candidates": candidates}).status
                == 503
            )
        nodes.assert_answers(*questions(judge))


@pytest.mark.parametrize("server", ["database", "broker"])
def test_the_lag_grows_while_a_server_hangs(cluster, request, server):
    with cluster(CONFIG).running() as nodes:
        nodes.await_readers()
        with request.getfixturevalue(server).frozen():
            time.sleep(3)
            assert nodes.nodes[0].metric('manx_view_lag_milliseconds{view="post"}') >= 2900
        nodes.await_readers()


def test_a_node_starts_without_the_broker_and_refuses_writes_clearly(cluster, broker):
    nodes = cluster(CONFIG, now=str(NOW))
    broker.kill()
    try:
        with nodes.running():
            [node] = nodes.nodes
            assert node.post("/features/matrix", {"features": ["post:*"], "entities": {"post": [1]}}).status == 503
            refused = node.post("/events/plays", plays(1), {"Idempotency-Key": "k"})
            assert refused.status == 503
            assert "Kafka" in refused.text
            broker.start()
            nodes.await_readers()
            eventually(lambda: node.post("/events/plays", plays(1), {"Idempotency-Key": "k"}).ok())
            nodes.await_readers()
            assert sum(values(node, ["post:plays_all"], post=list(range(200)))["plays_all"]) == 1
    finally:
        if not broker.is_running():
            broker.start()


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_key_is_loaded_once_by_each_of_its_replicas(cluster, database, replicas):
    config = f"{CONFIG}cluster: {{replicas: {replicas}, staleness: 30s}}"
    with cluster(config, ["serve,writer"] * 3, str(NOW)).running() as nodes, ThreadPoolExecutor(24) as pool:
        nodes.await_readers()
        list(pool.map(lambda node: values(node, ["post:plays_all"], post=list(range(300))), nodes.nodes * 8))
        loads = [node.metric("manx_database_rows_read_total") for node in nodes.nodes]
        assert sum(loads) == 300 * replicas
        assert min(loads) > 60 * replicas


def test_the_series_that_the_alerts_name_exist(cluster, backends):
    groups = yaml.safe_load((ROOT / "deploy/cluster-alerts.yml").read_text())["groups"]
    nodes = cluster(CONFIG)
    nodes.config["cluster"] |= backends.section("postgres", "opensearch")
    with nodes.running():
        nodes.await_readers()
        text = nodes.nodes[0].get("/metrics").text
    for rule in (rule for group in groups for rule in group["rules"]):
        assert f"\n{re.search('manx_[a-z_]+', rule['expr'])[0]}" in text


@pytest.mark.parametrize("over_tls", [False, True])
def test_peers_call_each_other_with_a_key_and_are_found_by_name(cluster, tmp_path, over_tls):
    certificate = Certificate(tmp_path / "tls", "DNS:localhost")
    certificate.trust.check_hostname = False  # The test calls by address.
    keys = "keys: {node: {secret: 0123456789abcdef0123, scopes: [read]}}"
    nodes = cluster(CONFIG + certificate.config * over_tls + keys, TWO, str(NOW))
    nodes.config["cluster"]["peers"] = [f"localhost:{node.fixed_port}" for node in nodes.nodes]
    for node in nodes.nodes:
        node.headers = {"Authorization": "Bearer 0123456789abcdef0123"}
        node.tls, node.env = (certificate.trust, certificate.env) if over_tls else (None, {})
    with nodes.running():
        nodes.await_readers()
        values(nodes.nodes[0], ["post:plays_all"], post=list(range(100)))
        assert nodes.nodes[1].metric("manx_database_rows_read_total") > 20
        for path in ("/cluster/rows", "/cluster/rank"):
            assert nodes.nodes[0].post(path, b"x", {"Authorization": "Bearer other"}).status == 401
            assert nodes.nodes[0].post(path, b"x").status == 404
