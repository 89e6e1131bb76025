"""Trials across the holes in large data, of which leaving single rows out says nothing."""

from typing import NamedTuple, Self

import numpy as np

from krigo import _core
from krigo._base.columns import Columns
from krigo._base.data import distinct_rows, ranked
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Indices
from krigo._model.data import Model
from krigo._process.approximate import Approximation
from krigo._process.protocol import NOISY

# Of the rows. A larger box would reach into the gaps, where the trials cannot judge it: its edges
# have seen the rows that they hide.
SMALL_BOX = 0.05
_MOST_INPUTS = 3  # with more, all of space is gaps
# A lattice. One trial's ratio of two losses scatters by about 5%, and good models differ by less.
_SHIFTS = np.outer(range(1, 8), (1, 3, 5)) % 8 / 8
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
        if not 0 < X.shape[1] <= _MOST_INPUTS or len(distinct := distinct_rows(X)) < 1000:
            return None
        ranks = np.column_stack([*map(ranked, X.T)]) / len(X)
        points, trials = ranks[distinct], []

        def distances(queries: Floats, nth: int) -> Floats:
            nearest = _core.nearest_rows(points, np.ones(X.shape[1]), queries, nth)[:, -1]
            return np.asarray(np.linalg.norm(points[nearest] - queries, axis=1))

        wide = _WIDE * np.quantile(distances(points[:1000], 2), 0.75)
        shifts = _SHIFTS[:, None, : X.shape[1]]
        glimpses = distances(np.vstack((ranks[:2000] + shifts) % 1), 1).reshape(len(shifts), -1)
        for shift in shifts[np.mean(glimpses >= wide, axis=1) >= _SHARES[0] / 3]:
            hidden = distances((ranks + shift) % 1, 1) >= wide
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

    def by_trial(self, values: Floats) -> list[Floats]:
        """They run over `rows`."""
        return np.split(values, np.cumsum([len(hidden) for _, hidden in self.trials])[:-1])

    def predictions(self, model: Model) -> Floats:
        """The means and stds at `rows`, (2, rows)."""

        def predicted(trial: tuple[Indices, Indices]) -> Floats:
            process = Approximation().condition(model._replace(data=model.data.take(trial[0])))
            return np.array(process.predicting()(model.data.X[trial[1]], NOISY, None, None)[:2])

        return np.hstack(map_tasks(predicted, self.trials))
