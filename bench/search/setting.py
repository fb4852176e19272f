"""What the rows share: the corpus, and servers that hold it."""

import functools
import random
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench.harness import servers
from bench.harness.base import say
from bench.harness.opensearch import opensearch
from bench.harness.report import Result, Target, compare, duration, in_turn
from bench.search import corpus
from bench.search.corpus import Corpus, container_name
from bench.search.queries import KINDS, Drawer
from bench.search.sides import Manx, OpenSearch, Search, Side, User

USER_SIZES = (500, 5000)
EVERYTHING = User("all", None)


@dataclass(frozen=True)
class Options:
    scale: int
    alone: bool  # Without peers.
    kinds: Sequence[str]
    rounds: int
    queries: int  # For one side in one round.
    warm_up: int
    threads: int
    force_merge: bool


class Setting:
    """Starts the servers, and loads the corpus `loads` times. They run until `lifetime` is closed."""

    def __init__(self, options: Options, scratch: Path, lifetime: ExitStack, with_opensearch: bool, loads: int) -> None:
        self.options = options
        self.scratch = scratch
        self.corpus: Corpus = corpus.load(options.scale)
        self.drawer = Drawer(self.corpus.texts)
        server = lifetime.enter_context(servers.manx(scratch / "manx", "", None, options.threads))
        self.manx = Manx(server, scratch / "manx")
        self.sides: list[Side] = [self.manx]
        if with_opensearch:
            self.sides.append(OpenSearch(lifetime.enter_context(opensearch(scratch / "peer")), scratch / "peer"))

        say(f"  indexing {len(self.corpus.sources):,} entries")
        bulks = self.corpus.bulks()
        self.indexing_seconds = in_turn(loads, {side.name: functools.partial(side.load, bulks) for side in self.sides})
        for side in self.sides if options.force_merge else ():
            side.call("POST", "/_forcemerge?max_num_segments=1")
            side.settle()
        self._warm = False

    @cached_property
    def users(self) -> dict[int, User]:
        """By their number of containers, each of which is granted by itself. This also makes EVERYTHING."""
        rng, numbers = random.Random(3), range(self.corpus.container_count)
        users = {size: User(f"with{size}", frozenset(rng.sample(numbers, size))) for size in USER_SIZES}
        self.manx.change_access(self.grants(users.values()))
        return users

    def grants(self, users: Iterable[User]) -> list[dict[str, str]]:
        numbers = range(self.corpus.container_count)
        changes = [{"op": "move", "container": container_name(number), "parent": "root"} for number in numbers]
        changes.append({"op": "grant", "subject": f"user:{EVERYTHING.name}", "container": "root"})
        for user in users:
            names = map(container_name, user.containers or ())
            changes += [{"op": "grant", "subject": f"user:{user.name}", "container": name} for name in names]
        return changes

    def searches(self, kinds: Sequence[str], count: int, user: User | None) -> list[Search]:
        return [Search(query, user) for query in self.drawer.draw(kinds, count)]

    def warm_up(self) -> None:
        """Once, with every kind of search, so that Java has compiled all that the rows use."""
        if self._warm:
            return
        say(f"  warming up with {self.options.warm_up:,} queries")
        few, many = self.users.values()
        queries = self.drawer.draw(KINDS, self.options.warm_up)
        users = random.Random(4).choices([None, EVERYTHING, few, many], [70, 10, 15, 5], k=len(queries))
        for side in self.sides:
            side.ask(list(map(Search, queries, users)))
            side.await_quiet()
        self._warm = True


def result(
    work: str,
    figures: Mapping[str, Sequence[float]],
    target: Target | None = None,
    note: str = "",
    show: Callable[[float], str] = duration,
) -> Result:
    """`figures` has Manx's rounds by its name, and then those of at most one peer."""
    (_, ours), *peers = figures.items()
    if not peers:
        return Result(work, show(statistics.median(ours)), note=note, figures={"manx": list(ours)})
    return compare(work, ours, *peers[0], target, note, show)
