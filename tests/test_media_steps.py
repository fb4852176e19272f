"""How steps are checked and joined, their variables, and the robots that take any file."""

import hashlib
import io
import re
import tarfile
import zipfile

import pytest
from assemblies import (
    FORM,
    FORM_END,
    KEEP,
    call,
    content,
    create,
    ended,
    expect_uploads,
    fields_of,
    file_part,
    one,
    open_request,
    parts_of,
    patch,
    quadrants,
    results,
    run,
    saved,
    status_of,
    upload_path,
)
from harness import wait_until

WIDE = ("wide.png", saved(quadrants(400, 300)))
NARROW = ("narrow.jpg", saved(quadrants(40, 300), "JPEG"))
NOTE = ("note.txt", b"some words\n" * 100)
RESIZE = {"robot": "/image/resize", "use": ":original", "width": 20}


def names(listed):
    return sorted(result["name"] for result in listed)


@pytest.mark.parametrize(
    ("steps", "code", "words"),
    [
        (None, "ASSEMBLY_NO_STEPS", "steps"),
        ({}, "ASSEMBLY_EMPTY_STEPS", "empty"),
        ([1], "ASSEMBLY_INVALID_STEPS", "object"),
        ({"s": {}}, "ASSEMBLY_STEP_NO_ROBOT", "'s'"),
        ({"s": {"robot": "/image/resise"}}, "ASSEMBLY_STEP_UNKNOWN_ROBOT", "/image/resise.*/image/resize"),
        ({"s": RESIZE | {"widht": 3}}, "IMAGE_RESIZE_VALIDATION", "widht.*width"),
        ({"s": RESIZE | {"width": 25001}}, "IMAGE_RESIZE_VALIDATION", "width.*25000"),
        ({"s": RESIZE | {"format": "svg"}}, "IMAGE_RESIZE_VALIDATION", "svg"),
        ({"s": RESIZE | {"text": [{"txt": "a"}]}}, "IMAGE_RESIZE_VALIDATION", "text.txt"),
        ({"s": RESIZE | {"width": "${file.meta.width * 2}"}}, "IMAGE_RESIZE_VALIDATION", "expression"),
        ({"s": RESIZE | {"width": "${file.nmae}"}}, "IMAGE_RESIZE_VALIDATION", "file.nmae"),
        ({"s": RESIZE | {"use": 7}}, "ASSEMBLY_STEP_INVALID_USE", "use"),
        ({"s": RESIZE | {"use": "gone"}}, "ASSEMBLY_STEP_UNKNOWN_USE", "gone"),
        ({"a": RESIZE | {"use": "b"}, "b": RESIZE | {"use": "a"}}, "ASSEMBLY_INFINITE", "its own"),
        ({"s": {"robot": "/upload/handle"}}, "INVALID_UPLOAD_HANDLE_STEP_NAME", ":original"),
        ({"s": {"robot": "/file/filter", "accepts": [[1, "~", 2]]}}, "FILE_FILTER_INVALID_OPERATOR", "~"),
        ({"s": {"robot": "/video/encode", "preset": "web/mp4/721p"}}, "VIDEO_ENCODE_VALIDATION", "721p"),
        ({"s": {"robot": "/s3/store", "bucket": "b"}}, "S3_STORE_VALIDATION", "key"),
        ({"s": {"robot": "/http/import", "url": "ftp://127.0.0.1/a"}}, "HTTP_IMPORT_VALIDATION", "http"),
        ({f"s{i}": RESIZE for i in range(101)}, "ASSEMBLY_INVALID_STEPS", "steps_max"),
    ],
)
def test_wrong_steps_are_refused_by_name_at_creation(media_server, steps, code, words):
    reply = create(media_server, {"steps": steps}, WIDE)
    assert (reply.status, reply.json()["error"]) == (400, code)
    assert re.search(words, reply.json()["message"])


def test_results_list_last_steps_and_those_that_ask(media_server):
    steps = {"a": RESIZE, "b": RESIZE | {"use": "a", "result": True}, "c": RESIZE | {"use": ["b"], "format": "webp"}}
    status = run(media_server, steps, WIDE, NOTE)
    assert {step: names(listed) for step, listed in status["results"].items()} == {
        "b": ["wide.png"],
        "c": ["wide.webp"],
    }
    upload, result = status["uploads"][0], status["results"]["c"][0]
    assert (result["original_id"], result["original_md5hash"]) == (upload["id"], upload["md5hash"])


def test_a_stored_file_is_listed_under_the_step_that_made_it(media_server):
    made = results(media_server, {"a": RESIZE, "keep": {"robot": "/file/store", "use": ["a", ":original"]}}, WIDE)
    assert sorted(made) == [":original", "a"]
    assert all("/media/stored/" in result["url"] for (result,) in made.values())


def test_content_decides_a_files_type(media_server):
    status = run(media_server, {"s": RESIZE}, ("photo", WIDE[1]), ("photo.txt", WIDE[1]), ("fake.png", NOTE[1]))
    assert [(each["ext"], each["mime"]) for each in status["uploads"]] == [
        ("png", "image/png"),
        ("txt", "image/png"),
        ("png", "text/plain"),
    ]
    assert names(status["results"]["s"]) == ["photo.png", "photo.png"]
    assert "fake.png" in status["warnings"][0]["msg"]
    assert run(media_server, {"s": RESIZE | {"force_accept": True}}, NOTE)["error"] == "INVALID_INPUT_ERROR"


def test_ignored_errors_become_warnings(media_server):
    status = run(media_server, {"s": RESIZE | {"ignore_errors": True}}, ("cut.png", WIDE[1][:200]), NARROW)
    assert (status["ok"], names(status["results"]["s"])) == ("ASSEMBLY_COMPLETED", ["narrow.jpg"])
    assert all("cut.png" in warning["msg"] for warning in status["warnings"]) and status["warnings"]


def test_use_selects_by_field(media_server):
    step = RESIZE | {"use": {"steps": [":original"], "fields": ["avatar"]}}
    assert names(results(media_server, {"s": step}, WIDE, (*NARROW, "avatar"))["s"]) == ["narrow.jpg"]


def test_variables(media_server):
    path = "${fields.user.id}/${fields.album}/${assembly.id}/${file.basename}-${file.meta.width}.${file.ext}"
    steps = {
        "small": RESIZE | {"width": "${fields.width}"},
        "s": {"robot": "/file/compress", "use": "small", "path": path},
    }
    params = {"steps": steps, "fields": {"user": {"id": 7}, "album": "old", "width": 10}}
    status = ended(media_server, create(media_server, params, WIDE, fields={"album": "${file.id}", "width": "32"}).ok())
    archive = tarfile.open(fileobj=io.BytesIO(content(media_server, status["results"]["s"][0])))  # noqa: SIM115
    assert archive.getnames() == [f"7/${{file.id}}/{status['assembly_id']}/wide-32.png"]
    failed = run(media_server, steps, WIDE, fields={"width": "wide"})
    assert (failed["error"], failed["step"]) == ("IMAGE_RESIZE_VALIDATION", "small")


@pytest.mark.parametrize(
    ("parameters", "passed"),
    [
        ({}, "narrow note wide"),
        ({"accepts": []}, ""),
        ({"accepts": [["${file.mime}", "regex", "^image/"]]}, "narrow wide"),
        ({"accepts": [["${file.mime}", "!regex", "^image/"]]}, "note"),
        ({"accepts": [["${file.meta.width}", ">=", 400], ["${file.ext}", "=", "txt"]]}, "note wide"),
        (
            {"accepts": [["${file.meta.width}", "<", "400"], ["${file.size}", ">", 0]], "condition_type": "and"},
            "narrow",
        ),
        ({"accepts": [["${file.meta.width}", "===", "40"]]}, ""),
        ({"accepts": [["${file.meta.width}", "==", "40"]]}, "narrow"),
        ({"accepts": [["${file.meta.width}", "!==", 40]]}, "note wide"),
        ({"accepts": [["${file.meta.width}", "=", ""]]}, "note"),
        ({"accepts": [["${file.meta.width}", "!empty", ""]]}, "narrow wide"),
        ({"accepts": [["${file.name}", "includes", "rr"]]}, "narrow"),
        ({"accepts": [["${file.size}", "=", "1.07421875kb"]]}, "note"),
        ({"declines": [["${file.size}", "<=", "20mb"]]}, ""),
        ({"accepts": [["${file.type}", "=", "image"]], "declines": [["${file.ext}", "!=", "png"]]}, "wide"),
    ],
    ids=str,
)
def test_filter(media_server, parameters, passed):
    made = results(media_server, {"s": {"robot": "/file/filter"} | parameters}, WIDE, NARROW, NOTE)
    assert sorted(each["basename"] for each in made.get("s", [])) == passed.split()


def test_a_filter_can_fail_the_assembly(media_server):
    step = {"robot": "/file/filter", "accepts": [], "error_on_decline": True, "error_msg": "No ${file.ext}, please"}
    status = run(media_server, {"s": step}, NOTE)
    assert (status["error"], status["message"]) == ("FILE_FILTER_DECLINED_FILE", "No txt, please")
    assert "ok" not in status


@pytest.mark.parametrize("algorithm", ["b2", "md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
def test_hash(media_server, algorithm):
    expected = hashlib.new("blake2b" if algorithm == "b2" else algorithm, NOTE[1]).hexdigest()
    assert one(media_server, "/file/hash", NOTE, algorithm=algorithm)["meta"]["hash"] == expected


def test_partial_hash(media_server):
    for partial, hashed in {"first": b"ab", "last": b"ef", "both": b"abef"}.items():
        result = one(media_server, "/file/hash", ("a", b"abcdef"), partial=partial, partial_size=2)
        assert result["meta"]["hash"] == hashlib.sha256(hashed).hexdigest()


def archives(server, use, *files, **parameters):
    steps = {"small": RESIZE, "s": {"robot": "/file/compress", "use": use, "format": "zip"} | parameters}
    return [zipfile.ZipFile(io.BytesIO(content(server, each))) for each in results(server, steps, *files)["s"]]


def test_archives_follow_use_and_layout(media_server):
    def listed(use, **parameters):
        return sorted(sorted(each.namelist()) for each in archives(media_server, use, WIDE, NOTE, **parameters))

    both = {"steps": [":original", "small"]}
    assert listed(":original") == [["original/note.txt"], ["original/wide.png"]]
    assert listed(both | {"bundle_steps": True}) == [["original/note.txt", "original/wide.png", "small/wide.png"]]
    grouped = both | {"bundle_steps": True, "group_by_original": True}
    assert listed(grouped, file_layout="simple") == [["note.txt"], ["wide.png", "wide_1.png"]]


def test_archive_options(media_server):
    (locked,) = archives(media_server, ":original", ("groß.txt", NOTE[1]), password="sesame")
    assert locked.read("original/groß.txt", pwd=b"sesame") == NOTE[1]
    with pytest.raises(RuntimeError, match="password"):
        locked.read("original/groß.txt")
    (loose,) = archives(media_server, ":original", NOTE, compression_level=0)
    assert loose.infolist()[0].compress_size >= len(NOTE[1]) > 10 * locked.infolist()[0].compress_size
    (nested,) = archives(media_server, ":original", ("../a/../../b.txt", b"x"), file_layout="relative-path")
    assert nested.namelist() == ["a/b.txt"]
    result = one(media_server, "/file/compress", NOTE, gzip=True, archive_name="all")
    with tarfile.open(fileobj=io.BytesIO(content(media_server, result)), mode="r:gz") as archive:
        assert (result["name"], archive.extractfile("original/note.txt").read()) == ("all.tar.gz", NOTE[1])


def test_a_tus_files_steps_run_while_another_uploads(media_server):
    status = expect_uploads(media_server, {"s": RESIZE}, 2)
    first, second = (upload_path(media_server, status, len(WIDE[1]), "a.png") for _ in range(2))
    patch(media_server, first, 0, WIDE[1])
    early = wait_until(lambda: (now := status_of(media_server, status))["results"] and now)
    assert early["ok"] == "ASSEMBLY_UPLOADING"
    patch(media_server, second, 0, WIDE[1])
    assert len(ended(media_server, status)["results"]["s"]) == 2


def test_a_form_files_steps_run_while_the_next_is_sent(serve):
    server = serve()
    first = parts_of(fields_of({"steps": {"s": RESIZE} | KEEP})) + file_part(WIDE) + file_part(NARROW)[:200]
    rest = file_part(NARROW)[200:] + FORM_END
    with open_request(server, "POST", "/media/assemblies", FORM, len(first + rest)) as connection:
        connection.sendall(first)
        status = {"assembly_id": wait_until(lambda: call(server, "GET", "/assemblies").ok()["items"])[0]["id"]}
        assert names(wait_until(lambda: status_of(server, status)["results"].get("s"))) == ["wide.png"]
        connection.sendall(rest)
        assert names(ended(server, status)["results"]["s"]) == ["narrow.jpg", "wide.png"]


def test_a_result_has_the_url_of_its_own_store(media_server):
    wide = {"robot": "/file/filter", "accepts": [["${file.meta.width}", ">", 0]]}
    made = results(
        media_server, KEEP | {"wide": wide, "publish": {"robot": "/file/store", "use": "wide"}}, *[WIDE] * 10
    )
    assert len({each["url"] for listed in made.values() for each in listed}) == 20
