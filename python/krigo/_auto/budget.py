"""What a mixture may cost at each prediction, in units of one plain kernel's cost."""

from collections.abc import Sequence

import numpy as np

from krigo._base.typing import Floats
from krigo._search.posterior import Hypothesis

COST_LIMIT = 3.9
_COST_ROWS = 200  # a smaller model may cost as much as one of so many rows


def _cycles(hypothesis: Hypothesis, rows: float) -> tuple[float, float]:
    """For one query's mean and std, and for its mean. Under a transform that needs the std."""
    s = hypothesis.structure
    single = len(s.additive) + len(s.inputs) * s.product
    single += s.trend + 5 * len(s.seasons)  # a sine costs three exponentials
    joint = bool(s.family and not s.product) + bool(s.second) + len(s.boxes) + 3 * bool(s.sites)
    mean = rows * (1 + 7 * single + joint * (5 + len(s.inputs) / 4)) + 150 * len(s.warped)
    both = mean + rows**2 / 12
    return both, mean if hypothesis.transform == "none" else both


def costs(hypotheses: Sequence[Hypothesis], plain: Hypothesis, rows: int) -> Floats:
    """Each one's with a std and without, (hypotheses, 2). A small model's mean counts as free."""
    unit = _cycles(plain, max(rows, _COST_ROWS))
    cycles: Floats = np.array([_cycles(each, rows) for each in hypotheses])
    return np.asarray(cycles / unit * [1, rows >= _COST_ROWS])
