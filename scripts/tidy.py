"""Runs clang-tidy in parallel, and remembers clean results.

A result is keyed by all that it depends on: the tool, its configuration, the flags, and the content of the source and
of every file that it includes. The checkout's path is left out, so a fresh clone finds the results of its origin.
"""

import functools
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scripts.changes import ROOT, LintError

BUILD = ROOT / "build" / "release"
TIDY = ["clang-tidy-19", "--quiet", "--load=build/release/libtidy_scope.so"]
PLUG_IN = Path("scripts/tidy_scope.cc")
# Most of what a source takes is the parsing of these. The compiler still finds an include that a source lacks.
COMMON_HEADERS = (
    "algorithm array atomic charconv chrono cmath condition_variable deque filesystem functional future map memory "
    "mutex numeric optional random set span string thread unordered_map variant vector fmt/format.h tl/expected.hpp"
)
UNUSED_RESULT_SECONDS_MAX = 30 * 86400


@dataclass(frozen=True)
class Unit:
    """One source as the build compiles it. Paths inside the project are relative, others absolute."""

    source: Path
    flags: tuple[str, ...]
    inputs: frozenset[Path]  # The source, all that it includes, and the configuration that applies.


@functools.cache
def _portable(name: str) -> Path:
    path = (BUILD / name).resolve()
    return path.relative_to(ROOT) if path.is_relative_to(ROOT) else path


def _scan(commands: list[dict[str, str]], jobs: int) -> list[Unit]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(commands, database)
        database.flush()
        scanner = ["clang-scan-deps-19", "-format=experimental-full", "-j", str(jobs), "-compilation-database"]
        done = subprocess.run([*scanner, database.name], capture_output=True, text=True)
    if done.returncode != 0:
        raise LintError(f"the sources' includes could not be followed:\n{done.stderr}")
    included: dict[Path, set[Path]] = {}
    for scanned in json.loads(done.stdout)["translation-units"]:
        for command in scanned["commands"]:
            included.setdefault(_portable(command["input-file"]), set()).update(map(_portable, command["file-deps"]))

    units = []
    for command in commands:
        source = _portable(command["file"])
        words = shlex.split(command["command"])
        del words[words.index("-o") : words.index("-o") + 2]
        flags = tuple(word.replace(str(ROOT), ".") for word in words)
        settings = {folder / ".clang-tidy" for folder in source.parents if (ROOT / folder / ".clang-tidy").exists()}
        units.append(Unit(source, flags, frozenset({source} | included[source] | settings)))
    return units


@functools.cache
def _digest(path: Path) -> str:
    return hashlib.sha256((ROOT / path).read_bytes()).hexdigest()


def _key(unit: Unit) -> str:
    program = Path(shutil.which(TIDY[0]) or TIDY[0])
    contents = sorted((str(path), _digest(path)) for path in unit.inputs)
    return hashlib.sha256(
        json.dumps([TIDY, COMMON_HEADERS, _digest(program), _digest(PLUG_IN), unit.flags, contents]).encode()
    ).hexdigest()


class CleanResults:
    """A folder with one empty file for each clean result. Without it, lint is slower and no less right."""

    def __init__(self) -> None:
        self._folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "manx" / "clang-tidy"
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            for result in self._folder.iterdir():
                if result.stat().st_mtime < time.time() - UNUSED_RESULT_SECONDS_MAX:
                    result.unlink()

    def holds(self, key: str) -> bool:
        try:
            os.utime(self._folder / key)
        except OSError:
            return False
        return True

    def add(self, key: str) -> None:
        with suppress(OSError):
            (self._folder / key).touch()


def _edited_since(unit: Unit, moment: float) -> bool:
    return any((ROOT / path).stat().st_ctime >= moment for path in unit.inputs if not path.is_absolute())


def _tidy(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*TIDY, *arguments], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )


def _precompile(folder: Path, name: str, headers: str, *more: str) -> list[str]:
    """Gives the arguments with which clang-tidy uses them."""
    (folder / f"{name}.h").write_text("".join(f"#include <{header}>\n" for header in headers.split()))
    flags = ["-std=c++20", "-O2", "-DNDEBUG", "-DFMT_SHARED", "-fpch-instantiate-templates", "-x", "c++-header"]
    done = subprocess.run(
        ["clang++-19", *more, *flags, f"{name}.h", "-o", f"{name}.pch"], cwd=folder, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise LintError(f"the common headers could not be compiled:\n{done.stderr}")
    return ["--extra-arg=-include-pch", f"--extra-arg={folder / name}.pch"]


def _prove_that_faults_are_seen(precompiled: list[str]) -> None:
    """A plug-in that hid our own code as well would pass every file."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as faulty:
        faulty.write("#include <cstddef>\nnamespace manx { int* Nothing() { return 0; } }\n")
        faulty.flush()
        done = _tidy("--config-file=.clang-tidy", *precompiled, faulty.name, "--", "-std=c++20", "-O2")
    if "modernize-use-nullptr" not in done.stdout:
        raise LintError(f"clang-tidy missed a planted fault:\n{done.stdout}")


def _report_unreachable(files: Iterable[Path], units: list[Unit]) -> bool:
    reached = {path for unit in units for path in unit.inputs}
    unreachable = sorted(set(files) - reached)
    for path in unreachable:
        print(f"{path}: the build neither compiles nor includes this file, so it cannot be checked")
    return bool(unreachable)


def check(files: set[Path], jobs: int) -> bool:
    """Checks each source that is in `files` or includes one of them. True when all are clean."""
    started = time.time()
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    # Joined sources lie in the build folder. One that is never joined has two commands, which say the same.
    by_source = {Path(command["file"]).resolve(): command for command in commands}
    commands = [command for source, command in by_source.items() if not source.is_relative_to(BUILD)]
    if all(path.suffix == ".cc" for path in files):
        commands = [command for command in commands if _portable(command["file"]) in files]
    units = [unit for unit in _scan(commands, jobs) if unit.inputs & files] if commands else []
    clean = not _report_unreachable(files, units)

    with tempfile.TemporaryDirectory() as folder:
        return _check_units(units, Path(folder), jobs, started) and clean


def _check_units(units: list[Unit], folder: Path, jobs: int, started: float) -> bool:
    common = _precompile(folder, "common", COMMON_HEADERS)
    for_tests = _precompile(folder, "tests", COMMON_HEADERS + " gmock/gmock.h gtest/gtest.h", "-DGTEST_HAS_PTHREAD=1")

    def tidy(unit: Unit) -> subprocess.CompletedProcess[str]:
        fits = "-DFMT_SHARED" in unit.flags and "-pthread" not in unit.flags
        precompiled = for_tests if unit.source.name.endswith("_test.cc") else common
        return _tidy("-p", str(BUILD), *(precompiled if fits else []), str(ROOT / unit.source))

    _prove_that_faults_are_seen(common)
    clean = True
    results = CleanResults()
    keys = {unit: _key(unit) for unit in units}
    pending = [unit for unit in units if not results.holds(keys[unit])]
    print(f"clang-tidy: {len(units)} sources, {len(units) - len(pending)} of them known to be clean")
    # Those that include most take longest, and should not be left to run alone at the end.
    pending.sort(key=lambda unit: len(unit.inputs), reverse=True)
    pool = ThreadPoolExecutor(jobs)
    try:
        running = {pool.submit(tidy, unit): unit for unit in pending}
        for count, future in enumerate(as_completed(running), start=1):
            unit, done = running[future], future.result()
            print(f"[{count}/{len(pending)}] {unit.source}")
            # A configuration that does not parse is only mentioned, and the run goes on without it.
            if done.returncode != 0 or "error:" in done.stdout:
                print(done.stdout)
                clean = False
            elif not _edited_since(unit, started):
                results.add(keys[unit])
    finally:
        pool.shutdown(cancel_futures=True)
    return clean
