"""Predictions from models of resampled rows."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from scipy.special import ndtr, ndtri
from sklearn.utils import check_random_state, check_scalar

from krigo._analysis.view import require_process
from krigo._base.memory import require_memory
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Rows, Seed
from krigo._estimators.methods import by_target
from krigo._model.data import Model
from krigo._model.jitter import with_least_jitter
from krigo._model.replicates import originals, sites
from krigo._process.exact import EXACT_SEARCH_ROWS
from krigo._process.mixture import Mixture
from krigo._process.process import Method, Process
from krigo._search.refit import Refit

_BATCH = 50  # resamples in a task
_SCORES = np.linspace(-4, 4, 17)  # normal ones, in which a quantile is nearly linear


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The result of `bootstrap`.

    Attributes
    ----------
    predictions : ndarray of shape (n_resamples, m) or (n_resamples, m, targets)
        The means of the resamples.

    Examples
    --------
    >>> krigo.bootstrap(krigo.Kriging().fit(X, y), X[:3], 50).predictions.shape
    (50, 3)
    """

    predictions: Floats
    _quantiles: Floats = field(repr=False)  # of the fitted model's function, at _SCORES

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the ends of an interval for the function.

        It holds the central percentile interval of the resamples, and the model's own interval.
        Resamples alone miss the bias of smoothing, and all agree where there are no data.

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
        levels = np.array([1 - level, 1 + level]) / 2
        (lower, upper), own = (
            np.quantile(self.predictions, levels, axis=0),
            make_interp_spline(_SCORES, self._quantiles, k=1, axis=1)(ndtri(levels)),
        )
        return np.minimum(lower, own[:, 0]), np.maximum(upper, own[:, 1])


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

    The kernel's form and the scaling stay as fitted. The automatic model's members share the
    resamples by their weights.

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
    check_scalar(n_resamples, "n_resamples", (int, np.integer), min_val=1)
    fitted, queries = require_process(model)._model_and_queries(X)
    size = 2 * (n_resamples + len(_SCORES)) * len(queries) * fitted.targets
    require_memory(size, "Holding these predictions", "Ask for fewer resamples or rows.")
    seed = int(check_random_state(random_state).randint(2**31)) << 32

    def resample(process: Process, first: int, end: int) -> Floats:
        seeds = range(seed + first, seed + end)
        means = map_tasks(
            _Resampler(process.model, process.method, queries, refit),
            [seeds[i : i + _BATCH] for i in range(0, len(seeds), _BATCH)],
            n_jobs=n_jobs,
            side_by_side=process.rows <= EXACT_SEARCH_ROWS and process.model.kernel.native,
            label=f"Resampling, {_BATCH} at a time" if verbose else None,
        )
        return np.concatenate(means)

    def of_mixture(mixture: Mixture) -> Floats:
        ends = np.rint(n_resamples * np.cumsum([0, *(each.weight for each in mixture.components)]))
        means = [
            mixture.means_given(each, queries, resample(each.process, first, end)[..., 0])
            for each, (first, end) in zip(mixture.components, pairwise(map(int, ends)), strict=True)
            if first < end
        ]
        order = np.random.default_rng(seed).permutation(n_resamples)
        return np.concatenate(means)[order, :, None]

    parts = [
        of_mixture(each) if isinstance(each, Mixture) else resample(each, 0, n_resamples)
        for each in fitted.by_target()
    ]
    quantiles = by_target(fitted.quantiles(queries, ndtr(_SCORES), noisy=False))
    return Bootstrap(by_target(np.concatenate(parts, axis=-1)), quantiles)


class _Resampler:
    """A row drawn c times is one row with 1 / c of its noise: the same model, at a quarter of the
    cost. Hyperparameters see each distinct row once, since copies would drive the noise to zero.

    It holds no factor, so it is cheap to send to a worker.
    """

    def __init__(self, model: Model, method: Method, queries: Rows, refit: bool) -> None:
        self._model, self._method, self._queries = model, method, queries
        self._refit = Refit(model, method) if refit and len(model.kernel.source.theta) > 0 else None
        if self._refit:
            self._originals = originals(model.data, sites(model.data.X))

    def __call__(self, seeds: range) -> Floats:
        """A resample for each seed. The predictions have the shape (seeds, rows, targets)."""
        if self._refit is None:
            return self._predict(self._model, seeds)
        kernel, data, _, _ = self._model
        drawn = np.isfinite(data.noise.resampled(kernel, data.X, seeds))
        models = (self._refit(np.unique(self._originals[each])) for each in drawn)
        return np.concatenate(
            [self._predict(model, seeds[k : k + 1]) for k, model in enumerate(models)]
        )

    def _predict(self, model: Model, seeds: range) -> Floats:
        def attempt(jittered: Model) -> Floats:
            noises = jittered.data.noise.resampled(model.kernel, model.data.X, seeds)
            return self._method.subset_means(model, noises, self._queries)

        return with_least_jitter(attempt, model)
