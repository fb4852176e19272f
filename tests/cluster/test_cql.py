"""Our CQL client on a ring of two, with passwords and TLS. DataStax's driver looks at what it did."""

import ssl
from contextlib import contextmanager

import pytest
from cassandra import DriverException
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import Cluster as Driver
from cassandra.cluster import NoHostAvailable
from feature_reads import values
from nodes import Cluster

from bench.harness.cassandra import Cassandra

CONFIG = """
streams:
  likes: {fields: {user: int, post: string}}
views:
  pair: {stream: likes, key: [user, post], features: {likes: {agg: count, windows: [1d]}}}
  user: {stream: likes, key: [user], features: {likes: {agg: count, windows: [all]}}}
"""


@pytest.fixture(scope="module")
def ring(tmp_path_factory, certificate):
    pem = {"class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory", "parameters": {}}
    tls = {
        "enabled": True,
        "optional": False,
        "keystore": str(certificate.with_name("both.pem")),
        "ssl_context_factory": pem,
    }
    more = {"authenticator": "PasswordAuthenticator", "client_encryption_options": tls}
    with Cassandra(tmp_path_factory.mktemp("first"), more=more) as first:
        first.process.wait_until(lambda: "Created default superuser" in first.process.output())
        # The default superuser needs a quorum of system_auth, which lives on one host of the two.
        with driver(first, certificate) as session:
            session.execute(
                "ALTER KEYSPACE system_auth WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}"
            )
        with Cassandra(tmp_path_factory.mktemp("second"), "127.0.0.2", first, more) as second:
            # A host's log calls the other "UP" before it counts it as a replica, so each must reach a quorum first.
            first.process.wait_until(lambda: creates_role(first, certificate))
            second.process.wait_until(lambda: creates_role(second, certificate))
            yield first, second


def creates_role(host, certificate):
    try:
        with driver(host, certificate) as session:
            session.execute("CREATE ROLE IF NOT EXISTS manx WITH PASSWORD = 'pass-word' AND LOGIN = true")
    except (NoHostAvailable, DriverException):
        return False
    return True


@contextmanager
def driver(host, certificate):
    tls = ssl.create_default_context(cafile=certificate)
    tls.check_hostname = False
    login = PlainTextAuthProvider("cassandra", "cassandra")
    with Driver([host.host], host.port, ssl_context=tls, auth_provider=login, protocol_version=4) as connection:
        yield connection.connect()


def guarded(tmp_path, broker, ring, certificate, **more):
    nodes = Cluster(tmp_path, broker, ring[0], CONFIG)
    nodes.config["cluster"]["cql"] |= {
        "username": "manx",
        "password": "pass-word",
        "tls": {"ca": str(certificate)},
        **more,
    }
    return nodes


def test_reads_go_to_the_owner_and_tables_have_a_ttl_and_levelled_compaction(tmp_path, broker, ring, certificate):
    with (
        guarded(tmp_path, broker, ring, certificate, replication=1).running() as nodes,
        driver(ring[0], certificate) as session,
    ):
        [node] = nodes.nodes
        # Keys of every length, with bytes above 127, since Cassandra's Murmur3 differs from others' there.
        posts = [f"{number}{'é' * (number % 20)}" for number in range(12_000)]
        node.post("/events/likes", [{"user": 1, "post": post} for post in posts]).ok()
        nodes.await_readers()

        keyspace = nodes.topics.prefix
        tables = {
            row.table_name: row.compaction
            for row in session.execute(f"SELECT * FROM system_schema.tables WHERE keyspace_name = '{keyspace}'")
        }
        assert {compaction["class"].rpartition(".")[2] for compaction in tables.values()} == {
            "LeveledCompactionStrategy"
        }
        pairs, users = (f"{keyspace}.{name}" for name in sorted(tables) if name.startswith("tiles_"))
        rows = list(session.execute(f"SELECT key, TTL(tiles) AS life FROM {pairs}"))
        assert len(rows) == len(posts)
        assert all(86_400 < row.life < 3 * 86_400 for row in rows)
        assert list(session.execute(f"SELECT TTL(tiles) FROM {users}")) == [(None,)]

        def requests():
            return [node.metric(f'manx_cql_requests_total{{host="{host.address}"}}') for host in ring]

        session.cluster.refresh_nodes()
        session.cluster.refresh_schema_metadata()
        owners = {row.key: session.cluster.metadata.get_replicas(keyspace, row.key)[0].address for row in rows}
        # A key is the user's eight bytes, the post's length, and the post.
        second = [key[9:].decode() for key, owner in owners.items() if owner == ring[1].host]
        before = requests()
        assert set(values(node, ["pair:likes_1d"], user=[1] * len(second), post=second)["likes_1d"]) == {1}
        asked = [now - then for now, then in zip(requests(), before, strict=True)]
        assert asked[1] >= len(second) > 2000
        assert asked[0] < 200

        # This walks the whole table, page by page.
        node.request("DELETE", "/features/entities", {"entities": {"user": [1]}}).ok()
        assert list(session.execute(f"SELECT key FROM {pairs}")) == []
        assert "pass-word" not in node.log


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"password": "wrong"}, "password are incorrect"),
        ({"tls": True}, "certificate"),
        ({"tls": {"server_name": "other"}}, "certificate"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, broker, ring, certificate, settings, words):
    nodes = guarded(tmp_path, broker, ring, certificate, **settings)
    if isinstance(tls := nodes.config["cluster"]["cql"]["tls"], dict):
        tls["ca"] = str(certificate)
    with pytest.raises(RuntimeError, match=words), nodes.running():
        pass
