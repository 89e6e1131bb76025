"""The periods that a series shows, as starts for periodic kernels."""

import numpy as np
from numpy.polynomial import legendre
from scipy.ndimage import median_filter
from scipy.optimize import minimize_scalar
from scipy.signal import periodogram

from krigo._base.typing import Floats

_MOST_PERIODS, _HARMONICS = 3, 6
_CYCLES = 1.9  # the fewest that the data must span
_OVERSAMPLING = 8
_MOST_BINS, _MOST_ROWS, _MOST_OTHERS = 2**18, 50_000, 20
_MARGIN = 3.0  # log odds against the highest peak of pure noise
_FUNDAMENTAL = 16.0  # power over its level, which is itself known to only 30%


class _Series:
    """Times run from zero to one, so a frequency counts the cycles in the data."""

    def __init__(self, t: Floats, y: Floats, others: Floats) -> None:
        self.t, self.y, steps = t, y, np.diff(np.unique(t))
        # Regular times show nothing above half their rate. Irregular ones do.
        self.highest = min(0.5 / np.quantile(steps, 0.25), 2 * len(steps), _MOST_BINS / 4)
        others = others[:, :_MOST_OTHERS]
        self.basis = np.hstack([legendre.legvander(2 * t - 1, 2), others, others**2])

    def take_out(self, frequency: float) -> None:
        """With its harmonics."""
        orders = np.arange(1, np.clip(self.highest / frequency, 1, _HARMONICS) + 0.01)
        angles = np.outer(self.t, 2 * np.pi * frequency * orders)
        self.basis = np.hstack([self.basis, np.cos(angles), np.sin(angles)])

    def residuals(self) -> Floats:
        rest = self.y - self.basis @ np.linalg.lstsq(self.basis, self.y)[0]
        return np.asarray(np.clip(rest, *np.quantile(rest, [0.005, 0.995])))  # no gross errors

    def spectrum(self, rest: Floats) -> tuple[Floats, Floats, Floats]:
        """Frequencies, their power, and that over the level around them."""
        bins = int(4 * self.highest) + 1
        sums = np.bincount(np.rint(self.t * bins).astype(np.intp), rest)
        frequencies, power = periodogram(sums, bins, "tukey", _OVERSAMPLING * bins, False)
        coarse = median_filter(power[::_OVERSAMPLING], 25, mode="mirror") / np.log(2)
        level = np.interp(frequencies, frequencies[::_OVERSAMPLING], coarse) + 1e-12 * power.max()
        own = (frequencies >= _CYCLES) & (frequencies <= self.highest * 1.001)
        return frequencies[own], power[own], (power / (level + 1e-300))[own]

    def refined(self, frequency: float, rest: Floats) -> float:
        def loss(f: float) -> float:
            return -float(np.abs(np.sum(rest * np.exp(2j * np.pi * f * self.t))))

        return float(minimize_scalar(loss, bounds=frequency + np.array([-1, 1]) / _OVERSAMPLING).x)


def periods(X: Floats, y: Floats, time: int) -> list[float]:
    """Along the input `time`, the strongest first. Each is taken out before the next is sought."""
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS]
    t, found = X[rows, time], list[float]()
    if len(np.unique(t)) < 12 or not np.isfinite(span := float(np.ptp(t))):
        return found
    series = _Series((t - t.min()) / span, y[rows], np.delete(X[rows], time, axis=1))
    for _ in range(_MOST_PERIODS if series.highest > 2 * _CYCLES else 0):
        frequencies, power, ratios = series.spectrum(rest := series.residuals())
        if not (stands_out := ratios > np.log(series.highest) + _MARGIN).any():
            break
        peak = series.refined(frequencies[np.where(stands_out, power, 0).argmax()], rest)
        series.take_out(peak)
        # It may be a harmonic of a weaker one, which its leakage hid.
        frequencies, _, ratios = series.spectrum(series.residuals())
        for lower in peak / np.array([4, 3, 2]):
            if np.interp(lower, frequencies, ratios, left=0) > _FUNDAMENTAL:
                series.take_out(peak := lower)
                break
        if all(abs(span / each - peak) > 1 for each in found):
            found.append(float(span / peak))
    return found
