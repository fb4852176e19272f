"""S3 as Amazon answers it, on a mock. tests/cluster/test_minio.py has a real server judge the signatures."""

import re

import pytest
from assemblies import LOOPBACK, results, run

FILE = ("a b.txt", b"words")
LOGIN = {"key": "k", "secret": "s"}


class Amazon:
    """Has an endpoint for each region, at REGION.localhost, and every bucket in `region`."""

    def __init__(self, site, serve, region, redirect_tells="header"):
        self.region, self.redirect_tells = region, redirect_tells
        self.site = site(self.answer)
        self.server = serve(LOOPBACK + f"  s3_host: 'http://{{region}}.localhost:{self.site.port}'\n")

    def answer(self, request):
        signed_for = re.search(r"/\d{8}/([^/]+)/s3/", request.headers["Authorization"])[1]
        assert request.headers["Host"].split(".")[1] == signed_for
        if signed_for == self.region:
            return 200
        if self.redirect_tells == "xml":
            return (
                400,
                f"<Error><Code>AuthorizationHeaderMalformed</Code><Region>{self.region}</Region></Error>".encode(),
            )
        tells = self.redirect_tells == "header" or request.method == "HEAD"
        headers = {"x-amz-bucket-region": self.region} if tells else {}
        return 301, b"<Error><Code>PermanentRedirect</Code></Error>", headers

    def store(self, bucket, **parameters):
        """Gives each request as "METHOD REGION"."""
        self.site.requests.clear()
        (result,) = results(self.server, {"s": {"robot": "/s3/store", "bucket": bucket} | LOGIN | parameters}, FILE)[
            ":original"
        ]
        assert result["url"] == f"http://{bucket}.{self.region}.localhost:{self.site.port}{self.site.requests[-1].path}"
        assert self.site.requests[-1].body == FILE[1]
        return [f"{request.method} {request.headers['Host'].split('.')[1]}" for request in self.site.requests]


def test_a_bucket_named_after_its_region_costs_no_extra_request(site, serve):
    amazon = Amazon(site, serve, "ap-southeast-2")
    assert amazon.store("photos-ap-southeast-2-prod") == ["PUT ap-southeast-2"]
    assert amazon.store("photos-eu-west-1", bucket_region="ap-southeast-2") == ["PUT ap-southeast-2"]


@pytest.mark.embedded("each node learns regions and keeps connections for itself")
@pytest.mark.parametrize(("tells", "extra"), [("header", []), ("xml", []), ("nothing", ["HEAD us-east-1"])])
def test_a_wrong_guess_corrects_itself_and_is_remembered(site, serve, tells, extra):
    amazon = Amazon(site, serve, "eu-north-1", tells)
    assert amazon.store("photos") == ["PUT us-east-1", *extra, "PUT eu-north-1"]
    assert amazon.store("photos") == ["PUT eu-north-1"]
    for bucket, parameters in (("moved-from-us-west-2", {}), ("mistaken", {"bucket_region": "us-west-2"})):
        assert amazon.store(bucket, **parameters)[0] == "PUT us-west-2"
        assert amazon.store(bucket, **parameters) == ["PUT eu-north-1"]


def storing(web, **parameters):
    return {"s": {"robot": "/s3/store", "bucket": "b", "host": web.url} | LOGIN | parameters}


@pytest.mark.embedded("each node learns regions and keeps connections for itself")
def test_defaults_retries_and_kept_connections(serve, site):
    answers = [503, 500]
    server, web = serve(LOOPBACK + "  transfers: 1\n"), site(lambda _: answers.pop(0) if answers else 200)
    results(server, storing(web), FILE)
    last = web.requests[-1]
    assert re.fullmatch(r"/b/[0-9a-f]{2}/[0-9a-f]{30}/a-b\.txt", last.path)
    assert (last.headers["x-amz-acl"], last.headers["Content-Type"], last.body) == (
        "public-read",
        "text/plain",
        FILE[1],
    )
    steps = storing(
        web, acl="bucket-default", session_token="t", url_prefix="https://cdn.example/", path="x/${file.name}"
    )
    assert results(server, steps, FILE)[":original"][0]["url"] == "https://cdn.example/x/a%20b.txt"
    assert (web.requests[-1].headers["x-amz-acl"], web.requests[-1].headers["x-amz-security-token"]) == (None, "t")
    assert (len(web.requests), len({request.client_port for request in web.requests})) == (4, 1)


def test_an_originals_results_share_a_prefix(media_server, site):
    web = site(lambda _: 200)
    steps = storing(web, use=[":original", "tar"], path="${unique_original_prefix}/${file.ext}")
    results(media_server, steps | {"tar": {"robot": "/file/compress"}}, FILE, FILE)
    assert (len({each.path for each in web.requests}), len({each.path[:-4] for each in web.requests})) == (4, 2)


def test_a_failed_multipart_upload_is_aborted(media_server, site):
    def answer(request):
        if "uploads" in request.query:
            return 200, b"<R><UploadId>u/1</UploadId></R>"
        return 403 if request.query.get("partNumber") == "2" else 200

    web = site(answer)
    assert run(media_server, storing(web), ("big", bytes(17 << 20)))["error"] == "S3_STORE_ACCESS_DENIED"
    assert [request.method for request in web.requests] == ["POST", "PUT", "PUT", "DELETE"]
    assert web.requests[-1].query == {"uploadId": "u/1"}


def test_a_field_cannot_lead_a_key_out_of_its_bucket(media_server, site):
    web = site(lambda _: 200)
    status = run(media_server, storing(web, path="up/${fields.to}"), FILE, fields={"to": "../../other/a"})
    assert (status["error"], web.requests) == ("S3_STORE_VALIDATION", [])
