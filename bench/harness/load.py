"""Runs `manx load`."""

import json
from pathlib import Path
from typing import Any

from bench.harness.base import BUILD
from bench.harness.process import run_tool

Report = dict[str, Any]


def load_command(port: int, report: Path, *options: object) -> list[object]:
    return [BUILD / "manx", "load", f"http://127.0.0.1:{port}", "--json", report, *options]


def run_load(port: int, report: Path, scenario: object, *options: object, seconds: float = 0) -> Report:
    """Keeps the scenario beside `report`. `seconds` is about how long it takes."""
    file = report.with_suffix(".yaml")
    file.write_text(json.dumps(scenario, indent=1))
    run_tool(load_command(port, report, "--scenario", file, *options), seconds=seconds)
    return dict(json.loads(report.read_text()))
