"""Categories as the numbers of their levels."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from krigo._base.data import is_missing
from krigo._base.typing import Floats, Rows

type Level = str | int | float
_UNSEEN = 2**23  # float32 holds every whole number up to twice this


def _level(value: Any) -> Level:
    """The same for one value in any type, such as 3 and 3.0."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real | Decimal):
        return int(value) if value % 1 == 0 else float(value)  # type: ignore[arg-type]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _rounded(level: Level) -> Level:
    return float(np.float32(level)) if isinstance(level, float) else level


class _Numbers(dict[Any, float]):
    """Looks each distinct value up once."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._known = {level: float(i) for i, level in enumerate(levels)}
        self._near = {_rounded(level): i for level, i in self._known.items()}  # as in float32

    def __missing__(self, value: Any) -> float:
        if is_missing(value):
            return np.nan
        level = _level(value)
        # An unseen level's number depends on it alone, so it is the same in every call.
        unseen = _UNSEEN + crc32(ascii(level).encode()) % _UNSEEN
        self[value] = self._known.get(level, self._near.get(_rounded(level), unseen))
        return self[value]


class Levels(NamedTuple):
    """The values of one input. A level's number is its position here."""

    values: tuple[Level, ...] = ()

    @property
    def kind(self) -> str:
        if any(isinstance(each, str) for each in self.values):
            return "text"
        return "booleans" if all(isinstance(each, bool) for each in self.values) else "numbers"

    def including(self, column: Rows) -> Self:
        known = _Numbers(self.values)
        new = {_level(each) for each in {*column.tolist()} if known[each] >= _UNSEEN}
        ordered = sorted(new, key=lambda each: (isinstance(each, str), each))
        return type(self)((*self.values, *ordered))

    def takes(self, kind: str) -> bool:
        is_text = kind not in ("numbers", "booleans")
        has_such = any(isinstance(each, str) == is_text for each in self.values)
        return (has_such or not self.values) and kind not in ("dates", "durations")

    def numbers(self, column: Rows) -> Floats:
        """NaN for a missing value. Booleans have no unseen level, and count as 0 and 1."""
        if self.kind == "booleans" and column.dtype != object:
            return column.astype(np.float64)
        lookup = _Numbers(self.values).__getitem__
        return np.fromiter(map(lookup, column.tolist()), np.float64, len(column))


BOOLEANS = Levels((False, True))
