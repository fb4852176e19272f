"""`manx search tune` on a real OpenSearch. The runs are short and slow, and no test judges a time."""

import gzip
import json
import re
import signal
import subprocess
import uuid

import pytest
from harness import MANX, run_manx, wait_until
from index_copies import FIELDS, WORDS, Api, documents, failed, protected, relay, succeeded
from search_reads import change_access, grant

BRIEF = ["--rate", "20", "--max-rate", "20", "--duration", "300ms", "--warm-up", "100ms", "--require", "p99<9s"]
ONE_LAYOUT = ["--shards", "1", "--codecs", "default", "--concurrent", "off"]


@pytest.fixture
def cluster(opensearch_server):
    """The test fails if the indexes there, or the cluster's settings, are not the same afterwards."""
    api = Api(opensearch_server, "")
    api.bystander = f"tune-manx-{uuid.uuid4().hex[:12]}-1-notes"
    api.create(api.bystander, documents(300))

    def state():
        return api.call("GET", "/_alias"), api.call("GET", "/_cluster/settings"), api.contents(api.bystander)

    before = state()
    yield api
    assert state() == before
    api.call("DELETE", f"/{api.bystander}")


@pytest.fixture
def command(tmp_path, cluster):
    def make(requests, *options, index="notes", on=cluster):
        scenario = {"variables": {"word": {"choice": WORDS}}, "requests": requests}
        (tmp_path / "scenario.yaml").write_text(json.dumps(scenario))
        return ["search", "tune", index, "--on", on.url, "--scenario", tmp_path / "scenario.yaml", *options]

    return make


def search(index="notes", field="body", **more):
    return {"path": f"/search/{index}/_search", "body": json.dumps({"query": {"match": {field: "{{word}}"}}}), **more}


def test_each_layout_is_built_as_named_and_searched_with_the_users_filter(
    serve, site, command, cluster, opensearch_server
):
    origin = Api(serve())
    origin.create("notes-1", documents(1000), protected(), aliases={"notes": {}})
    change_access(origin.server, grant("user:ann", "f1"))
    on_disk = {}

    def watch(request):
        # The first search comes once the index has been measured.
        if request.path.endswith("/_search") and all(each.path != request.path for each in watched.requests[:-1]):
            for name, index in cluster.call("GET", request.path.removesuffix("_search") + "_settings").items():
                files = opensearch_server.folder.glob(f"data/**/{index['settings']['index']['uuid']}/*/index/_*")
                on_disk[name] = sum(file.stat().st_size for file in files)
        return relay(opensearch_server, request)

    watched = site(watch)
    requests = {"find": search(headers={"Manx-User": "ann"}), "health": {"path": "/health"}}
    layouts = ["--shards", "1,3", "--codecs", "best_compression", "--concurrent", "on", "--without", "body"]

    done = run_manx(*command(requests, "--from", origin.url, "--sample", "400", "--json", *layouts, *BRIEF, on=watched))

    report = json.loads(succeeded(done))
    rows = report["layouts"]
    assert (report["documents"], report["sample"], report["nodes"]) == (1000, 400, 1)
    (node,) = cluster.call("GET", "/_nodes/stats/os,jvm")["nodes"].values()
    free_bytes = node["os"]["mem"]["total_in_bytes"] - node["jvm"]["mem"]["heap_max_in_bytes"]
    assert [(row["shards"], row["without"]) for row in rows] == [
        (1, []),
        (3, []),
        (1, ["body"]),
        (3, ["body"]),
        (1, []),
    ]
    for row in rows:
        made = json.loads(next(each.body for each in watched.requests if each.path == f"/{row['scratch_index']}"))
        assert made["settings"]["number_of_shards"] == str(row["shards"])
        assert made["settings"]["codec"] == "best_compression"
        assert made["settings"]["search.concurrent_segment_search.mode"] == "all"
        assert set(made["mappings"]["properties"]) == set(FIELDS) - set(row["without"])
        assert (row["documents"], row["requests"], row["errors"]) == (400, 6, 0)
        assert 0 < row["latency_ms"]["p50"] <= row["latency_ms"]["p99"]
        assert (row["peak_rate"], row["peak_is_lower_bound"]) == (20, True)
        assert row["sample_bytes"] == on_disk[row["scratch_index"]]
        assert row["bytes"] == pytest.approx(row["sample_bytes"] * 2.5, abs=1)
        assert row["share_of_ram"] == pytest.approx(row["bytes"] / free_bytes)
    assert rows[2]["bytes"] < rows[0]["bytes"]
    # Each shard scores by its own statistics, and without the field nothing is found.
    replaced = [row["top_ten"]["replaced"] for row in rows]
    assert (replaced[0], replaced[2], replaced[3], replaced[4]) == (0, 1, 1, 0)
    assert 0 < replaced[1] < 1

    searches = [each.body for each in watched.requests if each.path.endswith("/_search")]
    assert any(b'"f1"' in body for body in searches)
    prefix = re.search(r"scratch indexes are (\S+)\*", done.stderr)[1]
    for request in watched.requests:
        if request.path == "/_aliases":
            named = [change["index"] for action in json.loads(request.body)["actions"] for change in action.values()]
            assert all(name.startswith(prefix) for name in named)
        elif request.method != "GET":
            assert request.path.startswith(f"/{prefix}")


def test_a_scenario_that_writes_to_the_original_reaches_only_its_copy(command, cluster):
    index = cluster.bystander
    requests = {"find": search(index), "write": {"path": f"/search/{index}/_doc", "body": '{"n": 1}', "weight": 5}}
    table = succeeded(run_manx(*command(requests, "--from", cluster.url, *ONE_LAYOUT, *BRIEF, index=index)))
    assert f"{index}: 300 of 300 documents, on 1 data node" in table
    assert re.search(r"p50 +p99 +failed .* peak +size +of RAM +top 10 replaced", table)
    assert re.search(r"^ *1 +1 +default +off +- +\S+ ?m?s +\S+ ?m?s +0 ", table, re.MULTILINE), table


def test_a_file_in_any_of_its_forms_gives_the_same_documents(command, site, opensearch_server, tmp_path):
    sources = {key: json.loads(text) | {"title": "café"} for key, text in documents(30).items()}
    parts = list(sources.items())
    text = "".join(f'{{"index": {{"_id": "{key}"}}}}\r\n{json.dumps(source)}\r\n' for key, source in parts[:10])
    text += json.dumps([{"_id": key, "_source": source} for key, source in parts[10:29]], indent=2, ensure_ascii=False)
    text += json.dumps(parts[29][1])
    (tmp_path / "docs.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    watched = site(lambda request: relay(opensearch_server, request))

    succeeded(run_manx(*command({"find": search()}, "--file", tmp_path / "docs.gz", *ONE_LAYOUT, *BRIEF, on=watched)))

    bulks = [each.body for each in watched.requests if each.path.endswith("/_bulk")]
    lines = [json.loads(line) for line in b"".join(bulks).split(b"\n") if line]
    sent = {action["index"]["_id"]: source for action, source in zip(lines[::2], lines[1::2], strict=True)}
    assert sent == dict(parts[:29]) | {"30": parts[29][1]}


def test_a_failure_leaves_no_index_and_shows_the_finished_layouts(command, cluster):
    index = cluster.bystander
    options = ["--from", cluster.url, "--shards", "1", "--concurrent", "off", *BRIEF]
    done = run_manx(*command({"find": search(index)}, *options, "--codecs", "default,zip", "--json", index=index))
    assert "layout 2 of 3 (1 shard, codec zip" in failed(done).splitlines()[-1]
    assert [row["codec"] for row in json.loads(done.stdout)["layouts"]] == ["default"]

    assert "gets 404" in failed(run_manx(*command({"find": search("other")}, *options, index=index)))


def test_an_outage_does_not_pass_for_a_peak_and_what_may_be_left_is_named(command, cluster, site, opensearch_server):
    def fail_after_the_timed_run(request):
        steps = "".join(
            "s" if "/_stats" in each.path else "q" if "/_search" in each.path else "" for each in proxy.requests
        )
        return 503 if re.search("qs+q+sq", steps) else relay(opensearch_server, request)

    proxy = site(fail_after_the_timed_run)
    index = cluster.bystander
    options = ["--from", cluster.url, "--retries", "0", *ONE_LAYOUT, *BRIEF]
    done = run_manx(*command({"find": search(index)}, *options, index=index, on=proxy))
    left = re.search(r"(\S+) may be left, so delete them", failed(done))[1]
    assert len(cluster.call("GET", f"/{left}")) == 1
    cluster.call("DELETE", f"/{left}")
    assert not done.stdout


def test_a_cluster_whose_speed_drifts_gets_a_warning(command, cluster, site, opensearch_server):
    def refuse_searches_of_the_repeat(request):
        return 503 if re.search(r"-3-_T\w+/_search", request.path) else relay(opensearch_server, request)

    index = cluster.bystander
    options = ["--from", cluster.url, "--shards", "1", "--codecs", "default", *BRIEF]
    done = run_manx(*command({"find": search(index)}, *options, index=index, on=site(refuse_searches_of_the_repeat)))
    assert "when it was measured again" in done.stderr
    assert re.search(r"^1 again .* none ", succeeded(done), re.MULTILINE)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_leaves_nothing(command, cluster, tmp_path, ending):
    index = cluster.bystander
    (tmp_path / "tmp").mkdir()
    arguments = command({"find": search(index)}, "--from", cluster.url, "--rate", "5", "--duration", "1h", index=index)
    with subprocess.Popen(
        ["env", "--default-signal", f"TMPDIR={tmp_path / 'tmp'}", MANX, *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            prefix = re.search(r"scratch indexes are (\S+)", process.stderr.readline())[1]
            wait_until(lambda: cluster.call("GET", f"/{prefix}"), "a scratch index")
        finally:
            process.send_signal(ending)
        assert "interrupted" in process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert cluster.call("GET", f"/{prefix}") == {}
    assert not list((tmp_path / "tmp").iterdir())
