"""Dense, noisy data: rows too close for the kernel to tell apart are averaged before predicting.

Otherwise all the neighbours of a query could be replicates of one site, or lie on one line.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from krigo._base.data import first_equal_rows
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Model
from krigo._model.noise import Noise
from krigo._process.exact import CHEAP_FACTOR_ROWS
from krigo._process.neighbors import NeighborProcess, Neighbors
from krigo._process.process import Method, Process
from krigo._process.protocol import Predict, Predictive
from krigo.kernels._resolved import Resolved

_UNSEEN = 0.05  # variance of the signal's change across a cell, relative to the noise


def cells(model: Model) -> Indices:
    """Number the cells of a grid that hold rows, and return each row's."""
    kernel, X = model.kernel, model.data.X
    noise = np.quantile(model.data.noise.total(kernel, X[:1]), 0.1)
    low, extent = X.min(axis=0), np.ptp(X, axis=0)
    steps = np.outer(extent, 2.0 ** np.arange(-30, 1.5, 0.5))  # for each input, ascending
    changes = np.zeros(steps.shape)
    for point in X[:: len(X) // 3 + 1]:
        for j in np.flatnonzero(extent):
            line = point + np.outer(np.append(0, steps[j]), np.arange(len(point)) == j)
            K = kernel.matrix(line, line)
            changes[j] = np.maximum(changes[j], K[0, 0] + K.diagonal()[1:] - 2 * K[0, 1:])
    budget = _UNSEEN * noise / max(1, int(np.sum(changes.max(axis=1) > _UNSEEN * noise)))
    unseen = np.logical_and.accumulate(changes <= budget, axis=1)
    size = np.max(steps * unseen, axis=1)
    keys = np.where(size > 0, np.floor((X - low) / np.where(size > 0, size, 1)), X)
    return np.unique(first_equal_rows(keys), return_inverse=True)[1]


@dataclass(frozen=True)
class Cells(Method):
    """Predicts by `inner` from one average for each cell. Likelihood and leave-out see all rows."""

    inner: Method
    neighbors: Neighbors

    def condition(self, model: Model, cell: Indices | None = None) -> "CellProcess":
        kernel, data = model.kernel, model.data
        cell = cells(model) if cell is None else cell
        precision = 1 / np.maximum(data.noise.total(kernel, data.X), 1e-200)
        total = np.bincount(cell, precision)
        share = precision / total[cell]

        def average(values: Floats) -> Floats:
            return np.asarray(np.bincount(cell, share * values), dtype=np.float64)

        X = np.column_stack([average(column) for column in data.X.T])
        merged = data._replace(X=X, y=average(data.y), noise=Noise.summing_to(1 / total, kernel, X))
        inner = self.inner.condition(model._replace(data=merged))
        return CellProcess(self, self.neighbors.condition(model), inner, cell, share)

    def conditioning_sets(self, kernel: Resolved, X: Rows) -> Indices:
        return self.neighbors.conditioning_sets(kernel, X)

    def footprint(self, rows: int) -> float:
        return self.inner.footprint(min(rows // 2, CHEAP_FACTOR_ROWS))


class CellProcess(Process):
    def __init__(
        self, method: Cells, whole: NeighborProcess, inner: Process, cell: Indices, share: Floats
    ) -> None:
        """`cell` is each row's, and `share` its part in that cell's average."""
        super().__init__(whole.model, method, whole.solution)
        self.whole, self.inner, self.cell, self.share = whole, inner, cell, share

    def standardized(self) -> Self:
        twin = super().standardized()
        twin.inner = self.inner.standardized()
        return twin

    def _bind(self) -> Any:
        return self.inner.posterior()

    def predicting(self, dtype: Any = np.float64) -> Predict:
        return self.inner.predicting(dtype)

    def left_out(self, groups: Indices | None) -> tuple[Floats, Floats]:
        return self.whole.left_out(groups)

    def standardized_covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        return self.inner.standardized_covariance(X, noisy, factor)

    def weights(self, X: Rows) -> Floats:
        return self.inner.weights(X)[:, self.cell] * self.share[:, None]

    def frozen(self) -> Predictive:
        return self.inner.frozen()
