"""The automatic estimator."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from math import comb
from numbers import Integral
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, _fit_context
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from krigo import _summary
from krigo._candidates import CANDIDATE_NAMES, candidate
from krigo._data import Data, Trend, Units, moments
from krigo._estimator import GaussianProcessMethods, all_or_nothing, known_noise
from krigo._fitting import Task, fit_candidate
from krigo._likelihood import require_exact_memory
from krigo._method import EXACT_ROWS
from krigo._neighbors import AUTO_NEIGHBORS, MAX_NEIGHBORS, Neighbors
from krigo._process import Process
from krigo._replicates import originals, sites
from krigo._results import Candidate
from krigo._runtime import map_tasks
from krigo._selection import Choice, blocks_if_gaps, choose, second_chances
from krigo._starts import automatic_starts
from krigo._translate import describe
from krigo._typing import Floats, Indices, Seed
from krigo._validation import require_finite, validated_rows
from krigo.kernels import Kernel

_DEGREES = {"none": -1, "constant": 0, "linear": 1, "quadratic": 2}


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
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kernel": [StrOptions({"auto", *CANDIDATE_NAMES}), Kernel, Mapping],
        "trend": [StrOptions(set(_DEGREES))],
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
    _choices: list[Choice]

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

        `noise_variance` is the known noise of each row, in the units of y squared. It comes on top
        of the learned noise.
        """
        with all_or_nothing(self):
            rows, values = validated_rows(self, X, y, dtype=np.float64)
            values = values.reshape(len(rows), -1)
            noise = known_noise(0.0 if noise_variance is None else noise_variance, *values.shape)
            targets = self._standardized(rows, values, noise)
            seed = int(check_random_state(self.random_state).randint(2**31))
            site = sites(targets[0][0].X)
            plans = [self._plan(i, data, site, seed) for i, (data, _) in enumerate(targets)]
            fits = self._fit_plans(plans, "Fitting kernels")
            if self.kernel == "auto":
                retries = [second_chances(*each) for each in zip(fits, plans, strict=True)]
                for found, again in zip(fits, self._fit_plans(retries, "Retrying"), strict=True):
                    for name, other in again.items():
                        found[name] = max(found[name], other, key=attrgetter("log_likelihood"))
            self._set_choices(
                [
                    choose(found, plan, *target, self._neighbors(), self._is_automatic())
                    for found, plan, target in zip(fits, plans, targets, strict=True)
                ]
            )
            for choice in self._choices:
                for advice in _summary.advice(choice):
                    warnings.warn(advice, stacklevel=3)
        return self

    def _fit_plans(self, plans: list[dict[str, Task]], label: str) -> list[dict[str, Candidate]]:
        tasks = [task for plan in plans for task in plan.values()]
        # A large exact search needs all the memory and cores, and a Python kernel may keep state.
        small = all(task.neighbors or len(task.rows) <= EXACT_ROWS for task in tasks)
        fitted = iter(
            map_tasks(
                fit_candidate,
                tasks,
                n_jobs=self.n_jobs,
                side_by_side=small and self._is_native(),
                label=label if self.verbose and tasks else None,
            )
        )
        return [{name: next(fitted) for name in plan} for plan in plans]

    def summary(self) -> str:
        """Return a report in plain words: the candidates, scales, noise and calibration."""
        self._processes()
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        reports = [_summary.report(choice, names) for choice in self._choices]
        if len(reports) == 1:
            return reports[0]
        return "\n\n".join(f"Target {i}\n{report}" for i, report in enumerate(reports))

    def _standardized(self, X: Floats, Y: Floats, noise: Floats) -> list[tuple[Data, Units]]:
        units = Units()
        if self.standardize:
            mean, std = moments(X)
            # A constant column says nothing about its own effect, in any units: it is ignored.
            units = Units(mean, np.where(std > 0, std, np.inf))
        X = np.array(units.inputs(X), order="C")
        require_finite(X)
        trend = self._trend(X)
        targets = []
        for y, known in zip(Y.T, noise.T, strict=True):
            if self.standardize:
                centre, spread = map(float, moments(y))
                y = y if spread > 0 else np.full(len(y), centre)
                units = units._replace(y_mean=centre, y_scale=spread or abs(centre) or 1.0)
            y, known = (y - units.y_mean) / units.y_scale, known / units.y_scale / units.y_scale
            require_finite(y)
            targets.append((Data(X, y, known, trend, self.objective == "reml"), units))
        return targets

    def _trend(self, X: Floats) -> Trend | None:
        """The trend asked for, or the highest lower one that leaves two rows to spare."""
        degree = _DEGREES[self.trend]
        if degree <= 0:
            return Trend(0, np.empty(0), np.empty(0)) if degree == 0 else None
        centre, scale = moments(X)
        distinct = len(np.unique(sites(X)))
        while degree > 0 and comb(np.count_nonzero(scale) + degree, degree) > distinct - 2:
            degree -= 1
        return Trend(degree, centre, np.where(scale > 0, scale, np.inf)).checked()

    def _given_kernels(self) -> dict[str, Kernel]:
        """Empty if the kernels are the built-in candidates."""
        if isinstance(self.kernel, str):
            return {}
        kernels = {"custom": self.kernel} if isinstance(self.kernel, Kernel) else dict(self.kernel)
        if not kernels or not all(isinstance(each, Kernel) for each in kernels.values()):
            raise ValueError("A dict given as kernel must hold one or more kernels.")
        return kernels

    def _built_in_kernels(self, data: Data) -> dict[str, Kernel]:
        scales, variance = np.ones(data.X.shape[1]), 1.0
        if not self.standardize:
            scales = np.where((spread := moments(data.X)[1]) > 0, spread, 1.0)
            variance = float(np.mean(data.y**2) if data.trend is None else np.var(data.y)) or 1.0
        names = CANDIDATE_NAMES if self.kernel == "auto" else [str(self.kernel)]
        shortest = min(1e-3, 1 / len(data.y))  # below the spacing of rows along one input
        return {name: candidate(name, scales, variance, shortest) for name in names}

    def _is_native(self) -> bool:
        return all(describe(kernel) is not None for kernel in self._given_kernels().values())

    def _is_automatic(self) -> bool:
        return self.method == "auto" and self._is_native()

    def _neighbors(self) -> Neighbors:
        count = self.n_neighbors
        return AUTO_NEIGHBORS if isinstance(count, str) else Neighbors(int(count), int(count))

    def _plan(self, target: int, data: Data, site: Indices, seed: int) -> dict[str, Task]:
        """One task for each candidate kernel of a target."""
        rows = np.flatnonzero(originals(data, site) == np.arange(len(site)))
        data = data.take(rows)
        kernels = self._given_kernels() or self._built_in_kernels(data)
        local = self.method == "neighbors" or (self._is_automatic() and len(rows) > EXACT_ROWS)
        if not local:
            require_exact_memory(len(rows), 2)
        task = partial(
            Task,
            data=data,
            rows=rows,
            groups=site[rows],
            blocks=blocks_if_gaps(data.X) if local and len(kernels) > 1 else None,
            neighbors=self._neighbors() if local else None,
            seed=seed,
        )
        earlier = getattr(self, "_choices", [])[target : target + 1] if self.warm_start else []
        plan = {}
        for name, kernel in kernels.items():
            starts, trust_own = automatic_starts(data.X.shape[1]), not isinstance(self.kernel, str)
            last = earlier[0].candidates.get(name) if earlier and self.optimize else None
            if last is not None and len(last.kernel.theta) == len(kernel.theta):
                kernel, starts, trust_own = kernel.clone_with_theta(last.kernel.theta), 1, True
            if not self.optimize or len(rows) == 1:
                starts = 0
            elif not isinstance(self.n_starts, str):
                starts = int(self.n_starts)
            plan[name] = task(kernel=kernel, starts=starts, trust_own=trust_own)
        return plan

    def _set_choices(self, choices: list[Choice]) -> None:
        def each(value: Callable[[Choice], Any]) -> Any:
            return value(choices[0]) if len(choices) == 1 else [*map(value, choices)]

        self._choices = choices
        self.kernel_ = each(lambda choice: deepcopy(choice.process.kernel))
        self.kernel_name_ = each(lambda choice: choice.name)
        self.candidates_ = each(lambda choice: deepcopy(choice.candidates))
        self.length_scales_ = each(lambda choice: _summary.length_scales(choice.process))
        self.noise_variance_ = each(lambda choice: _summary.noise_variance(choice.process))
        self.log_marginal_likelihood_value_ = each(lambda choice: choice.process.log_likelihood)
        self.method_ = each(lambda choice: choice.method_name)

    def _processes(self, mean_only: bool = False) -> Sequence[Process]:
        if "_choices" not in self.__dict__:
            raise NotFittedError("This Kriging is not fitted yet. Call fit first.")
        return [choice.process for choice in self._choices]

    def _adopt(self, processes: Sequence[Process]) -> None:
        pairs = zip(self._choices, processes, strict=True)
        self._set_choices([replace(choice, process=process) for choice, process in pairs])

    def _noise_of_new_rows(self, known: Floats | None) -> ArrayLike:
        return np.add(0.0 if known is None else known, [choice.jitter for choice in self._choices])
