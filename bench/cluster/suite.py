"""The caches of three nodes on Kafka and Cassandra, with keys placed by hash and with random routing."""

import argparse
import json
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.cluster import workload
from bench.cluster.nodes import Nodes, metric
from bench.cluster.workload import CANDIDATES, Ids, Readers
from bench.harness.base import WORK, BenchError, say
from bench.harness.clients import HttpClient
from bench.harness.report import Result, Section, Target, duration
from bench.harness.rows import between

BINDING_ENTITIES = 1_000_000
MISSES = Target(must=0.05)
MOVED = Target(must=0.27)
# Draws for each entity.
WARM_UP, MEASURED = 40, 4


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--entities", type=between(50_000, 10**7), default=BINDING_ENTITIES, metavar="N", help="default: 1000000"
    )


def environments(_: argparse.Namespace) -> list[str]:
    return ["kafka", "cassandra"]


def _rank(client: HttpClient, ids: Ids) -> None:
    reply = client.post("/rank", {"ranker": "all", "candidates": {"post": ids.tolist()}, "top": 10})
    scores = workload.scores(ids)
    wanted = [(index, scores[index]) for index in (-scores).argsort(kind="stable")[:10]]
    if [(item["index"], item["score"]) for item in json.loads(reply)["items"]] != wanted:
        raise BenchError(f"a wrong ranking: {reply[:300]!r}")


def _fill(nodes: Nodes, entities: int) -> Result:
    servers = {"the node that took them": nodes.serving[0].process, "the writer": nodes.writer.process}
    servers |= {"Kafka": nodes.broker.process, "Cassandra": nodes.database.process}
    before = {name: process.cpu_seconds() for name, process in servers.items()}
    with HttpClient(nodes.serving[0].port) as client:
        for batch in workload.events(entities):
            client.post("/events/acts", batch, "text/csv")
    sent = time.monotonic()

    def has_caught_up() -> bool:
        time.sleep(0.5)
        return metric(nodes.writer, "manx_view_lag_milliseconds") < 1000 * (time.monotonic() - sent - 0.5)

    nodes.writer.process.wait_until(has_caught_up)
    count = entities * len(workload.AGES)
    costs = {name: (process.cpu_seconds() - before[name]) / count for name, process in servers.items()}
    note = ", ".join(f"{name} {duration(cost)}" for name, cost in costs.items())
    return Result("An event, from POST to the table", duration(costs["the writer"]), note=note, figures=costs)


@dataclass(frozen=True)
class Traffic:
    """Each figure is of one request."""

    hit_rate: float
    rows: float
    manx_seconds: float
    database_seconds: float
    latencies: tuple[float, float]


def _traffic(nodes: Nodes, clients: list[HttpClient], readers: Readers, draws: int) -> Traffic:
    def counts() -> list[float]:
        totals = [nodes.total(name) for name in ("manx_view_cache_hits_total", "manx_database_rows_read_total")]
        return [*totals, sum(node.cpu_seconds() for node in nodes.serving), nodes.database.process.cpu_seconds()]

    before, latencies = counts(), []
    for _ in range(draws // CANDIDATES):
        ids = readers.draw()
        began = time.monotonic()
        _rank(random.choice(clients), ids)
        latencies.append(time.monotonic() - began)
    hits, rows, manx, database = ((now - then) / len(latencies) for now, then in zip(counts(), before, strict=True))
    cuts = statistics.quantiles(latencies, n=100)
    return Traffic(hits / CANDIDATES, rows, manx, database, (cuts[49], cuts[98]))


def _warm_traffic(nodes: Nodes, clients: list[HttpClient], readers: Readers, entities: int) -> Traffic:
    for _ in range(WARM_UP // MEASURED):
        say(f"  warming: {_traffic(nodes, clients, readers, MEASURED * entities).hit_rate:.2%} hits")
    held = max(metric(node, "manx_cache_entities") for node in nodes.serving)
    if held > entities / 10:
        raise BenchError(f"a node caches {held:.0f} entities, which is over a tenth")
    return _traffic(nodes, clients, readers, MEASURED * entities)


def _fourth_node(nodes: Nodes, client: HttpClient, hot: Ids, memory: int) -> Result:
    def misses() -> list[float]:
        before = [metric(node, "manx_view_cache_misses_total") for node in nodes.serving]
        for start in range(0, len(hot), CANDIDATES):
            _rank(client, hot[start : start + CANDIDATES])
        return [
            metric(node, "manx_view_cache_misses_total") - then
            for node, then in zip(nodes.serving, before, strict=True)
        ]

    misses()
    nodes.configure(nodes.serving, memory)
    *old, new = misses()
    moved = (sum(old) + new) / len(hot)
    note = f"of the {len(hot):,} hottest keys, {new:,.0f} were loaded by the new node and {sum(old):,.0f} by the others"
    return Result("Keys that a fourth node moves", f"{moved:.1%}", "all keys", moved, MOVED, note)


def _staleness(clients: list[HttpClient], first_id: int) -> Result:
    def count(client: HttpClient, post: int) -> int:
        reply = client.post("/features/get-online-features", {"features": ["post:n0_1h"], "entities": {"post": [post]}})
        return int(json.loads(reply)["results"][1]["values"][0])

    delays = []
    for probe in range(50):
        # Often enough for the cache to keep it.
        for _ in range(20):
            count(clients[1], first_id + probe)
        clients[0].post("/events/acts", {"time": workload.NOW - 1, "post": first_id + probe, "kind": 0, "value": 1})
        began = time.monotonic()
        while count(clients[1], first_id + probe) == 0:
            if time.monotonic() - began > 60:
                raise BenchError("an event did not show within a minute")
            time.sleep(0.002)
        delays.append(time.monotonic() - began)
    figure = f"median {duration(statistics.median(delays))}, longest {duration(max(delays))}"
    return Result("From an event's acknowledgement to a cached row that has it", figure, figures={"seconds": delays})


def run(options: argparse.Namespace) -> list[Section]:
    entities: int = options.entities
    with tempfile.TemporaryDirectory(dir=WORK) as folder, ExitStack() as stack:
        nodes = Nodes(stack, Path(folder))
        say("sending the events")
        filled = _fill(nodes, entities)
        clients = [stack.enter_context(HttpClient(node.port)) for node in nodes.serving[:3]]
        readers = Readers(entities)
        _rank(clients[0], readers.by_popularity[:CANDIDATES])
        entity_bytes = nodes.total("manx_cache_bytes") / nodes.total("manx_cache_entities")
        # A sixteenth of the memory counts misses.
        memory = int(entity_bytes * entities / 10 * 16 / 15)

        say("each node on its own")
        nodes.configure([], memory)
        alone = _warm_traffic(nodes, clients, readers, entities)
        say("keys placed by hash")
        nodes.configure([], 1 << 20)  # Empties the caches.
        nodes.configure(nodes.serving[:3], memory)
        placed = _warm_traffic(nodes, clients, readers, entities)
        moved = _fourth_node(nodes, clients[0], readers.by_popularity[: entities // 50], memory)
        stale = _staleness(clients, entities)

    def row(work: str, ours: str, theirs: str, ratio: float) -> Result:
        return Result(work, ours, f"random routing: {theirs}", ratio)

    def latencies(traffic: Traffic) -> str:
        return " and ".join(map(duration, traffic.latencies))

    best = "the best possible are " + " and ".join(f"{readers.best_hit_rate(n * entities // 10):.2%}" for n in (3, 1))
    figures = {"placed": asdict(placed), "random": asdict(alone), "entity_bytes": entity_bytes}
    results = [
        Result(
            "Misses",
            f"{1 - placed.hit_rate:.2%}",
            "all reads",
            1 - placed.hit_rate,
            MISSES,
            f"a cached entity takes {entity_bytes:.0f} bytes",
            figures,
        ),
        Result("Hits", f"{placed.hit_rate:.2%}", f"random routing: {alone.hit_rate:.2%}", note=best),
        row("Database rows read for a request", f"{placed.rows:.1f}", f"{alone.rows:.1f}", placed.rows / alone.rows),
        row(
            "The serving nodes, a request",
            duration(placed.manx_seconds),
            duration(alone.manx_seconds),
            placed.manx_seconds / alone.manx_seconds,
        ),
        row(
            "Cassandra, a request",
            duration(placed.database_seconds),
            duration(alone.database_seconds),
            placed.database_seconds / alone.database_seconds,
        ),
        row("Latency, p50 and p99", latencies(placed), latencies(alone), placed.latencies[0] / alone.latencies[0]),
        moved,
        stale,
        filled,
    ]
    title = f"{entities:,} entities of {workload.FEATURES} features, ranked {CANDIDATES:,} at a time"
    return [Section(title, entities == BINDING_ENTITIES, results)]
