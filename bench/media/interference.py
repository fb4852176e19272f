"""What transcodes on every core do to the latency of flag decisions."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from bench.experiments import servers
from bench.harness.base import BenchError, say
from bench.harness.clients import HttpClient
from bench.harness.driver import drive
from bench.harness.process import run_tool
from bench.harness.report import Result, compare, duration, in_turn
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


class _Latencies:
    """Of one server, with a transcode of `video` unless that is None."""

    def __init__(self, server: Server, video: Path | None) -> None:
        self._server, self._video = server, video
        self.p99: list[float] = []

    def p90(self) -> float:
        """A virtual machine's stalls, which grow as ffmpeg takes and frees memory, would decide a higher percentile."""
        with _transcoding(self._server, self._video) if self._video else nullcontext():
            latencies = drive(servers.one_flag(self._server), SECONDS, servers.CONNECTIONS, RATE).latencies()
        self.p99.append(float(np.percentile(latencies, 99)))
        return float(np.percentile(latencies, 90))

    def __str__(self) -> str:
        return f"{duration(min(self.p99))} to {duration(max(self.p99))}"


def decisions_beside_a_transcode(folder: Path, rounds: int) -> list[Result]:
    work = f"p90 of {RATE:,} decisions/s beside a transcode"
    say(work)
    video, cores = folder / "pattern.mp4", len(os.sched_getaffinity(0))
    run_tool(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=duration=120", "-preset", "ultrafast", video])
    with (
        servers.manx(folder / "low", cores) as low,
        servers.manx(folder / "normal", cores, "media: {low_priority: false}") as normal,
    ):
        sides = {"quiet": _Latencies(low, None), "low": _Latencies(low, video), "normal": _Latencies(normal, video)}
        figures = in_turn(rounds, {name: side.p90 for name, side in sides.items()})
    return [
        compare(
            title, figures[name], "no transcode", figures["quiet"], note=f"p99 {sides[name]}, against {sides['quiet']}"
        )
        for name, title in (("low", work), ("normal", "The same with `low_priority: false`"))
    ]
