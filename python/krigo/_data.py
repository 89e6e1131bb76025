"""Training data in standardised units, and the way into and out of those units."""

from math import comb
from typing import NamedTuple, Self

import numpy as np

from krigo._typing import Floats, Indices, Rows

_MAX_TREND_TERMS = 1000


class Units(NamedTuple):
    """Standardised x is (x - x_mean) / x_scale, and likewise y. Inputs may be left as they are."""

    x_mean: Floats | None = None
    x_scale: Floats | None = None
    y_mean: Floats | float = 0.0
    y_scale: Floats | float = 1.0

    def inputs(self, X: Rows) -> Rows:
        return (
            X if self.x_mean is None or self.x_scale is None else (X - self.x_mean) / self.x_scale
        )

    def physical_steps(self, steps: Rows) -> Rows:
        """Differences of standardised inputs in physical units. An ignored input has no scale."""
        return steps if self.x_scale is None else steps * np.nan_to_num(self.x_scale, posinf=1)

    def physical(self, X: Rows) -> Rows:
        return X if self.x_mean is None else self.x_mean + self.physical_steps(X)

    def without_inputs(self) -> Self:
        return self._replace(x_mean=None, x_scale=None)


class Trend(NamedTuple):
    """The monomials up to `degree` in (x - centre) / scale."""

    degree: int
    centre: Floats
    scale: Floats

    @property
    def terms(self) -> int:
        return comb(len(self.centre) + self.degree, self.degree)

    def checked(self) -> Self:
        if self.terms > _MAX_TREND_TERMS:
            raise ValueError(
                f"A trend of degree {self.degree} on {len(self.centre)} inputs has {self.terms:,} "
                f"terms; the limit is {_MAX_TREND_TERMS:,}. Use a lower trend."
            )
        return self


class Data(NamedTuple):
    """y = trend(X) + f(X) + e, where e has the variance `noise` on top of any white kernel."""

    X: Rows
    y: Floats  # (n,) or (n, targets)
    noise: Floats  # (n,)
    trend: Trend | None = None
    restricted: bool = False  # REML

    def take(self, rows: Indices) -> Self:
        return self._replace(X=self.X[rows], y=self.y[rows], noise=self.noise[rows])

    def extended(self, X: Rows, y: Floats, noise: Floats) -> Self:
        return self._replace(
            X=np.concatenate([self.X, X]),
            y=np.concatenate([self.y, y.reshape(-1, *self.y.shape[1:])]),
            noise=np.concatenate([self.noise, noise]),
        )


def moments(values: Rows) -> tuple[Floats, Floats]:
    """Mean and standard deviation (ddof 0) down the rows, at any magnitude.

    The deviation is exactly zero where the values differ by no more than their rounding.
    """
    values = np.asarray(values, dtype=np.float64)
    size = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])  # a power of two: exact
    scaled = values / size
    varies = np.ptp(scaled, axis=0) > 8 * np.finfo(np.float64).eps
    mean = np.where(varies, scaled.mean(axis=0), scaled[0])
    return mean * size, np.where(varies, scaled.std(axis=0), 0.0) * size
