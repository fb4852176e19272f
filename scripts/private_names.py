"""Checks that a name in an anonymous namespace cannot reach the other sources of its directory.

The build compiles a directory as one unit. The compiler refuses a name that is defined twice there, but silently takes
a neighbour's function as an overload, or in place of a header's.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from scripts.changes import ROOT

# clang-format starts each declaration of a namespace, and nothing else, in the first column.
DECLARATION = re.compile(
    r"^(?:(?:struct|class|enum(?: class)?) (\w+)(?= [{:f])"
    r"|(?!template|static_assert|namespace|using|TEST)[\w\[][^(={\n]*[ &*](\w+)(?=[({;]| =))",
    re.MULTILINE,
)
ANONYMOUS = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
NOT_CODE = re.compile(r'"(?:\\.|[^"\\\n])*"|//.*')


def _declared(text: str) -> set[str]:
    return {kind or other for kind, other in DECLARATION.findall(text)} - {"operator"}


def _unqualified(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])(?<!->)(?<!::)\w+", NOT_CODE.sub("", text)))


def faults(sources: Mapping[str, str]) -> Iterator[str]:
    """`sources` has each file's text by its path within src/."""
    declared = {path: _declared(text) for path, text in sources.items() if path.endswith(".h")}

    def included(path: str, seen: set[str]) -> set[str]:
        for header in re.findall(r'^#include "(.+)"', sources[path], re.MULTILINE):
            if header in declared and header not in seen:
                seen.add(header)
                included(header, seen)
        return seen

    units: dict[tuple[Path, bool], list[str]] = defaultdict(list)
    for path in sorted(sources):
        if path.endswith(".cc") and Path(path).name != "main.cc" and "hwy/foreach_target.h" not in sources[path]:
            units[Path(path).parent, path.endswith("_test.cc")].append(path)
    for paths in units.values():
        owners: dict[str, str] = {}
        for path in paths:
            own = _declared("\n".join(ANONYMOUS.findall(sources[path])))
            meant = own.union(*(declared[header] for header in included(path, set())))
            for name in sorted(owners.keys() & meant & _unqualified(sources[path])):
                yield f"src/{owners[name]}: its own {name} also reaches src/{path}; rename it"
            owners = dict.fromkeys(own, path) | owners


def check(_files: set[Path]) -> bool:
    """A clash has two sides, so this reads every file."""
    source = ROOT / "src"
    found = list(faults({str(path.relative_to(source)): path.read_text() for path in source.rglob("*.[ch]*")}))
    for fault in found:
        print(fault)
    return not found
