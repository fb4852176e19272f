"""Nodes that share one schema in PostgreSQL, each behind a relay of its own."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from harness import Server, wait_until
from relay import Relay

from bench.harness.postgres import PROGRAMS
from bench.harness.process import run_tool


class Node(Server):
    relay: Relay

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        threads = Path(f"/proc/{self.process.pid}/task")
        wait_until(lambda: all(") T " in stat.read_text() for stat in threads.glob("*/stat")), "the node to freeze")
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def insist(self, method, path, body=None, headers=None):
        """The first reply that is not a 503. On a busy machine a short lease or time-out can run out at any time."""

        def attempt():
            reply = self.request(method, path, body, headers)
            return reply.status != 503 and reply

        return wait_until(attempt, f"an answer to {path}")

    def log_metric(self, name, log):
        return self.metric(f'manx_postgres_log_{name}{{log="{log}"}}')


class Installation:
    def __init__(self, folder, postgres, schema):
        self.folder, self.postgres, self.schema = folder, postgres, schema
        self.nodes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Fails if a node has crashed."""
        unseen = [node for node in self.nodes if node.process.returncode is None]
        crashed = [node.log for node in unseen if node.process.poll() is not None]
        for node in self.nodes:
            node.kill()
            node.relay.close()
        assert not crashed

    def add(self, *, lease="2s", timeout="5s", sticky=True, url=None, **options):
        """A node that has yet to start."""
        relay = Relay(self.postgres.port)
        url = (url or self.postgres.url).replace(f":{self.postgres.port}/", f":{relay.port}/")
        config = {
            "cluster": {"postgres": {"url": url, "schema": self.schema, "timeout": timeout}},
            "access": {"lease": lease},
            "experiments": {"sticky_bucketing": sticky},
        }
        node = Node(self.folder / f"node{len(self.nodes)}", json.dumps(config), **options)
        node.relay = relay
        self.nodes.append(node)
        return node

    def start(self, count, **options):
        """They start at the same time, and then follow the database."""
        with ThreadPoolExecutor(count) as pool:
            nodes = list(pool.map(Node.start, [self.add(**options) for _ in range(count)]))
        for node in nodes:
            node.insist("GET", "/access/export").ok()
            node.insist("GET", "/experiments/admin/history").ok()
        return nodes

    def rows(self, sql):
        return self.postgres.rows(f"SET search_path = {self.schema}; {sql}")

    def dump(self):
        """The script that restores the schema."""
        script = run_tool([PROGRAMS / "pg_dump", "--clean", f"--schema={self.schema}", self.postgres.url])
        # Newer versions guard each dump with a random key.
        return b"".join(line for line in script.splitlines(keepends=True) if b"restrict " not in line[:12])

    def restore(self, script):
        options = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-"]
        run_tool([PROGRAMS / "psql", *options, self.postgres.url], script)
