"""The command line and the configuration file."""

import re

import pytest
from harness import ROOT, run_manx

GOOD = "# Café\nlimits:\n  rows_max: 10\ncors_origins: ['https://app.example']\ndisk_free_min: 1 GB\n"


def check(tmp_path, content, **options):
    (tmp_path / "manx.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return run_manx("check", "--config", "manx.yaml", cwd=tmp_path, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_files_as_editors_save_them_are_read(tmp_path, encoding, line_end):
    assert check(tmp_path, GOOD.replace("\n", line_end).encode(encoding)).returncode == 0
    misspelled = GOOD.replace("rows_max", "row_max").replace("\n", line_end).encode(encoding)
    assert "manx.yaml:3: limits.row_max" in check(tmp_path, misspelled).stderr
    assert [each.name for each in tmp_path.iterdir()] == ["manx.yaml"]


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "---\nkeys:\nlimits:\n"])
def test_an_empty_file_means_the_defaults(tmp_path, content):
    assert check(tmp_path, content).returncode == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("limits: {}\nveiws: {}", "manx.yaml:2: veiws: unknown key 'veiws'; did you mean 'views'?"),
        ("limits:\n  rows_max: many", "manx.yaml:2: limits.rows_max: expected a whole number"),
        ("limits:\n  idle_timeout: 5", "manx.yaml:2: limits.idle_timeout: '5' is not a duration"),
        ("limits: 5", "manx.yaml:1: limits: expected a map"),
        ("disk_free_min: lots", "manx.yaml:1: disk_free_min: expected a size"),
        ("keys:\n  a: {secret: s, scopes: [raed]}", "manx.yaml:2: keys.a.scopes[0]: unknown scope 'raed'; did you"),
        ("keys:\n  a: {secret: s}", "manx.yaml:2: keys.a.scopes: list at least one"),
        ("keys:\n  a: {scopes: [read]}", "manx.yaml:2: keys.a.secret: a value is required"),
        ("keys:\n  a: {secret: '${EMPTY}', scopes: [read]}", "manx.yaml:2: keys.a.secret: the secret is empty"),
        ("keys:\n  a: {secret: '${MANX_UNSET}', scopes: [read]}", "MANX_UNSET is not set"),
        ("keys:\n  a: &a {secret: s, scopes: [read]}\n  b: *a", "the key 'a' has the same secret"),
        ("cors_origins: [app.example]", "manx.yaml:1: cors_origins[0]: 'app.example' is not an origin"),
        ("cors_origins: https://app.example", "manx.yaml:1: cors_origins: expected a list"),
        ("limits: {}\nkeys: [a", "this is not valid YAML"),
        ("- a", "manx.yaml:1: expected a map"),
    ],
)
def test_check_and_serve_name_a_mistake_alike(tmp_path, content, message):
    checked = check(tmp_path, content, env={"EMPTY": ""})
    assert checked.returncode == 1 and message in checked.stderr
    served = run_manx("serve", "--config", "manx.yaml", "--listen", "127.0.0.1:0", cwd=tmp_path, env={"EMPTY": ""})
    assert (served.returncode, served.stderr) == (1, checked.stderr)
    assert not (tmp_path / "manx-data").exists()


VIEW = "views: {v: {key: {id: int}, values: {x: int}}}\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VIEW.replace("{id: int}", "[id]"), "views.v.key: give each part of the key with its type"),
        (VIEW.replace("id: int", "id: float"), "views.v.key.id: a key is made of ints and strings"),
        (VIEW.replace("x: int", "x: list"), "views.v.values.x: 'list' is not a type"),
        (VIEW.replace("x: int", "id: int"), "views.v.values.id: 'id' is a part of the key"),
        (VIEW.replace("x: int", "event_timestamp: int"), "every row has this column"),
        (VIEW.replace("x: int", "a b: int"), "a name is letters"),
        (VIEW.replace("x: int", ""), "views.v.values: list at least one value"),
        (VIEW.replace("values", "value"), "did you mean 'values'?"),
        (VIEW.replace("key:", "ttl: 0s, key:"), "views.v.ttl: must be longer than zero"),
        (VIEW.replace("key:", "retention: 1s, key:"), "views.v.retention: must be a minute or more"),
        (VIEW.replace("key:", "stream: s, key:"), "views.v: a view either aggregates"),
        (VIEW.replace("{v:", "{doc:"), "rankers keep the name 'doc'"),
        (VIEW.replace("}}}", "}}, w: {stream: push.v, key: id}}"), "views.w.stream: there is no stream 'push.v'\n"),
        ("views: {v: {stream: s, key: id, ttl: 1d}}", "views.v.ttl: only a view with 'values' has a ttl"),
        (VIEW + "feature_services: {s: ['w:x']}", "manx.yaml:2: feature_services.s[0]: there is no view 'w'"),
        (VIEW + "feature_services: {s: ['v:xx']}", "the view 'v' has no feature 'xx'; did you mean 'x'?"),
        (VIEW + "feature_services: {s: [x]}", "write 'x' as 'view:feature'"),
        (VIEW + "feature_services: {s: ['v:x', 'v:*']}", "feature_services.s[1]: 'v:x' is in the service twice"),
        (VIEW + "feature_services: {s: []}", "feature_services.s: list at least one feature"),
        (VIEW + "entities: {user: ID}", "manx.yaml:2: entities.user: no view has the key 'ID'"),
        (VIEW.replace("id: int", "id: int, b: int") + "entities: {b: id}", "entities.b: 'b' is a key itself"),
    ],
)
def test_a_mistake_in_pushed_views_services_or_entities_is_named(tmp_path, content, message):
    checked = check(tmp_path, content)
    assert checked.returncode == 1 and message in checked.stderr


def test_an_unreadable_file_is_named(tmp_path):
    for path, cause in [(tmp_path / "absent.yaml", "No such file"), (tmp_path, "Is a directory")]:
        done = run_manx("check", "--config", path)
        assert done.returncode == 1 and str(path) in done.stderr and cause in done.stderr


def test_the_manuals_example_is_valid(tmp_path):
    example, *_ = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
    done = check(tmp_path, example, env={"BACKEND_KEY": "a"})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "serve"),
        (["srve"], "did you mean 'serve'?"),
        (["check"], "--config is required"),
        (["export", "feats"], "did you mean 'feast'?"),
        (["serve", "--bogus"], "--bogus"),
        (["serve", "--threads", "0"], "--threads"),
        (["serve", "--threads", "-1"], "--threads"),
        (["serve", "--listen", "7700"], "HOST:PORT"),
        (["serve", "--listen", "127.0.0.1:99999"], "HOST:PORT"),
        (["serve", "--now", "soon"], "--now"),
        (["serve", "--now", "2200-01-01"], "1970 to 2099"),
        (["ingest", "likes"], "FILE is required"),
    ],
)
def test_wrong_usage_exits_with_2(tmp_path, arguments, message):
    done = run_manx(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr


def test_version_and_help():
    assert re.fullmatch(r"manx \d+\.\d+\.\d+\n", run_manx("--version").stdout)
    done = run_manx("serve", "--help")
    assert done.returncode == 0 and "--listen" in done.stdout
