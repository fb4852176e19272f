"""Media while PostgreSQL or the bucket is away."""

import itertools
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest
from assemblies import (
    KEEP,
    TUS,
    begin_upload,
    content,
    create,
    ended,
    expect_uploads,
    patch,
    path_of,
    results,
    upload_path,
)
from farm import CountingBucket, Gate
from harness import wait_until

STEPS = {"sum": {"robot": "/file/hash"}, "keep": {"robot": "/file/store", "use": "sum"}}


class Load:
    """Senders that try again after a 503, and take no other refusal."""

    def __init__(self, nodes, notify_url):
        self.nodes, self.params = nodes, {"steps": STEPS, "notify_url": notify_url}
        self.acknowledged = []  # Statuses, each with its file.
        self.refusals = 0
        self.stopping = threading.Event()

    def accepted(self, reply):
        assert reply.status in (200, 201, 204, 503), reply.body
        if reply.status == 503:
            self.refusals += 1
            time.sleep(0.05)
        return reply.status != 503 and reply

    def insist(self, chance, request):
        return wait_until(lambda: self.accepted(request(chance.choice(self.nodes))), "anything but a 503")

    def send_form(self, chance, body):
        return self.insist(chance, lambda node: create(node, self.params, ("a.bin", body))).json()

    def send_tus(self, chance, body):
        fields = {"tus_num_expected_upload_files": "1"}
        status = self.insist(chance, lambda node: create(node, self.params, fields=fields)).json()
        path = path_of(self.insist(chance, lambda node: begin_upload(node, status, len(body), "a")).headers["Location"])
        offset = 0
        while offset < len(body):
            reply = self.accepted(patch(chance.choice(self.nodes), path, offset, body[offset : offset + 20_000]))
            reply = reply or self.insist(chance, lambda node: node.request("HEAD", path, None, TUS))
            assert int(reply.headers["Upload-Offset"]) >= offset
            offset = int(reply.headers["Upload-Offset"])
        return status

    def send(self, seed):
        chance = random.Random(seed)
        for way in itertools.cycle((self.send_form, self.send_tus)):
            if self.stopping.wait(0.02):
                return
            body = chance.randbytes(50_000)
            self.acknowledged.append((way(chance, body), body))

    def await_more(self):
        enough = len(self.acknowledged) + 8
        wait_until(lambda: len(self.acknowledged) >= enough, "more Assemblies")


@pytest.mark.parametrize("victim", ["postgres", "minio"])
def test_a_restart_under_load_loses_nothing_that_was_acknowledged(farm, backends, site, victim):
    farm.media["lease"] = "3s"
    nodes, receiver = [farm.node("serve"), farm.node()], site(lambda _: 200)
    farm.node("encoder")
    load = Load(nodes, receiver.url)
    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(load.send, seed) for seed in range(4)]
        try:
            load.await_more()
            with getattr(backends, victim).down():
                wait_until(lambda: load.refusals >= 4, "503s")
            load.await_more()
        finally:
            load.stopping.set()
            for sender in senders:
                sender.result()
    for status, body in load.acknowledged:
        last = ended(nodes[0], status)
        assert (last.get("ok"), len(last["uploads"])) == ("ASSEMBLY_COMPLETED", 1), last["message"]
        assert [content(nodes[1], each) for each in last["results"]["sum"]] == [body]

    def notified():
        forms = [dict(parse_qsl(request.body.decode())) for request in list(receiver.requests)]
        return {json.loads(form["transloadit"])["assembly_id"] for form in forms}

    wait_until(lambda: {status["assembly_id"] for status, _ in load.acknowledged} <= notified(), "the notifications")


def test_a_job_waits_out_an_outage_longer_than_its_lease(farm, postgres, site):
    farm.media["lease"] = "3s"
    node, _, gate = farm.node(), farm.node("encoder"), Gate(site)
    status = create(node, {"steps": gate.steps}).ok()
    answer = gate.caller()
    with postgres.down():
        answer(b"words")
        for path in (path_of(status["assembly_url"]), "/media/assemblies", "/media/templates/t"):
            reply = node.get(path)
            assert (reply.status, "PostgreSQL" in reply.json()["message"]) == (503, True)
        time.sleep(3)
    wait_until(lambda: node.get(path_of(status["assembly_url"])).status != 503, "the node to reconnect")
    assert content(node, ended(node, status)["results"]["in"][0]) == b"words"
    assert len(gate.site.requests) == 1


def test_a_database_that_hangs_counts_as_no_nodes_death(farm, postgres, site):
    farm.media |= {"lease": "3s", "transfers": 1}
    farm.section["postgres"]["timeout"] = "2s"
    node, kept, orphaned = farm.node(), Gate(site), Gate(site)
    assemblies = [create(node, {"steps": kept.steps}).ok()]
    answer = kept.caller()
    doomed = farm.node("encoder")
    assemblies.append(create(node, {"steps": orphaned.steps}).ok())
    orphaned.caller()
    farm.node("encoder")
    doomed.kill()
    with postgres.frozen():
        time.sleep(4)
    answer_heir = orphaned.caller()
    assert farm.rows("SELECT deaths FROM media_jobs ORDER BY place") == [["0"], ["1"]]
    answer(b"words")
    answer_heir(b"words")
    assert [ended(node, each)["ok"] for each in assemblies] == ["ASSEMBLY_COMPLETED"] * 2


def test_a_bucket_that_hangs_gives_503s_and_acknowledges_nothing(farm, minio):
    farm.section["s3"]["timeout"] = "2s"
    node = farm.node()
    (kept,) = results(node, KEEP, ("a.txt", b"words"))[":original"]
    status = expect_uploads(node, KEEP)
    path = upload_path(node, status, 4)
    with minio.frozen(), ThreadPoolExecutor() as pool:
        replies = [pool.submit(patch, node, path, 0, b"lost"), pool.submit(node.get, path_of(kept["url"]))]
        for reply in replies:
            assert (reply.result().status, "S3" in reply.result().json()["message"]) == (503, True)
        assert node.get(path_of(status["assembly_url"])).ok()["tus_uploads"][0]["offset"] == 0
    wait_until(lambda: patch(node, path, 0, b"kept").status == 204)
    assert content(node, ended(node, status)["uploads"][0]) == b"kept"


@pytest.mark.parametrize(("code", "status"), [("InvalidObjectState", 500), ("AccessDenied", 503)])
def test_an_object_that_s3_refuses_costs_no_other_request(farm, site, code, status):
    bucket = CountingBucket(limit=1)

    def answer(request):
        if request.method != "PUT" and bucket.objects.get(request.path) == b"cold":
            return 403, f"<Error><Code>{code}</Code></Error>".encode()
        return bucket(request)

    farm.section["s3"]["endpoint"] = site(answer).url
    node = farm.node("serve")
    assembly = expect_uploads(node, KEEP)
    assert patch(node, upload_path(node, assembly, 4), 0, b"cold").status == 204
    ((key, name),) = farm.rows("SELECT folder, name FROM media_pieces")
    for _ in range(5):
        reply = node.get(f"/media/files/{key}/{name}/a.txt")
        assert (reply.status, code in reply.text) == (status, True), reply.text
        create(node, {"steps": KEEP}, ("b.txt", b"fine")).ok()


def test_objects_that_s3_will_not_delete_hold_up_no_others(farm, site):
    farm.section["s3"]["endpoint"] = site(lambda request: 403 if "locked" in request.path else 204).url
    farm.media["encryption_key"] = "k" * 32
    node = farm.node()
    node.stop()
    for kind in ("locked", "free"):
        farm.rows(f"INSERT INTO media_trash (object) SELECT '{kind}' || generate_series(1, 20)")
    node.start()
    wait_until(lambda: farm.rows("SELECT left(object, 6), count(*) FROM media_trash GROUP BY 1") == [["locked", "20"]])


def test_a_bucket_that_hangs_holds_up_neither_statuses_nor_a_stop(farm, minio, site):
    farm.section["s3"]["timeout"] = "10m"
    farm.media["transfers"] = 2
    node, gate = farm.node(limits={"drain_timeout": "3s"}), Gate(site)
    (kept,) = results(node, KEEP, ("a.txt", b"words"))[":original"]
    importing = create(node, {"steps": gate.steps}).ok()
    answer = gate.caller()
    threads = node.metric('manx_pool_threads{pool="media-bucket"}')
    with ThreadPoolExecutor(int(threads) + 8) as pool, minio.frozen():
        answer(b"words")
        wait_until(lambda: node.metric("manx_media_bucket_transfers") == 1, "the job's transfer")
        downloads = [pool.submit(node.get, path_of(kept["url"])) for _ in range(int(threads) + 8)]
        wait_until(lambda: node.metric('manx_pool_busy{pool="media-bucket"}') == threads, "the line to fill")
        assert node.get(path_of(importing["assembly_url"])).ok()["ok"] == "ASSEMBLY_EXECUTING"
        node.process.terminate()
        wait_until(lambda: farm.rows("SELECT lease IS NULL, deaths FROM media_jobs") == [["t", "0"]], "the job")
        assert not any(each.done() for each in downloads)
        assert node.wait() == 0
