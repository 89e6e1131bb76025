"""Ways of leaving rows out that resemble the use of a model."""

from typing import NamedTuple

import numpy as np

from krigo._base.columns import Columns
from krigo._base.data import first_equal_rows, renumbered
from krigo._base.typing import Floats, Indices

_LEVEL_ROWS = 4  # so many rows with one value of an input make it a level
_LEAST_SHARE = 0.3  # of the rows at inner levels, as in a design of three levels
_MOST_INPUTS = 4


class Way(NamedTuple):
    labels: Indices  # rows with one label leave together
    rows: Indices  # those whose predictions count
    share: float  # in the score
    inputs: tuple[int, ...] = ()  # whose levels leave; none where single points do
    of_sites: bool = False

    @property
    def groups(self) -> int:
        return int(np.count_nonzero(np.bincount(self.labels[self.rows])))


def ways_to_leave_out(
    X: Floats, points: Indices, columns: Columns, sites: tuple[int, ...] = ()
) -> list[Way]:
    """Each numeric input has an equal say. Where it has levels, a new point lies between them, so
    whole levels leave; the outer ones stay, as that would be extrapolation. Where it is among the
    inputs of repeated `sites`, those leave whole. Otherwise the rows at one of the `points` leave.
    """
    n, levelled, varying = len(X), list[Way](), []
    site = renumbered(first_equal_rows(X[:, sites])) if sites else points
    for j in (j for j in range(X.shape[1] - bool(columns.globe)) if j not in columns.categories):
        levels, counts = np.unique(X[:, j], return_counts=True)
        varying += [j] * (len(levels) > 1)
        if counts.max() < _LEVEL_ROWS:
            continue
        labels = np.searchsorted(levels, X[:, j])
        inner = (counts[labels] >= _LEVEL_ROWS) & (labels > 0) & (labels < len(levels) - 1)
        if (
            inner.mean() >= _LEAST_SHARE
            and len(levels) <= points.max()
            and (j not in sites or len(levels) <= site.max())
        ):
            together = renumbered(np.where(inner, labels, n + points))
            levelled.append(Way(together, np.flatnonzero(inner), 0.0, (j,)))
    share = len(levelled) / max(len(varying), 1)
    chosen = sorted(levelled, key=lambda way: -len(way.rows))[:_MOST_INPUTS]
    ways = [
        way._replace(share=share / len(chosen))
        for way in sorted(chosen, key=lambda way: way.inputs)
    ]
    if of_sites := len({*sites} & {*varying} - {way.inputs[0] for way in levelled}):
        ways.append(Way(site, np.arange(n), of_sites / len(varying), sites, True))
        share = (len(levelled) + of_sites) / len(varying)
    return ways if share == 1 else [Way(points, np.arange(n), 1 - share), *ways]
