"""Predictions from models of resampled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar

from krigo._base.memory import require_memory
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Indices, Rows, Seed
from krigo._estimators.methods import GaussianProcessMethods, by_target
from krigo._model.data import Model
from krigo._model.jitter import with_least_jitter
from krigo._model.replicates import originals, sites
from krigo._process.exact import EXACT_SEARCH_ROWS
from krigo._process.process import Method
from krigo._search.climb import climb

_BATCH = 25  # resamples in a task; fixed, so that the result does not depend on the workers


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The result of `bootstrap`.

    Attributes
    ----------
    predictions : ndarray of shape (n_resamples, m) or (n_resamples, m, targets)

    Examples
    --------
    >>> krigo.bootstrap(krigo.Kriging().fit(X, y), X[:3], 50).predictions.shape
    (50, 3)
    """

    predictions: Floats

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the ends of the central percentile interval for the function.

        Parameters
        ----------
        level : float, default=0.95
            Between 0 and 1.

        Returns
        -------
        lower, upper : ndarray of shape (m,) or (m, targets)

        Examples
        --------
        >>> lower, upper = krigo.bootstrap(krigo.Kriging().fit(X, y), X[:3], 50).interval(0.9)
        """
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, got {level!r}.")
        lower, upper = np.quantile(self.predictions, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return lower, upper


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
    """Predict X from resamples, with replacement, of a fitted model's rows.

    The kernel's form and the scaling stay as fitted.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    X : array-like of shape (m, d)
    n_resamples : int, default=1000
    refit : bool, default=False
        Whether the hyperparameters are estimated again on each resample, which brings their
        uncertainty into the interval.
    n_jobs : int, optional
        joblib workers, for a cluster. The core's threads need no setting.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> result = krigo.bootstrap(krigo.Kriging().fit(X, y), [[0.2, 0.7]], 200, random_state=0)
    >>> lower, upper = result.interval(0.95)
    """
    if not isinstance(model, GaussianProcessMethods):
        raise TypeError(f"model must be a Gaussian process estimator of krigo, got {type(model)}.")
    check_scalar(n_resamples, "n_resamples", (int, np.integer), min_val=1)
    fitted, queries = model._model_and_queries(X)
    size = 2 * n_resamples * len(queries) * fitted.targets
    require_memory(size, "Holding these predictions", "Ask for fewer resamples or rows.")
    seed = int(check_random_state(random_state).randint(2**31))
    batches = [
        (seed, first, min(_BATCH, n_resamples - first)) for first in range(0, n_resamples, _BATCH)
    ]
    parts = [
        map_tasks(
            _Resampler(process.model, process.method, queries, refit),
            batches,
            n_jobs=n_jobs,
            side_by_side=process.rows <= EXACT_SEARCH_ROWS and process.model.kernel.native,
            label=f"Resampling, {_BATCH} at a time" if verbose else None,
        )
        for process in fitted.processes()
    ]
    return Bootstrap(by_target(np.concatenate([*map(np.concatenate, parts)], axis=-1)))


class _Resampler:
    """A row drawn c times is one row with 1 / c of its noise: the same model, at a quarter of the
    cost. Hyperparameters see each distinct row once, since copies would drive the noise to zero.

    It holds no factor, so it is cheap to send to a worker.
    """

    def __init__(self, model: Model, method: Method, queries: Rows, refit: bool) -> None:
        self._model, self._method, self._queries = model, method, queries
        self._start = model.kernel.source.theta[None] if refit else np.empty((1, 0))
        if self._start.size > 0:
            self._bounds = model.kernel.source.bounds
            self._originals = originals(model.data, sites(model.data.X))

    def __call__(self, batch: tuple[int, int, int]) -> Floats:
        """Predictions of shape (resamples, rows, targets)."""
        seed, first, count = batch
        n = len(self._model.data.X)
        draws = np.random.default_rng([seed, first]).integers(n, size=(count, n))
        counts = np.array([np.bincount(rows, minlength=n) for rows in draws])
        if self._start.size == 0:
            return self._predict(self._model, counts)
        return np.concatenate([self._predict(self._refit(each), each[None]) for each in counts])

    def _refit(self, counts: Indices) -> Model:
        model = self._model
        distinct = model._replace(data=model.data.take(np.unique(self._originals[counts > 0])))
        sets = self._method.conditioning_sets(model.kernel, distinct.data.X)
        return model.with_theta(climb(distinct, self._start, self._bounds, sets, 0.01)[0].theta)

    def _predict(self, model: Model, counts: Indices) -> Floats:
        def attempt(jittered: Model) -> Floats:
            shared = jittered.data.noise.averaged(counts, model.kernel, model.data.X)
            return self._method.subset_means(model, shared.known, self._queries)

        return with_least_jitter(attempt, model)
