"""A Gaussian process conditioned on its data: the fitted state behind every estimator."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.utils import assert_all_finite

from krigo import _core
from krigo._covariance import native_description, query_operands
from krigo._data import Data, Units, moments
from krigo._typing import Description, Floats, Indices, Rows
from krigo._validation import is_numeric
from krigo.kernels import Kernel

# What `Process.predict` returns beside the mean; the values of the core's Spread.
MEAN_ONLY, NOISY, LATENT, CERTAINTY = range(4)


@dataclass(eq=False)
class Process(ABC):
    """Never changed once made. Queries and results are in physical units unless stated."""

    kernel: Kernel
    data: Data
    units: Units
    coefficients: Floats | None = None  # of the trend, (targets, terms)
    whitener: Floats | None = None  # M with M'M = (F' K^-1 F)^-1
    log_likelihood: float = np.nan
    _posterior: _core.Posterior | None = field(default=None, init=False, repr=False)

    @abstractmethod
    def conditioned(self, kernel: Kernel, data: Data) -> Self:
        """A process of the same kind and units on other data."""

    @abstractmethod
    def conditioning_sets(self, data: Data) -> Indices | None:
        """What makes a likelihood on `data` of the same kind as this process."""

    @abstractmethod
    def leave_out(self, groups: Indices | None) -> tuple[Floats, Floats]:
        """Errors (rows, targets) and variances (rows,), standardised, with each group left out."""

    @abstractmethod
    def covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        """`factor` times the joint covariance in standardised units."""

    @abstractmethod
    def weights(self, X: Rows) -> Floats: ...

    @abstractmethod
    def _state(self) -> tuple[Any, ...]:
        """What the core's posterior needs of this kind of process."""

    @property
    def targets(self) -> int:
        return int(np.size(self.data.y[0]))

    def predicting(self) -> "Process":
        """The process whose rows the predictions come from."""
        return self

    def updated(self, data: Data) -> Self:
        """The process on `data`, whose leading rows are the present ones."""
        return self.conditioned(self.kernel, data)

    def means(self, kernel: Kernel, noises: Floats, X: Rows) -> Floats:
        """For each row of `noises`, the mean given the training rows whose noise there is finite.

        The shape is (rows of noises, rows of X, targets).
        """
        subsets = (self.data._replace(noise=n).take(np.flatnonzero(n < np.inf)) for n in noises)
        means = [self.conditioned(kernel, data).predict(X, MEAN_ONLY) for data in subsets]
        return np.reshape(means, (len(noises), len(X), -1))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_posterior": None}

    def bind(
        self, description: Description, X: Rows, units: Units, single: bool = False
    ) -> _core.Posterior:
        trend = self.data.trend and (self.data.trend, self.coefficients, self.whitener)
        return _core.Posterior(description, X, self._state(), trend, units, single)

    def posterior(self) -> _core.Posterior | None:
        """The core's posterior, if the kernel is native."""
        if self._posterior is None and (
            description := native_description(self.kernel, self.data.X)
        ):
            self._posterior = self.bind(description, self.data.X, self.units)
        return self._posterior

    def _batches(
        self, X: Rows, noisy: bool = True, joint: bool = False
    ) -> Iterator[tuple[_core.Posterior, Rows]]:
        """Posteriors, each with its share of the queries. A Python kernel's tables stay small."""
        if (posterior := self.posterior()) is not None:
            yield posterior, X
            return
        size = len(X) if joint else max(64, 2**20 // len(self.data.X))
        for first in range(0, len(X), size):
            queries = X[first : first + size]
            if is_numeric(queries) and not np.isfinite(queries).all():
                assert_all_finite(queries, input_name="X")
            description, rows, queries = query_operands(
                self.kernel, self.data.X, self.units.inputs(queries), noisy=noisy, joint=joint
            )
            yield self.bind(description, rows, self.units.without_inputs()), queries

    def predict(self, X: Rows, spread: int) -> Any:
        """The mean, or (mean, spread, whether rounding made a variance negative)."""
        if (posterior := self.posterior()) is not None:
            return posterior.predict(X, spread, None, None)
        batches = self._batches(X, noisy=spread != LATENT)
        parts = [posterior.predict(queries, spread, None, None) for posterior, queries in batches]
        if spread == MEAN_ONLY:
            return np.concatenate(parts)
        means, spreads, negatives = zip(*parts, strict=True)
        return np.concatenate(means), np.concatenate(spreads), any(negatives)

    def gradient(self, X: Rows, with_std: bool) -> list[Floats]:
        """Derivatives of the mean, and of the std if asked, each (rows, inputs, targets)."""
        if (posterior := self.posterior()) is None:
            return self._differences(X, with_std)
        slopes = posterior.gradient(X, with_std)[: 1 + with_std]
        return [slope.reshape(*X.shape, -1) for slope in slopes]

    def _differences(self, X: Rows, with_std: bool) -> list[Floats]:
        """Central differences, since a Python kernel offers no derivative by its inputs."""
        if not is_numeric(X):
            raise ValueError("predict_gradient needs numeric inputs.")
        spread = moments(self.data.X)[1]
        steps = self.units.physical_steps(1e-5 * np.where(spread > 0, spread, 1.0))

        def at(points: Rows) -> Floats:
            results = (
                self.predict(points, NOISY)[:2] if with_std else [self.predict(points, MEAN_ONLY)]
            )
            return np.reshape(results, (1 + with_std, len(points), -1))

        slopes = [(at(X + step) - at(X - step)) / (2 * step.sum()) for step in np.diag(steps)]
        return [*np.stack(slopes, axis=2)]
