"""Starts the built server as a user would, and talks HTTP to it."""

import http.client
import json
import os
import re
import signal
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
MANX = Path(os.environ.get("MANX_BIN", ROOT / "build/release/manx"))
PATIENCE_SECONDS = 60


def run_manx(
    *arguments: str | Path, stdin: bytes = b"", env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end. `env` adds to the environment."""
    done = subprocess.run(
        [MANX, *arguments],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=5 * PATIENCE_SECONDS,
    )
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())


def wait_until(condition: Callable[[], Any], what: str = "the condition") -> Any:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.005)
    return value


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)

    def ok(self) -> Any:
        """The JSON of a reply that must be a 200."""
        assert self.status == 200, f"{self.status}: {self.body[:1000]!r}"
        return self.json()


class Server:
    """`manx serve` on a free port, with its configuration, data and log under `folder`.

    Change `config`, `now` or `arguments` between stop() and start() to restart with other settings.
    `wrapper` is a command that runs the server, such as ["prlimit", "--nofile=64"].
    """

    def __init__(
        self,
        folder: Path,
        config: str | Path | None = None,
        *,
        now: str | None = None,
        data: Path | None = None,
        threads: int = 2,
        arguments: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str] = (),
        fixed_port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.config = config  # YAML text, or a file.
        self.now = now
        self.data = data or folder / "data"
        self.threads = threads
        self.arguments = list(arguments)
        self.env = dict(env or {})
        self.wrapper = list(wrapper)
        self.fixed_port = fixed_port
        self.tls = tls  # For a configuration with `tls`.
        self.headers: dict[str, str] = {}  # For every request.
        self.log_name = "manx.log"
        self.port = 0
        self.process: subprocess.Popen[bytes]

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def grpc_port(self) -> int:
        """Needs `--grpc-listen` among the arguments. Waits until the server listens."""
        return int(wait_until(lambda: re.search(r"listening on grpc://\S+:(\d+)\s", self.log), "a gRPC port")[1])

    @property
    def log(self) -> str:
        """What the latest start has written to standard error."""
        return (self.folder / self.log_name).read_text(errors="replace")

    def config_text(self, config: str) -> str:
        """What a test that rewrites manx.yaml puts there. twins.py adds the back ends."""
        return config

    def launch(self) -> None:
        """Starts the process and waits for nothing."""
        command = [
            *self.wrapper,
            str(MANX),
            "serve",
            "--listen",
            f"127.0.0.1:{self.fixed_port}",
            "--data",
            str(self.data),
        ]
        command += ["--threads", str(self.threads), *self.arguments]
        if isinstance(self.config, str):
            (self.folder / "manx.yaml").write_text(self.config)
            command += ["--config", str(self.folder / "manx.yaml")]
        elif self.config:
            command += ["--config", str(self.config)]
        if self.now:
            command += ["--now", self.now]
        self.port = 0
        with (self.folder / self.log_name).open("wb") as log:
            self.process = subprocess.Popen(command, stderr=log, env={**os.environ, **self.env})

    def start(self) -> Self:
        """Returns once the server is ready. Raises RuntimeError, with the log, if it exits first."""
        self.launch()
        try:
            wait_until(self._is_ready, "the server to be ready")
        except BaseException:
            self.kill()
            raise
        return self

    def _is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"manx exited with {self.process.returncode}:\n{self.log}")
        listening = re.search(r"listening on https?://\S+:(\d+)\D", self.log)
        if not listening:
            return False
        self.port = int(listening[1])
        try:
            return self.get("/ready").status == 200
        except ConnectionError:
            return False

    def wait(self) -> int:
        return self.process.wait(PATIENCE_SECONDS)

    def stop(self) -> None:
        """Sends SIGTERM, and expects a clean exit."""
        self.process.send_signal(signal.SIGTERM)
        assert self.wait() == 0, self.log

    def kill(self) -> None:
        self.process.kill()
        self.wait()

    def restart(self) -> Self:
        """Stops the server if it still runs, and starts it on the same data and a new port."""
        if self.process.poll() is None:
            self.stop()
        return self.start()

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)

    def socket(self) -> socket.socket:
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE_SECONDS)
        return self.tls.wrap_socket(plain, server_hostname="127.0.0.1") if self.tls else plain

    def request(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        """One request on a connection of its own. A dict or a list is sent as JSON, text as UTF-8."""
        if isinstance(body, dict | list):
            body = json.dumps(body)
            headers = {"Content-Type": "application/json", **(headers or {})}
        sent = {**self.headers, **(headers or {})}
        connection = self.connect()
        try:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, sent)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("GET", path, None, headers)

    def post(self, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("POST", path, body, headers)

    def move_clock(self, now: str | int) -> None:
        """Moves the pinned clock forward. A restart keeps the new time."""
        self.now = self.post("/admin/clock", {"now": now}).ok()["now"]

    def metric(self, series: str) -> float:
        """The value of a series, spelled as /metrics spells it; 0 when it is absent."""
        found = re.search(rf"^{re.escape(series)} (\S+)$", self.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0
