"""Kills of encoders and of the server."""

import os
import random
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from assemblies import children_of, content, create, encoders_of, ended, path_of, picture, status_of
from harness import wait_until

TRANSCODE = {"robot": "/video/encode", "preset": "web/mp4/540p"}
STEPS = {"video": TRANSCODE, "keep": {"robot": "/file/store", "use": "video"}}


def busy_encoder(server):
    """An encoder, and the ffmpeg that it runs."""

    def find():
        with suppress(OSError):
            return next(((each, child) for each in encoders_of(server) for child in children_of(each)), None)

    return wait_until(find, "ffmpeg to start")


def has_ended(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


def stored_files(server):
    return sorted(path.name for path in (server.data / "media/stored").iterdir() if path.suffix != ".sums")


@pytest.mark.embedded("the data folder holds no files")
@pytest.mark.parametrize("victim", ["encoder", "ffmpeg", "server", "stopped server"])
def test_a_transcode_outlives_a_kill(serve, samples, victim):
    server = serve()
    status = create(server, {"steps": STEPS}, samples / "flower.mp4").ok()
    encoder, ffmpeg = busy_encoder(server)
    if victim.endswith("server"):
        server.kill() if victim == "server" else server.stop()
        server.start()
    else:
        os.kill(encoder if victim == "encoder" else ffmpeg, signal.SIGKILL)
    wait_until(lambda: has_ended(ffmpeg))
    (result,) = ended(server, status)["results"]["video"]
    assert (result["meta"]["frame_count"], len(stored_files(server))) == (150, 1)
    assert content(server, result)
    assert victim.endswith("server") or "trying step 'video' again" in server.log


def test_a_job_whose_encoder_keeps_dying_fails_clearly(serve, samples):
    server = serve()
    status = create(server, {"steps": STEPS}, samples / "flower.mp4").ok()
    # One that is dying keeps its child until its last thread has gone.
    killed = []
    for _ in range(3):
        killed.append(wait_until(lambda: (encoder := busy_encoder(server)[0]) not in killed and encoder))
        os.kill(killed[-1], signal.SIGKILL)
    status = ended(server, status)
    assert (status["error"], "signal 9" in status["message"]) == ("INTERNAL_COMMAND_ERROR", True)


def test_a_cancel_ends_the_transcode(serve, samples):
    server = serve()
    slow = TRANSCODE | {"preset": "web/mp4/4k", "ffmpeg": {"preset": "placebo"}}
    status = create(server, {"steps": {"video": slow}}, samples / "flower.mp4").ok()
    _, ffmpeg = busy_encoder(server)
    assert server.request("DELETE", path_of(status["assembly_url"])).ok()["ok"] == "ASSEMBLY_CANCELED"
    wait_until(lambda: has_ended(ffmpeg))


@pytest.mark.embedded("kills count towards a job's three deaths")
def test_kills_at_random_moments_lose_and_double_nothing(serve, samples):
    server, chance = serve(), random.Random(1)
    steps = {f"w{width}": {"robot": "/image/resize", "width": width, "format": "webp"} for width in (600, 60)}
    steps["tiny"] = {"robot": "/image/resize", "use": "w600", "width": 6}
    steps["keep"] = {"robot": "/file/store", "use": [*steps, ":original"]}
    files = [samples / f"landscape_{number}.jpg" for number in range(1, 9)]
    assemblies, told, cut_short = [], set(), 0
    for _ in range(8):
        assemblies.append(create(server, {"steps": steps}, *files).ok())
        time.sleep(chance.random() / 5)
        cut_short += server.metric("manx_media_assemblies") > 0
        server.kill()
        server.start()
        told |= {each["id"] for listed in status_of(server, assemblies[-1])["results"].values() for each in listed}
    assert cut_short
    made = []
    for status in assemblies:
        listed = ended(server, status)["results"]
        assert {step: sorted(each["original_name"] for each in listed[step]) for step in listed} == {
            step: [file.name for file in files] for step in (":original", "w600", "w60", "tiny")
        }
        assert all(picture(server, each).width == 6 for each in listed["tiny"])
        made += [each for step in listed.values() for each in step if content(server, each)]
    assert told <= {each["id"] for each in made}
    assert stored_files(server) == sorted(path_of(each["url"]).split("/")[3] for each in made)
