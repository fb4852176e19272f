"""The robot /search/index."""

import os

import pytest
from access_model import change, protected
from assemblies import create, path_of, quadrants, results, run, saved
from PIL import ExifTags, Image
from search_reads import UNRESTRICTED, grant, user

PHOTO = ("Sunset <b>.png", saved(quadrants()))
STORED = {
    "small": {"robot": "/image/resize", "use": ":original", "width": 40},
    "large": {"robot": "/image/resize", "use": ":original", "width": 200},
    "keep": {"robot": "/file/store", "use": ["small", "large"]},
}

BACKENDS = os.environ.get("MANX_BACKENDS", "").split(",")
if "s3" in BACKENDS and "opensearch" not in BACKENDS:
    pytestmark = pytest.mark.embedded("without OpenSearch, each uploader has indexes of its own")


@pytest.fixture
def server(serve):
    started = serve()
    started.request("PUT", "/search/photos", protected({})).ok()
    change(started, grant("user:ann", "trip"))
    return started


def steps(**parameters):
    step = {"robot": "/search/index", "use": "keep", "index": "photos", "container": "${fields.album}"} | parameters
    return STORED | {"find": {key: value for key, value in step.items() if value is not None}}


def hits(server, headers=UNRESTRICTED, query=None):
    server.post("/search/photos/_refresh").ok()
    return server.post("/search/photos/_search", {"query": query or {"match_all": {}}}, headers).ok()["hits"]["hits"]


def test_each_original_becomes_one_document_in_its_container(server):
    fields = {"album": "trip", "caption": 'a "red" ${file.name}'}
    results(server, steps(), PHOTO, ("tall.png", saved(quadrants(200, 400))), fields=fields)
    assert hits(server, user("bob")) == []
    found = {hit["_source"]["name"]: hit["_source"] for hit in hits(server, user("ann"), {"match": {"caption": "red"}})}
    assert found.keys() == {PHOTO[0], "tall.png"}
    source = found[PHOTO[0]]
    assert (source["caption"], source["folder"], source["meta"]["width"]) == (fields["caption"], "trip", 400)
    assert {step: each["width"] for step, each in source["renditions"].items()} == {"small": 40, "large": 200}
    server.restart()
    for rendition in source["renditions"].values():
        assert len(server.get(path_of(rendition["url"])).body) == rendition["size"]


def test_a_document_of_ones_own_is_filled_in_and_its_id_replaces(server):
    document = {"title": "${fields.title}", "thumb": "${results.keep.url}", "width": "${results.large.meta.width}"}
    own = steps(id="${fields.id}", document=document)
    results(server, own, PHOTO, fields={"album": "trip", "id": "9", "title": "first"})
    status = run(server, own, PHOTO, fields={"album": "trip", "id": "9", "title": "second"})
    assert "replaced" in status["warnings"][0]["msg"]
    (hit,) = hits(server)
    assert server.get(path_of(hit["_source"].pop("thumb"))).headers["Content-Type"] == "image/png"
    assert (hit["_id"], hit["_source"]) == ("9", {"title": "second", "width": 200, "folder": "trip"})


def test_the_default_document_has_the_placeholder_and_no_position(server):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (51.0, 30.0, 0.0), 3: "W", 4: (0.0, 7.0, 0.0)})
    own = steps(use=["keep", "blur"]) | {"blur": {"robot": "/image/placeholder", "use": ":original"}}
    status = run(server, own, ("a.jpg", saved(quadrants(), "JPEG", exif=exif)), fields={"album": "trip"})
    assert status["uploads"][0]["meta"]["latitude"] == 51.5
    meta = hits(server)[0]["_source"]["meta"]
    assert ("blurhash" in meta, "latitude" in meta, "longitude" in meta) == (True, False, False)


def test_a_field_cannot_choose_the_container(server):
    results(server, steps(container="trip"), PHOTO, fields={"folder": "public"})
    assert hits(server)[0]["_source"]["folder"] == "trip"


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"index": "absent"}, "creates none"),
        ({"container": None}, "container"),
        ({"index": None}, "index"),
        ({"use": "small", "document": {"at": "${results.large.url}"}}, "large"),
    ],
)
def test_a_wrong_target_is_refused_before_the_upload(server, parameters, cause):
    reply = create(server, {"steps": steps(**parameters)}, PHOTO)
    assert (reply.status, cause in reply.json()["message"]) == (400, True), reply.text
    assert server.request("HEAD", "/search/absent").status == 404


@pytest.mark.parametrize(
    ("parameters", "album", "cause"),
    [
        ({"use": "small"}, "trip", "expires"),
        ({"use": "small", "document": {"at": "see ${file.url}"}}, "trip", "expires"),
        ({}, "", "empty"),
        ({"container": None, "document": {"folder": "${fields.album}"}}, "", "empty"),
        ({"index": "${fields.album}"}, "absent", "creates none"),
    ],
)
def test_what_would_not_last_or_be_seen_fails_the_assembly(server, parameters, album, cause):
    status = run(server, steps(**parameters), PHOTO, fields={"album": album})
    assert ("error" in status, cause in status["message"]) == (True, True), status["message"]
    assert hits(server) == []


def test_a_container_on_an_open_index_is_refused(server):
    server.request("PUT", "/search/open", {}).ok()
    assert "hide nothing" in create(server, {"steps": steps(index="open")}, PHOTO).json()["message"]


def test_an_account_writes_only_to_its_indexes(serve):
    server = serve(
        "media: {accounts: {ann: {secret: ann-secret, indexes: [photos]}, bob: {secret: bob-secret, indexes: []}}}"
    )
    server.request("PUT", "/search/photos", protected({})).ok()
    assert create(server, {"steps": steps()}, PHOTO, account="bob").status == 403
    results(server, steps(), PHOTO, account="ann", fields={"album": "trip"})
    assert len(hits(server)) == 1
