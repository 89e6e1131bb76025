"""From the fitted candidates of one target to its final model."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from krigo._auto.candidates import Candidate, Task
from krigo._auto.method_choice import automatic_method
from krigo._model.data import Model
from krigo._model.jitter import with_least_jitter
from krigo._process.cells import Cells
from krigo._process.exact import EXACT
from krigo._process.neighbors import Neighbors
from krigo._process.process import Method, Process
from krigo._search.likeliest import SEARCH_TERMS, refined
from krigo.kernels._copies import copy_kernel
from krigo.kernels._resolved import resolve

_DECISIVE = 5.0  # a difference of log likelihood: odds of 150 to 1
_DECISIVE_PER_ROW = 0.1
# Few neighbours bias the hyperparameters of a smooth response, which an exact factor would show.
_WIDE, _WIDE_TERMS = 127, 10_000


@dataclass(frozen=True, kw_only=True)
class Choice:
    """How one target's model came about."""

    name: str
    candidates: dict[str, Candidate]
    search_neighbors: int | None  # None: the search was exact
    rows: int  # when it was fitted; `update` may have added more
    copies: int  # among those, which the search left out

    def method_name(self, process: Process) -> str:
        method = process.method
        if (method.inner if isinstance(method, Cells) else method) != EXACT:
            return "neighbors"
        return "exact" if method == EXACT and self.search_neighbors is None else "hybrid"


def second_chances(candidates: dict[str, Candidate], plan: dict[str, Task]) -> dict[str, Task]:
    """For kernels of one layout: those far behind may be stuck, so they start from the best."""
    best = min(candidates.values(), key=lambda each: np.nan_to_num(each.loo_score, nan=np.inf))
    return {
        name: task._replace(
            model=task.model.with_theta(best.kernel.theta),
            search=task.search._replace(starts=1, trust_own=True),
        )
        for name, task in plan.items()
        if task.search.starts > 1 and candidates[name].loo_score > 1.5 * best.loo_score
    }


def _winner(candidates: dict[str, Candidate], rows: int, exact: bool) -> str:
    """The lowest leave-out score; with gaps, the lowest product of both scores.

    A few rows can decide a score, most often in favour of a kernel that is too smooth. So a
    candidate does not compete if it is much less likely than an earlier, rougher one, or far less
    than any. Vecchia's likelihoods have different neighbours, and cannot be compared so finely.
    """
    values = np.array([each.log_likelihood for each in candidates.values()])
    floors = np.maximum(np.maximum.accumulate(values), values.max() - _DECISIVE_PER_ROW * rows)
    scores = {
        name: np.nan_to_num(each.loo_score * (each.gap_score or 1.0), nan=np.inf)
        for (name, each), floor in zip(candidates.items(), floors, strict=True)
        if not (exact and each.log_likelihood < floor - _DECISIVE)
    }
    return min(scores, key=scores.__getitem__)


def choose(
    candidates: dict[str, Candidate],
    plan: dict[str, Task],
    whole: Model,
    neighbors: Neighbors,
    automatic_among: int | None,
) -> tuple[Choice, Process]:
    """Condition the best candidate on the data of `whole`, which has the copies of rows too.

    If the method is automatic, `automatic_among` is the number of targets that share the memory.
    """
    task = next(iter(plan.values()))
    exact_search = task.search.neighbors is None
    name = _winner(candidates, len(task.rows), exact_search)
    best, task = candidates[name], plan[name]
    searched = Model(resolve(copy_kernel(best.kernel)), task.model.data.with_jitter(best.jitter))
    refines = not exact_search and task.search.moves(searched)
    if refines and len(task.rows) > SEARCH_TERMS:
        searched = refined(searched, neighbors.fitting, None)
    whole = whole._replace(kernel=searched.kernel, data=whole.data.with_jitter(best.jitter))
    method: Method = EXACT if exact_search else neighbors
    cell = None
    if automatic_among is not None:
        method, cell = automatic_method(
            whole, task._replace(model=searched), neighbors, automatic_among
        )
    if refines and method == EXACT:
        finer = refined(searched, max(neighbors.fitting, _WIDE), _WIDE_TERMS)
        whole = whole._replace(kernel=finer.kernel)
    condition = (
        partial(method.condition, cell=cell) if isinstance(method, Cells) else method.condition
    )
    choice = Choice(
        name=name,
        candidates=candidates,
        search_neighbors=None if exact_search else neighbors.fitting,
        rows=len(whole.data.y),
        copies=len(whole.data.y) - len(task.rows),
    )
    return choice, with_least_jitter(condition, whole)
