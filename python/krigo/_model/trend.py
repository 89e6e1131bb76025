"""The polynomial trend of universal kriging."""

from math import comb
from typing import NamedTuple, Self

import numpy as np

from krigo._base.typing import Floats
from krigo._model.units import InputMap

DEGREES = {"none": -1, "constant": 0, "linear": 1, "quadratic": 2}
_MAX_TREND_TERMS = 1000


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


def affordable_trend(degree: int, X: Floats, distinct_rows: int) -> Trend | None:
    """The trend of this degree, or the highest lower one that leaves two rows to spare."""
    if degree <= 0:
        return Trend(0, np.empty(0), np.empty(0)) if degree == 0 else None
    centre, scale = InputMap.standardizing(X)
    assert centre is not None
    assert scale is not None
    while degree > 0 and comb(np.isfinite(scale).sum() + degree, degree) > distinct_rows - 2:
        degree -= 1
    return Trend(degree, centre, scale).checked()
