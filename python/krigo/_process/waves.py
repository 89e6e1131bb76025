"""Plane waves over a kernel's features, whose sum with normal heights has the kernel's covariance.

A wave is a product of some features times cos(2 pi (frequencies . features + phase)).
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from krigo import _core
from krigo._base.data import first_equal_rows
from krigo._base.hashing import Keys, keyed_normals, row_keys
from krigo._base.typing import Floats, Indices, Rows
from krigo.kernels._resolved import Resolved

_LEVELS_AT_A_TIME = 32


class Embedding(NamedTuple):
    """From standardised rows to the features that a kernel's leaves read."""

    kernel: Resolved
    anchor: Rows  # a row among the data, from which distances are taken

    def __call__(self, X: Rows) -> Floats:
        description, anchor, queries = self.kernel.between(self.anchor, X, noisy=False, joint=False)
        return _core.embed(description, anchor, queries)

    def tree(self) -> _core.KernelTree:
        description, rows, _ = self.kernel.among(self.anchor)
        return _core.KernelTree(description, rows.shape[1])


class Waves(NamedTuple):
    """Each array but the last has a row for each wave."""

    frequencies: Floats  # by feature; for one of levels, the spread of the phase among them
    phases: Floats
    powers: Indices  # of each feature in the product
    variances: Floats  # of the height
    keys: Keys  # from which each level gets its phase
    levels: Indices  # the features that number levels

    def take(self, rows: Indices) -> Self:
        own = {name: each[rows] for name, each in self._asdict().items() if name != "levels"}
        return self._replace(**own)

    def sums(self, features: Floats, heights: Floats) -> Floats:
        """Over the waves at each row: (rows, k) for heights (k, waves)."""
        total = np.zeros((len(features), len(heights)))
        for rows, waves, points, frequencies, factor in self._blocks(features):
            total[rows] += factor[:, None] * _core.sum_waves(points, frequencies, heights[:, waves])
        return total

    def combinations(self, features: Floats, weights: Floats) -> Floats:
        """Over the rows for each wave: (waves, k) for weights (k, rows)."""
        total = np.zeros((len(self.phases), len(weights)))
        for rows, waves, points, frequencies, factor in self._blocks(features):
            total[waves] += _core.sum_waves(frequencies, points, weights[:, rows] * factor)
        return total

    def _blocks(
        self, features: Floats
    ) -> Iterator[tuple[Indices | slice, Indices | slice, Floats, Floats, Floats]]:
        """Rows and waves between which the phase is a dot product, and the factor is the row's."""
        used = np.flatnonzero(self.powers.any(axis=0))
        kinds = first_equal_rows(self.powers[:, used]) if len(used) else np.zeros(1, np.intp)
        for rows in self._with_few_levels(features):
            points, frequencies = self._operands(own := features[rows])
            for kind, waves in zip(np.unique(kinds), _equal(kinds), strict=True):
                factor = np.prod(own[:, used] ** self.powers[kind, used], axis=1)
                yield rows, waves, points, frequencies[waves], factor

    def _with_few_levels(self, features: Floats) -> list[Indices | slice]:
        numbers = (np.unique(features[:, f], return_inverse=True)[1] for f in self.levels)
        return _equal(max(numbers, key=np.max, default=np.zeros(1, np.intp)) // _LEVELS_AT_A_TIME)

    def _operands(self, features: Floats) -> tuple[Floats, Floats]:
        """With a constant for the phase, and an indicator for each level."""
        moving = np.setdiff1d(np.flatnonzero(self.frequencies.any(axis=0)), self.levels)
        points = [features[:, moving], np.ones(len(features))]
        frequencies = [self.frequencies[:, moving], self.phases]
        for f in self.levels:
            levels = np.unique(features[:, f])
            keys = row_keys(np.column_stack([levels, np.full(len(levels), f)]))
            points.append((features[:, [f]] == levels).astype(np.float64))
            frequencies.append(self.frequencies[:, [f]] * keyed_normals(self.keys, keys))
        return np.column_stack(points), np.column_stack(frequencies)


def _equal(labels: Indices) -> list[Indices | slice]:
    """The positions of each label, in rising order; without a copy if there is just one."""
    distinct = np.unique(labels)
    return [np.flatnonzero(labels == k) for k in distinct] if distinct[1:].size else [slice(None)]
