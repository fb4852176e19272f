"""A real server that a test may kill, freeze and start again."""

import os
import pwd
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from bench.harness.base import BenchError
from bench.harness.process import Process


def as_ordinary_user(folder: Path, *also_read: Path) -> list[str]:
    """For servers that refuse root. Gives `folder` to nobody, and returns the command that becomes nobody."""
    if os.geteuid() != 0:
        return []
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *also_read):
        for parent in path.resolve().parents:
            if parent.stat().st_uid != nobody.pw_uid and not parent.stat().st_mode & 0o001:
                raise BenchError(f"the server runs as nobody, who may not enter {parent}; move the checkout out of it")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]


class Peer:
    """It keeps its files in `folder`, and its ports, from one start to the next."""

    def __init__(self, folder: Path, command: Sequence[object], environment: Mapping[str, str]) -> None:
        self.folder = folder
        self._command = command
        self._environment = environment
        self.process: Process

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def is_ready(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        self.process = Process(self._command, self.folder / "output.log", self._environment)
        try:
            self.process.wait_until(self.is_ready)
        except BaseException:
            self.kill()
            raise

    def is_running(self) -> bool:
        return Path(f"/proc/{self.process.pid}").exists()

    def kill(self) -> None:
        if self.is_running():
            self._signal_all(signal.SIGKILL)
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
        self._signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal_all(signal.SIGCONT)

    def _signal_all(self, number: signal.Signals) -> None:
        """PostgreSQL's children leave its process group. The parent is stopped first, so that it makes no more."""
        parent = self.process.pid
        os.kill(parent, signal.SIGSTOP)
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):  # It ended meanwhile.
                if stat.read_text().rpartition(")")[2].split()[1] == str(parent):
                    os.kill(int(stat.parent.name), number)
        os.kill(parent, number)
