"""A whole feed, against /rank alone and against OpenSearch plus Redis."""

import argparse
import json
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bench.features import workload as features
from bench.features.matrix import mget_load
from bench.features.model import Model
from bench.features.traffic import PEAK_CONNECTIONS, rank_load, send_events
from bench.feeds import workload
from bench.feeds.workload import INDEX, USERS, Posts
from bench.harness import servers
from bench.harness.base import WORK, BenchError, say
from bench.harness.clients import HttpClient
from bench.harness.driver import Load, drive, http_pattern, id_pattern
from bench.harness.opensearch import opensearch
from bench.harness.report import Result, Section, Target, compare, in_turn
from bench.harness.rows import between, measure_row
from bench.harness.servers import Server
from bench.search import sides
from bench.search.replay import replay

BINDING_DOCUMENTS = 100_000
OVER_RANK = Target(must=3)
UNDER_PEERS = Target(must=1 / 10)
# Java compiles what is hot, and until then OpenSearch costs several times more.
WARM_UP_PASSES = 15
# Doc values are OpenSearch's cheapest way to give ids: no stored field is read.
PEER_SEARCH = {
    "size": features.CANDIDATES,
    "sort": workload.NEWEST_FIRST,
    "track_total_hits": False,
    "stored_fields": "_none_",
    "docvalue_fields": ["post"],
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--documents", type=between(20_000, 10**6), default=BINDING_DOCUMENTS, metavar="N", help="default: 100000")
    add("--rounds", type=between(1, 100), default=7, metavar="N", help="default: 7")
    add("--seconds", type=between(1, 600), default=1, metavar="N", help="each side and round (default: 1)")


def environments(_: argparse.Namespace) -> list[str]:
    return ["opensearch"]


def _peer_cost(peer: Server, posts: Posts) -> float:
    """Each user asks once."""

    def request(user: int) -> bytes:
        permitted = {"terms": {"folder": [f"f{folder}" for folder in workload.folders_of(user)]}}
        path = f"/{INDEX}/_search?filter_path=hits.hits.fields"
        return http_pattern(peer.port, path, PEER_SEARCH | {"query": {"bool": {"filter": permitted}}})

    requests = [request(user) for user in USERS]
    before = peer.cpu_seconds()
    replies = replay(peer.port, requests)
    cost = (peer.cpu_seconds() - before) / len(requests)
    for user, reply in list(zip(USERS, replies, strict=True))[::20]:
        if [hit["fields"]["post"][0] for hit in json.loads(reply)["hits"]["hits"]] != posts.candidates(user).tolist():
            raise BenchError(f"wrong answer: OpenSearch gave user {user} other candidates")
    return cost


def _measure(
    options: argparse.Namespace, manx: sides.Side, peer: sides.Side, mget: Load, model: Model, shuffled: bool
) -> list[Result]:
    posts = Posts(model.ids, shuffled)
    for side in (manx, peer):
        side.load(list(posts.bulks()))

    def feed(name: str) -> Load:
        pattern = http_pattern(manx.server.port, f"/feeds/{name}", {"user": id_pattern(USERS), "top": features.TOP})
        return Load(manx.server, pattern, USERS, partial(posts.check_feed, model))

    def cost(load: Load) -> Callable[[], float]:
        drive(load, 0.5, PEAK_CONNECTIONS)
        return lambda: drive(load, options.seconds, PEAK_CONNECTIONS).cpu_seconds

    # The others read the rows that feeds do, so that all find as many of them in the processor's caches.
    urn = np.concatenate([posts.candidates(user) for user in USERS]).astype(np.uint32)
    for _ in range(WARM_UP_PASSES):
        _peer_cost(peer.server, posts)
    peer.await_quiet()
    measures: dict[str, Callable[[], float]] = {
        "feed": cost(feed("home")),
        "/rank": cost(replace(rank_load(manx.server, model.ids, model.check_rank), urn=urn)),
        "logged": cost(feed("logged")),
        "Redis": cost(replace(mget, urn=urn)),
        "OpenSearch": partial(_peer_cost, peer.server, posts),
    }
    costs = in_turn(options.rounds, measures)
    peers = [search + read for search, read in zip(costs["OpenSearch"], costs["Redis"], strict=True)]
    work = f"Feed, indexed {'in random order' if shuffled else 'oldest first'}"
    note = f"Redis has {np.median(costs['Redis']) / np.median(peers):.0%} of the peers' time."
    return [
        compare(work, costs["feed"], "`/rank`", costs["/rank"], OVER_RANK),
        compare(work, costs["feed"], "OpenSearch and Redis", peers, UNDER_PEERS, note),
        compare(f"{work}, with `log`", costs["logged"], "`/rank`", costs["/rank"]),
    ]


def run(options: argparse.Namespace) -> list[Section]:
    ids = features.post_ids(options.documents)
    history = features.history(ids)
    model = Model(ids, [history], features.NOW)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK)))
        scratch.chmod(0o755)  # OpenSearch may run as another user.
        now = features.iso_time(features.NOW)
        ours = stack.enter_context(servers.manx(scratch / "manx", workload.config(), now, threads=2))
        redis = stack.enter_context(servers.redis(scratch))
        theirs = stack.enter_context(opensearch(scratch / "opensearch"))
        say(f"  loading {len(history):,} events")
        send_events(ours, history)
        manx = sides.Manx(ours, scratch / "manx", INDEX, workload.PROPERTIES)
        peer = sides.OpenSearch(theirs, scratch / "opensearch", INDEX, workload.PROPERTIES)
        manx.change_access(workload.grants())
        with HttpClient(ours.port) as client:
            client.post("/experiments/admin/flags/home-ranker", workload.FLAG, method="PUT")
        measure = partial(_measure, options, manx, peer, mget_load(redis, model), model)
        results = [result for shuffled in (False, True) for result in measure_row("Feed", partial(measure, shuffled))]
    return [Section(f"{options.documents:,} documents", options.documents == BINDING_DOCUMENTS, results)]
