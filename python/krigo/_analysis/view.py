"""One target of a fitted model, in the columns and units of the user's table."""

from typing import Any

import numpy as np

from krigo._base.columns import Columns
from krigo._base.table import Table
from krigo._base.targets import target_position
from krigo._base.typing import Floats
from krigo._base.validation import refuse_masked
from krigo._estimators.methods import GaussianProcessMethods
from krigo._process.protocol import MEAN_ONLY


class View:
    """Rows are numbers: days for times, and the numbers of levels. `at` is a typical one."""

    def __init__(self, model: Any, target: int | str, at: Any = None) -> None:
        if not isinstance(model, GaussianProcessMethods):
            raise TypeError(
                f"model must be a Gaussian process estimator of krigo, got {type(model)}."
            )
        state = model.__dict__
        self.model, labels = model._predictive(state), state.get("_target_names")
        self.target = target_position(target, labels, self.model.targets)
        self.response = labels[self.target] if labels else "response"
        self.columns: Columns = state.get("_columns", Columns())
        X, y = self.model.training_data()
        self.X, self.y = self.columns.globe.restore(X) if self.columns.globe else X, self.own(y)
        self.names = [*state.get("feature_names_in_", (f"x{j}" for j in range(self.X.shape[1])))]
        self.at = np.median(self.X, axis=0)
        for j in self.columns.levels:
            self.X[:, j] = np.rint(self.X[:, j])
            self.at[j] = np.bincount(self.X[:, j].astype(np.intp).clip(0)).argmax()
        if at is not None:
            self._hold(at)

    def _hold(self, at: Any) -> None:
        """Read the values as a query's are read."""
        if not hasattr(at := refuse_masked(at, "at"), "items"):  # as a dict or a Series has
            values = np.ravel(np.array(at, dtype=object) if isinstance(at, list | tuple) else at)
            if len(values) != len(self.names):
                raise ValueError(f"at must give one value for each of the {len(self.at)} inputs.")
            at = dict(enumerate(values))
        given, row = (
            {self.position(key): value for key, value in at.items()},
            self.at.astype(object),
        )
        for column, value in given.items():
            (row[column],) = np.ravel(value)
        readers = Columns(
            {j: each for j, each in self.columns.clocks.items() if j in given},
            {j: each for j, each in self.columns.levels.items() if j in given},
        )
        self.at = readers.in_numbers(Table(row[None]))[0].astype(np.float64)

    def own(self, values: Floats) -> Floats:
        return values.reshape(len(values), -1)[:, self.target]

    def position(self, key: int | str) -> int:
        if key in self.names:
            return self.names.index(key)
        if isinstance(key, str) or not 0 <= key < len(self.names):
            raise ValueError(f"There is no input {key!r}; the model has {self.names}.")
        return key

    def span(self, column: int, count: int) -> Floats:
        """Even steps over an input's range, or its levels."""
        if column in self.columns.levels:
            return np.arange(len(self.columns.levels[column].values), dtype=np.float64)
        low, high = self.X[:, column].min(), self.X[:, column].max()
        pad = 0.0 if high > low else 0.5 * (abs(low) or 1.0)
        return np.linspace(low - pad, high + pad, count)

    def rows(self, varied: dict[int, Floats]) -> Floats:
        """With the `varied` columns changed, and the others held at `at`."""
        rows = np.tile(self.at, (next(iter(varied.values())).size, 1))
        for column, values in varied.items():
            rows[:, column] = values.ravel()
        return rows

    def mean(self, rows: Floats) -> Floats:
        return self.own(self.model.predicting()(self.columns.points(rows), MEAN_ONLY, None, None))

    def moments(self, rows: Floats, spread: int) -> tuple[Floats, Floats]:
        mean, std, _ = self.model.predicting()(self.columns.points(rows), spread, None, None)
        return self.own(mean), self.own(std)

    def interval(self, rows: Floats, level: float, noisy: bool) -> Floats:
        """The lower and upper ends, (2, rows)."""
        levels = np.array([1 - level, 1 + level]) / 2
        return self.model.quantiles(self.columns.points(rows), levels, noisy)[..., self.target].T
