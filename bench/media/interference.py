"""What transcodes on every core do to the latency of flag decisions."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from bench.experiments import servers
from bench.harness.base import BenchError, say
from bench.harness.clients import HttpClient
from bench.harness.driver import drive
from bench.harness.process import run_tool
from bench.harness.report import Result, compare, in_turn
from bench.harness.servers import Server
from bench.media.sides import create_assembly

RATE = 5_000
SECONDS = 3
ENDLESS = {"robot": "/video/encode", "preset": "web/mp4/1080p", "ffmpeg": {"preset": "veryslow"}}


@contextmanager
def _transcoding(server: Server, video: Path) -> Iterator[None]:
    with HttpClient(server.port) as client:
        path = urlsplit(create_assembly(client, {"video": ENDLESS}, [video])["assembly_url"]).path
        client.get(path)  # This waits a second, in which ffmpeg gets going.
        yield
        if json.loads(client.post(path, b"", method="DELETE")).get("ok") != "ASSEMBLY_CANCELED":
            raise BenchError("the transcode ended before the measurement did")


def _tail(server: Server) -> float:
    return float(np.percentile(drive(servers.one_flag(server), SECONDS, servers.CONNECTIONS, RATE).latencies(), 99))


def _tail_while_transcoding(server: Server, video: Path) -> float:
    with _transcoding(server, video):
        return _tail(server)


def decisions_beside_a_transcode(folder: Path, rounds: int) -> list[Result]:
    work = f"p99 of {RATE:,} decisions/s beside a transcode"
    say(work)
    video, cores = folder / "pattern.mp4", len(os.sched_getaffinity(0))
    run_tool(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=duration=120", "-preset", "ultrafast", video])
    with (
        servers.manx(folder / "low", cores) as low,
        servers.manx(folder / "normal", cores, "media: {low_priority: false}") as normal,
    ):
        sides = {"quiet": partial(_tail, low), "low": partial(_tail_while_transcoding, low, video)}
        figures = in_turn(rounds, sides | {"normal": partial(_tail_while_transcoding, normal, video)})
    return [
        compare(work, figures["low"], "no transcode", figures["quiet"]),
        compare("The same with `low_priority: false`", figures["normal"], "no transcode", figures["quiet"]),
    ]
