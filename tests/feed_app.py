"""A small app of posts, for the tests of feeds."""

import json

from access_model import bulk, change, protected
from search_reads import grant

NOW = "2025-06-01T00:00:00Z"
NOW_SECONDS = 1748736000
FIELDS = {"title": {"type": "text"}, "creator": {"type": "keyword"}, "created": {"type": "date"}}
SECTIONS = {
    "streams": {"likes": {"fields": {"userId": "int", "postId": "int", "creatorId": "string"}}},
    "views": {
        "post": {"stream": "likes", "key": ["postId"], "features": {"likes": {"agg": "count", "windows": ["1d"]}}},
        "user": {
            "stream": "likes",
            "key": ["userId"],
            "features": {
                "likes": {"agg": "count", "windows": ["1d"]},
                "liked": {"agg": "last_n", "of": "postId", "n": 50, "windows": ["all"]},
            },
        },
        "affinity": {
            "stream": "likes",
            "key": ["userId", "creatorId"],
            "features": {"likes": {"agg": "count", "windows": ["1d"]}},
        },
    },
    "rankers": {
        "popular": {"score": "post.likes_1d"},
        "personal": {"score": "affinity.likes_1d"},
        "fresh": {"score": "-age(doc.created)"},
        "relevant": {"score": "search.score * coalesce(context.boost, 1)"},
    },
}
HOME = {
    "index": "posts",
    "keys": {"postId": "_id", "creatorId": "creator"},
    "user_key": "userId",
    "sort": [{"created": "desc"}],
    "ranker": "popular",
}


def config(sections=None, **feed):
    """A key of the feed that is None is left out. Each of `sections` adds to the section of its name."""
    home = {key: value for key, value in (HOME | feed).items() if value is not None}
    added = {name: SECTIONS.get(name, {}) | entries for name, entries in (sections or {}).items()}
    return json.dumps(SECTIONS | {"feeds": {"home": home}} | added, indent=1)


def post(number, **fields):
    """A higher number is newer. Every tenth is in `private`."""
    return str(number), {
        "title": f"post {number}",
        "creator": "abc"[number % 3],
        "created": (NOW_SECONDS - 3600 * (100 - number)) * 1000,
        "folder": "public" if number % 10 else "private",
    } | fields


def fill(server, headers=None, **manx):
    """Posts 1 to 30. Only user 7 sees the private ones."""
    server.request("PUT", "/search/posts", protected(FIELDS, **manx), headers).ok()
    bulk(server, "posts", [post(number) for number in range(1, 31)], headers)
    change(server, grant("everyone", "public"), grant("user:7", "private"), headers=headers)
    return server


def like(server, user, *posts, headers=None):
    events = [{"userId": user, "postId": number, "creatorId": "abc"[number % 3]} for number in posts]
    server.post("/events/likes", events, headers).ok()


def ask(server, user="7", headers=None, **body):
    return server.post("/feeds/home", body if user is None else {"user": user, **body}, headers)


def ids_of(page):
    return [int(item["id"]) for item in page["items"]]


def shown(server, user="7", headers=None, **body):
    return ids_of(ask(server, user, headers, **body).ok())


def save_flag(server, key, default, *rules, headers=None):
    flag = {"defaultValue": default, "rules": list(rules)}
    return server.request("PUT", f"/experiments/admin/flags/{key}", flag, headers).ok()


def split(*values, **rule):
    return {"key": "ranker-test", "variations": list(values), "meta": [{"key": str(each)} for each in values]} | rule


def exposed(server):
    return server.get("/experiments/admin/results/ranker-test").ok()["units"]


def logged(server, stream="impressions"):
    return server.get(f"/admin/log/{stream}?format=json").ok()["events"]
