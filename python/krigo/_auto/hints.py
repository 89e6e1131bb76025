"""What the rows suggest before any model is fitted: periods, and repeated sites."""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from krigo._base.columns import Columns
from krigo._base.data import first_equal_rows
from krigo._base.typing import Floats, Indices
from krigo._model.data import Data
from krigo._model.periods import periods
from krigo._model.units import InputMap
from krigo.kernels._structure import Inputs

_CALENDAR = np.array([1, 7, 365.2425])  # days
_FEWEST_SITES, _SITE_ROWS, _FILLED = 6, 3, 0.8
_MOST_KINDS = 2  # of site
_WIDTH = 0.02  # of the distance between near sites: within it, inputs differ by their rounding


class Hints(NamedTuple):
    dates: Inputs
    time: int  # the input along which the rows are a series; -1 if none is
    periods: list[tuple[float, bool]]  # each, and whether it is the calendar's
    sites: list[tuple[Inputs, float]]  # the inputs that make a site, and its width

    @classmethod
    def of(cls, data: Data, inputs: Inputs, columns: Columns, units: InputMap) -> Self:
        """`inputs` are those that vary."""
        dates = tuple(
            j for j, clock in columns.clocks.items() if clock.kind == "dates" and j in inputs
        )
        numeric = tuple(j for j in inputs if j not in columns.levels)
        time = (*dates, *numeric[: len(numeric) == 1], -1)[0]
        calendar = _CALENDAR / units.physical_steps(np.ones(data.X.shape[1]))[time] if dates else []
        found = (
            [(each, each in calendar) for each in periods(data.X, data.y, time, calendar)]
            if time >= 0
            else []
        )
        kinds = _site_inputs(data.X, inputs, tuple(j for j in numeric if j not in dates), time)
        return cls(dates, time, found, [(each, _width(data.X[:, each])) for each in kinds])


def _are_sites(labels: Indices) -> bool:
    sizes = np.bincount(labels)
    return bool(
        np.count_nonzero(sizes) >= _FEWEST_SITES and np.mean(sizes[labels] >= _SITE_ROWS) >= _FILLED
    )


def _site_inputs(X: Floats, inputs: Inputs, measured: Inputs, time: int) -> list[Inputs]:
    """All inputs but the one that is swept, and the sets that a `measured` one's value settles."""
    if len(inputs) < 2:
        return []
    X = X[np.unique(first_equal_rows(X))]
    swept = time if time >= 0 else max(inputs, key=lambda j: len(np.unique(X[:, j])))
    rest = tuple(j for j in inputs if j != swept)
    found = [rest] if {*rest} & {*measured} and _are_sites(first_equal_rows(X[:, rest])) else []
    settled = set()
    for j in measured:
        if _are_sites(first := first_equal_rows(X[:, [j]])):
            settled.add(tuple(k for k in inputs if np.array_equal(X[first, k], X[:, k])))
    found += sorted(settled - {*found}, key=lambda each: (-len(each), each))
    return [each for each in found if len(each) < len(inputs)][:_MOST_KINDS]


def _width(points: Floats) -> float:
    points = points[np.unique(first_equal_rows(points))]
    return _WIDTH * float(np.quantile(KDTree(points).query(points, 2)[0][:, 1], 0.05)) + 1e-12
