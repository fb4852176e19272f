"""Sends each request to Manx and to OpenSearch, and compares the answers."""

import http.client
import json
import math
import os
import random
import select
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from harness import PATIENCE_SECONDS

SEED = int(os.environ.get("MANX_FIRST_SEED", "1"))
TOLERANCE = 1e-4
# Where OpenSearch names the Java exception that it happened to meet, Manx may give a 400 of any type.
ACCIDENTS = {"x_content_parse", "parse", "json_e_o_f", "number_format", "settings", "input_coercion"}
UNCOMPARED = {"took", "_scroll_id", "terminated_early", "_ignored"}
ONE_SHARD = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1}


def seeded(name: object) -> random.Random:
    return random.Random(f"{SEED} {name}")


def lines(*entries: Any) -> str:
    return "".join(json.dumps(entry) + "\n" for entry in entries)


class Request(NamedTuple):
    method: str
    path: str
    body: Any = None  # Text is sent as it is, anything else as JSON.
    content_type: str = "application/json"


class Answer(NamedTuple):
    status: int
    body: Any


class Client:
    def __init__(self, port: int, prefix: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
        self._prefix = prefix

    def send(self, request: Request) -> Answer:
        method, path, body, content_type = request
        if body is not None:
            body = (body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)).encode()
        # The server may have been restarted since the last request.
        if self._connection.sock and select.select([self._connection.sock], [], [], 0)[0]:
            self._connection.close()
        self._connection.request(method, self._prefix + path, body, {"Content-Type": content_type} if body else {})
        reply = self._connection.getresponse()
        content = reply.read()
        return Answer(reply.status, json.loads(content) if content else None)

    def ok(self, *request: Any) -> Any:
        status, body = self.send(Request(*request))
        assert status == 200, body
        assert not body.get("errors"), str(body)[:2000]
        return body


def _comparable(value: Any) -> Any:
    """Leaves out what tells of the engine's insides, and all of an error but its type."""
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: _comparable(item) for key, item in value.items() if key not in UNCOMPARED}
    if kept.get("result") == "noop":
        del kept["_shards"]  # OpenSearch counts one shard in a bulk, and none otherwise.
    if "error" in kept:
        kept["error"] = kept["error"]["type"] if isinstance(kept["error"], dict) else "a string"
    return kept


def _close(ours: float, theirs: float) -> bool:
    return math.isclose(ours, theirs, rel_tol=TOLERANCE, abs_tol=1e-9)


def _without_near_ties(ours: list[Any], theirs: list[Any]) -> tuple[list[Any], list[Any]]:
    """Rounding may swap hits of almost equal score. Where all the scores are the same to the bit, it cannot have."""
    our_scores, their_scores = ([hit["_score"] for hit in hits] for hits in (ours, theirs))
    if our_scores == their_scores or None in our_scores + their_scores:
        return ours, theirs
    by_id = {hit["_id"]: hit for hit in theirs}
    ours, theirs = list(ours), list(theirs)
    for rank, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        if our["_id"] in by_id and _close(by_id[our["_id"]]["_score"], their["_score"]):
            theirs[rank] = by_id[our["_id"]]
        elif our["_id"] not in by_id and any(_close(our["_score"], their_scores[edge]) for edge in (0, -1)):
            ours[rank], theirs[rank] = our["_score"], their["_score"]  # Its twin is just off the page.
    return ours, theirs


def difference(ours: Any, theirs: Any, path: str = "") -> str | None:
    """Describes the first place where two JSON values differ."""
    parts = None
    if isinstance(ours, dict) and isinstance(theirs, dict):
        parts = ((ours.get(key, "absent"), theirs.get(key, "absent"), f"{path}.{key}") for key in theirs | ours)
    elif isinstance(ours, list) and isinstance(theirs, list):
        if path.endswith(".hits.hits") and len(ours) == len(theirs) and all("_score" in hit for hit in ours + theirs):
            ours, theirs = _without_near_ties(ours, theirs)
        padded = [[*items, "absent"] for items in (ours, theirs)]
        parts = ((our, their, f"{path}[{at}]") for at, (our, their) in enumerate(zip(*padded, strict=False)))
    if parts is not None:
        return next(filter(None, (difference(*part) for part in parts)), None)
    if type(ours) is type(theirs) and (ours == theirs or (type(ours) is float and _close(ours, theirs))):
        return None
    return f"{path}:\n    Manx       {ours!r:.500}\n    OpenSearch {theirs!r:.500}"


def _answers_differ(ours: Answer, theirs: Answer, error_types: bool) -> str | None:
    if ours == theirs or (not error_types and ours.status == theirs.status == 400):
        return None
    our_parts, their_parts = _comparable(ours._asdict()), _comparable(theirs._asdict())
    if ours.status == 400 and theirs.status >= 400 and theirs.body:
        kind = their_parts["body"].get("error", "").removesuffix("_exception")
        if theirs.status >= 500 or kind in ACCIDENTS:
            return None
    return difference(our_parts, their_parts)


class Pair:
    def __init__(self, manx: Client, opensearch: Client) -> None:
        self.manx = manx
        self.opensearch = opensearch

    def create(self, index: str, definition: Mapping[str, Any]) -> None:
        for client in (self.manx, self.opensearch):
            client.ok("PUT", f"/{index}", {**definition, "settings": {**ONE_SHARD, **definition.get("settings", {})}})

    def load(self, index: str, definition: Mapping[str, Any], documents: Mapping[str, Any]) -> None:
        """Manx gets several segments. OpenSearch gets one, since some of its answers depend on their layout."""
        self.create(index, definition)
        entries = [lines({"index": {"_id": name}}, source) for name, source in documents.items()]
        self.opensearch.ok("POST", f"/{index}/_bulk?refresh", "".join(entries))
        step = len(entries) * 2 // 5 + 1
        for start in range(0, len(entries), step):
            self.manx.ok("POST", f"/{index}/_bulk?refresh", "".join(entries[start : start + step]))

    def assert_same(self, requests: Iterable[Request], error_types: bool = True) -> list[Answer]:
        """Sends them all, and reports the shortest of those that were answered differently."""
        answers, reports = [], []
        for request in requests:
            ours, theirs = self.manx.send(request), self.opensearch.send(request)
            answers.append(theirs)
            if found := _answers_differ(ours, theirs, error_types):
                errors = [f"\n    {side.body!r:.400}" for side in (ours, theirs) if side.status >= 400]
                body = json.dumps(request.body, ensure_ascii=False)
                reports.append(f"{request.method} {request.path:.200} {body:.1500}\n  {found}{''.join(errors)}")
        assert answers
        shortest = "\n".join(sorted(reports, key=len)[: int(os.environ.get("MANX_DIFFERENCES", "5"))])
        if reports:
            raise AssertionError(f"seed {SEED}: {len(reports)} of {len(answers)} answers differ\n{shortest}")
        return answers

    def assert_same_searches(self, index: str, bodies: Iterable[Any]) -> list[Any]:
        """As assert_same(), for searches that are meant to succeed. Returns the answers of those that did."""
        answers = self.assert_same(Request("POST", f"/{index}/_search", body) for body in bodies)
        failed = [body for status, body in answers if status != 200]
        assert len(failed) <= len(answers) / 10, failed[0]
        return [body for status, body in answers if status == 200]
