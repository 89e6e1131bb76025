"""Dates and durations as numbers of days, whatever their unit, time zone or container."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from krigo._base.typing import Floats, Rows

_DAY = 86_400


class Clock(NamedTuple):
    """How one input counts time. A date without a time zone is read as UTC."""

    kind: str  # "dates" or "durations"
    origin: int  # day zero, in seconds since 1970

    @classmethod
    def of(cls, times: Rows) -> "Clock":
        if times.dtype.kind == "m":
            return cls("durations", 0)
        return cls("dates", int(times.min().astype("M8[s]").astype(np.int64)))

    def days(self, times: Rows) -> Floats:
        """Whole seconds are subtracted as integers, so that no unit loses a digit."""
        seconds = times.astype(f"{times.dtype.kind}8[s]")
        is_coarse = np.datetime_data(times.dtype)[0] in "YM"
        fraction = 0.0 if is_coarse else (times - seconds) / np.timedelta64(1, "s")
        return np.asarray((seconds.astype(np.int64) - self.origin + fraction) / _DAY)


Clocks: TypeAlias = Mapping[int, Clock]
"""By the position of the input."""


def _as_times(values: Rows) -> Rows | None:
    """A column as datetime64 or timedelta64, if it holds times."""
    if values.dtype.kind in "mM":
        return values
    first = values[0] if values.dtype == object and len(values) > 0 else None
    if not isinstance(first, date | timedelta | np.datetime64 | np.timedelta64):
        return None
    naive = [
        each.astimezone(UTC).replace(tzinfo=None)
        if isinstance(each, datetime) and each.tzinfo
        else (each if each == each else None)  # pandas' NaT differs from itself
        for each in values
    ]
    return np.array(naive, "m8" if isinstance(first, timedelta | np.timedelta64) else "M8")


class TimeColumns:
    """The inputs of X that hold dates or durations."""

    def __init__(self, X: Any) -> None:
        self._X = X = np.asarray(X) if isinstance(X, list | tuple) else X
        self._frame = nw.from_native(X, eager_only=True, pass_through=True)
        others: dict[int, Rows] = {}
        if isinstance(self._frame, nw.DataFrame):
            for j, (name, dtype) in enumerate(self._frame.schema.items()):
                if not dtype.is_numeric():
                    others[j] = self._frame.get_column(name).to_numpy()
        elif getattr(getattr(X, "dtype", None), "kind", "f") in "mMO" and np.ndim(X) == 2:
            others = dict(enumerate(np.asarray(X).T))
        self.times = {j: t for j, values in others.items() if (t := _as_times(values)) is not None}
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
        found = self.clocks()
        for j in sorted({*clocks, *found}):
            given, fitted = (each[j].kind if j in each else "numbers" for each in (found, clocks))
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
