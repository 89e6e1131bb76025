"""Which kind of process suits how many rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krigo._data import Data, Units
from krigo._exact import ExactProcess
from krigo._fitting import Task
from krigo._jitter import with_least_jitter
from krigo._memory import usable_memory
from krigo._merged import MergedProcess, cells
from krigo._neighbors import MAX_NEIGHBORS, NeighborProcess, Neighbors
from krigo._process import Process
from krigo.kernels import Kernel

EXACT_ROWS = 2_000  # "auto" searches exactly up to here
_CHEAP_FACTOR_ROWS = 10_000  # and ends with one exact factorisation up to here
_FACTOR_ROWS = 30_000  # or up to here, if neighbours are seen to fall short


class Method(NamedTuple):
    """How a model predicts: exactly or from neighbours, and from the rows or from cells of them."""

    exact: bool
    neighbors: Neighbors
    merged: bool = False

    def condition(self, kernel: Kernel, data: Data, units: Units) -> Process:
        if self.merged:
            return MergedProcess.merge(kernel, data, units, self.neighbors, self.exact)
        if self.exact:
            return ExactProcess.fit(kernel, data, units)
        return NeighborProcess.fit(kernel, data, units, self.neighbors)


def automatic_method(kernel: Kernel, task: Task, data: Data, neighbors: Neighbors) -> Method:
    """The method for all of `data`, which may have many more rows than the task searched on."""
    rows = len(data.y)
    if rows <= _CHEAP_FACTOR_ROWS and _fits(rows):
        return Method(True, neighbors)
    count = int(cells(kernel, data).max()) + 1
    if 2 * count <= rows:
        return Method(count <= _CHEAP_FACTOR_ROWS and _fits(count), neighbors, merged=True)
    exact = rows <= _FACTOR_ROWS and _fits(rows) and _neighbors_fall_short(kernel, task, neighbors)
    return Method(exact, neighbors)


def _fits(rows: int) -> bool:
    return 8 * rows**2 < usable_memory()


def _neighbors_fall_short(kernel: Kernel, task: Task, neighbors: Neighbors) -> bool:
    """Whether three times the neighbours cut the leave-out error by over 2%."""
    process, _ = with_least_jitter(
        lambda data: NeighborProcess.fit(kernel, data, Units(), neighbors), kernel, task.data
    )
    more = neighbors._replace(predicting=min(3 * neighbors.predicting, MAX_NEIGHBORS))
    sample = task.shuffled_rows()[:4000]
    narrow, wide = (
        np.mean(each.leave_out(task.groups, sample)[0] ** 2)
        for each in (process, replace(process, neighbors=more))
    )
    return bool(wide < 0.98 * narrow)
