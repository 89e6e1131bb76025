"""Fitting one kernel to one target: the search for hyperparameters, and the leave-out score."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from krigo import _core
from krigo._covariance import white_variance
from krigo._data import Data, Units
from krigo._exact import ExactProcess
from krigo._jitter import with_least_jitter
from krigo._likelihood import likelihood
from krigo._neighbors import NeighborProcess, Neighbors, conditioning_sets, metric
from krigo._results import Candidate
from krigo._starts import Landscape
from krigo._typing import Floats, Indices
from krigo.kernels import Kernel

TOLERANCE = 2e-3  # log likelihood that a converged search may leave unclaimed
_MARGIN = 3.0  # how far behind the best a start may look and still go on
_SEARCH_ROWS = 600  # the most on which all the starts are tried
SEARCH_TERMS = 30_000  # of Vecchia's likelihood, while candidates are compared
_SCORED_ROWS = 20_000  # of a nearest-neighbour leave-out score


@dataclass(frozen=True, kw_only=True)
class Task:
    """One kernel to fit. `data` holds the training rows `rows`: all but the mere copies."""

    kernel: Kernel
    data: Data
    rows: Indices
    groups: Indices  # rows with the same inputs share a label
    blocks: Indices | None  # labels of compact blocks of rows, if the inputs have gaps
    starts: int  # zero keeps the kernel's hyperparameters
    trust_own: bool  # whether those are more than placeholders
    neighbors: Neighbors | None  # None: exact
    seed: int

    def is_search(self) -> bool:
        return self.starts > 0 and len(self.kernel.theta) > 0

    def shuffled_rows(self) -> Indices:
        return np.random.default_rng(self.seed).permutation(len(self.data.y))


def fit_candidate(task: Task) -> Candidate:
    data = task.data
    searching = task.is_search()
    # Without any noise, a search would climb to where K barely factorises and means nothing.
    bare = searching and not np.all(data.noise + white_variance(task.kernel, data.X[:1]) > 0)

    def attempt(jittered: Data) -> Candidate:
        return _score(
            task, _search(task, jittered) if searching else deepcopy(task.kernel), jittered
        )

    least = 1e-10 * (float(np.var(data.y)) or 1.0) if bare else 0.0
    candidate, jitter = with_least_jitter(attempt, task.kernel, data, least)
    return replace(candidate, jitter=jitter)


def climb(
    kernel: Kernel,
    data: Data,
    starts: Floats,
    bounds: Floats,
    sets: Indices | None = None,
    tolerance: float = TOLERANCE,
) -> list[tuple[Floats, float]]:
    """The distinct optima reached from `starts`, with their likelihoods, the best first."""
    runs = likelihood(kernel, data, sets).maximize(starts, bounds, tolerance, _MARGIN)
    optima: list[tuple[Floats, float]] = []
    for theta, value, _, dropped in sorted(runs, key=lambda run: -run[1]):
        if np.isfinite(value) and (not optima or (not dropped and value < optima[-1][1] - 0.5)):
            optima.append((theta, value))
    if not optima:
        raise _core.NotPositiveDefinite
    return optima


def _ladder(task: Task) -> list[int]:
    """Sizes of the subsets that are fitted in turn, before the last fit on all rows."""
    n = len(task.data.y)
    if task.starts == 1 and task.trust_own:
        return []
    if task.neighbors is not None:
        return [min(n, _SEARCH_ROWS)]
    largest = _SEARCH_ROWS if task.starts > 1 else _SEARCH_ROWS // 2
    sizes = [n]
    while sizes[-1] > largest:
        sizes.append(max(sizes[-1] // 3, largest * 2 // 3))
    return sizes[:0:-1]


def _search(task: Task, data: Data) -> Kernel:
    kernel, landscape = deepcopy(task.kernel), Landscape(task.kernel, data)
    rows, sizes = task.shuffled_rows(), [*_ladder(task), len(data.y)]
    starts = landscape.starts(
        task.starts, sizes[0], np.random.default_rng(task.seed), task.trust_own
    )
    first = starts[0]
    for size, following in pairwise(sizes):
        optima = climb(kernel, data.take(rows[:size]), starts, landscape.bounds, tolerance=0.05)
        best = [theta for theta, value in optima[:2] if value > optima[0][1] - 10]
        # A subset can miss short-range structure altogether, so fresh starts go along.
        fresh = landscape.short(following), first
        starts = np.vstack([landscape.revived(np.array(best)), *fresh])[: task.starts]
    if task.neighbors is None:
        kernel.theta = climb(kernel, data, starts, landscape.bounds)[0][0]
        return kernel
    kernel.theta = starts[0]
    return _search_with_neighbors(kernel, data, starts, landscape.bounds, task.neighbors)


def _search_with_neighbors(
    kernel: Kernel, data: Data, starts: Floats, bounds: Floats, neighbors: Neighbors
) -> Kernel:
    """The neighbours depend on the length scales, so the two are found in turn."""
    for _ in range(3):
        before = metric(kernel, data.X)
        sets = conditioning_sets(kernel, data.X, neighbors.fitting, SEARCH_TERMS)
        tolerance = max(TOLERANCE, 2e-6 * len(sets))
        kernel.theta = climb(kernel, data, starts, bounds, sets, tolerance)[0][0]
        starts = kernel.theta[None]
        if _has_same_shape(before, metric(kernel, data.X), np.ptp(data.X, axis=0)):
            break
    return kernel


def _has_same_shape(before: Floats, after: Floats, extent: Floats) -> bool:
    """Whether two metrics differ by little more than a common factor."""
    old, new = (each / (each.max() or 1.0) + 0.02 for each in (extent / before, extent / after))
    return bool(np.ptp(np.log(old / new)) < np.log(1.5))


def refined(kernel: Kernel, task: Task, jitter: float, neighbors: int, terms: int | None) -> Kernel:
    """The winner of a search, taken to the optimum of a finer Vecchia likelihood."""
    if not task.is_search():
        return kernel
    data = task.data._replace(noise=task.data.noise + jitter)
    sets, bounds = (
        conditioning_sets(kernel, data.X, neighbors, terms),
        Landscape(kernel, data).bounds,
    )
    try:
        return kernel.clone_with_theta(
            climb(kernel, data, kernel.theta[None], bounds, sets, 0.5)[0][0]
        )
    except _core.NotPositiveDefinite:  # larger systems are nearer to singular
        return kernel


def _score(task: Task, kernel: Kernel, data: Data) -> Candidate:
    process: ExactProcess | NeighborProcess
    rows, gap_score = np.arange(len(data.y)), None
    if task.neighbors is None:
        process = ExactProcess.fit(kernel, data, Units())
        value = process.log_likelihood
        errors, variances = process.leave_out(task.groups)
    else:
        sets = conditioning_sets(kernel, data.X, task.neighbors.fitting, SEARCH_TERMS)
        process = NeighborProcess.fit(kernel, data, Units(), task.neighbors, sets)
        value = process.log_likelihood * len(data.y) / len(sets)
        rows = np.sort(task.shuffled_rows()[:_SCORED_ROWS])
        errors, variances = process.leave_out(task.groups, rows)
        if task.blocks is not None:
            gap_score = _relative_error(
                process.leave_out(task.blocks, rows)[0][:, 0], data.take(rows)
            )
    known = ~np.isnan(variances)
    if not known.any():
        return Candidate(kernel, value)
    errors, rows = errors[known, 0], rows[known]
    residuals = np.abs(errors) / np.sqrt(np.maximum(variances[known], 1e-300))
    return Candidate(
        kernel,
        value,
        loo_score=_relative_error(errors, data.take(rows)),
        gap_score=gap_score,
        coverage=float(np.mean(residuals <= 1.96)),
        worst_residual=float(residuals.max()),
        worst_row=int(task.rows[rows[residuals.argmax()]]),
    )


def _relative_error(errors: Floats, data: Data) -> float:
    """Mean squared error over the variance of y. Rows known to be noisier count for less."""
    weights = 1 / (data.noise + np.median(errors**2) + 1e-200)
    weights /= weights.sum()
    variance = weights @ (data.y - weights @ data.y) ** 2
    return float(weights @ errors**2 / (variance if np.ptp(data.y) > 0 else 1.0))
