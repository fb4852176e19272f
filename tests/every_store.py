"""A little data in every store, and the answers that depend on it."""

import random
from urllib.parse import urlsplit

from access_model import bulk, change, join, move, protected
from assemblies import KEEP, call, create, ended, offset_of, patch, upload_path
from decisions import decide, start_experiment
from search_reads import UNRESTRICTED, grant, user

NOW = 1_700_000_000
CONFIG = """
streams:
  plays: {time: at, id: uid, fields: {post: int, user: string, seconds: float}}
views:
  post:
    stream: plays
    key: [post]
    features:
      plays: {agg: count, windows: [1h, all]}
      time: {agg: avg, of: seconds, windows: [1d]}
      fans: {agg: distinct, of: user, windows: [1d]}
      median: {agg: quantile, of: seconds, q: 0.5, windows: [1d]}
      latest: {agg: last_n, of: user, n: 2}
      heat: {agg: decayed_sum, of: seconds, half_life: 1h}
  profile: {key: {user: string}, values: {age: int, tags: "list<string>"}}
experiments:
  sticky_bucketing: true
  metrics: {time: {stream: plays, unit: user, agg: sum, of: seconds}}
media: {accounts: {ann: {secret: ann-secret}}}
"""
FEATURES = ["plays_1h", "plays_all", "time_1d", "fans_1d", "median_1d", "latest", "heat"]
BYTES = random.Random(1).randbytes(3000)


def fill(server):
    """Restarts the server half way, so that each store has a checkpoint and a log after it. Gives paths to read."""
    for half in range(2):
        start_experiment(server)
        decide(server, range(20 * half, 20 * half + 20))
        server.move_clock(NOW + 60 * (half + 1))
        plays = [
            {"uid": f"{half}-{n}", "at": NOW + 60 * half + n, "post": n % 3, "user": str(n % 40), "seconds": n / 4}
            for n in range(60)
        ]
        server.post("/events/plays", plays).ok()
        rows = {"user": [f"u{half}"], "age": [30 + half], "tags": [["a", "b"]], "event_timestamp": [NOW]}
        assert server.post("/features/push", {"push_source_name": "profile", "df": rows}).status == 200
        change(server, join("user:ann", "group:a"), grant("group:a", f"f{half}"), move("f2", "f1"))
        if half == 0:
            server.request("PUT", "/search/posts", protected({"title": {"type": "text"}, "n": {"type": "long"}})).ok()
            server.request("DELETE", "/features/entities", {"entities": {"post": [2]}}).ok()
        posts = [(f"{half}-{n}", {"title": f"cat {n} " * n, "n": n, "folder": f"f{n % 4}"}) for n in range(1, 9)]
        bulk(server, "posts", [*posts, ("0-1", None)], UNRESTRICTED)
        if half == 0:
            server.restart()
    start_experiment(server, weights=[1, 0])
    call(server, "POST", "/templates", {"name": "t", "template": {"steps": KEEP}}, "ann").ok()
    login = {"bucket": "b", "key": "k", "secret": "s"}
    call(server, "POST", "/template_credentials", {"name": "c", "type": "s3", "content": login}, "ann").ok()
    [[kept]] = ended(server, create(server, {"template_id": "t"}, ("a.bin", BYTES), account="ann").ok())[
        "results"
    ].values()
    waiting = create(server, {"steps": KEEP}, account="ann", fields={"tus_num_expected_upload_files": "1"}).ok()
    upload = upload_path(server, waiting, len(BYTES))
    assert patch(server, upload, 0, BYTES[:1000]).status == 204
    return {"stored": urlsplit(kept["url"]).path, "upload": upload}


def answers(server, paths):
    def read(features, **entities):
        reply = server.post("/features/get-online-features", {"features": features, "entities": entities}).ok()
        return [column["values"] for column in reply["results"]]

    found = server.post("/search/posts/_search", {"query": {"match": {"title": "cat"}}, "size": 20}, user("ann")).ok()
    results = server.get("/experiments/admin/results/checkout").ok()
    found_answers = {
        "posts": read([f"post:{name}" for name in FEATURES], post=[0, 1, 2]),
        "profiles": read(["profile:age", "profile:tags"], user=["u0", "u1"]),
        "hits": sorted([hit["_id"], hit["_score"], hit["_source"]] for hit in found["hits"]["hits"]),
        "graph": server.get("/access/export").ok(),
        "flags": server.get("/experiments/admin/history").ok(),
        "units": results["units"],
        "kept": [server.get(f"/experiments/admin/sticky/id/{unit}").ok()["assignments"] for unit in range(40)],
        "templates": call(server, "GET", "/templates", account="ann").ok()["items"],
        "credentials": call(server, "GET", "/template_credentials/c", account="ann").ok(),
        "stored": server.get(paths["stored"]).body == BYTES,
    }
    if "upload" in paths:
        found_answers["upload"] = offset_of(server, paths["upload"])
    return found_answers
