"""Starts Manx, and calls it."""

import http.client
import json
import re
import secrets
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

WAIT_SECONDS_MAX = 60


class DemoError(Exception):
    pass


class Client:
    def __init__(self, address: str) -> None:
        self.address = address

    def call(self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None) -> Any:
        """Sends bytes as they are, and anything else as JSON. A 503 is tried again, as an app should."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        deadline = time.monotonic() + WAIT_SECONDS_MAX
        while True:
            with closing(http.client.HTTPConnection(self.address, timeout=WAIT_SECONDS_MAX)) as connection:
                connection.request(method, path, content, {"Content-Type": "application/json", **(headers or {})})
                reply = connection.getresponse()
                text = reply.read().decode()
            if reply.status == 200:
                return json.loads(text)
            if reply.status != 503 or time.monotonic() > deadline:
                raise DemoError(f"{method} {path} answered {reply.status}: {text}")
            time.sleep(0.05)

    def upload(self, fields: Mapping[str, str], photo: bytes) -> str:
        """Starts an Assembly, and gives its id."""
        boundary = secrets.token_hex(16)
        parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
        parts.append(('name="file"; filename="photo.jpg"', photo))
        heads = (f"--{boundary}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode() for names, _ in parts)
        body = b"".join(head + value + b"\r\n" for head, (_, value) in zip(heads, parts, strict=True))
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        return str(
            self.call("POST", "/media/assemblies", body + f"--{boundary}--\r\n".encode(), headers)["assembly_id"]
        )

    def await_assembly(self, assembly: str) -> None:
        """The server holds each request for up to a second, and ends an Assembly that takes too long."""
        while (status := self.call("GET", f"/media/assemblies/{assembly}")).get("ok") != "ASSEMBLY_COMPLETED":
            if "error" in status:
                raise DemoError(f"an upload failed: {status['message']}")


@contextmanager
def serving(program: str, scratch: Path) -> Iterator[Client]:
    log = scratch / "manx.log"
    config = Path(__file__).with_name("manx.yaml")
    command = [program, "serve", "--config", str(config), "--data", str(scratch / "data"), "--listen", "127.0.0.1:0"]
    with log.open("wb") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + WAIT_SECONDS_MAX
        while not (found := re.search(r"listening on http://(\S+)\s", log.read_text())):
            if server.poll() is not None or time.monotonic() > deadline:
                raise DemoError(f"Manx did not start:\n{log.read_text()}")
            time.sleep(0.02)
        client = Client(found[1])
        client.call("GET", "/ready")
        yield client
    finally:
        server.terminate()
        try:
            server.wait(WAIT_SECONDS_MAX)
        finally:
            server.kill()
