"""The lint of imports finds what it is for."""

import pytest
from harness import ROOT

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
