"""What an estimator asks of its fitted model, whatever that is made of."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from krigo._base.typing import Floats, Indices, Rows
from krigo._process.leave_out import LeaveOut

# What a prediction has beside the mean; the values of the core's Spread.
MEAN_ONLY, NOISY, LATENT, CERTAINTY = range(4)


class Predict(Protocol):
    """Returns the mean, or (mean, spread, whether rounding made a variance negative).

    They are (m,) for one target and else (m, targets), and go into the arrays given, if any.
    """

    def __call__(self, X: Rows, spread: int, mean_out: Any, spread_out: Any, /) -> Any: ...


class Predictive(ABC):
    """A distribution of responses given data. Never changed once made, so threads may share it.

    Everything goes in and comes out in physical units. But for `predict`, results have a last axis
    of targets.
    """

    @property
    @abstractmethod
    def targets(self) -> int: ...

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of training rows."""

    @property
    @abstractmethod
    def width(self) -> int | None:
        """The number of inputs, or None if the rows are not numbers."""

    @abstractmethod
    def training_data(self) -> tuple[Rows, Floats]:
        """X (n, d) and y (n, targets)."""

    @abstractmethod
    def predicting(self, dtype: Any = np.float64) -> Predict:
        """The call that predicts in this precision. In float64 it is cheap to get."""

    @abstractmethod
    def quantiles(self, X: Rows, levels: Floats, noisy: bool) -> Floats:
        """(m, levels, targets)"""

    @abstractmethod
    def covariance(self, X: Rows, noisy: bool) -> Floats:
        """(m, m, targets)"""

    @abstractmethod
    def gradient(self, X: Rows, spread: int) -> Sequence[Floats]:
        """Derivatives of the mean, and of any spread, each (m, d, targets)."""

    @abstractmethod
    def weights(self, X: Rows) -> Floats:
        """(m, n, targets), with one entry for targets that share a kernel."""

    @abstractmethod
    def certainty(self, X: Rows) -> Floats:
        """(m, targets), with one entry for targets that share a kernel."""

    @abstractmethod
    def leave_out(self, groups: Indices | None) -> LeaveOut:
        """Each training row as predicted without its group, or by default without itself."""

    @abstractmethod
    def draw(self, X: Rows, count: int, noisy: bool, rng: np.random.RandomState) -> Floats:
        """Joint draws, (m, targets, count)."""

    @abstractmethod
    def updated(self, X: Rows, y: Floats, known_noise: Floats) -> Self:
        """With more rows and the same hyperparameters; y and its noise are (rows, targets)."""

    @abstractmethod
    def footprint(self, rows: int) -> float:
        """The doubles that a model of this kind holds for so many training rows."""

    @abstractmethod
    def frozen(self) -> Predictive:
        """All that `predicting` needs, sharing nothing that a program could change."""

    @abstractmethod
    def mapped(self, change: Callable[[Any], Any]) -> Predictive:
        """With what `change` makes of each of its processes."""

    def by_target(self) -> Sequence[Any]:
        """Its independent parts: itself, or a process or mixture for each target."""
        return [self]
