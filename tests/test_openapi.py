"""/openapi.json, held against the server."""

import json
import os
import re
import subprocess

import movielens
import pytest
import yaml
from access_model import bulk, change, protected
from feed_app import save_flag, split
from harness import ROOT, run_manx
from search_reads import grant

SCOPES = ("read", "write", "admin")
ALL = {"Authorization": "Bearer all"}
BORROWED = re.compile(r"/(search|media|console/|$)|/features/(get-online|push|write-to)|/experiments/(?!admin)")


@pytest.fixture
def server(serve):
    """It has what the description's examples name."""
    settings = yaml.safe_load(movielens.CONFIG.read_text())
    settings["keys"] = {scope: {"secret": scope, "scopes": [scope]} for scope in SCOPES}
    settings["keys"]["all"] = {"secret": "all", "scopes": SCOPES}
    stars = {"stream": "ratings", "unit": "userId", "agg": "sum", "of": "rating", "cuped": "7d"}
    settings["experiments"] = {"sticky_bucketing": True, "metrics": {"stars": stars}}
    settings["feeds"]["home"]["ranker_flag"] = "home-ranker"
    started = serve(json.dumps(settings), now=str(movielens.NOW))
    started.request("PUT", "/search/movies", protected({}), ALL).ok()
    bulk(started, "movies", [(number, {"year": 1995, "folder": "team"}) for number in "123"], ALL)
    change(started, grant("everyone", "team"), headers=ALL)
    save_flag(started, "home-ranker", "popular", split("popular", "acclaimed"), headers=ALL)
    for user in range(1, 30):
        started.post("/feeds/home", {"user": user}, ALL).ok()
    started.post("/admin/clock", {"now": movielens.NOW + 60}, ALL).ok()
    ratings = [{"userId": user, "movieId": 1, "rating": user % 5, "timestamp": movielens.NOW} for user in range(30)]
    started.post("/events/ratings", ratings, ALL).ok()
    return started


def operations(server):
    for path, item in server.get("/openapi.json").ok()["paths"].items():
        for method, operation in item.items():
            if method != "parameters":
                yield method.upper(), path, operation, item.get("parameters", []) + operation.get("parameters", [])


def test_schemathesis_finds_no_difference(server, tmp_path):
    command = [ROOT / ".cache/schemathesis/bin/schemathesis", "--config-file", ROOT / "tests/schemathesis.toml"]
    command += ["--no-color", "run", f"{server.url}/openapi.json", "--url", server.url]
    command += ["--header", "Authorization: Bearer all", "--seed", "1", "--max-examples", "40"]
    command += ["--phases", "examples,coverage,fuzzing"]
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    # It passes over the description's own route.
    assert f"Tested: {len(list(operations(server))) - 1}\n" in done.stdout


def test_each_example_succeeds_with_the_stated_scope_and_no_other(server):
    order = ["PUT", "POST", "GET", "DELETE"]
    for method, path, operation, parameters in sorted(
        operations(server), key=lambda each: (each[2]["operationId"] == "rollBack", order.index(each[0]))
    ):
        examples = {each["name"]: each["example"] for each in parameters if "example" in each}
        query = "&".join(f"{name}={value}" for name, value in examples.items() if f"{{{name}}}" not in path)
        body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
        needed = operation["security"][0]["key"] if operation["security"] else SCOPES
        for scope in SCOPES:
            reply = server.request(
                method, f"{path.format(**examples)}?{query}", body, {"Authorization": f"Bearer {scope}"}
            )
            assert reply.status == (200 if scope in needed else 403), (method, path, scope, reply.text)


def test_every_own_route_that_the_manual_names_is_described(server):
    described = {(method, re.sub(r"\{\w+\}", "{}", path)) for method, path, _, _ in operations(server)}
    manual = "".join(
        page.read_text() for page in (ROOT / "docs").glob("*.md") if not re.match("search|media", page.name)
    )
    named = re.findall(
        r"\b(GET|POST|PUT|DELETE) (/(?:events|features|rank|feeds|access|admin|experiments)[\w/{}-]*)", manual
    )
    own = {(method, re.sub(r"\{\w+\}", "{}", path)) for method, path in named if not BORROWED.match(path)}
    assert len(own) > 15
    # The manual gives these two without their prefixes.
    assert own - described == {("GET", "/events"), ("GET", "/experiments")}


def test_the_description_has_the_programs_version(server):
    assert server.get("/openapi.json").ok()["info"]["version"] in run_manx("--version").stdout
