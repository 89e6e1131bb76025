"""Adding just enough to a covariance's diagonal for it to factorise."""

from collections.abc import Callable

import numpy as np

from krigo import _core
from krigo._model.data import Model

_STEPS = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6)  # relative to the prior variance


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
