"""/http/import, and the addresses that the server may reach. Every address here is a mock's, on loopback."""

import pytest
from assemblies import KEEP, content, create, ended, quadrants, results, run, saved, status_of
from harness import wait_until

PHOTO = saved(quadrants())


def importing(url, **parameters):
    return {"in": {"robot": "/http/import", "url": url} | parameters}


def test_urls_names_and_headers(media_server, site):
    web = site(lambda _: (200, PHOTO))
    urls = [f"{web.url}/gro%C3%9F.png?v=1", f"{web.url}/b"]
    steps = importing("|".join(urls), headers=["X-Token: t"]) | {"small": {"robot": "/image/resize", "use": "in"}}
    made = results(media_server, steps)["small"]
    assert sorted((each["import_url"], each["name"]) for each in made) == [(urls[1], "b.png"), (urls[0], "groß.png")]
    assert [request.headers["X-Token"] for request in web.requests] == ["t", "t"]
    for url, more in ((urls, {}), (",".join(urls), {"url_delimiter": ","})):
        named = results(media_server, importing(url, force_name=["x.png", "y.png"], **more))["in"]
        assert sorted((each["name"], content(media_server, each)) for each in named) == [
            ("x.png", PHOTO),
            ("y.png", PHOTO),
        ]


def test_a_range(media_server, site):
    web = site(lambda _: (206, b"234", {"Content-Range": "bytes 2-4/9"}))
    assert content(media_server, results(media_server, importing(web.url, range="2-4"))["in"][0]) == b"234"
    assert web.requests[0].headers["Range"] == "bytes=2-4"


@pytest.mark.parametrize(
    ("answer", "parameters", "code", "requests"),
    [
        (404, {}, "HTTP_IMPORT_NOT_FOUND", 1),
        (403, {}, "HTTP_IMPORT_ACCESS_DENIED", 1),
        (503, {"fail_fast": True}, "HTTP_IMPORT_FAILURE", 1),
        ((302, b"", {"Location": "/again"}), {}, "HTTP_IMPORT_FAILURE", 6),
        ((302, b"", {"Location": "file:///no/such/file"}), {}, "HTTP_IMPORT_FAILURE", 1),
        ((200, b"12345"), {"max_file_size": 4}, "MAX_SIZE_EXCEEDED", 1),
        (404, {"ignore_errors": ["import"]}, None, 1),
    ],
)
def test_failures(media_server, site, answer, parameters, code, requests):
    web = site(lambda _: answer)
    status = run(media_server, importing(f"{web.url}/a?token=hush", **parameters))
    assert (status.get("error"), len(web.requests)) == (code, requests)
    assert "hush" not in status["message"]


def test_a_passing_failure_is_tried_again_from_the_start(media_server, site):
    answers = [503, (200, PHOTO[:100], {"Content-Length": len(PHOTO), "Connection": "close"}), (200, PHOTO)]
    (result,) = results(media_server, importing(site(lambda _: answers.pop(0)).url))["in"]
    assert content(media_server, result) == PHOTO


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_however_it_is_written(serve, site, host):
    server, web = serve(), site(lambda _: (200, PHOTO))
    url = f"http://{host}:{web.port}"
    marked = {"s": {"robot": "/image/resize", "watermark_url": url}}
    stored = {"s": {"robot": "/s3/store", "host": url, "bucket": "b", "key": "k", "secret": "s", "no_vhost": True}}
    for steps in (importing(url), marked, stored):
        assert "allow_hosts" in run(server, steps, ("a.png", PHOTO))["message"]
    reply = create(server, {"steps": KEEP, "notify_url": url}).json()
    if reply.get("error") != "ASSEMBLY_INVALID_NOTIFY_URL":
        assert "allow_hosts" in wait_until(lambda: status_of(server, ended(server, reply))["notify_error"])
    assert not web.requests


def test_each_redirect_is_checked_and_takes_no_headers_along(media_server, site):
    barred, allowed = site(lambda _: (200, PHOTO), "127.0.0.2"), site(lambda _: (200, PHOTO))

    def by_way_of_a_redirect(target):
        return run(media_server, importing(site(lambda _: (302, b"", {"Location": target.url})).url, headers=["A: b"]))

    assert (by_way_of_a_redirect(barred)["error"], barred.requests) == ("HTTP_IMPORT_ACCESS_DENIED", [])
    assert by_way_of_a_redirect(allowed)["ok"] == "ASSEMBLY_COMPLETED"
    assert "A" not in allowed.requests[0].headers


def test_a_field_cannot_add_a_header(media_server, site):
    web = site(lambda _: 200)
    status = run(media_server, importing(web.url, headers=["A: ${fields.a}"]), fields={"a": "b\r\nC: d"})
    assert (status["error"], web.requests) == ("HTTP_IMPORT_VALIDATION", [])


def test_a_field_cannot_add_a_url_or_bring_out_a_password(media_server, site):
    web, other = site(lambda _: (200, PHOTO)), site(lambda _: (200, PHOTO))
    steps = importing(f"http://me:hush@127.0.0.1:{web.port}/${{fields.f}}", headers=["A: b"])
    run(media_server, steps, fields={"f": f"a|{other.url}/b"})
    assert (len(web.requests), other.requests) == (1, [])
    assert "hush" not in str(run(media_server, steps, fields={"f": "a\nb"}))
