"""What the tests of search's read routes share."""

import base64
import hmac
import json
import sys
from collections.abc import Mapping
from typing import Any

from harness import Reply, Server

# Under ./run test-backends. docs/search-opensearch.md lists what differs then.
ON_OPENSEARCH = "opensearch" in getattr(sys.modules.get("twins"), "WANTED", ())
SCORING = {"scoring": "global"} if ON_OPENSEARCH else {}
NDJSON = {"Content-Type": "application/x-ndjson"}
UNRESTRICTED = {"Manx-Unrestricted": "true"}
JWT_SECRET = "thirty-two-bytes-of-test-secret!"
KEYED_CONFIG = f"""
keys:
  ops: {{secret: ops-secret, scopes: [admin, read, write]}}
  reader: {{secret: read-secret, scopes: [read]}}
jwt: {{secret: "{JWT_SECRET}", issuer: app, audience: manx}}
"""
OPERATOR = {"Authorization": "Bearer ops-secret"}


def user(name: str) -> dict[str, str]:
    return {"Manx-User": name}


def end_user(name: str) -> dict[str, str]:
    def encode(part: bytes) -> bytes:
        return base64.urlsafe_b64encode(part).rstrip(b"=")

    parts = [{"alg": "HS256", "typ": "JWT"}, {"sub": name, "iss": "app", "aud": "manx", "exp": 4_000_000_000}]
    signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
    signature = encode(hmac.digest(JWT_SECRET.encode(), signed, "sha256"))
    return {"Authorization": f"Bearer {signed.decode()}.{signature.decode()}"}


def lines(*values: Any) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def ids(answer: Mapping[str, Any]) -> list[str]:
    return [hit["_id"] for hit in answer["hits"]["hits"]]


def fault(reply: Reply) -> tuple[int, str]:
    answer = reply.json()
    assert answer.get("status") == reply.status, answer
    return reply.status, answer["error"]["type"]


def change_access(server: Server, *changes: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> None:
    server.post("/access/changes", {"changes": list(changes)}, headers).ok()


def grant(subject: str, container: str, op: str = "grant") -> dict[str, str]:
    return {"op": op, "subject": subject, "container": container}


class Index:
    """Creates an index. A field is a type's name or its definition. A protected one's container is in `folder`."""

    def __init__(
        self,
        server: Server,
        name: str,
        fields: Mapping[str, Any],
        *,
        protected: bool = False,
        settings: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.server = server
        self.path = f"/search/{name}"
        self.headers = dict(headers or {})
        properties = {field: {"type": kind} if isinstance(kind, str) else kind for field, kind in fields.items()}
        mappings: dict[str, Any] = {"properties": properties}
        if protected:
            properties["folder"] = {"type": "keyword"}
            mappings["_meta"] = {"manx": {"container_field": "folder", **SCORING}}
        server.request("PUT", self.path, {"mappings": mappings, "settings": dict(settings or {})}, headers).ok()

    def write(self, documents: Mapping[str, Any]) -> "Index":
        """Stores the documents by their ids, deletes the ids that have None, and refreshes."""
        actions: list[Any] = []
        for key, source in documents.items():
            actions += [{"delete": {"_id": key}}] if source is None else [{"index": {"_id": key}}, source]
        answer = self.server.post(f"{self.path}/_bulk?refresh=true", lines(*actions), NDJSON | self.headers).ok()
        assert not answer["errors"], answer
        return self

    def ask(self, body: Any = None, headers: Mapping[str, str] | None = None, url: str = "") -> Reply:
        return self.server.post(f"{self.path}/_search{url}", body, headers or self.headers)

    def search(self, body: Any = None, headers: Mapping[str, str] | None = None, url: str = "") -> Any:
        return self.ask(body, headers, url).ok()

    def find(self, query: Any, headers: Mapping[str, str] | None = None) -> list[str]:
        """The ids of the matches, sorted."""
        return sorted(ids(self.search({"query": query, "size": 1000, "_source": False}, headers)))
