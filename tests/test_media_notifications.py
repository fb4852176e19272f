"""What notify_url receives."""

import json
from urllib.parse import parse_qsl

import pytest
from assemblies import ACCOUNTS, KEEP, call, create, ended, signature, status_of
from harness import wait_until

QUICK = ACCOUNTS + "  notify_backoff: 10ms\n"


def notify(server, receiver, **params):
    return create(server, {"steps": KEEP, "notify_url": receiver.url} | params, ("a & b.txt", b"x"), account="ann").ok()


def settled(server, status):
    return wait_until(lambda: (now := status_of(server, status))["notify_status"] not in (None, "processing") and now)


def payload_of(request):
    form = dict(parse_qsl(request.body.decode()))
    assert form["signature"] == signature(form["transloadit"], "ann-secret")
    return json.loads(form["transloadit"])


def test_it_is_signed_and_retried_until_a_200(serve, site):
    answers = [500, 302, 204, 200]
    server, receiver = serve(QUICK), site(lambda _: answers.pop(0))
    status = settled(server, notify(server, receiver))
    assert (status["notify_status"], status["notify_response_code"], len(receiver.requests)) == ("successful", 200, 4)
    assert payload_of(receiver.requests[-1])["results"] == status["results"]


def test_it_is_given_up_after_its_attempts_and_can_be_replayed(serve, site):
    server, receiver, other = serve(QUICK + "  notify_attempts: 3\n"), site(lambda _: 503), site(lambda _: 200)
    status = settled(server, notify(server, receiver, notification_payload=["without_params", "without_uploads"]))
    assert (status["notify_status"], len(receiver.requests)) == ("failed", 3)
    path = f"/assembly_notifications/{status['assembly_id']}/replay"
    assert call(server, "POST", path, {"notify_url": other.url}, "ann").ok()["ok"] == "ASSEMBLY_NOTIFICATION_REPLAYED"
    assert {"params", "uploads", "results"} & set(payload_of(other.requests[0])) == {"results"}
    assert status_of(server, status)["notify_url"] == receiver.url


@pytest.mark.embedded("a restart does not bring the next attempt forward")
def test_it_outlives_a_kill_and_is_not_sent_again_once_taken(serve, site):
    server, receiver = serve(ACCOUNTS + "  notify_backoff: 1h\n"), site(lambda _: 500)
    status = notify(server, receiver)
    wait_until(lambda: receiver.requests)
    server.kill()
    receiver.answer = lambda _: 200
    assert settled(server.start(), status)["notify_status"] == "successful"
    later = settled(server.restart(), notify(server, receiver))
    sent = [payload_of(request)["assembly_id"] for request in receiver.requests]
    assert sent == [status["assembly_id"], status["assembly_id"], later["assembly_id"]]


def test_a_failure_is_notified_too(serve, site):
    server, receiver = serve(QUICK), site(lambda _: 200)
    steps = {"s": {"robot": "/file/filter", "accepts": [], "error_on_decline": True}}
    settled(server, ended(server, notify(server, receiver, steps=steps)))
    assert payload_of(receiver.requests[0])["error"] == "FILE_FILTER_DECLINED_FILE"
