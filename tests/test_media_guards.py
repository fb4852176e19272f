"""Limits, and what an encoder may do."""

import os
import struct
import zlib
from pathlib import Path

import pytest
from assemblies import (
    ACCOUNTS,
    FORM,
    FORM_END,
    KEEP,
    LOOPBACK,
    begin_upload,
    children_of,
    create,
    encoders_of,
    expect_uploads,
    file_part,
    patch,
    quadrants,
    results,
    run,
    saved,
    status_of,
    temp_folder,
    upload_path,
)
from harness import wait_until
from PIL import Image

PHOTO = ("a.png", saved(quadrants()))
RESIZE = {"s": {"robot": "/image/resize", "width": 20}}


@pytest.mark.parametrize(
    ("config", "auth"),
    [("media: {bytes_max: 100, files_max: 2}", {}), (None, {"max_size": 100, "max_number_of_files": 2})],
)
def test_bytes_and_files(serve, config, auth):
    server, params = serve(config), {"steps": KEEP, "auth": auth}
    assert create(server, params, ("a", bytes(50)), ("b", bytes(50))).status == 200
    assert create(server, params, ("a", bytes(50)), ("b", bytes(51))).json()["error"] == "MAX_SIZE_EXCEEDED"
    assert create(server, params, *[("a", b"x")] * 3).json()["error"] == "MAX_NUMBER_OF_FILES_EXCEEDED"
    declared, deferred = (expect_uploads(server, KEEP, auth=auth) for _ in range(2))
    assert begin_upload(server, declared, 101).status == 413
    path = upload_path(server, deferred, None)
    assert [patch(server, path, 0, bytes(60)).status, patch(server, path, 60, bytes(41)).status] == [204, 413]
    assert [status_of(server, each)["error"] for each in (declared, deferred)] == ["MAX_SIZE_EXCEEDED"] * 2


def test_a_stranger_cannot_fill_the_disk(serve):
    server = serve(ACCOUNTS)
    reply = server.post("/media/assemblies", file_part(("a", bytes((64 << 20) + 1))) + FORM_END, FORM)
    assert (reply.status, list(temp_folder(server).iterdir())) == (413, [])


def test_too_many_assemblies_are_told_when_to_return(serve):
    server = serve("media: {assemblies_max: 1}")
    expect_uploads(server, KEEP)
    reply = create(server, {"steps": KEEP})
    assert (reply.status, reply.json()["error"], reply.json()["info"]["retryIn"]) == (429, "RATE_LIMIT_REACHED", 2)


def test_steps_that_multiply_files_are_stopped(serve):
    steps = {"s0": {"robot": "/file/filter"}, "t0": {"robot": "/file/filter"}}
    for i in range(1, 30):
        steps[f"s{i}"] = steps[f"t{i}"] = {"robot": "/file/filter", "use": [f"s{i - 1}", f"t{i - 1}"]}
    assert "results_max" in run(serve("media: {results_max: 100}"), steps, PHOTO)["message"]


def test_pixels_and_frames(serve, media_server):
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + PHOTO[1][24:29]
    huge = PHOTO[1][:12] + header + struct.pack(">I", zlib.crc32(header)) + PHOTO[1][33:]
    assert "pixels_max" in run(media_server, RESIZE, ("huge.png", huge))["message"]
    assert run(media_server, KEEP, ("huge.png", huge))["uploads"][0]["meta"]["width"] == 60_000
    enlarge = {"s": {"robot": "/image/resize", "width": 25_000, "height": 25_000}}
    assert "pixels_max" in run(media_server, enlarge, PHOTO)["message"]
    frames = [Image.new("L", (4, 4), level) for level in range(4)]
    gif = ("a.gif", saved(frames[0], "GIF", save_all=True, append_images=frames[1:]))
    assert "frames_max" in run(serve("media: {frames_max: 3}"), RESIZE, gif)["message"]


def test_a_job_that_needs_too_much_memory_fails_alone(serve):
    server = serve("media: {encoder_memory_max: 256MiB}")
    enlarge = {"s": {"robot": "/image/resize", "width": 14_000, "height": 14_000}}
    for format in ("JPEG", "PNG"):
        assert "memory" in run(server, enlarge, ("a", saved(quadrants(), format)))["message"]
    assert results(server, RESIZE, PHOTO)["s"]


def test_time_limits(serve, samples):
    server = serve("media: {job_timeout: 1s, assembly_timeout: 3s}")
    waiting = expect_uploads(server, KEEP)
    slow = {"s": {"robot": "/video/encode", "preset": "web/mp4/4k", "ffmpeg": {"preset": "placebo"}}}
    assert run(server, slow, samples / "flower.mp4")["error"] == "INTERNAL_COMMAND_TIMEOUT"
    assert not [each for encoder in encoders_of(server) for each in children_of(encoder)]
    assert wait_until(lambda: status_of(server, waiting).get("error")) == "ASSEMBLY_EXPIRED"


@pytest.mark.embedded("a job's encoder runs on whichever node claimed it")
def test_encoders_are_kept_and_run_at_the_lowest_priority_without_secrets(serve):
    server = serve("media: {encoders: 1}", env={"SOME_SECRET": "hush"})
    for _ in range(3):
        results(server, RESIZE, PHOTO)
    (encoder,) = children_of(server.process.pid)
    assert server.metric("manx_media_encoder_starts_total") == 1
    assert (os.sched_getscheduler(encoder), os.getpriority(os.PRIO_PROCESS, encoder)) == (os.SCHED_IDLE, 19)
    assert b"hush" not in Path(f"/proc/{encoder}/environ").read_bytes()
    assert "libvips" not in Path(f"/proc/{server.process.pid}/maps").read_text()
    results(server := serve("media: {low_priority: false}"), RESIZE, PHOTO)
    assert os.sched_getscheduler(children_of(server.process.pid)[0]) != os.SCHED_IDLE


@pytest.mark.parametrize("format", ["TIFF", "BMP", "PPM", "PDF"])
def test_other_decoders_are_off(media_server, format):
    status = run(media_server, {"s": RESIZE["s"] | {"force_accept": True}}, ("a.jpg", saved(quadrants(), format)))
    assert (status["error"], "JPEG, PNG" in status["message"]) == ("INVALID_INPUT_ERROR", True)


@pytest.mark.parametrize(
    "options",
    [
        {"i": "other.mp4"},
        {"filter_complex": "null"},
        {"vf": "movie=other.mp4"},
        {"vf": "scale=2:2,subtitles=other.srt"},
        {"vf": "null[a];[a]null"},
        {"f": "tee"},
        {"c:v": "libx264 -y"},
        {"preset": "../other"},
        {"x264-params": "stats=other"},
    ],
    ids=str,
)
def test_ffmpeg_options_cannot_name_a_file(media_server, options):
    reply = create(media_server, {"steps": {"s": {"robot": "/video/encode", "ffmpeg": options}}}).json()
    assert (reply["error"], f"ffmpeg.{next(iter(options))}" in reply["message"]) == ("VIDEO_ENCODE_VALIDATION", True)


@pytest.mark.parametrize("robot", ["/video/encode", "/video/thumbs", "/audio/encode"])
def test_an_input_cannot_name_another_file_or_a_url(serve, site, samples, robot):
    server, video = serve(LOOPBACK), samples / "flower_rotated.mp4"
    web = site(lambda _: (200, video.read_bytes()))
    for target in (f"{web.url}/a.mp4", video):
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n"
        for text in (playlist, f"ffconcat version 1.0\nfile '{target}'\n"):
            status = run(server, {"s": {"robot": robot, "force_accept": True}}, ("a.mp4", text.encode()))
            assert status["error"] == "INVALID_INPUT_ERROR"
    assert not web.requests


def test_fields_cannot_take_much_time_or_memory(media_server):
    step = {"robot": "/file/filter", "accepts": [["${fields.title}", "regex", "[a-z]+[0-9]"]]}
    assert "limit" in run(media_server, {"s": step}, PHOTO, fields={"title": "a" * 900_000})["message"]
    assert "10000 values" in create(media_server, {"steps": KEEP, "fields": {"a": [{}] * 10_000}}).json()["message"]
