"""For each embedded store, a client that writes at random and a plain model of what the store may then hold."""

import hashlib
import itertools
from collections import defaultdict

from access_model import ndjson
from assemblies import BUSY, KEEP, TUS, begin_upload, call, create, patch, path_of
from decisions import start_experiment
from search_reads import NDJSON

NOW = 1_700_000_000
CONFIG = """
disk_free_min: 0
streams:
  plays: {time: at, id: uid, fields: {post: int, seconds: int}}
views:
  post:
    stream: plays
    key: [post]
    features:
      plays: {agg: count, windows: [all]}
      time: {agg: sum, of: seconds, windows: [1d]}
  profile: {key: {user: int}, values: {age: int}}
experiments: {sticky_bucketing: {cache: 1MiB}}
"""
KEYS = range(8)


class RefusedError(Exception):
    """The server said that it could not."""

    def __init__(self, status, text):
        super().__init__(f"{status}: {text[:500]}")
        self.status, self.text = status, text


def taken(reply, *also):
    if reply.status >= 300 and reply.status not in also:
        raise RefusedError(reply.status, reply.text)
    return reply


class Store:
    """A map. An acknowledged write settles a key's value; any other write may or may not have happened."""

    def __init__(self, server, chance):
        self.server, self.chance = server, chance
        self.possible = defaultdict(lambda: {None})
        self.serial = itertools.count(1)

    def create(self):
        """Makes what the writes need."""

    def write(self):
        """Raises unless the write is acknowledged."""
        raise NotImplementedError

    def churn(self):
        """A write that makes the store checkpoint, compact or merge."""
        self.write()

    def read(self):
        raise NotImplementedError

    def restarted(self):
        """Notes that the server has lost its memory."""

    def change(self, values, send):
        for key, value in values.items():
            self.possible[key].add(value)
        send()
        self.possible.update({key: {value} for key, value in values.items()})

    def remove(self, key, send):
        """A 404 acknowledges nothing: a write that failed before it may still come back with a crash."""
        absent = None in self.possible[key]
        try:
            self.change({key: None}, lambda: taken(send()))
        except RefusedError as refused:
            if refused.status != 404 or not absent:
                raise

    def check(self):
        found = self.read()
        for key in {*found, *self.possible}:
            assert found.get(key) in self.possible[key], (
                f"{type(self).__name__} has {found.get(key)} for {key}, not one of {self.possible[key]}"
            )

    def some_keys(self):
        return self.chance.sample(KEYS, self.chance.randint(1, 3))

    def value_or_none(self):
        return next(self.serial) if self.chance.random() < 0.75 else None

    def post(self, *arguments):
        return taken(self.server.post(*arguments))

    def features(self, names, **entities):
        reply = self.post("/features/get-online-features", {"features": names, "entities": entities})
        return [column["values"] for column in reply.json()["results"]]


class Streams(Store):
    """Sums cannot be overwritten, so a request is repeated until it is acknowledged. It must count once."""

    unanswered = None

    def totals(self, post):
        (totals,) = self.possible[post]
        return totals or (0, 0)

    def send(self, make):
        self.unanswered = self.unanswered or make()
        values, *request = self.unanswered
        self.change(values, lambda: taken(self.server.request(*request)))
        self.unanswered = None

    def write(self):
        def batch():
            seconds = {post: next(self.serial) for post in self.some_keys()}
            events = [{"uid": str(n), "at": NOW - 60, "post": post, "seconds": n} for post, n in seconds.items()]
            after = {post: (self.totals(post)[0] + 1, self.totals(post)[1] + n) for post, n in seconds.items()}
            return after, "POST", "/events/plays", events

        self.send(batch)

    def churn(self):
        post = self.chance.choice(KEYS)
        self.send(lambda: ({post: None}, "DELETE", "/features/entities", {"entities": {"post": [post]}}))

    def read(self):
        rows = zip(*self.features(["post:plays_all", "post:time_1d"], post=list(KEYS)), strict=True)
        return {post: (plays, time) for post, plays, time in rows if plays or time}


class Pushes(Store):
    def write(self):
        ages = {user: next(self.serial) for user in self.some_keys()}
        times = [NOW - 10**6 + age for age in ages.values()]
        rows = {"user": list(ages), "age": list(ages.values()), "event_timestamp": times}
        self.change(ages, lambda: self.post("/features/push", {"push_source_name": "profile", "df": rows}))

    def churn(self):
        user = self.chance.choice(KEYS)
        body = {"entities": {"user": [user]}}
        self.change({user: None}, lambda: taken(self.server.request("DELETE", "/features/entities", body)))

    def read(self):
        return dict(zip(*self.features(["profile:age"], user=list(KEYS)), strict=True))


class Access(Store):
    def write(self, filler=()):
        members = {f"user:{key}": self.chance.choice([True, None]) for key in self.some_keys()}
        changes = [
            {"op": "join" if joins else "leave", "member": each, "group": "group:a"} for each, joins in members.items()
        ]
        self.change(members, lambda: self.post("/access/changes", {"changes": [*changes, *filler]}))

    def churn(self):
        members = [f"user:{next(self.serial):0200}" for _ in range(700)]
        self.write(
            [{"op": op, "member": each, "group": "group:" + "b" * 200} for op in ("join", "leave") for each in members]
        )

    def read(self):
        return {each["member"]: True for each in taken(self.server.get("/access/export")).json()["changes"]}


class Flags(Store):
    def write(self):
        key, value = f"flag{self.chance.choice(KEYS)}", self.value_or_none()
        path = f"/experiments/admin/flags/{key}"
        if value is None:
            return self.remove(key, lambda: self.server.request("DELETE", path))
        # With few values, some writes change nothing.
        self.change({key: value % 2}, lambda: taken(self.server.request("PUT", path, {"defaultValue": value % 2})))

    def read(self):
        flags = taken(self.server.get("/experiments/admin/payload")).json()["features"]
        return {key: flag["defaultValue"] for key, flag in flags.items() if key.startswith("flag")}


class Exposures(Store):
    """An exposure is acknowledged when results count it, which they must unless they warn or the server has died."""

    counted = queued = most = 0

    def create(self):
        start_experiment(self.server)

    def write(self):
        self.most += 1
        self.post("/experiments/ofrep/v1/evaluate/flags/button", {"context": {"targetingKey": f"u{next(self.serial)}"}})
        self.queued += 1
        if warning := self.check():
            raise RefusedError(None, warning)

    def restarted(self):
        self.queued = 0

    def check(self):
        results = taken(self.server.get("/experiments/admin/results/checkout")).json()
        warning = next((each["message"] for each in results["warnings"] if each["code"] == "not_logged"), None)
        units = sum(results["units"].values())
        assert self.counted + (0 if warning else self.queued) <= units <= self.most
        if not warning:
            self.counted, self.queued, self.most = units, 0, units
        return warning


class Sticky(Store):
    PATH = "/experiments/admin/sticky"

    def put(self, values, filler=()):
        units = values | dict.fromkeys(filler, 0)
        documents = [
            {"attributeName": "id", "attributeValue": unit, "assignments": {"old__0": str(value)}}
            for unit, value in units.items()
        ]
        self.change(values, lambda: self.post(self.PATH, documents))

    def write(self):
        key, value = self.chance.choice(KEYS), self.value_or_none()
        if value:
            return self.put({key: value})
        self.remove(key, lambda: self.server.request("DELETE", f"{self.PATH}/id/{key}"))

    def churn(self, keys=()):
        first = self.chance.randrange(2000)
        self.put(
            {key: next(self.serial) for key in keys or self.some_keys()}, [f"{first + n:01000}" for n in range(250)]
        )

    def read(self):
        replies = {key: taken(self.server.get(f"{self.PATH}/id/{key}"), 404) for key in {*KEYS, *self.possible}}
        return {key: int(each.json()["assignments"]["old__0"]) for key, each in replies.items() if each.status == 200}


class Search(Store):
    def create(self):
        mappings = {"properties": {"title": {"type": "text"}, "n": {"type": "long"}}}
        taken(self.server.request("PUT", "/search/posts", {"mappings": mappings}))

    def write(self):
        values = {str(key): self.value_or_none() for key in self.some_keys()}
        lines = []
        for key, n in values.items():
            lines += [{"index": {"_id": key}}, {"title": f"cat {n}", "n": n}] if n else [{"delete": {"_id": key}}]

        def send():
            for item in self.post("/search/posts/_bulk", ndjson(lines), NDJSON).json()["items"]:
                (result,) = item.values()
                if "error" in result:
                    raise RefusedError(result["status"], str(result["error"]))

        self.change(values, send)

    def churn(self):
        self.write()
        self.post("/search/posts/" + self.chance.choice(["_flush", "_flush", "_forcemerge?max_num_segments=1"]))

    def read(self):
        self.post("/search/posts/_refresh")
        hits = self.post("/search/posts/_search", {"query": {"match": {"title": "cat"}}}).json()["hits"]["hits"]
        assert len({hit["_id"] for hit in hits}) == len(hits)
        return {hit["_id"]: hit["_source"]["n"] for hit in hits}


class Indexes(Store):
    """The catalog: indexes that come, by their first document, and go."""

    def write(self):
        name, value = f"index{self.chance.randrange(2)}", self.value_or_none()
        if value is None:
            return self.remove(name, lambda: self.server.request("DELETE", f"/search/{name}"))
        self.change({name: value}, lambda: taken(self.server.request("PUT", f"/search/{name}/_doc/1", {"n": value})))

    def read(self):
        replies = {name: taken(self.server.get(f"/search/{name}/_doc/1"), 404) for name in self.possible}
        return {name: each.json()["_source"]["n"] for name, each in replies.items() if each.status == 200}


class Templates(Store):
    def write(self):
        name, value = f"template{self.chance.randrange(3)}", self.value_or_none()
        if value is None:
            return self.remove(name, lambda: call(self.server, "DELETE", f"/templates/{name}"))
        exists = taken(call(self.server, "GET", f"/templates/{name}"), 404).status == 200
        request = ("PUT", f"/templates/{name}") if exists else ("POST", "/templates")
        params = {"name": name, "template": {"steps": KEEP, "fields": {"n": value}}}
        self.change({name: value}, lambda: taken(call(self.server, *request, params)))

    def read(self):
        names = [each["name"] for each in taken(call(self.server, "GET", "/templates")).json()["items"]]
        assert len(set(names)) == len(names), "two templates have one name"
        return {
            name: taken(call(self.server, "GET", f"/templates/{name}")).json()["content"]["fields"]["n"]
            for name in names
        }


class Assemblies(Store):
    """An accepted Assembly stays. It fails, naming the disk's error, or stores the bytes that were sent."""

    KEPT_MAX = 6

    def __init__(self, server, chance):
        super().__init__(server, chance)
        self.sent = {}  # By the Assembly's id.
        self.completed = set()
        self.deletions = {}  # By the Assembly's id: whether the deletion of its file was acknowledged.
        self.upload = None  # A resumable one: its Assembly's id, its path, and the acknowledged offset.

    def accept(self, content, *files, **options):
        status = taken(create(self.server, {"steps": KEEP}, *files, **options)).json()
        if "error" in status:
            raise RefusedError(None, status["message"])
        self.sent[status["assembly_id"]] = content
        if len(self.sent) > self.KEPT_MAX:
            del self.sent[next(iter(self.sent))]
        return status

    def delete(self, name):
        [[stored]] = taken(self.server.get(f"/media/assemblies/{name}")).json()["results"].values()
        self.deletions[name] = False
        self.deletions[name] = taken(self.server.request("DELETE", path_of(stored["url"]))).status == 200

    def write(self):
        kept = [name for name in self.sent if name in self.completed and name not in self.deletions]
        if len(kept) > 2 and self.chance.random() < 0.3:
            return self.delete(kept[0])
        content = b"\0" + self.chance.randbytes(self.chance.randint(1, 3000))
        self.accept(content, ("a.bin", content))

    def churn(self):
        """The next step of a resumable upload."""
        if not self.upload or self.upload[0] not in self.sent:
            content = b"\0" + self.chance.randbytes(1999)
            status = self.accept(content, fields={"tus_num_expected_upload_files": "1"})
            begun = taken(begin_upload(self.server, status, len(content)))
            self.upload = status["assembly_id"], path_of(begun.headers["Location"]), 0
        name, path, _ = self.upload
        offset, content = self.offset(), self.sent[name]
        if offset < len(content):
            taken(patch(self.server, path, offset, content[offset : offset + 1000]))
        self.upload = (name, path, offset + 1000) if offset + 1000 < len(content) else None

    def offset(self):
        _, path, acknowledged = self.upload
        offset = int(taken(self.server.request("GET", path, None, TUS)).headers["Upload-Offset"])
        assert offset >= acknowledged, "an upload has lost acknowledged bytes"
        return offset

    def check(self):
        for name, content in self.sent.items():
            status = taken(self.server.get(f"/media/assemblies/{name}")).json()
            if status.get("ok") == "ASSEMBLY_COMPLETED":
                self.completed.add(name)
            assert status.get("ok") == "ASSEMBLY_COMPLETED" or name not in self.completed, status
            if status.get("ok") in BUSY and self.upload and self.upload[0] == name and self.upload[2] > 0:
                self.offset()
            if name in self.completed:
                [[stored]] = status["results"].values()
                assert stored["md5hash"] == hashlib.md5(content).hexdigest()
                reply = taken(self.server.get(path_of(stored["url"])), 404)
                if reply.status == 404:
                    assert name in self.deletions, "a stored file has gone"
                else:
                    assert not self.deletions.get(name), "a deleted file has come back"
                    assert reply.body == content, "a stored file has changed"
            elif "error" in status:
                assert "Input/output error" in status["message"] or "No space" in status["message"], status


STORES = [Streams, Pushes, Access, Flags, Exposures, Sticky, Search, Indexes, Templates, Assemblies]
