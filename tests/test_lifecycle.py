"""Starting, stopping and the clock."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import MANX, Server, run_manx, wait_until
from wire import CLOCK_BODY, NOW, Wire, head

BEGUN = head("POST /admin/clock", f"Content-Length: {len(CLOCK_BODY)}", "Expect: 100-continue")


def test_without_keys_it_refuses_a_public_address(tmp_path):
    done = run_manx("serve", "--listen", "0.0.0.0:0", cwd=tmp_path)
    assert done.returncode == 1 and "without keys" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_second_server_on_the_same_port_or_folder_fails_and_the_first_goes_on(serve, tmp_path):
    first = serve()
    same_port = run_manx("serve", "--listen", f"127.0.0.1:{first.port}", cwd=tmp_path)
    assert same_port.returncode == 1 and "already in use" in same_port.stderr
    same_folder = run_manx("serve", "--listen", "127.0.0.1:0", "--data", first.data)
    assert same_folder.returncode == 1 and str(first.data) in same_folder.stderr
    assert first.get("/ready").status == 200


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_idle_connections_and_lets_a_begun_request_finish(serve, number):
    server = serve(now=NOW)
    with Wire(server) as idle, Wire(server) as busy:
        assert busy.send(BEGUN).receive().status == 100
        server.process.send_signal(number)
        assert idle.is_closed()
        reply = busy.send(CLOCK_BODY).receive()
        assert (reply.status, reply.headers["Connection"]) == (200, "close")
    assert server.wait() == 0


def test_a_stalled_client_cannot_prevent_the_stop(serve):
    server = serve("limits: {drain_timeout: 100ms, body_timeout: 1h}", now=NOW)
    with Wire(server) as stalled:
        assert stalled.send(BEGUN).receive().status == 100
        server.stop()
    assert "limits.drain_timeout" in server.log


def test_a_second_signal_does_not_wait(serve):
    server = serve("limits: {drain_timeout: 1h, body_timeout: 1h}", now=NOW)
    with Wire(server) as stalled:
        assert stalled.send(BEGUN).receive().status == 100
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log)
        server.process.terminate()
        assert server.wait() == 1


def test_a_signal_ends_a_start_that_is_stuck(tmp_path):
    os.mkfifo(tmp_path / "stuck.yaml")
    server = Server(tmp_path, tmp_path / "stuck.yaml")
    server.launch()
    try:
        with (tmp_path / "stuck.yaml").open("w"):  # Returns once the server has opened its end.
            server.stop()
    finally:
        server.kill()
    assert "stopped before it was ready" in server.log


def test_a_start_that_meets_damage_says_where_to_turn(serve):
    server = serve()
    server.stop()
    (server.data / "checkpoints/CURRENT").write_text("nonsense")
    done = run_manx("serve", "--listen", "127.0.0.1:0", "--data", server.data)
    assert done.returncode == 1 and f"`manx verify {server.data}`" in done.stderr


def test_the_room_on_the_disk_is_a_metric(serve, tmp_path):
    disk = shutil.disk_usage(tmp_path)
    room = serve("disk_free_min: 1000000TB").metric("manx_disk_room_bytes")
    assert room + 1e18 == pytest.approx(disk.free, rel=0.2)


def test_a_pinned_clock_moves_only_forward(serve):
    server = serve(now="2024-01-01")
    assert server.post("/admin/clock", {"now": "2024-01-02T01:00:00+01:00"}).ok() == {"now": "2024-01-02T00:00:00Z"}
    assert server.post("/admin/clock", {"now": 1704240000}).ok() == {"now": "2024-01-03T00:00:00Z"}
    for body, cause in [({"now": NOW}, "backwards"), ({"now": "soon"}, "soon"), ({}, "'now'"), ([1], "'now'")]:
        reply = server.post("/admin/clock", body)
        assert reply.status == 400 and cause in reply.text


def test_the_real_clock_cannot_be_moved(serve):
    reply = serve().post("/admin/clock", {"now": "2099-01-01"})
    assert reply.status == 400 and "--now" in reply.text


def test_realtime_raises_the_loops_and_no_other_thread(serve):
    if subprocess.run(["chrt", "--fifo", "1", "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no real-time priority")
    server = serve(arguments=["--realtime"])
    tasks = Path(f"/proc/{server.process.pid}/task")

    def raised():
        threads = [task for task in tasks.iterdir() if os.sched_getscheduler(int(task.name)) & 7 == os.SCHED_FIFO]
        return sorted((task / "comm").read_text().strip() for task in threads)

    wait_until(lambda: raised() == ["loop-0", "loop-1"], "two real-time loops")


def test_realtime_without_permission_says_how_to_get_it(tmp_path):
    unprivileged = ["setpriv", "--bounding-set=-sys_nice"] if os.geteuid() == 0 else []
    command = ["prlimit", "--rtprio=0", *unprivileged, MANX, "serve", "--realtime", "--listen", "127.0.0.1:0"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=30)
    assert done.returncode == 1 and "LimitRTPRIO" in done.stderr
