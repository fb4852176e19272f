"""Three JPEG renditions of each photo in Debian's lomiri-wallpapers-20.04 and -16.04."""

import argparse
import itertools
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.harness import servers
from bench.harness.base import WORK, say
from bench.harness.process import run_tool
from bench.harness.report import Result, Section, Target, compare, in_turn
from bench.harness.rows import between, measure_row
from bench.media.interference import decisions_beside_a_transcode
from bench.media.quality import compare_quality
from bench.media.sides import Manx, Side, sharp

PACKAGES = ("lomiri-wallpapers-20.04", "lomiri-wallpapers-16.04")
BATCHES = (1, 5, 10, 20)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", nargs="+", choices=list(ROWS), default=list(ROWS))
    parser.add_argument("--rounds", type=between(1, 100), default=5, metavar="N", help="default: 5")


def environments(options: argparse.Namespace) -> list[str]:
    return ["node"]


def _photos() -> list[Path]:
    paths = map(Path, run_tool(["dpkg-query", "--listfiles", *PACKAGES]).decode().splitlines())
    return sorted(path for path in paths if path.suffix == ".jpg" and not path.is_symlink())


def _cpu_seconds_each(side: Side, photos: Sequence[Path]) -> float:
    before = side.server.cpu_seconds()
    side.render(photos)
    return (side.server.cpu_seconds() - before) / len(photos)


def _elapsed_seconds(side: Side, photos: Sequence[Path]) -> float:
    started = time.perf_counter()
    side.render(photos)
    return time.perf_counter() - started


def _renditions(folder: Path, rounds: int) -> list[Result]:
    photos = _photos()
    with (
        servers.manx(folder / "manx", "", None, len(os.sched_getaffinity(0))) as server,
        sharp(folder / "sharp") as peer,
    ):
        manx = Manx(server)

        def row(
            work: str, measure: Callable[[Side, Sequence[Path]], float], batch: list[Path], target: Target | None = None
        ) -> Result:
            say(work)
            figures = in_turn(rounds, {"manx": partial(measure, manx, batch), "sharp": partial(measure, peer, batch)})
            return compare(work, figures["manx"], peer.name, figures["sharp"], target)

        manx.render(photos)
        peer.render(photos)
        results = [row(f"CPU a photo, over {len(photos)}", _cpu_seconds_each, photos, Target(1 / 1.5, 1 / 2.5))]
        say("judging the renditions")
        results += compare_quality(photos, manx, peer)
        for count in BATCHES:
            batch = list(itertools.islice(itertools.cycle(photos), count))
            results.append(row(f"Time to completion for {count}", _elapsed_seconds, batch))
        return results


ROWS = {"renditions": _renditions, "interference": decisions_beside_a_transcode}


def run(options: argparse.Namespace) -> list[Section]:
    results = []
    for name in options.rows:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK) as scratch:
            results += measure_row(name, partial(ROWS[name], Path(scratch), options.rounds))
    return [Section("Media", True, results)]
