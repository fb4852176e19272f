"""What the server holds, to set beside what it has acknowledged."""

import json
import time
from urllib.parse import quote

from bench.experiments.servers import metric
from bench.features.workload import KINDS
from bench.harness.base import BenchError
from bench.harness.clients import HttpClient
from bench.harness.load import Report
from bench.harness.report import Result
from bench.harness.servers import Server
from bench.soak.traffic import DOCUMENTS_A_BULK, EVENTS_A_BATCH

DRAIN_SECONDS_MAX = 600
# For each kind of request, what it writes and how many.
WRITES = {"ingest": ("events", EVENTS_A_BATCH), "index": ("documents", DOCUMENTS_A_BULK), "upload": ("Assemblies", 1)}


def await_assemblies(server: Server) -> None:
    deadline = time.monotonic() + DRAIN_SECONDS_MAX
    while metric(server, "manx_media_assemblies") > 0:
        if time.monotonic() > deadline:
            raise BenchError(f"Assemblies still run after {DRAIN_SECONDS_MAX} s")
        time.sleep(0.2)


def held(server: Server) -> dict[str, int]:
    await_assemblies(server)
    with HttpClient(server.port) as client:
        asked = {"features": ["kind:events_all"], "entities": {"kind": KINDS}}
        events = json.loads(client.post("/features/get-online-features", asked))["results"][-1]["values"]
        client.post("/search/receipts/_refresh", b"")
        receipts = json.loads(client.get("/search/receipts/_count")[1])
        completed = json.loads(client.get("/media/assemblies?params=" + quote('{"type": "completed"}'))[1])
    return {"ingest": sum(events), "index": receipts["count"], "upload": completed["count"]}


def compare_writes(before: dict[str, int], after: dict[str, int], report: Report) -> list[Result]:
    """A write that was refused must be absent. One that got no reply, or a wrong one, may be there or not."""
    results = []
    for name, (noun, size) in WRITES.items():
        outcomes = report["by_request"][name]
        acknowledged = (outcomes["requests"] - outcomes["errors"]) * size
        refused = sum(outcomes["statuses"].get(status, 0) for status in ("429", "503"))
        unknown, found = (outcomes["errors"] - refused) * size, after[name] - before[name]
        error = "" if acknowledged <= found <= acknowledged + unknown else f"{found} are there, of {acknowledged}"
        against = f"acknowledged: {acknowledged:,}" + (f", and {unknown:,} in doubt" if unknown else "")
        results.append(Result(f"New {noun} after the overload and a kill", f"{found:,}", against, error=error))
    return results
