"""From starts to optima."""

import numpy as np

from krigo import _core
from krigo._base.typing import Floats
from krigo._model.data import Model
from krigo._process.layout import Layout
from krigo._process.likelihood import Optimum, likelihood

TOLERANCE = 2e-3  # log likelihood that a converged search may leave unclaimed
_MARGIN = 3.0  # how far behind the best a start may look and still go on


def climb(
    model: Model,
    starts: Floats,
    bounds: Floats,
    layout: Layout | None = None,
    tolerance: float = TOLERANCE,
) -> list[Optimum | _core.Optimum]:
    """The distinct optima reached from `starts`, the best first."""
    runs = likelihood(model.kernel, model.data, layout).maximize(starts, bounds, tolerance, _MARGIN)
    optima: list[Optimum | _core.Optimum] = []
    for run in sorted((*runs,), key=lambda run: -run.value):
        is_new = not optima or (not run.dropped and run.value < optima[-1].value - 0.5)
        if np.isfinite(run.value) and is_new:
            optima.append(run)
    if not optima:
        raise _core.NotPositiveDefinite
    return optima
