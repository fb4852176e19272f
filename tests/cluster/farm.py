"""Uploaders and encoders that share one schema and one prefix of the bucket."""

import json
import queue
import signal
import threading
from contextlib import contextmanager

from backends import BUCKET
from harness import PATIENCE_SECONDS, Server

MEDIA = {"allow_hosts": ["127.0.0.1"], "low_priority": False, "notify_backoff": "50ms"}
# For tests that wait for a lease to run out.
SHORT_LEASE = "2s"


class Farm:
    def __init__(self, folder, backends):
        self.folder, self.backends = folder, backends
        self.section = backends.section("postgres", "s3")
        self.media = dict(MEDIA)
        self.nodes = []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        """A node that has crashed, or does not stop cleanly, fails the test."""
        try:
            for node in self.nodes:
                if not failure and node.process.returncode is None:
                    node.stop()
        finally:
            for node in self.nodes:
                node.kill()

    def config(self, **settings):
        return json.dumps({"cluster": self.section, "media": self.media} | settings)

    def node(self, roles="serve,encoder", env=None, **settings):
        folder = self.folder / f"node{len(self.nodes)}"
        self.nodes.append(Server(folder, self.config(**settings), threads=1, arguments=["--roles", roles], env=env))
        return self.nodes[-1].start()

    def rows(self, sql):
        return self.backends.postgres.rows(f"SET search_path = {self.section['postgres']['schema']}; {sql}")

    def objects(self):
        return self.backends.minio.keys(BUCKET, self.section["s3"]["prefix"] + "pieces/")


@contextmanager
def frozen(node):
    node.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        node.process.send_signal(signal.SIGCONT)


class Gate:
    """A site whose answers the test gives one by one, so that an import runs for as long as the test wants."""

    def __init__(self, site):
        self._calls = queue.Queue()
        self.site = site(self._answer)
        self.steps = {"in": {"robot": "/http/import", "url": f"{self.site.url}/a.txt"}}

    def _answer(self, _):
        self._calls.put(answers := queue.Queue())
        try:
            return 200, answers.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            return 404

    def caller(self):
        """Waits for a request, and gives the function that answers it with some bytes."""
        return self._calls.get(timeout=PATIENCE_SECONDS).put


class CountingBucket:
    """Enough of S3 for cluster.s3. It holds each request until `limit` have met, and then a little longer."""

    def __init__(self, limit):
        self.limit, self.busy, self.peak = limit, 0, 0
        self.objects = {}
        self._changed = threading.Condition()

    def __call__(self, request):
        with self._changed:
            self.busy += 1
            self.peak = max(self.peak, self.busy)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self.peak >= self.limit, PATIENCE_SECONDS / 4)
            self._changed.wait_for(lambda: False, 0.03)
            self.busy -= 1
        if request.method == "GET":
            first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
            return 206, self.objects[request.path][first : last + 1]
        self.objects[request.path] = request.body
        return 200
