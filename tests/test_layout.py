"""The core's folders form layers. import-linter checks Python's."""

import re

from support import ROOT

LAYERS = [
    "platform",
    "simd",
    "kernel",
    "linalg",
    "model",
    "exact",
    "approximate",
    "optimize",
    "engine",
    "device",
    "bindings",
]


def test_a_folder_includes_only_from_those_before_it():
    for file in (ROOT / "cpp").glob("*/*"):
        allowed = LAYERS[: LAYERS.index(file.parent.name) + 1]
        assert set(re.findall(r'#include "(\w+)/', file.read_text("utf-8"))) <= set(allowed), file
