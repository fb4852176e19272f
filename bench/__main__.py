"""Measures Manx against its peers. Exits with 1 when an answer is wrong or a target is missed."""

import argparse
import json
import signal
import sys
from pathlib import Path

from bench import revisions
from bench.cluster import suite as cluster
from bench.experiments import suite as experiments
from bench.features import suite as features
from bench.feeds import suite as feeds
from bench.growth import suite as growth
from bench.harness import report
from bench.harness.base import WORK, say
from bench.load import suite as load
from bench.media import suite as media
from bench.search import suite as search
from bench.soak import suite as soak

SUITES = {
    "features": features,
    "experiments": experiments,
    "search": search,
    "media": media,
    "feeds": feeds,
    "cluster": cluster,
    "load": load,
    "growth": growth,
    "soak": soak,
    "compare": revisions,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    # ./run asks which environments to install first.
    parser.add_argument("--print-environments", action="store_true", help=argparse.SUPPRESS)
    subparsers = parser.add_subparsers(dest="suite", required=True)
    for name, suite in SUITES.items():
        subparser = subparsers.add_parser(name, help=suite.__doc__, description=suite.__doc__)
        suite.add_options(subparser)
        subparser.add_argument(
            "--json", type=Path, default=WORK / f"{name}.json", metavar="FILE", help=f"default: build/bench/{name}.json"
        )
    options = parser.parse_args()
    suite = SUITES[options.suite]
    if options.print_environments:
        print(*suite.environments(options))
        return 0

    # These unwind as Ctrl-C does, so that no server is left behind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    WORK.mkdir(parents=True, exist_ok=True)
    try:
        sections = suite.run(options)
    except KeyboardInterrupt:
        return 130
    finally:
        (WORK / "manx.pid").unlink(missing_ok=True)
    print(report.markdown(sections), flush=True)
    options.json.parent.mkdir(parents=True, exist_ok=True)
    options.json.write_text(json.dumps(report.as_json(sections), indent=2) + "\n")
    say(f"every round's figures are in {options.json}")
    return 1 if any(section.failed() for section in sections) else 0


if __name__ == "__main__":
    sys.exit(main())
