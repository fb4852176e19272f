"""Servers that run from the jars that `need_maven` in scripts/setup.sh installs."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from bench.harness.base import ROOT, BenchError
from bench.harness.process import Process


def java_tool(name: str) -> Path:
    found = sorted(Path("/usr/lib/jvm").glob(f"java-17-openjdk-*/bin/{name}"))
    if not found:
        raise BenchError("Java 17 is not installed; ./run test-cluster installs it")
    return found[0]


def java(jars: str, *arguments: object, heap: str = "512m", quick_start: bool = True) -> list[object]:
    """`quick_start` leaves out the optimizing compiler: not for benchmarks."""
    folder = ROOT / ".cache" / jars
    if not folder.is_dir():
        raise BenchError(f"{folder} is missing; ./run test-cluster installs it")
    options = [f"-Xmx{heap}", "-XX:+UseSerialGC", *(["-XX:TieredStopAtLevel=1"] if quick_start else [])]
    return [java_tool("java"), *options, "-cp", folder / "*", *arguments]


class JavaServer:
    """It keeps its files in `folder`, and its ports, from one start to the next."""

    def __init__(self, folder: Path, command: Sequence[object], ready_line: str) -> None:
        self.folder = folder
        self._command = command
        self._ready_line = ready_line
        self.process: Process

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        self.process = Process(self._command, self.folder / "output.log", {"JAVA_TOOL_OPTIONS": ""})
        try:
            self.process.wait_until(lambda: self._ready_line in self.process.output())
        except BaseException:
            self.kill()
            raise

    def is_running(self) -> bool:
        return Path(f"/proc/{self.process.pid}").exists()

    def kill(self) -> None:
        self.process.__exit__()

    @contextmanager
    def down(self) -> Iterator[None]:
        """Kills it, and starts it again afterwards."""
        self.kill()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and nothing answers."""
        os.kill(self.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.process.pid, signal.SIGCONT)
