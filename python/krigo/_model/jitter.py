"""The limits of the arithmetic: its rounding, and the jitter that lets a covariance factorise."""

from collections.abc import Callable

import numpy as np

from krigo import _core
from krigo._base.data import middle
from krigo._base.typing import Floats
from krigo._model.data import Model

_STEPS = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6)  # relative to the prior variance
_ROUNDING = 2e-6  # of the response's median deviation


def rounding(y: Floats) -> float:
    """An error in y below which the arithmetic may be to blame."""
    return _ROUNDING * middle(abs(y - middle(y)))


def with_least_jitter[Result](attempt: Callable[[Model], Result], model: Model) -> Result:
    """Return `attempt` on the model with its own jitter, or else the first more that works."""
    kernel, data = model.kernel, model.data
    for step in (*_STEPS, np.nan):
        try:
            return attempt(model)
        except _core.NotPositiveDefinite:
            more = step * float(kernel.variance(data.X[:1000]).mean())
            model = model._replace(data=data.with_jitter(data.noise.jitter + more))
    raise np.linalg.LinAlgError(
        f"The kernel {kernel.source} is not positive definite on these inputs, even with jitter."
    )
