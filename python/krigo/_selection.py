"""From the fitted candidates of one target to its final model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from krigo._data import Data, Units, moments
from krigo._fitting import SEARCH_TERMS, Task, refined
from krigo._jitter import with_least_jitter
from krigo._method import Method, automatic_method
from krigo._neighbors import Neighbors
from krigo._process import Process
from krigo._replicates import first_equal_rows
from krigo._results import Candidate
from krigo._typing import Floats, Indices

_DECISIVE = 5.0  # a difference of log likelihood: odds of 150 to 1
_DECISIVE_PER_ROW = 0.1
_GAP_INPUTS = 4  # with more inputs, all of space is gaps
_BLOCKS = 128
# Few neighbours bias the hyperparameters of a smooth response, which an exact factor would show.
_WIDE, _WIDE_TERMS = 127, 10_000


@dataclass(frozen=True, kw_only=True)
class Choice:
    """One target's model, and how it came about."""

    process: Process
    method: Method
    name: str
    candidates: dict[str, Candidate]
    exact_search: bool
    jitter: float
    rows: int  # when it was fitted; `update` may have added more
    copies: int  # among those, which the search left out

    @property
    def method_name(self) -> str:
        if not self.method.exact:
            return "neighbors"
        return "exact" if self.exact_search and not self.method.merged else "hybrid"


def blocks_if_gaps(X: Floats) -> Indices | None:
    """Labels of compact blocks of rows, if the inputs have gaps much wider than their spacing.

    Predictions there reach farther than any leave-one-out does, and may favour another kernel.
    """
    rng, spread = np.random.default_rng(0), moments(X)[1]
    if not 0 < np.count_nonzero(spread) <= _GAP_INPUTS or len(X) < 8 * _BLOCKS:
        return None
    points = X[:, spread > 0] / spread[spread > 0]
    distinct, labels = np.unique(first_equal_rows(points), return_inverse=True)
    tree = KDTree(points[distinct])
    start, end = tree.data[rng.integers(tree.n, size=(2, 2000))]
    spacing, gaps = tree.query(start, 2)[0][:, 1], tree.query((start + end) / 2)[0]
    if tree.n < 8 * _BLOCKS or np.mean(gaps**2) < 4 * np.mean(spacing**2):
        return None
    return np.asarray(np.argsort(tree.indices)[labels] * _BLOCKS // tree.n)


def second_chances(candidates: dict[str, Candidate], plan: dict[str, Task]) -> dict[str, Task]:
    """For kernels of one layout: those far behind may be stuck, so they start from the best."""
    best = min(candidates.values(), key=lambda each: np.nan_to_num(each.loo_score, nan=np.inf))
    theta = best.kernel.theta
    return {
        name: replace(task, kernel=task.kernel.clone_with_theta(theta), starts=1, trust_own=True)
        for name, task in plan.items()
        if task.starts > 1 and candidates[name].loo_score > 1.5 * best.loo_score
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
    data: Data,
    units: Units,
    neighbors: Neighbors,
    automatic: bool,
) -> Choice:
    """Condition the best candidate on all of `data`."""
    task = next(iter(plan.values()))
    exact_search = task.neighbors is None
    name = _winner(candidates, len(task.rows), exact_search)
    best, task = candidates[name], plan[name]
    kernel, method = best.kernel, Method(exact_search, neighbors)
    if automatic:
        method = automatic_method(kernel, task, data, neighbors)
    if not exact_search and method.exact and not method.merged:
        kernel = refined(kernel, task, best.jitter, max(neighbors.fitting, _WIDE), _WIDE_TERMS)
    elif not exact_search and len(task.rows) > SEARCH_TERMS:
        kernel = refined(kernel, task, best.jitter, neighbors.fitting, None)
    process, jitter = with_least_jitter(
        lambda jittered: method.condition(kernel, jittered, units), kernel, data, best.jitter
    )
    return Choice(
        process=process,
        method=method,
        name=name,
        candidates=candidates,
        exact_search=exact_search,
        jitter=jitter,
        rows=len(data.y),
        copies=len(data.y) - len(task.rows),
    )
