"""The rows to run next."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.utils import _safe_indexing, check_scalar

from krigo._analysis.acquisition import Acquisition, most_telling, typical_noise
from krigo._analysis.domain import Domain, as_table, sobol_points
from krigo._analysis.view import View
from krigo._base.blas import serial_blas
from krigo._base.data import first_equal_rows
from krigo._base.typing import Floats, Indices, Seed
from krigo._base.validation import as_threshold, generator
from krigo._process.component import Tails
from krigo._process.mixture import Mixture, mixtures
from krigo._process.protocol import LATENT, MEAN_ONLY

_SIGNS = {"minimize": -1, "maximize": 1, "contour": 0, "explore": 0}
_MOST_ROWS, _COMPONENTS = 500, 6
_POOL, _LOCAL, _STEPS, _NEWTON_STEPS = 1024, 256, 40, 8
_STARTS = 8, 2  # from an even pool, and from near the best rows or the contour
_SAME = 1e-5  # of an input's range
_BOLDNESS = 0.5  # the share of the spread that counts in a noise-free search
_QUIET = 1e-3  # of the response's variance: with less noise, a second run tells nothing


def suggest(
    model: Any,
    bounds: Any = None,
    n: int = 1,
    *,
    goal: str = "minimize",
    threshold: float | None = None,
    candidates: ArrayLike | None = None,
    random_state: Seed = 0,
) -> Any:
    """The next run, or a batch of runs that complement each other.

    A training row is suggested again only if the model has noise and no input is continuous, or
    there are `candidates`.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo, of one target
    bounds : a sequence with an entry for each input, or a dict of some by name, optional
        An entry is a pair (low, high), one value to hold, or for a category a list of levels. The
        default is the training range or levels.
    n : int, default=1
        At most 500.
    goal : "minimize", "maximize", "explore" or "contour", default="minimize"
        The first two go by expected improvement. "explore" takes the most from the function's
        variance over the bounds, and "contour" finds where it crosses the `threshold`.
    threshold : float, optional
        Of "contour" alone.
    candidates : array-like of shape (m, d), optional
        The rows to choose among, in place of bounds.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    ndarray or data frame of shape (n, d)
        Rows of `candidates`, or else the kind of table that the model was fitted on.

    Examples
    --------
    >>> krigo.suggest(krigo.Kriging().fit(X, y), [(0, 1), (0, 1)], n=3).shape
    (3, 2)
    """
    view, rng = View(model, 0), generator(random_state)
    check_scalar(n, "n", (int, np.integer), min_val=1, max_val=_MOST_ROWS)
    if not isinstance(goal, str) or goal not in _SIGNS:
        raise ValueError(f"goal must be one of {[*_SIGNS]}, got {goal!r}.")
    if (goal == "contour") != (threshold is not None):
        raise ValueError('goal="contour" needs a threshold, and no other goal takes one.')
    if view.model.targets > 1:
        raise ValueError(f"suggest needs a model of one target, not {view.model.targets}.")
    if bounds is not None and candidates is not None:
        raise ValueError("Give bounds or candidates, not both.")
    level = 0.0 if threshold is None else float(as_threshold(threshold, 1)[0])
    if not np.isfinite(level):
        raise ValueError(f"threshold must be finite, got {threshold!r}.")
    planner = _Planner(view, Domain(view, bounds, "bounds", False), goal, level, rng)
    if candidates is None:
        return as_table(view, planner.within_bounds(n))
    chosen = planner.among(view.from_points(model._model_and_queries(candidates)[1]), n)
    if isinstance(candidates, list | tuple) or np.ndim(candidates) == 1:
        candidates = np.array(candidates, None if view.columns.is_plain else object, ndmin=2)
    return _safe_indexing(candidates, chosen)


def _exhausted(n: int, left: int) -> ValueError:
    return ValueError(f"n is {n}, but only {left} different rows are left to run.")


def _thinned(mixture: Mixture, rng: np.random.Generator) -> Mixture:
    """A systematic sample of the components, if there are many."""
    if len(components := mixture.components) <= _COMPONENTS:
        return mixture
    ends = np.cumsum([each.weight for each in components])[:-1]
    picks = np.searchsorted(ends, (np.arange(_COMPONENTS) + rng.random()) / _COMPONENTS)
    counts = Counter(picks.tolist()).items()
    return mixture.of([components[k]._replace(weight=count / _COMPONENTS) for k, count in counts])


def _has_noise(mixture: Mixture) -> bool:
    """A response that came twice alike has none, whatever the kernel makes of it."""
    process = mixture.components[0].process
    has_copies = np.any(mixture.originals != np.arange(mixture.rows))
    return bool(typical_noise(process) > _QUIET * np.var(process.model.data.y) and not has_copies)


class _Planner:
    def __init__(
        self, view: View, domain: Domain, goal: str, level: float, rng: np.random.Generator
    ) -> None:
        self._view, self._domain, self._rng = view, domain, rng
        self._goal, self._level, self._points = goal, level, view.columns.points
        self._mixture = _thinned(mixtures(view.model)[0], rng)
        self._noisy = _has_noise(self._mixture)
        # Without noise, a mixture's spread and its rare wide errors would outweigh any improvement
        # near the best rows, and a search would end before it had closed in on them.
        if _SIGNS[goal] and isinstance(view.model, Mixture) and not self._noisy:
            core = Tails(_BOLDNESS * min(self._mixture.tails.core, 1))
            self._mixture = self._mixture.of(self._mixture.components, core)
        spans = np.where(domain.high > domain.low, domain.high - domain.low, abs(domain.low) + 1)
        self._steps = np.where(np.isin(range(domain.width), [*domain.levels]), 0.5, _SAME * spans)
        self._runs = KDTree(view.X / self._steps)

    def _is_new(self, rows: Floats) -> Any:
        return np.isinf(self._runs.query(rows / self._steps, p=np.inf, distance_upper_bound=1)[0])

    def _acquisition(self, known: Floats) -> Acquisition:
        aim = _SIGNS[self._goal], self._level
        return Acquisition(self._mixture, *aim, self._points(known), self._noisy)

    def among(self, rows: Floats, n: int, may_repeat: bool = True) -> Indices:
        """The positions of the best rows."""
        allowed = first_equal_rows(rows) == np.arange(len(rows))
        if not (may_repeat and self._noisy):
            allowed &= self._is_new(rows)
        if allowed.sum() < n:
            raise _exhausted(n, int(allowed.sum()))
        if self._goal == "explore":
            return self._exploring(rows, allowed, n)
        worth, points, chosen = self._acquisition(self._view.X), self._points(rows), list[int]()
        while len(chosen) < n:
            if chosen:
                worth.take_as_run(points[chosen[-1:]])
            chosen.append(int(np.where(allowed, worth(points)[0], -np.inf).argmax()))
            allowed[chosen] = False
        return np.array(chosen)

    def _exploring(self, rows: Floats, allowed: Any, n: int) -> Indices:
        """The most uncertain rows compete, and a sample stands for them all."""
        std = self._view.moments(rows, LATENT)[1]
        ranked = np.argsort(np.where(allowed, -std, 1), kind="stable")[: _POOL // 2]
        own = np.union1d(ranked, sample := self._rng.permutation(len(rows))[:_POOL])
        spread = np.isin(own, sample).astype(np.float64)
        return own[most_telling(self._mixture, self._points(rows[own]), allowed[own], spread, n)]

    def within_bounds(self, n: int) -> Floats:
        domain, X = self._domain, self._view.X
        pool = sobol_points(_POOL, domain.width, self._rng)
        is_discrete = not domain.is_continuous.any()
        if self._goal == "explore":
            return domain.rows(pool)[self.among(domain.rows(pool), n, may_repeat=is_discrete)]
        known = X[inside] if (inside := domain.holds(X)).any() else domain.rows(pool)
        closer = self._near_the_best(known) if _SIGNS[self._goal] else self._on_the_contour(pool)
        worth, pools = self._acquisition(known), (pool, closer)
        may_repeat, chosen = is_discrete and self._noisy, np.empty((0, domain.width))
        while len(chosen) < n:
            if len(chosen):
                worth.take_as_run(self._points(chosen[-1:]))
            rows, values = self._searched(worth, pools)
            if len(chosen):
                values = values + self._crowding(rows, chosen)
            allowed = ~np.all(abs(rows[:, None] - chosen) < self._steps, axis=2).any(axis=1)
            if not (allowed := allowed & (may_repeat | self._is_new(rows))).any():
                raise _exhausted(n, len(chosen))
            chosen = np.vstack([chosen, rows[np.where(allowed, values, -np.inf).argmax()]])
        return chosen

    def _crowding(self, rows: Floats, chosen: Floats) -> Floats:
        """The log of the share of the std that is left beside the chosen rows, by distance alone.

        A std that is down to rounding no longer falls when a row is taken as run."""
        rows, chosen, runs = map(self._domain.unit, (rows, chosen, self._view.X))
        reaches = cdist(chosen, runs).min(axis=1) + _SAME
        return np.asarray(np.log((cdist(rows, chosen) / reaches).clip(_SAME, 1)).sum(axis=1))

    def _searched(self, worth: Acquisition, pools: Sequence[Floats]) -> tuple[Floats, Floats]:
        """All the rows that were tried, and their worth."""
        domain, tried, values = self._domain, list[Floats](), list[Floats]()

        def best(unit: Floats, count: int) -> Floats:
            tried.append(domain.rows(unit))
            values.append(worth(self._points(tried[-1]))[0])
            return unit[np.argsort(-values[-1], kind="stable")[:count]]

        starts = np.vstack([*map(best, pools, _STARTS, strict=True)])
        for j in [*domain.levels] * 2:  # each category in turn, while the other inputs stay
            count = len(domain.levels[j])
            options = np.repeat(starts, count, axis=0)
            options[:, j] = np.tile((np.arange(count) + 0.5) / count, len(starts))
            best(options, 0)
            starts[:, j] = (values[-1].reshape(-1, count).argmax(axis=1) + 0.5) / count
        if domain.is_continuous.any():
            best(self._climbed(worth, starts), 0)
        return np.vstack(tried), np.concatenate(values)

    def _near_the_best(self, known: Floats) -> Floats:
        """Late in a search, the peak of the improvement is too narrow for an even pool to hit."""
        best = known[np.argsort(-_SIGNS[self._goal] * self._view.mean(known))[:4]]
        unit = np.resize(self._domain.unit(best), (_LOCAL, self._domain.width))
        steps = np.geomspace(1e-3, 0.3, _LOCAL)[:, None] * self._rng.standard_normal(unit.shape)
        return np.asarray((unit + steps).clip(0, 1))

    def _on_the_contour(self, pool: Floats) -> Floats:
        """Newton's steps, since an accurate model is in doubt only within a hair of the contour."""
        unit = pool[:_LOCAL].copy()
        for _ in range(_NEWTON_STEPS):
            points = self._points(rows := self._domain.rows(unit))
            slopes = self._free_slopes(
                points, self._view.model.gradient(points, MEAN_ONLY)[0][..., 0]
            )
            gaps = self._level - self._view.mean(rows)
            # Damped so that no step is longer than a quarter of the range.
            sizes = np.hypot.reduce([*slopes.T, 2 * gaps])[:, None] + 1e-300
            unit[:, self._domain.is_continuous] += slopes / sizes * (gaps[:, None] / sizes)
            unit = unit.clip(0, 1)
        return unit

    def _free_slopes(self, points: Floats, slopes: Floats) -> Floats:
        """Along the continuous inputs, each scaled to a range of one."""
        domain, globe = self._domain, self._view.columns.globe
        slopes = globe.slopes(points, slopes[..., None])[..., 0] if globe else slopes
        return np.asarray(slopes * (domain.high - domain.low))[:, domain.is_continuous]

    def _climbed(self, worth: Acquisition, starts: Floats) -> Floats:
        """All in one search, since a call for ten rows costs as much as one for one."""
        domain, free, unit = self._domain, self._domain.is_continuous, starts.copy()

        def loss(x: Floats) -> tuple[float, Floats]:
            unit[:, free] = x.reshape(len(unit), -1)
            values, slopes = worth(points := self._points(domain.rows(unit)), with_slopes=True)
            slopes = self._free_slopes(points, slopes)
            # Far below its peak the worth falls as a square. Its asinh keeps such a start from
            # setting the steps of all the others.
            drops = values - top
            return -np.arcsinh(drops).sum(), -np.ravel(slopes / np.hypot(1, drops)[:, None])

        top = worth(self._points(domain.rows(starts)))[0].max()
        options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-4}
        with serial_blas():
            found = minimize(
                loss, starts[:, free].ravel(), jac=True, bounds=Bounds(0, 1), options=options
            )
        unit[:, free] = found.x.reshape(len(unit), -1)
        return unit
