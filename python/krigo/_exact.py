"""The exact process: one Cholesky factor of all the training rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from krigo import _core
from krigo._covariance import native_description, training_operands
from krigo._data import Data, Units
from krigo._likelihood import problem, require_exact_memory
from krigo._memory import require_memory
from krigo._process import Process
from krigo._typing import Floats, Indices, Rows
from krigo.kernels import Kernel

_FEWER_ROWS = "Ask for fewer rows at a time."


@dataclass(eq=False)
class ExactProcess(Process):
    factor: _core.Factor | None = None
    alpha: Any = None  # K^-1 (y - F beta), (rows,) or (rows, targets)
    whitened: Floats | None = None  # (L^-1 F M')'
    correction: Floats | None = None  # H = (K^-1 F M')'

    @classmethod
    def fit(
        cls, kernel: Kernel, data: Data, units: Units, known: _core.Factor | None = None
    ) -> Self:
        """Condition on `data`. `known` is the factor of its leading rows."""
        require_exact_memory(len(data.X), 1 if known is None else 2)
        system = problem(*training_operands(kernel, data.X), data)
        factor = system.factorize(known)
        alpha, coefficients, whitener, whitened, correction, value = system.solve(factor)
        return cls(
            kernel, data, units, coefficients, whitener, value, factor, alpha, whitened, correction
        )

    def conditioned(self, kernel: Kernel, data: Data) -> Self:
        return self.fit(kernel, data, self.units)

    def updated(self, data: Data) -> Self:
        return self.fit(self.kernel, data, self.units, self.factor)

    def means(self, kernel: Kernel, noises: Floats, X: Rows) -> Floats:
        if (description := native_description(kernel, self.data.X)) is None:
            return super().means(kernel, noises, X)
        means = problem(description, self.data.X, self.data).subset_means(
            noises, self.units.inputs(X)
        )
        return self.units.y_mean + self.units.y_scale * means

    def conditioning_sets(self, data: Data) -> None:
        return None

    def _state(self) -> tuple[Any, ...]:
        return self.alpha, self.whitened, self.factor

    def covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        m = len(X)
        require_memory(m * (m + len(self.data.X)), f"The covariance of {m:,} rows", _FEWER_ROWS)
        ((posterior, queries),) = self._batches(X, noisy, joint=True)
        return posterior.covariance(queries, noisy, factor)

    def weights(self, X: Rows) -> Floats:
        require_memory(len(X) * len(self.data.X), f"The weights of {len(X):,} rows", _FEWER_ROWS)
        parts = [posterior.weights(queries) for posterior, queries in self._batches(X)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def leave_out(self, groups: Indices | None) -> tuple[Floats, Floats]:
        """With P = K^-1 - H'H, group g has errors P_gg^-1 alpha_g and covariance P_gg^-1.

        Both are NaN where the other rows cannot determine the trend.
        """
        assert self.factor is not None
        n = len(self.data.X)
        alpha = np.reshape(self.alpha, (n, -1))
        errors, variances = np.empty(alpha.shape), np.empty(n)
        for rows, inverse in _blocks_of_inverse(self.factor, n, groups):
            covariance = (
                _invert(inverse) if self.data.trend is None else self._with_trend(rows, inverse)
            )
            errors[rows] = covariance @ alpha[rows]
            variances[rows] = covariance.diagonal(axis1=1, axis2=2)
        return errors, variances

    def _with_trend(self, rows: Indices, inverse: Floats) -> Floats:
        """The inverses of blocks of P, from those blocks of K^-1."""
        assert self.correction is not None
        local = self.correction.T[rows]
        # The shortfall from one keeps a block invertible when it holds all of a trend term.
        covariance = _invert(inverse - (1 - 1e-13) * local @ local.transpose(0, 2, 1))
        inflation = np.abs(np.sum(local * (covariance @ local), axis=(1, 2)))
        covariance[inflation > 1e10] = np.nan
        return covariance


def _invert(blocks: Floats) -> Floats:
    return 1 / blocks if blocks.shape[1] == 1 else np.asarray(np.linalg.inv(blocks), np.float64)


def _blocks_of_inverse(
    factor: _core.Factor, n: int, groups: Indices | None
) -> list[tuple[Indices, Floats]]:
    """For each size of group: the rows (groups, size) and their blocks of K^-1."""
    if groups is None or np.bincount(groups).max() == 1:
        require_exact_memory(n, 2)
        return [(np.arange(n)[:, None], factor.inverse_diagonal()[:, None, None])]
    require_exact_memory(n, 5)
    inverse = factor.inverse()
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    batches = [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
    return [(rows, inverse[rows[:, :, None], rows[:, None, :]]) for rows in batches]
