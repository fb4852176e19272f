"""Manx's own share of a user's search, when the index is on OpenSearch."""

import json
import re
import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from bench.harness import servers
from bench.harness.base import say
from bench.harness.report import Result, Target, compare, duration
from bench.search import checks
from bench.search.queries import KINDS
from bench.search.replay import one_by_one
from bench.search.setting import Setting
from bench.search.sides import Manx, Search

TARGET = Target(must=1 / 10)
LEAD_IN_QUERIES = 200
PARTS = ("permissions", "opensearch", "took", "post_check")


class ManxOnOpenSearch(Manx):
    def _definition(self) -> dict[str, Any]:
        definition = super()._definition()
        definition["mappings"]["_meta"]["manx"]["scoring"] = "global"
        return definition

    def time(self, searches: Sequence[Search]) -> tuple[dict[str, float], list[bytes]]:
        """Mean seconds: "cpu", and each entry of Server-Timing. Then the replies."""
        before = self.server.cpu_seconds()
        replies = one_by_one(self.server.port, [self._request(search) for search in searches])
        sums = {"cpu": self.server.cpu_seconds() - before}
        for head, _ in replies:
            for name, millis in re.findall(r"(\w+);dur=([\d.]+)", head.decode()):
                sums[name] = sums.get(name, 0) + float(millis) / 1000
        return {name: seconds / len(searches) for name, seconds in sums.items()}, [body for _, body in replies]


def _measure(setting: Setting, manx: ManxOnOpenSearch, size: int) -> Result:
    options, user, rounds = setting.options, setting.users[size], []
    for _ in range(options.rounds):
        manx.time(setting.searches(options.kinds, LEAD_IN_QUERIES, user))
        searches = setting.searches(options.kinds, options.queries, user)
        times, replies = manx.time(searches)
        for search, reply, embedded in zip(searches, replies, setting.manx.ask(searches)[1], strict=True):
            answers = (checks.read(setting.corpus, search, each) for each in (embedded, reply))
            checks.require_agreement(search, *answers)
        say("  " + ", ".join(f"{name} {duration(seconds)}" for name, seconds in times.items()))
        rounds.append(times)
    outside = [times["total"] - times["opensearch"] for times in rounds]
    parts = ", ".join(f"{name} {duration(statistics.median(times[name] for times in rounds))}" for name in PARTS)
    cpu, total = statistics.median(times["cpu"] for times in rounds), [times["total"] for times in rounds]
    note = (
        "one search at a time, and the kinds take turns. Manx's figure is the latency outside its call to OpenSearch, "
        f"by Server-Timing: {parts}. Its CPU time, which also covers the call's own system calls and the reply, is "
        f"{duration(cpu)}, or {cpu / statistics.median(total):.0%} of the latency."
    )
    work = f"Manx's share on OpenSearch, as a user with {size:,} containers"
    return compare(work, outside, "the request's latency", total, TARGET, note)


def on_opensearch(setting: Setting) -> list[Result]:
    if setting.options.alone:
        return []
    peer, folder = setting.sides[1], setting.scratch / "front"
    config = json.dumps({"cluster": {"opensearch": {"url": f"http://127.0.0.1:{peer.server.port}"}}})
    with ExitStack() as stack:
        manx = ManxOnOpenSearch(
            stack.enter_context(servers.manx(folder, config, None, setting.options.threads)), folder
        )
        manx.load(setting.corpus.bulks())
        stack.callback(manx.call, "DELETE", "")
        peer.await_quiet()
        if setting.options.force_merge:
            manx.call("POST", "/_forcemerge?max_num_segments=1")
        manx.change_access(setting.grants(setting.users.values()))
        say(f"  warming up with {setting.options.warm_up:,} queries")
        for user, share in zip(setting.users.values(), (0.8, 0.2), strict=True):
            manx.ask(setting.searches(KINDS, max(1, int(setting.options.warm_up * share)), user))
        peer.await_quiet()
        return [_measure(setting, manx, size) for size in setting.users]
