"""A data folder of each format version opens for ever, and gives the answers that it gave.

Never change the files in formats/. After a new version, add its folder with: python tests/test_formats.py
"""

import json
import tarfile
import tempfile
import time
from pathlib import Path

import pytest
from every_store import CONFIG, NOW, answers, fill
from harness import Server, run_manx

FORMATS = Path(__file__).parent / "formats"


def version_of(data):
    return (data / "FORMAT").read_text().split()[-1]


def rounded(value):
    """Processors differ in the last digits of scores."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 4))


@pytest.mark.parametrize("archive", sorted(FORMATS.glob("*.tar.gz")), ids=lambda path: path.name)
def test_an_old_folder_opens_whole_and_takes_writes(serve, tmp_path, archive):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path)
    kept = json.loads((tmp_path / "kept.json").read_text())
    assert run_manx("verify", tmp_path / "data").returncode == 0
    server = serve(kept["config"], now=kept["now"], data=tmp_path / "data")
    assert rounded(answers(server, kept["paths"])) == rounded(kept["answers"])
    repeat = {"uid": "0-0", "at": NOW, "post": 0}
    assert server.post("/events/plays", [repeat, repeat | {"uid": "new", "post": 9}]).ok()["duplicates"] == 1
    assert rounded(answers(server.restart(), kept["paths"])) == rounded(kept["answers"])


def test_verify_checks_media_files_from_before_their_sums_by_md5(tmp_path):
    with tarfile.open(FORMATS / "1.tar.gz") as files:
        files.extractall(tmp_path)
    assert "served unchecked: 2" in run_manx("verify", tmp_path / "data").stdout
    (stored,) = (tmp_path / "data/media/stored").iterdir()
    stored.write_bytes(stored.read_bytes()[::-1])
    assert f"{stored} is damaged" in run_manx("verify", tmp_path / "data").stdout


def test_the_present_version_has_its_folder(serve):
    assert (FORMATS / f"{version_of(serve().data)}.tar.gz").exists()


def test_every_command_leaves_a_newer_folder_untouched(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "FORMAT").write_text("manx data format 999\n")
    (tmp_path / "manx.yaml").write_text("cluster: {postgres: 'postgresql://127.0.0.1:1/manx'}")
    for command in (["serve"], ["backup", tmp_path / "backup"], ["migrate", "--config", tmp_path / "manx.yaml"]):
        assert "use a newer Manx" in run_manx(*command, "--data", data).stderr
    assert "use a newer Manx" in run_manx("verify", data).stderr
    assert [file.name for file in data.iterdir()] == ["FORMAT"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), CONFIG, now=str(NOW)) as writer:
        paths = {"stored": fill(writer)["stored"]}  # The upload expires.
        time.sleep(2)  # For the exposures.
        facts = {"config": CONFIG, "now": writer.now, "paths": paths, "answers": answers(writer, paths)}
        writer.kill()  # So the logs have more than the checkpoints.
        (writer.folder / "kept.json").write_text(json.dumps(facts, indent=1))
        with tarfile.open(FORMATS / f"{version_of(writer.data)}.tar.gz", "x:gz") as packed:
            for name in ("data", "kept.json"):
                packed.add(writer.folder / name, name, filter=lambda file: None if "/LOG" in file.name else file)
