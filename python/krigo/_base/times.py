"""Dates and durations as numbers of days, whatever their unit, time zone or container."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from krigo._base.data import as_table, is_missing
from krigo._base.typing import Floats, Rows

_DAY = 86_400
_DATE, _DURATION = date | np.datetime64, timedelta | np.timedelta64


class Clock(NamedTuple):
    """How one input counts time. A date without a time zone is read as UTC."""

    kind: str  # "dates" or "durations"
    origin: int  # day zero, in seconds since 1970

    @classmethod
    def of(cls, times: Rows) -> "Clock":
        if times.dtype.kind == "m":
            return cls("durations", 0)
        return cls("dates", int(times.min().astype("M8[s]").astype(np.int64)))

    @property
    def unit(self) -> str:
        start = np.datetime_as_string(np.datetime64(self.origin, "s"), unit="auto")
        return f"days from {start}" if self.kind == "dates" else "days"

    def days(self, times: Rows) -> Floats:
        """Whole seconds are subtracted as integers, so that no unit loses a digit."""
        seconds = times.astype(f"{times.dtype.kind}8[s]")
        is_coarse = np.datetime_data(times.dtype)[0] in "YM"
        fraction = 0.0 if is_coarse else (times - seconds) / np.timedelta64(1, "s")
        return np.asarray((seconds.astype(np.int64) - self.origin + fraction) / _DAY)


Clocks: TypeAlias = Mapping[int, Clock]
"""By the position of the input."""


def _kind(values: Rows) -> str:
    """What a column holds, in a word, judged by its first value."""
    if values.dtype.kind in "mM":
        return "dates" if values.dtype.kind == "M" else "durations"
    first = next((each for each in values if not is_missing(each)), next(iter(values), 0))
    kinds = {"dates": _DATE, "durations": _DURATION, "text": str | bytes, "numbers": Number}
    found = (kind for kind, types in kinds.items() if isinstance(first, types))
    return next(found, f"values of type {type(first).__name__}")


def _for_numpy(time: Any) -> Any:
    if is_missing(time):
        return None
    if hasattr(time, "to_numpy"):  # pandas' own have nanoseconds, which Python's lack
        return time.to_numpy()
    is_aware = isinstance(time, datetime) and time.tzinfo
    return time.astimezone(UTC).replace(tzinfo=None) if is_aware else time


def _as_times(values: Rows, kind: str) -> Rows:
    if values.dtype != object:
        return values
    types, dtype = (_DATE, "M8") if kind == "dates" else (_DURATION, "m8")
    for each in values:
        if not isinstance(each, types) and not is_missing(each):  # NumPy would give it a unit
            raise ValueError(f"A column of {kind} also holds {each!r}.")
    return np.array([*map(_for_numpy, values)], dtype)


class TimeColumns:
    """The inputs of X that hold dates or durations."""

    def __init__(self, X: Any) -> None:
        self._X = X = np.asarray(X) if isinstance(X, list | tuple) else as_table(X)
        self._frame = nw.from_native(X, eager_only=True, pass_through=True)
        others: dict[int, Rows] = {}
        if isinstance(self._frame, nw.DataFrame):
            for j, (name, dtype) in enumerate(self._frame.schema.items()):
                if not dtype.is_numeric():
                    others[j] = self._frame.get_column(name).to_numpy()
        elif getattr(getattr(X, "dtype", None), "kind", "f") in "mMOSU" and np.ndim(X) == 2:
            others = dict(enumerate(np.asarray(X).T))
        self._kinds = {j: _kind(values) for j, values in others.items()}
        self.times = {
            j: _as_times(others[j], kind)
            for j, kind in self._kinds.items()
            if kind in ("dates", "durations")
        }
        for j, times in self.times.items():
            if (missing := np.isnat(times)).any():
                raise ValueError(
                    f"{self.name(j)} has a missing time (NaT) in row {missing.argmax()}."
                )

    def name(self, j: int) -> str:
        is_frame = isinstance(self._frame, nw.DataFrame) and j < len(self._frame.columns)
        return f"Input {self._frame.columns[j]!r}" if is_frame else f"Input {j}"

    def clocks(self) -> Clocks:
        return {j: Clock.of(times) for j, times in self.times.items() if len(times) > 0}

    def in_days(self, clocks: Clocks) -> Any:
        """X with numbers for its times, which must be those that the clocks count."""
        for j in sorted({*clocks, *self.times}):
            given = self._kinds.get(j, "numbers")
            fitted = clocks[j].kind if j in clocks else "numbers"
            if given != fitted:
                raise ValueError(
                    f"{self.name(j)} holds {given}, but the model takes {fitted} there."
                )
        days = {j: clock.days(self.times[j]) for j, clock in clocks.items()}
        if not days:
            return self._X
        if isinstance(frame := self._frame, nw.DataFrame):
            series = [
                nw.new_series(frame.columns[j], values, backend=frame.implementation)
                for j, values in days.items()
            ]
            return frame.with_columns(series).to_native()
        return np.column_stack([days.get(j, own) for j, own in enumerate(np.asarray(self._X).T)])
