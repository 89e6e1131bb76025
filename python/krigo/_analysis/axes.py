"""What the plots share: their panels, and axes that show an input in the user's terms."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from numpy.typing import NDArray

from krigo._analysis.view import View
from krigo._base.typing import Floats

MOST_TICKS = 30


def panels_of(given: Any, count: int, width: float = 3.8, **options: Any) -> NDArray[Any]:
    if given is not None:
        if np.size(given) < count:
            raise ValueError(f"This plot needs {count} axes, got {np.size(given)}.")
        return np.ravel(given)[:count]
    columns = min(count, 4)
    rows = -(-count // columns)
    size = (max(width * columns, 6), 3.4 * rows)
    _, grid = plt.subplots(
        rows, columns, figsize=size, layout="constrained", squeeze=False, **options
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return np.ravel(grid)[:count]


def label_axes(ax: Axes, x: str, y: str = "") -> None:
    """Column names are the user's text, so a dollar sign in one is no formula."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def shown_values(view: View, column: int, numbers: Floats) -> Any:
    clock = view.columns.clocks.get(column)
    return clock.times(numbers) if clock and clock.kind == "dates" else numbers


def mark_input(axis: Axis, view: View, column: int) -> None:
    """Gives an axis an input's name, and its levels or dates."""
    clock, levels = view.columns.clocks.get(column), view.columns.levels.get(column)
    unit = " (days)" if clock and clock.kind == "durations" else ""
    axis.set_label_text(f"{view.names[column]}{unit}", parse_math=False)
    if levels:
        ticks = range(0, len(levels.values), len(levels.values) // MOST_TICKS + 1)
        labels = [str(levels.values[k]) for k in ticks]
        is_crowded = axis is axis.axes.xaxis and len(labels) * max(map(len, labels)) > 36
        axis.set_ticks(ticks, labels, parse_math=False, rotation=90 * is_crowded)
    elif (globe := view.columns.globe) and column == globe.lon and globe.centre[0] % 180:
        axis.set_major_formatter(lambda lon, _: f"{(lon + 180) % 360 - 180:g}")
    elif clock and not unit:
        axis.set_major_locator(locator := AutoDateLocator(maxticks=7))
        axis.set_major_formatter(ConciseDateFormatter(locator))


def shown_rows(rows: int) -> slice:
    """At most about 5,000 points, beyond which a scatter only gets slower."""
    return slice(None, None, max(1, rows // 5000))
