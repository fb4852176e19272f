"""The pytest plugin of ./run test-backends, under which every Server is two nodes on shared back ends.

Requests for what the nodes share go to each in turn, as through a load balancer. The rest, and real clients, reach the
first node. MANX_BACKENDS may name fewer than "postgres,s3,opensearch".
"""

import os
import re
from pathlib import Path

import harness
import pytest
from backends import ALL, Backends, with_cluster
from harness import Server

WANTED = os.environ.get("MANX_BACKENDS", ",".join(ALL)).split(",")
SHARED_PATHS = {
    "postgres": r"/access/|/experiments/admin/(payload|flags|sticky)",
    "s3": r"/media/|/assemblies",
    "opensearch": r"/search\b",
}
SHARED = re.compile("|".join(SHARED_PATHS[name] for name in WANTED))
FOR_EACH_NODE = ("/admin/clock", "/admin/reload", *([] if "postgres" in WANTED else ["/access/changes"]))
FILES = re.compile(r"test_(access|privacy|search_|feed|flag_|sticky|media_)")

backends = Backends()
installations = {}  # By data folder: its `cluster` section, and the servers that have used it.


class Twins(Server):
    twin = None
    _turn = 0

    def launch(self):
        if self.data not in installations:
            installations[self.data] = backends.section(*WANTED), []
        self.section, users = installations[self.data]
        users.append(self)
        if self.twin:
            self.twin.kill()
        own = self.config
        self.config = self.config_text(own.read_text() if isinstance(own, Path) else own)
        options = {name: getattr(self, name) for name in ("now", "threads", "arguments", "env", "wrapper")}
        self.twin = Server(self.folder, self.config, data=self.data.with_name(f"{self.data.name}-twin"), **options)
        self.twin.log_name = "twin.log"
        try:
            super().launch()
            self.twin.config = self.folder / "manx.yaml"
            self.twin.launch()
        finally:
            self.config = own

    def config_text(self, config):
        return with_cluster(config, self.section)

    def _is_ready(self):
        return super()._is_ready() and self.twin._is_ready()

    def stop(self):
        super().stop()
        self.twin.stop()

    def kill(self):
        super().kill()
        self.twin.kill()

    def request(self, method, path, body=None, headers=None):
        as_addressed = {"Host": f"127.0.0.1:{self.port}", **self.headers, **(headers or {})}
        if path in FOR_EACH_NODE:
            self.twin.request(method, path, body, as_addressed)
        elif SHARED.match(path):
            self._turn += 1
            if self._turn % 2:
                return self.twin.request(method, path, body, as_addressed)
        return super().request(method, path, body, headers)

    def metric(self, series):
        """Counters add up."""
        self.twin.headers = self.headers
        is_counter = re.match(r"\w+_(total|count|sum)\b", series)
        return super().metric(series) + (self.twin.metric(series) if is_counter else 0)


harness.Server = Twins


def pytest_ignore_collect(collection_path):
    return True if collection_path.name.startswith("test_") and not FILES.match(collection_path.name) else None


def pytest_runtest_setup(item):
    for mark in item.iter_markers("embedded"):
        pytest.skip(f"differs on the back ends: {mark.args[0]}")


def pytest_runtest_logfinish():
    for data, (section, users) in list(installations.items()):
        if all(user.process.poll() is not None for user in users):
            for user in users:
                user.kill()
            backends.clear(section)
            del installations[data]


def pytest_sessionfinish():
    backends.close()
