"""What the rows suggest before any model is fitted: periods, and repeated sites."""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from krigo._base.columns import Columns
from krigo._base.data import distinct_rows, first_equal_rows, moments
from krigo._base.typing import Floats, Indices
from krigo._model.data import Data
from krigo._model.periods import periods
from krigo._model.units import InputMap
from krigo.kernels._structure import Inputs, Structure

_CALENDAR = np.array([1, 7, 365.2425])  # days
_HARMONICS = np.array([1, 2, 3, 4, 1 / 2, 1 / 3, 1 / 4])
_FEWEST_STEPS = 20
_FEWEST_SITES, _SITE_ROWS, _FILLED = 6, 3, 0.8
_MOST_KINDS = 2  # of site
_WIDTH = 0.02  # of the distance between near sites: within it, inputs differ by their rounding


class Hints(NamedTuple):
    time: int  # the input along which the rows may be a series; -1 if none is
    is_series: bool  # whether they surely are: it holds dates, or even steps
    periods: list[tuple[float, bool]]  # each, and whether it is the calendar's
    sites: list[tuple[Inputs, float]]  # the inputs that make a site, and its width
    is_plane: bool  # whether the inputs could be just the two coordinates of a map

    @classmethod
    def of(cls, data: Data, inputs: Inputs, columns: Columns, units: InputMap) -> Self:
        """`inputs` are those that vary."""
        X, clocks = data.X, [j for j in columns.clocks if j in inputs]
        dates = [j for j in clocks if columns.clocks[j].kind == "dates"]
        numeric = tuple(j for j in inputs if j not in columns.levels)
        time = (*dates, *clocks, *numeric[: len(numeric) == 1], -1)[0]
        found = [(each, False) for each in periods(X, data.y, time)] if time >= 0 else []
        if dates:
            calendar = _CALENDAR / units.physical_steps(np.ones(X.shape[1]))[time]
            cycles = np.ptp(X[:, time]) / np.array([period for period, _ in found])
            found += [
                (float(each), True)
                for each in calendar
                if _is_akin(np.ptp(X[:, time]) / each, cycles)
            ]
        kinds = _site_inputs(X, inputs, tuple(j for j in numeric if j not in dates), time)
        return cls(
            time,
            bool(dates) or (time >= 0 and _is_even(X[:, time])),
            found,
            [(each, _width(X[:, each])) for each in kinds],
            {*(map_axes(units.physical(X), columns) or [-1])} == {*inputs},
        )

    def has_arbitrary_axes(self, structure: Structure) -> bool:
        """A rough field on a plane is a map. A part of a single axis would streak it."""
        return self.is_plane and structure.family == "matern12"

    def admits(self, structure: Structure) -> bool:
        """A series needs a trend, however faint. Within the rows a stationary kernel fits as well,
        so no score would show that its forecasts fall back to the mean."""
        return structure.trend or not self.is_series or self.time not in structure.inputs


def _is_akin(cycles: float, peaks: Floats) -> bool:
    """Whether a peak lies at this frequency, at a harmonic of it, or at a whole fraction."""
    return bool(np.any(np.abs(peaks[:, None] - cycles * _HARMONICS) < 0.4) and cycles > 1.5)


def _is_even(times: Floats) -> bool:
    steps = np.diff(np.unique(times))
    return bool(
        len(steps) >= _FEWEST_STEPS and np.mean(np.abs(steps / np.median(steps) - 1) < 0.05) > 0.8
    )


def map_axes(X: Floats, columns: Columns) -> tuple[int, int] | None:
    """The globe's, or else the first two of at most three measured inputs, if their sizes agree."""
    if columns.globe:
        return columns.globe.lon, columns.globe.lat
    spread, others = moments(X)[1], {*columns.clocks, *columns.levels}
    measured = [j for j in np.flatnonzero(spread).tolist() if j not in others]
    if len(measured) in (2, 3) and 0.1 < spread[measured[0]] / spread[measured[1]] < 10:
        return measured[0], measured[1]
    return None


def _are_sites(labels: Indices) -> bool:
    sizes = np.bincount(labels)
    return bool(
        np.count_nonzero(sizes) >= _FEWEST_SITES and np.mean(sizes[labels] >= _SITE_ROWS) >= _FILLED
    )


def _site_inputs(X: Floats, inputs: Inputs, measured: Inputs, time: int) -> list[Inputs]:
    """All inputs but the one that is swept, and the sets that a `measured` one's value settles."""
    if len(inputs) < 2:
        return []
    X = X[distinct_rows(X)]
    swept = time if time >= 0 else max(inputs, key=lambda j: len(np.unique(X[:, j])))
    rest = tuple(j for j in inputs if j != swept)
    found = [rest] if {*rest} & {*measured} and _are_sites(first_equal_rows(X[:, rest])) else []
    settled = set()
    for j in measured:
        if _are_sites(first := first_equal_rows(X[:, [j]])):
            settled.add(tuple(k for k in inputs if np.array_equal(X[first, k], X[:, k])))
    found += sorted(settled - {*found}, key=lambda each: (-len(each), each))
    # The levels of one input among several are an additive part's to explain.
    return [each for each in found if min(2, len(inputs) - 1) <= len(each) < len(inputs)][
        :_MOST_KINDS
    ]


def _width(points: Floats) -> float:
    points = points[distinct_rows(points)]
    return _WIDTH * float(np.quantile(KDTree(points).query(points, 2)[0][:, 1], 0.05)) + 1e-12
