"""What uploaders share, and uploads that move from one to another."""

import random

from assemblies import (
    FORM,
    KEEP,
    PATCH,
    call,
    content,
    create,
    ended,
    expect_uploads,
    fields_of,
    file_part,
    offset_of,
    open_request,
    parts_of,
    patch,
    path_of,
    quadrants,
    run,
    saved,
    status_of,
    upload_path,
)
from backends import BUCKET
from farm import SHORT_LEASE, frozen
from harness import wait_until

from bench.harness.minio import SECRET

MIB = 1 << 20


def stored(node, status):
    (result,) = ended(node, status)["results"][":original"]
    return result


def test_an_upload_goes_on_at_another_node_when_its_own_dies(farm):
    farm.media["lease"] = SHORT_LEASE
    doomed, heir, body = farm.node("serve"), farm.node(), random.Random(1).randbytes(24 * MIB)
    status = expect_uploads(doomed, KEEP)
    path = upload_path(doomed, status, len(body))
    assert patch(doomed, path, 0, body[:MIB]).status == 204
    with open_request(doomed, "PATCH", path, PATCH | {"Upload-Offset": str(MIB)}, len(body) - MIB) as connection:
        connection.sendall(body[MIB : 20 * MIB])
        wait_until(lambda: status_of(heir, status)["bytes_received"] == 20 * MIB)
        doomed.kill()
    offset = offset_of(heir, path)
    assert 17 * MIB <= offset <= 20 * MIB
    assert patch(heir, path, offset, body[offset:]).status == 204
    assert content(heir, stored(heir, status)) == body


def test_a_node_that_wakes_after_its_upload_has_moved_changes_nothing(farm):
    farm.media["lease"] = SHORT_LEASE
    sleeper, heir = farm.node("serve"), farm.node()
    status = expect_uploads(sleeper, KEEP)
    path = upload_path(sleeper, status, 3000)
    with open_request(sleeper, "PATCH", path, PATCH | {"Upload-Offset": "0"}, 3000) as connection:
        connection.sendall(b"x" * 1000)
        wait_until(lambda: status_of(heir, status)["bytes_received"] == 1000)
        with frozen(sleeper):
            # Frozen within a transaction, it holds the row for the database's time-out.
            wait_until(lambda: patch(heir, path, 0, b"a" * 2000).status == 204)
            connection.sendall(b"x" * 2000)
        assert connection.recv(12) == b"HTTP/1.1 409"
    assert patch(sleeper, path, offset_of(sleeper, path), b"b" * 1000).status == 204
    assert content(heir, stored(heir, status)) == b"a" * 2000 + b"b" * 1000


def test_patches_of_any_size_on_any_node_make_one_file(farm):
    nodes, chance = [farm.node(), farm.node()], random.Random(2)
    parts = [chance.randbytes(chance.choice([1, 63, 5000, 200_000, 700_000])) for _ in range(40)]
    body, status = b"".join(parts), expect_uploads(nodes[0], KEEP)
    path, offset = upload_path(nodes[1], status, len(body)), 0
    for part in parts:
        offset = int(patch(chance.choice(nodes), path, offset, part).headers["Upload-Offset"])
    result = stored(nodes[0], status)
    assert content(nodes[1], result) == body
    for _ in range(20):
        first, last = sorted(chance.sample(range(len(body)), 2))
        reply = chance.choice(nodes).get(path_of(result["url"]), {"Range": f"bytes={first}-{last}"})
        assert reply.body == body[first : last + 1]
    assert int(farm.rows("SELECT count(DISTINCT object) FROM media_pieces")[0][0]) <= len(body) / (256 << 10) + 1


def test_a_form_whose_node_dies_is_aborted_and_leaves_nothing(farm):
    farm.media |= {"lease": SHORT_LEASE, "keep_files": "1s"}
    doomed, heir = farm.node("serve"), farm.node()
    files = file_part(("a.txt", b"a" * 999)) + file_part(("b.txt", b"b" * 999))[:500]
    params = parts_of(fields_of({"steps": {":original": {"robot": "/upload/handle"}}}))
    with (
        open_request(doomed, "POST", "/media/assemblies", FORM, MIB) as begun,
        open_request(doomed, "POST", "/media/assemblies", FORM, MIB) as without_params,
    ):
        begun.sendall(params + files)
        without_params.sendall(files)
        wait_until(lambda: len(farm.objects()) == 2)
        doomed.kill()
    wait_until(lambda: call(heir, "GET", "/assemblies", {"type": "request_aborted"}).ok()["count"] == 1)
    wait_until(lambda: not farm.objects() and farm.rows("SELECT count(*) FROM media_assemblies") == [["1"]])


def test_expiry_empties_the_bucket_of_all_but_stored_files(farm):
    farm.media |= {"keep_files": "1s", "keep_status": "2s"}
    first, second, photo = farm.node("serve"), farm.node(), saved(quadrants())
    status = run(first, KEEP | {"small": {"robot": "/image/resize", "width": 40}}, ("a.png", photo))
    (kept,) = status["results"][":original"]
    first.kill()
    wait_until(lambda: second.get(path_of(status["assembly_url"])).status == 404)
    wait_until(lambda: len(farm.objects()) == 1)
    assert content(second, kept) == photo
    call(second, "DELETE", path_of(kept["url"]).removeprefix("/media")).ok()
    wait_until(lambda: not farm.objects())


def test_another_node_goes_on_with_a_notification(farm, site):
    farm.media["lease"] = SHORT_LEASE
    doomed, receiver = farm.node(), site(lambda _: 500)
    status = create(doomed, {"steps": KEEP, "notify_url": receiver.url}, ("a.txt", b"a")).ok()
    wait_until(lambda: receiver.requests)
    doomed.kill()
    receiver.answer = lambda _: 200
    heir = farm.node("serve")
    wait_until(lambda: status_of(heir, status)["notify_status"] == "successful")


def test_an_encoder_uses_templates_and_credentials_that_postgres_cannot_read(farm, minio):
    first, second, _ = farm.node("serve"), farm.node("serve"), farm.node("encoder")
    login = minio.bucket("exports")
    call(first, "POST", "/template_credentials", {"name": "c", "type": "s3", "content": login}).ok()
    steps = {
        "named": {"robot": "/s3/store", "credentials": "c", "path": "named.txt"},
        "inline": {"robot": "/s3/store", "path": "inline.txt"} | login,
    }
    call(first, "POST", "/templates", {"name": "t", "template": {"steps": steps}}).ok()
    assert ended(first, create(second, {"template_id": "t"}, ("a.txt", b"words")).ok())["ok"] == "ASSEMBLY_COMPLETED"
    assert [minio.curl(f"/exports/{name}.txt") for name in steps] == [b"words"] * 2
    create(second, {"template_id": "t"}, fields={"tus_num_expected_upload_files": "1"}).ok()
    for table in ("shelves", "assemblies", "entries", "keys"):
        rows = farm.rows(f"SELECT * FROM media_{table}")
        assert rows
        assert SECRET not in str(rows)
    assert len(minio.keys(BUCKET, farm.section["s3"]["prefix"] + "keys/")) == 1
    call(second, "DELETE", "/templates/t").ok()
    assert create(first, {"template_id": "t"}).status == 404
