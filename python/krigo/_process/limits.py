"""The spread of a response whose mean has been cut at a limit.

If the mean lay t stds beyond the limit, only the tail that reaches back is left. The variance is
then twice that tail's second moment about the limit, so that it is continuous at t = 0.
"""

import numpy as np
from scipy.special import ndtr

from krigo._base.typing import Floats


def narrowing(excess: Floats, std: Floats) -> tuple[Floats, Floats]:
    """The factor on the std, and its derivative by t, where the mean was cut by `excess`."""
    t = np.minimum(np.abs(excess) / (std + 1e-150), 30)
    tail, density = ndtr(-t), np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)
    factor = np.sqrt(2 * ((1 + t**2) * tail - t * density))
    return factor, 2 * (t * tail - density) / factor


def narrowed_slopes(excess: Floats, std: Floats, slopes: Floats) -> Floats:
    """The derivatives (2, m, d) of the mean and std, from those before the cut."""
    factor, by_t = (each[:, None] for each in narrowing(excess, std))
    side, t = np.sign(excess)[:, None], (np.abs(excess) / (std + 1e-150)).clip(max=30)[:, None]
    of_std = factor * slopes[1] + by_t * (side * slopes[0] - t * slopes[1])
    return np.array([np.where(side == 0, slopes[0], 0), of_std])
