"""The routes of the access graph."""

import itertools
import random
import threading
from contextlib import suppress
from http.client import HTTPException

import pytest
from access_model import Graph, change, check, join, move
from harness import Server, run_manx, wait_until
from search_reads import grant

TEAM = [join("user:ann", "group:design"), grant("group:design", "team"), move("drafts", "team")]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("access")) as server:
        change(server, *TEAM)
        yield server


def test_a_grant_reaches_down_until_a_barrier_and_a_denial_beats_it(serve):
    server = serve()
    assert change(server, *TEAM, move("salaries", "team", inherit=False), move("old", "drafts")) == 1
    assert check(server, "ann", "team", "old", "salaries", "unheard of") == [True, True, False, False]
    assert check(server, "bob", "team") == [False]
    change(server, grant("everyone", "drafts", "deny"), grant("user:ann", "old"), grant("everyone", "salaries"))
    assert check(server, "ann", "team", "drafts", "old", "salaries") == [True, False, False, True]
    assert check(server, "bob", "salaries") == [True]
    change(server, {"op": "remove", "container": "drafts"})
    assert check(server, "ann", "drafts", "old") == [False, True]


def test_a_change_that_does_nothing_succeeds_and_keeps_the_revision(shared):
    absent = [grant("user:x", "y", "revoke"), grant("user:x", "y", "undeny"), {"op": "remove", "container": "y"}]
    assert [change(shared, *changes) for changes in (TEAM, absent, [])] == [1, 1, 1]


def test_explain_gives_each_rule_with_its_paths(serve):
    server = serve()
    change(server, *TEAM, join("group:design", "group:staff"), grant("group:staff", "drafts", "deny"))
    assert server.post("/access/explain", {"user": "ann", "containers": ["drafts", "other"]}).ok() == {
        "allowed": [False, False],
        "paths": [
            [
                {"op": "deny", "subjects": ["user:ann", "group:design", "group:staff"], "containers": ["drafts"]},
                {"op": "grant", "subjects": ["user:ann", "group:design"], "containers": ["team", "drafts"]},
            ],
            [],
        ],
    }


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (move("team", "drafts"), "cycle"),
        (move("team", "team"), "cycle"),
        (join("group:design", "group:design"), "cycle"),
        ({"op": "grnat"}, "did you mean 'grant'"),
        (grant("ann", "team"), "user:NAME"),
        (grant("user:", "team"), "user:NAME"),
        (join("everyone", "group:design"), "'member'"),
        (join("user:ann", "user:bob"), "'group'"),
        (grant("user:ann", ""), "'container' is empty"),
        (grant("user:ann", 7), "'container' must be a string"),
        (grant("user:ann", "x" * 32_767), "32766"),
        (grant("user:ann", "team") | {"inherit": False}, "unknown key 'inherit'"),
        ({"op": "move", "container": "team"}, "'parent' is missing"),
        (move("a", "b", "false"), "'inherit'"),
        ("grant", "'op'"),
    ],
)
def test_a_bad_change_is_named_and_nothing_of_its_list_is_applied(shared, bad, named):
    reply = shared.post("/access/changes", {"changes": [grant("user:bob", "team"), bad]})
    error = reply.json()["error"]
    assert (reply.status, error["code"]) == (400, "invalid_argument")
    assert "changes[1]" in error["message"] and named in error["message"]
    assert check(shared, "bob", "team") == [False]


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("changes", "", 400, ""),
        ("changes", '{"changes": [], "changes": []}', 400, "twice"),
        ("changes", '{"changes": ' + "[" * 100 + "]" * 100 + "}", 400, "nest"),
        ("changes", {"changes": {}}, 400, "list"),
        ("changes?dry_run=true", {"changes": []}, 400, "dry_run"),
        ("check", {"containers": []}, 400, "'user' is missing"),
        ("check", {"user": "ann", "containers": ["a", None]}, 400, "containers[1]"),
        ("check", {"user": "ann", "containers": ["a"] * 100_001}, 413, "100000"),
        ("explain", {"user": "ann", "containers": ["a"] * 1001}, 413, "1000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_says_why(shared, path, body, status, named):
    reply = shared.post(f"/access/{path}", body)
    assert reply.status == status and named in reply.json()["error"]["message"]


def test_names_are_text_and_kinds_of_name_do_not_mix(serve):
    server = serve()
    odd = 'a/"b"\n\0 文件'
    change(server, grant("user:zoë", odd), grant("group:x", "theirs"), grant("user:everyone", "own"))
    assert check(server, "zoë", odd, odd[:6], odd.upper()) == [True, False, False]
    assert [check(server, user, "theirs", "own") for user in ("x", "group:x", "everyone")] == [
        [False, False],
        [False, False],
        [False, True],
    ]
    assert grant("user:zoë", odd) in server.restart().get("/access/export").ok()["changes"]


def test_random_changes_agree_with_the_plain_rules_and_an_export_rebuilds_them(serve):
    server, graph, rng = serve(), Graph(), random.Random(1)
    users, containers = ["ann", "bob", "cy"], [f"c{number}" for number in range(10)]

    def answers(asked):
        return [check(asked, user, *containers) for user in [*users, "stranger"]]

    for _ in range(100):
        changes = [graph.random_change(rng, users, containers) for _ in range(rng.randint(1, 4))]
        after = graph.after(changes)
        assert server.post("/access/changes", {"changes": changes}).status == (200 if after else 400)
        graph = after or graph
        assert answers(server) == [[graph.allows(user, name) for name in containers] for user in [*users, "stranger"]]
    export, copy = server.get("/access/export"), serve()
    assert int(export.headers["Manx-Revision"]) == change(server)
    copy.post("/access/changes", export.body).ok()
    assert answers(copy) == answers(server) and copy.get("/access/export").body == export.body


def test_many_groups_many_grants_and_many_users_meet_no_limit(serve):
    server = serve()
    many = [f"c{number}" for number in range(70_000)]
    change(server, *(join("user:ann", f"group:{number}") for number in range(1025)), grant("group:1024", "last"))
    change(server, *(grant("user:bob", name) for name in many))
    change(server, *(grant(f"user:{number}", "wide") for number in range(10_000)))
    wait_until(lambda: server.metric("manx_access_snapshots_total"))
    server.restart()
    assert check(server, "ann", "last", "c0") == [True, False]
    assert check(server, "bob", *many, "last") == [True] * len(many) + [False]
    assert [check(server, user, "wide") for user in ("0", "9999", "10000")] == [[True], [True], [False]]


def test_acknowledged_lists_survive_sigkill_whole(serve):
    server, acknowledged, numbers = serve(), [], itertools.count()
    # Long names bring snapshots among the kills.
    padding, snapshots = "x" * 20_000, 0

    def write():
        with suppress(OSError, HTTPException):
            for number in numbers:
                change(
                    server, grant("user:ann", f"{number}"), grant("user:bob", f"{number}"), move(padding, f"p{number}")
                )
                acknowledged.append(number)

    for goal in (40, 80, 120):
        writers = [threading.Thread(target=write) for _ in range(3)]
        for writer in writers:
            writer.start()
        wait_until(lambda: len(acknowledged) >= goal)  # noqa: B023
        snapshots += server.metric("manx_access_snapshots_total")
        server.kill()
        for writer in writers:
            writer.join()
        names = [str(number) for number in range(next(numbers))]
        allowed = check(server.start(), "ann", *names)
        assert all(allowed[number] for number in acknowledged) and allowed == check(server, "bob", *names)
    assert snapshots


def test_changes_need_write_and_questions_read(serve):
    server = serve("keys: {r: {secret: r, scopes: [read]}, w: {secret: w, scopes: [write]}}")
    question = {"user": "ann", "containers": []}

    def statuses(headers):
        posts = [("changes", {"changes": []}), ("check", question), ("explain", question)]
        replies = [server.post(f"/access/{path}", body, headers) for path, body in posts]
        return [reply.status for reply in (*replies, server.get("/access/export", headers))]

    assert statuses({}) == [401] * 4
    assert statuses({"Authorization": "Bearer r"}) == [403, 200, 200, 200]
    assert statuses({"Authorization": "Bearer w"}) == [200, 403, 403, 403]


def test_the_section_is_checked(tmp_path):
    (tmp_path / "manx.yaml").write_text("access: {cache_bytes: 1MiB}")
    done = run_manx("check", "--config", tmp_path / "manx.yaml")
    assert done.returncode == 1 and "cache_bytes_max" in done.stderr
