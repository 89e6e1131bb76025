"""Which kind of process suits how many rows."""

from dataclasses import replace

import numpy as np

from krigo._auto.candidates import Task
from krigo._base.memory import fits_in_memory
from krigo._base.typing import Indices
from krigo._model.data import Model
from krigo._model.jitter import with_least_jitter
from krigo._process.cells import Cells, cells
from krigo._process.exact import CHEAP_FACTOR_ROWS, EXACT
from krigo._process.neighbors import MAX_NEIGHBORS, NeighborProcess, Neighbors
from krigo._process.process import Method

_FACTOR_ROWS = 30_000  # the most that are factorised, and only if neighbours are seen to fall short


def automatic_method(
    whole: Model, task: Task, neighbors: Neighbors, targets: int
) -> tuple[Method, Indices | None]:
    """The method for `whole`, which may have many more rows than the task, and any cells."""

    def has_room(rows: int) -> bool:
        return fits_in_memory((targets + 1) * EXACT.footprint(rows))

    rows = len(whole.data.y)
    if rows <= CHEAP_FACTOR_ROWS and has_room(rows):
        return EXACT, None
    cell = cells(whole)
    count = int(cell.max()) + 1
    if 2 * count <= rows:
        inner = EXACT if count <= CHEAP_FACTOR_ROWS and has_room(count) else neighbors
        return Cells(inner, neighbors), cell
    exact = rows <= _FACTOR_ROWS and has_room(rows) and _neighbors_fall_short(task, neighbors)
    return (EXACT if exact else neighbors), None


def _neighbors_fall_short(task: Task, neighbors: Neighbors) -> bool:
    """Whether three times the neighbours cut the leave-out error by over 2%."""
    process = with_least_jitter(neighbors.condition, task.model)
    more = replace(neighbors, predicting=min(3 * neighbors.predicting, MAX_NEIGHBORS))
    sample = task.search.shuffled(process.rows)[:4000]
    narrow, wide = (
        np.mean(each.left_out(task.groups, sample)[0] ** 2)
        for each in (process, NeighborProcess(process.model, more, process.solution))
    )
    return bool(wide < 0.98 * narrow)
