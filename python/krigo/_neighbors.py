"""The nearest-neighbour process: Vecchia's approximation, for data too large to factorise."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from krigo import _core
from krigo._data import Data, Units, moments
from krigo._likelihood import problem
from krigo._memory import require_memory
from krigo._process import Process
from krigo._translate import describe
from krigo._typing import Description, Floats, Indices, Rows
from krigo.kernels import Kernel

MAX_NEIGHBORS = 1000


class Neighbors(NamedTuple):
    """How many neighbours the likelihood conditions on, and how many a prediction uses."""

    fitting: int
    predicting: int


AUTO_NEIGHBORS = Neighbors(fitting=31, predicting=63)


def _description(kernel: Kernel) -> Description:
    if (description := describe(kernel)) is None:
        raise ValueError(
            f'method="neighbors" needs a kernel that krigo evaluates natively, which {kernel} is '
            'not. Use method="exact".'
        )
    return description


def metric(kernel: Kernel, X: Rows) -> Floats:
    """The scale of each input in the space where neighbours are sought."""
    scales = _core.shortest_scales(_description(kernel), X.shape[1])
    if np.isfinite(scales).any():
        return scales
    spread = moments(X)[1]
    return np.where(spread > 0, spread, np.inf)


def conditioning_sets(kernel: Kernel, X: Rows, neighbors: int, terms: int | None = None) -> Indices:
    """For all rows, or `terms` evenly spread ones: the nearest earlier rows in max-min order."""
    count = max(1, min(neighbors, len(X) - 1))
    terms = min(terms or len(X), len(X))
    require_memory(terms * count, f"Keeping {count} neighbours a row", "Lower n_neighbors.")
    return _core.conditioning_sets(X, metric(kernel, X), count, terms)


@dataclass(eq=False)
class NeighborProcess(Process):
    neighbors: Neighbors = field(kw_only=True)

    @classmethod
    def fit(
        cls,
        kernel: Kernel,
        data: Data,
        units: Units,
        neighbors: Neighbors,
        sets: Indices | None = None,
    ) -> Self:
        if sets is None:
            sets = conditioning_sets(kernel, data.X, neighbors.fitting)
        _, coefficients, whitener, *_, value = problem(
            _description(kernel), data.X, data, sets
        ).solve(None)
        return cls(kernel, data, units, coefficients, whitener, value, neighbors=neighbors)

    def conditioned(self, kernel: Kernel, data: Data) -> Self:
        return self.fit(kernel, data, self.units, self.neighbors)

    def conditioning_sets(self, data: Data) -> Indices:
        return conditioning_sets(self.kernel, data.X, self.neighbors.fitting)

    def _state(self) -> tuple[Any, ...]:
        count = min(self.neighbors.predicting, len(self.data.X))
        return self.data.y, self.data.noise, metric(self.kernel, self.data.X), count

    def leave_out(
        self, groups: Indices | None, rows: Indices | None = None
    ) -> tuple[Floats, Floats]:
        """Predicts all rows, or `rows`, from their nearest in other groups, at the fitted trend."""
        everyone = np.arange(len(self.data.X))
        rows = everyone if rows is None else rows
        posterior = self.bind(_description(self.kernel), self.data.X, Units())
        mean, std = posterior.leave_out(rows, everyone if groups is None else groups)
        return (self.data.y[rows] - mean)[:, None], std**2 + self.data.noise[rows]

    def covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        raise NotImplementedError(
            "A nearest-neighbour model predicts each row from its own neighbours, so it has no "
            'joint covariance to return or draw from. Use return_std=True, or fit method="exact" '
            "on the rows around the region of interest."
        )

    def weights(self, X: Rows) -> Floats:
        raise NotImplementedError(
            "A nearest-neighbour model never forms the weights of all its training rows. Fit "
            'method="exact" on the rows around the region of interest.'
        )
