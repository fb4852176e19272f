"""The Debian package and `cmake --install`, used outside the checkout by an ordinary user."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import harness
import pytest
from assemblies import one, picture, quadrants, saved
from certificates import Certificate
from harness import ROOT, Server, run_manx

from bench.harness.peer import as_ordinary_user


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def outside():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def unpacked(outside):
    output("cpack", "--config", ROOT / "build/release/CPackConfig.cmake", "-B", outside)
    [package] = outside.glob("manx_*.deb")
    output("dpkg-deb", "--raw-extract", package, outside / "root")
    return outside / "root"


@pytest.fixture(scope="module")
def installed(outside):
    output("cmake", "--install", ROOT / "build/release", "--prefix", outside / "prefix")
    return outside / "prefix"


@pytest.mark.parametrize("way", ["unpacked", "installed"])
def test_it_ranks_movielens_and_resizes_a_picture(request, monkeypatch, outside, shared_data, way):
    prefix = request.getfixturevalue(way) / ("usr" if way == "unpacked" else "")
    monkeypatch.setattr(harness, "MANX", prefix / "bin/manx")
    (home := outside / f"home-{way}").mkdir()
    config = prefix / "share/doc/manx/examples/movielens/manx.yaml"
    with Server(home, config, now="2018-09-25", wrapper=[*as_ordinary_user(home), "env", "--chdir", home]) as server:
        assert run_manx("ingest", "ratings", shared_data / "movielens/ratings.csv", "--url", server.url).returncode == 0
        ranked = server.post("/rank", {"ranker": "popular", "top": 1, "candidates": {"movieId": [7, 318]}}).ok()
        assert ranked["items"][0]["key"] == {"movieId": 318}
        assert picture(server, one(server, "/image/resize", ("a.png", saved(quadrants())), width=40)).width == 40
        assert server.get("/console/main.js").status == 200
        server.stop()
        assert (home / "data/FORMAT").stat().st_uid != 0


def test_the_package_names_what_it_needs_and_its_unit_is_sound(unpacked):
    control = (unpacked / "DEBIAN/control").read_text()
    assert all(re.search(rf"^Depends: .*\b{name}", control, re.M) for name in ("librocksdb", "libvips", "ffmpeg"))
    assert all((unpacked / line[1:]).is_file() for line in (unpacked / "DEBIAN/conffiles").read_text().split())
    unit = unpacked / "lib/systemd/system/manx.service"
    for program in set(re.findall(r"^Exec\w+=(\S+)", unit.read_text(), re.M)) - {"/usr/bin/manx"}:
        owner = output("dpkg-query", "--search", program).splitlines()[-1].split(":")[0]
        is_essential = output("dpkg-query", "--show", "--showformat=${Essential}", owner) == "yes"
        assert is_essential or re.search(rf"^Depends: .*\b{owner}\b", control, re.M), f"{program} needs {owner}"
    unit.write_text(unit.read_text().replace("/usr/bin/manx", f"{unpacked}/usr/bin/manx"))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verdict.returncode, "manx" in verdict.stderr) == (0, False), verdict.stderr


def test_the_sample_configuration_is_valid_with_and_without_its_comments(tmp_path):
    sample = (ROOT / "deploy/manx.yaml").read_text()
    certificate = Certificate(tmp_path)
    certificate.file.rename(tmp_path / "fullchain.pem")
    certificate.key.rename(tmp_path / "privkey.pem")
    for name in ("backend", "ops"):
        (tmp_path / f"{name}.key").write_text(name)
    for text in (sample, re.sub(r"^#(?! \S)", "", sample, flags=re.M)):
        (tmp_path / "manx.yaml").write_text(text)
        assert run_manx("check", "--config", tmp_path / "manx.yaml").stderr == ""


@pytest.mark.parametrize(
    ("words", "choices"),
    [
        (["se"], ["search", "serve"]),
        (["export", "f"], ["feast", "flink-sql"]),
        (["serve", "--data", "d", "--gr"], ["--grpc-listen"]),
        (["media", "run", "--ou"], ["--out"]),
        (["verify", ""], []),
    ],
)
def test_bash_completes(words, choices):
    line = " ".join(map(json.dumps, [str(harness.MANX), *words]))
    script = f'source "$0"; COMP_WORDS=({line}); COMP_CWORD={len(words)}; _manx; echo "${{COMPREPLY[@]}}"'
    assert sorted(output("bash", "-c", script, ROOT / "deploy/completion.sh").split()) == choices
