"""A feed equals a flag's decision, a search and a ranking, made one after the other."""

import json
import random
import subprocess
import sys

import movielens
import pytest
import yaml
from access_model import bulk, change, protected
from decisions import decide
from feed_app import NOW, config, ids_of, like, post, save_flag, split
from harness import Server, run_manx
from search_reads import NDJSON, grant

GENRES = {"1": ["Comedy", "Drama"], "2": ["Sci-Fi"], "3": ["Action", "Horror", "Romance"], "4": ["Film-Noir"], "5": []}


def by_hand(server, feed, user, ranker, top, query=None):
    """The items that /search and /rank give."""
    clauses = {"must": [query] if query else [], "filter": [feed["filter"]] if "filter" in feed else []}
    search = {"query": {"bool": clauses}, "size": feed["candidates"]} | ({} if query else {"sort": feed["sort"]})
    hits = server.post(f"/search/{feed['index']}/_search", search, {"Manx-User": user}).ok()["hits"]["hits"]
    candidates = {
        key: [hit["_id"] if field == "_id" else hit["_source"][field] for hit in hits]
        for key, field in feed["keys"].items()
    }
    request = {"ranker": ranker, "context": {"userId": user}, "candidates": candidates, "top": top}
    ranked = [(hits[item["index"]], item["score"]) for item in server.post("/rank", request).ok()["items"]]
    return [{"id": hit["_id"], "score": score, "source": hit["_source"]} for hit, score in ranked]


@pytest.fixture(scope="module")
def cinema(tmp_path_factory, shared_data):
    settings = yaml.safe_load(movielens.CONFIG.read_text())
    settings["feeds"]["home"]["ranker_flag"] = "home-ranker"
    with Server(tmp_path_factory.mktemp("cinema"), json.dumps(settings), now=str(movielens.NOW)) as server:
        assert run_manx("ingest", "ratings", shared_data / "movielens/ratings.csv", "--url", server.url).returncode == 0
        server.request(
            "PUT", "/search/movies", protected({"genres": {"type": "keyword"}}, container_field="genres")
        ).ok()
        command = [sys.executable, movielens.CONFIG.with_name("films.py"), shared_data / "movielens/movies.csv"]
        films = subprocess.run(command, capture_output=True, check=True).stdout
        assert not server.post("/search/movies/_bulk?refresh=true", films, NDJSON).ok()["errors"]
        change(server, *(grant(f"user:{user}", genre) for user, genres in GENRES.items() for genre in genres))
        save_flag(server, "home-ranker", "popular", split("popular", "acclaimed", seed="films"))
        yield server, settings["feeds"]["home"]


@pytest.mark.parametrize("query", [None, {"match": {"title": "star"}}, {"match": {"title": "the man of love"}}])
def test_movielens_feeds_equal_the_three_calls(cinema, query):
    server, feed = cinema
    rankers = decide(server, GENRES, "home-ranker")
    assert set(rankers.values()) == {"popular", "acclaimed"}
    pages = {user: server.post("/feeds/home", {"user": user, "query": query, "top": 25}).ok() for user in GENRES}
    for user, page in pages.items():
        assert (page["ranker"], page["items"]) == (rankers[user], by_hand(server, feed, user, rankers[user], 25, query))
    assert (len(pages["2"]["items"]) > 10, pages["5"]["items"]) == (True, [])


def test_a_movielens_revoke_and_a_new_rating_show_in_the_next_feed(cinema):
    server, _ = cinema

    def feed():
        return server.post("/feeds/home", {"user": "6", "ranker": "popular"}).ok()

    change(server, grant("user:6", "Western"), grant("user:6", "Film-Noir"))
    assert any("Film-Noir" not in item["source"]["genres"] for item in feed()["items"])
    change(server, grant("user:6", "Western", "revoke"))
    assert [item for item in feed()["items"] if "Film-Noir" not in item["source"]["genres"]] == []
    last = ids_of(feed())[-1]
    rating = {"userId": 6, "movieId": last, "rating": 5, "timestamp": movielens.NOW - 1}
    server.post("/events/ratings", [rating] * 30).ok()
    assert ids_of(feed())[0] == last


SORTS = [
    [{"created": "desc"}],
    [{"level": "asc"}],
    [{"level": {"order": "desc", "missing": "_first"}}],
    [{"level": {"order": "asc", "mode": "max"}}],
    [{"creator": "asc"}, {"level": "desc"}],
]


@pytest.mark.parametrize("seed", range(10))
def test_random_feeds_equal_the_calls_through_writes_and_revokes(serve, seed):
    rng = random.Random(seed)
    options = {"sort": SORTS[seed % len(SORTS)], "candidates": rng.choice([1, 40, 700, 5000])}
    options |= {"filter": {"terms": {"creator": ["a", "c"]}}} if seed >= len(SORTS) else {}
    server = serve(config(**options), now=NOW)
    feed = json.loads(server.config)["feeds"]["home"]
    fields = {"creator": {"type": "keyword"}, "created": {"type": "date"}, "level": {"type": "long"}}
    server.request("PUT", "/search/posts", protected(fields)).ok()
    folders = [f"f{number}" for number in range(200)]

    def write():
        number = rng.randrange(1, 4000)
        level = rng.choice([None, rng.randrange(-20, 20), [rng.randrange(9), rng.randrange(9)]])
        document = post(number, folder=rng.choice(folders), level=level, created=rng.randrange(500) * 10**9)[1]
        return str(number), None if rng.random() < 0.1 else document

    compared = 0
    for _ in range(6):
        bulk(server, "posts", [write() for _ in range(rng.choice([20, 1500]))] + [post(1, level=1, folder="f0")])
        like(server, rng.randrange(3), *(rng.randrange(1, 4000) for _ in range(300)))
        for user, count in enumerate([1, 30, 200]):
            ops = [grant(f"user:{user}", name, rng.choice(["grant", "revoke"])) for name in rng.sample(folders, count)]
            change(server, *ops)
            ranker = rng.choice(["popular", "personal"])
            items = server.post("/feeds/home", {"user": user, "ranker": ranker, "top": 5000}).ok()["items"]
            assert items == by_hand(server, feed, str(user), ranker, 5000)
            compared += len(items)
    assert compared >= 10
