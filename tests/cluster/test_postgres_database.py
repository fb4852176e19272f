"""What nodes do when PostgreSQL itself is killed, frozen, newer than they are, or refuses them."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from access_model import Graph
from decisions import decide, features
from harness import wait_until
from search_reads import grant

from bench.harness.postgres import PASSWORD

ADMIN = "/experiments/admin"
QUESTION = {"user": "ann", "containers": ["a"]}


class Sharer:
    """Changes a part of the graph that no other does, and compares every node's answers with the plain rules."""

    def __init__(self, seed):
        self.rng, self.graph, self.steps = random.Random(seed), Graph(), 0
        self.users = [f"u{seed}-{number}" for number in range(2)]
        self.containers = [f"c{seed}-{number}" for number in range(6)]

    def step(self, nodes):
        changes = [self.graph.random_change(self.rng, self.users, self.containers)]
        after = self.graph.after(changes)
        reply = self.rng.choice(nodes).insist("POST", "/access/changes", {"changes": changes})
        assert reply.status == (200 if after else 400), reply.text
        self.graph = after or self.graph
        self.verify(nodes)

    def verify(self, nodes):
        for node, user in itertools.product(nodes, self.users):
            allowed = node.insist("POST", "/access/check", {"user": user, "containers": self.containers}).ok()
            assert allowed["allowed"] == [self.graph.allows(user, name) for name in self.containers]


class FlagEditor:
    steps = 0

    def step(self, nodes):
        nodes[self.steps % 2].insist("PUT", f"{ADMIN}/flags/n{self.steps}", {"defaultValue": self.steps}).ok()

    def verify(self, nodes):
        saved = {f"n{number}": {"defaultValue": number} for number in range(self.steps)}
        for node in nodes:
            wait_until(lambda node=node: saved.items() <= node.get(f"{ADMIN}/payload").ok()["features"].items())


class Importer:
    steps = 0

    def step(self, nodes):
        document = {"attributeName": "id", "attributeValue": f"i{self.steps}", "assignments": {"checkout__0": "1"}}
        nodes[self.steps % 2].insist("POST", f"{ADMIN}/sticky", document).ok()

    def verify(self, nodes):
        for node in nodes:
            assert set(decide(node, (f"i{number}" for number in range(self.steps))).values()) == {"1"}


class Visitor:
    """Its decisions may never fail."""

    def __init__(self):
        self.decided, self.steps = {}, 0

    def step(self, nodes):
        self.decided |= decide(nodes[self.steps % 2], [self.steps])
        time.sleep(0.005)

    def verify(self, nodes):
        assert set(self.decided.values()) == {"0", "1"}
        for node in nodes:
            assert decide(node, self.decided) == self.decided


def test_killing_the_database_under_load_loses_nothing_acknowledged_and_shows_nothing_hidden(installation):
    # With this setting a kill would lose the latest commits, so Manx must override it.
    nodes = installation.start(2, url=f"{installation.postgres.url}?options=-c%20synchronous_commit%3Doff")
    for node in nodes:
        node.insist("PUT", f"{ADMIN}/payload", {"features": features()}).ok()
    visitor, done = Visitor(), threading.Event()
    actors = [Sharer(1), Sharer(2), Sharer(3), FlagEditor(), Importer(), visitor]

    def act(actor):
        while not done.is_set():
            actor.step(nodes)
            actor.steps += 1

    with ThreadPoolExecutor(len(actors)) as pool:
        running = [pool.submit(act, actor) for actor in actors]

        def advance(some):
            goals = [(actor, actor.steps + 15) for actor in some]
            wait_until(lambda: any(each.done() for each in running) or all(one.steps >= goal for one, goal in goals))

        try:
            for outlasts_leases in (False, True, False):
                advance(actors)
                with installation.postgres.down():
                    if outlasts_leases:
                        wait_until(lambda: all(node.post("/access/check", QUESTION).status == 503 for node in nodes))
                    advance([visitor])
            advance(actors)
        finally:
            done.set()
            for each in running:
                each.result()

    for node in nodes:
        node.insist("GET", f"{ADMIN}/sticky/id/0").ok()  # It first stores the node's assignments.
        node.insist("PUT", f"{ADMIN}/payload?mode=merge", {"features": features(weights=[1, 0])}).ok()
    head = int(installation.rows("SELECT revision FROM log_heads WHERE log = 'sticky'")[0][0])
    wait_until(lambda: all(node.log_metric("revision", "sticky") >= head for node in nodes))
    nodes += installation.start(1)
    for actor in actors:
        actor.verify(nodes)


def test_with_a_frozen_database_every_wait_ends(installation):
    serving, stopping = installation.start(2, timeout="1s")
    serving.insist("PUT", f"{ADMIN}/payload", {"features": features(weights=[0, 1])}).ok()
    document = {"attributeName": "id", "attributeValue": "u", "assignments": {"checkout__0": "0"}}
    requests = [
        ("POST", "/access/changes", {"changes": [grant("user:ann", "a")]}),
        ("PUT", f"{ADMIN}/flags/f", {"defaultValue": 1}),
        ("PUT", f"{ADMIN}/flags/f?dry_run=true", {"defaultValue": 1}),
        ("GET", f"{ADMIN}/history/1"),
        ("POST", f"{ADMIN}/sticky", document),
        ("GET", f"{ADMIN}/sticky/id/u"),
    ] * 4
    with installation.postgres.frozen(), ThreadPoolExecutor(len(requests) + 2) as pool:
        ends = [pool.submit(stopping.stop), pool.submit(installation.add(timeout="1s").start)]
        replies = pool.map(lambda request: serving.request(*request), requests)
        assert decide(serving, ["meanwhile"]) == {"meanwhile": "1"}
        for reply in replies:
            assert (reply.status, "PostgreSQL" in reply.text) == (503, True), reply.text
        wait_until(lambda: serving.post("/access/check", QUESTION).status == 503, "the lease to run out")
        wait_until(lambda: serving.metric("manx_postgres_up") == 0, "the metric to show it")
        for end in ends:
            end.result()
    for request in requests[:6]:
        serving.insist(*request).ok()
    assert installation.nodes[2].insist("POST", "/access/check", QUESTION).ok() == {"allowed": [True]}
    assert serving.insist("GET", f"{ADMIN}/sticky/id/meanwhile").ok()["assignments"] == {"checkout__0": "1"}


def test_a_node_that_hangs_inside_a_transaction_does_not_keep_its_lock(installation):
    hanging, other = installation.start(2, timeout="1s")
    document = {"attributeName": "id", "attributeValue": "u", "assignments": {"checkout__0": "late"}}
    with hanging.relay.delaying(b"late"):
        wait_until(lambda: hanging.post(f"{ADMIN}/sticky", document).status == 503 and hanging.relay.has_met_marker())
        other.insist("POST", f"{ADMIN}/sticky", document | {"assignments": {"checkout__0": "1"}}).ok()
    assert hanging.insist("GET", f"{ADMIN}/sticky/id/u").ok()["assignments"] == {"checkout__0": "1"}


@pytest.mark.parametrize("part", ["logs", "flags_log", "access_log"])
def test_tables_of_a_newer_version_are_refused_untouched(installation, part):
    (node,) = installation.start(1, sticky=False)
    node.insist("POST", "/access/changes", {"changes": [grant("user:ann", "a")]}).ok()
    node.stop()
    installation.rows(f"UPDATE versions SET version = 99 WHERE part = '{part}'")
    before = installation.dump()
    # With sticky assignments it has tables to add.
    with pytest.raises(RuntimeError, match=rf"(?s)exited with 1.*version 99 of the tables of {part}.*run a newer Manx"):
        installation.add(sticky=True).start()
    assert installation.dump() == before


def test_a_node_that_meets_newer_tables_after_its_start_refuses_too(installation):
    installation.start(1)[0].stop()
    installation.rows("UPDATE versions SET version = 99 WHERE part = 'sticky'")
    before = installation.dump()
    with installation.postgres.down():
        node = installation.add().start()
    wait_until(lambda: "run a newer Manx" in node.post("/access/check", QUESTION).text, "the cause")
    assert node.post("/access/check", QUESTION).status == 503
    assert node.insist("POST", "/access/changes", {"changes": [grant("user:ann", "a")]}).status == 500
    node.stop()
    assert installation.dump() == before


def test_a_user_who_may_only_create_tables_in_the_schema_is_enough(installation):
    name = installation.schema
    installation.rows(
        f"CREATE USER {name} PASSWORD '{PASSWORD}'; CREATE SCHEMA {name}; GRANT ALL ON SCHEMA {name} TO {name}"
    )
    (node,) = installation.start(1, url=installation.postgres.url.replace("manx:", f"{name}:"))
    assert node.insist("POST", "/access/changes", {"changes": [grant("user:ann", "a")]}).ok() == {"revision": 1}


def test_a_wrong_password_is_named_as_the_cause_and_never_shown(installation):
    node = installation.add(url=installation.postgres.url.replace(PASSWORD, "hush-wrong")).start()
    wait_until(lambda: "password authentication failed" in node.log, "the warning")
    replies = [node.post("/access/check", QUESTION), node.request("PUT", f"{ADMIN}/flags/f", {"defaultValue": 1})]
    assert all(reply.status == 503 and "password authentication failed" in reply.text for reply in replies)
    assert "hush" not in "".join([node.log, node.get("/metrics").text, *(reply.text for reply in replies)])
    node.stop()
