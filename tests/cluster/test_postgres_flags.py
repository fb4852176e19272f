"""Flags and sticky assignments on several nodes, while nodes and their connections fail."""

from concurrent.futures import ThreadPoolExecutor

from decisions import decide, features
from flag_clients import EventStream
from harness import wait_until

ADMIN = "/experiments/admin"
PAYLOAD = "/experiments/api/features/any"
UNITS = range(200)


def save(node, value, key="f"):
    return node.insist("PUT", f"{ADMIN}/flags/{key}", {"defaultValue": value}).ok()["revision"]


def value(node):
    return decide(node, ["u"], "f")["u"]


def await_flags(nodes, revision):
    """A change waits for a slow node only briefly."""
    wait_until(lambda: all(node.log_metric("revision", "flags") == revision for node in nodes), "the flags to spread")


def weigh(nodes, weights, **rule):
    payload = {"features": features(weights=weights, **rule)}
    await_flags(nodes, nodes[0].insist("PUT", f"{ADMIN}/payload", payload).ok()["revision"])


def await_assignments(installation, nodes, count):
    wait_until(lambda: installation.rows("SELECT count(*) FROM sticky_units") == [[str(count)]], "assignments")
    head = int(installation.rows("SELECT revision FROM log_heads WHERE log = 'sticky'")[0][0])
    wait_until(lambda: all(node.log_metric("revision", "sticky") >= head for node in nodes), "them to spread")


def test_a_kill_on_one_node_reaches_the_streams_of_another(installation):
    first, second = nodes = installation.start(2)
    await_flags(nodes, save(first, True))
    with EventStream(second, "/experiments/sub/any") as stream:
        assert '"f":{"defaultValue":true}' in stream.next()[1]
        first.insist("POST", f"{ADMIN}/flags/f/kill").ok()
        assert '"f":{"defaultValue":false}' in stream.next()[1]
    assert first.get(PAYLOAD).headers["ETag"] == second.get(PAYLOAD).headers["ETag"]


def test_conditional_edits_from_three_nodes_lose_no_update(installation):
    nodes = installation.start(3)
    save(nodes[0], 0)
    await_flags(nodes, 1)

    def count_to_ten(node):
        for _ in range(10):
            status = 412
            while status == 412:
                read = node.get(f"{ADMIN}/flags/f")
                edited, condition = {"defaultValue": read.ok()["defaultValue"] + 1}, {"If-Match": read.headers["ETag"]}
                status = node.request("PUT", f"{ADMIN}/flags/f", edited, condition).status
            assert status == 200

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(count_to_ten, nodes * 2))
    await_flags(nodes, 61)
    assert [value(node) for node in nodes] == [60] * 3
    assert len({node.get(f"{ADMIN}/history").body for node in nodes}) == 1


def test_a_frozen_node_holds_up_no_change_of_flags_and_catches_up(installation):
    writer, sleeper = nodes = installation.start(2)
    with sleeper.frozen():
        assert [save(writer, number) for number in (1, 2, 3)] == [1, 2, 3]
    await_flags(nodes, 3)
    assert value(sleeper) == 3
    assert sleeper.get(f"{ADMIN}/history").body == writer.get(f"{ADMIN}/history").body


def test_without_the_database_a_node_serves_its_copy_and_one_with_none_says_so(installation):
    writer, restarted, damaged = nodes = installation.start(3)
    await_flags(nodes, save(writer, "kept"))
    served = writer.get(PAYLOAD).body
    with installation.postgres.down():
        assert value(writer) == "kept"
        refusal = writer.request("PUT", f"{ADMIN}/flags/f", {"defaultValue": "refused"})
        assert (refusal.status, "PostgreSQL is not available" in refusal.text) == (503, True)

        restarted.kill()
        assert (value(restarted.start()), restarted.get(PAYLOAD).body) == ("kept", served)
        assert restarted.get(f"{ADMIN}/history").status == 503

        damaged.stop()
        copy = damaged.data / "experiments/cluster-flags"
        copy.write_bytes(copy.read_bytes().replace(b"kept", b"lost"))
        assert "the copy of the flags is passed over" in damaged.start().log
        new = installation.add().start()
        for node in (damaged, new):
            # An empty payload would switch every flag off in the SDKs.
            for reply in (
                node.get(PAYLOAD),
                node.post("/experiments/api/eval/any", {}),
                node.post("/experiments/ofrep/v1/evaluate/flags", {"context": {}}),
                node.post("/experiments/ofrep/v1/evaluate/flags/f", {"context": {}}),
                node.get(f"{ADMIN}/payload"),
                node.get(f"{ADMIN}/flags"),
            ):
                assert (reply.status, "no copy of the flags" in reply.text) == (503, True)
        stream = EventStream(new, "/experiments/sub/any")
    with stream:
        assert '"kept"' in stream.next()[1]
    assert save(restarted, "new") == 2
    await_flags(installation.nodes, 2)
    assert [value(node) for node in installation.nodes] == ["new"] * 4
    assert len(restarted.get(f"{ADMIN}/history").ok()["changes"]) == 2


def test_a_unit_keeps_its_variation_on_every_node(installation):
    first, second = nodes = installation.start(2)
    weigh(nodes, [0.5, 0.5])
    decided = decide(first, UNITS)
    assert set(decided.values()) == {"0", "1"}
    await_assignments(installation, nodes, len(UNITS))
    weigh(nodes, [1, 0])
    (late,) = installation.start(1)
    assert decide(second, UNITS) == decide(late, UNITS) == decided

    unit = next(unit for unit, variation in decided.items() if variation == "1")
    second.insist("DELETE", f"{ADMIN}/sticky/id/{unit}").ok()
    await_assignments(installation, nodes, len(UNITS) - 1)
    assert decide(first, [unit]) == {unit: "0"}


def test_of_two_assignments_the_first_that_is_stored_wins_everywhere(installation):
    first, second = nodes = installation.start(2)
    weigh(nodes, [0, 1])
    with second.relay.cut():
        weigh([first], [1, 0])
        assert set(decide(second, [*UNITS, "only here"]).values()) == {"1"}
        assert set(decide(first, UNITS).values()) == {"0"}
        await_assignments(installation, [first], len(UNITS))
    await_assignments(installation, nodes, len(UNITS) + 1)
    wait_until(lambda: set(decide(second, UNITS).values()) == {"0"}, "the losing node to give way")
    assert decide(first, [0, "only here"]) == {"0": "0", "only here": "1"}


def test_a_stop_says_when_it_could_not_store_assignments(installation):
    (node,) = installation.start(1, timeout="1s")
    weigh([node], [0, 1])
    with node.relay.cut():
        decide(node, ["u"])
        node.process.terminate()
        assert (node.wait(), "the latest sticky assignments were lost" in node.log) == (1, True)


def test_an_assignment_to_a_variation_that_is_gone_is_replaced(installation):
    first, second = nodes = installation.start(2)
    weigh(nodes, [0, 1])
    document = {"attributeName": "id", "attributeValue": "u", "assignments": {"checkout__0": "gone"}}
    first.insist("POST", f"{ADMIN}/sticky", document).ok()
    assert decide(first, ["u"]) == {"u": "1"}
    assert first.insist("GET", f"{ADMIN}/sticky/id/u").ok()["assignments"] == {"checkout__0": "1"}
    await_assignments(installation, nodes, 1)
    weigh(nodes, [1, 0])
    assert decide(second, ["u"]) == {"u": "1"}


def test_more_units_than_a_cache_holds_are_read_from_the_table_even_after_the_log_is_trimmed(installation):
    (writer,) = installation.start(1)
    (small,) = installation.start(1, sticky={"cache": "1MiB"})
    weigh([writer, small], [1, 0])
    units = [f"{number:0200}" for number in range(18_000)]
    assert decide(small, units[:1]) == {units[0]: "0"}
    await_assignments(installation, [writer, small], 1)
    snapshot = "SELECT s.revision = h.revision FROM log_snapshots s JOIN log_heads h USING (log) WHERE log = 'sticky'"
    with small.frozen():
        for start in range(0, len(units), 6000):
            part = [{"attributeName": "id", "attributeValue": unit} for unit in units[start : start + 6000]]
            writer.insist("POST", f"{ADMIN}/sticky", [one | {"assignments": {"checkout__0": "1"}} for one in part]).ok()
            wait_until(lambda: installation.rows(snapshot) == [["t"]], "the log to be trimmed")
    await_assignments(installation, [small], len(units))
    wait_until(lambda: small.log_metric("lease_age_milliseconds", "sticky") < 1500, "the node to follow again")
    assert small.log_metric("reloads_total", "sticky") == 1
    assert set(decide(small, units[::100]).values()) == {"1"}
    assert small.metric("manx_sticky_cold_reads_total") > 100

    with installation.postgres.down():
        assert decide(small, [units[-100], "unknown"]) == {units[-100]: "1", "unknown": "0"}
        assert small.metric("manx_sticky_blind_reads_total") == 1
        assert small.get(f"{ADMIN}/sticky/id/{units[-1]}").status == 503
    assert small.insist("GET", f"{ADMIN}/sticky/id/unknown").ok()["assignments"] == {"checkout__0": "0"}
