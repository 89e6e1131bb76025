"""Predictions from models of resampled rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar

from krigo._covariance import white_variance
from krigo._data import Data
from krigo._estimator import GaussianProcessMethods, by_target
from krigo._fitting import climb
from krigo._jitter import with_least_jitter
from krigo._memory import require_memory
from krigo._method import EXACT_ROWS
from krigo._process import Process
from krigo._replicates import originals, sites
from krigo._results import Bootstrap
from krigo._runtime import map_tasks
from krigo._translate import describe
from krigo._typing import Floats, Indices, Rows, Seed
from krigo.kernels import Kernel

_BATCH = 25  # resamples in a task; fixed, so that the result does not depend on the workers


def bootstrap(
    model: Any,
    X: ArrayLike,
    n_resamples: int = 1000,
    *,
    refit: bool = False,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: bool = False,
) -> Bootstrap:
    """Predict X from `n_resamples` resamples, with replacement, of a fitted model's rows.

    The kernel's form and the scaling stay as fitted. So do the hyperparameters, unless `refit`
    estimates them again on each resample, which brings their uncertainty into the interval.
    """
    if not isinstance(model, GaussianProcessMethods):
        raise TypeError(f"model must be a Gaussian process estimator of krigo, got {type(model)}.")
    check_scalar(n_resamples, "n_resamples", (int, np.integer), min_val=1)
    processes, queries = model._processes(), model._queries(X)
    targets = sum(process.targets for process in processes)
    size = 2 * n_resamples * len(queries) * targets
    require_memory(size, "Holding these predictions", "Ask for fewer resamples or rows.")
    seed = int(check_random_state(random_state).randint(2**31))
    batches = [
        (seed, first, min(_BATCH, n_resamples - first)) for first in range(0, n_resamples, _BATCH)
    ]
    parts = [
        map_tasks(
            _Resampler(process, queries, refit),
            batches,
            n_jobs=n_jobs,
            side_by_side=len(process.data.y) <= EXACT_ROWS and bool(describe(process.kernel)),
            label=f"Resampling, {_BATCH} at a time" if verbose else None,
        )
        for process in processes
    ]
    return Bootstrap(by_target([np.concatenate(part) for part in parts]))


class _Resampler:
    """A row drawn c times is one row with 1 / c of its noise: the same model, at a quarter of the
    cost. Hyperparameters see each distinct row once, since copies would drive the noise to zero.
    """

    def __init__(self, process: Process, queries: Rows, refit: bool) -> None:
        self._process, self._queries = process, queries
        self._white = white_variance(process.kernel, process.data.X)
        self._start = process.kernel.theta[None] if refit else np.empty((1, 0))
        if self._start.size > 0:
            self._bounds, self._originals = (
                process.kernel.bounds,
                originals(process.data, sites(process.data.X)),
            )

    def __call__(self, batch: tuple[int, int, int]) -> Floats:
        """Predictions of shape (resamples, rows, targets)."""
        seed, first, count = batch
        n = len(self._white)
        draws = np.random.default_rng([seed, first]).integers(n, size=(count, n))
        counts = np.array([np.bincount(rows, minlength=n) for rows in draws])
        if self._start.size == 0:
            return self._predict(self._process.kernel, self._white, counts)
        return np.concatenate([self._refit_and_predict(each) for each in counts])

    def _refit_and_predict(self, counts: Indices) -> Floats:
        kernel, data = self._process.kernel, self._process.data
        distinct = data.take(np.unique(self._originals[counts > 0]))
        sets = self._process.conditioning_sets(distinct)
        theta = climb(kernel, distinct, self._start, self._bounds, sets, tolerance=0.01)[0][0]
        kernel = kernel.clone_with_theta(theta)
        return self._predict(kernel, white_variance(kernel, data.X), counts[None])

    def _predict(self, kernel: Kernel, white: Floats, counts: Indices) -> Floats:
        def attempt(data: Data) -> Floats:
            shared = (white + data.noise) / np.maximum(counts, 1) - white
            return self._process.means(kernel, np.where(counts > 0, shared, np.inf), self._queries)

        return with_least_jitter(attempt, kernel, self._process.data)[0]
