"""Files that Manx keeps and serves."""

import pytest
from assemblies import ACCOUNTS, KEEP, call, content, path_of, quadrants, results, run, saved, status_of
from harness import wait_until

PHOTO = saved(quadrants())
NAMES = ["groß.jpg", "a?b.jpg", "a  b.jpg", "dt=2024-05-22/a.jpg", "100%.jpg", "a#b;c.jpg"]


def kept(server, file, **options):
    return results(server, KEEP, file, **options)[":original"][0]


@pytest.mark.parametrize("name", NAMES)
def test_any_name_is_stored_and_served(media_server, name):
    result = kept(media_server, (name, PHOTO))
    assert (result["name"], content(media_server, result)) == (name, PHOTO)


def test_a_name_never_becomes_a_path(serve, tmp_path):
    server = serve()
    for name in ("../../../escaped.png", "..", f"{tmp_path}/escaped.png", "..\\\\escaped.png", "x" * 999 + ".png"):
        result = kept(server, (name, PHOTO))
        assert ".." not in result["name"]
        assert content(server, result) == PHOTO
    assert not list(tmp_path.rglob("*.png"))
    key = path_of(run(server, {":original": {"robot": "/upload/handle"}}, ("a", b"x"))["uploads"][0]["url"]).split("/")[
        3
    ]
    for path in (f"files/{key}/journal/a", f"files/{key}/..%2F..%2Fkey/a", "stored/..%2Fkey/a"):
        assert server.get(f"/media/{path}").status == 404


def test_ranges_and_tags(media_server):
    path, size = path_of(kept(media_server, ("a.png", PHOTO))["url"]), len(PHOTO)
    whole = media_server.get(path)
    assert (whole.headers["Content-Type"], whole.headers["Accept-Ranges"]) == ("image/png", "bytes")
    for asked, first, last in (
        ("0-9", 0, 9),
        ("100-", 100, size - 1),
        ("-5", size - 5, size - 1),
        ("9-99999", 9, size - 1),
    ):
        reply = media_server.get(path, {"Range": f"bytes={asked}", "If-Range": whole.headers["ETag"]})
        assert (reply.status, reply.body) == (206, PHOTO[first : last + 1])
        assert reply.headers["Content-Range"] == f"bytes {first}-{last}/{size}"
    assert media_server.get(path, {"Range": f"bytes={size}-"}).status == 416
    assert media_server.get(path, {"Range": "bytes=0-9", "If-Range": '"old"'}).body == PHOTO
    assert media_server.get(path, {"If-None-Match": whole.headers["ETag"]}).status == 304
    head = media_server.request("HEAD", path)
    assert (head.headers["Content-Length"], head.body) == (str(size), b"")


@pytest.mark.parametrize(
    "file", [("a.html", b"<html><script>1</script>"), ("a.png", b'<svg xmlns="http://www.w3.org/2000/svg"/>')]
)
def test_nothing_is_served_as_active_content(media_server, file):
    headers = media_server.get(path_of(kept(media_server, file)["url"])).headers
    assert (headers["Content-Type"], headers["Content-Disposition"]) == ("application/octet-stream", "attachment")
    assert (headers["X-Content-Type-Options"], headers["Content-Security-Policy"]) == ("nosniff", "sandbox")


def test_a_files_url_does_not_give_away_its_assembly(media_server):
    status = run(media_server, {"s": {"robot": "/image/resize"}}, ("a.png", PHOTO))
    assert status["assembly_id"] not in status["results"]["s"][0]["url"]


def test_temporary_files_expire_and_stored_ones_wait_to_be_deleted(serve):
    server = serve(ACCOUNTS + "  keep_files: 1s\n")
    status = run(server, KEEP | {"s": {"robot": "/image/resize"}}, ("a.png", PHOTO), account="ann")
    (temporary,), (stored,) = status["results"]["s"], status["results"][":original"]
    wait_until(lambda: server.get(path_of(temporary["url"])).status == 404)
    assert status_of(server, status)["ok"] == "ASSEMBLY_COMPLETED"
    replay = call(server, "POST", f"/assemblies/{status['assembly_id']}/replay", account="ann")
    assert "expired" in replay.json()["message"]
    server.config += "  keep_status: 1s\n"
    server.restart()
    wait_until(lambda: server.get(path_of(status["assembly_url"])).status == 404)
    assert content(server, stored) == PHOTO
    path = path_of(stored["url"]).removeprefix("/media")
    assert [call(server, "DELETE", path, account=who).status for who in (None, "bob", "ann", "ann")] == [
        401,
        403,
        200,
        404,
    ]
    assert server.get(path_of(stored["url"])).status == 404
