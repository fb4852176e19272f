"""Checks that each folder of src/ includes only the folders that CMakeLists.txt lets it use."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from scripts.changes import ROOT

# None of these may use another, whatever CMakeLists.txt says: `feeds` and `app` are where they meet.
SERVICES = frozenset({"access", "experiments", "features", "load", "media", "rank", "search"})


class Layers:
    def __init__(self, cmake: str) -> None:
        self._libraries: dict[str, str] = {}  # By folder.
        self._uses: dict[str, set[str]] = {}
        for name, rest in re.findall(r"^manx_folder\((\w+)([^)]*)\)", cmake, re.MULTILINE):
            folders = re.search(r"FROM(.*?)(?:WITHOUT|USES)", rest, re.DOTALL)
            self._libraries |= dict.fromkeys(folders[1].split() if folders else [name], name)
            self._uses[name] = set(re.findall(r"\bmanx_(\w+)", rest))

    def _library_of(self, path: str) -> str | None:
        return next((self._libraries[str(up)] for up in Path(path).parents if str(up) in self._libraries), None)

    def _reach(self, library: str) -> set[str]:
        return {library}.union(*map(self._reach, self._uses[library]))

    def faults(self, sources: Mapping[str, str]) -> Iterator[str]:
        """`sources` has each file's text by its path within src/."""
        for service in sorted(SERVICES & self._uses.keys()):
            for sibling in sorted(self._reach(service) & SERVICES - {service}):
                yield f"CMakeLists.txt: the service {service} uses its sibling {sibling}"
        for path, text in sources.items():
            own = self._library_of(path)
            for header in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
                used = self._library_of(header)
                if ".." in header or (used and (own is None or used not in self._reach(own))):
                    yield f"src/{path}: includes {header}, which its folder may not use"


def check(files: set[Path]) -> bool:
    sources = {str(file.relative_to("src")): (ROOT / file).read_text() for file in files if file.parts[0] == "src"}
    faults = list(Layers((ROOT / "CMakeLists.txt").read_text()).faults(sources))
    for fault in faults:
        print(fault)
    return not faults
