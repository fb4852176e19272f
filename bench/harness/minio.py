"""A real MinIO on loopback, which enforces its region."""

import json
import re
from pathlib import Path
from urllib.parse import quote, unquote_plus

from bench.harness.base import ROOT
from bench.harness.clients import answers_ok
from bench.harness.peer import Peer
from bench.harness.process import free_port, run_tool

REGION, KEY, SECRET = "eu-west-1", "manx-test", "manx-test-secret"


class Minio(Peer):
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {"UPDATE": "off", "BROWSER": "off", "CALLHOME_ENABLE": "off", "SITE_REGION": REGION}
        settings |= {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET}
        command = [ROOT / ".cache/minio/bin/minio", "server", "--address", f"127.0.0.1:{self.port}", folder / "data"]
        environment = {f"MINIO_{name}": value for name, value in settings.items()} | {"HOME": str(folder)}
        super().__init__(folder, command, environment)

    def is_ready(self) -> bool:
        return answers_ok(self.port, "/minio/health/cluster")

    def curl(self, path: str, *options: str) -> bytes:
        command = ["curl", "--silent", "--fail-with-body", "--aws-sigv4", f"aws:amz:{REGION}:s3", *options]
        command += ["--user", f"{KEY}:{SECRET}", "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", self.url + path]
        return run_tool(command)

    def keys(self, bucket: str, prefix: str) -> list[str]:
        """The first thousand."""
        listing = self.curl(f"/{bucket}?encoding-type=url&list-type=2&prefix={quote(prefix, safe='')}").decode()
        return [unquote_plus(key) for key in re.findall("<Key>(.*?)</Key>", listing)]

    def bucket(self, name: str) -> dict[str, str]:
        """Makes one whose folder "open" anybody may read, and gives the robots' parameters that reach it."""
        rule = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": "s3:GetObject",
            "Resource": f"arn:aws:s3:::{name}/open/*",
        }
        self.curl(f"/{name}", "--request", "PUT")
        self.curl(
            f"/{name}?policy=", "--request", "PUT", "--json", json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        )
        return {"host": self.url, "bucket": name, "key": KEY, "secret": SECRET}
