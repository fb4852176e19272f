"""The lints of imports and of private names find what they are for."""

import pytest
from harness import ROOT

from scripts import private_names
from scripts.layers import Layers

CMAKE = (ROOT / "CMakeLists.txt").read_text()


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("feeds/a.cc", "search/query/b.h", True),
        ("search/api/a.cc", "base/b.h", True),
        ("media/encoder/a.cc", "media/common/b.h", True),
        ("search/a.cc", "access/b.h", False),
        ("base/a.h", "net/b.h", False),
        ("base/a.h", "../net/b.h", False),
        ("media/engine/a.cc", "media/encoder/b.h", False),
    ],
)
def test_imports_point_one_way(file, header, allowed):
    assert (not list(Layers(CMAKE).faults({file: f'#include "{header}"\n'}))) == allowed


def test_a_service_cannot_be_given_a_sibling():
    widened = CMAKE.replace("manx_folder(search USES", "manx_folder(search USES manx_access")
    assert list(Layers(widened).faults({})) == ["CMakeLists.txt: the service search uses its sibling access"]


@pytest.mark.parametrize(
    ("path", "text", "clashes"),
    [
        ("a/second.cc", "namespace {\nint Trim(long x) { return 0; }\n}  // namespace\n", True),
        ("a/second.cc", '#include "base/text.h"\nint Use() { return Trim(1L); }\n', True),
        ("a/second.cc", '#include "base/text.h"\nint Use(Text text) { return text.Trim(); }\n', False),
        ("a/second_test.cc", '#include "base/text.h"\nint Use() { return Trim(1L); }\n', False),
        ("b/second.cc", '#include "base/text.h"\nint Use() { return Trim(1L); }\n', False),
    ],
)
def test_a_private_name_may_not_reach_a_neighbour(path, text, clashes):
    sources = {
        "base/text.h": "int Trim(long x);\n",
        "a/first.cc": "namespace {\nint Trim(int x) { return x; }\n}  // namespace\n",
        path: text,
    }
    assert bool(list(private_names.faults(sources))) == clashes
