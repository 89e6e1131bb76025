"""How a fitted `Kriging` turns each column of a table into numbers."""

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from krigo._base.globe import Globe
from krigo._base.levels import BOOLEANS, Levels
from krigo._base.table import Table
from krigo._base.times import Clock, times_of
from krigo._base.typing import Rows

_TIMES = ("dates", "durations")
_FEW_LEVELS = 20
_FORMS = {
    "dates": re.compile(r"(\d{4}-\d\d(-\d\d)?|\d{1,4}([/.-])\d\d?\3\d{2,4})([ T].*)?"),
    "numbers": re.compile(r"\s*[-+]?\d*[.,]\d+([eE][-+]?\d+)?\s*"),
}


@dataclass(frozen=True)
class Columns:
    """By the position of the input. Those that neither mapping has are plain numbers."""

    clocks: Mapping[int, Clock] = field(default_factory=dict)
    levels: Mapping[int, Levels] = field(default_factory=dict)
    globe: Globe | None = None

    @classmethod
    def of(cls, table: Table, categorical: Any) -> Self:
        """`categorical` is "from_dtype", None, or names, positions or a mask."""
        clocks = {
            j: Clock.of(times_of(table, j), table.zones.get(j))
            for j, kind in table.kinds.items()
            if kind in _TIMES and len(table.column(j)) > 0
        }
        texts = [j for j, kind in table.kinds.items() if kind == "text" and _is_label(table, j)]
        if isinstance(categorical, str):
            for j in sorted({*texts} - {*table.categorical}):
                _refuse_measurements(table, j)
            chosen = {*table.categorical, *texts} - {*clocks}
        else:
            chosen = {*_positions(table, () if categorical is None else categorical)}
            for j in sorted({*texts} - chosen):
                raise ValueError(f"{table.name(j)} holds text, but categorical_features lacks it.")
            for j in sorted(chosen & {*clocks}):
                raise ValueError(f"{table.name(j)} holds times. As categories, give them as text.")
        for j, kind in table.kinds.items():
            if kind.startswith("values of") and table.names and j not in chosen:
                raise ValueError(
                    f"{table.name(j)} holds {kind}. Convert them to numbers, dates or categories."
                )
        levels = {j: Levels().including(table.column(j)) for j in chosen}
        levels |= {j: BOOLEANS for j, kind in table.kinds.items() if kind == "booleans"}
        return cls(clocks, dict(sorted(levels.items())))

    @property
    def is_plain(self) -> bool:
        return not (self.clocks or self.levels or self.globe)

    @property
    def categories(self) -> Mapping[int, int]:
        """The number of levels of each input that has no order. Booleans serve as numbers."""
        return {j: len(each.values) for j, each in self.levels.items() if each.kind != "booleans"}

    @property
    def twinned(self) -> int:
        """The input that the model's further, last column belongs to; -1 if it has none."""
        return self.globe.lon if self.globe else -1

    def including(self, table: Table) -> Self:
        """With the levels of these rows too."""
        self.in_numbers(table)  # checks the kinds
        new = {j: self.levels[j].including(table.column(j)) for j in self.categories}
        return replace(self, levels={**self.levels, **new})

    def in_numbers(self, table: Table) -> Any:
        """The table in its own container, with days for its times and numbers for its levels."""
        numbers = {}
        for j in sorted({*self.clocks, *self.levels, *table.kinds}):
            given, reader = table.kinds.get(j, "numbers"), self.clocks.get(j) or self.levels.get(j)
            if isinstance(reader, Clock) and given == reader.kind:
                if reader.zone not in (None, "UTC") and table.zones.get(j, "unknown") is None:
                    message = (
                        f"{table.name(j)} has no time zone: it is read as UTC, not {reader.zone}."
                    )
                    warnings.warn(message, stacklevel=2)
                numbers[j] = reader.days(times_of(table, j))
            elif isinstance(reader, Levels) and (reader.takes(given) or _is_blank(table.column(j))):
                numbers[j] = reader.numbers(table.column(j))
            elif reader or given in _TIMES or (given == "text" and _is_label(table, j)):
                fitted = reader.kind if reader else "numbers"
                raise ValueError(
                    f"{table.name(j)} holds {given}, but the model takes {fitted} there."
                )
        return table.with_columns(numbers)

    def points(self, X: Rows) -> Rows:
        """What the model reads, from a matrix of such numbers."""
        return self.globe.embed(X) if self.globe else X


def _is_blank(values: Rows) -> bool:
    return _parses(values, np.float64) and bool(np.isnan(values.astype(np.float64)).all())


def _parses(values: Rows, dtype: Any) -> bool:
    with suppress(ValueError, TypeError):
        return values.astype(dtype) is not None
    return False


def _is_label(table: Table, j: int) -> bool:
    """An array that is all text has numerals for its numbers."""
    return table.column(j).dtype == object or not _parses(table.column(j), np.float64)


def _refuse_measurements(table: Table, j: int) -> None:
    """Numbers or dates that were read as text would pass for as many unrelated levels."""
    values = [*map(str, Levels().including(table.column(j)).values)]
    found = [
        kind
        for kind, form in _FORMS.items()
        if np.mean([bool(form.fullmatch(each)) for each in values[:1000]]) > 0.6
    ]
    if found or len(values) > max(_FEW_LEVELS, 0.8 * len(table.column(j))):
        what = f"looks like {found[0]}" if found else "differs in nearly every row"
        raise ValueError(
            f"{table.name(j)} holds text that {what}, such as {values[len(values) // 2]!r}. "
            "Convert or drop it, or if these are levels, name the column in categorical_features."
        )


def _positions(table: Table, chosen: Sequence[Any]) -> list[int]:
    if len(chosen) > 0 and np.asarray(chosen).dtype == bool:
        if len(chosen) != table.width:
            raise ValueError(f"A mask as categorical_features needs {table.width} entries.")
        chosen = np.flatnonzero(chosen).tolist()
    return [table.position(each, "categorical_features") for each in chosen]


def on_globe(columns: Columns, table: Table, X: Rows, lon_lat: Sequence[Any] | None) -> Columns:
    """X are the table's numbers."""
    if lon_lat is None:
        return columns
    pair = [table.position(each, "lon_lat") for each in lon_lat]
    if len(pair) != 2 or len({*pair} - {*columns.clocks, *columns.levels}) != 2:
        raise ValueError(f"lon_lat must name two different columns of numbers, got {lon_lat!r}.")
    return replace(columns, globe=Globe.around(X, *pair))
