"""What the tests of `manx search copy`, `manx search tune` and `manx migrate` share."""

import http.client
import json
import random
from urllib.parse import quote, urlencode

from harness import run_manx

WORDS = ["red", "fox", "river", "stone", "cloud", "paper", "garden", "window", "silver", "engine", "winter", "bridge"]
FIELDS = {"title": {"type": "text"}, "body": {"type": "text"}, "folder": {"type": "keyword"}, "n": {"type": "long"}}
# Parsing and writing them again would change each.
ODD_SOURCES = {
    "spaced": '{ "n" : 1,\t"title":"caf\\u00e9 \\/ \U0001f408" }',
    "a/b c?d#e%20+é": '{"n":9007199254740993,"extra":{"z":1.10,"a":1e2}}',
    'quo"te\\': "{}",
}


def documents(count, seed=1):
    """Sources as text, by id."""
    rng = random.Random(seed)
    made = {}
    for n in range(count):
        title, body = (" ".join(rng.choices(WORDS, k=rng.randint(1, most))) for most in (6, 40))
        made[f"d{n}"] = json.dumps({"title": title, "body": body, "folder": f"f{n % 4}", "n": n})
    return made


def protected(**more):
    return {"properties": FIELDS, "_meta": {"manx": {"container_field": "folder", **more}}}


def copy(index, origin, target, *options, env=None):
    return run_manx("search", "copy", index, "--from", origin.url, "--to", target.url, *options, env=env)


def succeeded(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def failed(done):
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


class Api:
    """OpenSearch's API at a Manx or, with `root` empty, at an OpenSearch."""

    def __init__(self, server, root="/search", headers=None):
        self.server, self.root, self.headers = server, root, headers or {}

    @property
    def url(self):
        return self.server.url

    def send(self, method, path, body=None, headers=None):
        """The status and the body."""
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=60)
        text = json.dumps(body) if isinstance(body, dict) else body
        sent = {"Content-Type": "application/json", **self.headers, **(headers or {})}
        try:
            connection.request(method, self.root + path, text.encode() if isinstance(text, str) else text, sent)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def call(self, method, path, body=None, headers=None):
        status, text = self.send(method, path, body, headers)
        assert status < 300, text
        return json.loads(text)

    def create(self, name, sources, mappings=None, **definition):
        self.call("PUT", f"/{name}", {"mappings": mappings or {"properties": FIELDS}, **definition})
        if sources:
            self.write(name, sources)

    def write(self, name, sources):
        """Deletes the ids that have None."""
        lines = [
            json.dumps({"index" if source else "delete": {"_id": key}}) + (f"\n{source}\n" if source else "\n")
            for key, source in sources.items()
        ]
        assert not self.call("POST", f"/{name}/_bulk?refresh=true", "".join(lines))["errors"]

    def has(self, name):
        return self.send("GET", f"/{name}")[0] == 200

    def definition(self, name):
        return self.call("GET", f"/{name}")[name]

    def _as_owner(self, name):
        is_protected = self.root and "manx" in self.definition(name)["mappings"].get("_meta", {})
        return {"Manx-Unrestricted": "true"} if is_protected else {}

    def contents(self, name):
        """Each document's version and source, by id."""
        self.call("POST", f"/{name}/_refresh")
        hits = self.call("POST", f"/{name}/_search", {"size": 10000, "version": True}, self._as_owner(name))["hits"]
        return {hit["_id"]: (hit["_version"], hit["_source"]) for hit in hits["hits"]}

    def source(self, name, key):
        """As it is spelled."""
        return self.send("GET", f"/{name}/_source/{quote(key, safe='')}", None, self._as_owner(name))[1]

    def seen_by(self, user, name):
        hits = self.call("POST", f"/{name}/_search", {"size": 10000}, {"Manx-User": user})["hits"]["hits"]
        return {hit["_id"] for hit in hits}


def relay(server, request):
    """What a mock site answers to pass a request on."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
    query = f"?{urlencode(request.query)}" if request.query else ""
    try:
        connection.request(request.method, request.path + query, request.body or None, headers)
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()
