"""The top 10 with sources, from the entries of Debian's dict-gcide, 25 to a container."""

import argparse
import functools
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench.harness.base import WORK, say
from bench.harness.report import Result, Section
from bench.harness.rows import between, measure_row
from bench.search import engines, footprint, rotation, searching, share
from bench.search.queries import KINDS
from bench.search.setting import Options, Setting

# The targets are stated for the dictionary itself, and for an OpenSearch that has answered this many queries.
WARM_UP_QUERIES = 25_000

# They run in this order: the rotation fills caches that `memory` would count.
ROWS: dict[str, Callable[[Setting], list[Result]]] = {
    "indexing": footprint.indexing,
    "unfiltered": searching.unfiltered,
    "user-500": functools.partial(searching.as_a_user, 500),
    "user-5000": functools.partial(searching.as_a_user, 5000),
    "everything": searching.as_a_user_who_sees_everything,
    "memory": footprint.memory,
    "rotation": rotation.users_in_rotation,
    "share": share.on_opensearch,
    "engine": engines.against_tantivy,
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rows", nargs="+", choices=list(ROWS), default=list(ROWS), metavar="ROW", help=f"of: {', '.join(ROWS)}")
    add("--kinds", nargs="+", choices=KINDS, default=KINDS, metavar="KIND", help=f"of: {', '.join(KINDS)}")
    add("--scale", type=between(1, 100), default=1, metavar="N", help="copies of the dictionary (default: 1)")
    add("--alone", action="store_true", help="measure Manx without its peers")
    add("--rounds", type=between(1, 100), default=3, metavar="N", help="default: 3")
    add("--queries", type=between(1, 10**6), default=500, metavar="N", help="for each side and round (default: 500)")
    add("--warm-up", type=between(1, 10**6), default=WARM_UP_QUERIES, metavar="N", help="queries (default: 25000)")
    add("--threads", type=between(1, 256), default=2, metavar="N", help="Manx's (default: 2)")
    add("--force-merge", action="store_true", help="merge both servers' indexes into one segment before searching")


def _needs_opensearch(options: argparse.Namespace) -> bool:
    return not options.alone and set(options.rows) != {"engine"}


def environments(options: argparse.Namespace) -> list[str]:
    needs = {"opensearch": _needs_opensearch(options), "tantivy": not options.alone and "engine" in options.rows}
    return [name for name, needed in needs.items() if needed]


def _measure(options: argparse.Namespace) -> list[Result]:
    chosen = Options(
        options.scale,
        options.alone,
        list(dict.fromkeys(options.kinds)),
        options.rounds,
        options.queries,
        options.warm_up,
        options.threads,
        options.force_merge,
    )
    # Java compiles during the first load. The median leaves that one out, and a larger corpus makes up for it.
    loads = options.rounds if "indexing" in options.rows and options.scale == 1 else 1
    results = []
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK) as scratch, ExitStack() as lifetime:
        Path(scratch).chmod(0o755)  # OpenSearch may run as another user.
        setting = Setting(chosen, Path(scratch), lifetime, _needs_opensearch(options), loads)
        for name, row in ROWS.items():
            if name in options.rows:
                say(name)
                results += measure_row(name, functools.partial(row, setting))
    return results


def run(options: argparse.Namespace) -> list[Section]:
    say("loading")
    title = "Search" if options.scale == 1 else f"Search, {options.scale} copies of the dictionary"
    warm = options.warm_up >= WARM_UP_QUERIES
    title += "" if warm else f", after only {options.warm_up:,} warm-up queries"
    binding = options.scale == 1 and warm
    return [Section(title, binding, measure_row("loading", functools.partial(_measure, options)))]
