"""Runs `manx load`, and reads its JSON."""

import json
import subprocess

import yaml
from harness import MANX, run_manx


def arguments_for(folder, url, options, scenario=None):
    arguments = ["load", url, "--json", folder / "report.json", *options.split()]
    if scenario is not None:
        (folder / "scenario.yaml").write_text(scenario if isinstance(scenario, str) else yaml.safe_dump(scenario))
        arguments += ["--scenario", folder / "scenario.yaml"]
    return arguments


def report_in(folder):
    report = json.loads((folder / "report.json").read_text())
    for key in ("requests", "errors"):
        assert sum(second[key] for second in report["seconds"]) == report[key]
    return report


def load(folder, url, options, *more, scenario=None, exit_code=0):
    """`options` are split at spaces, and `more` are not."""
    done = run_manx(*arguments_for(folder, url, options, scenario), *more, cwd=folder)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return report_in(folder)


def start_load(folder, url, options, **pipes):
    return subprocess.Popen([MANX, *arguments_for(folder, url, options)], **pipes)
