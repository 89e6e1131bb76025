"""Where the search for hyperparameters starts: at the scale of the data, not of the bounds."""

from typing import Any

import numpy as np

from krigo import _core
from krigo._data import Data, moments
from krigo._translate import describe
from krigo._typing import Floats
from krigo.kernels import Kernel


class Landscape:
    """A kernel's theta, with what each entry means and its typical value on this data."""

    def __init__(self, kernel: Kernel, data: Data) -> None:
        self.own: Floats = kernel.theta
        self.bounds: Floats = kernel.bounds
        inputs = data.X.shape[1]
        description = describe(kernel)
        roles = _core.theta_roles(description, inputs) if description else _roles_by_name(kernel)
        kinds, columns = (np.array(each) for each in zip(*roles, strict=True))
        self._scales, self._noises = kinds == "scale", kinds == "noise"

        spread = moments(data.X)[1]
        # A constant column's length scale has no effect, so it is held at its longest.
        idle = (columns >= 0) & (spread[columns] == 0) & np.isfinite(self.bounds[:, 1])
        self.bounds[idle, 0] = self.bounds[idle, 1]
        spread[spread == 0] = spread.max() or 1.0
        # At this length scale, two typical rows are correlated by about a third.
        lengths = np.where(columns >= 0, spread[columns], spread.mean()) * np.sqrt(inputs)
        variance = float(np.var(data.y)) or 1.0
        self._typical = self.own.copy()
        self._typical[self._scales] = np.log(lengths[self._scales])
        self._typical[self._noises] = np.log(0.1 * variance)
        if np.sum(kinds == "variance") == 1:  # among several, the user's proportions count
            self._typical[kinds == "variance"] = np.log(variance)

    def starts(self, count: int, rng: np.random.Generator, trust_own: bool) -> Floats:
        """The kernel's own theta if trusted, then the typical one, then draws around that."""
        size = (count, len(self.own))
        offsets = rng.normal(0, 1, size)
        # Length scales move together, and each by itself.
        offsets[:, self._scales] += rng.uniform(-2, 1, (count, 1))
        offsets[:, self._noises] = rng.uniform(-6, 1.5, size)[:, self._noises]
        fixed = [self.own, self._typical] if trust_own else [self._typical]
        return np.vstack([*fixed, self._typical + offsets])[:count]

    def revived(self, theta: Floats) -> Floats:
        """Optima of a subset, as starts for more rows.

        What the subset switched off has no gradient left, so it is brought back within reach.
        """
        return np.where(self._scales, np.minimum(theta, self._typical + 4), theta)


def _roles_by_name(kernel: Kernel) -> list[tuple[str, Any]]:
    """For a kernel that the core does not know, go by scikit-learn's usual names."""
    kinds = {"length_scale": "scale", "noise_level": "noise", "constant_value": "variance"}
    return [
        (kinds.get(each.name.rpartition("__")[2], "shape"), -1)
        for each in kernel.hyperparameters
        if not each.fixed
        for _ in range(each.n_elements)
    ]
