"""Means over groups of query rows."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from krigo._analysis.estimate import DRAWS
from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Indices, Rows
from krigo._base.validation import group_numbers
from krigo._process.functions import Draws, draws
from krigo._process.mixture import Mixture


class Groups:
    """X has the rows group by group, and `labels` numbers them from zero."""

    def __init__(self, X: Rows, labels: Indices) -> None:
        self.X, self.labels, self.sizes = X, labels, np.bincount(labels)
        self.bounds = np.append(0, self.sizes.cumsum())

    @classmethod
    def of(cls, X: Rows, groups: ArrayLike | None) -> Self:
        if groups is None:
            return cls(X, np.zeros(len(X), np.intp))
        labels = group_numbers(groups, len(X), "rows of X")
        order = np.argsort(labels, kind="stable")
        return cls(X[order], labels[order])

    def part(self, groups: slice) -> Self:
        rows = slice(self.bounds[groups.start], self.bounds[groups.stop])
        return type(self)(self.X[rows], self.labels[rows] - groups.start)

    def shares(self, rows: slice, values: Floats) -> tuple[Indices, Floats]:
        """The groups of these rows, and what their values (rows, k) add to those groups' means."""
        groups, starts = np.unique(self.labels[rows], return_index=True)
        return groups, np.add.reduceat(values, starts) / self.sizes[groups, None]

    def means(self, values: Floats) -> Floats:
        return np.bincount(self.labels, values) / self.sizes

    def sampled_means(
        self,
        mixture: Mixture,
        quantity: Callable[[Draws], Callable[[Rows], Floats]],
        rng: np.random.Generator,
    ) -> Floats:
        """Of a quantity of the model's functions: (groups, draws)."""
        require_memory(3 * len(self.sizes) * DRAWS, "Holding these draws", "Use fewer groups.")
        means = np.zeros((len(self.sizes), DRAWS))
        for each in draws(mixture, DRAWS, rng):
            for groups, shares in self._by_chunks(each, quantity(each)):
                means[groups[:, None], each.columns] += shares
        return means

    def _by_chunks(
        self, each: Draws, values: Callable[[Rows], Floats]
    ) -> list[tuple[Indices, Floats]]:
        return each.by_chunks(lambda rows: self.shares(rows, values(self.X[rows])), len(self.X))
