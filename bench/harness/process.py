"""Child processes, and what they use."""

import ctypes
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from bench.harness.base import BenchError

WAIT_SECONDS_MAX = 600

_LIBC = ctypes.CDLL(None)


def _own_cpu_seconds(pid: int) -> float:
    """User and system time of all threads, ended ones too, to the nanosecond."""
    clock = ctypes.c_int()
    if _LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def stolen_seconds() -> float:
    """How long, since boot, a hypervisor has kept this machine's cores from work that they had."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def free_port() -> int:
    """For peers that cannot be asked for port 0."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def run_tool(command: Sequence[object], stdin: bytes = b"", seconds: float = 0) -> bytes:
    """Runs a program that should take about `seconds`, and returns its standard output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, timeout=seconds + WAIT_SECONDS_MAX)
    if done.returncode != 0:
        raise BenchError(f"{Path(words[0]).name} failed: {(done.stderr or done.stdout).decode(errors='replace')}")
    return done.stdout


class Process:
    """A server in a process group of its own. Leaving the `with` block kills what is left of the group."""

    def __init__(self, command: Sequence[object], log: Path, environment: Mapping[str, str] | None = None) -> None:
        words = [str(word) for word in command]
        self._name = Path(words[0]).name
        self._log = log
        with log.open("wb") as output:
            self._child = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=log.parent,
                env={**os.environ, **(environment or {})},
                process_group=0,
            )
        self.pid = self._child.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._child.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Polls while the process lives. A refused connection counts as "not yet"."""
        deadline = time.monotonic() + WAIT_SECONDS_MAX
        while self._child.poll() is None and time.monotonic() < deadline:
            with suppress(ConnectionError):
                if condition():
                    return
            time.sleep(0.02)
        raise BenchError(f"{self._name} did not start:\n{self.output()[-2000:]}")

    def cpu_seconds(self) -> float:
        """Of the process and all its children, living or ended."""
        if self._child.poll() is not None:
            raise BenchError(f"{self._name} ended with status {self._child.returncode}:\n{self.output()[-2000:]}")
        total = 0.0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):  # It ended meanwhile.
                pid = int(stat.parent.name)
                facts = stat.read_text().rpartition(")")[2].split()
                parent_and_group, ended_children_ticks = facts[1:3], facts[13:15]
                if str(self.pid) in parent_and_group:
                    total += _own_cpu_seconds(pid) + sum(map(int, ended_children_ticks)) / os.sysconf("SC_CLK_TCK")
        return total

    def resident_bytes(self, peak: bool = False) -> int:
        name = "VmHWM" if peak else "VmRSS"
        return int(re.findall(name + r":\s*(\d+) kB", Path(f"/proc/{self.pid}/status").read_text())[0]) * 1024

    def reset_peak(self) -> int:
        """Starts the peak afresh from the resident size, and returns that."""
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
        return self.resident_bytes()

    def stop(self) -> float:
        """Sends SIGTERM, requires a clean exit, and returns the CPU seconds of the process's whole life."""
        os.kill(self.pid, signal.SIGTERM)
        deadline = time.monotonic() + WAIT_SECONDS_MAX
        while (ended := os.wait4(self.pid, os.WNOHANG))[0] == 0:
            if time.monotonic() > deadline:
                raise BenchError(f"{self._name} still runs {WAIT_SECONDS_MAX} s after SIGTERM")
            time.sleep(0.02)
        _, status, usage = ended
        self._child.returncode = os.waitstatus_to_exitcode(status)
        if self._child.returncode != 0:
            raise BenchError(f"{self._name} ended with status {self._child.returncode}:\n{self.output()[-2000:]}")
        return usage.ru_utime + usage.ru_stime
