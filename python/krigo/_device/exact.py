"""An exact process on the GPU, in the terms of the core's exact/prediction.hpp."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from krigo import _core
from krigo._base.typing import Floats
from krigo._device.runtime import Array, cp, for_each_row, function, view
from krigo._device.solve import solve_forward
from krigo._device.source import WARPS, covariance_source, rows_source, together
from krigo._model.units import ResponseMap
from krigo._process.exact import ExactProcess
from krigo._process.protocol import LATENT, MEAN_ONLY, NOISY


class ExactOnDevice:
    def __init__(self, process: ExactProcess, dtype: Any) -> None:
        (kernel, data, inputs, response), solution = process.model, process.solution
        description, (self._rows, width) = kernel.among(data.X).description, data.X.shape
        self._solution, self._dtype, self._targets = solution, dtype, process.targets
        tree = _core.KernelTree(description, width)
        self._features, self._block = len(tree.features), 32 * together(tree)
        source = covariance_source(tree, dtype)
        self._add_means, self._find_stds = (function(source, f) for f in ("add_means", "find_stds"))
        self._embed = function(rows_source(dtype), "embed")

        self._tables = [*map(cp.asarray, _core.embedding_bytes(description, data.X, data.trend))]
        self._parameters = (
            cp.asarray([node.parameter for node in tree.nodes], dtype),
            cp.asarray([feature.level_square for feature in tree.features], dtype),
        )
        self._alpha = cp.asarray(solution.alpha.T, dtype, "C")
        self._beta, self._whitener = map(cp.asarray, (solution.coefficients, solution.whitener))
        self._response = ResponseMap(*(cp.asarray(each, np.float64) for each in response))
        same = cp.asarray([np.zeros(width), np.ones(width)])
        self._units = same if inputs.centre is None else cp.asarray(np.array(inputs))
        self._points = cp.ascontiguousarray(self._embedded(cp.asarray(data.X, float), same)[0].T)

    def doubles(self, spread: int) -> int:
        """That a query needs."""
        has_sides = spread != MEAN_ONLY or self._targets > 1
        return int(
            self._features + 3 * (len(self._whitener) + self._targets) + has_sides * self._rows
        )

    @cached_property
    def _factor(self) -> Array:
        """[L 0; Q' I], so that one solve takes [k; M f] to [v; M f - Q' v]."""
        assert self._solution.factor is not None
        n, factor = self._rows, np.eye(self._rows + len(self._whitener), dtype=self._dtype)
        factor[:n, :n] = self._solution.factor.dense()
        factor[n:, :n] = self._solution.whitened.reshape(-1, n)
        on_device = cp.empty(factor.shape, self._dtype)
        on_device.set(factor)  # asarray would keep a pinned copy on the host
        cp.cuda.get_current_stream().synchronize()  # other threads may have other streams
        return on_device

    def _embedded(self, X: Array, units: Array) -> tuple[Array, Array, Array]:
        """The features, the trend's basis and the trend, each with a column for each row of X."""
        m = len(X)
        found = (
            cp.empty((self._features, m), self._dtype),
            cp.empty((len(self._whitener), m)),
            cp.empty((self._targets, m)),
        )
        arguments = view(X), view(units), *self._tables, view(self._beta), *map(view, found)
        for_each_row(self._embed, m, *arguments)
        return found

    def predict(self, X: Array, spread: int, mean_out: Array, spread_out: Array) -> None:
        """The outputs are (m,) for one target, and else (m, targets)."""
        queries, basis, mean = self._embedded(X, self._units)
        m, n = np.int32(len(X)), np.int32(self._rows)
        grid = (-(-len(X) // self._block),), (32, WARPS)
        has_sides = spread != MEAN_ONLY or self._targets > 1
        sides = cp.empty((n + len(basis), m), self._dtype) if has_sides else None
        pairs = queries, m, self._points, n, *self._parameters
        self._add_means(*grid, (*pairs, self._alpha, mean, sides))
        if sides is not None and self._targets > 1:
            mean[1:] += self._alpha[1:] @ sides[:n]
        mean_out[...] = self._response.physical(mean.T).reshape(mean_out.shape)
        if sides is None or spread == MEAN_ONLY:
            return
        sides[n:] = self._whitener @ basis
        solve_forward(self._factor, sides)
        stds, noisy = cp.empty((m, 1)), np.bool_(spread == NOISY)
        self._find_stds(*grid, (queries, m, view(sides), n, *self._parameters, noisy, stds))
        stds = abs(self._response.physical_steps(stds))
        spread_out[...] = stds if self._targets > 1 else stds[:, 0]

    def quantiles(self, X: Array, levels: Floats, noisy: bool) -> Array:
        """(m, levels, targets)"""
        mean, std = cp.empty((2, len(X), self._targets))
        own = slice(None) if self._targets > 1 else 0
        self.predict(X, NOISY if noisy else LATENT, mean[:, own], std[:, own])
        return mean[:, None] + std[:, None] * cp.asarray(ndtri(levels))[:, None]
