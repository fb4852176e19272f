"""`cluster.postgres` with no database. tests/cluster has the rest."""

import socket

import pytest
from harness import run_manx

URL = "postgresql://manx:hush@db:5432/app"


def check(tmp_path, config, env=None):
    (tmp_path / "manx.yaml").write_text(config)
    return run_manx("check", "--config", tmp_path / "manx.yaml", env=env)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("''", "write postgresql://"),
        ("'mysql://manx:hush@db/app'", "write postgresql://"),
        ("'manx:hush@db/app'", "write postgresql://"),
        ("'postgresql://manx:x@hush@db/app'", "percent-encoded"),
        ("'postgresql://manx:hush/x@db/app'", "percent-encoded"),
        ("'postgresql://manx:12/hush@db/app'", "percent-encoded"),
        ("'postgresql://manx:hush%zz@db/app'", "percent-encoded"),
        (f"'{URL}?colour=red'", "write postgresql://"),
        ("'host=db password=hush port=x'", "write postgresql://"),
        (f"['{URL}']", "expected a single value"),
        (f"{{'{URL}'}}", "without braces"),
        ("{schema: app}", "cluster.postgres.url"),
        (f"{{url: '{URL}', shema: app}}", "did you mean 'schema'"),
        (f"{{url: '{URL}', password: hush}}", "unknown key 'password'"),
        (f"{{url: '{URL}', schema: 'a\"; DROP TABLE b'}}", "a schema's name"),
        (f"{{url: '{URL}', schema: App}}", "a schema's name"),
        (f"{{url: '{URL}', schema: pg_app}}", "pg_"),
        (f"{{url: '{URL}', schema: {'a' * 41}}}", "up to 40"),
        (f"{{url: '{URL}', connections: 1}}", "from 2 to 256"),
        (f"{{url: '{URL}', timeout: 1ms}}", "from 100ms to 10m"),
        (f"{{url: '{URL}', timeout: soon}}", "cluster.postgres.timeout"),
    ],
)
def test_check_names_the_mistake_and_not_the_password(tmp_path, setting, words):
    done = check(tmp_path, f"cluster: {{postgres: {setting}}}")
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr
    assert "hush" not in done.stdout + done.stderr


@pytest.mark.parametrize("lease", ["499ms", "6m", "long"])
def test_a_lease_has_bounds(tmp_path, lease):
    done = check(tmp_path, f"access: {{lease: {lease}}}")
    assert (done.returncode, "access.lease" in done.stderr) == (1, True)


@pytest.mark.parametrize("setting", ["'${DB}'", "{url: '${DB}', schema: app_2, connections: 4, timeout: 2s}"])
@pytest.mark.parametrize("url", ["postgres://manx:hush%40%2F@127.0.0.1:{}/app", "host=127.0.0.1 port={} password=a@b"])
def test_check_takes_each_form_and_does_not_connect(tmp_path, setting, url):
    with socket.create_server(("127.0.0.1", 0)) as database:
        done = check(tmp_path, f"cluster: {{postgres: {setting}}}", {"DB": url.format(database.getsockname()[1])})
        assert done.returncode == 0, done.stderr
        database.setblocking(False)
        with pytest.raises(BlockingIOError):
            database.accept()
