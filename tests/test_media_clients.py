"""Real clients against Manx. The scenarios are in tests/sdks/."""

import json
import os
import shutil
import signal
import subprocess
import sys
from urllib.parse import unquote

import pytest
from assemblies import ACCOUNTS, fields_of
from harness import PATIENCE_SECONDS, ROOT, wait_until

MODULES = ROOT / ".cache/node/node_modules"
ENVIRONMENT = {**os.environ, "NODE_PATH": str(MODULES)}


@pytest.mark.parametrize(
    "scenario", ["uploads", "errors", "lifecycle", "templates", "notifications", "tus", "blurhash"]
)
def test_node_clients(serve, samples, scenario):
    command = ["node", ROOT / "tests/sdks/transloadit.js", scenario, serve(ACCOUNTS).url, samples, sys.executable]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert (done.returncode, done.stdout + done.stderr) == (0, ""), done.stderr


@pytest.fixture
def upload_with_uppy(serve, site, tmp_path):
    """Gives the report of a page that lies at another origin than Manx."""
    bundle = [MODULES / ".bin/esbuild", "--bundle", ROOT / "tests/sdks/uppy_page.js"]
    script = subprocess.run(bundle, env=ENVIRONMENT, capture_output=True, check=True).stdout

    def upload(steps, files):
        pages = {"/": b'<!doctype html><meta charset="utf-8"><script src="/page.js"></script>', "/page.js": script}
        pages |= {f"/files/{name}": content for name, content in files.items()}
        web = site(lambda request: (200, pages.get(unquote(request.path), b"")))
        server = serve(f"cors_origins: ['{web.url}']\n" + ACCOUNTS)
        order = {"service": f"{server.url}/media", "assemblyOptions": fields_of({"steps": steps}, "ann")}
        pages["/order"] = json.dumps(order | {"names": list(files)}).encode()
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
        flags += " disable-component-update no-proxy-server remote-debugging-port=0"
        flags += " no-sandbox" if os.geteuid() == 0 else ""
        command = [shutil.which("chromium"), *(f"--{flag}" for flag in flags.split())]
        command += [f"--user-data-dir={tmp_path}/profile", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        with subprocess.Popen([*command, web.url], stderr=subprocess.DEVNULL, process_group=0) as browser:
            try:
                return json.loads(wait_until(lambda: [each for each in web.requests if each.path == "/report"])[0].body)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)

    return upload


def test_uppy_uploads_and_gets_each_result_once(upload_with_uppy, samples):
    steps = {f"w{width}": {"robot": "/image/resize", "use": ":original", "width": width} for width in (300, 30)}
    files = {"groß.jpg": (samples / "landscape_6.jpg").read_bytes(), "b.png": (samples / "alpha.png").read_bytes()}
    report = upload_with_uppy(steps, files)
    assert (report["errors"], report["ok"]) == ([], "ASSEMBLY_COMPLETED")
    found = [(each["name"], each["step"], each["width"]) for each in report["results"]]
    assert sorted(found) == sorted((name, step, steps[step]["width"]) for name in files for step in steps)


def test_uppy_reports_a_failed_step(upload_with_uppy, samples):
    report = upload_with_uppy(
        {"s": {"robot": "/image/resize"}}, {"cut.jpg": (samples / "cmyk.jpg").read_bytes()[:9000]}
    )
    assert "cut.jpg" in report["errors"][0]
