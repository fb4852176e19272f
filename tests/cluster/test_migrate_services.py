"""manx migrate: grants, flags, indexes and media. The judge is what the embedded server answered before."""

import json
import random
import subprocess

import pytest
import requests
from access_model import bulk, change, check, join, move, protected
from assemblies import (
    ACCOUNTS,
    KEEP,
    call,
    content,
    create,
    ended,
    offset_of,
    patch,
    path_of,
    quadrants,
    saved,
    status_of,
    upload_path,
)
from backends import ALL, BUCKET, with_cluster
from decisions import decide, start_experiment
from harness import MANX, run_manx, wait_until
from search_reads import UNRESTRICTED, grant, ids, user

CONFIG = ACCOUNTS + "experiments: {sticky_bucketing: true}\n"
POSTS = 12_000
BYTES = random.Random(1).randbytes(5000)
SMALL = {"small": {"robot": "/image/resize", "use": ":original", "width": 40}}


def arguments(old, section, *more):
    (old.folder / "cluster.yaml").write_text(with_cluster(CONFIG, section))
    return ["migrate", "--config", old.folder / "cluster.yaml", "--data", old.data, "--json", *more]


def migrate(old, section):
    done = run_manx(*arguments(old, section, "--global-scoring"))
    assert done.returncode == 0, done.stderr
    assert all(row["in_folder"] == row["arrived"] for row in json.loads(done.stdout))
    return {row["what"]: row["arrived"] for row in json.loads(done.stdout)}


def fill_search(server):
    change(server, join("user:ann", "group:a"), grant("group:a", "f0"), move("f1", "f0"), grant("user:bob", "f2"))
    server.request("PUT", "/search/posts", protected({"n": {"type": "long"}, "title": {"type": "text"}})).ok()
    server.post("/search/_aliases", {"actions": [{"add": {"index": "posts", "alias": "live"}}]}).ok()
    posts = [(f"p/{n} é", {"n": n, "folder": f"f{n % 5}", "title": f"word{n % 7}"}) for n in range(POSTS)]
    bulk(server, "posts", [*posts, ("p/7 é", None)], UNRESTRICTED)
    # This one is in the write-ahead log alone.
    server.request("PUT", "/search/notes/_doc/1", {"text": "open to all"})


def answers(server):
    search = {"query": {"match": {"title": "word0"}}, "sort": ["n"], "track_total_hits": True}
    found = [server.post("/search/live/_search", search, user(name)).ok() for name in ("ann", "bob", "cy")]
    return {
        "found": [
            (ids(each), each["hits"]["total"], [hit["_source"] for hit in each["hits"]["hits"]]) for each in found
        ],
        "no user": server.post("/search/live/_search", search).status,
        "note": server.get("/search/notes/_doc/1").ok()["_source"],
        "allowed": check(server, "ann", "f0", "f1", "f2"),
        "flags": server.get("/experiments/admin/payload").ok(),
        "history": server.get("/experiments/admin/history").ok(),
        "decided": decide(server, range(200)),
        "templates": call(server, "GET", "/templates", account="ann").ok()["items"],
        "credentials": call(server, "GET", "/template_credentials/c", account="ann").ok(),
    }


def test_a_copy_that_was_cut_short_gives_the_embedded_answers(serve, backends, site):
    old = serve(CONFIG)
    fill_search(old)
    decide(start_experiment(old), range(200))
    start_experiment(old, weights=[1, 0])
    s3 = site(lambda _: 200)
    login = {"bucket": "b", "key": "KEYID", "secret": "hush-hush", "host": s3.url}
    call(old, "POST", "/template_credentials", {"name": "c", "type": "s3", "content": login}, "ann").ok()
    call(old, "POST", "/templates", {"name": "t", "template": {"steps": SMALL}}, "ann").ok()
    resized = ended(old, create(old, {"template_id": "t"}, ("a.png", saved(quadrants())), account="ann").ok())
    kept = [ended(old, create(old, {"steps": KEEP}, (f"{n}.bin", BYTES[n:]), account="ann").ok()) for n in range(30)]
    export = {"steps": {"out": {"robot": "/s3/store", "use": ":original", "credentials": "c"}}}
    waiting = create(old, export, account="ann", fields={"tus_num_expected_upload_files": "1"}).ok()
    upload = upload_path(old, waiting, len(BYTES))
    assert patch(old, upload, 0, BYTES[:2000]).status == 204
    wanted = answers(old)
    assert set(wanted["decided"].values()) == {"0", "1"}
    assert [total["value"] > 0 for _, total, _ in wanted["found"]] == [True, True, False]
    old.stop()

    section = backends.section(*ALL)
    count = f"{backends.opensearch.url}/{section['opensearch']['prefix']}*/_stats/indexing"

    def has_documents():
        return requests.get(count).json()["_all"]["total"].get("indexing", {}).get("index_total", 0) > 100

    for has_begun in (has_documents, lambda: backends.minio.keys(BUCKET, section["s3"]["prefix"])):
        with subprocess.Popen([MANX, *arguments(old, section, "--global-scoring")]) as attempt:
            wait_until(has_begun)
            attempt.kill()
    counts = migrate(old, section)
    assert POSTS - 1 in counts.values()
    assert migrate(old, section) == counts

    node = serve(with_cluster(CONFIG, section))
    assert answers(node) == wanted
    assert "manx migrate" not in node.log
    for status in [resized, *kept]:
        now = status_of(node, status)
        assert now["ok"] == "ASSEMBLY_COMPLETED"
        files = [file for step in now["results"].values() for file in step]
        assert [file["id"] for file in files] == [file["id"] for step in status["results"].values() for file in step]
        assert all(content(node, file) for file in files)
    assert node.get(path_of(next(iter(kept[3]["results"].values()))[0]["url"])).body == BYTES[3:]
    assert offset_of(node, upload) == 2000
    assert patch(node, upload, 2000, BYTES[2000:]).status == 204
    assert ended(node, waiting)["ok"] == "ASSEMBLY_COMPLETED"
    assert [request.body for request in s3.requests] == [BYTES]

    assert answers(old.start()) == wanted
    old.config = with_cluster(CONFIG, section)
    assert old.restart().log.count("`manx migrate` copies them") == 4
    old.stop()
    backends.clear(section)


def test_private_scores_are_not_given_up_unasked(serve, backends):
    old = serve(CONFIG)
    old.request("PUT", "/search/posts", protected({})).ok()
    change(old, grant("user:ann", "f"))
    old.stop()
    section = backends.section("postgres", "opensearch")
    done = run_manx(*arguments(old, section))
    assert (done.returncode, "--global-scoring" in done.stderr) == (1, True), done.stderr
    node = serve(with_cluster(CONFIG, section))
    assert check(node, "ann", "f") == [False]
    assert node.get("/search/posts").status == 404
    backends.clear(section)


@pytest.mark.parametrize("part", ["access", "flags", "search"])
def test_what_the_cluster_has_of_its_own_is_not_overwritten(serve, backends, part):
    def write(server, value):
        if part == "access":
            change(server, grant("user:ann", value))
        elif part == "flags":
            server.request("PUT", "/experiments/admin/flags/f", {"defaultValue": value}).ok()
        else:
            server.request("PUT", "/search/notes/_doc/1?refresh=true", {"text": value})

    def read():
        return [
            node.get(path).text for path in ("/access/export", "/experiments/admin/flags/f", "/search/notes/_doc/1")
        ]

    old = serve(CONFIG)
    write(old, "old")
    old.stop()
    section = backends.section("postgres", "opensearch")
    node = serve(with_cluster(CONFIG, section))
    write(node, "new")
    before = read()
    assert "new" in str(before)
    done = run_manx(*arguments(old, section))
    assert (done.returncode, part in done.stderr) == (1, True), done.stderr
    assert read() == before
    backends.clear(section)
