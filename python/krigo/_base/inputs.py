"""The one reading of queries, which an estimator and its predictors share."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from krigo._base.data import as_table
from krigo._base.times import Clocks
from krigo._base.typing import Rows
from krigo._base.validation import in_numbers, is_flat, ready_queries, refuse_masked


class Inputs(NamedTuple):
    """What a model takes."""

    width: int | None
    names: Rows | None
    clocks: Clocks | None
    are_numbers: bool  # False for a kernel of other objects, such as strings
    point: tuple[int, ...] = ()  # the shape of a query that stands for one row, if any does

    def convertible(self, X: Any) -> tuple[Any, dict[str, Any]]:
        """X with nothing left that a conversion would misread, and the rules for converting it."""
        if not self.are_numbers:
            return refuse_masked(X, "X"), {"dtype": None, "ensure_2d": False}
        if self.clocks:  # times are found by position, so the columns must be right first
            self._check_names(X)
            shape = np.asarray(X).shape if is_flat(X) else X.shape
            if shape[1:] != (self.width,):
                raise ValueError(f"X must be 2D with {self.width} features, got shape {shape}.")
        return in_numbers(X, self.clocks), {}

    def read(self, X: Any, estimator: object = None) -> Rows:
        """X as an array. With an estimator, scikit-learn checks the names, and warns of none."""
        if self.point and is_flat(X) and np.asarray(X).shape == self.point:
            X = refuse_masked(X, "X")
            # A row of a frame keeps its names.
            X = X.to_frame().T if nw.dependencies.is_pandas_series(X) else np.asarray(X)[None]
        if estimator is not None:
            X, rules = self.convertible(X)
            return np.asarray(validate_data(estimator, X, reset=False, **rules))
        names = self.names if nw.dependencies.is_into_dataframe(X) else None
        if not self.clocks and (ready := ready_queries(X, self.width, names)) is not None:
            return ready
        self._check_names(X)
        X, rules = self.convertible(X)
        return np.asarray(check_array(X, input_name="X", **rules))

    def _check_names(self, X: Any) -> None:
        """As in scikit-learn, only strings are names."""
        if self.names is None or not nw.dependencies.is_into_dataframe(X := as_table(X)):
            return
        given, own = nw.from_native(X).columns, self.names.tolist()
        if given != own and any(isinstance(name, str) for name in given):
            raise ValueError(f"X has columns {given}, but the model has {own}.")
