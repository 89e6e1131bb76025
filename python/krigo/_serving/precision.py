"""How far a float32 prediction lies from the float64 one."""

import numpy as np

from krigo._base.data import moments
from krigo._process.protocol import LATENT, NOISY, Predict, Predictive

# Half of the promised 1e-3, since the check sees only a sample of the inputs.
_FLOAT32_LIMIT = 5e-4


def float32_error(model: Predictive, single: Predict) -> float:
    """The largest error at training rows, and between and beyond them. Too large a one raises."""
    (X, y), rng = model.training_data(), np.random.default_rng(0)
    start, end = X[rng.integers(len(X), size=(2, 480))].astype(np.float64)
    probes = start + (end - start) * np.maximum(rng.uniform(-0.5, 1.2, (480, 1)), 0)
    level, spread = moments(y)
    scale = np.where(spread > 0, spread, np.where(level != 0, np.abs(level), 1.0))
    errors = [
        np.subtract(*(call(probes, kind, None, None)[:2] for call in (single, model.predicting())))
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
