"""One Gaussian process conditioned on its data, and the methods of conditioning."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.utils import gen_batches

from krigo import _core
from krigo._base.data import is_numeric
from krigo._base.memory import require_memory
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Data, Model
from krigo._model.jitter import rounding
from krigo._model.noise import Noise
from krigo._model.units import InputMap, ResponseMap
from krigo._process.draws import draw
from krigo._process.layout import Layout
from krigo._process.leave_out import LeaveOut
from krigo._process.protocol import CERTAINTY, LATENT, MEAN_ONLY, NOISY, Predict, Predictive
from krigo.kernels._resolved import Resolved

FEWER_ROWS = "Ask for fewer rows at a time."


class Method(ABC):
    """A way from a model to its process. It holds settings alone."""

    @abstractmethod
    def condition(self, model: Model) -> Process: ...

    @abstractmethod
    def layout(self, kernel: Resolved, data: Data) -> Layout | None:
        """What makes a likelihood of this kind; None for the exact one."""

    @abstractmethod
    def footprint(self, rows: int) -> float:
        """The doubles that a process of so many rows holds beside its data."""

    def subset_means(self, model: Model, noises: Floats, X: Rows) -> Floats:
        """For each row of `noises`, the mean given the training rows whose noise there is finite.

        The shape is (rows of noises, rows of X, targets).
        """
        data = model.data
        subsets = (data._replace(noise=Noise(n)).take(np.flatnonzero(n < np.inf)) for n in noises)
        means = [self.condition(model._replace(data=each)).mean(X) for each in subsets]
        return np.reshape(means, (len(noises), len(X), -1))


class Process(Predictive):
    """Its targets share one kernel."""

    def __init__(self, model: Model, method: Method, solution: _core.Solution) -> None:
        self.model, self.method, self.solution = model, method, solution
        self._posterior: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_posterior": None}

    @abstractmethod
    def _bind(self) -> Any:
        """The core's posterior, or what stands in for it."""

    def left_out(self, groups: Indices | None, nearby: bool = False) -> tuple[Floats, Floats]:
        """Errors (n, targets) and variances (n,), standardised, with each group left out."""
        labels = np.arange(self.rows) if groups is None else groups
        errors, variances = self.left_out_in_ways(labels[None], nearby)
        return errors[0], variances[0]

    @abstractmethod
    def standardized_covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        """`factor` times the joint covariance (m, m) of the standardised response."""

    @abstractmethod
    def left_out_in_ways(self, groups: Indices, nearby: bool = False) -> tuple[Floats, Floats]:
        """`left_out` for each row of `groups`, whose labels are below n, along a first axis.

        If the rows of each group are `nearby`, an approximation may take a quicker, rougher way.
        """

    @abstractmethod
    def given(self, y: Floats, response: ResponseMap, means_only: bool = False) -> Process:
        """With other standardised responses at the same rows, (n,) or (n, targets)."""

    def in_units(self, inputs: InputMap, response: ResponseMap) -> Self:
        """The same process, with other maps from the user's units."""
        twin = copy(self)
        twin.model = self.model._replace(inputs=inputs, response=response)
        return twin

    @property
    def rows_at_a_time(self) -> int:
        """The fewest queries that are worth a call of their own."""
        return 0

    @property
    def shares_threads(self) -> bool:
        """Whether chunks of queries gain from running side by side."""
        return self.model.kernel.native and not self.rows_at_a_time

    def focused(self, X: Rows) -> Process:
        """One for these points amid the rows, which may be quicker for serving no others."""
        return self

    def posterior(self) -> Any:
        if self._posterior is None:
            self._posterior = self._bind()
        return self._posterior

    @property
    def targets(self) -> int:
        return int(np.size(self.model.data.y[0]))

    @property
    def rows(self) -> int:
        return len(self.model.data.X)

    @property
    def width(self) -> int | None:
        X = self.model.data.X
        return X.shape[1] if is_numeric(X) else None

    def training_data(self) -> tuple[Rows, Floats]:
        _, data, inputs, response = self.model
        return inputs.physical(data.X), response.physical(data.y.reshape(self.rows, -1))

    def predicting(self, dtype: Any = np.float64) -> Predict:
        if dtype != np.float64:
            raise ValueError("float32 needs an exact model with a native kernel. Use float64.")
        predict: Predict = (self._posterior or self.posterior()).predict
        return predict

    def mean(self, X: Rows) -> Floats:
        """(m, targets)"""
        return np.reshape(self.predicting()(X, MEAN_ONLY, None, None), (len(X), -1))

    def quantiles(self, X: Rows, levels: Floats, noisy: bool) -> Floats:
        moments = self.predicting()(X, NOISY if noisy else LATENT, None, None)[:2]
        mean, std = (np.reshape(each, (len(X), 1, -1)) for each in moments)
        return np.asarray(mean + std * ndtri(levels)[:, None])

    def certainty(self, X: Rows) -> Floats:
        return np.reshape(self.predicting()(X, CERTAINTY, None, None)[1], (len(X), -1))[:, :1]

    def gradient(self, X: Rows, spread: int) -> Sequence[Floats]:
        slopes: Sequence[Floats] = self.posterior().gradient(X, spread)
        return slopes

    def covariance(self, X: Rows, noisy: bool) -> Floats:
        variances = np.square(np.ravel(self.model.response.scale))
        if len(variances) == 1:
            return self.standardized_covariance(X, noisy, variances[0])[..., None]
        require_memory(len(X) ** 2 * len(variances), "This covariance", FEWER_ROWS)
        shared = self.standardized_covariance(X, noisy)
        result = np.empty((*shared.shape, len(variances)))

        def scale(rows: slice) -> None:
            np.multiply(shared[rows, :, None], variances, out=result[rows])

        map_tasks(scale, [*gen_batches(len(X), max(1, 2**19 // result[0].size))])
        return result

    def noise(self, X: Rows) -> Floats:
        """The standardised variance that a new observation has beside the function's."""
        return np.maximum(Noise.learned(self.model.kernel, self.model.inputs(X)), 0)

    @cached_property
    def rounding_variance(self) -> float:
        """Standardised. A posterior variance is a difference from the prior's, so it rounds as
        that does. Learned noise at the level of rounding is an error of the function too."""
        kernel, data, _, _ = self.model
        some = data.X[:: self.rows // 20 + 1]
        of_prior = np.finfo(float).eps * kernel.variance(some, noisy=False).max()
        noise = data.noise.learned(kernel, some).min()
        of_noise = min(noise, rounding(data.y[:: self.rows // 1000 + 1]) ** 2)
        return float(max(of_prior, of_noise) + (of_prior * self._norm_of_alpha()) ** 2)

    def _norm_of_alpha(self) -> float:
        """A mean is k' alpha, so this magnifies the rounding of k. Zero if it is not known."""
        return 0.0

    def deviations(
        self, X: Rows, count: int, noisy: bool, rng: np.random.RandomState
    ) -> tuple[Floats, Floats]:
        """The mean (m, targets), and standardised joint draws about it (m, targets, count)."""
        covariance = self.standardized_covariance(X, noisy)
        prior = self.model.kernel.variance(self.model.inputs(X))
        return self.mean(X), draw(covariance, prior, self.targets, count, rng)

    def draw(self, X: Rows, count: int, noisy: bool, rng: np.random.RandomState) -> Floats:
        mean, steps = self.deviations(X, count, noisy, rng)
        return mean[..., None] + self.model.response.physical_steps(steps.swapaxes(1, 2)).swapaxes(
            1, 2
        )

    def leave_out(self, groups: Indices | None) -> LeaveOut:
        return LeaveOut._of(self.model.data.y, *self.left_out(groups), self.model.response)

    def updated(self, X: Rows, y: Floats, known_noise: Floats) -> Any:
        return self.method.condition(self.model.extended(X, y, known_noise))

    def updated_quickly(self, X: Rows, y: Floats, known_noise: Floats) -> Any:
        """An approximation may miss some of what the rows tell."""
        return self.updated(X, y, known_noise)

    def footprint(self, rows: int) -> float:
        return self.method.footprint(rows)

    def mapped(self, change: Callable[[Process], Process]) -> Predictive:
        return change(self)

    def frozen(self) -> Predictive:
        # The solution is immutable, and too large to copy without need.
        return deepcopy(self, {id(self.solution): self.solution})
