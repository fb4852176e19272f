"""Media files that are damaged on the disk: never served whole, never given to a step, and named by manx verify."""

import http.client
import random
import shutil

import pytest
from assemblies import (
    KEEP,
    LOOPBACK,
    call,
    content,
    ended,
    expect_uploads,
    patch,
    path_of,
    quadrants,
    run,
    saved,
    upload_path,
)
from harness import run_manx

pytestmark = pytest.mark.embedded("the data folder holds no files")

BLOCK = 64 << 10
BYTES = random.Random(1).randbytes(9 * BLOCK + 123)
PHOTO = saved(quadrants())
TAKE = {":original": {"robot": "/upload/handle"}}


def flip(file, at):
    with file.open("r+b") as opened:
        opened.seek(at)
        (byte,) = opened.read(1)
        opened.seek(at)
        opened.write(bytes([byte ^ 16]))


def on_disk(server, file):
    """Where a file of the status lies."""
    _, _, kind, *names, _ = path_of(file["url"]).split("/")
    return server.data.joinpath("media", "temp" if kind == "files" else kind, *names)


def named_by_verify(server):
    server.stop()
    done = run_manx("verify", server.data)
    assert done.returncode == 1, done.stdout
    return done.stdout


def test_a_damaged_block_is_in_no_whole_reply_and_other_ranges_are_served(serve):
    server, chance = serve(), random.Random(2)
    (stored,) = run(server, KEEP, ("a.bin", BYTES))["results"][":original"]
    file, path = on_disk(server, stored), path_of(stored["url"])
    edges = [0, 1, len(BYTES) - 1, *(n * BLOCK + step for n in (1, 4, 5, 6, 9) for step in (-1, 0))]
    for block in (None, 5, 9):
        if block:
            flip(file, block * BLOCK + 100)
        for _ in range(40):
            first, last = sorted(chance.choices([*edges, chance.randrange(len(BYTES))], k=2))
            headers = {"Range": f"bytes={first}-{last}"}
            if block and first // BLOCK <= block <= last // BLOCK:
                with pytest.raises((http.client.IncompleteRead, ConnectionError)):
                    server.get(path, headers)
            else:
                assert server.get(path, headers).body == BYTES[first : last + 1]
        if block:
            with pytest.raises((http.client.IncompleteRead, ConnectionError)):
                server.get(path)
            assert f"{file} is damaged: the block at byte {block * BLOCK}" in server.log
            flip(file, block * BLOCK + 100)
    for size in (len(BYTES) + 1, 9 * BLOCK, 0):
        with file.open("r+b") as opened:
            opened.truncate(size)
        assert server.get(path).status == 500
    assert str(file) in named_by_verify(server)


def test_every_kind_of_file_is_checked_also_after_a_restore(serve, site, tmp_path):
    server = serve(LOOPBACK)
    steps = {
        "fetched": {"robot": "/http/import", "url": site(lambda _: (200, b"imported words")).url + "/a.txt"},
        "small": {"robot": "/image/resize", "use": ":original", "width": 40},
        "large": {"robot": "/image/resize", "use": ":original", "width": 80},
        "keep": {"robot": "/file/store", "use": "large"},
    }
    status = run(server, steps, ("a.png", PHOTO))
    replayed = ended(server, call(server, "POST", f"/assemblies/{status['assembly_id']}/replay").ok())
    resumed = expect_uploads(server, TAKE)
    upload = upload_path(server, resumed, 3 * BLOCK)
    assert patch(server, upload, 0, BYTES[:70_000]).status == 204
    assert patch(server.restart(), upload, 70_000, BYTES[70_000 : 3 * BLOCK]).status == 204
    files = [each for (each,) in status["results"].values()]
    files += [each["uploads"][0] for each in (status, replayed, ended(server, resumed))]
    assert len(files) == 6
    assert run_manx("backup", tmp_path / "backup", "--url", server.url).returncode == 0
    assert run_manx("restore", tmp_path / "backup", "--data", tmp_path / "restored").returncode == 0

    restored = serve(LOOPBACK, data=tmp_path / "restored")
    for file in files:
        assert content(restored, file)
        flip(on_disk(restored, file), 10)
        reply = restored.get(path_of(file["url"]))
        assert (reply.status, "is damaged" in reply.text) == (500, True)
    report = named_by_verify(restored)
    assert all(str(on_disk(restored, file)) in report for file in files)


@pytest.mark.parametrize("has_sums", [True, False], ids=["with sums", "of an older Manx"])
def test_no_step_gets_a_damaged_file(serve, has_sums):
    server = serve()
    status = run(server, TAKE, ("a.png", PHOTO))
    file = on_disk(server, status["uploads"][0])
    if not has_sums:
        file.with_suffix(".sums").unlink()

    def replay(robot):
        changes = {"steps": {"s": {"robot": robot, "use": ":original"}}}
        return ended(server, call(server, "POST", f"/assemblies/{status['assembly_id']}/replay", changes).ok())

    assert content(server, replay("/image/resize")["results"]["s"][0])
    flip(file, len(PHOTO) - 1)  # No decoder would notice this one.
    for robot in ("/image/resize", "/file/hash", "/file/store", "/file/compress"):
        failed = replay(robot)
        assert (failed["error"], f"{file.name} is damaged" in failed["message"]) == ("SERVER_500", True)
    assert not any((server.data / "media/stored").iterdir())
    assert str(file) in named_by_verify(server)


@pytest.mark.parametrize("harm", ["flipped", "cut short"])
def test_an_upload_does_not_go_on_from_a_damaged_start(serve, harm):
    server = serve()
    path = upload_path(server, expect_uploads(server, KEEP), 2000)
    assert patch(server, path, 0, BYTES[:1000]).status == 204
    file = server.data.joinpath("media/temp", *path.split("/")[-2:])
    flip(file, 500) if harm == "flipped" else file.write_bytes(BYTES[:999])
    assert str(file) in named_by_verify(server)
    reply = patch(server.start(), path, 1000, BYTES[1000:2000])
    assert (reply.status, f"{file} is damaged" in reply.text) == (500, True)


def test_what_is_deleted_or_expires_is_not_missed(serve):
    server = serve()
    kept, deleted, lost = (run(server, KEEP, ("a.bin", BYTES))["results"][":original"][0] for _ in range(3))
    assert server.request("DELETE", path_of(deleted["url"])).status == 200
    on_disk(server, lost).unlink()
    assert named_by_verify(server) == f"{on_disk(server, lost)} is missing\n"
    # What a crash leaves of a folder that was expiring.
    folder = next((server.data / "media/temp").iterdir())
    doomed = shutil.move(folder, folder.with_suffix(".old"))
    next(each for each in doomed.iterdir() if not each.suffix).unlink()
    assert named_by_verify(server.start()).count("\n") == 1
    assert not doomed.exists()

    assert server.start().request("DELETE", path_of(lost["url"])).status == 404
    server.stop()
    assert run_manx("verify", server.data).returncode == 0
    assert {each.stem for each in (server.data / "media/stored").iterdir()} == {on_disk(server, kept).name}
