"""How far a float32 prediction lies from the float64 one."""

from collections.abc import Sequence

import numpy as np

from krigo._base.data import moments
from krigo._base.typing import Floats, Rows
from krigo._process.protocol import LATENT, NOISY, Predict, Predictive

# Half of the promised 1e-3, since the check sees only a sample of the inputs.
_FLOAT32_LIMIT = 5e-4


def probes(X: Rows, categories: Sequence[int], seed: int = 0) -> Floats:
    """Rows of X, and points between and beyond them."""
    rng = np.random.default_rng(seed)
    start, end = X[rng.integers(len(X), size=(2, 480))].astype(np.float64)
    steps = (end - start) * np.maximum(rng.uniform(-0.5, 1.2, (480, 1)), 0)
    steps[:, [*categories]] = 0
    return np.asarray(start + steps)


def float32_error(model: Predictive, single: Predict, points: Floats) -> float:
    """The largest error at these points. Too large a one raises."""
    level, spread = moments(model.training_data()[1])
    scale = np.where(spread > 0, spread, np.where(level != 0, np.abs(level), 1.0))
    errors = [
        np.subtract(*(call(points, kind, None, None)[:2] for call in (single, model.predicting())))
        for kind in (NOISY, LATENT)
    ]
    error = float(np.nan_to_num(np.abs(errors) / scale, nan=np.inf).max())
    if error > _FLOAT32_LIMIT:
        raise ValueError(
            f"This model is too ill-conditioned for float32: its error would be {error:.1e} "
            f"standard deviations of the response, above {_FLOAT32_LIMIT:.0e}. Use float64, "
            "or a trend, which keeps the kernel's variance small."
        )
    return error
