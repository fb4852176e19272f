"""What `manx search tune` refuses before it makes an index. cluster/test_search_tune.py has the runs."""

import json

import pytest
from harness import run_manx
from index_copies import Api, documents, failed, protected

SCENARIO = "requests: {find: {path: /search/notes/_search, body: '{}', headers: {Manx-User: ann}}}"
NODE = {"os": {"mem": {"total_in_bytes": 2 << 30}}, "jvm": {"mem": {"heap_max_in_bytes": 1 << 30}}}
ANSWERS = {"/": {"version": {"number": "3.5.0"}}, "/_nodes/data:true/stats/os,jvm": {"nodes": {"a": NODE}}}


@pytest.fixture
def tune(site, tmp_path):
    """Runs on a stand-in for OpenSearch, which must be asked to change nothing."""
    cluster = site(lambda request: (200, json.dumps(ANSWERS[request.path]).encode()))
    (tmp_path / "tmp").mkdir()

    def run(*options, scenario=SCENARIO, file=None, on=cluster):
        (tmp_path / "scenario.yaml").write_text(scenario)
        if file is not None:
            (tmp_path / "docs.json").write_bytes(file)
            options += ("--file", "docs.json")
        command = ["search", "tune", "notes", "--on", on.url, "--scenario", "scenario.yaml", *options]
        return run_manx(*command, cwd=tmp_path, env={"TMPDIR": str(tmp_path / "tmp")})

    yield run
    assert {request.method for request in cluster.requests} <= {"GET"}
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    "options",
    [["--shards", "0"], ["--concurrent", "maybe"], ["--sample", "0"], ["--require", "fast"], ["--rate", "-1"]],
)
def test_wrong_usage_exits_with_2(tune, options):
    done = tune(*options, file=b"{}")
    assert done.returncode == 2
    assert options[0] in done.stderr


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"\n", "it has no documents"),
        (b"id,title\n1,fox\n", "line 1: expected a JSON object"),
        (b'{"n": 1}\r\n\r\n{"n": }\r\n', "line 3: the object is not valid JSON"),
        (b'{"n": 1}\r\n' * 200_000 + b'{"n": [', "line 200001: the file ends inside this object"),
        (b'[{"n": 1},\n', "the file ends inside an array"),
        (b'{"delete": {"_id": "1"}}\n', "line 1: a sample cannot hold a bulk's delete"),
        (b'{"index": {"_id": "1"}}\n', "a bulk's action that has no document"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_its_line(tune, file, message):
    assert message in failed(tune(file=file))


def test_layouts_that_cannot_be_built_are_refused(tune, serve):
    origin = Api(serve())
    origin.create("notes", documents(3), protected())
    source = ("--from", origin.url)
    assert "holds the documents' containers" in failed(tune(*source, "--without", "body,folder"))
    assert "neither the mapping nor the sample has" in failed(tune(*source, "--without", "bdoy"))
    assert "needs more data nodes" in failed(tune(*source, "--replicas", "1"))
    assert "make 120 layouts" in failed(tune(*source, "--shards", ",".join(map(str, range(1, 31)))))
    assert "--on must name OpenSearch itself" in failed(tune(*source, on=origin))


def test_a_scenario_that_would_measure_nothing_is_refused(tune, tmp_path):
    assert "no request for /search" in failed(tune(scenario="requests: {rank: {path: /rank}}", file=b"{}"))
    (tmp_path / "index.json").write_text(json.dumps({"mappings": protected()}))
    assert "give --grants" in failed(tune("--definition", "index.json", file=b"{}"))
    (tmp_path / "index.json").write_text(json.dumps(protected()))
    assert "expected mappings, settings or aliases" in failed(tune("--definition", "index.json", file=b"{}"))
