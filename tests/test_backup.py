"""manx backup, restore and verify."""

import itertools
import os
import random
import re
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from access_model import change, check
from assemblies import KEEP, create, ended, open_request, path_of, results
from every_store import CONFIG, NOW, answers, fill
from feature_reads import values
from harness import MANX, Server, run_manx, wait_until
from search_reads import grant
from store_models import Access


def succeed(*arguments):
    done = run_manx(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr


def failure(*arguments):
    done = run_manx(*arguments)
    assert done.returncode == 1, done.stdout
    return done.stdout + done.stderr


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip(file, at):
    content = bytearray(file.read_bytes())
    content[at] ^= 4
    file.write_bytes(content)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A stopped server with data in every store, and a backup from when it ran."""
    with Server(tmp_path_factory.mktemp("full"), CONFIG, now=str(NOW)) as server:
        server.paths = fill(server)
        time.sleep(1)  # Within it exposures are promised to be on disk.
        server.answers = answers(server, server.paths)
        server.backup = server.folder / "backup"
        succeed("backup", server.backup, "--url", server.url)
        assert abs(server.metric("manx_backup_sent_seconds") - time.time()) < 600
        server.stop()
    return server


@pytest.mark.parametrize("source", ["running", "stopped"])
def test_a_restored_server_gives_the_same_answers(full, serve, tmp_path, source):
    backup = full.backup if source == "running" else tmp_path / "backup"
    (new := tmp_path / "new").mkdir()
    os.chown(new, os.geteuid() or 65534, -1)
    if source == "stopped":
        backup.mkdir()
        succeed("backup", backup, "--data", full.data)
    before = files_in(backup)
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=backup, check=True)
    succeed("verify", backup)
    succeed("restore", backup, "--data", new)
    succeed("verify", new)
    assert {path.owner() for path in new.rglob("*")} == {new.owner()}
    assert answers(serve(CONFIG, now=full.now, data=new), full.paths) == full.answers
    assert files_in(backup) == before
    assert (backup / "data").stat().st_mode & 0o777 == 0o700


def test_backups_under_load_are_each_of_one_instant(serve, tmp_path):
    config = "streams: {s: {fields: {k: int}}}\n"
    config += "views: {v: {stream: s, key: [k], features: {n: {agg: count, windows: [all]}}}}"
    server = serve(config)
    done, stop, urls = [0], threading.Event(), []

    def write():
        """One step in each store, always in this order."""
        for n in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(1)):
            server.post("/events/s", {"k": 1}).ok()
            change(server, grant("user:ann", f"f{n}"))
            assert server.request("PUT", f"/search/notes/_doc/{n}", {"n": n}).status == 201
            server.request("PUT", "/experiments/admin/flags/n", {"defaultValue": n}).ok()
            done[0] = n

    def churn():
        """What replaces and removes files."""
        while not stop.is_set():
            server.post("/search/notes/_flush")
            server.post("/search/notes/_forcemerge?max_num_segments=1")
            server.post("/events/s", {"k": 2}).ok()
            server.request("DELETE", "/features/entities", {"entities": {"k": [2]}}).ok()
            urls.append(path_of(next(iter(results(server, KEEP, ("a.bin", b"kept")).values()))[0]["url"]))

    bounds = []
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write), pool.submit(churn)]
        try:
            wait_until(lambda: done[0] and urls)
            for number in range(8):
                before = done[0], list(urls)
                succeed("backup", tmp_path / f"backup{number}", "--url", server.url)
                bounds.append((*before, done[0] + 1))
        finally:
            stop.set()
        for writer in writers:
            writer.result()
    for number, (least, stored, most) in enumerate(bounds):
        succeed("restore", tmp_path / f"backup{number}", "--data", tmp_path / f"data{number}")
        copy = serve(config, data=tmp_path / f"data{number}")
        copy.post("/search/notes/_refresh").ok()
        steps = [
            values(copy, ["v:n_all"], k=[1])["n_all"][0],
            sum(check(copy, "ann", *(f"f{n}" for n in range(1, most + 1)))),
            copy.get("/search/notes/_count").ok()["count"],
            copy.get("/experiments/admin/flags/n").ok()["defaultValue"],
        ]
        assert steps == sorted(steps, reverse=True)
        assert least <= steps[-1] <= steps[0] <= min(most, steps[-1] + 1)
        assert {copy.get(path).body for path in stored} == {b"kept"}
        copy.stop()


def test_verify_names_each_file_with_a_flipped_bit(full, tmp_path):
    data = shutil.copytree(full.data, tmp_path / "data")
    succeed("verify", data)
    before = files_in(data)
    # Of what RocksDB keeps about itself, some is never read again.
    unchecked = r"FORMAT|.*checkpoints?/(?!\d+\.sst|SEAL).*"
    names = [name for name, content in before.items() if content and not re.fullmatch(unchecked, name)]
    assert {name.split("/")[0] for name in names} == {
        *("streams", "checkpoints", "access", "search", "experiments", "media")
    }
    for name in names:
        flip(data / name, min(40, len(before[name]) - 1))
        assert name in failure("verify", data)
        (data / name).write_bytes(before[name])
    assert files_in(data) == before

    [index] = (data / "search/indexes").iterdir()
    segment = next(index.glob("*.segment"))
    # What crashes leave: an index half deleted, and a store half made.
    (shutil.copytree(index, index.with_name("0" * 24)) / segment.name).unlink()
    shutil.rmtree(data / "checkpoints")
    (data / "checkpoints/drafts").mkdir(parents=True)
    succeed("verify", data)

    flip(segment, 100)
    flip(data / "media/key", 0)
    report = failure("verify", data)
    assert segment.name in report
    assert "media/key" in report
    assert "keep your earlier backups" in failure("backup", tmp_path / "backup", "--data", data)
    assert "a true copy of damaged data" in failure("verify", tmp_path / "backup")


def test_verify_names_each_file_that_has_gone(full, serve, tmp_path):
    data = shutil.copytree(full.data, tmp_path / "data")
    server = serve(CONFIG, now=full.now, data=data)
    access = Access(server, random.Random(1))
    while not (data / "access/snapshot").exists():
        access.churn()
    server.stop()
    succeed("verify", data)
    # Nothing shows these; docs/backup.md lists them.
    unseen = [
        r"LOCK|streams/\w+/erasures/\d+|search/indexes/\w+/usage|experiments/(flags|exposures)/\d+\.log",
        r"media/(key|ended/\w+|templates/\w+|credentials/\w+|temp/\w+/journal/.*|.*\.sums)",
        r".*checkpoints?/(LOCK|SEAL|IDENTITY|OPTIONS.*|MANIFEST.*)",
    ]
    names = [name for name, content in files_in(data).items() if content and not re.fullmatch("|".join(unseen), name)]
    names += [str(file.with_name(file.read_text().strip()).relative_to(data)) for file in data.rglob("CURRENT")]
    names += [str(folder.relative_to(data)) for folder in data.glob("search/indexes/*/log")]
    assert {name.split("/")[0] for name in names} == {
        *("FORMAT", "streams", "checkpoints", "access", "search", "experiments", "media")
    }
    for name in [*names, "streams/plays"]:
        (data / name).rename(tmp_path / "aside")
        assert {"streams/plays": "the view 'post'"}.get(name, name) in failure("verify", data)
        (tmp_path / "aside").rename(data / name)
    succeed("verify", data)


def test_verify_needs_the_checkpoints_once_retention_has_dropped_events(serve):
    config = "streams: {s: {retention: 1m, fields: {k: int}}}\n"
    config += "views: {v: {stream: s, key: [k], features: {n: {agg: count, windows: [all]}}}}"
    server = serve(config, now=str(NOW))
    server.post("/events/s", {"k": 1}).ok()
    server.move_clock(NOW + 600)
    wait_until(lambda: not (server.data / "streams/s" / f"{0:020}.log").exists())
    server.stop()
    succeed("verify", server.data)
    shutil.rmtree(server.data / "checkpoints")
    assert "checkpoints/CURRENT is missing" in failure("verify", server.data)


@pytest.mark.parametrize("harm", ["flipped", "missing", "list cut short", "no list", "newer"])
def test_a_bad_backup_is_named_and_not_restored(full, tmp_path, harm):
    backup = shutil.copytree(full.backup, tmp_path / "backup")
    file, sums = min((backup / "data/media/stored").iterdir()), backup / "SHA256SUMS"
    words = {"flipped": file.name, "missing": file.name, "newer": "FORMAT"}.get(harm, "SHA256SUMS")
    {
        "flipped": lambda: flip(file, 100),
        "missing": file.unlink,
        "list cut short": lambda: sums.write_text("".join(sums.read_text().splitlines(keepends=True)[:-2])),
        "no list": sums.unlink,
        "newer": lambda: (backup / "data/FORMAT").write_text("manx data format 999\n"),
    }[harm]()
    assert words in failure("verify", backup)
    assert words in failure("restore", backup, "--data", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_nothing_is_overwritten_or_left_half_made(full, serve, site, tmp_path):
    before = files_in(full.folder)
    assert "is not empty" in failure("restore", full.backup, "--data", full.data)
    assert "is not empty" in failure("backup", full.backup, "--data", full.data)
    assert files_in(full.folder) == before

    server = serve("keys: {a: {secret: s, scopes: [read, write]}}")
    backup = ["backup", tmp_path / "backup"]
    assert "MANX_KEY" in failure(*backup, "--url", server.url, "--key", "s")
    assert "is locked" in failure(*backup, "--data", server.data)
    assert "in use" in failure("verify", server.data)
    assert "not a data folder" in failure("verify", tmp_path)
    assert "not a whole backup" in failure(*backup, "--url", site(lambda _: 200).url)
    small_disk = ["prlimit", "--fsize=2000", MANX, *backup, "--data", full.data]
    assert "File too large" in subprocess.run(small_disk, capture_output=True, text=True).stderr
    assert not (tmp_path / "backup").exists()


def test_a_stalled_backup_holds_up_no_write_and_leaves_no_links(serve, tmp_path):
    server = serve()
    ended(server, create(server, {"steps": KEEP}, ("a.bin", bytes(30_000_000))).ok())
    for end in ("hangs up", "kills"):
        with open_request(server, "POST", "/admin/backup", {}, 0) as stalled:
            assert stalled.recv(12) == b"HTTP/1.1 200"
            assert "another backup" in failure("backup", tmp_path / "backup", "--url", server.url)
            change(server, grant("user:ann", end))
            assert (server.data / "backup-links").exists()
            if end == "kills":
                server.kill()
                server.start()
        wait_until(lambda: not (server.data / "backup-links").exists())
