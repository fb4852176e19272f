"""/s3/store and /s3/import against a real MinIO that enforces its region."""

import hashlib
import random
from urllib.parse import quote

import pytest
import requests
from assemblies import LOOPBACK, call, content, results, run

from bench.harness.minio import REGION

CORRECTIONS = "manx_media_s3_region_corrections_total"
NAMES = ["groß.jpg", "a?b.jpg", "a  b.jpg", "dt=2024-05-22/a.jpg", "a+b&[c]%20~*.jpg"]


def store(server, login, *files, **parameters):
    step = {"robot": "/s3/store", "path": "open/${file.name}"} | login | parameters
    return results(server, {"s": step}, *files)[":original"]


def test_any_key_is_stored_and_imported(serve, minio):
    server, login = serve(LOOPBACK), minio.bucket("names")
    for result in store(server, login, *((name, name.encode()) for name in NAMES), sign_urls_for=60):
        assert result["url"] == f"{minio.url}/names/open/{quote(result['name'])}"
        assert (
            requests.get(result["url"]).content == requests.get(result["signed_url"]).content == result["name"].encode()
        )

    def imported(path, **parameters):
        made = results(server, {"s": {"robot": "/s3/import", "path": path} | login | parameters})["s"]
        assert all(content(server, each).decode().endswith(each["name"]) for each in made)
        return sorted(each["original_path"].removeprefix("/open/") + each["name"] for each in made)

    assert imported([f"open/{name}" for name in NAMES]) == imported("/open/", recursive=True) == sorted(NAMES)
    assert imported("open/") == sorted(name for name in NAMES if "/" not in name)
    assert imported("open/dt=2024-05-22/") == ["dt=2024-05-22/a.jpg"]
    assert imported("open/", recursive=True, files_per_page=2, page_number=2) == sorted(NAMES)[2:4]


def test_the_region_comes_from_the_name_or_is_learned_once(serve, minio):
    server, file = serve(LOOPBACK), ("a", b"x")
    store(server, minio.bucket("photos-eu-west-1"), file)
    store(server, minio.bucket("told"), file, bucket_region=REGION)
    assert server.metric(CORRECTIONS) == 0
    for count, login in enumerate((minio.bucket("plain"), minio.bucket("not-in-us-west-2")), 1):
        for _ in range(2):
            store(server, login, file)
            assert server.metric(CORRECTIONS) == count


@pytest.mark.parametrize("size", [0, 3 << 20, (16 << 20) + 1, 40 << 20])
@pytest.mark.parametrize("check", [False, True])
def test_files_of_every_size(serve, minio, size, check):
    server, login = serve(LOOPBACK), minio.bucket(f"size-{size}-{check}".lower())
    bytes = random.Random(size).randbytes(size)
    (result,) = store(server, login, ("big", bytes), check_integrity=check)
    reply = requests.get(result["url"])
    assert (reply.content == bytes, "-" in reply.headers["ETag"]) == (True, size > 16 << 20)
    (back,) = results(server, {"s": {"robot": "/s3/import", "path": "open/big"} | login})["s"]
    assert back["md5hash"] == hashlib.md5(bytes).hexdigest()


def test_headers_tags_and_stored_credentials(serve, minio):
    server = serve(LOOPBACK)
    call(server, "POST", "/template_credentials", {"name": "c", "type": "s3", "content": minio.bucket("extras")}).ok()
    headers = {"x-amz-meta-a": "two  spaces", "x-amz-meta-a-b": "${file.name}", "Cache-Control": "max-age=5"}
    parameters = {"headers": headers, "tags": {"a b": "c/d"}, "acl": "private", "path": "closed", "sign_urls_for": 60}
    (result,) = store(server, {"credentials": "c"}, ("groß.txt", b"words"), **parameters)
    assert requests.get(result["url"]).status_code == 403
    found = requests.get(result["signed_url"]).headers
    assert (found["Content-Type"], found["Cache-Control"]) == ("text/plain", "max-age=5")
    assert (found["x-amz-meta-a"], found["x-amz-meta-a-b"]) == ("two  spaces", "=?UTF-8?B?Z3Jvw58udHh0?=")
    assert b"<Key>a b</Key><Value>c/d</Value>" in minio.curl("/extras/closed?tagging=")


def test_failures_have_their_codes(serve, minio):
    server, login = serve(LOOPBACK), minio.bucket("failures")

    def error(robot, **parameters):
        return run(server, {"s": {"robot": robot, "path": "a"} | login | parameters}, ("a", b"x"))["error"]

    assert error("/s3/store", secret="wrong") == "S3_STORE_ACCESS_DENIED"
    assert error("/s3/store", bucket="missing") == "S3_STORE_FAILURE"
    assert error("/s3/import", secret="wrong") == "S3_IMPORT_ACCESS_DENIED"
    assert error("/s3/import") == "S3_IMPORT_NOT_FOUND"
