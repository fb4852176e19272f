"""A plain client of the Assembly API, and of tus."""

import base64
import hashlib
import hmac
import io
import json
import secrets
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
from harness import wait_until
from PIL import Image

LOOPBACK = "media:\n  allow_hosts: [127.0.0.1]\n"
ACCOUNTS = LOOPBACK + "  accounts: {ann: {secret: ann-secret}, bob: {secret: bob-secret}}\n"
BUSY = ("ASSEMBLY_UPLOADING", "ASSEMBLY_EXECUTING")
BOUNDARY = "manx-test-boundary"
FORM = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
FORM_END = f"--{BOUNDARY}--\r\n".encode()
TUS = {"Tus-Resumable": "1.0.0"}
PATCH = TUS | {"Content-Type": "application/offset+octet-stream"}
KEEP = {"keep": {"robot": "/file/store", "use": ":original"}}


def part(field, value, filename=None):
    named = "" if filename is None else f'; filename="{filename}"'
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{field}"{named}\r\n\r\n'
    return head.encode() + (value.encode() if isinstance(value, str) else value) + b"\r\n"


def file_part(file):
    """`file` is a path, (name, bytes) or (name, bytes, field)."""
    name, content, *field = (file.name, file.read_bytes()) if isinstance(file, Path) else file
    return part(field[0] if field else "file", content, name)


def signature(text, secret, algorithm="sha384"):
    return f"{algorithm}:{hmac.new(secret.encode(), text.encode(), algorithm).hexdigest()}"


def fields_of(params, account=None):
    """The fields `params` and, for an account of ACCOUNTS, `signature`."""
    if account is None:
        return {"params": json.dumps(params)}
    text = json.dumps(params | {"auth": {"key": account, "expires": "2099-01-01T00:00:00Z"} | params.get("auth", {})})
    return {"params": text, "signature": signature(text, f"{account}-secret")}


def parts_of(fields):
    return b"".join(part(name, value) for name, value in fields.items())


def call(server, method, path, params=None, account=None, headers=None):
    fields = fields_of(params or {}, account)
    if method == "GET":
        return server.get(f"/media{path}?{urlencode(fields)}", headers)
    return server.request(method, f"/media{path}", parts_of(fields) + FORM_END, FORM | (headers or {}))


def create(server, params, *files, account=None, fields=None, headers=None):
    body = parts_of(fields_of(params, account) | (fields or {})) + b"".join(map(file_part, files)) + FORM_END
    return server.post("/media/assemblies", body, FORM | (headers or {}))


def status_of(server, status):
    return server.get(f"/media/assemblies/{status['assembly_id']}").ok()


def ended(server, status):
    return wait_until(lambda: (now := status_of(server, status)).get("ok") not in BUSY and now, "the Assembly's end")


def run(server, steps, *files, **options):
    """The last status, good or bad."""
    return ended(server, create(server, {"steps": steps}, *files, **options).ok())


def results(server, steps, *files, **options):
    status = run(server, steps, *files, **options)
    assert status.get("ok") == "ASSEMBLY_COMPLETED", status["message"]
    return status["results"]


def one(server, robot, file, **parameters):
    """The only result of a single step."""
    (result,) = results(server, {"step": {"robot": robot, "use": ":original"} | parameters}, file)["step"]
    return result


def path_of(url):
    """A restart changes the port, and not the path."""
    return urlsplit(url).path


def content(server, result):
    reply = server.get(path_of(result["url"]))
    assert reply.status == 200, reply.body
    assert (len(reply.body), hashlib.md5(reply.body).hexdigest()) == (result["size"], result["md5hash"])
    return reply.body


def picture(server, result):
    image = Image.open(io.BytesIO(content(server, result)))
    assert image.size == (result["meta"]["width"], result["meta"]["height"])
    assert Image.MIME[image.format] == result["mime"]
    return image


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def quadrants(width=400, height=300):
    """Red and green above, blue and yellow below."""
    corners = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], np.uint8)
    return Image.fromarray(corners).resize((width, height), Image.Resampling.NEAREST)


def psnr(image, other):
    error = np.asarray(image.convert("RGB"), float) - np.asarray(other.convert("RGB"), float)
    return 10 * np.log10(255**2 / max(np.mean(error**2), 1e-10))


def expect_uploads(server, steps, count=1, **params):
    return create(server, {"steps": steps} | params, fields={"tus_num_expected_upload_files": str(count)}).ok()


def begin_upload(server, status, size, name=None):
    """Gives the reply. A size of None is deferred."""
    metadata = {"assembly_url": status["assembly_ssl_url"], "filename": name or f"{secrets.token_hex(4)}.bin"}
    header = ",".join(f"{key} {base64.b64encode(value.encode()).decode()}" for key, value in metadata.items())
    length = {"Upload-Defer-Length": "1"} if size is None else {"Upload-Length": str(size)}
    return server.post(path_of(status["tus_url"]), None, TUS | length | {"Upload-Metadata": header})


def upload_path(server, status, size, name=None):
    reply = begin_upload(server, status, size, name)
    assert reply.status == 201, reply.body
    return path_of(reply.headers["Location"])


def patch(server, path, offset, body, headers=None):
    return server.request("PATCH", path, body, PATCH | {"Upload-Offset": str(offset)} | (headers or {}))


def offset_of(server, path):
    reply = server.request("HEAD", path, None, TUS)
    assert reply.status == 200
    return int(reply.headers["Upload-Offset"])


def open_request(server, method, path, headers, length):
    """A socket on which the head of a request has been sent."""
    lines = [f"{method} {path} HTTP/1.1", f"Host: 127.0.0.1:{server.port}", f"Content-Length: {length}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    connection = server.socket()
    connection.sendall(("\r\n".join(lines) + "\r\n\r\n").encode())
    return connection


def temp_folder(server):
    """Where its Assemblies' files lie, or in a cluster its jobs'."""
    scratch = server.data / "media/scratch"
    return (scratch if scratch.exists() else scratch.parent) / "temp"


def encoders_of(server):
    """Under twins.py, those of both nodes."""
    nodes = [server, getattr(server, "twin", None)]
    return [each for node in nodes if node for each in children_of(node.process.pid)]


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]
