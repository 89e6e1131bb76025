"""From the fitted candidates of one target to its final model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from krigo._data import Data, Units, first_equal_rows, moments
from krigo._exact import ExactProcess
from krigo._fitting import SEARCH_TERMS, Task, refined
from krigo._jitter import with_least_jitter
from krigo._neighbors import MAX_NEIGHBORS, NeighborProcess, Neighbors
from krigo._process import Process
from krigo._results import Candidate
from krigo._runtime import usable_memory
from krigo._typing import Floats, Indices
from krigo.kernels import Kernel

EXACT_ROWS = 2_000  # "auto" fits exactly up to here
_CHEAP_FACTOR_ROWS = 10_000  # and ends with one exact factorisation up to here
_FACTOR_ROWS = 30_000  # or up to here, if neighbours are seen to fall short
_DECISIVE = 5.0  # a difference of log likelihood: odds of 150 to 1
_GAP_INPUTS = 4  # with more inputs, all of space is gaps
_BLOCKS = 128
# Few neighbours bias the hyperparameters of a smooth response, which an exact factor would show.
_WIDE, _WIDE_TERMS = 127, 10_000


@dataclass(frozen=True)
class Choice:
    """One target's model, and how it came about."""

    process: Process
    name: str
    candidates: dict[str, Candidate]
    method: str
    jitter: float
    copies: int  # exact copies of rows, which the search left out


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


def _winner(candidates: dict[str, Candidate], exact: bool) -> str:
    """The lowest leave-out score; with gaps, the lowest product of both scores.

    A few rows can decide a score in favour of a kernel that is too smooth, so a candidate does
    not compete if it is far less likely than an earlier, rougher one. Vecchia's likelihoods have
    different neighbours, and cannot be compared so finely.
    """
    scores, likeliest = {}, -np.inf
    for name, each in candidates.items():
        if not (exact and each.log_likelihood < likeliest - _DECISIVE):
            scores[name] = np.nan_to_num(each.loo_score * (each.gap_score or 1.0), nan=np.inf)
        likeliest = max(likeliest, each.log_likelihood)
    return min(scores, key=scores.__getitem__)


def choose(
    candidates: dict[str, Candidate],
    plan: dict[str, Task],
    data: Data,
    units: Units,
    automatic: bool,
) -> Choice:
    """Condition the best candidate on all of `data`."""
    name = _winner(candidates, exact=all(task.neighbors is None for task in plan.values()))
    best, task = candidates[name], plan[name]
    kernel, neighbors, method = best.kernel, task.neighbors, "exact"
    if neighbors is not None and automatic and _deserves_factor(best, task, neighbors, len(data.y)):
        kernel = refined(kernel, task, best.jitter, max(neighbors.fitting, _WIDE), _WIDE_TERMS)
        neighbors, method = None, "hybrid"
    elif neighbors is not None:
        method = "neighbors"
        if len(task.data.y) > SEARCH_TERMS:
            kernel = refined(kernel, task, best.jitter, neighbors.fitting, None)

    def condition(jittered: Data) -> Process:
        return conditioned(kernel, jittered, units, neighbors)

    process, jitter = with_least_jitter(condition, kernel, data, best.jitter)
    return Choice(process, name, candidates, method, jitter, len(data.y) - len(task.data.y))


def conditioned(kernel: Kernel, data: Data, units: Units, neighbors: Neighbors | None) -> Process:
    if neighbors is None:
        return ExactProcess.fit(kernel, data, units)
    return NeighborProcess.fit(kernel, data, units, neighbors)


def _deserves_factor(best: Candidate, task: Task, neighbors: Neighbors, rows: int) -> bool:
    """Whether the factor is cheap, or else fits and thrice the neighbours cut the error by 0.5%."""
    if rows > _FACTOR_ROWS or 8 * rows**2 > usable_memory():
        return False
    if rows <= _CHEAP_FACTOR_ROWS:
        return True
    process, _ = with_least_jitter(
        lambda data: NeighborProcess.fit(best.kernel, data, Units(), neighbors),
        best.kernel,
        task.data,
        best.jitter,
    )
    wider = replace(
        process,
        neighbors=neighbors._replace(predicting=min(3 * neighbors.predicting, MAX_NEIGHBORS)),
    )
    sample = task.shuffled_rows()[:4000]
    narrow, wide = (
        np.mean(each.leave_out(task.groups, sample)[0] ** 2) for each in (process, wider)
    )
    return bool(wide < 0.995 * narrow)
