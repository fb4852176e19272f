"""How many connections a node keeps, and what it does when the server takes no more."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from assemblies import KEEP, create
from harness import wait_until
from search_reads import grant

from bench.harness.postgres import PASSWORD

# Two for each of access and flags, two for media, and the last of the pool.
AT_REST = 7


@pytest.fixture
def user(farm):
    """The farm's own, since a superuser has no limit."""
    name = farm.section["postgres"]["schema"]
    farm.rows(f"CREATE USER {name} PASSWORD '{PASSWORD}'; CREATE SCHEMA {name} AUTHORIZATION {name}")
    farm.section["postgres"]["url"] = farm.backends.postgres.url.replace("manx:", f"{name}:")
    return name


def connections(farm, user):
    return int(farm.rows(f"SELECT count(*) FROM pg_stat_activity WHERE usename = '{user}'")[0][0])


def burst(node):
    with ThreadPoolExecutor(16) as pool:
        return set(pool.map(lambda _: create(node, {"steps": KEEP}, ("a.txt", b"x")).status, range(32)))


def test_the_pool_shrinks_after_a_burst(farm, user):
    node = farm.node("serve")
    wait_until(lambda: burst(node) and connections(farm, user) > AT_REST + 4, "the pool to grow")
    # The node's polls may meet, and so keep a second or third in use.
    wait_until(lambda: connections(farm, user) <= AT_REST + 2, "the pool to shrink")


def test_a_node_goes_on_while_the_server_takes_no_more_connections(farm, user):
    farm.section["postgres"]["timeout"] = "30s"
    node = farm.node("serve")
    create(node, {"steps": KEEP}, ("a.txt", b"x")).ok()
    wait_until(lambda: connections(farm, user) >= AT_REST)
    farm.rows(f"ALTER USER {user} CONNECTION LIMIT 0")
    assert burst(node) == {200}
    node.post("/access/changes", {"changes": [grant("user:ann", "a")]}).ok()
    node.request("PUT", "/experiments/admin/flags/f", {"defaultValue": 1}).ok()
