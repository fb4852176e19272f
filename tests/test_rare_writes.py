"""Writes that a seeded run of faults seldom or never makes, with each of their calls to the disk failed in turn.

The judge is a server on a sound disk. Whatever failed, the answers must be those that it gives with the write, or, if
the write was refused, without it. That holds at once, after a later write, and again after a crash.

Of the pairs of a call and a mishap, a run tries one in `stride`, and MANX_SEED picks which.
"""

import http.client
import itertools
import os
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from assemblies import BUSY, FORM, FORM_END, KEEP, TUS, call, fields_of, parts_of, patch, upload_path
from faulty_disk import Fault, FaultyDisk
from harness import Server, run_manx, wait_until
from store_models import CONFIG, NOW, RefusedError, taken

SEED = int(os.environ.get("MANX_SEED", "1"))
# A fault, whether the server restarts before the later write, and whether the power is cut after that write.
# A kill alone keeps what was written and not synced.
MISHAPS = [
    (Fault.ONCE, False, False),
    (Fault.ONCE, False, True),
    (Fault.BROKEN, False, False),
    (Fault.BROKEN, False, True),
    (Fault.BROKEN, True, True),
    (Fault.CRASH, True, True),
    (Fault.FULL, False, True),
]
FLAGS = "/experiments/admin"
STICKY = f"{FLAGS}/sticky"
ASSEMBLY = "/media/assemblies/" + "a" * 32
MAPPING = {"properties": {"title": {"type": "text"}}}
NUMBER = {"properties": {"n": {"type": "long"}}}


@dataclass
class Case:
    before: list
    write: tuple | Callable
    later: list
    read: Callable
    stride: int = 5  # No multiple of the number of mishaps, so that they take turns.
    is_atomic: bool = True


def ask(server, step):
    """A step is a request, or a function of the server that gives a reply."""
    return step(server) if callable(step) else server.request(*step)


def send(server, step):
    reply = taken(ask(server, step))
    if b'"failures":[{' in reply.body:
        raise RefusedError(reply.status, reply.text)


def play(uid, post=1):
    return "POST", "/events/plays", [{"uid": uid, "at": NOW - 60, "post": post, "seconds": 10 ** len(uid)}]


def push(age):
    rows = {"user": [1], "age": [age], "event_timestamp": [NOW - age]}
    return "POST", "/features/push", {"push_source_name": "profile", "df": rows}


def erase(**entities):
    return "DELETE", "/features/entities", {"entities": entities}


def features(name, **entities):
    def read(server):
        body = {"features": [name], "entities": entities}
        reply = wait_until(lambda: (got := server.post("/features/get-online-features", body)).status != 503 and got)
        return [column["values"] for column in reply.ok()["results"]]

    return read


def add_feature(server):
    """Ends when the feature has been built, or has failed to be."""
    server.config = CONFIG.replace("      plays:", "      most: {agg: max, of: seconds}\n      plays:")
    (server.folder / "manx.yaml").write_text(server.config)
    taken(server.post("/admin/reload"))
    body = {"features": ["post:most", "post:time_1d"], "entities": {"post": [1]}}
    return wait_until(lambda: "%" not in (reply := server.post("/features/get-online-features", body)).text and reply)


def put(index, key, **source):
    return "PUT", f"/search/{index}/_doc/{key}", source


def indexes(server):
    server.post("/search/_refresh").ok()
    hits = server.post("/search/_search", {"query": {"match": {"title": "cat"}}}).ok()["hits"]["hits"]
    described = {
        name: (each["mappings"], each["aliases"], each["settings"]["index"].get("max_result_window"))
        for name, each in server.get("/search/*").ok().items()
    }
    return sorted((hit["_index"], hit["_id"], str(hit["_source"])) for hit in hits), described


def flag(key, value):
    return "PUT", f"{FLAGS}/flags/{key}", {"defaultValue": value}


def flags(server):
    payload = server.get(f"{FLAGS}/payload").ok()
    return [payload[key] for key in ("features", "killed", "revision")]


def keep(unit, value):
    return "POST", STICKY, [{"attributeName": "id", "attributeValue": unit, "assignments": {f"{value}__0": "1"}}]


def kept(server):
    return [server.get(f"{STICKY}/id/{unit}").json().get("assignments") for unit in "ab"]


def media(method, path, **params):
    return lambda server: call(server, method, path, params)


def template(method, path, name, n):
    return media(method, path, name=name, template={"steps": KEEP, "fields": {"n": n}})


def either(first, second):
    """For a later write whose request depends on what the server holds."""
    return lambda server: reply if (reply := ask(server, first)).status < 300 else ask(server, second)


def templates(server):
    listed = call(server, "GET", "/templates").ok()["items"]
    return sorted(
        (each["name"], call(server, "GET", f"/templates/{each['id']}").ok()["content"]["fields"]["n"])
        for each in listed
    )


def login(method, path, kind):
    return media(
        method,
        path,
        name="c",
        type=kind,
        content={"bucket": "b", "key": "k", "secret": "s", "host": "https://s3.example"},
    )


def logins(server):
    return [(each["name"], each["type"]) for each in call(server, "GET", "/template_credentials").ok()["credentials"]]


def begin_assembly(server):
    params = fields_of({"steps": KEEP}) | {"tus_num_expected_upload_files": "1"}
    status = server.post(ASSEMBLY, parts_of(params) + FORM_END, FORM).ok()
    server.upload = upload_path(server, status, 10)
    return patch(server, server.upload, 0, b"ab")


def upload_more(server):
    """Unless the upload has gone."""
    reply = patch(server, server.upload, 2, b"cd")
    return server.get(ASSEMBLY) if reply.status in (404, 410) else reply


def assembly(server):
    state = server.get(ASSEMBLY).ok().get("ok")
    return state, state in BUSY and server.request("HEAD", server.upload, None, TUS).headers["Upload-Offset"]


TWO_INDEXES = [
    ("PUT", "/search/a", {"mappings": MAPPING, "aliases": {"both": {}}}),
    put("a", 1, title="cat"),
    put("b", 1, title="cat"),
]
ALL = {"query": {"match_all": {}}}
CASES = {
    "erase events": Case([play("a")], erase(post=[1]), [play("bb")], features("post:time_1d", post=[1])),
    "erase a pushed row": Case([push(10)], erase(user=[1]), [push(5)], features("profile:age", user=[1])),
    "add a feature": Case(
        [play("a")], add_feature, [play("bb"), add_feature], features("post:*", post=[1]), stride=179, is_atomic=False
    ),
    "create an index": Case(
        [], ("PUT", "/search/a", {"mappings": MAPPING}), [put("a", 1, title="cat")], indexes, stride=11
    ),
    "add to a mapping": Case(
        TWO_INDEXES,
        ("PUT", "/search/a/_mapping", NUMBER),
        [put("a", 2, title="cat", n=1)],
        indexes,
    ),
    "change settings": Case(
        TWO_INDEXES,
        ("PUT", "/search/a/_settings", {"max_result_window": 50}),
        [("PUT", "/search/a/_settings", {"max_result_window": 60})],
        indexes,
    ),
    "move an alias": Case(
        TWO_INDEXES,
        (
            "POST",
            "/search/_aliases",
            {"actions": [{"remove": {"index": "a", "alias": "both"}}, {"add": {"index": "b", "alias": "both"}}]},
        ),
        [put("both", 2, title="cat")],
        indexes,
    ),
    "remove an alias": Case(
        TWO_INDEXES, ("DELETE", "/search/a/_alias/both"), [("PUT", "/search/a/_alias/both")], indexes
    ),
    "delete an index": Case(TWO_INDEXES, ("DELETE", "/search/a"), [put("a", 2, title="cat")], indexes),
    "delete an index that is then mapped": Case(
        TWO_INDEXES,
        ("DELETE", "/search/a"),
        [either(("PUT", "/search/a/_mapping", NUMBER), ("PUT", "/search/a", {"mappings": NUMBER}))],
        indexes,
    ),
    "replace an index by an alias": Case(
        TWO_INDEXES,
        (
            "POST",
            "/search/_aliases",
            {"actions": [{"remove_index": {"index": "a"}}, {"add": {"index": "b", "alias": "a"}}]},
        ),
        [put("a", 2, title="cat")],
        indexes,
    ),
    "delete by query": Case(
        TWO_INDEXES, ("POST", "/search/a/_delete_by_query", ALL), [put("a", 1, title="a cat")], indexes
    ),
    "reindex": Case(
        TWO_INDEXES,
        ("POST", "/search/_reindex", {"source": {"index": "a"}, "dest": {"index": "c"}}),
        [put("c", 1, title="a cat")],
        indexes,
        stride=17,
        is_atomic=False,
    ),
    "import flags": Case(
        [flag("a", 1)], ("PUT", f"{FLAGS}/payload", {"features": {"b": {"defaultValue": 2}}}), [flag("a", 3)], flags
    ),
    "kill a flag": Case(
        [flag("a", 1)], ("POST", f"{FLAGS}/flags/a/kill"), [("POST", f"{FLAGS}/flags/a/revive")], flags
    ),
    "roll flags back": Case(
        [flag("a", 1), flag("a", 2)], ("POST", f"{FLAGS}/rollback", {"revision": 1}), [flag("a", 2)], flags
    ),
    "forget a sticky unit": Case([keep("a", 1)], ("DELETE", f"{STICKY}/id/a"), [keep("a", 1), keep("b", 2)], kept),
    "rename a template": Case(
        [template("POST", "/templates", "a", 1)],
        template("PUT", "/templates/a", "b", 2),
        [either(template("PUT", "/templates/b", "b", 3), template("POST", "/templates", "b", 3))],
        templates,
    ),
    "create credentials": Case(
        [],
        login("POST", "/template_credentials", "s3"),
        [either(login("PUT", "/template_credentials/c", "minio"), login("POST", "/template_credentials", "minio"))],
        logins,
    ),
    "delete credentials": Case(
        [login("POST", "/template_credentials", "s3")],
        media("DELETE", "/template_credentials/c"),
        [either(login("PUT", "/template_credentials/c", "minio"), login("POST", "/template_credentials", "minio"))],
        logins,
    ),
    "cancel an Assembly": Case([begin_assembly], ("DELETE", ASSEMBLY), [("DELETE", ASSEMBLY)], assembly),
    "terminate an upload": Case(
        [begin_assembly], lambda server: server.request("DELETE", server.upload, None, TUS), [upload_more], assembly
    ),
}


def sound_answers(folder, case, *writes):
    """Those before the later writes, and after them."""
    with Server(folder, CONFIG, now=str(NOW)) as server:
        for step in [*case.before, *writes]:
            send(server, step)
        between = case.read(server)
        for step in case.later:
            send(server, step)
        return between, case.read(server)


def try_call(folder, case, allowed, mishap, nth):
    """Whether the write made that many calls."""
    fault, restarts, cuts = mishap
    disk = FaultyDisk(folder / "disk")
    with Server(folder, CONFIG, now=str(NOW), data=disk.data, env=disk.env) as server:
        for step in case.before:
            send(server, step)
        disk.arm(fault, nth)
        try:
            send(server, case.write)
            allowed = allowed[:1]
        except RefusedError as refused:
            assert disk.struck and refused.status >= 500, refused
        except (ConnectionError, http.client.HTTPException):
            assert disk.struck and fault == Fault.CRASH, server.log
        if restarts:
            server.kill()
        disk.heal()
        where = f"{fault.name} at call {nth}: {disk.struck}"
        if restarts:
            server.start()
        if case.is_atomic:
            assert case.read(server) in [between for between, _ in allowed], where
        for step in case.later:
            send(server, step)
        assert case.read(server) in [last for _, last in allowed], f"after the later write, {where}"
        server.kill()
        if cuts:
            disk.cut_power(random.Random(f"{SEED}/{nth}"))
        server.start()
        assert case.read(server) in [last for _, last in allowed], f"after a crash, {where}"
    verified = run_manx("verify", disk.data)
    assert verified.returncode == 0, where + verified.stdout
    shutil.rmtree(folder)
    return disk.struck


@pytest.mark.parametrize("name", CASES)
def test_a_write_happens_wholly_or_not_at_all_and_undoes_no_later_one(tmp_path, name):
    case = CASES[name]
    allowed = [sound_answers(tmp_path / "with", case, case.write), sound_answers(tmp_path / "without", case)]
    assert allowed[0][0] != allowed[1][0], "the write changes no answer"
    trials = ((mishap, nth) for nth in itertools.count(1) for mishap in MISHAPS)
    strikes = 0
    for mishap, nth in itertools.islice(trials, SEED % case.stride, None, case.stride):
        if try_call(tmp_path / "faulty", case, allowed, mishap, nth):
            strikes += 1
        elif mishap[0] != Fault.FULL:  # Which counts only the calls that need room.
            break
    assert strikes > 0
