"""A user's whole answer equals the answer from an index that holds only that user's documents."""

import json
import os
import random

import pytest
import random_searches
from access_model import Graph, bulk, change, ndjson, protected
from harness import Server
from search_reads import NDJSON, ON_OPENSEARCH, UNRESTRICTED, grant

FIRST_SEED = int(os.environ.get("MANX_FIRST_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("MANX_SEEDS", "3" if ON_OPENSEARCH else "6")))
ROUNDS = 4
SEARCHES = 40
SCORES = ("_score", "max_score") if ON_OPENSEARCH else ()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("privacy")) as started:
        yield started


def without(answer, *keys):
    if isinstance(answer, dict):
        return {key: without(value, *keys) for key, value in answer.items() if key not in keys}
    return [without(each, *keys) for each in answer] if isinstance(answer, list) else answer


def comparable(answer):
    """An index of the user's documents has another name, and has had other writes."""
    return without(answer, "took", "_index", "_scroll_id", "_version", "_seq_no", "_primary_term", *SCORES)


def unscored(search):
    """On OpenSearch hidden documents change scores, so nothing may follow from those."""
    if not ON_OPENSEARCH:
        return search
    sort = [key for key in search.get("sort", []) if key not in ("_score", "_doc")]
    return without(search, "min_score") | {"sort": sort or ["done"]}


def search_each(server, index, searches, headers):
    body = ndjson(line for search in searches for line in ({}, search))
    return server.post(f"/search/{index}/_msearch", body, NDJSON | headers).ok()["responses"]


def scroll_pages(server, index, search, headers):
    pages = [server.post(f"/search/{index}/_search?scroll=1m", search, headers).ok()]
    while pages[-1]["hits"]["hits"]:
        following = {"scroll": "1m", "scroll_id": pages[-1]["_scroll_id"]}
        pages.append(server.post("/search/_search/scroll", following, headers).ok())
    server.request("DELETE", "/search/_search/scroll", {"scroll_id": pages[-1]["_scroll_id"]}, headers)
    return pages


class World:
    """A protected index and a graph that change at random, and what they should hold."""

    def __init__(self, server, seed):
        self.server, self.rng, self.index = server, random.Random(seed), f"world{seed}"
        self.users = [f"{seed}-{name}" for name in ("ann", "bob", "cy")]
        self.containers = [f"{seed}-{letter}" for letter in "bcdfghjklmnp"]
        # The larger ones have postings of several blocks.
        self.ids = [str(number) for number in range(self.rng.choice([40, 300, 1200]))]
        self.graph = Graph()
        self.documents = {}  # In the order of indexing.
        server.request("PUT", f"/search/{self.index}", protected(random_searches.PROPERTIES)).ok()

    def change_graph(self, lists):
        for _ in range(lists):
            changes = [self.graph.random_change(self.rng, self.users, self.containers) for _ in range(3)]
            after = self.graph.after(changes)
            assert self.server.post("/access/changes", {"changes": changes}).status == (200 if after else 400)
            self.graph = after or self.graph

    def change_documents(self):
        """Each bulk makes a segment, and replaces or deletes documents of earlier ones."""
        for _ in range(self.rng.randint(1, 3)):
            writes = []
            for name in self.rng.sample(self.ids, self.rng.randint(1, len(self.ids) // 2)):
                self.documents.pop(name, None)
                if self.rng.random() < 0.85:
                    self.documents[name] = random_searches.document(self.rng, self.containers)
                writes.append((name, self.documents.get(name)))
            bulk(self.server, self.index, writes)
        if self.rng.random() < 0.25:
            self.server.post(f"/search/{self.index}/_forcemerge?max_num_segments={self.rng.randint(1, 2)}").ok()
            self.server.post(f"/search/{self.index}/_refresh").ok()

    def documents_of(self, user):
        allowed = {name for name in self.containers if self.graph.allows(user, name)}

        def folders(document):
            return document["folder"] if isinstance(document["folder"], list) else [document["folder"]]

        return [(name, document) for name, document in self.documents.items() if allowed & set(folders(document))]

    def searches(self):
        return [unscored(random_searches.search(self.rng, self.containers, self.ids)) for _ in range(SEARCHES)]


def compare_with_own_index(world, user, searches):
    """Returns how many searches found something."""
    server, own, as_user = world.server, f"own-{user}", {"Manx-User": user}
    properties = {"folder": {"type": "keyword"}, **random_searches.PROPERTIES}
    server.request("PUT", f"/search/{own}", {"mappings": {"properties": properties}}).ok()
    bulk(server, own, world.documents_of(user))

    answers = search_each(server, world.index, searches, as_user)
    for search, answer, expected in zip(searches, answers, search_each(server, own, searches, {}), strict=True):
        assert answer["status"] == 200, (search, answer)
        assert comparable(answer) == comparable(expected), f"{user}: {json.dumps(search)}"

    query, ids = {"query": world.rng.choice(searches)["query"]}, world.rng.sample(world.ids, 20)
    following = query | {"sort": ["size", "_id"], "search_after": [world.rng.randint(0, 40), ids[0]]}
    paged = unscored(query | {"size": len(world.ids) // 5})

    def other_routes(index, headers):
        return [
            server.post(f"/search/{index}/_count", query, headers).ok(),
            server.post(f"/search/{index}/_search", following, headers).ok(),
            server.post(f"/search/{index}/_mget", {"ids": ids}, headers).ok(),
            server.get(f"/search/{index}/_doc/{ids[0]}", headers).json(),
            scroll_pages(server, index, paged, headers),
        ]

    others = other_routes(world.index, as_user)
    assert comparable(others) == comparable(other_routes(own, {})), f"{user}: {json.dumps(query)}"
    assert "_seq_no" not in json.dumps([answers, others])
    server.request("DELETE", f"/search/{own}").ok()
    return sum(bool(answer["hits"]["hits"]) for answer in answers)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_user_gets_the_answers_of_an_index_of_their_own(server, seed):
    world, fruitful, hiding = World(server, seed), 0, 0
    world.change_graph(8)
    searches = world.searches()
    for number in range(ROUNDS):
        # Half the searches come again, to meet whatever was kept for them before the change.
        searches = world.rng.sample(searches, SEARCHES // 2) + world.searches()[SEARCHES // 2 :]
        if number != 2:
            world.change_documents()
        if number != 1:
            world.change_graph(3)
        if number == 3 and seed % 2:
            server.kill()
            server.start()
        for user in world.users:
            fruitful += compare_with_own_index(world, user, searches)
            hiding += 0 < len(world.documents_of(user)) < len(world.documents)
    assert fruitful > 0 and hiding > 0, "this seed tests nothing"


@pytest.fixture
def two_folders(serve):
    """Ann sees three documents of `docs` and of `cheap`, which scores globally."""
    server = serve()
    for index, manx in (("docs", {}), ("cheap", {"scoring": "global"})):
        server.request("PUT", f"/search/{index}", protected({"body": {"type": "text"}}, **manx)).ok()
        bulk(server, index, [(f"a{n}", {"folder": "a", "body": "red " + "fox " * n}) for n in range(3)])
    change(server, grant("user:ann", "a"), grant("user:bob", "b"))
    return server


def hide_more(server):
    for index in ("docs", "cheap"):
        bulk(server, index, [(f"b{n}", {"folder": "b", "body": "red fort foal"}) for n in range(300)])


ANN = {"Manx-User": "ann"}


def test_hidden_writes_change_no_byte_of_an_answer_but_its_times(two_folders):
    def answers():
        search = {"query": {"match": {"body": "red fox"}}, "profile": True, "version": True}
        found = two_folders.post("/search/docs/_search", search, ANN).ok()
        hidden = two_folders.get("/search/docs/_doc/b1", ANN)
        times = [key for key in keys_of(found) if "time" in key or "nanos" in key or key.endswith("_ms")]
        return without(found, "took", *times, *SCORES), hidden.status, hidden.body

    def keys_of(value):
        if isinstance(value, dict):
            return [*value, *keys_of(list(value.values()))]
        return [key for each in value for key in keys_of(each)] if isinstance(value, list) else []

    before = answers()
    hide_more(two_folders)
    assert answers() == before and len(before[0]["hits"]["hits"]) == 3


def test_global_scoring_gives_up_the_scores_and_nothing_else(two_folders):
    hide_more(two_folders)
    match = {"query": {"match": {"body": "fox"}}}
    typed = {"query": {"match_phrase_prefix": {"body": {"query": "red fo", "max_expansions": 1}}}}
    private, cheap = (search_each(two_folders, index, [match, typed], ANN) for index in ("docs", "cheap"))
    assert comparable(cheap[0]) == comparable(search_each(two_folders, "cheap", [match], UNRESTRICTED)[0])
    assert ON_OPENSEARCH or cheap[0]["hits"]["max_score"] != private[0]["hits"]["max_score"]
    assert [answer["hits"]["total"]["value"] for answer in (*private, *cheap)] == [2] * 4


def test_a_scroll_is_its_users_own_and_checks_again_on_each_page(two_folders):
    hide_more(two_folders)
    first = two_folders.post("/search/docs/_search?scroll=1m", {"size": 1}, ANN).ok()
    following = {"scroll": "1m", "scroll_id": first["_scroll_id"]}
    for headers in ({"Manx-User": "bob"}, {}):
        assert two_folders.post("/search/_search/scroll", following, headers).status in (403, 404)
    assert len(two_folders.post("/search/_search/scroll", following, ANN).ok()["hits"]["hits"]) == 1
    change(two_folders, grant("user:ann", "a", "revoke"))
    assert two_folders.post("/search/_search/scroll", following, ANN).ok()["hits"]["hits"] == []


def test_a_container_that_documents_named_first_can_be_granted_later(two_folders):
    bulk(two_folders, "docs", [("new", {"folder": "unheard of"}), ("nowhere", {}), ("blank", {"folder": ""})])
    assert two_folders.get("/search/docs/_count", ANN).ok()["count"] == 3
    change(two_folders, grant("everyone", "unheard of"))
    assert two_folders.get("/search/docs/_count", ANN).ok()["count"] == 4
    assert two_folders.get("/search/docs/_count", {"Manx-User": "stranger"}).ok()["count"] == 1


@pytest.mark.parametrize(
    "method, path, body",
    [
        ("PUT", "_doc/b1", {"folder": "a"}),
        ("POST", "_doc", {"folder": "b"}),
        ("PUT", "_create/new", {"folder": "b"}),
        ("POST", "_update/b1", {"doc": {"folder": "a"}}),
        ("DELETE", "_doc/b1", None),
    ],
)
def test_a_write_in_a_users_name_is_refused(two_folders, method, path, body):
    hide_more(two_folders)
    answer = two_folders.request(method, f"/search/docs/{path}?refresh=true", body, ANN)
    assert answer.status == 400 and "Manx-User" in answer.json()["error"]["reason"]
    assert two_folders.get("/search/docs/_count", {"Manx-User": "bob"}).ok()["count"] == 300


def test_a_bulk_in_a_users_name_writes_only_to_open_indexes(two_folders):
    lines = [{"delete": {"_index": "docs", "_id": "a0"}}, {"index": {"_index": "open"}}, {}]
    items = two_folders.post("/search/_bulk?refresh=true", ndjson(lines), NDJSON | ANN).ok()["items"]
    assert (items[0]["delete"]["status"], items[1]["index"]["status"]) == (400, 201)
    assert two_folders.get("/search/docs/_count", ANN).ok()["count"] == 3
