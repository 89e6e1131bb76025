"""A region of the inputs, reached from the unit cube, and its points as the user's table."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.stats import qmc

from krigo._analysis.view import View
from krigo._base.typing import Floats


def sobol_points(count: int, width: int, rng: np.random.Generator) -> Floats:
    """Off the main thread: SciPy swallows an interrupt as it loads its tables, and keeps a part."""
    with ThreadPoolExecutor(1) as pool:
        return np.asarray(pool.submit(qmc.Sobol, width, seed=rng).result().random(count))


class Domain:
    """Each input has a range, some levels, or a distribution. Points are rows of a `View`."""

    def __init__(self, view: View, given: Any, name: str, takes_distributions: bool) -> None:
        """`given` is the parameter `name`: an entry for each input, or a dict of some."""
        self._view, self._name, self._takes_distributions = view, name, takes_distributions
        self.low, self.high = view.X.min(axis=0), view.X.max(axis=0)
        self.levels = {j: np.unique(view.X[:, j]) for j in view.columns.levels}
        self._inverses: dict[int, Callable[[Floats], Floats]] = {}
        for j, entry in self._entries(given).items():
            if entry is not None:
                self._read(j, entry)
        self.is_continuous = (self.high > self.low) & ~np.isin(range(self.width), [*self.levels])
        if given is not None and not np.any(self.high > self.low):
            raise ValueError(f"{name} lets no input vary. Give a pair (low, high) for each input.")

    @property
    def width(self) -> int:
        return len(self.low)

    def _entries(self, given: Any) -> Mapping[int, Any]:
        if given is None or hasattr(given, "items"):
            return {
                self._view.position(k): v for k, v in (given.items() if given is not None else ())
            }
        entries = [*given] if np.iterable(given) and not isinstance(given, str) else [given]
        if self.width == 1 and len(entries) > 1 and not np.iterable(entries[0]):
            entries = [entries]
        if len(entries) != self.width:
            raise ValueError(
                f"{self._name} must have an entry for each of the {self.width} inputs, or be a "
                f"dict of some. It has {len(entries)}."
            )
        return dict(enumerate(entries))

    def _read(self, j: int, entry: Any) -> None:
        view, about = self._view, f"In {self._name}, input {self._view.names[j]!r}"
        has_numbers = j not in self.levels and j not in view.columns.clocks
        inverse = getattr(entry, "ppf", getattr(entry, "icdf", None))
        if inverse and self._takes_distributions and has_numbers:
            if not np.isfinite(np.ravel(inverse(0.5))).all() or np.size(inverse(0.5)) != 1:
                raise ValueError(f"{about} has a distribution without one finite median.")
            self._inverses[j] = inverse
            self.low[j], self.high[j] = np.ravel(inverse(np.array([0.01, 0.99])))
            return
        values = [*entry] if np.iterable(entry) and not isinstance(entry, str) else [entry]
        is_nested = any(np.ndim(each) for each in values)
        if inverse or is_nested or not values or (j not in self.levels and len(values) > 2):
            form = "a list of levels" if j in self.levels else "a pair (low, high)"
            raise ValueError(f"{about} must be {form}, got {entry!r}.")
        numbers = view.numbers(j, values)
        if not np.isfinite(numbers).all():
            raise ValueError(f"{about} must be finite, got {entry!r}.")
        if j in self.levels:
            if not (is_seen := np.isin(numbers, view.span(j, 0))).all():
                unseen = values[is_seen.argmin()]
                raise ValueError(f"{about} has a level that the model has not seen: {unseen!r}.")
            self.levels[j] = numbers
        elif numbers[0] > numbers[-1]:
            raise ValueError(f"{about} has its low end above its high end: {entry!r}.")
        self.low[j], self.high[j] = numbers.min(), numbers.max()

    def rows(self, unit: Floats) -> Floats:
        """From points of the unit cube. Its even distribution becomes the domain's."""
        rows: Floats = (self.low + unit * (self.high - self.low)).clip(self.low, self.high)
        for j, inverse in self._inverses.items():
            rows[:, j] = inverse(unit[:, j].clip(1e-12, 1 - 1e-12))
        for j, levels in self.levels.items():
            rows[:, j] = levels[(unit[:, j] * len(levels)).astype(np.intp).clip(0, len(levels) - 1)]
        return rows

    def unit(self, rows: Floats) -> Floats:
        """The inverse of `rows`, for ranges and levels. A row outside comes to the nearest face."""
        unit = (rows - self.low) / np.where(self.is_continuous, self.high - self.low, np.inf)
        for j, levels in self.levels.items():
            unit[:, j] = (np.argmax(rows[:, [j]] == levels, axis=1) + 0.5) / len(levels)
        return np.asarray(unit.clip(0, 1))

    def holds(self, rows: Floats) -> Any:
        inside = np.all((self.low <= rows) & (rows <= self.high), axis=1)
        for j, levels in self.levels.items():
            inside &= np.isin(rows[:, j], levels)
        return inside


def as_table(view: View, rows: Floats) -> Any:
    """In the kind of table that the model was fitted on."""
    columns: list[Any] = [*rows.T]
    for j, levels in view.columns.levels.items():
        columns[j] = [levels.values[int(k)] for k in rows[:, j]]
    for j, clock in view.columns.clocks.items():
        columns[j] = clock.times(rows[:, j])
    if view.library is None:
        if not (view.columns.levels or view.columns.clocks):
            return rows
        return np.array([np.array(each, dtype=object) for each in columns]).T
    frame = nw.from_dict(dict(zip(view.names, columns, strict=True)), backend=view.library)
    for j, clock in view.columns.clocks.items():
        if clock.zone:
            times = frame[view.names[j]].dt.replace_time_zone("UTC")
            frame = frame.with_columns(times.dt.convert_time_zone(clock.zone))
    return frame.to_native()
