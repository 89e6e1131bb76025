"""The nearest-neighbour process: Vecchia's approximation, for data too large to factorise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from krigo import _core
from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Model
from krigo._model.units import InputMap, ResponseMap
from krigo._process.likelihood import problem
from krigo._process.process import Method, Process
from krigo.kernels._resolved import Resolved

MAX_NEIGHBORS = 1000


def metric(kernel: Resolved, X: Rows) -> Floats:
    """The scale of each input in the space where neighbours are sought."""
    if not kernel.native:
        raise ValueError(
            'method="neighbors" needs a kernel that krigo evaluates natively, which '
            f'{kernel.source} is not. Use method="exact".'
        )
    scales = kernel.shortest_scales(X.shape[1])
    return scales if np.isfinite(scales).any() else np.asarray(InputMap.standardizing(X).scale)


def conditioning_sets(
    kernel: Resolved, X: Rows, neighbors: int, terms: int | None = None
) -> Indices:
    """For all rows, or `terms` evenly spread ones: the nearest earlier rows in max-min order."""
    count = max(1, min(neighbors, len(X) - 1))
    terms = min(terms or len(X), len(X))
    require_memory(terms * count, f"Keeping {count} neighbours a row", "Lower n_neighbors.")
    return _core.conditioning_sets(X, metric(kernel, X), count, terms)


@dataclass(frozen=True)
class Neighbors(Method):
    """How many neighbours the likelihood conditions on, and how many a prediction uses."""

    fitting: int = 31
    predicting: int = 63

    def condition(self, model: Model, sets: Indices | None = None) -> "NeighborProcess":
        if sets is None:
            sets = self.conditioning_sets(model.kernel, model.data.X)
        solution = problem(model.kernel, model.data).solve_with_neighbors(sets)
        return NeighborProcess(model, self, solution)

    def conditioning_sets(self, kernel: Resolved, X: Rows) -> Indices:
        return conditioning_sets(kernel, X, self.fitting)

    def footprint(self, rows: int) -> float:
        return 0.0


class NeighborProcess(Process):
    method: Neighbors

    def _bind(self, standardized: bool = False) -> Any:
        kernel, data, inputs, response = self.model
        return _core.NeighborPosterior(
            kernel=kernel.among(data.X).description,
            X=data.X,
            trend=data.trend,
            solution=self.solution,
            inputs=InputMap() if standardized else inputs,
            response=ResponseMap() if standardized else response,
            y=data.y,
            noise=data.noise.beside_kernel,
            metric=metric(kernel, data.X),
            neighbors=min(self.method.predicting, self.rows),
        )

    def left_out(
        self, groups: Indices | None, rows: Indices | None = None
    ) -> tuple[Floats, Floats]:
        """Predicts all rows, or `rows`, from their nearest in other groups, at the fitted trend."""
        data, everyone = self.model.data, np.arange(self.rows)
        rows = everyone if rows is None else rows
        posterior = self._bind(standardized=True)
        mean, std = posterior.leave_out(rows, everyone if groups is None else groups)
        return (data.y[rows] - mean)[:, None], std**2 + data.noise.beside_kernel[rows]

    def standardized_covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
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
