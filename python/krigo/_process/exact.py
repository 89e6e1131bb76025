"""The exact process: one Cholesky factor of all the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from krigo import _core
from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Data, Model
from krigo._model.jitter import with_least_jitter
from krigo._model.units import ResponseMap
from krigo._process.likelihood import problem, require_exact_memory
from krigo._process.process import FEWER_ROWS, Method, Process
from krigo._process.protocol import Predict
from krigo._process.tabulated import TabulatedPosterior
from krigo.kernels._resolved import Resolved

EXACT_SEARCH_ROWS = 2_000  # up to here, an exact search takes seconds, and several fit in memory
CHEAP_FACTOR_ROWS = 10_000  # and up to here, so does one factorisation


@dataclass(frozen=True)
class Exact(Method):
    def condition(self, model: Model, known: _core.Factor | None = None) -> ExactProcess:
        """`known` is the factor of the leading rows."""
        require_exact_memory(len(model.data.X), 1 if known is None else 2)
        return ExactProcess(model, self, problem(model.kernel, model.data).solve(known))

    def layout(self, kernel: Resolved, data: Data) -> None:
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
            return TabulatedPosterior(self.model, self.solution, self.width)
        description = kernel.among(data.X).description
        return kind(description, data.X, data.trend, self.solution, inputs, response)

    def predicting(self, dtype: Any = np.float64) -> Predict:
        if dtype is np.float64 or dtype == np.float64 or not self.model.kernel.native:
            return super().predicting(dtype)
        predict: Predict = self._bind(_core.SinglePosterior).predict
        return predict

    def _norm_of_alpha(self) -> float:
        return float(np.hypot.reduce(self.solution.alpha.ravel()))

    def given(self, y: Floats, response: ResponseMap, means_only: bool = False) -> Process:
        model = self.model._replace(data=self.model.data._replace(y=y), response=response)
        solution = problem(model.kernel, model.data).solve_with(
            self.solution.factor, not means_only
        )
        return ExactProcess(model, self.method, solution)

    def updated(self, X: Rows, y: Floats, known_noise: Floats) -> ExactProcess:
        model = self.model.extended(X, y, known_noise)
        try:
            return EXACT.condition(model, self.solution.factor)
        except _core.NotPositiveDefinite:  # the jitter that sufficed for fewer rows
            return with_least_jitter(EXACT.condition, model)

    def standardized_covariance(self, X: Rows, noisy: bool, factor: float = 1.0) -> Floats:
        m = len(X)
        require_memory(m * (m + self.rows), f"The covariance of {m:,} rows", FEWER_ROWS)
        covariance: Floats = self.posterior().covariance(X, noisy, factor)
        return covariance

    def weights(self, X: Rows) -> Floats:
        require_memory(len(X) * self.rows, f"The weights of {len(X):,} rows", FEWER_ROWS)
        weights: Floats = self.posterior().weights(X)
        return weights[..., None]

    def precision(self) -> Floats:
        """P, the inverse covariance of the rows with the trend left free."""
        require_exact_memory(self.rows, 6)
        assert self.solution.factor is not None
        H = self.solution.correction
        return np.asarray(self.solution.factor.inverse() - np.einsum("ki,kj->ij", H, H))

    def left_out_in_ways(self, groups: Indices, nearby: bool = False) -> tuple[Floats, Floats]:
        require_exact_memory(
            self.rows, 5 if any(np.bincount(way).max() > 1 for way in groups) else 2
        )
        return self.solution.leave_out(groups)
