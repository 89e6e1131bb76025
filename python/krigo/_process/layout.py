"""What the approximation's likelihood is made from: inducing points, and blocks of nearby rows."""

from typing import NamedTuple, Self

import numpy as np

from krigo import _core
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.units import InputMap
from krigo._process.inducing import Inducing
from krigo.kernels._resolved import Resolved

_MOST_TURNED = 16  # inputs, so that the cost stays linear in their number


class Lists(NamedTuple):
    """List i is rows[bounds[i]:bounds[i + 1]]."""

    rows: Indices
    bounds: Indices

    @classmethod
    def of_pairs(cls, owners: Indices, rows: Indices, count: int) -> Self:
        """The rows keep their order within each of the `count` lists."""
        bounds = np.append(0, np.bincount(owners, minlength=count).cumsum())
        keys = owners.astype(np.min_scalar_type(count))  # NumPy sorts short keys in linear time
        return cls(rows[np.argsort(keys, kind="stable")], bounds)

    @classmethod
    def runs(cls, rows: Indices, size: int) -> Self:
        return cls(rows, np.append(np.arange(0, len(rows), size), len(rows)))

    @property
    def owners(self) -> Indices:
        """For each entry of `rows`, its list."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @property
    def labels(self) -> Indices:
        """For each row, its list, if each is in exactly one."""
        labels = np.empty_like(self.rows)
        labels[self.rows] = self.owners
        return labels

    def split(self, entries: int) -> list[Self]:
        """The lists within the first so many entries, and the others if there are any."""
        at = int(np.searchsorted(self.bounds, entries))
        parts = (bounds for bounds in (self.bounds[: at + 1], self.bounds[at:]) if len(bounds) > 1)
        return [type(self)(self.rows[each[0] : each[-1]], each - each[0]) for each in parts]

    def merged(self, count: int, every: int = 1) -> Self:
        """Runs of `count` lists become one; only every so many-th run does."""
        runs, places = np.divmod(np.arange(len(self.bounds) - 1), count)
        starts = self.bounds[:-1][(places == 0) | (runs % every > 0)]
        return self._replace(bounds=np.append(starts, len(self.rows)))

    def take(self, rows: Indices) -> Self:
        """For the data that has these rows alone, if each row is in exactly one list."""
        numbers = np.full(len(self.rows), -1)
        numbers[rows] = np.arange(len(rows))
        kept = (own := numbers[self.rows]) >= 0
        return type(self)(own[kept], np.unique(np.append(0, kept.cumsum())[self.bounds]))

    def intersections(self, other: Self) -> Self:
        """Of two partitions of the same rows."""
        pairs, owners = np.unique(self.labels * len(self.rows) + other.labels, return_inverse=True)
        return self.of_pairs(owners, np.arange(len(owners)), len(pairs))


class Layout(NamedTuple):
    """`crossing` blocks give a likelihood back what the first lose at their borders."""

    inducing: Inducing
    blocks: Lists
    crossing: Lists | None = None

    def take(self, rows: Indices) -> Self:
        crossing = self.crossing and self.crossing.take(rows)
        return self._replace(blocks=self.blocks.take(rows), crossing=crossing)


def metric(kernel: Resolved, X: Rows) -> Floats:
    """The scale of each input in the space where rows are near or far."""
    if not kernel.native:
        raise ValueError(
            'method="neighbors" needs a kernel that krigo evaluates natively, which '
            f'{kernel.source} is not. Use method="exact".'
        )
    scales = kernel.shortest_scales(X.shape[1])
    for j in kernel.categories:  # so that a typical pair of their numbers lies as far apart as any
        scales[j] *= max(1, np.ptp(X[:, j]) / 3)
    return scales if np.isfinite(scales).any() else np.asarray(InputMap.standardizing(X).scale)


def blocks(X: Floats, scales: Floats, size: int) -> Lists:
    return Lists.runs(_core.compact_order(X, scales, size), size)


def oblique_blocks(X: Floats, scales: Floats, size: int) -> Lists:
    """Their borders cross those of `blocks`. With one input only another size can do that."""
    points, turned = X / scales, np.argsort(scales, kind="stable")[:_MOST_TURNED]
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((len(turned),) * 2))[0]
    points[:, turned] = np.einsum("ij,jk->ik", points[:, turned], turn)
    return blocks(points, np.ones(len(scales)), size)
