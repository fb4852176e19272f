"""A server with data in every service, and the requests of an app that uses them all."""

import json
import random
import re
import string
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench.experiments import workload as flags
from bench.features import workload as features
from bench.harness.clients import HttpClient
from bench.media.sides import FORM_TYPE, QUALITY, SIZES, form_of

POSTS = 20_000
DOCUMENTS = 50_000
FOLDERS = 1000
USERS = 1000
EVENTS_A_BATCH = 100
DOCUMENTS_A_BULK = 10
# Requests a second.
RATES = {"decision": 2000, "rank": 200, "search": 200, "ingest": 20, "index": 10, "upload": 1}
RATE = sum(RATES.values())


def config(short_windows: bool = False) -> dict[str, Any]:
    """The view `kind` counts every event. Entities gain tiles until their windows fill, as short ones soon do."""
    text = features.config()
    for minutes, window in enumerate(features.WINDOWS if short_windows else [], start=1):
        text = re.sub(rf'(?<=["_]){window}\b', f"{minutes}m", text)
    settings = dict(json.loads(text))
    del settings["streams"]["activity"]["time"]
    counts = {"events": {"agg": "count", "windows": ["all"]}}
    settings["views"]["kind"] = {"stream": "activity", "key": ["kind"], "features": counts}
    return settings


def _words() -> list[str]:
    chance = random.Random(1)
    return ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9))) for _ in range(20_000)]


def _fill_search(client: HttpClient) -> None:
    chance, words = random.Random(2), _words()
    weights = list(np.cumsum(1 / np.arange(1, len(words) + 1)))
    properties = {"text": {"type": "text"}, "folder": {"type": "keyword"}}
    mappings = {"_meta": {"manx": {"container_field": "folder"}}, "properties": properties}
    client.post("/search/posts", {"mappings": mappings}, method="PUT")
    client.post("/search/receipts", {}, method="PUT")
    lines = []
    for number in range(DOCUMENTS):
        source = {"text": " ".join(chance.choices(words, cum_weights=weights, k=30)), "folder": f"f{number % FOLDERS}"}
        lines += [json.dumps({"index": {"_id": str(number)}}), json.dumps(source)]
    client.post("/search/posts/_bulk?refresh=true", "\n".join([*lines, ""]).encode(), "application/x-ndjson")
    grants = [(user, folder) for user in range(USERS) for folder in chance.sample(range(FOLDERS), 50)]
    changes = [{"op": "grant", "subject": f"user:u{user}", "container": f"f{folder}"} for user, folder in grants]
    for start in range(0, len(changes), 5000):
        client.post("/access/changes", {"changes": changes[start : start + 5000]})


def fill(port: int) -> None:
    chance = random.Random(3)
    with HttpClient(port) as client:
        client.post("/experiments/admin/payload", flags.PAYLOAD, method="PUT")
        for _ in range(5):
            amounts = {"watch": chance.randint(1, 90), "dwell": chance.randint(1, 300), "coins": 1}
            kinds = chance.choices(features.KINDS, k=POSTS)
            client.post("/events/activity", [{"post": post, "kind": kind} | amounts for post, kind in enumerate(kinds)])
        _fill_search(client)


def write_files(folder: Path) -> None:
    """What the scenario names: words, and a form with a picture of three megapixels."""
    (folder / "words.csv").write_text("\n".join(["word", *_words(), ""]))
    colours = np.random.default_rng(1).integers(0, 256, (150, 200, 3), dtype=np.uint8)
    Image.fromarray(colours).resize((2000, 1500), Image.Resampling.BICUBIC).save(folder / "photo.jpg", quality=85)
    steps = {str(size): {"robot": "/image/resize", "width": size, "quality": QUALITY} for size in SIZES}
    (folder / "upload.form").write_bytes(form_of(steps, [folder / "photo.jpg"]))


def scenario(with_receipts: bool = False) -> dict[str, Any]:
    """Indexing replaces documents, so the index keeps its size. A receipt is a new document for each."""
    variables = {
        "visitor": {"uniform": [1, 10_000_000]},
        "user": {"zipf": [0, USERS - 1]},
        "post": {"uniform": [0, POSTS - 1]},
        "hot": {"zipf": [0, POSTS - 1]},
        "kind": {"choice": features.KINDS, "order": "zipf"},
        "amount": {"uniform": [1, 90]},
        "document": {"uniform": [0, DOCUMENTS - 1]},
        "folder": {"uniform": [0, FOLDERS - 1]},
        "words": {"csv": "words.csv", "order": "zipf"},
    }
    bulk = '{"index": {"_id": "{{document}}"}}\n{"text": "{{words.word*30}}", "folder": "f{{folder}}"}\n'
    requests: dict[str, dict[str, Any]] = {
        "decision": {
            "path": f"{flags.FLAGS_PATH}/{flags.DECIDED.key}",
            "body": json.dumps({"context": {"targetingKey": "user-{{visitor}}", **flags.ATTRIBUTES}}),
            "contains": '"value"',
        },
        "rank": {
            "path": "/rank",
            "body": '{"ranker": "sum", "top": 10, "candidates": {"post": [{{post*2000}}]}}',
            "contains": '"score"',
        },
        "search": {
            "path": "/search/posts/_search",
            "headers": {"Manx-User": "u{{user}}"},
            "body": '{"query": {"match": {"text": "{{words.word*2}}"}}}',
            "contains": '"timed_out":false',
        },
        "ingest": {
            "path": "/events/activity",
            "body": '{"post": {{hot}}, "kind": {{kind}}, "watch": {{amount}}, "dwell": {{amount}}, "coins": 1}',
            "repeat": EVENTS_A_BATCH,
        },
        "index": {
            "path": "/search/posts/_bulk",
            "headers": {"Content-Type": "application/x-ndjson"},
            "body": bulk + ('{"index": {"_index": "receipts"}}\n{}\n' if with_receipts else ""),
            "repeat": DOCUMENTS_A_BULK,
            "contains": '"errors":false',
        },
        "upload": {"path": "/media/assemblies", "headers": {"Content-Type": FORM_TYPE}, "body_file": "upload.form"},
    }
    return {
        "variables": variables,
        "requests": {name: each | {"weight": RATES[name]} for name, each in requests.items()},
    }
