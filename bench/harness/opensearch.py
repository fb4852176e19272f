"""A real OpenSearch on loopback. `need_opensearch` in scripts/setup.sh installs it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness.base import ROOT, BenchError, say
from bench.harness.clients import answers_ok
from bench.harness.peer import Peer, as_ordinary_user
from bench.harness.process import free_port
from bench.harness.servers import Server

INSTALLATION = ROOT / ".cache" / "opensearch"


def _write_configuration(folder: Path, home: Path, heap: str, quick_start: bool) -> None:
    shutil.copytree(home / "config", folder / "config", dirs_exist_ok=True)
    options = folder / "config" / "jvm.options"
    # These write into the installation.
    kept = [line for line in options.read_text().splitlines() if "logs/" not in line and "HeapDump" not in line]
    kept += [f"-Xms{heap}", f"-Xmx{heap}", *(["-XX:TieredStopAtLevel=1"] if quick_start else [])]
    options.write_text("\n".join(kept) + "\n")


class OpenSearch(Peer):
    """One node that serves `folder`/data. `quick_start` leaves out Java's optimizing compiler: not for benchmarks."""

    def __init__(self, folder: Path, heap: str = "1g", quick_start: bool = False) -> None:
        home = INSTALLATION.resolve() / "libexec" / "opensearch"
        if not home.is_dir():
            raise BenchError(f"OpenSearch is not installed in {INSTALLATION}; ./run test-cluster installs it")
        folder = folder.resolve()
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        _write_configuration(folder, home, heap, quick_start)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": 0,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = {
            "OPENSEARCH_JAVA_HOME": str(INSTALLATION.resolve() / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": str(folder / "tmp"),
            "JAVA_TOOL_OPTIONS": "",
        }
        command = [*as_ordinary_user(folder, INSTALLATION), home / "bin" / "opensearch"]
        super().__init__(folder, command + [f"-E{name}={value}" for name, value in settings.items()], environment)

    def is_ready(self) -> bool:
        return answers_ok(self.port, "/_cluster/health?wait_for_status=yellow&timeout=5s")


@contextmanager
def opensearch(folder: Path, heap: str = "1g") -> Iterator[Server]:
    with OpenSearch(folder, heap) as peer:
        say(f"  OpenSearch has pid {peer.process.pid} and port {peer.port}")
        yield Server(peer.process, peer.port)
