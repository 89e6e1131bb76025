"""The small result types of the public interface."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from krigo._data import Units
from krigo._typing import Floats
from krigo.kernels import Kernel


@dataclass(frozen=True, eq=False)
class LeaveOut:
    """Each training row as predicted without it, or without its group.

    With several targets, every field gains a last axis.
    """

    observed: Floats
    mean: Floats
    std: Floats  # of the observation, so with its noise
    residuals: Floats  # (observed - mean) / std
    score: Any  # mean squared error over the variance of y
    outlier_factor: Any  # max(1, largest absolute residual / 3)

    @classmethod
    def of(cls, y: Floats, errors: Floats, variances: Floats, units: Units) -> Self:
        """From standardised values; every field has a last axis of targets."""
        y = y.reshape(errors.shape)
        std = np.sqrt(np.maximum(variances, np.finfo(np.float64).tiny))[:, None]
        residuals, spread, known = errors / std, y.var(axis=0), ~np.isnan(variances)
        return cls(
            units.y_mean + units.y_scale * y,
            units.y_mean + units.y_scale * (y - errors),
            std * np.ones_like(spread) * units.y_scale,
            residuals,
            np.mean(errors[known] ** 2, axis=0) / np.where(spread > 0, spread, 1.0),
            np.maximum(1.0, np.abs(residuals[known]).max(axis=0) / 3),
        )


@dataclass(frozen=True)
class Candidate:
    """One kernel that `Kriging` fitted, on the standardised response."""

    kernel: Kernel
    log_likelihood: float
    loo_score: float = np.nan  # MSE / var y; NaN if there are too few rows to leave one out
    gap_score: float | None = None  # the same with blocks left out, for inputs with gaps
    coverage: float = np.nan  # share of the left-out rows inside their 95% interval
    worst_residual: float = np.nan  # largest absolute standardised leave-out residual
    worst_row: int | None = None  # the position of the training row that has it
    jitter: float = 0.0  # added to the diagonal so that it factorises


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`predictions` has one row a resample and one column a row of X."""

    predictions: Floats

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the lower and upper ends of the central percentile interval."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, got {level!r}.")
        lower, upper = np.quantile(self.predictions, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return lower, upper
