"""The demo is the first thing that a new user runs."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import pytest

HERE = Path(__file__).resolve().parent
DEMO = [sys.executable, str(HERE / "demo.py"), str(HERE.parents[1] / "build" / "release" / "manx")]
CURL_CANNOT_CONNECT = 7


def run_curl_line(output: str) -> subprocess.CompletedProcess[str]:
    (line,) = (line for line in output.splitlines() if line.startswith("curl "))
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    return subprocess.run(shlex.split(line), capture_output=True, text=True, env=environment, timeout=60)


def fetch(url: str) -> Any:
    with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
        return json.load(reply) if "json" in reply.headers["Content-Type"] else reply.read()


def test_without_a_terminal_it_ends_and_leaves_nothing_behind(tmp_path: Path) -> None:
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([*DEMO, "--seconds", "1"], capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^personal: \d+ simulated users", done.stdout, re.MULTILINE)
    assert run_curl_line(done.stdout).returncode == CURL_CANNOT_CONNECT
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "launcher", [[], ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]], ids=["plain", "inheriting an ignored SIGINT"]
)
def test_on_a_terminal_users_browse_until_ctrl_c(launcher: list[str]) -> None:
    screen, terminal = pty.openpty()
    with (
        subprocess.Popen([*launcher, *DEMO], stdin=terminal, stdout=terminal, process_group=0) as demo,
        open(screen, "rb", 0) as shown,
    ):
        os.close(terminal)
        try:
            output = ""
            while "Ctrl-C" not in output:
                output += shown.read(4096).decode()
            (console,) = re.findall(r"The console: (\S+)", output)
            assert b"<title>" in fetch(console)
            items = json.loads(run_curl_line(output).stdout)["items"]
            assert [fetch(item["source"]["thumbnail"])[:2] for item in items] == [b"\xff\xd8"] * 5
            deadline = time.monotonic() + 60
            while min(fetch(f"{console}experiments/admin/results/personal-feed")["units"].values()) < 10:
                assert time.monotonic() < deadline
                time.sleep(0.1)
        finally:
            os.killpg(demo.pid, signal.SIGINT)  # As a terminal does: the server gets it too.
        assert demo.wait(60) == 0
    assert run_curl_line(output).returncode == CURL_CANNOT_CONNECT
