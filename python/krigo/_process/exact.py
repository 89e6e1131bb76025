"""The exact process: one Cholesky factor of all the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from krigo import _core
from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Model
from krigo._process.likelihood import problem, require_exact_memory
from krigo._process.process import FEWER_ROWS, Method, Process
from krigo._process.protocol import Predict
from krigo._process.tabulated import TabulatedPosterior
from krigo.kernels._resolved import Resolved

EXACT_SEARCH_ROWS = 2_000  # up to here, an exact search takes seconds, and several fit in memory
CHEAP_FACTOR_ROWS = 10_000  # and up to here, so does one factorisation


@dataclass(frozen=True)
class Exact(Method):
    def condition(self, model: Model, known: _core.Factor | None = None) -> "ExactProcess":
        """`known` is the factor of the leading rows."""
        require_exact_memory(len(model.data.X), 1 if known is None else 2)
        return ExactProcess(model, self, problem(model.kernel, model.data).solve(known))

    def conditioning_sets(self, kernel: Resolved, X: Rows) -> None:
        return None

    def footprint(self, rows: int) -> float:
        return rows**2 / 2

    def subset_means(self, model: Model, noises: Floats, X: Rows) -> Floats:
        if not model.kernel.native:
            return super().subset_means(model, noises, X)
        means = problem(model.kernel, model.data).subset_means(noises, model.inputs(X))
        return model.response.physical(means)


EXACT = Exact()


class ExactProcess(Process):
    solution: _core.ExactSolution

    def _bind(self, kind: Any = _core.ExactPosterior) -> Any:
        kernel, data, inputs, response = self.model
        if not kernel.native:
            return TabulatedPosterior(self.model, self.solution)
        description = kernel.among(data.X).description
        return kind(description, data.X, data.trend, self.solution, inputs, response)

    def predicting(self, dtype: Any = np.float64) -> Predict:
        if dtype is np.float64 or dtype == np.float64 or not self.model.kernel.native:
            return super().predicting(dtype)
        predict: Predict = self._bind(_core.SinglePosterior).predict
        return predict

    def updated(self, X: Rows, y: Floats, known_noise: Floats) -> "ExactProcess":
        return EXACT.condition(self.model.extended(X, y, known_noise), self.solution.factor)

    def standardized_covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        m = len(X)
        require_memory(m * (m + self.rows), f"The covariance of {m:,} rows", FEWER_ROWS)
        covariance: Floats = self.posterior().covariance(X, noisy, factor)
        return covariance

    def weights(self, X: Rows) -> Floats:
        require_memory(len(X) * self.rows, f"The weights of {len(X):,} rows", FEWER_ROWS)
        weights: Floats = self.posterior().weights(X)
        return weights[..., None]

    def left_out(self, groups: Indices | None) -> tuple[Floats, Floats]:
        """With P = K^-1 - H'H, group g has errors P_gg^-1 alpha_g and covariance P_gg^-1.

        Both are NaN where the other rows cannot determine the trend.
        """
        factor, alpha = self.solution.factor, self.solution.alpha
        assert factor is not None
        errors, variances = np.empty(alpha.shape), np.empty(self.rows)
        for rows, inverse in _blocks_of_inverse(factor, self.rows, groups):
            has_trend = self.model.data.trend is not None
            covariance = self._with_trend(rows, inverse) if has_trend else _invert(inverse)
            errors[rows] = covariance @ alpha[rows]
            variances[rows] = covariance.diagonal(axis1=1, axis2=2)
        return errors, variances

    def _with_trend(self, rows: Indices, inverse: Floats) -> Floats:
        """The inverses of blocks of P, from those blocks of K^-1."""
        local = self.solution.correction.T[rows]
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
