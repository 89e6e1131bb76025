"""The automatic estimator."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, _fit_context
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from krigo._auto import summary
from krigo._auto.classical import Classical
from krigo._auto.selection import Choice
from krigo._auto.targets import standardized_targets
from krigo._base.times import Clocks, TimeColumns
from krigo._base.typing import Floats, Rows, Seed
from krigo._base.validation import known_noise, refuse_masked, validated_rows
from krigo._estimators.drafts import State, draft_of
from krigo._estimators.methods import GaussianProcessMethods
from krigo._model.trend import DEGREES
from krigo._process.neighbors import MAX_NEIGHBORS, Neighbors
from krigo._process.process import Process
from krigo._process.protocol import Predictive
from krigo._process.targets import joined
from krigo.kernels import Kernel
from krigo.kernels._candidates import CANDIDATE_NAMES
from krigo.kernels._copies import copy_kernel


class Kriging(GaussianProcessMethods, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Standardises, fits candidate kernels, and keeps the one with the lowest leave-one-out error.

    A candidate that is far less likely than the others does not compete.

    Parameters
    ----------
    kernel : "auto", a candidate's name, a kernel, or a dict of kernels to choose from
        "auto" is the four of `build_kriging_candidate_kernels`. A kernel of your own is used as
        given, in standardised units: include a `WhiteKernel` to learn the noise.
    trend : "none", "constant", "linear" or "quadratic"
        Estimated by generalised least squares. Its uncertainty is part of every spread.
    objective : "ml" or "reml"
    standardize : bool
        Whether X and y are scaled to zero mean and unit variance.
    optimize : bool
        False keeps the kernels' hyperparameters.
    n_starts : "auto" or int
        Starts of the search, for each kernel.
    method : "auto", "exact" or "neighbors"
    n_neighbors : "auto" or int
    warm_start : bool
        Whether a new fit begins at the last one's optima.
    n_jobs : int or None
        joblib workers for the candidates and targets. The core's threads need no setting.
    verbose : bool
        Whether to show a progress bar.
    random_state : int, RandomState or None

    Attributes
    ----------
    kernel_, kernel_name_ : the chosen kernel, in standardised units, and its name
    candidates_ : dict of name to `Candidate`
    length_scales_, noise_variance_ : in physical units
    log_marginal_likelihood_value_ : of the standardised response
    method_ : "exact", "neighbors", or "hybrid" (hyperparameters by neighbours, prediction exact)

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
    _clocks: Clocks
    _fitted: Predictive

    def __init__(
        self,
        kernel: str | Kernel | Mapping[str, Kernel] = "auto",
        *,
        trend: str = "constant",
        objective: str = "ml",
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
            Dates and durations count in days.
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
            for process in draft._fitted.processes():
                for advice in summary.advice(process):
                    warnings.warn(advice, stacklevel=3)
        return self

    def _fit(self, X: ArrayLike, y: ArrayLike, noise_variance: ArrayLike) -> None:
        refuse_masked(X, "X")
        columns = TimeColumns(X)
        self._clocks = columns.clocks()
        rows, values = validated_rows(self, columns.in_days(self._clocks), y, dtype=np.float64)
        values = values.reshape(len(rows), -1)
        targets = standardized_targets(
            rows,
            values,
            known_noise(noise_variance, *values.shape),
            standardize=self.standardize,
            degree=DEGREES[self.trend],
            restricted=self.objective == "reml",
        )
        count = self.n_neighbors
        recipe = Classical(
            kernel=self.kernel,
            standardize=self.standardize,
            optimize=self.optimize,
            n_starts=self.n_starts,
            method=self.method,
            neighbors=Neighbors() if isinstance(count, str) else Neighbors(int(count), int(count)),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )
        earlier = getattr(self, "_choices", []) if self.warm_start else []
        choices, processes = zip(*recipe.fit(targets, earlier), strict=True)
        self._adopt(choices, joined(processes))

    def summary(self) -> str:
        """Return a report in plain words: the candidates, scales, noise and calibration.

        Returns
        -------
        str

        Examples
        --------
        >>> print(krigo.Kriging().fit(X, y).summary())  # doctest: +ELLIPSIS
        Kriging on 60 rows...
        """
        state = self.__dict__
        processes = self._predictive(state).processes()
        names = state.get("feature_names_in_", [f"x{j}" for j in range(state["n_features_in_"])])
        reports = [
            summary.report(*each, names) for each in zip(state["_choices"], processes, strict=True)
        ]
        if len(reports) == 1:
            return reports[0]
        return "\n\n".join(f"Target {i}\n{report}" for i, report in enumerate(reports))

    def _adopt(self, choices: Sequence[Choice], fitted: Predictive) -> None:
        def each(value: Callable[[Choice, Process], Any]) -> Any:
            values = [*map(value, choices, fitted.processes())]
            return values[0] if len(values) == 1 else values

        self._choices, self._fitted = choices, fitted
        self.kernel_ = each(lambda _, process: copy_kernel(process.model.kernel.source))
        self.kernel_name_ = each(lambda choice, _: choice.name)
        self.candidates_ = each(lambda choice, _: deepcopy(choice.candidates))
        self.length_scales_ = each(lambda _, process: summary.length_scales(process))
        self.noise_variance_ = each(lambda _, process: summary.noise_variance(process))
        self.log_marginal_likelihood_value_ = each(lambda _, p: p.solution.log_likelihood)
        self.method_ = each(Choice.method_name)

    def _predictive(self, state: State, mean_only: bool = False) -> Predictive:
        if "_fitted" not in state:
            raise NotFittedError("This Kriging is not fitted yet. Call fit first.")
        fitted: Predictive = state["_fitted"]
        return fitted

    def _add_rows(self, X: Rows, y: Floats, known: Floats | None) -> None:
        known = np.zeros(y.shape) if known is None else known
        self._adopt(self._choices, self._fitted.updated(X, y, known))
