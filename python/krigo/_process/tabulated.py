"""The exact posterior of a kernel that Python evaluates."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from krigo import _core
from krigo._base.data import is_numeric, moments
from krigo._base.typing import Floats, Rows
from krigo._model.data import Model
from krigo._model.units import InputMap
from krigo._process.outputs import checked_outputs
from krigo._process.protocol import LATENT, MEAN_ONLY


class TabulatedPosterior:
    """Stands in for the core's posterior, and hands it the kernel's values a batch at a time."""

    def __init__(self, model: Model, solution: _core.ExactSolution, width: int | None) -> None:
        self._model, self._solution, self._width = model, solution, width

    def _batches(
        self, X: Rows, noisy: bool = True, joint: bool = False
    ) -> Iterator[tuple[slice, _core.ExactPosterior, Rows]]:
        """Rows of X, with a posterior and the queries that stand for them."""
        kernel, data, inputs, response = self._model
        size = len(X) if joint else max(64, 2**20 // len(data.X))
        for rows in (slice(first, first + size) for first in range(0, len(X), size)):
            if is_numeric(X) and not np.isfinite(X[rows]).all():
                assert_all_finite(X[rows], input_name="X")
            table, training, queries = kernel.between(
                data.X, inputs(X[rows]), noisy=noisy, joint=joint
            )
            parts = table, training, data.trend, self._solution, InputMap(), response
            yield rows, _core.ExactPosterior(*parts), queries

    def predict(self, X: Rows, spread: int, mean_out: Any, spread_out: Any) -> Any:
        X, mean, std = checked_outputs(
            X, self._width, self._solution.targets, np.float64, spread, mean_out, spread_out
        )
        negative = False
        for rows, posterior, queries in self._batches(X, noisy=spread != LATENT):
            result = posterior.predict(queries, spread, mean[rows], std[rows])
            negative |= spread != MEAN_ONLY and result[2]
        return (mean, std, negative) if spread else mean

    def covariance(self, X: Rows, noisy: bool, factor: float) -> Floats:
        ((_, posterior, queries),) = self._batches(X, noisy, joint=True)
        return posterior.covariance(queries, noisy, factor)

    def weights(self, X: Rows) -> Floats:
        return np.concatenate([each.weights(queries) for _, each, queries in self._batches(X)])

    def gradient(self, X: Rows, spread: int) -> list[Floats]:
        """Central differences, since a Python kernel offers no derivative by its inputs."""
        if not is_numeric(X):
            raise ValueError("predict_gradient needs numeric inputs.")
        sizes, with_std = moments(self._model.data.X)[1], spread != MEAN_ONLY
        steps = self._model.inputs.physical_steps(1e-5 * np.where(sizes > 0, sizes, 1.0))

        def at(points: Rows) -> Floats:
            result = self.predict(points, spread, None, None)
            return np.reshape(result[:2] if with_std else result, (1 + with_std, len(points), -1))

        slopes = [(at(X + step) - at(X - step)) / (2 * step.sum()) for step in np.diag(steps)]
        return [*np.stack(slopes, axis=2)]
