"""Whether added rows contradict the automatic model, whose intervals would then be false."""

from math import log2

import numpy as np

from krigo._process.mixture import Mixture

_SHARE, _BY_CHANCE = 0.3, 30.0  # of misfit: for each row, and what few rows may add


def _level(mixture: Mixture) -> int:
    """The misfit r' K^-1 r is about n. This counts the doublings of its excess."""
    process = mixture.components[0].process
    excess = np.fmin(process.solution.misfit - process.rows, 1e300).clip(0)
    return int(log2(1 + excess / (_SHARE * process.rows + _BY_CHANCE)))


def is_contradicted(before: Mixture, after: Mixture) -> bool:
    """By fixed levels, so that many small surprises count as one large one does."""
    return _level(after) > _level(before)
