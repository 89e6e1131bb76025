"""The columns of a user's table, whatever its container, and what each one holds."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from krigo._base.data import as_table, is_missing
from krigo._base.typing import Floats, Rows

TYPES: dict[str, Any] = {
    "dates": date | np.datetime64,
    "durations": timedelta | np.timedelta64,
    "text": str | bytes,
    "booleans": bool | np.bool_,
    "numbers": Number,
}


def _kind(values: Rows) -> str:
    """Judged by the first value, but numbers with text among them are text."""
    if values.dtype.kind in "mM":
        return "dates" if values.dtype.kind == "M" else "durations"
    first = next((each for each in values if not is_missing(each)), next(iter(values), 0))
    found = (kind for kind, types in TYPES.items() if isinstance(first, types))
    if isinstance(first, Number) and values.dtype == object and str in map(type, values):
        return "text"
    return next(found, "numbers" if is_missing(first) else f"values of type {type(first).__name__}")


class Table:
    """`kinds` has a word for each column that is not of a numeric type."""

    def __init__(self, X: Any, names: Sequence[Any] = ()) -> None:
        """`names` serve in messages, if it has none."""
        self._given_names = names
        if isinstance(X, list | tuple):  # NumPy would turn numbers beside text into text
            X = np.array(X, dtype=object) if (rows := np.asarray(X)).dtype.kind in "SU" else rows
        self._X = X = as_table(X)
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        self._frame = frame if isinstance(frame, nw.DataFrame) else None
        self._values: dict[int, Rows] = {}
        others: Sequence[int] = ()
        self.categorical: Sequence[int] = ()
        self.zones: dict[int, str | None] = {}  # of the columns whose type says so
        if self._frame is not None:
            dtypes = [*enumerate(self._frame.schema.values())]
            others = [j for j, dtype in dtypes if not dtype.is_numeric()]
            self.categorical = [j for j, dtype in dtypes if dtype in (nw.Categorical, nw.Enum)]
            self.zones = {j: each.time_zone for j, each in dtypes if isinstance(each, nw.Datetime)}
        elif getattr(getattr(X, "dtype", None), "kind", "f") in "mMOSU" and np.ndim(X) == 2:
            others = range(self.width)
        self.kinds = {j: _kind(self.column(j)) for j in others}

    @property
    def width(self) -> int:
        """Zero unless it has two axes."""
        shape: Sequence[int] = getattr(self._X, "shape", ())
        return int(shape[1]) if len(shape) == 2 else 0

    @property
    def names(self) -> Sequence[Any]:
        return () if self._frame is None else self._frame.columns

    def name(self, j: int) -> str:
        names = self.names or self._given_names
        return f"Input {names[j]!r}" if j < len(names) else f"Input {j}"

    def position(self, key: Any, parameter: str) -> int:
        """Of a column that a parameter gives by name or by position."""
        if isinstance(key, str) and key in self.names:
            return self.names.index(key)
        if isinstance(key, int | np.integer) and -self.width <= key < self.width:
            return int(key) % self.width
        have = f"the columns {[*self.names]}" if self.names else f"{self.width} unnamed columns"
        raise ValueError(f"{parameter} names the column {key!r}, but X has {have}.")

    def column(self, j: int) -> Rows:
        if j not in self._values:
            self._values[j] = (
                np.asarray(self._X)[:, j]
                if self._frame is None
                else self._frame.get_column(self.names[j]).to_numpy()
            )
        return self._values[j]

    def with_columns(self, columns: Mapping[int, Floats]) -> Any:
        """The table in its own container, with these columns replaced."""
        if not columns:
            return self._X
        if self._frame is None:
            return np.column_stack([columns.get(j, self.column(j)) for j in range(self.width)])
        backend = self._frame.implementation
        series = [
            nw.new_series(self.names[j], each, backend=backend) for j, each in columns.items()
        ]
        return self._frame.with_columns(series).to_native()


def name_missing(values: Any, what: str, names: Rows | None = None) -> None:
    """Raise for the first missing value, if there is one. `names` serve if the table has none."""
    if issparse(values):
        return
    series = nw.from_native(values, series_only=True, pass_through=True)
    table = Table(series.to_frame() if isinstance(series, nw.Series) else values)
    if not table.width and np.ndim(values) == 1:
        table = Table(np.asarray(values)[:, None])
    found = []
    for j, column in enumerate(map(table.column, range(table.width))):
        missing = [*map(is_missing, column)] if column.dtype == object else column != column
        found += [(int(np.argmax(missing)), j)] if np.any(missing) else []
    if found:
        row, j = min(found)
        labels = [*(table.names or (() if names is None else names))]
        label = labels[j] if len(labels) == table.width and labels[j] != "" else j
        raise ValueError(
            f"Input {what} contains NaN: column {label!r} has a missing value in row {row}. Leave "
            "such rows out, or fill them in."
        ) from None
