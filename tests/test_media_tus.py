"""Resumable uploads, on the wire."""

import base64
import hashlib
import random

import pytest
from assemblies import (
    FORM,
    FORM_END,
    KEEP,
    PATCH,
    TUS,
    begin_upload,
    content,
    ended,
    expect_uploads,
    fields_of,
    offset_of,
    open_request,
    part,
    parts_of,
    patch,
    status_of,
    temp_folder,
    upload_path,
)
from harness import wait_until

BYTES = random.Random(1).randbytes(5000)


def assert_arrived(server, status, expected=BYTES):
    status = ended(server, status)
    assert status["ok"] == "ASSEMBLY_COMPLETED"
    assert [content(server, upload) for upload in status["uploads"]] == [expected]


def stalled_patch(server, status, path):
    connection = open_request(server, "PATCH", path, PATCH | {"Upload-Offset": "0"}, len(BYTES))
    connection.sendall(BYTES[:1000])
    wait_until(lambda: status_of(server, status)["bytes_received"] == 1000)
    return connection


def test_an_empty_upload_is_finished_on_creation(media_server):
    status = expect_uploads(media_server, KEEP)
    upload_path(media_server, status, 0)
    assert_arrived(media_server, status, b"")


def test_a_cut_patch_keeps_its_bytes(media_server):
    status = expect_uploads(media_server, KEEP)
    path = upload_path(media_server, status, 5000)
    with open_request(media_server, "PATCH", path, PATCH | {"Upload-Offset": "0"}, 5000) as connection:
        connection.sendall(BYTES[:1000])
    wait_until(lambda: status_of(media_server, status)["bytes_received"] == 1000)
    assert offset_of(media_server, path) == 1000
    assert patch(media_server, path, 1000, BYTES[1000:]).headers["Upload-Offset"] == "5000"
    assert_arrived(media_server, status)
    assert offset_of(media_server, path) == 5000


@pytest.mark.parametrize("asks_first", [True, False])
def test_a_new_patch_takes_over_from_one_that_hangs(media_server, asks_first):
    status = expect_uploads(media_server, KEEP)
    path = upload_path(media_server, status, 5000)
    with stalled_patch(media_server, status, path) as stalled:
        assert not asks_first or offset_of(media_server, path) == 1000
        assert patch(media_server, path, 1000, BYTES[1000:3000]).status == 204
        assert stalled.recv(12) == b"HTTP/1.1 409"
        stalled.sendall(bytes(4000))
    patch(media_server, path, 3000, BYTES[3000:])
    assert_arrived(media_server, status)


def test_a_deferred_length_may_come_with_an_empty_chunked_patch(media_server):
    status = expect_uploads(media_server, KEEP)
    path = upload_path(media_server, status, None)
    patch(media_server, path, 0, BYTES)
    assert media_server.request("HEAD", path, None, TUS).headers["Upload-Defer-Length"] == "1"
    assert patch(media_server, path, 5000, iter(()), {"Upload-Length": "5000"}).status == 204
    assert_arrived(media_server, status)


def test_wrong_requests_change_nothing(media_server):
    status = expect_uploads(media_server, KEEP)
    path = upload_path(media_server, status, 5000)
    checksum = {"Upload-Checksum": f"sha1 {base64.b64encode(hashlib.sha1(BYTES).digest()).decode()}"}
    assert patch(media_server, path, 1, BYTES).status == 409
    assert patch(media_server, path, 0, BYTES, {"Tus-Resumable": "0.2.2"}).status == 412
    assert patch(media_server, path, 0, BYTES, {"Content-Type": "text/plain"}).status == 415
    assert patch(media_server, path, 0, bytes(5000), checksum).status == 460
    assert patch(media_server, path, 0, BYTES + b"x", checksum).status == 413
    assert patch(media_server, path[:-1], 0, BYTES).status == 404
    assert begin_upload(media_server, status | {"assembly_ssl_url": "/assemblies/none"}, 1).status == 404
    assert patch(media_server, path, 0, BYTES, checksum).status == 204
    assert_arrived(media_server, status)
    assert begin_upload(media_server, status, 1).status == 410


def test_a_terminated_upload_can_be_replaced(media_server):
    status = expect_uploads(media_server, KEEP)
    path = upload_path(media_server, status, 5000)
    assert media_server.request("DELETE", path, None, TUS).status == 204
    assert media_server.request("HEAD", path, None, TUS).status == 404
    patch(media_server, upload_path(media_server, status, 5000), 0, BYTES)
    assert_arrived(media_server, status)


def test_options_lists_the_extensions(media_server):
    headers = media_server.request("OPTIONS", "/media/resumable/files/").headers
    assert (headers["Tus-Version"], "creation-defer-length" in headers["Tus-Extension"]) == ("1.0.0", True)


def test_an_upload_goes_on_after_a_kill(serve):
    server = serve()
    status = expect_uploads(server, KEEP)
    path = upload_path(server, status, 5000, "groß.bin")
    patch(server, path, 0, BYTES[:2000])
    server.kill()
    (upload,) = status_of(server.start(), status)["tus_uploads"]
    assert (upload["filename"], upload["offset"], upload["finished"]) == ("groß.bin", 2000, False)
    patch(server, path, offset_of(server, path), BYTES[2000:])
    assert_arrived(server, status)


@pytest.mark.parametrize("way", ["tus", "form"])
@pytest.mark.unsanitized("ASan holds freed memory back")
def test_two_gigabytes_pass_through_flat_memory(serve, way):
    server, piece, count = serve("media: {keep_files: 1s}"), random.Random(2).randbytes(1 << 20), 2048
    if hasattr(server, "twin"):
        count = (
            256  # Each byte goes to MinIO and back. This is still many pieces, and far more than the memory allowed.
        )
    steps, md5 = {":original": {"robot": "/upload/handle"}}, hashlib.md5()

    def pieces():
        for _ in range(count):
            md5.update(piece)
            yield piece

    def peak_mib():
        with open(f"/proc/{server.process.pid}/status") as lines:
            return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024

    before = peak_mib()
    if way == "tus":
        status = expect_uploads(server, steps)
        assert patch(server, upload_path(server, status, count << 20), 0, pieces()).status == 204
    else:
        head = parts_of(fields_of({"steps": steps})) + part("file", b"", "big.bin")[:-2]
        body = (each for group in ([head], pieces(), [b"\r\n" + FORM_END]) for each in group)
        status = server.post("/media/assemblies", body, FORM).ok()
    (upload,) = ended(server, status)["uploads"]
    assert (upload["size"], upload["md5hash"]) == (count << 20, md5.hexdigest())
    assert peak_mib() - before < 32
    wait_until(lambda: not any(temp_folder(server).iterdir()))


def test_only_a_terminated_upload_that_nothing_replaces_is_given_up(media_server):
    replaced, forgone = (expect_uploads(media_server, KEEP, 2) for _ in range(2))
    for status in (replaced, forgone):
        media_server.request("DELETE", upload_path(media_server, status, 5000), None, TUS)
    patch(media_server, upload_path(media_server, replaced, 5000), 0, BYTES)
    wait_until(lambda: status_of(media_server, forgone)["warnings"])
    assert [status_of(media_server, each)["expected_tus_uploads"] for each in (replaced, forgone)] == [2, 1]


def test_an_upload_that_starts_afresh_counts_once(media_server):
    status = expect_uploads(media_server, KEEP, auth={"max_size": 6000})
    patch(media_server, upload_path(media_server, status, 5000, "a"), 0, BYTES[:4])
    patch(media_server, upload_path(media_server, status, 5000, "a"), 0, BYTES)
    assert_arrived(media_server, status)
