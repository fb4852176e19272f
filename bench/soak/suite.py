"""All services together for ten minutes, then twice the capacity for a minute."""

import argparse
import json
import os
import shutil
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.harness import servers
from bench.harness.base import BUILD, WORK, BenchError, say
from bench.harness.load import Report, run_load
from bench.harness.process import Process, stolen_seconds
from bench.harness.report import Result, Section, Target, duration
from bench.harness.rows import between, measure_row
from bench.harness.servers import Server, announced_port
from bench.soak import traffic, writes

FOLDER = WORK / "soak"
SOAK_SECONDS = 600
DECISION_SECONDS_MAX = 0.010
# The median, because a virtual machine's pauses would fail a trial by its tail long before the server is full.
CAPACITY = "p50<50ms,errors<0.1%"
QUICK_SECONDS = 1
RECOVERY_SECONDS_MAX = 5
CALM_SECONDS = 20
# Enough for twice the capacity to be sent on time, and within the server's `connections_max`.
CONNECTIONS = 9000


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=between(10, 43_200), default=SOAK_SECONDS, metavar="N", help="of the soak (default: 600)")
    add("--overload-seconds", type=between(5, 3600), default=60, metavar="N", help="default: 60")
    add("--threads", type=between(1, 256), default=2, metavar="N", help="Manx's (default: 2)")


def environments(options: argparse.Namespace) -> list[str]:
    return []


def _bounded(work: str, seconds: float, bound: float, note: str = "") -> Result:
    return Result(work, duration(seconds), f"the bound: {duration(bound)}", seconds / bound, Target(1), note)


def _tail(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {duration(figures[name] / 1e3)}" for name in ("p50", "p99", "p99.9", "max"))


@contextmanager
def _on_cores(cores: list[int]) -> Iterator[None]:
    """For the processes that start meanwhile."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _run_beside(server: Server, name: str, scenario: object, seconds: int, port: int, path: str) -> list[Report]:
    """Also asks `path` at `port` 200 times a second, from a tester of its own."""
    probe = {"rate": 200, "duration": f"{seconds}s", "requests": {"probe": {"path": path}}}
    more = ("--html", FOLDER / f"{name}.html", "--connections", CONNECTIONS)
    with ThreadPoolExecutor() as pool:
        beside = pool.submit(run_load, port, FOLDER / f"{name}-probe.json", probe, seconds=seconds)
        return [run_load(server.port, FOLDER / f"{name}.json", scenario, *more, seconds=seconds), beside.result()]


def _soak(server: Server, seconds: int) -> tuple[Report, list[Result]]:
    say(f"{traffic.RATE:,} requests/s for {seconds} s")
    scenario = traffic.scenario() | {"rate": traffic.RATE, "duration": f"{seconds}s", "warm_up": "10s"}
    with Process([BUILD / "bench" / "bare_epoll", "{}"], FOLDER / "bare_epoll.log") as bare:
        stolen = stolen_seconds()
        report, floor = _run_beside(server, "soak", scenario, seconds, announced_port(bare), "/")
        stolen = stolen_seconds() - stolen
    decisions = report["by_request"]["decision"]
    note = f"{_tail(decisions['latency_ms'])}. A bare epoll loop meanwhile: {_tail(floor['latency_ms'])}."
    note += f" The hypervisor withheld {stolen:.1f} s of CPU."
    results = [_bounded("p99.9 of decisions", decisions["latency_ms"]["p99.9"] / 1e3, DECISION_SECONDS_MAX, note)]
    results += [
        Result(name, _tail(each["latency_ms"])) for name, each in report["by_request"].items() if name != "decision"
    ]
    failed = f"{report['errors']} of {report['requests']:,}"
    results.append(Result("Failed requests", failed, error=str(report["error_causes"]) if report["errors"] else ""))
    growth = "; ".join(warning for warning in report["warnings"] if warning.startswith("steady growth"))
    resident = [value / 2**20 for _, value in report["metrics"]["process_anonymous_memory_bytes"]["samples"]]
    memory = ", ".join(f"{resident[(len(resident) - 1) * quarter // 4]:.0f}" for quarter in range(5))
    return report, [*results, Result("Anonymous memory, at each quarter", f"{memory} MiB", error=growth)]


def _capacity(server: Server) -> float:
    say("looking for the capacity")
    options = ("--find-max", "--require", CAPACITY, "--rate", 4 * traffic.RATE, "--duration", "5s")
    rate = float(run_load(server.port, FOLDER / "capacity.json", traffic.scenario(), *options)["max_rate"])
    writes.await_assemblies(server)
    return rate


def _overload(server: Server, capacity: float, seconds: int, soak: Report) -> tuple[Report, list[Result]]:
    say(f"{2 * capacity:,.0f} requests/s for {seconds} s")
    stages = [{"rate": 2 * capacity, "duration": f"{seconds}s"}, {"rate": traffic.RATE, "duration": f"{CALM_SECONDS}s"}]
    scenario = traffic.scenario(with_receipts=True) | {"stages": stages}
    report, health = _run_beside(server, "overload", scenario, seconds, server.port, "/health")
    causes = report["error_causes"]
    others = {cause: count for cause, count in causes.items() if cause not in ("status 503", "status 429")}
    answers = f"{report['requests'] - report['errors']:,} served, {report['errors']:,} not"
    fault = str(others) if others else "" if causes else "nothing was refused, so this was no overload"
    note = ", ".join(f"{cause}: {count:,}" for cause, count in causes.items())
    results = [Result("Twice that", answers, note=". ".join([note, *report["warnings"]]), error=fault)]
    results.append(Result("Latency, from the planned time", _tail(report["latency_ms"])))
    results.append(Result("From the sending", _tail(report["service_ms"])))
    # A tester whose thread is full keeps a queue of its own, which no server could shorten.
    if any("% busy" in warning for warning in report["warnings"]):
        results.append(_bounded("p99 from the sending", report["service_ms"]["p99"] / 1e3, QUICK_SECONDS))
    else:
        results.append(_bounded("p99 from the planned time", report["latency_ms"]["p99"] / 1e3, QUICK_SECONDS))
    unanswered = str(health["error_causes"]) if health["errors"] else ""
    results.append(Result("`/health` meanwhile", _tail(health["latency_ms"]), error=unanswered))
    usual = statistics.median(second["latency_ms"]["p90"] for second in soak["seconds"])
    calm = [second["latency_ms"]["p90"] <= 3 * usual for second in report["seconds"][seconds:]]
    back = next((start for start in range(len(calm) - 2) if all(calm[start : start + 3])), CALM_SECONDS)
    work, bound = "Until p90 is within 3× the soak's", f"the bound: {RECOVERY_SECONDS_MAX} s"
    return report, [*results, Result(work, f"{back} s", bound, error="too slow" if back > RECOVERY_SECONDS_MAX else "")]


def _measure(data: Path, options: argparse.Namespace) -> list[Result]:
    start = partial(servers.manx, data, json.dumps(traffic.config(short_windows=True)), None)
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchError("the soak needs two cores")
    with start(options.threads) as server:
        traffic.fill(server.port)
        soak, results = _soak(server, options.seconds)
    # On shared cores, a tester at twice the rate would take from the server the very capacity that was measured.
    own = min(options.threads, len(cores) // 2)
    with _on_cores(cores[:own]), start(own) as server, _on_cores(cores[own:]):
        capacity = _capacity(server)
        results.append(Result(f"Capacity for this mix, at {CAPACITY}", f"{capacity:,.0f} requests/s on {own} core(s)"))
        before = writes.held(server)
        overload, verdicts = _overload(server, capacity, options.overload_seconds, soak)
    with start(options.threads) as server:
        return results + verdicts + writes.compare_writes(before, writes.held(server), overload)


def run(options: argparse.Namespace) -> list[Section]:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    traffic.write_files(FOLDER)
    try:
        results = measure_row("soak", partial(_measure, FOLDER / "server", options))
    finally:
        shutil.rmtree(FOLDER / "server" / "data", ignore_errors=True)
    say(f"soak.html and overload.html are in {FOLDER}")
    return [Section("Soak", options.seconds >= SOAK_SECONDS, results)]
