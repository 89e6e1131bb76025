"""Dates and durations as numbers of days, whatever their unit, time zone or container."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from krigo._base.data import is_missing
from krigo._base.table import TYPES, Table
from krigo._base.typing import Floats, Rows

_DAY = 86_400


class Clock(NamedTuple):
    """How one input counts time. A date without a time zone is read as UTC."""

    kind: str  # "dates" or "durations"
    origin: int  # day zero, in seconds since 1970
    zone: str | None = None  # that of the training dates

    @classmethod
    def of(cls, times: Rows, zone: str | None) -> Clock:
        if times.dtype.kind == "m":
            return cls("durations", 0)
        return cls("dates", int(times.min().astype("M8[s]").astype(np.int64)), zone)

    def days(self, times: Rows) -> Floats:
        """Whole seconds are subtracted as integers, so that no unit loses a digit."""
        seconds = times.astype(f"{times.dtype.kind}8[s]")
        is_coarse = np.datetime_data(times.dtype)[0] in "YM"
        fraction = 0.0 if is_coarse else (times - seconds) / np.timedelta64(1, "s")
        return np.asarray((seconds.astype(np.int64) - self.origin + fraction) / _DAY)

    def times(self, days: Floats) -> Rows:
        """The inverse of `days`."""
        steps = np.rint(days * _DAY * 1e6).astype("m8[us]")
        return np.asarray(
            np.datetime64(self.origin, "s") + steps if self.kind == "dates" else steps
        )


def _for_numpy(time: Any) -> Any:
    if is_missing(time):
        return None
    if hasattr(time, "to_numpy"):  # pandas' own have nanoseconds, which Python's lack
        return time.to_numpy()
    is_aware = isinstance(time, datetime) and time.tzinfo
    return time.astimezone(UTC).replace(tzinfo=None) if is_aware else time


def times_of(table: Table, j: int) -> Rows:
    """A column of dates or durations, in one of NumPy's units."""
    values, kind = table.column(j), table.kinds[j]
    if values.dtype == object:
        for each in values:
            if not isinstance(each, TYPES[kind]) and not is_missing(each):  # it would get a unit
                raise ValueError(f"{table.name(j)}, a column of {kind}, also holds {each!r}.")
        values = np.array([*map(_for_numpy, values)], "M8" if kind == "dates" else "m8")
    if (missing := np.isnat(values)).any():
        raise ValueError(f"{table.name(j)} has a missing time (NaT) in row {missing.argmax()}.")
    return values
