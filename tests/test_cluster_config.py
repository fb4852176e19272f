"""What the cluster's settings and commands do with no Kafka or database. tests/cluster has the rest."""

import pytest
import yaml
from harness import ROOT, run_manx

VIEWS = """
streams:
  plays: {fields: {post: int, user: int}}
views:
  post: {stream: plays, key: [post], features: {plays: {agg: count, windows: [1h]}}}
  reach: {stream: plays, key: [post], features: {fans: {agg: distinct, of: user, windows: [1h, 1d]}}}
  profile: {key: {user: int}, values: {age: int}}
"""
KAFKA = "kafka: {brokers: [k]}"


def run(tmp_path, cluster, *arguments):
    (tmp_path / "manx.yaml").write_text(f"{VIEWS}cluster: {{{cluster}}}")
    return run_manx(*arguments, "--config", "manx.yaml", cwd=tmp_path)


@pytest.mark.parametrize(
    ("cluster", "words"),
    [
        ("pears: [a]", "did you mean 'peers'"),
        ("cql: {hosts: [s]}", "needs cluster.kafka too"),
        (f"peers: [a], {KAFKA}", "needs cluster.cql too"),
        ("opensearch: {url: 'https://u:p@o'}", "as username and password"),
        ("opensearch: {url: 'http://o', prefix: 'A*'}", "cluster.opensearch.prefix"),
        ("opensearch: {url: 'http://o', ca: absent.pem}", "cannot read a certificate"),
        ("opensearch: {url: 'http://o', connection: 4}", "did you mean 'connections'"),
        ("replicas: many", "cluster.replicas"),
        ("staleness: 1ms", "give from 100ms"),
        ("kafka: {brokers: []}", "name at least one broker"),
        ("kafka: {brokers: [k], topics: {play: t}}", "did you mean 'plays'"),
        ("kafka: {brokers: [k], topics: {plays: 'a b'}}", "Kafka takes no topic"),
        ("kafka: {brokers: [k], settings: {no.such: 1}}", "no.such"),
        ("kafka: {brokers: [k], flink: [plays]}", "cluster.cql"),
        (f"{KAFKA}, cql: {{hosts: [s], keyspace: 'a;b'}}", "a keyspace's name"),
        (f"{KAFKA}, cql: {{hosts: [s], username: u}}", "cluster.cql.password"),
        (f"{KAFKA}, cql: {{hosts: ['s:port']}}", "cluster.cql.hosts"),
    ],
)
def test_check_names_the_mistake(tmp_path, cluster, words):
    done = run(tmp_path, cluster, "check")
    assert (done.returncode, words in done.stderr) == (1, True), done.stderr


def test_more_scrolls_than_opensearch_can_list_are_no_mistake(tmp_path):
    (tmp_path / "manx.yaml").write_text("{search: {scrolls_max: 10001}, cluster: {opensearch: {url: 'http://o'}}}")
    assert run_manx("check", "--config", tmp_path / "manx.yaml").returncode == 0


def test_the_compose_files_configuration_is_valid():
    files = yaml.safe_load((ROOT / "deploy/compose.yml").read_text())["x-manx"]["volumes"]
    assert "./cluster.yaml:/etc/manx/manx.yaml:ro" in files
    assert run_manx("check", "--config", ROOT / "deploy/cluster.yaml", env={"MANX_KEY": "k" * 20}).returncode == 0


def test_roles_need_a_cluster(tmp_path):
    assert "did you mean 'writer'" in run(tmp_path, "", "serve", "--roles", "serve,writter").stderr
    assert "cluster.cql is not set" in run(tmp_path, "", "serve", "--roles", "writer").stderr
    assert "nor cluster.s3" in run(tmp_path, "", "serve", "--roles", "encoder").stderr
    features = f"{KAFKA}, cql: {{hosts: [s]}}"
    assert "an encoder needs cluster.s3" in run(tmp_path, features, "serve", "--roles", "encoder").stderr


def test_the_export_names_what_flink_cannot_express_and_keeps_secrets_out(tmp_path):
    cluster = """kafka: {brokers: ["k'1"], flink: [plays], settings: {sasl.password: hush}}, cql: {hosts: [s]}"""
    done = run(tmp_path, cluster, "export", "flink-sql")
    assert done.returncode == 0
    for text in (done.stdout, done.stderr):
        assert "cannot express reach:fans_1h" in text
        assert "cannot express reach:fans_1d" in text
        assert "hush" not in text
    assert [line for line in done.stdout.splitlines() if line.startswith("INSERT")] == ["INSERT INTO `post_partials`"]
    assert "'k''1'" in done.stdout
    assert "reach" not in run(tmp_path, cluster, "export", "flink-sql", "--view", "post").stdout
    assert (
        "no view of aggregates 'profile'" in run(tmp_path, cluster, "export", "flink-sql", "--view", "profile").stderr
    )
