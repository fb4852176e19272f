"""Jobs on encoder nodes that come, die and hang."""

import hashlib
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from assemblies import (
    KEEP,
    children_of,
    content,
    create,
    ended,
    expect_uploads,
    patch,
    picture,
    quadrants,
    results,
    run,
    saved,
    status_of,
    upload_path,
)
from farm import SHORT_LEASE, CountingBucket, Gate, frozen
from harness import wait_until

PHOTO = ("a.png", saved(quadrants()))
SMALL = {"small": {"robot": "/image/resize", "width": 40}}
HASH = {"sum": {"robot": "/file/hash", "algorithm": "sha256"}}
RETRIED = "manx_media_jobs_retried_total"


def test_each_encoder_adds_capacity(farm, site):
    farm.media["transfers"] = 1
    uploader, gate = farm.node("serve"), Gate(site)
    assemblies = [create(uploader, {"steps": gate.steps}).ok() for _ in range(2)]
    answers = []
    for waiting in (2, 1):
        wait_until(lambda count=waiting: uploader.metric('manx_media_jobs_waiting{lane="transfers"}') == count)
        assert len(gate.site.requests) == 2 - waiting
        encoder = farm.node("encoder")
        answers.append(gate.caller())
    for answer in answers:
        answer(b"words")
    assert [content(uploader, ended(uploader, each)["results"]["in"][0]) for each in assemblies] == [b"words"] * 2
    assert picture(uploader, results(uploader, SMALL, PHOTO)["small"][0]).width == 40
    assert (children_of(uploader.process.pid), encoder.get("/media/assemblies").status) == ([], 404)


def runs_ffmpeg(node):
    with suppress(OSError):
        return any(children_of(each) for each in children_of(node.process.pid))


def test_a_transcode_outlives_its_node(farm, samples):
    farm.media["lease"] = SHORT_LEASE
    uploader, doomed = farm.node("serve"), farm.node("encoder")
    video = {"robot": "/video/encode", "preset": "web/mp4/540p"}
    steps = {"video": video, "keep": {"robot": "/file/store", "use": "video"}}
    status = create(uploader, {"steps": steps}, samples / "flower.mp4").ok()
    wait_until(lambda: runs_ffmpeg(doomed))
    doomed.kill()
    heir = farm.node("encoder")
    (result,) = ended(uploader, status)["results"]["video"]
    assert (result["meta"]["frame_count"], heir.metric(RETRIED) >= 1) == (150, True)
    assert content(uploader, result)
    assert farm.rows("SELECT count(DISTINCT name) FROM media_pieces WHERE folder = 'stored'") == [["1"]]


def test_a_node_that_wakes_after_its_lease_changes_nothing(farm, site):
    farm.media |= {"lease": SHORT_LEASE, "transfers": 1}
    uploader, sleeper, gate = farm.node("serve"), farm.node("encoder"), Gate(site)
    status = create(uploader, {"steps": gate.steps}).ok()
    answer_sleeper = gate.caller()
    with frozen(sleeper):
        farm.node("encoder")
        answer_heir = gate.caller()
        answer_sleeper(b"too late")
    wait_until(lambda: "lost its lease" in sleeper.log)
    assert status_of(uploader, status)["ok"] == "ASSEMBLY_EXECUTING"
    answer_heir(b"in time")
    assert [content(uploader, each) for each in ended(uploader, status)["results"]["in"]] == [b"in time"]


def test_a_job_that_outlasts_its_lease_runs_once(farm, site):
    farm.media["lease"] = "3s"
    node, gate = farm.node(), Gate(site)
    status = create(node, {"steps": gate.steps}).ok()
    answer = gate.caller()
    time.sleep(4)
    answer(b"words")
    assert (ended(node, status)["ok"], len(gate.site.requests)) == ("ASSEMBLY_COMPLETED", 1)


def test_a_node_that_stops_hands_its_job_back_unharmed(farm, site):
    farm.media["lease"] = "1h"
    uploader, gate = farm.node("serve"), Gate(site)
    status = create(uploader, {"steps": gate.steps}).ok()
    for _ in range(3):
        encoder = farm.node("encoder")
        gate.caller()
        encoder.stop()
    farm.node("encoder")
    gate.caller()(b"words")
    assert ended(uploader, status)["ok"] == "ASSEMBLY_COMPLETED"


def test_a_job_that_keeps_killing_nodes_fails_its_assembly(farm, site):
    farm.media["lease"] = SHORT_LEASE
    uploader, gate, receiver = farm.node("serve"), Gate(site), site(lambda _: 200)
    status = create(uploader, {"steps": gate.steps, "notify_url": receiver.url}).ok()
    for _ in range(3):
        encoder = farm.node("encoder")
        gate.caller()
        encoder.kill()
    farm.node("encoder")
    status = ended(uploader, status)
    assert (status["error"], len(gate.site.requests)) == ("INTERNAL_COMMAND_ERROR", 3)
    assert status["message"].startswith("step 'in' failed: 3 nodes died")
    assert b"INTERNAL_COMMAND_ERROR" in wait_until(lambda: receiver.requests)[0].body
    assert results(uploader, SMALL, PHOTO)["small"]


def test_a_cancel_on_one_node_ends_the_job_on_another(farm, site):
    farm.media["transfers"] = 1
    uploader, _, gate = farm.node("serve"), farm.node("encoder"), Gate(site)
    status = create(uploader, {"steps": gate.steps}).ok()
    gate.caller()
    assert uploader.request("DELETE", f"/media/assemblies/{status['assembly_id']}").ok()["ok"] == "ASSEMBLY_CANCELED"
    # The encoder's only transfer is free again, although nothing has answered.
    web = site(lambda _: (200, b"words"))
    assert results(uploader, {"in": {"robot": "/http/import", "url": web.url}})["in"]


def test_later_jobs_find_a_watermark_in_the_bucket(farm, site):
    farm.media["encoders"] = 1
    web = site(lambda _: (200, PHOTO[1]))
    made = results(farm.node(), {"small": SMALL["small"] | {"watermark_url": web.url}}, *[PHOTO] * 3)
    assert (len(made["small"]), len(web.requests)) == (3, 1)


def test_a_nodes_transfers_are_bounded(farm, site):
    bucket = CountingBucket(limit=3)
    farm.section["s3"]["endpoint"] = site(bucket).url
    farm.media |= {"transfers": bucket.limit, "encryption_key": "a-long-enough-passphrase"}
    node, files = farm.node(), [(f"{number}.txt", b"text %d" % number) for number in range(16)]
    with ThreadPoolExecutor(len(files)) as pool:
        made = pool.map(lambda file: content(node, results(node, HASH, file)["sum"][0]), files)
        assert list(made) == [body for _, body in files]
    assert bucket.peak == bucket.limit


def test_scratch_space_is_bounded_and_given_back(farm, site):
    farm.media["scratch_max"] = "4MiB"
    node, chance = farm.node(), random.Random(1)
    # Together these are twice the jobs' share, so they take turns.
    files = [(f"{number}.bin", chance.randbytes(1 << 20)) for number in range(6)]
    sums = {each["name"]: each["meta"]["hash"] for each in results(node, HASH, *files)["sum"]}
    assert sums == {name: hashlib.sha256(body).hexdigest() for name, body in files}

    # This is twice the uploads' share, so it goes on in smaller pieces.
    large = chance.randbytes(2 << 20)
    status = expect_uploads(node, KEEP)
    assert patch(node, upload_path(node, status, len(large)), 0, large).status == 204
    assert content(node, ended(node, status)["results"][":original"][0]) == large
    status = run(node, HASH, ("larger.bin", 2 * large))
    assert (status["error"], "media.scratch_max" in status["message"]) == ("MAX_SIZE_EXCEEDED", True)

    wait_until(lambda: not any(node.metric(f'manx_media_scratch_bytes{{use="{use}"}}') for use in ("jobs", "uploads")))
    assert not [path for path in (node.data / "media").rglob("*") if path.is_file()]


def test_an_encoder_with_a_full_disk_leaves_jobs_to_the_others(farm):
    uploader, full = farm.node("serve"), farm.node("encoder", disk_free_min="900000GiB")
    status = create(uploader, {"steps": SMALL}, PHOTO).ok()
    wait_until(lambda: full.metric('manx_media_jobs_waiting{lane="pictures"}'))
    assert status_of(uploader, status)["ok"] == "ASSEMBLY_EXECUTING"
    farm.node("encoder")
    assert ended(uploader, status)["ok"] == "ASSEMBLY_COMPLETED"
