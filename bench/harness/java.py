"""Servers that run from the jars that `need_maven` in scripts/setup.sh installs."""

from collections.abc import Sequence
from pathlib import Path

from bench.harness.base import ROOT, BenchError
from bench.harness.peer import Peer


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


class JavaServer(Peer):
    def __init__(self, folder: Path, command: Sequence[object], ready_line: str) -> None:
        super().__init__(folder, command, {"JAVA_TOOL_OPTIONS": ""})
        self._ready_line = ready_line

    def is_ready(self) -> bool:
        return self._ready_line in self.process.output()
