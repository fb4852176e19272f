"""A release gate: builds REV, and has `manx load compare` judge the working tree against it."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench.harness import servers
from bench.harness.base import BUILD, ROOT, WORK, BenchError, say
from bench.harness.load import run_load
from bench.harness.process import run_tool
from bench.harness.report import Result, Section, duration
from bench.harness.rows import between, measure_row
from bench.soak import traffic

# Requests a second, each kind alone.
RATES = {"decision": 5000, "rank": 1000, "search": 1000, "ingest": 200, "index": 100}


def _commit(revision: str) -> str:
    try:
        return (
            run_tool(["git", "-C", ROOT, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"])
            .decode()
            .strip()
        )
    except BenchError:
        raise argparse.ArgumentTypeError(f"{revision} is no commit of this repository") from None


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("commit", type=_commit, metavar="REV", help="such as the last release")
    add("--rows", nargs="+", choices=list(RATES), default=list(RATES), metavar="ROW", help=f"of: {', '.join(RATES)}")
    add("--rounds", type=between(3, 100), default=5, metavar="N", help="default: 5")
    add("--seconds", type=between(2, 600), default=4, metavar="N", help="for each side and round (default: 4)")
    add("--threshold", type=between(0, 1000), default=10, metavar="PERCENT", help="default: 10")


def environments(options: argparse.Namespace) -> list[str]:
    return []


def _build(commit: str) -> Path:
    """By the revision's own ./run. The folder is kept for the next comparison with it."""
    folder = WORK / f"revision-{commit[:12]}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            run_tool(["tar", "-x", "-C", scratch], run_tool(["git", "-C", ROOT, "archive", "--prefix=tree/", commit]))
            shutil.move(Path(scratch, "tree"), folder)
    say(f"building {commit[:12]} in {folder}")
    if subprocess.run([folder / "run", "build"]).returncode != 0:
        raise BenchError(f"{commit[:12]} does not build")
    return folder / "build/release/manx"


def _row(name: str, ports: list[int], folder: Path, options: argparse.Namespace) -> list[Result]:
    say(name)
    scenario = traffic.scenario()
    variables = {
        key: value for key, value in scenario["variables"].items() if "{{" + key in str(scenario["requests"][name])
    }
    scenario = {"variables": variables, "requests": {name: scenario["requests"][name]}, "rate": RATES[name]}
    scenario |= {"duration": f"{options.seconds}s", "warm_up": "1s"}
    files = [[folder / f"{name}-{number}-{side}.json" for side in (0, 1)] for number in range(options.rounds)]
    for number, pair in enumerate(files):
        # Each side goes first in turn.
        for side in (number % 2, 1 - number % 2):
            report = run_load(ports[side], pair[side], scenario, "--metrics", "/metrics", "--seed", number)
            if report["errors"] == report["requests"]:
                raise BenchError(f"{('the revision', 'the tree')[side]} served none: {report['error_causes']}")
    command = [str(BUILD / "manx"), "load", "compare", "--json", f"--threshold={options.threshold}"]
    judged = subprocess.run(command + [str(file) for pair in files for file in pair], capture_output=True, text=True)
    if not judged.stdout:
        raise BenchError(judged.stderr)
    results = []
    for change in json.loads(judged.stdout):
        before, after = (
            f"{change[side]:.2%}" if change["figure"] == "errors" else duration(change[side] / 1e3)
            for side in ("before", "after")
        )
        verdict = f"{change['verdict']}, {change['low']:+.0%} to {change['high']:+.0%}"
        error = verdict if change["verdict"] == "regression" else ""
        against = f"{options.commit[:12]}: {before} ({verdict})"
        results.append(Result(f"{name}: {change['figure']}", after, against, figures=change, error=error))
    return results


def _measure(options: argparse.Namespace) -> list[Result]:
    programs = [_build(options.commit), BUILD / "manx"]
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK) as scratch, ExitStack() as lifetime:
        folder, config, threads = Path(scratch), json.dumps(traffic.config()), len(os.sched_getaffinity(0))
        traffic.write_files(folder)
        ports = []
        for side, program in enumerate(programs):
            ports.append(
                lifetime.enter_context(servers.manx(folder / str(side), config, None, threads, program=program)).port
            )
            traffic.fill(ports[-1])
        return [
            result for name in options.rows for result in measure_row(name, partial(_row, name, ports, folder, options))
        ]


def run(options: argparse.Namespace) -> list[Section]:
    return [
        Section(
            f"The working tree against {options.commit[:12]}", True, measure_row("compare", partial(_measure, options))
        )
    ]
