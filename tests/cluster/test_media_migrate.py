"""manx migrate, from an embedded server's media."""

import json
import random

import pytest
from assemblies import (
    KEEP,
    call,
    content,
    create,
    ended,
    expect_uploads,
    offset_of,
    patch,
    path_of,
    quadrants,
    run,
    saved,
    status_of,
    upload_path,
)
from decisions import decide, start_experiment
from farm import CountingBucket, Gate
from harness import run_manx, wait_until

PHOTO = ("a.png", saved(quadrants()))
STEPS = {"small": {"robot": "/image/resize", "width": 40}, "keep": {"robot": "/file/store", "use": "small"}}
URL = {"public_url": "https://media.example"}


def migrate(farm, embedded):
    (farm.folder / "cluster.yaml").write_text(farm.config())
    return run_manx("migrate", "--json", "--config", farm.folder / "cluster.yaml", "--data", embedded.data)


def counts_of(done):
    assert done.returncode == 0, done.stderr
    return {each["what"]: each["arrived"] for each in json.loads(done.stdout)}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_cluster_goes_on_where_one_machine_was_killed(farm, serve, site, minio):
    farm.media |= URL
    embedded, gate, body = serve(json.dumps({"media": farm.media})), Gate(site), random.Random(1).randbytes(17 << 20)
    login = {"name": "c", "type": "s3", "content": minio.bucket("migrated")}
    call(embedded, "POST", "/template_credentials", login).ok()
    export = {"s": {"robot": "/s3/store", "credentials": "c", "path": "a.txt"}}
    call(embedded, "POST", "/templates", {"name": "t", "template": {"steps": export}}).ok()
    finished = run(embedded, STEPS, PHOTO, ("empty.txt", b""))
    uploading = expect_uploads(embedded, KEEP)
    path = upload_path(embedded, uploading, len(body))
    assert patch(embedded, path, 0, body[:-1000]).status == 204
    importing = create(embedded, {"steps": gate.steps}).ok()
    gate.caller()
    embedded.kill()

    before = files_in(embedded.data / "media")
    counts = counts_of(migrate(farm, embedded))
    names = ("Assemblies that have ended", "Assemblies that are running", "stored files", "media templates")
    assert [counts[name] for name in names] == [1, 2, 1, 1]
    objects = farm.objects()
    assert (counts_of(migrate(farm, embedded)), farm.objects()) == (counts, objects)
    assert files_in(embedded.data / "media") == before

    node = farm.node()
    assert status_of(node, finished) == finished
    assert content(node, finished["results"]["small"][0])
    assert [content(node, each) for each in finished["uploads"]] == [PHOTO[1], b""]
    replayed = call(node, "POST", f"/assemblies/{finished['assembly_id']}/replay").ok()
    assert ended(node, replayed)["results"]["small"][0]["meta"]["width"] == 40
    assert patch(node, path, offset_of(node, path), body[-1000:]).status == 204
    assert content(node, ended(node, uploading)["results"][":original"][0]) == body
    gate.caller()(b"words")
    assert content(node, ended(node, importing)["results"]["in"][0]) == b"words"
    ended(node, create(node, {"template_id": "t"}, ("a.txt", b"exported")).ok())
    assert minio.curl("/migrated/a.txt") == b"exported"


def test_a_run_that_the_bucket_cut_short_is_finished_by_the_next(farm, serve, site):
    embedded, bucket = serve(), CountingBucket(limit=1)
    statuses = [run(embedded, KEEP, (f"{number}.txt", b"text %d" % number)) for number in range(4)]
    embedded.stop()
    room = 3

    def answer(request):
        return 403 if request.method == "PUT" and len(bucket.objects) >= room else bucket(request)

    farm.section["s3"]["endpoint"] = site(answer).url
    failed = migrate(farm, embedded)
    assert (failed.returncode, "S3 answered 403" in failed.stderr) == (1, True), failed.stderr
    room = 100
    assert counts_of(migrate(farm, embedded))["stored files"] == 4
    node = farm.node()
    for number, status in enumerate(statuses):
        for file in (status["uploads"][0], status["results"][":original"][0]):
            assert content(node, file) == b"text %d" % number
    wait_until(lambda: farm.rows("SELECT count(*) FROM media_trash") == [["0"]])


def test_a_damaged_file_stays_behind_and_holds_up_no_other(farm, serve):
    embedded = serve()
    good, bad = (run(embedded, KEEP, ("a.txt", text))["results"][":original"][0] for text in (b"good", b"bad"))
    embedded.stop()
    file = embedded.data / "media/stored" / path_of(bad["url"]).split("/")[3]
    file.write_bytes(b"bed")
    failed = migrate(farm, embedded)
    assert (failed.returncode, f"{file} is damaged" in failed.stderr) == (1, True), failed.stderr
    node = farm.node()
    assert (content(node, good), node.get(path_of(bad["url"])).status) == (b"good", 404)


@pytest.mark.parametrize("change", ["template", "deletion", "upload"])
def test_a_folder_that_has_changed_since_is_refused(farm, serve, change):
    embedded = serve()
    template = call(embedded, "POST", "/templates", {"name": "t", "template": {"steps": KEEP}}).ok()
    (stored,) = run(embedded, KEEP, ("a.txt", b"words"))["results"][":original"]
    path = upload_path(embedded, expect_uploads(embedded, KEEP), 10)
    assert patch(embedded, path, 0, b"123").status == 204
    embedded.stop()
    counts = counts_of(migrate(farm, embedded))
    embedded.start().stop()
    assert counts_of(migrate(farm, embedded)) == counts
    objects, heads = farm.objects(), farm.rows("SELECT * FROM log_heads ORDER BY 1")

    start_experiment(embedded.start())
    if change == "template":
        call(embedded, "PUT", f"/templates/{template['id']}", {"name": "u", "template": {"steps": KEEP}}).ok()
    elif change == "deletion":
        call(embedded, "DELETE", path_of(stored["url"]).removeprefix("/media")).ok()
    else:
        assert patch(embedded, path, 3, b"456").status == 204
    embedded.stop()
    refused = migrate(farm, embedded)
    assert (refused.returncode, "folder's media changed" in refused.stderr) == (1, True), refused.stderr
    assert (farm.objects(), farm.rows("SELECT * FROM log_heads ORDER BY 1")) == (objects, heads)


def test_what_the_cluster_has_deleted_stays_deleted(farm, serve):
    sticky = {"experiments": {"sticky_bucketing": True}}
    embedded = serve(json.dumps(sticky))
    call(embedded, "POST", "/templates", {"name": "t", "template": {"steps": KEEP}}).ok()
    (stored,) = run(embedded, KEEP, ("a.txt", b"words"))["results"][":original"]
    decide(start_experiment(embedded), range(20))
    embedded.stop()
    counts = counts_of(migrate(farm, embedded))
    assert counts["sticky assignments"] == 20

    node, unit = farm.node(**sticky), "/experiments/admin/sticky/id/7"
    call(node, "DELETE", "/templates/t").ok()
    call(node, "DELETE", path_of(stored["url"]).removeprefix("/media")).ok()
    assert node.request("DELETE", unit).status in (200, 204)
    node.stop()
    assert counts_of(migrate(farm, embedded)) == counts
    node.start()
    assert node.get(path_of(stored["url"])).status == 404
    assert call(node, "GET", "/templates").ok()["items"] == []
    assert farm.rows("SELECT count(*) FROM sticky_units") == [["19"]]

    assert embedded.start().request("DELETE", unit).status in (200, 204)
    embedded.stop()
    refused = migrate(farm, embedded)
    assert (refused.returncode, "sticky assignments changed" in refused.stderr) == (1, True), refused.stderr
