"""Posts with 100 features, all of one size, and readers who like a few far more than the rest."""

import json
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

NOW = 1_700_000_000
AGES = (600, 7200, 3 * 86400)  # Of each post's events.
KINDS = 10
WINDOWS = ["1h", "6h", "1d", "7d", "30d"]
FEATURES = 2 * KINDS * len(WINDOWS)
CANDIDATES = 2000
EXPONENT = 1.1

Ids = NDArray[np.int64]


def configuration(cluster: dict[str, object], memory: int) -> str:
    features: dict[str, object] = {}
    for kind in range(KINDS):
        features[f"n{kind}"] = {"agg": "count", "where": f"kind == {kind}", "windows": WINDOWS}
        features[f"s{kind}"] = {"agg": "sum", "of": "value", "where": f"kind == {kind}", "windows": WINDOWS}
    score = " + ".join(f"post.{name}_{window}" for name in features for window in WINDOWS)
    return json.dumps(
        {
            "streams": {"acts": {"time": "time", "fields": {"post": "int", "kind": "int", "value": "float"}}},
            "views": {"post": {"stream": "acts", "key": ["post"], "features": features}},
            "rankers": {"all": {"score": score}},
            "memory": memory,
            "cluster": cluster,
        }
    )


def events(posts: int) -> Iterator[bytes]:
    for start in range(0, posts, 10_000):
        ids = range(start, min(start + 10_000, posts))
        rows = [f"{NOW - age},{post},{(post + age) % KINDS},{post % 1000 + 1}\n" for post in ids for age in AGES]
        yield f"time,post,kind,value\n{''.join(rows)}".encode()


def scores(ids: Ids) -> Ids:
    """The events lie in 5, 4 and 2 of the windows, and each adds 1 and its value to the sum of all features."""
    return 11 * (ids % 1000 + 2)


class Readers:
    def __init__(self, posts: int) -> None:
        self._chance = np.random.default_rng(1)
        self.by_popularity = self._chance.permutation(posts)
        weights = np.cumsum(np.arange(1, posts + 1) ** -EXPONENT)
        self._shares = weights / weights[-1]

    def draw(self) -> Ids:
        return self.by_popularity[np.searchsorted(self._shares, self._chance.random(CANDIDATES))]

    def best_hit_rate(self, cached: int) -> float:
        return float(self._shares[cached - 1])
