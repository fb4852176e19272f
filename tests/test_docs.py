"""The commands in the README and the manual work as they are written, and their links lead somewhere.

A page's `sh` blocks run in order, in a folder that looks like the checkout, against a server on a free port. So a page
that has any needs an entry in PAGES, and a block that cannot run here one in SKIPPED.
"""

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
from harness import MANX, PATIENCE_SECONDS, ROOT

TEXTS = {file.name: file.read_text() for file in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for named, text in FENCE.findall(TEXTS[page]) if named == language]


def first_yaml(page):
    return yaml.safe_load(blocks(page, "yaml")[0])


@dataclass(frozen=True)
class Page:
    """What the page takes for granted. A block's own `manx serve ... &` takes the place of `config`."""

    config: dict | None = None
    before: str = ""  # Commands.
    prints: tuple[str, ...] = ()  # Patterns that the output must have.
    last_block_first: bool = False  # It loads what the others ask for.


MOVIELENS = yaml.safe_load((ROOT / "examples/movielens/manx.yaml").read_text())
FEATURES = MOVIELENS | {"views": MOVIELENS["views"] | yaml.safe_load(blocks("features.md", "yaml")[1])["views"]}
SOME_RATINGS = "printf 'userId,movieId,rating,timestamp\\n1,1,4.5,964982703\\n7,2,3,964982704\\n' > ratings.csv\n"
RATED = SOME_RATINGS + "manx ingest ratings ratings.csv\n"
PAGES = {
    "README.md": Page(prints=("accepted 100836", r'"items":\[\{"index"')),
    "access.md": Page(prints=(r'"total":\{"value":1.*"total":\{"value":0',)),
    "backfill.md": Page(
        before="ln -s ../shared/data/movielens/ratings.csv; printf 'movieId,at\\n1,2001-03-05 18:00\\n' > labels.csv"
    ),
    "backup.md": Page(MOVIELENS, RATED),
    "events.md": Page(first_yaml("events.md"), SOME_RATINGS, ('"accepted":1', "accepted 2")),
    "experiments.md": Page(prints=(r'"warnings":\[\]', r'"variant":"(\w+)".*"units":\{[^}]*"\1":1')),
    "features.md": Page(FEATURES, RATED, (r'"values":\[4.5,null\]',)),
    "feeds.md": Page(
        MOVIELENS | {"feeds": {"home": MOVIELENS["feeds"]["home"] | {"log": "impressions"}}},
        prints=(r'"items":\[\{"id"', r'"events":\[\{"@time"'),
        last_block_first=True,
    ),
    "flags.md": Page(prints=(r'"flags":\["checkout"\]', r'"saved_groups":\["staff"\]')),
    "media.md": Page(before="cp ../shared/data/media/landscape_1.jpg photo.jpg", prints=('"assembly_ssl_url"',)),
    "operating.md": Page(FEATURES, RATED, ('"rebuilding"', '"erased":2')),
    "ranking.md": Page(
        MOVIELENS, "head -5000 ../shared/data/movielens/ratings.csv > ratings.csv", ('"inputs":{"movie.ratings_30d"',)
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
        prints=('"result":"created"', '"created":1'),
    ),
    "search-mappings.md": Page(prints=('"acknowledged":true',)),
}
# By page, the start of each block that is not run, and why.
SKIPPED = {
    "README.md": {"./run demo": "these set the machine up, and run this test; the demo has its own"},
    "development.md": {"": "these build, test and measure Manx"},
    "events.md": {"manx ingest STREAM": "a synopsis"},
    "exposures.md": {"redis-cli": "it needs GrowthBook's Redis; test_sticky.py imports what it prints"},
    "feast.md": {"mkdir repo": "Feast is slow to start; test_feast.py exports and applies"},
    "flink.md": {"manx export flink-sql": "it needs Flink; see ./run test-cluster"},
    "grpc.md": {"manx serve": "it serves until it is stopped, on a fixed port"},
    "install.md": {"": "these build, and install as root; the package has its own test"},
    "load.md": {
        "manx load http": "it takes ten seconds, and requires a speed",
        "manx load compare": "it needs two runs; test_load_reports.py compares some",
        "export MANX_LOAD_KEY": "it needs several machines",
    },
    "media.md": {"manx media run": "a synopsis"},
    "media-cluster.md": {"manx serve": "it needs PostgreSQL and S3; see ./run test-cluster"},
    "search-tools.md": {"manx search": "it needs OpenSearch; see ./run test-cluster"},
}

# Any failure ends the script, and the commands that call a server find this one.
PRELUDE = """
set -euo pipefail
curl() { command curl --fail-with-body --no-progress-meter --noproxy '*' "$@"; }
manx() { case $1 in ingest | backup) "$MANX" "$@" --url "$URL" ;; *) "$MANX" "$@" ;; esac; }
"""
SERVE = re.compile(r"^\S*manx serve(.*)&\n", re.MULTILINE)


def runnable(page):
    return [block for block in blocks(page, "sh") if not block.startswith(tuple(SKIPPED.get(page, ())))]


def lay_out_checkout(folder: Path, shared_data: Path) -> Path:
    checkout = folder / "manx"
    shutil.copytree(ROOT / "examples", checkout / "examples")
    (folder / "shared").symlink_to(shared_data.parent)
    (checkout / "build").mkdir()
    (checkout / "build/release").symlink_to(MANX.parent)
    return checkout


@pytest.mark.parametrize("name", [name for name in TEXTS if runnable(name)])
def test_a_pages_commands_work(serve, shared_data, tmp_path, name):
    assert name in PAGES, "add the page to PAGES, or its blocks to SKIPPED"
    page, checkout = PAGES[name], lay_out_checkout(tmp_path, shared_data)
    server = serve(yaml.safe_dump(page.config or {}, sort_keys=False))

    def run(script):
        script = re.sub(r"(localhost|127\.0\.0\.1):7700", f"127.0.0.1:{server.port}", script)
        script = script.replace("./run build\n", "").replace("build/release/manx ", "manx ")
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
    *others, last = runnable(name)
    for block in [last, *others] if page.last_block_first else [*others, last]:
        first, *rest = SERVE.split(block)
        printed += run(first)
        for arguments, script in zip(rest[::2], rest[1::2], strict=True):
            words = shlex.split(arguments)
            server = serve(arguments=[str(checkout / word) if word.endswith(".yaml") else word for word in words])
            printed += run(script)
    for pattern in page.prints:
        assert re.search(pattern, printed, re.DOTALL), f"{pattern} is not in {printed[-3000:]}"


def test_every_skipped_block_exists():
    for page in SKIPPED.keys() & TEXTS.keys():
        for start in SKIPPED[page]:
            assert any(block.startswith(start) for block in blocks(page, "sh")), f"{page}: {start}"


def anchors(file):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", file.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    broken = []
    for page, text in TEXTS.items():
        source = ROOT / page if page == "README.md" else ROOT / "docs" / page
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", FENCE.sub("", text))):
            path, _, anchor = unquote(link).partition("#")
            target = source.parent / path if path else source
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {link}")
    assert broken == []
