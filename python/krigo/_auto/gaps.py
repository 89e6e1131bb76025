"""Trials across the holes in large data, of which leaving single rows out says nothing."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from krigo._base.columns import Columns
from krigo._base.data import first_equal_rows
from krigo._base.typing import Floats, Indices
from krigo._model.data import Model
from krigo._process.approximate import Approximation
from krigo._process.protocol import NOISY

_MOST_INPUTS = 3  # with more, all of space is gaps
_SHIFTS = ((0.5, 0.0, 0.5), (0.0, 0.5, 0.25), (0.25, 0.75, 0.0))
_SEEN_ROWS, _KEPT_ROWS, _TRIED_ROWS = 30_000, 8000, 700
_WIDE = 3.0  # in spacings of the rows
_SHARES = 0.02, 0.5  # of the rows that a copy of the gaps may hide; more is a design of lines


class Gaps(NamedTuple):
    """Copies of the holes, moved onto the rows. Each trial has the rows kept, and those hidden."""

    trials: list[tuple[Indices, Indices]]

    @classmethod
    def of(cls, X: Floats, columns: Columns) -> Self | None:
        """In the ranks of each input, where independent inputs leave no hole."""
        rows = np.random.default_rng(0).permutation(len(X))[:_SEEN_ROWS]
        X = np.delete(X[rows, : X.shape[1] - bool(columns.globe)], [*columns.levels], axis=1)
        X = X[:, np.ptp(X, axis=0) > 0]
        if (
            not 0 < X.shape[1] <= _MOST_INPUTS
            or len(distinct := np.unique(first_equal_rows(X))) < 1000
        ):
            return None
        ranks = rankdata(X, axis=0) / len(X)
        tree = KDTree(ranks[distinct])
        wide = _WIDE * np.quantile(tree.query(tree.data[:1000], 2)[0][:, 1], 0.75)
        trials = []
        for shift in _SHIFTS:
            hidden = np.isinf(
                tree.query((ranks + shift[: X.shape[1]]) % 1, distance_upper_bound=wide)[0]
            )
            if _SHARES[0] < hidden.mean() < _SHARES[1]:
                trials.append((rows[~hidden][:_KEPT_ROWS], rows[hidden][:_TRIED_ROWS]))
        return cls(trials) if trials else None

    def without(self, rows: Indices) -> Self:
        return type(self)(
            [(kept[~np.isin(kept, rows)], out[~np.isin(out, rows)]) for kept, out in self.trials]
        )

    @property
    def all_rows(self) -> Indices:
        return np.unique(np.concatenate([each for trial in self.trials for each in trial]))

    @property
    def rows(self) -> Indices:
        return np.concatenate([hidden for _, hidden in self.trials])

    def predictions(self, model: Model) -> Floats:
        """The means and stds at `rows`, (2, rows)."""

        def each() -> Iterator[tuple[Floats, Floats]]:
            for kept, hidden in self.trials:
                process = Approximation().condition(model._replace(data=model.data.take(kept)))
                yield process.predicting()(model.data.X[hidden], NOISY, None, None)[:2]

        return np.hstack([*each()])
