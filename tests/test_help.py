"""`help()` is enough to use any public name: it has each parameter, and an example that runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import krigo
from krigo import kernels, plot


def public_names():
    tops = [getattr(module, name) for module in (krigo, kernels, plot) for name in module.__all__]
    found = {}
    for top in filter(callable, tops):
        members = inspect.getmembers(top, inspect.isfunction) if inspect.isclass(top) else []
        if inspect.isclass(top) and issubclass(top, kernels.Kernel):
            members = []  # their methods are scikit-learn's protocol
        shown = [each for name, each in members if name == "__call__" or not name.startswith("_")]
        found |= {e.__qualname__: e for e in (top, *shown) if e.__module__.startswith("krigo")}
    return found


NAMES = public_names()
# Which users do not construct.
RESULTS = (
    "Bootstrap",
    "Candidate",
    "Estimate",
    "Functions",
    "LeaveOut",
    "Predictor",
    "Sensitivity",
)


@pytest.mark.parametrize("name", NAMES)
def test_help(name, tmp_path, monkeypatch):
    text = inspect.getdoc(NAMES[name])
    parameters = [] if name in RESULTS else inspect.signature(NAMES[name]).parameters
    for parameter in set(parameters) - {"self"}:
        assert re.search(rf"^(\w+, )*{parameter}\b", text.partition("Parameters\n")[2], re.M), (
            parameter
        )
    assert name in RESULTS or "_SupportsArray" not in str(inspect.signature(NAMES[name]))
    assert "Examples\n--------\n>>>" in text
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(f"{krigo.__doc__}\n{text}", {}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
    plt.close("all")
