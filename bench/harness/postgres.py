"""A real PostgreSQL on loopback, from Debian's package."""

from pathlib import Path

from bench.harness.base import BenchError
from bench.harness.peer import Peer, as_ordinary_user
from bench.harness.process import free_port, run_tool

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
PASSWORD = "hush-database"


class Postgres(Peer):
    def __init__(self, folder: Path) -> None:
        if not PROGRAMS.is_dir():
            raise BenchError("PostgreSQL 15 is not installed; ./run test-cluster installs it")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "password").write_text(PASSWORD)
        self.port = free_port()
        self.url = f"postgresql://manx:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        user = as_ordinary_user(folder)
        options = ["--username=manx", f"--pwfile={folder}/password", "--auth=md5", "--no-sync", "--locale=C.UTF-8"]
        run_tool([*user, PROGRAMS / "initdb", *options, folder / "data"])
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "dynamic_shared_memory_type": "mmap",
        }
        command = [*user, PROGRAMS / "postgres", "-D", folder / "data"]
        super().__init__(folder, command + [f"--{name}={value}" for name, value in settings.items()], {})

    def is_ready(self) -> bool:
        return "ready to accept connections" in self.process.output()

    def rows(self, sql: str) -> list[list[str]]:
        """Asks through psql."""
        options = ["--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--field-separator=\t"]
        output = run_tool([PROGRAMS / "psql", *options, "--command", sql, self.url])
        return [line.split("\t") for line in output.decode().splitlines()]
