"""SIGKILL in the middle of writes of documents and grants, and of merges."""

import http.client
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from harness import wait_until
from search_reads import NDJSON, UNRESTRICTED, Index, change_access, grant, lines, user

LOST = (OSError, http.client.HTTPException)


class Writer:
    """Writes ids of its own, and grants of its own user. What has no answer may have happened, or not."""

    def __init__(self, name):
        self.name = name
        self.chance = random.Random(name)
        self.documents = {}
        self.folders = set()
        self.unsure_documents = {}
        self.unsure_folder = None
        self.batches = 0

    def write_until_killed(self, server):
        with suppress(*LOST):
            while True:
                self.write_documents(server)
                self.unsure_folder = f"f{self.chance.randrange(10)}"
                op = "revoke" if self.unsure_folder in self.folders else "grant"
                change_access(server, grant(f"user:{self.name}", self.unsure_folder, op))
                self.folders ^= {self.unsure_folder}
                self.unsure_folder = None

    def write_documents(self, server):
        actions = []
        for number in self.chance.sample(range(300), 20):
            key = f"{self.name}-{number}"
            made = {"folder": f"f{self.chance.randrange(10)}", "text": f"{self.chance.random()} " * 20}
            source = self.unsure_documents[key] = None if self.chance.random() < 0.2 else made
            actions += [{"index": {"_id": key}}, source] if source else [{"delete": {"_id": key}}]
        refresh = self.chance.choice(["true", "false"])
        assert not server.post(f"/search/docs/_bulk?refresh={refresh}", lines(*actions), NDJSON).ok()["errors"]
        self.documents |= self.unsure_documents
        self.unsure_documents = {}
        self.batches += 1

    def settle(self, server, stored):
        """Learns what became of the last request, and returns the documents that must be there."""
        for key, source in self.unsure_documents.items():
            if stored.get(key) == source:
                self.documents[key] = source
        if self.unsure_folder:
            question = {"user": self.name, "containers": [self.unsure_folder]}
            self.folders.discard(self.unsure_folder)
            if server.post("/access/check", question).ok()["allowed"] == [True]:
                self.folders.add(self.unsure_folder)
        self.unsure_documents, self.unsure_folder = {}, None
        return {key: source for key, source in self.documents.items() if source}


def sources(index, headers):
    hits = index.search({"size": 10_000}, headers)["hits"]["hits"]
    found = {hit["_id"]: hit["_source"] for hit in hits}
    assert len(found) == len(hits)
    return found


@pytest.mark.embedded("a write in flight may reach OpenSearch after the restart")
def test_acknowledged_documents_and_grants_survive(serve):
    chance = random.Random(1)
    # A small buffer makes kills meet spills, commits and merges.
    server = serve("search: {buffer_bytes_max: 64KiB}")
    index = Index(server, "docs", {"text": "text"}, protected=True)
    writers = [Writer(name) for name in ("ann", "bob", "cy")]
    for _ in range(10):
        enough = sum(writer.batches for writer in writers) + chance.randrange(20, 120)
        with ThreadPoolExecutor(len(writers)) as pool:
            running = [pool.submit(writer.write_until_killed, server) for writer in writers]
            try:
                wait_until(lambda enough=enough: sum(writer.batches for writer in writers) >= enough)
                time.sleep(chance.random() * 0.01)
            finally:
                server.kill()
        for done in running:
            done.result()
        server.start()

        stored = sources(index, UNRESTRICTED)
        assert stored == {key: source for writer in writers for key, source in writer.settle(server, stored).items()}
        for writer in writers:
            visible = {key: source for key, source in stored.items() if source["folder"] in writer.folders}
            assert sources(index, user(writer.name)) == visible


@pytest.mark.embedded("OpenSearch has the files")
def test_a_kill_during_a_merge_loses_nothing_and_leaves_no_file(serve):
    chance = random.Random(1)
    server = serve()
    index = Index(server, "docs", {"text": "text"}, protected=True)
    words = [f"w{number}" for number in range(50_000)]
    for part in range(4):
        index.write(
            {
                f"{part}-{n}": {"folder": f"f{n % 2}", "text": " ".join(chance.choices(words, k=100))}
                for n in range(4000)
            }
        )
    server.post("/search/docs/_flush").ok()

    def files():
        return set(server.data.rglob("*.segment"))

    def merge():
        with suppress(*LOST):
            server.post("/search/docs/_forcemerge?max_num_segments=1")

    def answers():
        query = {"query": {"match": {"text": " ".join(words[:20])}}, "size": 50}
        return index.search(query, user("ann"))["hits"], server.get("/search/docs/_count", user("ann")).ok()["count"]

    def merging():
        return server.get("/search/docs/_stats/merge", UNRESTRICTED).ok()["_all"]["total"]["merges"]["current"]

    change_access(server, grant("user:ann", "f0"), grant("user:ann", "f1"))
    expected, count = answers()
    assert (len(expected["hits"]), count) == (50, 16_000)
    # A busy machine may let a merge end before the kill; another deletion then gives the next one work.
    for attempt in range(10):
        committed = files()
        merger = threading.Thread(target=merge)
        merger.start()
        wait_until(lambda committed=committed: files() - committed, "the merge's file")
        deleted = expected["hits"][0]["_id"]
        index.write({deleted: None})
        change_access(server, grant("user:ann", "f1", "grant" if attempt % 2 else "revoke"))
        expected, count = answers()
        in_time = merging()
        server.kill()
        merger.join()
        server.start()
        assert answers() == (expected, count)
        assert server.get(f"/search/docs/_doc/{deleted}", UNRESTRICTED).status == 404
        if in_time and files() == committed:
            break
        index.write({expected["hits"][0]["_id"]: None})
        expected, count = answers()
    else:
        raise AssertionError("no kill met a merge")
    merge()
    assert (answers(), len(files())) == ((expected, count), 1)


def test_a_stop_ends_a_reindex_and_keeps_what_it_wrote(serve):
    server = serve()
    Index(server, "from", {}).write({str(n): {"n": n} for n in range(50_000)})
    # Each batch is synced, so this would take long.
    body = {"source": {"index": "from", "size": 1}, "dest": {"index": "to"}}
    with ThreadPoolExecutor(1) as pool:
        copying = pool.submit(server.post, "/search/_reindex", body)
        wait_until(lambda: server.get("/search/to/_doc/0").status == 200)
        server.stop()
    server.start()
    server.post("/search/to/_refresh").ok()
    count = server.get("/search/to/_count").ok()["count"]
    assert (copying.result().status, f"{count} of 50000 documents" in copying.result().text) == (503, True)
