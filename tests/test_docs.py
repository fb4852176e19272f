"""The manual's commands work as they are written, its links lead somewhere, and it leaves out no key or option.

A page's `sh` blocks run in order, in a folder that looks like the checkout, against a server on a free port. So a page
that has any needs an entry in PAGES, and a block that cannot run here one in SKIPPED.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml
from certificates import Certificate
from harness import MANX, PATIENCE_SECONDS, ROOT, run_manx

TEXTS = {file.name: file.read_text() for file in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for named, text in FENCE.findall(TEXTS[page]) if named == language]


def first_yaml(page):
    return yaml.safe_load(blocks(page, "yaml")[0])


def reply_of(page):
    """A pattern for the page's first JSON, as the server spells it."""
    return re.escape(json.dumps(json.loads(blocks(page, "json")[0]), separators=(",", ":")))


def write(name, config):
    return f"echo {shlex.quote(yaml.safe_dump(config))} > {name}"


@dataclass(frozen=True)
class Page:
    """What the page takes for granted. A block's own `manx serve ... &` takes the place of `config`."""

    config: dict | None = None
    before: str = ""  # Commands.
    prints: tuple[str, ...] = ()  # Patterns that the output must have.
    after: str = ""  # Commands that show what the page's own have made.
    now: str | None = None


MOVIELENS = yaml.safe_load((ROOT / "examples/movielens/manx.yaml").read_text())
FEATURES = MOVIELENS | {"views": MOVIELENS["views"] | yaml.safe_load(blocks("views.md", "yaml")[1])["views"]}
SOME_RATINGS = "printf 'userId,movieId,rating,timestamp\\n1,1,4.5,964982703\\n7,2,3,964982704\\n' > ratings.csv\n"
RATED = SOME_RATINGS + "manx ingest ratings ratings.csv\n"
PLAYS = yaml.safe_load("""
streams: {plays: {fields: {postId: int}}}
views: {post: {stream: plays, key: [postId], features: {plays: {agg: count}}}}
""")
PAGES = {
    "README.md": Page(prints=("accepted 100836", r'"items":\[\{"index"')),
    "access.md": Page(prints=(r'"total":\{"value":1.*"total":\{"value":0',)),
    "backfill.md": Page(prints=(re.escape(blocks("backfill.md", "")[0]),)),
    "backup.md": Page(MOVIELENS, RATED),
    "configuration.md": Page(MOVIELENS, prints=(r'"needs_restart":\[\]',)),
    "events.md": Page(first_yaml("events.md"), SOME_RATINGS, ('"accepted":1', "accepted 2")),
    "experiments.md": Page(prints=(r'"warnings":\[\]', r'"variant":"(\w+)".*"units":\{[^}]*"\1":1')),
    "feast.md": Page(FEATURES, RATED + "cp examples/movielens/manx.yaml .", (r'"values":\[4.5,null\]',)),
    "features.md": Page(prints=(r'"values":\[1,2\]', reply_of("features.md"))),
    "feeds.md": Page(
        MOVIELENS | {"feeds": {"home": MOVIELENS["feeds"]["home"] | {"log": "impressions"}}},
        before="manx ingest ratings ml-latest-small/ratings.csv",
        now="2018-09-25",
        prints=(r'"items":\[\{"id":"4973","score":4\.30', r'"events":\[\{"@time"'),
    ),
    "flags.md": Page(prints=(r'"flags":\["checkout"\]', r'"saved_groups":\["staff"\]')),
    "flink.md": Page(
        before=write("manx.yaml", first_yaml("flink.md") | PLAYS), after="cat jobs.sql", prints=("INSERT INTO",)
    ),
    "grpc.md": Page(),
    # A run is compared with itself, since two may differ on a busy machine.
    "load.md": Page(before="ln -s before.json after.json", after="cat before.json", prints=(r'"requests": ?400',)),
    "media.md": Page(after="ls renditions/small", prints=('"assembly_ssl_url"', r"\nconsole\.webp\n")),
    "ranking.md": Page(
        MOVIELENS,
        # Training on all of them is slow.
        "rm ml-latest-small/ratings.csv; head -5000 ../shared/data/movielens/ratings.csv > ml-latest-small/ratings.csv",
        ('"inputs":{"movie.ratings_30d"',),
    ),
    "results.md": Page(
        first_yaml("results.md"),
        """ln -s ../shared/data/cookie-cats/cookie_cats.csv
        curl -X PUT localhost:7700/experiments/admin/flags/checkout -d '{
            "defaultValue": 0, "rules": [{"variations": [0, 1]}]}'
        curl localhost:7700/experiments/ofrep/v1/evaluate/flags/checkout -d '{"context": {"targetingKey": "7"}}'""",
        ('"basket"', re.escape(blocks("results.md", "")[0])),
    ),
    "search.md": Page(prints=('"_source":{"body": "The quick red fox"}',)),
    "search-analysis.md": Page(prints=('"token":"resume"',)),
    "search-indexes.md": Page(
        before="""curl -X PUT localhost:7700/search/files-1 --json '{"aliases": {"files": {}}}'
        curl localhost:7700/search/files/_doc --json '{"title": "a", "body": "b"}'""",
        prints=('"created":1',),
    ),
    "search-mappings.md": Page(prints=('"acknowledged":true',)),
    "search-tools.md": Page(
        before="curl localhost:7700/search/notes/_doc --json '{}'", prints=("notes: 1 documents? copied and verified",)
    ),
    "views.md": Page(FEATURES, RATED, ('"erased":2',)),
}
# By page, the start of each block that is not run, and why.
SKIPPED = {
    "README.md": {
        "./run demo": "these set the machine up, and run this test; the demo has its own",
        "curl -O": "it needs the internet; lay_out_checkout() puts the same files in their place",
    },
    "development.md": {"": "these build, test and measure Manx"},
    "exposures.md": {"redis-cli": "it needs GrowthBook's Redis; test_sticky.py imports what it prints"},
    "media-cluster.md": {"manx serve": "it needs PostgreSQL and S3; see ./run test-cluster"},
    "operating.md": {"./run package": "it installs as root; the package has its own test"},
    "load.md": {"export MANX_LOAD_KEY": "it needs several machines"},
    "search-tools.md": {"manx search tune": "it needs OpenSearch; see ./run test-cluster"},
}

# Any failure ends the script, and the commands that call a server find this one.
PRELUDE = """
set -euo pipefail
curl() { command curl --fail-with-body --no-progress-meter --noproxy '*' "$@"; }
manx() { case $1 in ingest | backup) "$MANX" "$@" --url "$URL" ;; *) "$MANX" "$@" ;; esac; }
"""
SERVE = re.compile(r"^manx serve(.*)&\n", re.MULTILINE)


def runnable(page):
    return [block for block in blocks(page, "sh") if not block.startswith(tuple(SKIPPED.get(page, ())))]


def lay_out_checkout(folder: Path, shared_data: Path) -> Path:
    checkout = folder / "manx"
    shutil.copytree(ROOT / "examples", checkout / "examples")
    (folder / "shared").symlink_to(shared_data.parent)
    shutil.copytree(shared_data / "movielens", checkout / "ml-latest-small", copy_function=os.symlink)
    (checkout / "ml-latest-small").chmod(0o755)
    (checkout / "build").mkdir()
    (checkout / "build/release").symlink_to(MANX.parent)
    (checkout / "docs").symlink_to(ROOT / "docs")
    return checkout


@pytest.mark.parametrize("name", [name for name in TEXTS if runnable(name)])
def test_a_pages_commands_work(serve, shared_data, tmp_path, name):
    assert name in PAGES, "add the page to PAGES, or its blocks to SKIPPED"
    page, checkout = PAGES[name], lay_out_checkout(tmp_path, shared_data)
    server = serve(yaml.safe_dump(page.config or {}, sort_keys=False), now=page.now)

    def run(script):
        script = re.sub(r"(localhost|127\.0\.0\.1):7700", f"127.0.0.1:{server.port}", script)
        script = re.sub("http://other:7700", lambda _: serve().url, script).replace("./run build\n", "")
        done = subprocess.run(
            ["bash", "-c", PRELUDE + script.replace(".cache/venv/bin/python", sys.executable)],
            capture_output=True,
            text=True,
            cwd=checkout,
            env=os.environ | {"MANX": str(MANX), "URL": server.url},
            timeout=5 * PATIENCE_SECONDS,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout[-1000:]}\n{done.stderr[-1000:]}"
        return done.stdout

    run(page.before)
    printed = ""
    for block in [*runnable(name), page.after]:
        first, *rest = SERVE.split(block)
        printed += run(first)
        for arguments, script in zip(rest[::2], rest[1::2], strict=True):
            # The harness chooses the folder and the ports.
            words = shlex.split(re.sub(r"--data \S+", "", arguments).replace(":6566", ":0"))
            server = serve(arguments=[str(checkout / word) if word.endswith(".yaml") else word for word in words])
            printed += run(script)
    for pattern in page.prints:
        assert re.search(pattern, printed, re.DOTALL), f"{pattern} is not in {printed[-3000:]}"


def test_every_listed_page_and_block_exists():
    assert PAGES.keys() == {name for name in TEXTS if runnable(name)}
    for page, starts in SKIPPED.items():
        for start in starts:
            assert any(block.startswith(start) for block in blocks(page, "sh")), f"{page}: {start}"


def anchors(file):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", file.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link, as the file and the anchor that it names."""
    source = ROOT / page if page == "README.md" else ROOT / "docs" / page
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", FENCE.sub("", TEXTS[page]))):
        path, _, anchor = unquote(link).partition("#")
        yield source.parent / path if path else source, anchor


def test_links_lead_to_files_and_headings():
    broken = [
        f"{page}: {target.name}#{anchor}"
        for page in TEXTS
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert TEXTS.keys() - {target.name for target, _ in links("README.md")} == {"README.md"}


def test_the_pages_that_code_names_exist():
    files = [ROOT / "Dockerfile", *(file for top in ("src", "deploy", "examples") for file in (ROOT / top).rglob("*"))]
    texts = (file.read_text(errors="replace") for file in files if file.is_file())
    assert {page for text in texts for page in re.findall(r"\bdocs/([\w-]+\.md)", text)} - TEXTS.keys() == set()


def commands(*words):
    """Each command that has options or no subcommands, with the options that its --help lists."""
    own, _, below = run_manx(*words, "--help").stdout.partition("Subcommands:")
    options = set(re.findall(r"^  (--[\w-]+)", own, re.MULTILINE))
    if words and (options or not below):
        yield " ".join(words), options
    for name in re.findall(r"^  (\w\S*)", below, re.MULTILINE):
        yield from commands(*words, name)


def test_the_table_of_commands_is_that_of_help():
    table = TEXTS["configuration.md"].split("## Commands")[1].split("###")[0]
    rows = re.findall(r"^\| \[?`([a-z -]+)`.*\|(.*)\|$", table, re.MULTILINE)
    assert {name: set(re.findall(r"--[\w-]+", options)) for name, options in rows} == dict(commands())


def test_every_key_of_the_configuration_is_on_its_page_or_one_link_away():
    pages = {"configuration.md", *(target.name for target, _ in links("configuration.md"))}
    spelled = " ".join(
        code for page in pages for code in [*blocks(page, "yaml"), *re.findall(r"`(.*?)`", FENCE.sub("", TEXTS[page]))]
    )
    sources = [file for file in (ROOT / "src").rglob("*.cc") if not file.name.endswith("_test.cc")]
    lists = [found for file in sources for found in re.findall(r"AllowKeys\(\s*\{(.*?)\}", file.read_text(), re.DOTALL)]
    keys = set(re.findall(r'"(\w+)"', " ".join(lists)))
    assert len(keys) > 100
    assert keys - set(re.findall(r"\w+", spelled)) == set()


@pytest.mark.parametrize(
    "page",
    [
        *("access.md", "cluster.md", "events.md", "experiments.md", "exposures.md", "kafka.md", "media.md"),
        *("media-cluster.md", "monitoring.md", "operating.md", "postgres.md", "results.md", "search-opensearch.md"),
    ],
)
def test_a_pages_first_configuration_is_valid(tmp_path, page):
    example = blocks(page, "yaml")[0]
    certificate = Certificate(tmp_path)
    certificate.file.rename(tmp_path / "fullchain.pem")
    certificate.key.rename(tmp_path / "privkey.pem")
    for name in re.findall(r"\w+\.key", example):
        (tmp_path / name).write_text(name)
    (tmp_path / "manx.yaml").write_text(example + ("streams: {likes: {}}" if page == "kafka.md" else ""))
    secrets = dict.fromkeys(re.findall(r"\$\{(\w+)\}", example), "0123456789abcdef0123456789abcdef")
    secrets |= {"DATABASE_URL": "postgresql://localhost/manx", "SDK_APP_KEY": "MDEyMzQ1Njc4OWFiY2RlZg=="}
    secrets |= {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
    done = run_manx("check", "--config", tmp_path / "manx.yaml", env=secrets)
    assert done.returncode == 0, done.stderr
