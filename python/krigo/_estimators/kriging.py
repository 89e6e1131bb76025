"""The automatic estimator."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import fields
from functools import partial
from html import escape
from numbers import Integral
from operator import add
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, _fit_context
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from krigo._auto import attributes, summary
from krigo._auto.attributes import Fitted, leading
from krigo._auto.choice import Choice
from krigo._auto.overview import overview
from krigo._auto.recipe import check_responses, fit_targets
from krigo._auto.settings import Settings
from krigo._auto.surprise import having_seen, is_contradicted
from krigo._base.columns import Columns, on_globe
from krigo._base.table import Table
from krigo._base.targets import target_names, target_position
from krigo._base.typing import Floats, Rows, Seed
from krigo._base.validation import known_noise, refuse_masked, validated_rows
from krigo._estimators.drafts import State, draft_of
from krigo._estimators.methods import GaussianProcessMethods
from krigo._model.trend import DEGREES
from krigo._process.approximate import MAX_NEIGHBORS
from krigo._process.protocol import Predictive
from krigo._process.targets import joined
from krigo.kernels import Kernel
from krigo.kernels._candidates import CANDIDATE_NAMES
from krigo.kernels._copies import copy_kernel
from krigo.kernels._read_as import as_given

_REPORTED = 3  # the most targets that each get a whole report


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


class Kriging(GaussianProcessMethods, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Finds a Gaussian process model by itself, or fits the kernels that it is given.

    By default it tries structures (additive parts, warped inputs, a transformed response, varying
    noise, gross errors and more), averages over their hyperparameters, and mixes them by how well
    they predict left-out rows. Given kernels, it is classical kriging: each at its likeliest
    hyperparameters, and of those the one with the lowest leave-one-out error.

    Parameters
    ----------
    kernel : "auto", a candidate's name, a kernel, or a dict of kernels, default="auto"
        The answers of "auto" may change between releases. The names are the keys of
        `build_kriging_candidate_kernels`. A kernel is used as given, in standardised units, but
        an input under a periodic kernel keeps its own.
    trend : "none", "constant", "linear" or "quadratic", default="constant"
        Estimated by generalised least squares. Its uncertainty is part of every spread.
    objective : "ml" or "reml", default="ml"
        Of classical kriging. The automatic model always uses the restricted likelihood.
    noise : "auto", "constant", "varying" or "none", default="auto"
        "varying" changes with the inputs. "none" interpolates a deterministic simulator. For a
        given kernel, "auto" leaves its noise as it is.
    target_transform : "auto", "none" or "log", default="auto"
        Results are in the units of y either way. For a given kernel, "auto" means "none".
    categorical_features : "from_dtype", None, or names, positions or a mask, default="from_dtype"
        The inputs whose values are levels without an order. By default, those that hold text or
        have a categorical type.
    lon_lat : pair of names or positions, optional
        Longitude and latitude in degrees. Distances are then taken on the globe.
    standardize : bool, default=True
        Whether X and y are scaled to zero mean and unit variance.
    optimize : bool, default=True
        False keeps the kernels' hyperparameters. Without either of these two, "auto" is classical
        kriging with the four candidates.
    n_starts : "auto" or int, default="auto"
        Starts of the search, for each kernel or for the automatic model's plain ones.
    method : "auto", "exact" or "neighbors", default="auto"
        "neighbors" approximates by inducing points and patches of nearby rows. "auto" brings that
        in above 2,000 distinct rows.
    n_neighbors : "auto" or int, default="auto"
        The rows in each cell of the approximation. "auto" grows it until the error is small.
    warm_start : bool, default=False
        Whether a new fit begins at the last one's optima.
    n_jobs : int or None, default=None
        joblib workers for the targets, and for classical candidates. The core's threads need no
        setting.
    verbose : bool, default=False
        Whether to show progress bars.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    kernel_, kernel_name_ : Kernel, str
        Of the leading member, in standardised units.
    candidates_ : dict of str to Candidate
        What was fitted, each with its weight.
    length_scales_ : ndarray of shape (d,)
        The leading member's shortest for each input, in physical units.
    noise_variance_ : float
        The learned noise in the units of y squared, as a mean over the training rows.
    outliers_ : ndarray of int
        The training rows that are taken for gross errors.
    feature_importances_ : ndarray of shape (d,)
        Each input's share of how far the mean moves when that input is shuffled.
    log_marginal_likelihood_value_ : float
        The leading member's, of the standardised response.
    method_ : "exact", "neighbors", or "hybrid" (approximate search, exact prediction)

    Several targets each get their own model, and each attribute is then a list.

    Examples
    --------
    >>> model = krigo.Kriging().fit(X, y)
    >>> mean, std = model.predict([[0.2, 0.7]], return_std=True)
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kernel": [StrOptions({"auto", *CANDIDATE_NAMES}), Kernel, Mapping],
        "trend": [StrOptions(set(DEGREES))],
        "objective": [StrOptions({"ml", "reml"})],
        "noise": [StrOptions({"auto", "constant", "varying", "none"})],
        "target_transform": [StrOptions({"auto", "none", "log"})],
        "categorical_features": [StrOptions({"from_dtype"}), "array-like", None],
        "lon_lat": ["array-like", None],
        "standardize": ["boolean"],
        "optimize": ["boolean"],
        "n_starts": [StrOptions({"auto"}), Interval(Integral, 1, 10_000, closed="both")],
        "method": [StrOptions({"auto", "exact", "neighbors"})],
        "n_neighbors": [StrOptions({"auto"}), Interval(Integral, 1, MAX_NEIGHBORS, closed="both")],
        "warm_start": ["boolean"],
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
    }
    _choices: Sequence[Choice]
    _columns: Columns
    _target_names: Sequence[str] | None
    _fitted: Predictive

    def __init__(
        self,
        kernel: str | Kernel | Mapping[str, Kernel] = "auto",
        *,
        trend: str = "constant",
        objective: str = "ml",
        noise: str = "auto",
        target_transform: str = "auto",
        categorical_features: Any = "from_dtype",
        lon_lat: Sequence[int | str] | None = None,
        standardize: bool = True,
        optimize: bool = True,
        n_starts: str | int = "auto",
        method: str = "auto",
        n_neighbors: str | int = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.kernel = kernel
        self.trend = trend
        self.objective = objective
        self.noise = noise
        self.target_transform = target_transform
        self.categorical_features = categorical_features
        self.lon_lat = lon_lat
        self.standardize = standardize
        self.optimize = optimize
        self.n_starts = n_starts
        self.method = method
        self.n_neighbors = n_neighbors
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @_fit_context(prefer_skip_nested_validation=True)  # type: ignore[untyped-decorator]
    def fit(self, X: ArrayLike, y: ArrayLike, noise_variance: ArrayLike | None = None) -> Self:
        """Fit the model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Numbers, categories, text, booleans, dates and durations. Times count in days.
        y : array-like of shape (n,) or (n, targets)
        noise_variance : float or array-like of shape (n,) or (n, targets), optional
            The known noise of each row, in the units of y squared, on top of the learned noise.

        Returns
        -------
        self

        Examples
        --------
        >>> model = krigo.Kriging().fit(X, y, noise_variance=np.where(X[:, 0] > 0.5, 0.01, 0.0))
        """
        with draft_of(self) as draft:
            draft._fit(X, y, 0.0 if noise_variance is None else noise_variance)
            for fitted in draft._fitted.by_target():
                for advice in summary.advice(fitted):
                    warnings.warn(advice, stacklevel=3)
        return self

    def _fit(self, X: ArrayLike, y: ArrayLike, noise_variance: ArrayLike) -> None:
        table = Table(refuse_masked(X, "X"))
        columns = Columns.of(table, self.categorical_features)
        rows, values = validated_rows(self, columns.in_numbers(table), y, dtype=np.float64)
        self._columns, self._target_names = (
            on_globe(columns, table, rows, self.lon_lat),
            target_names(y),
        )
        rows = self._columns.points(rows)
        values = values.reshape(len(rows), -1)
        self._search(rows, values, known_noise(noise_variance, *values.shape))

    def _search(self, rows: Floats, values: Floats, known: Floats) -> None:
        seed = int(check_random_state(self.random_state).randint(2**31))
        own = {
            each.name: getattr(self, each.name)
            for each in fields(Settings)
            if each.name in Kriging._parameter_constraints
        }
        settings = Settings(**own, seed=seed, targets=values.shape[1], columns=self._columns)
        earlier = getattr(self, "_choices", []) if self.warm_start else []
        choices, parts = zip(*fit_targets(settings, rows, values, known, earlier), strict=True)
        self._adopt(choices, joined(parts))

    @property
    def feature_importances_(self) -> Any:
        """Computed on first use, since it takes 400 predictions for each input."""
        state = self.__dict__
        parts = self._predictive(state).by_target()
        if "_importances" not in state:
            state["_importances"] = _one_or_all(
                [
                    attributes.importances(*each, state["_columns"])
                    for each in zip(state["_choices"], parts, strict=True)
                ]
            )
        return state["_importances"]

    def _repr_html_inner(self) -> str:
        """scikit-learn's diagram, and for a fitted model its summary as text."""
        diagram: str = super()._repr_html_inner()
        return diagram + (f"<pre>{escape(self.summary())}</pre>" if "_fitted" in vars(self) else "")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        return bundle | ({"text/html": self._repr_html_inner()} if "text/html" in bundle else {})

    def summary(self, target: int | str | None = None) -> str:
        """Return a report in plain words: what was found, the inputs, noise and calibration.

        Parameters
        ----------
        target : int or str, optional
            The position or name of one target. Without it, more than three get one short table.

        Returns
        -------
        str

        Examples
        --------
        >>> print(krigo.Kriging().fit(X, y).summary())  # doctest: +ELLIPSIS
        Kriging on 60 rows...
        """
        state = self.__dict__
        parts = self._predictive(state).by_target()
        names = state.get("feature_names_in_", [f"x{j}" for j in range(state["n_features_in_"])])
        labels, fits = state["_target_names"], [*zip(state["_choices"], parts, strict=True)]
        if target is None and len(parts) > _REPORTED:
            return overview(fits, labels or [*map(str, range(len(parts)))])
        chosen = (
            range(len(parts)) if target is None else [target_position(target, labels, len(parts))]
        )
        titles = [
            f"Target {labels[i] if labels else i}\n" * bool(labels or len(parts) > 1)
            for i in chosen
        ]
        reports = (summary.report(*fits[i], names, state["_columns"]) for i in chosen)
        return "\n\n".join(map(add, titles, reports, strict=True))

    def _adopt(self, choices: Sequence[Choice], fitted: Predictive) -> None:
        def each(value: Callable[[Choice, Fitted], Any]) -> Any:
            return _one_or_all([*map(value, choices, fitted.by_target(), strict=True)])

        self._choices, self._fitted = choices, fitted
        self.__dict__.pop("_importances", None)
        self.kernel_ = each(
            lambda _, part: copy_kernel(as_given(leading(part).model.kernel.source))
        )
        self.kernel_name_ = each(lambda choice, _: choice.name)
        self.candidates_ = each(lambda choice, _: deepcopy(choice.candidates))
        self.outliers_ = each(lambda choice, _: choice.outliers.copy())
        self.length_scales_ = each(
            lambda _, part: attributes.length_scales(part)[: self.n_features_in_]
        )
        self.noise_variance_ = each(lambda _, part: (std := attributes.noise_std(part)) * std)
        self.log_marginal_likelihood_value_ = each(lambda _, p: leading(p).solution.log_likelihood)
        self.method_ = each(attributes.method_name)

    def _predictive(self, state: State, mean_only: bool = False) -> Predictive:
        if "_fitted" not in state:
            raise NotFittedError("This Kriging is not fitted yet. Call fit first.")
        fitted: Predictive = state["_fitted"]
        return fitted

    def _add_rows(self, X: Rows, y: Floats, known: Floats | None) -> None:
        check_responses(y, self.target_transform)
        known = np.zeros(y.shape) if known is None else known
        updated = self._fitted.updated(X, y, known)
        parts, seen = (self._fitted, updated), partial(having_seen, X, self.noise != "none")
        judged = map(seen, self._choices, *(each.by_target() for each in parts), strict=True)
        choices, after = zip(*judged, strict=True)
        if any(map(is_contradicted, choices)):
            noises = [*map(attributes.given_noise, after)]
            self._search(*updated.training_data(), np.column_stack(noises))
        else:
            self._adopt(choices, joined(after))
