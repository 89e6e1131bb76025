"""Predictions of the training rows without themselves, and their measures."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, Self

import numpy as np

from krigo._base.typing import Floats
from krigo._model.units import ResponseMap


def relative_error(errors: Floats, y: Floats, precision: Floats | None = None) -> Floats:
    """Mean squared error over the variance of y, down the rows, which count by `precision`."""
    mean = partial(np.average, axis=0, weights=precision)  # a product would wake BLAS's threads
    spread = mean((y - mean(y)) ** 2)
    return np.asarray(mean(errors**2) / np.where((y != y[0]).any(axis=0), spread, 1.0))


def standardized(errors: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The standard deviations as a column, and the errors (n, targets) in units of them."""
    std = np.sqrt(np.maximum(variances, np.finfo(np.float64).tiny))[:, None]
    return std, errors / std


@dataclass(frozen=True, eq=False)
class LeaveOut:
    """Each training row as predicted without it, or without its group. Made by `loo`.

    With several targets, every field gains a last axis. A row is NaN if the others cannot
    determine the trend.

    Attributes
    ----------
    observed, mean, std : ndarray of shape (n,)
        In the units of y. `std` is that of the observation, so it has its noise.
    residuals : ndarray of shape (n,)
        (observed - mean) / std. About 95% lie within 1.96 of zero if the model is calibrated.
    score : float
        The mean squared error over the variance of y.
    outlier_factor : float
        max(1, largest absolute residual / 3).

    Examples
    --------
    >>> result = krigo.Kriging().fit(X, y).loo()
    >>> result.residuals.shape, bool(result.score < 0.1)
    ((60,), True)
    """

    observed: Floats
    mean: Floats
    std: Floats
    residuals: Floats
    score: Any
    outlier_factor: Any

    @classmethod
    def _of(cls, y: Floats, errors: Floats, variances: Floats, response: ResponseMap) -> Self:
        """From standardised errors (n, targets) and variances (n,)."""
        y, known = y.reshape(errors.shape), ~np.isnan(variances)
        if not known.any():
            raise ValueError("Too few rows remain to estimate the trend once any are left out.")
        std, residuals = standardized(errors, variances)
        return cls(
            response.physical(y),
            response.physical(y - errors),
            response.physical_steps(std * np.ones_like(y[0])),
            residuals,
            relative_error(errors[known], y[known]),
            np.maximum(1.0, np.abs(residuals[known]).max(axis=0) / 3),
        )

    @classmethod
    def _joined(cls, parts: Sequence[Self], join: Any) -> Self:
        return cls(*(join([getattr(part, each.name) for part in parts]) for each in fields(cls)))
