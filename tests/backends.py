"""PostgreSQL, MinIO and OpenSearch, shared by many installations of Manx. Each starts when it is first needed."""

import json
import tempfile
import uuid
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import requests
import yaml

from bench.harness.minio import KEY, REGION, SECRET, Minio
from bench.harness.opensearch import OpenSearch
from bench.harness.postgres import Postgres

BUCKET = "manx-files"
ALL = ("postgres", "s3", "opensearch")


def with_cluster(config, section):
    """The YAML text `config`, with `section` in its `cluster`."""
    settings = yaml.safe_load(config or "") or {}
    if "cluster" in settings or (config or "").lstrip().startswith("{"):
        return json.dumps(settings | {"cluster": settings.get("cluster", {}) | section})
    return f"{config or ''}\ncluster: {json.dumps(section)}\n"


class Backends(ExitStack):
    def _folder(self):
        # pytest's own folders are closed to the user that two of them run as.
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    @cached_property
    def postgres(self):
        return self.enter_context(Postgres(self._folder()))

    @cached_property
    def minio(self):
        server = self.enter_context(Minio(self._folder()))
        server.curl(f"/{BUCKET}", "--request", "PUT")
        return server

    @cached_property
    def opensearch(self):
        return self.enter_context(OpenSearch(self._folder(), quick_start=True))

    def section(self, *wanted):
        """The `cluster` section of a new, empty installation on some of ALL."""
        name = f"t{uuid.uuid4().hex[:12]}"
        section = {}
        if "postgres" in wanted:
            section["postgres"] = {"url": self.postgres.url, "schema": name}
        if "s3" in wanted:
            login = {"endpoint": self.minio.url, "region": REGION, "key": KEY, "secret": SECRET}
            section["s3"] = {"bucket": BUCKET, "prefix": f"{name}/", **login}
        if "opensearch" in wanted:
            section["opensearch"] = {"url": self.opensearch.url, "prefix": f"{name}-"}
        return section

    def clear(self, section):
        """Drops an installation's indexes, since OpenSearch slows down as they add up."""
        if "opensearch" in section:
            requests.delete(f"{self.opensearch.url}/{section['opensearch']['prefix']}*").raise_for_status()
