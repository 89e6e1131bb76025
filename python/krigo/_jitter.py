"""Adding just enough to a covariance's diagonal for it to factorise."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from krigo import _core
from krigo._covariance import prior_variance
from krigo._data import Data
from krigo.kernels import Kernel

Result = TypeVar("Result")

_STEPS = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6)  # relative to the prior variance


def with_least_jitter(
    attempt: Callable[[Data], Result], kernel: Kernel, data: Data, least: float = 0.0
) -> tuple[Result, float]:
    """Return `attempt` on the data with the first jitter that works, and that jitter."""
    jitter = least
    for step in (*_STEPS, np.nan):
        try:
            return attempt(data._replace(noise=data.noise + jitter)), jitter
        except _core.NotPositiveDefinite:
            jitter = least + step * float(prior_variance(kernel, data.X[:1000]).mean())
    raise np.linalg.LinAlgError(
        f"The kernel {kernel} is not positive definite on these inputs, even with jitter."
    )
