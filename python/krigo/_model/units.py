"""The way into the standardised units in which a process works, and the way back."""

from typing import NamedTuple, Self

import numpy as np

from krigo._base.data import moments
from krigo._base.typing import Floats, Rows


class InputMap(NamedTuple):
    """u = (x - centre) / scale, or u = x without them. An infinite scale ignores its input.

    The core applies the same map to queries as it reads them, which spares a copy.
    """

    centre: Floats | None = None
    scale: Floats | None = None

    @classmethod
    def standardizing(cls, X: Rows, if_constant: float = np.inf) -> Self:
        """A constant input says nothing about its own effect, in any units, so it is ignored."""
        centre, spread = moments(X)
        return cls(centre, np.where(spread > 0, spread, if_constant))

    def __call__(self, X: Rows) -> Rows:
        return X if self.centre is None or self.scale is None else (X - self.centre) / self.scale

    def physical(self, U: Rows) -> Rows:
        return U if self.centre is None else self.centre + self.physical_steps(U)

    def physical_steps(self, steps: Rows) -> Rows:
        """Differences of standardised inputs in physical units. An ignored input has no scale."""
        return steps if self.scale is None else steps * np.nan_to_num(self.scale, posinf=1)

    def loses(self, X: Rows) -> bool:
        """Whether X varies an input that is ignored."""
        return self.scale is not None and bool(np.any((self.centre != X) & np.isinf(self.scale)))


class ResponseMap(NamedTuple):
    """z = (y - centre) / scale, for one target or for each. The core applies the way back."""

    centre: Floats | float = 0.0
    scale: Floats | float = 1.0

    @classmethod
    def standardizing(cls, y: Floats) -> Self:
        centre, spread = map(float, moments(y))
        return cls(centre, spread or abs(centre) or 1.0)

    def __call__(self, y: Floats) -> Floats:
        return (y - self.centre) / self.scale

    def variances(self, physical: Floats) -> Floats:
        return physical / self.scale / self.scale  # the scale's square may overflow

    def physical(self, z: Floats) -> Floats:
        return self.centre + self.scale * z

    def physical_steps(self, steps: Floats) -> Floats:
        return self.scale * steps
