"""The server's CPU time and memory for a job, against those for a tenth of it."""

import argparse
import statistics
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.growth.jobs import CONFIG, JOBS, Call, Job
from bench.harness.base import WORK, say
from bench.harness.clients import HttpClient
from bench.harness.report import Result, Section, Target, compare, duration
from bench.harness.rows import between, measure_row
from bench.harness.servers import manx

# Sorting and the processor's caches make more than 10 of a linear job. A quadratic one gives 100.
TARGET = Target(must=30, goal=15)
# A smaller rise is the allocator's doing as much as the job's.
MEMORY_BYTES_MIN = 2 << 20


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    memory_bytes: float


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", nargs="+", choices=JOBS, default=list(JOBS), metavar="ROW", help=", ".join(JOBS))
    parser.add_argument("--rounds", type=between(1, 100), default=3, metavar="N", help="default: 3")


def environments(options: argparse.Namespace) -> list[str]:
    return []


def _send(port: int, calls: list[Call]) -> None:
    with HttpClient(port) as client:
        for call in calls:
            client.post(call.path, call.body, method=call.method)


def _cost(job: Job, size: int) -> Cost:
    """On a new server, so that no memory is left over from other work."""
    before, work = job.before(size), job.work(size)
    with (
        tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK) as scratch,
        manx(Path(scratch), CONFIG, None, 1) as server,
    ):
        _send(server.port, before)
        resident = server.process.reset_peak()
        start = server.cpu_seconds()
        _send(server.port, work)
        cpu = server.cpu_seconds() - start
        return Cost(cpu, max(server.process.resident_bytes(peak=True) - resident, MEMORY_BYTES_MIN))


def _mebibytes(count: float) -> str:
    return f"{count / 2**20:.0f} MiB"


def _row(name: str, rounds: int) -> list[Result]:
    job = JOBS[name]
    say(name)
    small, large = zip(*((_cost(job, job.size), _cost(job, 10 * job.size)) for _ in range(rounds)), strict=True)
    work = f"`{name}`: {job.title.format(f'{10 * job.size:,}')}"
    cpu = [[cost.cpu_seconds for cost in costs] for costs in (large, small)]
    memory = [[cost.memory_bytes for cost in costs] for costs in (large, small)]
    say(f"  {duration(statistics.median(cpu[1]))}, then {duration(statistics.median(cpu[0]))}")
    return [
        compare(work, cpu[0], "a tenth", cpu[1], TARGET),
        compare("Its memory", memory[0], "a tenth", memory[1], TARGET, show=_mebibytes),
    ]


def run(options: argparse.Namespace) -> list[Section]:
    rows = [measure_row(name, partial(_row, name, options.rounds)) for name in options.rows]
    return [Section("Ten times the size", True, [result for row in rows for result in row])]
