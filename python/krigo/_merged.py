"""Dense, noisy data: rows too close for the kernel to tell apart are averaged before predicting.

Otherwise all the neighbours of a query could be replicates of one site, or lie on one line.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from krigo import _core
from krigo._covariance import kernel_matrix, white_variance
from krigo._data import Data, Units
from krigo._exact import ExactProcess
from krigo._neighbors import NeighborProcess, Neighbors
from krigo._process import Process
from krigo._replicates import first_equal_rows
from krigo._typing import Floats, Indices, Rows
from krigo.kernels import Kernel

_UNSEEN = 0.05  # variance of the signal's change across a cell, relative to the noise


def cells(kernel: Kernel, data: Data) -> Indices:
    """Number the cells of a grid that hold rows, and return each row's."""
    X = data.X
    noise = np.quantile(white_variance(kernel, X[:1]) + data.noise, 0.1)
    low, extent = X.min(axis=0), np.ptp(X, axis=0)
    steps = np.outer(extent, 2.0 ** np.arange(-30, 1.5, 0.5))  # for each input, ascending
    changes = np.zeros(steps.shape)
    for point in X[:: len(X) // 3 + 1]:
        for j in np.flatnonzero(extent):
            line = point + np.outer(np.append(0, steps[j]), np.arange(len(point)) == j)
            K = kernel_matrix(kernel, line, line)
            changes[j] = np.maximum(changes[j], K[0, 0] + K.diagonal()[1:] - 2 * K[0, 1:])
    budget = _UNSEEN * noise / max(1, int(np.sum(changes.max(axis=1) > _UNSEEN * noise)))
    unseen = np.logical_and.accumulate(changes <= budget, axis=1)
    size = np.max(steps * unseen, axis=1)
    keys = np.where(size > 0, np.floor((X - low) / np.where(size > 0, size, 1)), X)
    return np.unique(first_equal_rows(keys), return_inverse=True)[1]


@dataclass(eq=False)
class MergedProcess(NeighborProcess):
    """Predicts from one averaged row for each cell. Likelihood and leave-out see all the rows."""

    inner: Process = field(kw_only=True)
    cell: Indices = field(kw_only=True)
    share: Floats = field(kw_only=True)  # of each row in its cell's average

    @classmethod
    def merge(
        cls, kernel: Kernel, data: Data, units: Units, neighbors: Neighbors, exact: bool
    ) -> Self:
        cell, white = cells(kernel, data), white_variance(kernel, data.X)
        precision = 1 / np.maximum(white + data.noise, 1e-200)
        total = np.bincount(cell, precision)
        share = precision / total[cell]

        def average(values: Floats) -> Floats:
            return np.asarray(np.bincount(cell, share * values), dtype=np.float64)

        X = np.column_stack([average(column) for column in data.X.T])
        merged = data._replace(X=X, y=average(data.y), noise=1 / total - white_variance(kernel, X))
        inner: Process
        if exact:
            inner = ExactProcess.fit(kernel, merged, units)
        else:
            inner = NeighborProcess.fit(kernel, merged, units, neighbors)
        whole = NeighborProcess.fit(kernel, data, units, neighbors)
        parts = kernel, data, units, whole.coefficients, whole.whitener, whole.log_likelihood
        return cls(*parts, neighbors=neighbors, inner=inner, cell=cell, share=share)

    def conditioned(self, kernel: Kernel, data: Data) -> Self:
        exact = isinstance(self.inner, ExactProcess)
        return self.merge(kernel, data, self.units, self.neighbors, exact)

    def predicting(self) -> Process:
        return self.inner

    def posterior(self) -> _core.Posterior | None:
        return self.inner.posterior()

    def covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        return self.inner.covariance(X, noisy, factor)

    def weights(self, X: Rows) -> Floats:
        return self.inner.weights(X)[:, self.cell] * self.share
