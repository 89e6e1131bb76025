"""Ways of leaving rows out that resemble the use of a model."""

from typing import NamedTuple

import numpy as np

from krigo._base.typing import Floats, Indices

_LEVEL_ROWS = 4  # so many rows with one value of an input make it a level
_LEAST_SHARE = 0.3  # of the rows at inner levels, as in a design of three levels
_MOST_INPUTS = 4


class Way(NamedTuple):
    labels: Indices  # rows with one label leave together
    rows: Indices  # those whose predictions count
    share: float  # in the score
    input: int | None = None  # whose levels leave; None where single sites do

    @property
    def groups(self) -> int:
        return len(np.unique(self.labels[self.rows]))


def ways_to_leave_out(X: Floats, sites: Indices) -> list[Way]:
    """Each input has an equal say. Where it has levels, a new point lies between them, so whole
    levels leave; the outer ones stay, as that would be extrapolation. Otherwise sites leave.
    """
    n, levelled, varying = len(X), [], 0
    for j, column in enumerate(X.T):
        levels, labels, counts = np.unique(column, return_inverse=True, return_counts=True)
        varying += len(levels) > 1
        inner = (counts[labels] >= _LEVEL_ROWS) & (labels > 0) & (labels < len(levels) - 1)
        if inner.mean() >= _LEAST_SHARE and len(levels) <= sites.max():
            together = np.unique(np.where(inner, labels, n + sites), return_inverse=True)[1]
            levelled.append(Way(together, np.flatnonzero(inner), 0.0, j))
    share = len(levelled) / max(varying, 1)
    chosen = sorted(levelled, key=lambda way: -len(way.rows))[:_MOST_INPUTS]
    ways = [
        way._replace(share=share / len(chosen))
        for way in sorted(chosen, key=lambda way: way.input or 0)
    ]
    return ways if share == 1 else [Way(sites, np.arange(n), 1 - share), *ways]
