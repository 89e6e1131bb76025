"""Transforms of the standardised response, scaled so that their mean log slope is zero.

Likelihoods under different transforms then compare as they are.
"""

import numpy as np

from krigo import _core
from krigo._base.typing import Floats
from krigo._model.data import Data

Transform = _core.Transform
IDENTITY = Transform()
_WEAKEST = 0.02  # a bend below this is no bend, and its moments would lose digits
_STRONGEST = 8.0


def response_range(y: Floats) -> tuple[float, float]:
    """The middle and the half width."""
    return float(y.min() + np.ptp(y) / 2), float(np.ptp(y) / 2)


def bent(y: Floats, strength: float) -> Transform:
    """The logarithm of the distance from a pole, which is e^(2 strength) times nearer the least y
    than the greatest."""
    return Transform.bent(y, *response_range(y), strength) if abs(strength) > _WEAKEST else IDENTITY


def strongest_bends(y: Floats) -> tuple[float, float]:
    """Rows that tie at an end of the range would draw the pole onto them, and the likelihood to
    infinity. So it stays as far from them as the next value is."""
    values, counts = np.unique(y, return_counts=True)
    gaps = np.array([values[-1] - values[-2], values[1] - values[0]]) * (counts[[-1, 0]] > 2)
    limits = np.minimum(np.log1p(np.ptp(y) / np.maximum(gaps, 1e-100)) / 2, _STRONGEST)
    return -float(limits[0]), float(limits[1])


def logarithm(
    y: Floats, zero: float, reach: float, centre: float | None = None, scale: float | None = None
) -> Transform:
    """(log(y - zero) - centre) / scale. From `reach` times the greatest y, it goes on straight."""
    gain = float(np.exp(-(np.mean(np.log(y - zero)) if centre is None else centre)))
    low, high = gain * (y.min() - zero), gain * (y.max() - zero)
    return Transform(pole=zero, gain=gain, rate=scale or gain, least=1e-9 * low, most=reach * high)


def covering(transform: Transform, old: Floats, y: Floats) -> Transform:
    """`transform`, which was made for the responses `old`, unless some of y reach its pole.

    Then it is one as strong over their range, or else one such row would outweigh all the others.
    """
    if transform.rate == 0 or np.min((y - transform.pole) * transform.gain) >= transform.least:
        return transform
    ends = np.abs(np.array([old.min(), old.max()]) - transform.pole)
    return bent(y, float(np.log(ends[1] / ends[0]) / 2))


def transformed(data: Data, transform: Transform) -> Data:
    """Known noise is carried over by the slope at its row."""
    if transform.rate == 0:
        return data
    known = data.noise.known * transform.slope(data.y) ** 2
    return data._replace(y=transform.forward(data.y), noise=data.noise._replace(known=known))
