"""From the fitted candidates of one target to its final model."""

from dataclasses import dataclass, replace

import numpy as np

from krigo._data import Data, Units
from krigo._exact import ExactProcess
from krigo._fitting import Task
from krigo._jitter import with_least_jitter
from krigo._neighbors import NeighborProcess
from krigo._process import Process
from krigo._results import Candidate
from krigo._runtime import usable_memory

EXACT_ROWS = 2_000  # "auto" fits exactly up to here
_CHEAP_FACTOR_ROWS = 10_000  # and ends with one exact factorisation up to here
_FACTOR_ROWS = 30_000  # or up to here, if neighbours are seen to fall short


@dataclass(frozen=True)
class Choice:
    """One target's model, and how it came about."""

    process: Process
    name: str
    candidates: dict[str, Candidate]
    method: str
    jitter: float
    copies: int  # exact copies of rows, which the search left out


def choose(
    candidates: dict[str, Candidate], task: Task, data: Data, units: Units, automatic: bool
) -> Choice:
    """Condition the candidate with the lowest score on all of `data`."""
    name = min(candidates, key=lambda each: np.nan_to_num(candidates[each].loo_score, nan=np.inf))
    best = candidates[name]
    (process, method), jitter = with_least_jitter(
        lambda jittered: _condition(best, task, jittered, units, automatic),
        best.kernel,
        data,
        best.jitter,
    )
    return Choice(process, name, candidates, method, jitter, len(data.y) - len(task.data.y))


def _condition(
    best: Candidate, task: Task, data: Data, units: Units, automatic: bool
) -> tuple[Process, str]:
    n = len(data.y)
    if task.neighbors is None:
        return ExactProcess.fit(best.kernel, data, units), "exact"
    may_factorize = automatic and n <= _FACTOR_ROWS and 8 * n**2 < usable_memory()
    if not may_factorize or n > _CHEAP_FACTOR_ROWS:
        process = NeighborProcess.fit(best.kernel, data, units, task.neighbors)
        if not may_factorize or _neighbors_suffice(process, task):
            return process, "neighbors"
    return ExactProcess.fit(best.kernel, data, units), "hybrid"


def _neighbors_suffice(process: NeighborProcess, task: Task) -> bool:
    """Whether three times the neighbours would lower the leave-out error by under 0.5%."""
    rows, count = task.shuffled_rows()[:4000], process.neighbors.predicting

    def error(neighbors: int) -> float:
        wider = replace(
            process, data=task.data, neighbors=process.neighbors._replace(predicting=neighbors)
        )
        return float(np.mean(wider.leave_out(task.groups, rows)[0] ** 2))

    return error(3 * count) > 0.995 * error(count)
