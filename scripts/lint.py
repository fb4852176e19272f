"""Checks layout, lint and types: of the files named, or those changed since a known base, or else of all files."""

import argparse
import io
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scripts import layers, private_names, tidy
from scripts.changes import ROOT, LintError, changed_since, find_base, project_files

RUFF = [sys.executable, "-m", "ruff"]
ESLINT = (".cache/node/node_modules/.bin/eslint", "--max-warnings", "0")
TSC = (".cache/node/node_modules/.bin/tsc", "--project", "console")
PRETTIER = (".cache/node/node_modules/.bin/prettier", "--print-width", "120", "--log-level", "warn")
NODE_SETTINGS = ("requirements/node/*", "console/*.json")
# A change to one of these can alter what any tool says about any file.
LINT_ITSELF = ("run", "scripts/*")
PYTHON_SETTINGS = ("pyproject.toml", "requirements/venv.txt")


@dataclass(frozen=True)
class Check:
    name: str
    covers: Callable[[Path], bool]
    # Patterns of the files whose change calls for checking all that is covered.
    depends_on: tuple[str, ...]
    run: Callable[[set[Path]], bool]


def is_cpp(path: Path) -> bool:
    return path.suffix in (".cc", ".h")


def is_python(path: Path) -> bool:
    return path.suffix == ".py"


def is_typed_python(path: Path) -> bool:
    return is_python(path) and path.parts[0] != "tests"


def is_typescript(path: Path) -> bool:
    return path.suffix in (".ts", ".tsx")


def is_script(path: Path) -> bool:
    return path.suffix in (".js", ".cjs", ".mjs") or is_typescript(path)


def is_shell(path: Path) -> bool:
    if path.suffix:
        return path.suffix == ".sh"
    with (ROOT / path).open("rb") as file:
        first_line = file.readline(100).rstrip()
    return first_line.startswith(b"#!") and first_line.endswith(b"sh")


def tool(*command: str) -> Callable[[set[Path]], bool]:
    return lambda files: subprocess.run([*command, *sorted(files)], cwd=ROOT).returncode == 0


def checks(jobs: int) -> list[Check]:
    """The quick ones come first."""
    build_settings = (".clang-tidy", "CMakeLists.txt", "CMakePresets.json", "*.cmake")
    return [
        Check("clang-format", is_cpp, (".clang-format",), tool("clang-format-19", "--dry-run", "--Werror")),
        Check("imports", is_cpp, ("CMakeLists.txt",), layers.check),
        Check("private names", is_cpp, (), private_names.check),
        Check("ruff format", is_python, PYTHON_SETTINGS, tool(*RUFF, "format", "--diff", "--quiet")),
        Check("ruff check", is_python, PYTHON_SETTINGS, tool(*RUFF, "check", "--quiet")),
        Check("shellcheck", is_shell, ("*.sh",), tool("shellcheck", "--external-sources")),
        Check("prettier", is_typescript, NODE_SETTINGS, tool(*PRETTIER, "--check")),
        Check("eslint", is_script, ("eslint.config.js", *NODE_SETTINGS), tool(*ESLINT)),
        # Given files, tsc would ignore the project's settings.
        Check("tsc", is_typescript, (*NODE_SETTINGS, "*.ts", "*.tsx"), lambda _: tool(*TSC)(set())),
        # A changed signature breaks its callers, so any Python file calls for all of them.
        Check("mypy", is_typed_python, (*PYTHON_SETTINGS, "*.py"), tool(sys.executable, "-m", "mypy")),
        Check("clang-tidy", is_cpp, build_settings, lambda files: tidy.check(files, jobs)),
    ]


def formatters() -> list[Check]:
    return [
        Check("clang-format", is_cpp, (), tool("clang-format-19", "-i")),
        Check("ruff imports", is_python, (), tool(*RUFF, "check", "--quiet", "--select", "I", "--fix")),
        Check("ruff format", is_python, (), tool(*RUFF, "format", "--quiet")),
        Check("prettier", is_typescript, (), tool(*PRETTIER, "--write")),
    ]


def named_files(names: Sequence[str], files: set[Path]) -> set[Path]:
    chosen: set[Path] = set()
    for name in names:
        found = {path for path in files if (ROOT / path).is_relative_to((ROOT / name).resolve())}
        if not found:
            raise LintError(f"{name} is no file or folder of the project; give paths from its root")
        chosen |= found
    return chosen


def changed_files(base_name: str | None) -> set[Path]:
    """Empty when all files are to be checked."""
    base = find_base(base_name)
    if base is None:
        print("no base is known, so all files are checked")
        return set()
    changed = changed_since(base)
    print(f"{len(changed)} files differ from {base[:10]}" + ("" if changed else ", so all files are checked"))
    return changed


def lint(options: argparse.Namespace) -> list[str]:
    """Returns the names of the checks that failed."""
    files = project_files()
    if not files:
        raise LintError("git lists no files here; lint needs a clone of the project")
    changed: set[Path] = set()
    if options.files:
        files = named_files(options.files, files)
    elif not (options.all or options.format):
        changed = changed_files(options.base)

    failed = []
    for check in formatters() if options.format else checks(options.jobs):
        chosen = set(filter(check.covers, files))
        patterns = (*LINT_ITSELF, *check.depends_on)
        # What included a deleted file did not change, yet is broken.
        widen = any(path not in files or any(map(path.match, patterns)) for path in changed)
        if changed and not widen:
            chosen &= changed
        print(f"{check.name}: {len(chosen)} files")
        if chosen and not check.run(chosen):
            failed.append(check.name)
    return failed


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run lint", description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE", help="files or folders, from the project's root")
    parser.add_argument("--all", action="store_true", help="check all files, even where a base is known")
    parser.add_argument(
        "--base",
        default=os.environ.get("MANX_LINT_BASE"),
        help="a commit known to be clean (default: $MANX_LINT_BASE, or outside CI the upstream branch)",
    )
    parser.add_argument("--jobs", type=int, default=1, help=argparse.SUPPRESS)
    parser.add_argument("--format", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Keeps our lines in order with the tools'.
    try:
        failed = lint(options)
    except LintError as error:
        print(f"lint: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if failed:
        print(f"lint: {', '.join(failed)} failed; ./run format mends layout", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
