"""Manx and sharp, each making the same renditions."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from bench.harness.base import ROOT, BenchError
from bench.harness.clients import HttpClient
from bench.harness.process import Process
from bench.harness.servers import Server, announced_port

SIZES = (1600, 800, 200)
QUALITY = 80
BOUNDARY = "7f3c1e9a5b2d4c68manx"
FORM_TYPE = f"multipart/form-data; boundary={BOUNDARY}"


def form_of(steps: object, files: Sequence[Path]) -> bytes:
    parts = [('name="params"', json.dumps({"steps": steps}).encode())]
    parts += [(f'name="file"; filename="{file.name}"', file.read_bytes()) for file in files]
    pieces = []
    for names, content in parts:
        pieces += [f"--{BOUNDARY}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode(), content, b"\r\n"]
    return b"".join([*pieces, f"--{BOUNDARY}--\r\n".encode()])


def create_assembly(client: HttpClient, steps: object, files: Sequence[Path]) -> Any:
    return json.loads(client.post("/media/assemblies", form_of(steps, files), FORM_TYPE))


class Side(Protocol):
    server: Server

    def render(self, photos: Sequence[Path]) -> None:
        """Returns when every rendition is there."""

    def rendition(self, photo: Path, size: int) -> bytes:
        """From the last render()."""


class Manx:
    """One Assembly: the photos in one form, then polling."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self._status: dict[str, Any] = {}

    def render(self, photos: Sequence[Path]) -> None:
        resize = {"robot": "/image/resize", "use": ":original", "quality": QUALITY, "strip": True}
        steps = {str(size): resize | {"width": size, "height": size} for size in SIZES}
        with HttpClient(self.server.port) as client:
            status = create_assembly(client, steps, photos)
            while status.get("ok") == "ASSEMBLY_EXECUTING":
                status = json.loads(client.get(urlsplit(status["assembly_url"]).path)[1])
        if status.get("ok") != "ASSEMBLY_COMPLETED":
            raise BenchError(f"the Assembly failed: {status['message']}")
        if [len(status["results"][str(size)]) for size in SIZES] != [len(photos)] * len(SIZES):
            raise BenchError("the Assembly lacks results")
        self._status = status

    def rendition(self, photo: Path, size: int) -> bytes:
        url = next(each["url"] for each in self._status["results"][str(size)] if each["original_name"] == photo.name)
        with HttpClient(self.server.port) as client:
            return client.get(urlsplit(url).path)[1]


class Sharp:
    """Reads the photos where they lie, so it pays for no upload, hash or sync."""

    def __init__(self, server: Server, out: Path) -> None:
        self.server = server
        self._out = out
        self.name = "sharp"

    def render(self, photos: Sequence[Path]) -> None:
        order = {"files": list(map(str, photos)), "sizes": SIZES, "quality": QUALITY, "out": str(self._out)}
        with HttpClient(self.server.port) as client:
            self.name = client.post("/", order).decode()

    def rendition(self, photo: Path, size: int) -> bytes:
        return (self._out / f"{size}-{photo.name}").read_bytes()


@contextmanager
def sharp(folder: Path) -> Iterator[Sharp]:
    folder.mkdir()
    modules = {"NODE_PATH": str(ROOT / ".cache/node/node_modules")}
    with Process(["node", Path(__file__).with_name("sharp_peer.js")], folder / "sharp.log", modules) as process:
        yield Sharp(Server(process, announced_port(process)), folder)
