"""Assemblies, signatures, templates, credentials and the event stream."""

import base64
import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from assemblies import (
    ACCOUNTS,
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
    open_request,
    part,
    parts_of,
    patch,
    path_of,
    quadrants,
    saved,
    signature,
    status_of,
    temp_folder,
    upload_path,
)
from harness import wait_until

PHOTO = ("photo.png", saved(quadrants()))
SMALL = {"small": {"robot": "/image/resize", "width": 40}}


def post_form(server, fields, path="/media/assemblies"):
    return server.post(path, parts_of(fields) + FORM_END, FORM)


def error_of(reply):
    return reply.status, reply.json().get("error")


@pytest.mark.parametrize("expires", ["2099-01-01T00:00:00.000Z", "2099/01/01 16:53:14+00:00"])
def test_every_form_of_signature_is_taken(serve, expires):
    server = serve(ACCOUNTS)
    text = json.dumps({"auth": {"key": "ann", "expires": expires}, "steps": KEEP})
    forms = [signature(text, "ann-secret", name) for name in ("sha1", "sha256", "sha384", "sha512")]
    for each in (*forms, forms[0].removeprefix("sha1:")):
        assert post_form(server, {"params": text, "signature": each}).ok()["ok"] == "ASSEMBLY_COMPLETED"


def test_each_flaw_of_a_request_has_its_code(serve):
    server = serve(ACCOUNTS)
    good = fields_of({"steps": KEEP}, "ann")

    def signed(**auth):
        return fields_of({"steps": KEEP, "auth": auth}, "ann")

    cases = {
        "NO_PARAMS_FIELD": {"other": "1"},
        "INVALID_PARAMS_FIELD": {"params": "{"},
        "NO_AUTH_PARAMETER": {"params": "{}"},
        "NO_AUTH_KEY_PARAMETER": {"params": '{"auth": {}}'},
        "GET_ACCOUNT_UNKNOWN_AUTH_KEY": signed(key="eve"),
        "NO_SIGNATURE_FIELD": {"params": good["params"]},
        "INVALID_SIGNATURE": good | {"params": good["params"] + " "},
        "NO_AUTH_EXPIRES_PARAMETER": signed(expires=None),
        "AUTH_EXPIRED": signed(expires="2020-01-01T00:00:00Z"),
        "REFERER_MISMATCH": signed(referer="app\\.example"),
    }
    assert [post_form(server, fields).json().get("error") for fields in cases.values()] == list(cases)
    assert error_of(post_form(server, signed(key="bob"))) == (401, "INVALID_SIGNATURE")
    assert error_of(server.post("/media/assemblies", parts_of(good), FORM)) == (400, "INVALID_FORM_DATA")
    assert call(server, "GET", "/assemblies", account="ann").ok()["count"] == 0
    assert not list(temp_folder(server).iterdir())


def test_a_nonce_is_taken_once_even_across_a_restart(serve):
    server = serve(ACCOUNTS)
    fields = fields_of({"steps": KEEP, "auth": {"nonce": "n1"}}, "ann")
    status = post_form(server, fields).ok()
    assert post_form(server, fields, path_of(status["assembly_url"]) + "/replay").status == 403
    assert error_of(post_form(server, fields)) == (403, "SIGNATURE_REUSE_DETECTED")
    assert error_of(post_form(server.restart(), fields)) == (403, "SIGNATURE_REUSE_DETECTED")


def test_a_signed_field_beats_an_unsigned_one(serve):
    params = {"steps": KEEP, "fields": {"user": {"id": 1}}}
    status = create(serve(ACCOUNTS), params, account="ann", fields={"user": "2", "user.id": "2", "tag": "x"}).ok()
    assert status["fields"] == {"user": {"id": 1}, "tag": "x"}


def test_an_upload_pages_signature_opens_no_other_route(serve):
    server = serve(ACCOUNTS)
    status = ended(server, create(server, {"steps": KEEP}, PHOTO, account="ann").ok())
    for params in ({"steps": KEEP}, {"template_id": "t"}):
        for method, path in (("GET", "/assemblies"), ("GET", "/templates"), ("GET", "/template_credentials")):
            assert call(server, method, path, params, "ann").status == 400
    stored = path_of(status["results"][":original"][0]["url"]).removeprefix("/media")
    assert call(server, "DELETE", stored, {"steps": KEEP}, "ann").status == 400


def test_keys_and_tokens_stand_in_for_a_signature(serve):
    keys = "keys: {w: {secret: write-secret, scopes: [write]}, r: {secret: read-secret, scopes: [read]}}\n"

    def attempt(server, token):
        return create(server, {"steps": KEEP}, headers=token and {"Authorization": f"Bearer {token}"}).status

    for server in (serve(keys), serve(keys + ACCOUNTS)):
        assert [attempt(server, each) for each in ("write-secret", "read-secret", "wrong", None)] == [
            200,
            403,
            401,
            401,
        ]
        assert call(server, "GET", "/templates", headers={"Authorization": "Bearer write-secret"}).status == 403

    def token_for(login):
        basic = {"Authorization": f"Basic {base64.b64encode(login).decode()}"}
        return server.post("/media/token", "grant_type=client_credentials&aud=api2", basic)

    token = token_for(b"ann:ann-secret").ok()["access_token"]
    assert [attempt(server, token), attempt(server, token + "0"), token_for(b"ann:no").status] == [200, 401, 401]
    assert server.post("/admin/reload", None, {"Authorization": f"Bearer {token}"}).status == 401


def test_a_client_may_pick_a_long_id_once(media_server):
    fields, id = fields_of({"steps": KEEP}), secrets.token_hex(16)
    assert post_form(media_server, fields, f"/media/assemblies/{id}").ok()["assembly_id"] == id
    assert error_of(post_form(media_server, fields, f"/media/assemblies/{id}")) == (409, "DO_NOT_REUSE_ASSEMBLY_IDS")
    assert post_form(media_server, fields, "/media/assemblies/short").status == 400
    assert error_of(media_server.get(f"/media/assemblies/{id}0")) == (404, "ASSEMBLY_NOT_FOUND")


def test_files_may_come_before_the_params(serve):
    server = serve(ACCOUNTS)
    body = file_part(PHOTO) + part("unused", b"", "") + parts_of(fields_of({"steps": SMALL}, "ann")) + FORM_END
    status = ended(server, server.post("/assemblies", body, FORM).ok())
    assert (len(status["uploads"]), len(status["results"]["small"]), status["bytes_received"]) == (1, 1, len(PHOTO[1]))


def test_a_status_request_waits_for_the_end_but_not_for_ever(media_server, site):
    release = threading.Event()
    slow = site(lambda _: release.wait(60) and (200, b"x"))
    status = create(media_server, {"steps": {"s": {"robot": "/http/import", "url": slow.url}}}).ok()
    assert status_of(media_server, status)["ok"] == "ASSEMBLY_EXECUTING"

    def poll_across_the_end():
        release.clear()
        running = create(media_server, {"steps": {"s": {"robot": "/http/import", "url": slow.url}}}).ok()
        with ThreadPoolExecutor() as pool:
            poll = pool.submit(status_of, media_server, running)
            threading.Timer(0.2, release.set).start()
            return poll.result()["ok"] == "ASSEMBLY_COMPLETED"

    wait_until(poll_across_the_end)


def test_cancel_and_abort(serve):
    server = serve()
    status = expect_uploads(server, KEEP)
    path = upload_path(server, status, 5)
    assert server.request("DELETE", path_of(status["assembly_ssl_url"])).ok()["ok"] == "ASSEMBLY_CANCELED"
    assert patch(server, path, 0, b"12345").status == 410
    with open_request(server, "POST", "/media/assemblies", FORM, 10**6) as connection:
        connection.sendall(parts_of(fields_of({"steps": KEEP})) + file_part(PHOTO)[:-100])
        wait_until(lambda: call(server, "GET", "/assemblies", {"type": "uploading"}).ok()["count"])
    wait_until(lambda: call(server, "GET", "/assemblies", {"type": "request_aborted"}).ok()["count"])
    assert status_of(server.restart(), status)["ok"] == "ASSEMBLY_CANCELED"


def test_the_list_pages_filters_and_keeps_accounts_apart(serve):
    server = serve(ACCOUNTS)
    files = [("a.png", PHOTO[1]), ("b.png", b""), ("c.png", PHOTO[1])]
    a, b, c = (
        ended(server, create(server, {"steps": SMALL}, each, account="ann").ok())["assembly_id"] for each in files
    )

    def listed(account="ann", **params):
        return [item["id"] for item in call(server, "GET", "/assemblies", params, account).ok()["items"]]

    for _ in range(2):
        assert (listed(), listed(pagesize=2, page=2), listed("bob")) == ([c, b, a], [a], [])
        assert (listed(type="failed"), listed(type="completed"), listed(keywords=["C.png"])) == ([b], [c, a], [c])
        assert (listed(fromdate="2099-01-01 00:00:00"), listed(todate="2099-01-01")) == ([], [c, b, a])
        server.restart()
    assert call(server, "GET", "/assemblies", {"pagesize": 5001}, "ann").status == 400


def test_templates(serve):
    server = serve(ACCOUNTS)
    id = call(server, "POST", "/templates", {"name": "t", "template": {"steps": SMALL}}, "ann").ok()["id"]
    server.restart()

    def width(**params):
        status = ended(server, create(server, {"template_id": id} | params, PHOTO, account="ann").ok())
        return status["results"]["small"][0]["meta"]["width"]

    assert (width(), width(steps={"small": {"width": 8}})) == (40, 8)
    assert error_of(create(server, {"template_id": id}, account="bob")) == (404, "TEMPLATE_NOT_FOUND")
    closed = json.dumps({"steps": SMALL, "allow_steps_override": False})
    assert call(server, "PUT", f"/templates/{id}", {"template": closed}, "ann").ok()["ok"] == "TEMPLATE_UPDATED"
    refused = create(server, {"template_id": id, "steps": KEEP}, account="ann")
    assert error_of(refused) == (403, "TEMPLATE_DENIES_STEPS_OVERRIDE")
    assert call(server, "POST", "/templates", {"name": "t", "template": {}}, "ann").status == 409
    assert call(server, "DELETE", f"/templates/{id}", account="ann").ok()["ok"] == "TEMPLATE_DELETED"
    assert call(server.restart(), "GET", "/templates", account="ann").ok()["items"] == []


def test_an_unsigned_request_can_only_name_an_open_template(serve):
    server = serve("media: {accounts: {ann: {secret: ann-secret, allow_unsigned: true}}}")
    for name, required in (("open", 0), ("closed", 1)):
        template = {"name": name, "template": {"steps": SMALL}, "require_signature_auth": required}
        call(server, "POST", "/templates", template, "ann").ok()
    attempts = [
        {"template_id": "open"},
        {"template_id": "closed"},
        {"template_id": "open", "steps": KEEP},
        {"template_id": "open", "notify_url": ""},
    ]
    assert [create(server, each | {"auth": {"key": "ann"}}).status for each in attempts] == [200, 401, 401, 401]
    assert call(server, "GET", "/templates", {"auth": {"key": "ann"}}).status == 401


def test_secrets_are_never_returned_nor_written_in_the_clear(serve, site):
    server = serve(ACCOUNTS + "  encryption_key: a-long-enough-passphrase\n")
    s3 = site(lambda _: 200)
    login = {"bucket": "b", "key": "KEYID", "secret": "hush-hush", "host": s3.url}
    replies = [call(server, "POST", "/template_credentials", {"name": "c", "type": "s3", "content": login}, "ann")]
    replies += [
        call(server, "GET", path, account="ann") for path in ("/template_credentials", "/template_credentials/c")
    ]
    steps = {"a": {"robot": "/s3/store", "credentials": "c"}, "b": {"robot": "/s3/store"} | login}
    replies += [create(server.restart(), {"steps": steps}, PHOTO, account="ann")]
    status = ended(server, replies[-1].ok())
    assert [request.headers["Authorization"].count("Credential=KEYID/") for request in s3.requests] == [1, 1]
    stored = b"".join(path.read_bytes() for path in server.data.rglob("*") if path.is_file())
    assert b"hush-hush" not in stored + f"{[reply.ok() for reply in replies]}{status}{server.log}".encode()
    assert create(server, {"steps": steps}, account="bob").json()["error"] == "TEMPLATE_CREDENTIALS_INJECTION_ERROR"
    server.stop()
    server.config = ACCOUNTS + "  encryption_key: another-long-passphrase\n"
    with pytest.raises(RuntimeError, match="encryption_key"):
        server.start()


def test_replay_uses_the_template_as_it_was_unless_asked(serve):
    server = serve(ACCOUNTS)
    call(server, "POST", "/templates", {"name": "t", "template": {"steps": SMALL}}, "ann").ok()
    parent = ended(server, create(server, {"template_id": "t"}, PHOTO, account="ann").ok())["assembly_id"]
    call(server, "PUT", "/templates/t", {"template": {"steps": {"small": SMALL["small"] | {"width": 8}}}}, "ann").ok()
    for params, width in (({}, 40), ({"reparse_template": 1}, 8), ({"steps": {"small": {"width": 4}}}, 4)):
        status = ended(server, call(server, "POST", f"/assemblies/{parent}/replay", params, "ann").ok())
        assert (status["parent_id"], status["results"]["small"][0]["meta"]["width"]) == (parent, width)
        assert content(server, status["uploads"][0]) == PHOTO[1]
    assert call(server, "POST", f"/assemblies/{parent}/replay", account="bob").status == 403


def events_of(text):
    blocks = [dict(line.split(": ", 1) for line in block.splitlines() if ": " in line) for block in text.split("\n\n")]
    events = [(block.get("event", block["data"]), block["data"]) for block in blocks if "data" in block]
    return [event for event in events if event[0] != "assembly_execution_progress"]


def test_the_stream_tells_each_event_once_also_to_a_late_subscriber(media_server):
    status = expect_uploads(media_server, SMALL)
    path = f"{path_of(status['websocket_url'])}?assembly={status['assembly_id']}"
    assert status["update_stream_url"].endswith(path)
    connection = media_server.connect()
    connection.request("GET", path)
    response = connection.getresponse()
    patch(media_server, upload_path(media_server, status, len(PHOTO[1]), PHOTO[0]), 0, PHOTO[1])
    text = response.read().decode()
    connection.close()
    live = events_of(text)
    words = "upload_finished uploading_finished upload_meta_data_extracted result_finished finished"
    assert [name for name, _ in live] == [f"assembly_{word}" for word in words.split()]
    assert json.loads(live[3][1]) == ["small", status_of(media_server, status)["results"]["small"][0]]
    assert '"progress_combined":100' in text
    assert [name for name, _ in events_of(media_server.get(path).text)] == [name for name, _ in live]
    assert events_of(media_server.get(path, {"Last-Event-ID": "4"}).text) == live[4:]

    failed = ended(media_server, create(media_server, {"steps": SMALL}, ("a.png", b"")).ok())
    name, data = events_of(media_server.get(f"/media/stream?assembly={failed['assembly_id']}").text)[-1]
    assert (name, json.loads(data)["error"]) == ("assembly_error", "INVALID_INPUT_ERROR")


def test_urls_follow_public_url(serve):
    status = create(serve("media: {public_url: 'https://app.example/manx/'}"), {"steps": KEEP}, PHOTO).ok()
    for url in (status["assembly_ssl_url"], status["tus_url"], status["uploads"][0]["url"]):
        assert url.startswith("https://app.example/manx/media/")
