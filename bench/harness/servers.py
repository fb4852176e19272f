"""Manx and Redis, on loopback. Each keeps its files in the folder that it is given."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.harness.base import BUILD, WORK, say
from bench.harness.clients import RedisClient, answers_ok, resp_command
from bench.harness.process import Process, free_port


@dataclass(frozen=True)
class Server:
    process: Process
    port: int

    def cpu_seconds(self) -> float:
        return self.process.cpu_seconds()


def announced_port(process: Process) -> int:
    """Waits for a line such as "listening on http://127.0.0.1:7700"."""
    listening = re.compile(r"listening on \S*127\.0\.0\.1:(\d+)\D")
    process.wait_until(lambda: listening.search(process.output()))
    return int(listening.findall(process.output())[0])


@contextmanager
def manx(
    folder: Path,
    config: str,
    now: str | None,
    threads: int,
    options: Sequence[str] = (),
    program: Path = BUILD / "manx",
    port: int = 0,
) -> Iterator[Server]:
    """Serves `folder`/data. build/bench/manx.pid names the newest Manx, for a profiler."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "manx.yaml").write_text(config)
    command = [program, "serve", "--config", folder / "manx.yaml", "--data", folder / "data"]
    command += ["--listen", f"127.0.0.1:{port}", "--threads", str(threads), *(["--now", now] if now else []), *options]
    with Process(command, folder / "manx.log") as process:
        port = announced_port(process)
        process.wait_until(lambda: answers_ok(port, "/ready"))
        (WORK / "manx.pid").write_text(f"{process.pid}\n")
        say(f"  Manx has pid {process.pid} and port {port}")
        yield Server(process, port)


@contextmanager
def redis(folder: Path) -> Iterator[Server]:
    """An empty Redis that saves nothing, which is its cheapest setting."""
    port = free_port()

    def answers() -> bytes:
        with RedisClient(port) as client:
            return client.pipeline(resp_command(b"PING"), 1)

    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", "no"]
    with Process(command, folder / "redis.log") as process:
        process.wait_until(answers)
        yield Server(process, port)
