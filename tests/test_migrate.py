"""What manx migrate refuses. tests/cluster has the copies."""

import socket

import pytest
from access_model import change
from harness import run_manx
from search_reads import grant


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


def migrate(tmp_path, cluster, data):
    (tmp_path / "cluster.yaml").write_text(f"cluster: {{{cluster}}}")
    done = run_manx("migrate", "--config", tmp_path / "cluster.yaml", "--data", data)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_it_needs_a_back_end_and_a_data_folder(tmp_path, closed_port):
    assert run_manx("migrate").returncode == 2
    assert "nowhere to copy to" in migrate(tmp_path, "", tmp_path)
    assert "did you mean 'postgres'" in migrate(tmp_path, "postgress: x", tmp_path)
    postgres = f"postgres: 'postgresql://127.0.0.1:{closed_port}/manx'"
    assert "is not a data folder" in migrate(tmp_path, postgres, tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_a_running_server_and_an_absent_database_are_named(serve, tmp_path, closed_port):
    server = serve()
    change(server, grant("user:ann", "f"))
    postgres = f"postgres: 'postgresql://ann:hush-hush@127.0.0.1:{closed_port}/manx'"
    assert "is locked" in migrate(tmp_path, postgres, server.data)
    server.stop()
    assert "needs cluster.postgres" in migrate(tmp_path, "s3: {bucket: files, key: k, secret: s}", server.data)
    failure = migrate(tmp_path, postgres, server.data)
    assert "PostgreSQL" in failure
    assert "hush-hush" not in failure
