"""The four candidate kernels of classical kriging."""

import numpy as np
from sklearn.utils import check_scalar

from krigo._base.typing import Floats
from krigo.kernels import RBF, ConstantKernel, Kernel, Matern, WhiteKernel

_SMOOTHNESS = {
    "Exponential (Matern 1/2)": 0.5,
    "Matern 3/2": 1.5,
    "Matern 5/2": 2.5,
    "Gaussian (RBF)": None,
}
CANDIDATE_NAMES = tuple(_SMOOTHNESS)


def build_kriging_candidate_kernels(n_features: int) -> dict[str, Kernel]:
    """Return the unfitted candidates `C * R + WhiteKernel` by name, the roughest first.

    They are meant for standardised inputs and `normalize_y=True`. Each input has a length scale
    that can go flat, and the noise is learned.

    Parameters
    ----------
    n_features : int
        The number of inputs.

    Returns
    -------
    dict of str to Kernel

    Examples
    --------
    >>> krigo.build_kriging_candidate_kernels(2)["Matern 3/2"]
    1**2 * Matern(length_scale=[1, 1], nu=1.5) + WhiteKernel(noise_level=0.1)
    """
    check_scalar(n_features, "n_features", (int, np.integer), min_val=1)
    return {name: candidate(name, np.ones(n_features), 1.0) for name in CANDIDATE_NAMES}


def candidate(name: str, x_scale: Floats, y_variance: float, shortest: float = 1e-3) -> Kernel:
    """The candidate for data of these scales."""
    bounds = (shortest, 1e3) if np.all(x_scale == 1) else np.outer(x_scale, (shortest, 1e3))
    nu = _SMOOTHNESS[name]
    correlation = Matern(x_scale.copy(), bounds, nu) if nu else RBF(x_scale.copy(), bounds)
    variance = ConstantKernel(y_variance, (1e-5 * y_variance, 1e6 * y_variance))
    noise = WhiteKernel(0.1 * y_variance, (1e-8 * y_variance, 10 * y_variance))
    return variance * correlation + noise
