"""_analyze, and an index's own analyzers. tests/cluster compares them with OpenSearch's."""

import re

import pytest
from harness import ROOT

DOCS = (ROOT / "docs/search-analysis.md").read_text()


def terms(server, request, index=""):
    return [token["token"] for token in server.post(f"/search{index}/_analyze", request).ok()["tokens"]]


def test_offsets_count_utf16_units_across_values(serve):
    tokens = serve().post("/search/_analyze", {"text": ["😀 É", "7"]}).ok()["tokens"]
    assert tokens == [
        {"token": "😀", "start_offset": 0, "end_offset": 2, "type": "<EMOJI>", "position": 0},
        {"token": "é", "start_offset": 3, "end_offset": 4, "type": "<ALPHANUM>", "position": 1},
        {"token": "7", "start_offset": 5, "end_offset": 6, "type": "<NUM>", "position": 2},
    ]


def test_the_manuals_table_of_analyzers(serve):
    server = serve()
    header, _, *rows = [line.split("|") for line in DOCS.split("## Built in\n\n")[1].split("\n\n")[0].splitlines()]
    assert len(rows) == 9
    for row in rows:
        request = {"analyzer": row[1].split("`")[1], "text": header[3].strip(" `")}
        assert terms(server, request) == re.findall("`(.*?)`", row[3])


@pytest.mark.embedded("OpenSearch lacks Manx's own analyzers")
def test_the_manuals_own_analyzer_survives_a_restart(serve):
    server = serve()
    definition = DOCS.split("```json")[1].split("```")[0]
    server.request("PUT", "/search/titles", definition, {"Content-Type": "application/json"}).ok()
    assert server.request("PUT", "/search/titles/_doc/1", {"title": "Économie"}).status == 201
    server.restart()
    assert server.request("PUT", "/search/titles/_doc/2?refresh=true", {"title": "<Ecology>"}).status == 201
    assert terms(server, {"field": "title", "text": "Éco"}, "/titles") == ["e", "ec", "eco"]

    def fragments(text):
        search = {"query": {"match": {"title": text}}, "highlight": {"encoder": "html", "fields": {"title": {}}}}
        return [hit["highlight"]["title"] for hit in server.post("/search/titles/_search", search).ok()["hits"]["hits"]]

    assert fragments("ECO") == [["<em>Économie</em>"], ["&lt;<em>Ecology</em>&gt;"]]
    assert fragments("écon") == [["<em>Économie</em>"]]


def test_a_refusal_names_its_cause(serve):
    server = serve()
    causes = {
        "[french]": {"text": "a", "analyzer": "french"},
        "[synonym]": {"text": "a", "tokenizer": "standard", "filter": ["synonym"]},
        "[char_filter]": {"text": "a", "char_filter": ["html_strip"]},
        "[explain]": {"text": "a", "explain": True},
        "[txet]": {"txet": "a"},
        "needs an index": {"text": "a", "field": "title"},
        "10000 tokens": {"text": "a " * 10_001},
        "1048576 bytes": {"text": " " * 2**20},
    }
    for cause, request in causes.items():
        reply = server.post("/search/_analyze", request)
        assert reply.status == 400
        assert cause in reply.json()["error"]["reason"]
