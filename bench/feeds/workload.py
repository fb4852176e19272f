"""The posts of the features suite as documents, users who each see a different fifth, and the right feed of each."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.features import workload as features
from bench.features.model import Model, require_close
from bench.features.workload import CANDIDATES, NOW, TOP
from bench.harness.base import BenchError

INDEX = "posts"
FOLDERS = 500
USERS = range(100, 300)
BULK_DOCUMENTS = 1000
PROPERTIES = {
    "folder": {"type": "keyword"},
    "created": {"type": "date"},
    "title": {"type": "text"},
    "post": {"type": "long"},
}
NEWEST_FIRST = [{"created": "desc"}]


def config() -> str:
    feed = {"index": INDEX, "keys": {"post": "_id"}, "sort": NEWEST_FIRST, "candidates": CANDIDATES}
    feed |= {"ranker_flag": "home-ranker"}
    return json.dumps(json.loads(features.config()) | {"feeds": {"home": feed, "logged": feed | {"log": "shown"}}})


FLAG = {"defaultValue": "sum", "rules": [{"key": "ranker-test", "variations": ["sum", "sum"]}]}


@cache
def folders_of(user: int) -> list[int]:
    return sorted(np.random.default_rng(user).choice(FOLDERS, FOLDERS // 5, replace=False).tolist())


def grants() -> list[dict[str, str]]:
    return [
        {"op": "grant", "subject": f"user:{user}", "container": f"f{folder}"}
        for user in USERS
        for folder in folders_of(user)
    ]


class Posts:
    """They are indexed in the order of their ids. `shuffled` parts their times from that order."""

    def __init__(self, ids: range, shuffled: bool) -> None:
        rng = np.random.default_rng(4)
        self.ids = ids
        self._folders = rng.integers(FOLDERS, size=len(ids))
        self._ages = 1 + (rng.permutation(len(ids)) if shuffled else np.arange(len(ids))[::-1])
        newest_first = np.argsort(self._ages)
        self._candidates = {
            user: ids.start + newest_first[np.isin(self._folders[newest_first], folders_of(user))][:CANDIDATES]
            for user in USERS
        }

    def candidates(self, user: int) -> NDArray[np.int64]:
        return self._candidates[user]

    def source(self, post: int) -> dict[str, Any]:
        row = post - self.ids.start
        created = (NOW - 20 * int(self._ages[row])) * 1000
        title = f"Post number {post}, with a title of an ordinary length"
        return {"post": post, "folder": f"f{self._folders[row]}", "created": created, "title": title}

    def bulks(self) -> Iterator[bytes]:
        for start in range(0, len(self.ids), BULK_DOCUMENTS):
            posts = self.ids[start : start + BULK_DOCUMENTS]
            lines = (line for post in posts for line in ({"index": {"_id": str(post)}}, self.source(post)))
            yield "".join(json.dumps(line) + "\n" for line in lines).encode()

    def check_feed(self, model: Model, users: NDArray[np.int64], body: bytes) -> None:
        candidates, items = self.candidates(int(users[0])), json.loads(body)["items"]
        shown, scores = np.array([int(item["id"]) for item in items]), [item["score"] for item in items]
        if not np.isin(shown, candidates).all() or any(
            item["source"] != self.source(int(item["id"])) for item in items
        ):
            raise BenchError(f"wrong answer: user {users[0]} was shown {items}")
        require_close("the best scores", scores, np.sort(model.scores(candidates))[::-1][:TOP])
        require_close("the shown posts' scores", scores, model.scores(shown))
