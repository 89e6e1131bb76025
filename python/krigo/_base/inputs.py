"""The one reading of queries, which an estimator and its predictors share."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from krigo._base.columns import Columns
from krigo._base.data import as_table
from krigo._base.table import Table, name_missing
from krigo._base.typing import Rows
from krigo._base.validation import as_numbers, is_flat, ready_queries, refuse_masked


class Inputs(NamedTuple):
    """What a model takes."""

    width: int | None
    names: Rows | None
    columns: Columns | None  # None where times and categories are refused
    are_numbers: bool  # False for a kernel of other objects, such as strings
    point: tuple[int, ...] = ()  # the shape of a query that stands for one row, if any does

    @property
    def is_plain(self) -> bool:
        """Whether a matrix of numbers goes to the model as it is."""
        return self.columns is None or self.columns.is_plain

    @property
    def categories(self) -> list[int]:
        """The inputs that hold the numbers of levels."""
        return [*self.columns.categories] if self.columns else []

    def convertible(self, X: Any) -> tuple[Any, dict[str, Any]]:
        """X with nothing left that a conversion would misread, and the rules for converting it."""
        if not self.are_numbers:
            return refuse_masked(X, "X"), {"dtype": None, "ensure_2d": False}
        if self.columns is None:
            return as_numbers(X, "X"), {}
        return self.columns.in_numbers(self.table(X)), {}

    def table(self, X: Any) -> Table:
        """Its columns are read by position, so they must be the right ones."""
        table = Table(X := refuse_masked(X, "X"))
        if not self.is_plain:
            self._check_names(X)
            if table.width != self.width:
                raise ValueError(
                    f"X must be 2D with {self.width} features, got shape {np.shape(X)}."
                )
        return table

    def points(self, X: Rows) -> Rows:
        return X if self.columns is None else self.columns.points(X)

    def read(self, X: Any, estimator: object = None) -> Rows:
        """X as an array. With an estimator, scikit-learn checks the names, and warns of none."""
        if self.point and is_flat(X) and np.asarray(X).shape == self.point:
            X = refuse_masked(X, "X")
            # A row of a frame keeps its names.
            X = X.to_frame().T if nw.dependencies.is_pandas_series(X) else np.asarray(X)[None]
        if estimator is None:
            names = self.names if nw.dependencies.is_into_dataframe(X) else None
            if self.is_plain and (ready := ready_queries(X, self.width, names)) is not None:
                return ready
            self._check_names(X)
        X, rules = self.convertible(X)
        try:
            if estimator is None:
                return self.points(np.asarray(check_array(X, input_name="X", **rules)))
            return self.points(np.asarray(validate_data(estimator, X, reset=False, **rules)))
        except ValueError, TypeError:
            name_missing(X, "X", self.names)
            raise

    def _check_names(self, X: Any) -> None:
        """As in scikit-learn, only strings are names."""
        if self.names is None or not nw.dependencies.is_into_dataframe(X := as_table(X)):
            return
        given, own = nw.from_native(X).columns, self.names.tolist()
        if given != own and any(isinstance(name, str) for name in given):
            raise ValueError(f"X has columns {given}, but the model has {own}.")
