"""manx media run."""

import json

import pytest
from assemblies import quadrants
from harness import run_manx
from PIL import Image

STEPS = {"small": {"robot": "/image/resize", "use": ":original", "width": "${fields.width}", "format": "webp"}}


@pytest.fixture
def media_run(tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        quadrants().save(tmp_path / folder / "my photo.png")

    def run(steps, *arguments, encoding="utf-8"):
        (tmp_path / "steps.json").write_text(steps if isinstance(steps, str) else json.dumps(steps), encoding)
        return run_manx("media", "run", "steps.json", *arguments, "--out", "out", cwd=tmp_path)

    return run


@pytest.mark.parametrize(("steps", "encoding"), [(STEPS, "utf-8-sig"), ({"steps": STEPS}, "utf-16")])
def test_results_land_in_a_folder_for_each_step(media_run, tmp_path, steps, encoding):
    done = media_run(steps, "--field", "width=40", "a/my photo.png", "b/my photo.png", encoding=encoding)
    assert (done.returncode, "100%" in done.stderr) == (0, True), done.stderr
    paths = sorted(result["path"] for result in json.loads(done.stdout)["results"]["small"])
    assert paths == ["out/small/my photo.webp", "out/small/my photo_1.webp"]
    assert [Image.open(tmp_path / path).size for path in paths] == [(40, 30)] * 2
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["small"]


def test_a_result_never_replaces_an_input(media_run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "a").rename(tmp_path / "out/small")
    assert media_run({"small": {"robot": "/image/resize", "width": 4}}, "out/small/my photo.png").returncode == 0
    assert Image.open(tmp_path / "out/small/my photo.png").width == 400


@pytest.mark.parametrize(
    ("steps", "file", "words"),
    [
        ('{"small": \n{,}}', "a/my photo.png", "line 2"),
        ({"s": {"robot": "/image/resize", "hieght": 4}}, "a/my photo.png", "hieght"),
        (STEPS, "missing.png", "missing.png"),
        (STEPS, "a", "folder"),
        ({"s": {"robot": "/image/resize", "force_accept": True}}, "steps.json", "not a picture"),
    ],
)
def test_a_failure_names_its_cause(media_run, tmp_path, steps, file, words):
    done = media_run(steps, file)
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert not list(tmp_path.glob("out/*"))
