"""`manx load` against vegeta, on a mock with known delays."""

import argparse
import json
import resource
import statistics
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.harness.base import ROOT, WORK, BenchError, say
from bench.harness.load import load_command
from bench.harness.process import Process, run_tool
from bench.harness.report import Result, Section, Target, compare, duration, in_turn
from bench.harness.rows import between, measure_row
from bench.harness.servers import announced_port

VEGETA = ROOT / ".cache/vegeta/vegeta"
DELAYS = {"p50": 0.020, "p90": 0.040, "p99": 0.100}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rates", nargs="+", type=between(100, 50_000), default=[1000, 5000], metavar="N", help="default: 1000 5000")
    add("--seconds", type=between(1, 600), default=10, metavar="N", help="for each side and round (default: 10)")
    add("--rounds", type=between(1, 100), default=3, metavar="N", help="default: 3")


def environments(options: argparse.Namespace) -> list[str]:
    return ["node", "vegeta"]


def _cpu_seconds(command: Sequence[object], stdin: bytes, seconds: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_tool(command, stdin, seconds)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class _Testers:
    """Each of the two methods runs one tester, notes its percentiles, and gives its CPU time a request."""

    def __init__(self, folder: Path, port: int, rate: int, seconds: int) -> None:
        self._file, self._port, self._rate, self._seconds = folder / "report", port, rate, seconds
        self.percentiles: dict[str, dict[str, list[float]]] = {name: {"manx": [], "vegeta": []} for name in DELAYS}

    def manx(self) -> float:
        command = load_command(self._port, self._file, "--rate", self._rate, "--duration", f"{self._seconds}s")
        cpu = _cpu_seconds(command, b"", self._seconds)
        report = json.loads(self._file.read_text())
        if (report["requests"], report["errors"]) != (self._rate * self._seconds, 0):
            raise BenchError(f"manx load made {report['requests']} requests, with the errors {report['error_causes']}")
        for name, sides in self.percentiles.items():
            sides["manx"].append(report["latency_ms"][name] / 1e3)
        return cpu / int(report["requests"])

    def vegeta(self) -> float:
        command = [VEGETA, "attack", f"-rate={self._rate}", f"-duration={self._seconds}s", f"-output={self._file}"]
        cpu = _cpu_seconds(command, f"GET http://127.0.0.1:{self._port}/\n".encode(), self._seconds)
        report = json.loads(run_tool([VEGETA, "report", "-type=json", self._file]))
        if report["success"] < 1:
            raise BenchError(f"vegeta had the errors {report['errors']}")
        for name, sides in self.percentiles.items():
            sides["vegeta"].append(report["latencies"][f"{name[1:]}th"] / 1e9)
        return cpu / int(report["requests"])


def _at_rate(folder: Path, rate: int, options: argparse.Namespace) -> list[Result]:
    say(f"{rate:,} requests/s")
    with Process(["node", Path(__file__).with_name("delay_mock.js")], folder / "mock.log") as mock:
        testers = _Testers(folder, announced_port(mock), rate, options.seconds)
        testers.manx()  # Node compiles its server meanwhile.
        cpu = in_turn(options.rounds, {"manx": testers.manx, "vegeta": testers.vegeta})
    results = [
        compare(f"The tester's CPU a request, at {rate:,}/s", cpu["manx"], "vegeta", cpu["vegeta"], Target(1 / 5))
    ]
    for name, sides in testers.percentiles.items():
        ours, theirs = (statistics.median(sides[side]) for side in ("manx", "vegeta"))
        error = "" if abs(ours / theirs - 1) <= 0.1 else "they differ by over 10%"
        work = f"{name}, where the mock waits {duration(DELAYS[name])}"
        results.append(
            Result(work, duration(ours), f"vegeta: {duration(theirs)}", ours / theirs, figures=sides, error=error)
        )
    return results


def run(options: argparse.Namespace) -> list[Section]:
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK) as scratch:
        rows = [measure_row(f"{rate}/s", partial(_at_rate, Path(scratch), rate, options)) for rate in options.rates]
    return [Section("The load tester", True, [result for row in rows for result in row])]
