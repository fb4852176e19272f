"""Helpers for the tests of search on a real OpenSearch."""

import json

import feed_app
import requests
from access_model import bulk, change, protected
from mock_site import Site
from search_reads import grant, user

ANN = user("ann")
FIELDS = {"body": {"type": "text"}, "tag": {"type": "keyword"}, "n": {"type": "integer"}}


class Proxy:
    """Stands between Manx and OpenSearch. `before` may change a search's JSON, and `after` its answer's."""

    def __init__(self, url, tls=None):
        self.url = url
        self.before = self.after = lambda value: value
        self.site = Site(self.answer, tls=tls)

    def answer(self, request):
        is_search = request.path.endswith("/_search")
        body = json.dumps(self.before(json.loads(request.body))) if is_search else request.body
        headers = {"Content-Type": "application/json"}
        reply = requests.request(
            request.method, self.url + request.path, params=request.query, data=body, headers=headers
        )
        return reply.status_code, json.dumps(self.after(reply.json())).encode() if is_search else reply.content

    def searches(self):
        return [request for request in self.site.requests if request.path.endswith("/_search")]


def create(server, name="docs", fields=FIELDS, **settings):
    server.request("PUT", f"/search/{name}", protected(fields, scoring="global") | {"settings": settings}).ok()


def two_folders(server, **settings):
    create(server, **settings)
    bulk(server, "docs", [(f"{folder}{n}", {"folder": folder, "n": n}) for folder in "ab" for n in range(6)])
    change(server, grant("user:ann", "a"))
    return server


def with_posts(server):
    return feed_app.fill(server, scoring="global")


def search(server, body=None, headers=ANN, index="docs"):
    return server.post(f"/search/{index}/_search", body or {}, headers)
