"""One target of a fitted model, in the columns and units of the user's table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from krigo._base.columns import Columns
from krigo._base.table import Table
from krigo._base.targets import target_position
from krigo._base.typing import Floats, Rows
from krigo._base.validation import refuse_masked
from krigo._estimators.methods import GaussianProcessMethods
from krigo._process.protocol import MEAN_ONLY


def require_process(model: Any) -> GaussianProcessMethods:
    if not isinstance(model, GaussianProcessMethods):
        raise TypeError(f"model must be a Gaussian process estimator of krigo, got {type(model)}.")
    return model


class View:
    """Rows are numbers: days for times, and the numbers of levels. `at` is a typical one."""

    def __init__(self, model: Any, target: int | str, at: Any = None) -> None:
        state = require_process(model).__dict__
        self.model, labels = model._predictive(state), state.get("_target_names")
        self.target = target_position(target, labels, self.model.targets)
        self.response = labels[self.target] if labels else "response"
        self.targets = [*map(str, labels or range(self.model.targets))]
        self.library = state.get("_frame_library")
        if self.model.width is None:
            raise ValueError("This needs a model of numeric inputs.")
        self.columns: Columns = state.get("_columns", Columns())
        X, y = self.model.training_data()
        self.X, self.y = self.from_points(X), self.own(y)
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
        for key, value in at.items():
            (self.at[column],) = self.numbers(column := self.position(key), [value])

    def numbers(self, column: int, values: Sequence[Any]) -> Floats:
        """Reads values of one input."""
        rows = np.tile(self.at, (len(values), 1)).astype(object)
        for i, value in enumerate(values):
            (rows[i, column],) = np.ravel(value)
        clocks, levels = self.columns.clocks, self.columns.levels
        readers = Columns(
            {j: clocks[j] for j in {column} & {*clocks}},
            {j: levels[j] for j in {column} & {*levels}},
        )
        numbers = readers.in_numbers(Table(rows, self.names))[:, column]
        return np.asarray(numbers, dtype=np.float64)

    def from_points(self, points: Rows) -> Floats:
        points = np.array(points, dtype=np.float64)
        return np.asarray(self.columns.globe.restore(points) if self.columns.globe else points)

    def own(self, values: Floats) -> Floats:
        return values.reshape(len(values), -1)[:, self.target]

    def position(self, key: int | str) -> int:
        if key in self.names:
            return self.names.index(key)
        if not isinstance(key, int | np.integer) or not 0 <= key < len(self.names):
            raise ValueError(f"There is no input {key!r}; the model has {self.names}.")
        return int(key)

    def span(self, column: int, count: int) -> Floats:
        """Even steps over an input's range, or its levels."""
        if column in self.columns.levels:
            return np.arange(len(self.columns.levels[column].values), dtype=np.float64)
        low, high = self.X[:, column].min(), self.X[:, column].max()
        pad = 0.0 if high > low else 0.5 * (abs(low) or 1.0)
        return np.linspace(low - pad, high + pad, count)

    def rows(self, varied: dict[int, Floats]) -> Floats:
        """With the `varied` columns changed, and the others held at `at`."""
        rows: Floats = np.tile(self.at, (next(iter(varied.values())).size, 1))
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
        found: Floats = self.model.quantiles(self.columns.points(rows), levels, noisy)
        return found[..., self.target].T
