"""What differs between Manx and OpenSearch: how an index is made, how a user asks, and where the files lie."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.harness.base import BenchError
from bench.harness.clients import HttpClient
from bench.harness.servers import Server
from bench.search.corpus import INDEX, PROPERTIES, container_name
from bench.search.queries import TOP, Query
from bench.search.replay import replay

# A server that uses less of a core than this has finished merging, and compiling.
QUIET_SHARE = 0.05
QUIET_SECONDS = 0.5
SETTLING_SECONDS_MAX = 300


@dataclass(frozen=True)
class User:
    name: str
    containers: frozenset[int] | None  # None for all.

    @cached_property
    def terms_filter(self) -> str:
        names = [container_name(number) for number in sorted(self.containers or ())]
        return json.dumps({"terms": {"folder": names}}, separators=(",", ":"))


@dataclass(frozen=True)
class Search:
    query: Query
    user: User | None


class Side(ABC):
    name: str
    prefix: str

    def __init__(self, server: Server, folder: Path, index: str = INDEX, properties: object = PROPERTIES) -> None:
        self._index = index
        self._properties = properties
        self.server = server
        self.folder = folder
        self._has_index = False

    @abstractmethod
    def _definition(self) -> dict[str, Any]: ...

    @abstractmethod
    def _request(self, search: Search) -> bytes: ...

    @abstractmethod
    def _index_files(self) -> list[Path]: ...

    def call(self, method: str, path: str, body: object = b"") -> Any:
        with HttpClient(self.server.port) as client:
            return json.loads(client.post(f"{self.prefix}/{self._index}{path}", body, method=method))

    def load(self, bulks: Sequence[bytes]) -> float:
        """Replaces the index. Returns the CPU seconds until all is searchable and flushed, and merges have ended."""
        if self._has_index:
            self.call("DELETE", "")
        self.call("PUT", "", self._definition())
        self._has_index = True
        before = self.await_quiet()
        with HttpClient(self.server.port) as client:
            for bulk in bulks:
                reply = client.post(f"{self.prefix}/{self._index}/_bulk", bulk, "application/x-ndjson")
                if b'"errors":false' not in reply[:100]:
                    raise BenchError(f"{self.name} refused a document: {reply[:800]!r}")
        return self.settle() - before

    def settle(self) -> float:
        """Returns the server's CPU seconds so far."""
        # The second pass lets go of the segments that merges have replaced.
        for _ in range(2):
            self.call("POST", "/_refresh")
            self.call("POST", "/_flush")
            cpu_seconds = self.await_quiet()
        return cpu_seconds

    def await_quiet(self) -> float:
        """Returns the server's CPU seconds when it fell quiet."""
        deadline, after = time.monotonic() + SETTLING_SECONDS_MAX, self.server.cpu_seconds()
        while time.monotonic() < deadline:
            time.sleep(QUIET_SECONDS)
            before, after = after, self.server.cpu_seconds()
            if after - before < QUIET_SHARE * QUIET_SECONDS:
                return before
        raise BenchError(f"{self.name} is still busy {SETTLING_SECONDS_MAX} s after its last request")

    def index_bytes(self) -> int:
        return sum(path.stat().st_size for path in self._index_files() if path.is_file())

    def ask(self, searches: Sequence[Search]) -> tuple[float, list[bytes]]:
        """The CPU seconds for each search, and the replies."""
        requests = [self._request(search) for search in searches]
        before = self.server.cpu_seconds()
        replies = replay(self.server.port, requests)
        return (self.server.cpu_seconds() - before) / len(searches), replies

    def _http(self, query: str, header: str = "") -> bytes:
        body = f'{{"size":{TOP},"query":{query}}}'
        head = f"POST {self.prefix}/{self._index}/_search HTTP/1.1\r\nHost: 127.0.0.1:{self.server.port}\r\n{header}"
        return f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


class Manx(Side):
    name = "Manx"
    prefix = "/search"

    def change_access(self, changes: Sequence[dict[str, str]]) -> None:
        with HttpClient(self.server.port) as client:
            client.post("/access/changes", {"changes": changes})

    def _definition(self) -> dict[str, Any]:
        return {"mappings": {"_meta": {"manx": {"container_field": "folder"}}, "properties": self._properties}}

    def _request(self, search: Search) -> bytes:
        header = f"Manx-User: {search.user.name}" if search.user else "Manx-Unrestricted: true"
        return self._http(json.dumps(search.query.dsl()), header + "\r\n")

    def _index_files(self) -> list[Path]:
        return list((self.folder / "data" / "search").rglob("*"))


class OpenSearch(Side):
    name = "OpenSearch"
    prefix = ""

    def _definition(self) -> dict[str, Any]:
        return {
            "settings": {"number_of_shards": 1, "number_of_replicas": 0},
            "mappings": {"properties": self._properties},
        }

    def _request(self, search: Search) -> bytes:
        query = json.dumps(search.query.dsl())
        if search.user is None or search.user.containers is None:
            return self._http(query)
        return self._http(f'{{"bool":{{"must":{query},"filter":{search.user.terms_filter}}}}}')

    def _index_files(self) -> list[Path]:
        uuid = self.call("GET", "/_settings")[self._index]["settings"]["index"]["uuid"]
        return list((self.folder / "data" / "nodes" / "0" / "indices" / uuid / "0" / "index").iterdir())
