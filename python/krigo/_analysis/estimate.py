"""An answer with the surrogate's own uncertainty about it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from krigo import _core
from krigo._base.data import moments
from krigo._base.typing import Floats
from krigo._model.transform import IDENTITY

DRAWS = 400


class Normals(NamedTuple):
    """Mixtures of normal distributions, whose means and stds are (parts, quantities)."""

    weights: Floats

    def _bound(self) -> _core.Mixture:
        return _core.Mixture(self.weights.tolist(), [IDENTITY] * len(self.weights))

    def moments(self, means: Floats, stds: Floats) -> Floats:
        return self._bound().moments(means, stds)

    def quantiles(self, means: Floats, stds: Floats, levels: Floats) -> Floats:
        return self._bound().quantiles(means, stds, np.column_stack([levels, ndtri(levels)]))


class Belief(ABC):
    """The distribution of each of some quantities of one target."""

    value: Floats

    @abstractmethod
    def std(self) -> Floats: ...

    @abstractmethod
    def quantiles(self, levels: Floats) -> Floats:
        """(quantities, levels)"""

    def interval(self, level: float) -> Floats:
        """(quantities, 2)"""
        return self.quantiles(np.array([1 - level, 1 + level]) / 2)


class Sampled(Belief):
    def __init__(self, samples: Floats, value: Floats | None = None) -> None:
        """`samples` is (quantities, draws). A `value` stands in for their mean."""
        self._samples, self.value = samples, samples.mean(axis=1) if value is None else value

    def std(self) -> Floats:
        return moments(self._samples.T)[1]

    def quantiles(self, levels: Floats) -> Floats:
        # By this method a further draw falls below a quantile with exactly its probability.
        return np.quantile(self._samples, levels, axis=1, method="weibull").T


class Estimate:
    """What `exceedance`, `average` and `sensitivity` find. Several targets add a last axis.

    Attributes
    ----------
    value : float or ndarray
        The expected answer.
    std : float or ndarray
        Its standard deviation: how far the surrogate is from knowing it. The rows that were asked
        about are taken as given.

    Examples
    --------
    >>> mean = krigo.average(krigo.Kriging().fit(X, y), X)
    >>> lower, upper = mean.interval(0.95)
    >>> bool(lower < mean.value < upper)
    True
    """

    def __init__(self, targets: Sequence[Belief], is_single: bool = False) -> None:
        self._targets, self._is_single = targets, is_single
        self.value = self._shaped([each.value for each in targets])

    def _shaped(self, values: Sequence[Floats]) -> Any:
        joined = np.stack(values, axis=-1) if len(values) > 1 else values[0]
        return joined[0] if self._is_single else joined

    @cached_property
    def std(self) -> Any:
        return self._shaped([each.std() for each in self._targets])

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """Return the central interval. It follows any skew, so it need not be symmetric.

        Parameters
        ----------
        level : float, default=0.95
            Between 0 and 1. For a one-sided 95% bound, take one end of the 90% interval.

        Returns
        -------
        lower, upper : each of the shape of `value`

        Examples
        --------
        >>> lower, upper = krigo.exceedance(krigo.Kriging().fit(X, y), X, 1.0).interval(0.9)
        """
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise ValueError(f"level must lie between 0 and 1, got {level!r}.")
        ends = [each.interval(level) for each in self._targets]
        return self._shaped([e[:, 0] for e in ends]), self._shaped([e[:, 1] for e in ends])

    def __repr__(self) -> str:
        value, std = (np.array2string(np.array(x), precision=4) for x in (self.value, self.std))
        return f"Estimate(value={value}, std={std})"
