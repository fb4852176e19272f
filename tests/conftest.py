import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import ROOT, Server
from mock_site import Site


@pytest.fixture
def serve(tmp_path: Path) -> Iterator[Callable[..., Server]]:
    """serve(yaml, now=...) gives a ready Server. The test fails if it crashed, or does not stop cleanly afterwards."""
    servers: list[Server] = []

    def start(config: str | Path | None = None, **options: Any) -> Server:
        servers.append(Server(tmp_path / f"server{len(servers)}", config, **options).start())
        return servers[-1]

    yield start
    try:
        for server in servers:
            # Without a code, the test has not seen the process end.
            if server.process.returncode is None:
                server.stop()
    finally:
        for server in servers:
            server.kill()


@pytest.fixture
def site() -> Iterator[Callable[..., Site]]:
    """site(answer) gives a running Site."""
    sites: list[Site] = []

    def start(*arguments: Any, **options: Any) -> Site:
        sites.append(Site(*arguments, **options))
        return sites[-1]

    yield start
    for each in sites:
        each.close()


@pytest.fixture(scope="session")
def media_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """For tests that only run Assemblies. It may reach 127.0.0.1."""
    with Server(tmp_path_factory.mktemp("media"), "media: {allow_hosts: [127.0.0.1]}") as server:
        yield server
        server.stop()


@pytest.fixture(scope="session")
def samples(shared_data: Path) -> Path:
    return shared_data / "media"


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """The folder of real data sets, which lies beside the repository."""
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs the data sets at {folder}")
    return folder
