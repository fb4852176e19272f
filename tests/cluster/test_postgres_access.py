"""The access graph on several nodes, while nodes and their connections fail. No node may show what is revoked."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from access_model import bulk, join, move, protected
from harness import wait_until
from search_reads import grant

SHARE, REVOKE = grant("user:ann", "secrets"), grant("user:ann", "secrets", "revoke")
QUESTION = {"user": "ann", "containers": ["secrets"]}
ANN = {"Manx-User": "ann"}


def send(node, *changes):
    return node.post("/access/changes", {"changes": list(changes)})


def change(node, *changes):
    return node.insist("POST", "/access/changes", {"changes": list(changes)}).ok()["revision"]


def sees(node, container="secrets"):
    return node.insist("POST", "/access/check", QUESTION | {"containers": [container]}).ok()["allowed"][0]


def export(node):
    reply = node.insist("GET", "/access/export")
    return reply.ok(), reply.headers["Manx-Revision"]


def add_files(node, *folders):
    node.request("PUT", "/search/files", protected({})).ok()
    bulk(node, "files", [(folder, {"folder": folder}) for folder in folders])


def hits(node):
    return [hit["_id"] for hit in node.insist("GET", "/search/files/_search", None, ANN).ok()["hits"]["hits"]]


def test_a_node_that_is_cut_off_refuses_every_read_of_permissions_once_a_revoke_is_acknowledged(installation):
    # A pinned clock must not keep a lease alive.
    writer, reader = installation.start(2, now="2020-01-01T00:00:00Z")
    add_files(reader, "secrets")
    reader.request("PUT", "/search/open/_doc/1", {})
    change(writer, SHARE)
    assert hits(reader) == ["secrets"]
    with reader.relay.cut():
        change(writer, REVOKE)
        for reply in (
            reader.post("/access/check", QUESTION),
            reader.post("/access/explain", QUESTION),
            reader.get("/access/export"),
            reader.get("/search/files/_search", ANN),
            reader.get("/search/files/_count", ANN),
            reader.get("/search/files/_doc/secrets", ANN),
        ):
            assert (reply.status, "no lease" in reply.text) == (503, True), reply.text
        assert [reader.get(path).status for path in ("/ready", "/search/open/_doc/1")] == [200, 200]
        assert reader.log_metric("lease_age_milliseconds", "access") >= 1800
    assert (sees(reader), hits(reader)) == (False, [])


def test_a_frozen_node_that_wakes_does_not_answer_from_before_a_revoke(installation):
    writer, sleeper = installation.start(2)
    change(writer, SHARE)
    assert sees(sleeper)
    # Without the cut it might catch up before it reads the request.
    with closing(sleeper.connect()) as waiting, sleeper.relay.cut():
        with sleeper.frozen():
            change(writer, REVOKE)
            waiting.request("POST", "/access/check", json.dumps(QUESTION))
        assert waiting.getresponse().status == 503
    assert not sees(sleeper)
    wait_until(lambda: writer.log_metric("nodes", "access") == 2, "the node to be listed again")


@pytest.mark.parametrize("again_on", ["the same node", "another node"])
def test_a_revoke_whose_answer_was_lost_waits_when_it_is_sent_again(installation, again_on):
    first, second, reader = installation.start(3, lease="3s")
    revision = change(first, SHARE)
    assert sees(reader)
    with reader.relay.cut():
        first.relay.lose_answer_to(b"secrets")
        doubtful = send(first, REVOKE)
        assert (doubtful.status, "may or may not have been stored" in doubtful.text) == (503, True)
        wait_until(lambda: not sees(first) and not sees(second), "the stored revoke to spread")
        assert change(first if again_on == "the same node" else second, REVOKE) == revision + 1
        assert reader.post("/access/check", QUESTION).status == 503
    assert not sees(reader)


def test_a_grant_that_timed_out_cannot_arrive_after_an_acknowledged_revoke(installation):
    first, second = installation.start(2, timeout="1s")
    change(first, grant("user:bob", "other"))
    with first.relay.delaying(b"secrets"):
        wait_until(lambda: send(first, SHARE).status == 503 and first.relay.has_met_marker(), "the grant to time out")
        assert change(second, REVOKE) == 1
    assert change(second) == 1
    assert not sees(first) and not sees(second)


def test_of_two_halves_of_a_cycle_sent_to_two_nodes_at_once_one_is_refused(installation):
    nodes = installation.start(2)

    def status(node, half):
        return node.insist("POST", "/access/changes", {"changes": [half]}).status

    accepted = []
    with ThreadPoolExecutor(2) as pool:
        for number in range(60):
            link, a, b = (move, join)[number % 2], f"group:a{number}", f"group:b{number}"
            halves = [link(a, b), link(b, a)]
            statuses = list(pool.map(status, nodes, halves))
            assert sorted(statuses) == [200, 400]
            accepted.append(halves[statuses.index(200)])
    for node in nodes:
        stored = export(node)[0]["changes"]
        assert len(stored) == len(accepted) and all(half in stored for half in accepted)


def test_a_late_node_and_one_that_slept_through_a_trimmed_log_catch_up(installation):
    writer, sleeper = installation.start(2)
    add_files(sleeper, "secrets", "news")
    change(writer, SHARE)
    assert hits(sleeper) == ["secrets"]
    with sleeper.frozen():
        change(writer, REVOKE, grant("user:ann", "news"))
        while writer.metric("manx_access_snapshots_total") < 2:
            for op in ("grant", "revoke"):
                change(writer, *(grant("user:bob", f"{number:020000}", op) for number in range(20)))
        change(writer, join("user:cy", "group:after the snapshot"))
        assert int(installation.rows("SELECT min(revision) FROM log_records WHERE log = 'access'")[0][0]) > 2
    assert hits(sleeper) == ["news"]
    assert sleeper.log_metric("reloads_total", "access") == 1
    (late,) = installation.start(1)
    assert export(late) == export(sleeper) == export(writer)
    change(late, grant("user:ann", "news", "revoke"))
    assert hits(sleeper) == []


def test_a_node_that_starts_without_the_database_refuses_until_it_has_the_graph(installation):
    (writer,) = installation.start(1)
    change(writer, grant("everyone", "secrets"), grant("user:ann", "secrets", "deny"), grant("user:ann", "news"))
    late = installation.add(timeout="1s", sticky=False)
    with late.relay.cut():
        refusal = late.start().post("/access/check", QUESTION)
        assert (refusal.status, "PostgreSQL is not available" in refusal.text) == (503, True)
        assert send(late, SHARE).status == 503
    assert (sees(late), sees(late, "news")) == (False, True)


def test_a_change_does_not_wait_for_a_node_that_has_stopped_and_only_once_for_one_that_was_killed(installation):
    (writer,) = installation.start(1)
    (stopped,) = installation.start(1, lease="5m")  # Longer than this test waits for anything.
    (killed,) = installation.start(1)
    stopped.stop()
    killed.kill()
    assert change(writer, SHARE) == 1
    listed = "SELECT count(*) FROM log_followers WHERE log = 'access'"
    wait_until(lambda: installation.rows(listed) == [["1"]], "the killed node to be struck off")


def test_nodes_follow_a_database_that_is_restored_even_to_as_many_revisions(installation):
    writer, sleeper = installation.start(2)
    change(writer, grant("user:ann", "old"))
    backup = installation.dump()
    assert change(writer, SHARE) == 2
    with sleeper.relay.cut():
        writer.stop()
        installation.restore(backup)
        assert change(writer.start(), grant("user:ann", "news")) == 2
        wait_until(lambda: sleeper.post("/access/check", QUESTION).status == 503, "the lease to run out")
    assert [sees(sleeper, name) for name in ("secrets", "old", "news")] == [False, True, True]
