import json
import subprocess
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import pytest
from backends import Backends, with_cluster
from corpus import Corpus
from farm import Farm
from harness import Server
from nodes import Cluster
from opensearch_nodes import Proxy
from pair import Client, Pair
from postgres_nodes import Installation

from bench.harness.broker import Broker
from bench.harness.cassandra import Cassandra
from bench.harness.minio import Minio
from bench.harness.opensearch import OpenSearch
from bench.harness.postgres import Postgres


@pytest.fixture(scope="session")
def backends() -> Iterator[Backends]:
    with Backends() as shared:
        yield shared


@pytest.fixture(scope="session")
def postgres(backends: Backends) -> Postgres:
    return backends.postgres


@pytest.fixture
def installation(tmp_path: Path, backends: Backends) -> Iterator[Installation]:
    with Installation(tmp_path, backends.postgres, backends.section("postgres")["postgres"]["schema"]) as made:
        yield made


@pytest.fixture(scope="session")
def minio(backends: Backends) -> Minio:
    return backends.minio


@pytest.fixture
def farm(tmp_path: Path, backends: Backends) -> Iterator[Farm]:
    with Farm(tmp_path, backends) as nodes:
        yield nodes


@pytest.fixture(scope="session")
def opensearch_server(backends: Backends) -> OpenSearch:
    return backends.opensearch


@pytest.fixture
def section(backends: Backends) -> Iterator[dict[str, object]]:
    """The `cluster` section of a new installation on OpenSearch."""
    made = backends.section("opensearch")
    yield made
    backends.clear(made)


@pytest.fixture
def search_node(tmp_path: Path, section: dict[str, Any]) -> Iterator[Callable[..., Server]]:
    """Starts a node of that installation. Each has its own grants."""
    with ExitStack() as stack:

        def start(config: str = "", **settings: object) -> Server:
            cluster = {"opensearch": section["opensearch"] | settings}
            return stack.enter_context(Server(tmp_path / uuid.uuid4().hex, with_cluster(config, cluster)))

        yield start


@pytest.fixture
def proxy(opensearch_server: OpenSearch) -> Iterator[Proxy]:
    made = Proxy(opensearch_server.url)
    with closing(made.site):
        yield made


@pytest.fixture(scope="session")
def opensearch_client(opensearch_server: OpenSearch) -> Client:
    return Client(opensearch_server.port, "")


@pytest.fixture(scope="session")
def manx_client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Client]:
    with Server(tmp_path_factory.mktemp("manx")) as server:
        yield Client(server.port, "/search")
        server.stop()


@pytest.fixture(scope="session")
def pair(opensearch_client: Client, manx_client: Client) -> Pair:
    return Pair(manx_client, opensearch_client)


@pytest.fixture(scope="session")
def cranfield(pair: Pair, shared_data: Path) -> Corpus:
    """Both servers hold it as the index `cranfield`."""

    def read(name: str) -> list[dict[str, str]]:
        return [json.loads(line) for line in (shared_data / "cranfield" / name).read_text().splitlines()]

    corpus = Corpus(read("docs.jsonl"), [query["text"] for query in read("queries.jsonl")])
    pair.load("cranfield", corpus.DEFINITION, corpus.documents)
    return corpus


@pytest.fixture(scope="session")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Self-signed, for 127.0.0.1 and 127.0.0.2. key.pem and both.pem lie beside it."""
    folder = tmp_path_factory.mktemp("tls")
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1,IP:127.0.0.2 -keyout key.pem -out cert.pem"
    subprocess.run(f"openssl req -x509 -newkey rsa -nodes {names}".split(), cwd=folder, check=True, capture_output=True)
    (folder / "both.pem").write_text((folder / "key.pem").read_text() + (folder / "cert.pem").read_text())
    return folder / "cert.pem"


@pytest.fixture(scope="session")
def broker(tmp_path_factory: pytest.TempPathFactory, certificate: Path) -> Iterator[Broker]:
    with Broker(tmp_path_factory.mktemp("kafka"), certificate.with_name("both.pem")) as server:
        yield server


@pytest.fixture(scope="session")
def database(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cassandra]:
    with Cassandra(tmp_path_factory.mktemp("cassandra")) as server:
        yield server


@pytest.fixture
def cluster(tmp_path: Path, broker: Broker, database: Cassandra) -> Callable[..., Cluster]:
    return partial(Cluster, tmp_path, broker, database)
