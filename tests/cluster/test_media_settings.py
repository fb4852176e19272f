"""The setting cluster.s3, and its mistakes."""

import json
import os

import pytest
from assemblies import KEEP, content, create, results
from harness import run_manx

FILE = ("a.txt", b"words")
HUSH = "hush-hush-hush"
POSTGRES = "postgresql://manx@127.0.0.1/manx"  # Only manx check gets it.
S3 = {"bucket": "b", "key": "k", "secret": HUSH}


@pytest.fixture(autouse=True)
def _without_aws_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)


def run(tmp_path, settings, *arguments):
    (tmp_path / "manx.yaml").write_text(json.dumps(settings))
    return run_manx(*arguments, "--config", "manx.yaml", cwd=tmp_path)


@pytest.mark.parametrize(
    ("s3", "words"),
    [
        ("b", "cluster.s3"),
        ({"key": "k", "secret": HUSH}, "cluster.s3.bucket"),
        (S3 | {"buckett": "b"}, "did you mean 'bucket'"),
        (S3 | {"bucket": "s3://b/c"}, "a bucket's name alone"),
        (S3 | {"region": "Ireland!"}, "a region such as"),
        (S3 | {"endpoint": f"ftp://k:{HUSH}@s3.example"}, "an address such as"),
        (S3 | {"prefix": "a/../b"}, "cluster.s3.prefix"),
        (S3 | {"timeout": "1ms"}, "from 1s to 1h"),
        (S3 | {"secret": [HUSH]}, "cluster.s3.secret"),
        ({"bucket": "b", "secret": HUSH}, "both `key` and `secret`"),
    ],
)
def test_check_names_the_mistake_and_not_the_secret(tmp_path, s3, words):
    done = run(tmp_path, {"cluster": {"postgres": POSTGRES, "s3": s3}}, "check")
    assert (done.returncode, words in done.stderr, HUSH in done.stdout + done.stderr) == (1, True, False), done.stderr


def test_check_takes_a_buckets_name_alone(tmp_path):
    done = run(tmp_path, {"cluster": {"postgres": POSTGRES, "s3": {"bucket": "manx-files"}}}, "check")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_bucket_without_postgres_does_not_serve(tmp_path, site):
    settings = {"cluster": {"s3": S3 | {"endpoint": site(lambda _: 500).url}}}
    checked, served = run(tmp_path, settings, "check"), run(tmp_path, settings, "serve", "--listen", "127.0.0.1:0")
    assert (checked.returncode, "cluster.postgres" in checked.stderr) == (0, True)
    assert (served.returncode, "cluster.s3 needs cluster.postgres" in served.stderr) == (1, True)


def test_the_environment_may_give_all_but_the_bucket(farm):
    names = {"key": "ACCESS_KEY_ID", "secret": "SECRET_ACCESS_KEY", "endpoint": "ENDPOINT_URL", "region": "REGION"}
    node = farm.node(env={f"AWS_{name}": farm.section["s3"].pop(key) for key, name in names.items()})
    assert content(node, results(node, KEEP, FILE)[":original"][0]) == FILE[1]
    assert len(farm.objects()) == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"secret": HUSH}, "SignatureDoesNotMatch"),
        ({"bucket": "absent"}, "NoSuchBucket"),
        ({"key": None, "secret": None}, "AWS_ACCESS_KEY_ID"),
    ],
)
def test_a_login_that_fails_is_named_and_its_secret_is_not(farm, changes, words):
    farm.section["s3"] = {key: value for key, value in (farm.section["s3"] | changes).items() if value}
    node = farm.node()
    reply = create(node, {"steps": KEEP}, FILE)
    assert (reply.status, words in reply.text, words in node.log) == (503, True, True), reply.text
    assert farm.section["s3"].get("secret", HUSH) not in reply.text + node.log + node.get("/metrics").text


def test_a_node_with_another_encryption_key_does_not_start(farm):
    farm.media["encryption_key"] = "a-long-enough-passphrase"
    farm.node()
    for media in ({"encryption_key": "another-long-passphrase"}, {}):
        with pytest.raises(RuntimeError, match=r"the same media\.encryption_key"):
            farm.node(media=media)
