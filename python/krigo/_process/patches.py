"""The local part of the approximation: cells, each with the rows that its expert sees."""

from typing import NamedTuple, Self

import numpy as np

from krigo import _core
from krigo._base.data import distinct_rows
from krigo._base.typing import Floats, Indices
from krigo._process.layout import Lists

_COMPARED, _BAND = _core.compared_cells, _core.sharing_band
_JOINED = 4  # the nearest cells, whose patches a row is always in
_LARGEST = 8  # of a patch, in blocks
_THINNING, _COARSEST = 8, 400
_CANDIDATES, _MOST_IN_GAPS, _SPACING = 4000, 200, 0.5
_RIM, _REACH = 20, 4.0  # in blocks, and in depths of the gap
_AMID = 96  # rows
_STRIDE = 2**16


class Cells(NamedTuple):
    metric: Floats
    centres: Floats
    patches: Lists

    @classmethod
    def single(cls, metric: Floats, rows: int) -> Self:
        """One cell, whose patch has so many rows."""
        return cls(metric, np.zeros((1, len(metric))), Lists(np.arange(rows), np.array([0, rows])))

    @classmethod
    def around(cls, X: Floats, metric: Floats, blocks: Lists, size: int) -> Self:
        """A cell for each block of `size` rows, and more in the gaps between them."""
        if len(blocks.bounds) <= _COMPARED:
            return cls.single(metric, len(X))
        centres = (
            np.add.reduceat(X[blocks.rows], blocks.bounds[:-1]) / np.diff(blocks.bounds)[:, None]
        )
        radius = np.median(_distances(X[blocks.rows], centres[blocks.owners], metric))
        centres = centres[distinct_rows(centres / metric)]
        if (
            len(centres) < _COMPARED
        ):  # so few distinct points that the inducing ones are all of them
            return cls.single(metric, 0)
        empty, depths = _in_gaps(X, metric, radius, max(len(centres) // 4, _MOST_IN_GAPS // 3))
        rims = _rims(X, metric, empty, depths, size) + len(centres) * len(X)
        centres = np.vstack([centres, empty])
        cells, rows, order = _memberships(X, metric, centres)
        near = Lists.of_pairs(cells[order], rows[order], len(centres))
        kept = np.arange(len(near.rows)) - near.bounds[near.owners] < _LARGEST * size
        thinned = _thinned(X, metric, centres, blocks.rows, size)
        pairs = np.concatenate([(near.owners * len(X) + near.rows)[kept], rims, *thinned])
        pairs.sort()  # np.unique hashes them, which takes ten times as long
        owners, rows = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(X))
        return cls(metric, centres, Lists.of_pairs(owners, rows, len(centres)))

    @classmethod
    def at(cls, points: Floats, X: Floats, metric: Floats) -> Self:
        """A cell for each point, with its nearest rows. They serve these points alone."""
        nearest = _core.nearest_rows(X, metric, points, count := min(_AMID, len(X)))
        return cls(metric, points, Lists.runs(nearest.ravel(), count))

    def extended(self, X: Floats, first: int) -> Self:
        """With the rows X, numbered from `first`, at the ends of their patches."""
        if len(self.centres) == 1:
            return self.single(self.metric, (first + len(X)) * bool(len(self.patches.rows)))
        cells, rows, _ = _memberships(X, self.metric, self.centres)
        added, (old, bounds) = Lists.of_pairs(cells, first + rows, len(self.centres)), self.patches
        grown = np.insert(old, bounds[added.owners + 1], added.rows)
        return self._replace(patches=Lists(grown, bounds + added.bounds))

    def is_crowded(self, size: int) -> bool:
        return bool(np.diff(self.patches.bounds).max() > 2 * _LARGEST * size)


def _distances(A: Floats, B: Floats, metric: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", *[(A - B) / metric] * 2)))


def _in_gaps(X: Floats, metric: Floats, radius: float, most: int) -> tuple[Floats, Floats]:
    """Points that lie farther from any row than a cell is wide, the deepest first; and how far.

    Each input of a candidate comes from another row. The deeper they lie, the wider their spacing.
    """
    rows = np.random.default_rng(0).integers(len(X), size=(_CANDIDATES, X.shape[1]))
    points = np.take_along_axis(X, rows, axis=0)
    depths = _distances(points, X[_core.nearest_rows(X, metric, points, 1)[:, 0]], metric)
    free, chosen = np.argsort(-depths, kind="stable")[: np.sum(depths > 1.2 * radius)], list[int]()
    while len(free) > 0 and len(chosen) < min(most, _MOST_IN_GAPS):
        chosen.append(best := free[0])
        free = free[_distances(points[free], points[best], metric) > _SPACING * depths[best]]
    return points[chosen], depths[chosen]


def _rims(X: Floats, metric: Floats, centres: Floats, depths: Floats, size: int) -> Indices:
    """The rows all around each centre in a gap, as centre * rows + row.

    The nearest rows lie on one side only. These are the nearest to points in every direction.
    """
    if len(centres) == 0:
        return np.empty(0, np.intp)
    rng, count = np.random.default_rng(0), min(_RIM * size, 1500)
    steps = rng.standard_normal((count, X.shape[1])) * np.isfinite(metric)
    steps *= np.geomspace(1, _REACH, count)[:, None] / np.linalg.norm(steps, axis=1, keepdims=True)
    steps = steps[_core.compact_order(steps, np.ones(len(metric)), _core.panel)]  # searches alike
    points = centres[:, None] + depths[:, None, None] * steps * np.nan_to_num(metric, posinf=0)
    rows = _core.nearest_rows(X, metric, points.reshape(-1, X.shape[1]), 1).reshape(-1, count)
    return np.ravel(np.arange(len(centres))[:, None] * len(X) + rows)


def _memberships(X: Floats, metric: Floats, centres: Floats) -> tuple[Indices, Indices, Indices]:
    """Pairs of a cell and a row, and their order by how well the row belongs there.

    A row is in every patch that has a share in a query at that row, so that the model interpolates.
    """
    found = []
    for first in range(0, len(X), _STRIDE):
        nearest = _core.nearest_rows(centres, metric, some := X[first : first + _STRIDE], _COMPARED)
        squares = np.column_stack([_distances(some, centres[k], metric) ** 2 for k in nearest.T])
        gaps = (squares - squares[:, :1]) / (squares[:, -1:] - squares[:, :1] + 1e-300)
        rows, ranks = np.nonzero((gaps < 2 * _BAND) | (np.arange(_COMPARED) < _JOINED))
        found.append(
            (nearest[rows, ranks], first + rows, (255 * gaps[rows, ranks]).astype(np.uint8))
        )
    cells, rows, gaps = map(np.concatenate, zip(*found, strict=True))
    return cells, rows, np.argsort(gaps, kind="stable")


def _thinned(
    X: Floats, metric: Floats, centres: Floats, sample: Indices, size: int
) -> list[Indices]:
    """The nearest rows of ever thinner samples, as cell * rows + row. Those are even, since the
    first `sample` has all the rows block by block.

    They bridge the scales between a patch and the inducing points. So rows that crowd along a line
    or at one site cannot hide what a smaller sample would have seen.
    """
    pairs = []
    while len(sample := sample[_THINNING // 2 :: _THINNING]) >= max(_COARSEST, size):
        nearest = sample[_core.nearest_rows(X[sample], metric, centres, size)]
        pairs.append((np.arange(len(centres))[:, None] * len(X) + nearest).ravel())
    return pairs
