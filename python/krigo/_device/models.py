"""Any exact model on the GPU: a process, a mixture of them, or one of those for each target."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from krigo import _core
from krigo._base.typing import Floats
from krigo._device.exact import ExactOnDevice
from krigo._device.runtime import Array, cp, for_each_row, function, view
from krigo._device.source import rows_source
from krigo._process.exact import ExactProcess
from krigo._process.mixture import Mixture
from krigo._process.protocol import MEAN_ONLY, NOISY, Predictive
from krigo._process.targets import Targets


class OnDevice(Protocol):
    """Its calls queue work for one chunk of float64 queries on CuPy's current stream."""

    def doubles(self, spread: int) -> int:
        """That a query needs."""

    def predict(self, X: Array, spread: int, mean_out: Array, spread_out: Array, /) -> None: ...

    def quantiles(self, X: Array, levels: Floats, noisy: bool) -> Array:
        """(m, levels, targets)"""


def on_device(model: Predictive, dtype: Any) -> OnDevice:
    if isinstance(model, Targets):
        return _Targets([on_device(part, dtype) for part in model.parts])
    if isinstance(model, Mixture):
        return _Mixture(model, dtype)
    if not isinstance(model, ExactProcess):
        raise ValueError(
            'The GPU serves exact models, and this one is approximate. Fit it with method="exact", '
            "or predict on the processor."
        )
    if not model.model.kernel.native:
        raise ValueError(
            f"The GPU serves native kernels, and Python evaluates {model.model.kernel.source}. "
            "Use a native kernel, or predict on the processor."
        )
    return ExactOnDevice(model, dtype)


class _Targets:
    def __init__(self, parts: Sequence[OnDevice]) -> None:
        self._parts = parts

    def doubles(self, spread: int) -> int:
        return max(part.doubles(spread) for part in self._parts)

    def predict(self, X: Array, spread: int, mean_out: Array, spread_out: Array) -> None:
        for i, part in enumerate(self._parts):
            part.predict(X, spread, mean_out[:, i], spread_out[:, i])

    def quantiles(self, X: Array, levels: Floats, noisy: bool) -> Array:
        return cp.concatenate([part.quantiles(X, levels, noisy) for part in self._parts], axis=-1)


class _Mixing:
    """Stands in for the core's Mixture."""

    def __init__(self, mixture: _core.Mixture) -> None:
        self._components = cp.asarray(_core.mixture_bytes(mixture))
        source = rows_source(np.float64)
        self._moments, self._quantiles = function(source, "moments"), function(source, "quantiles")

    def _run(self, kernel: Any, out: Array, *inputs: Any) -> Array:
        arrays = [cp.asarray(each, np.float64) for each in inputs]
        for_each_row(kernel, arrays[0].shape[1], self._components, *map(view, [*arrays, out]))
        return out

    def moments(self, means: Array, stds: Array) -> Array:
        return self._run(self._moments, cp.empty((2, means.shape[1])), means, stds)

    def quantiles(self, means: Array, stds: Array, levels: Floats) -> Array:
        out = cp.empty((means.shape[1], len(levels)))
        return self._run(self._quantiles, out, means, stds, levels)


class _Mixture:
    def __init__(self, mixture: Mixture, dtype: Any) -> None:
        self._members = [on_device(each.process, dtype) for each in mixture.components]
        self._calls = [each.predict for each in self._members]
        self._mixture, self._dtype = mixture.computed_by(_Mixing, cp.asarray), dtype

    def doubles(self, spread: int) -> int:
        needs = (
            member.doubles(NOISY if each.transform.rate else spread)
            for member, each in zip(self._members, self._mixture.components, strict=True)
        )
        return max(needs) + 8 * len(self._mixture.part_weights)

    def predict(self, X: Array, spread: int, mean_out: Array, spread_out: Array) -> None:
        mean_out[...], std = self._mixture.chunk_moments(X, spread, self._calls, self._dtype)
        if spread != MEAN_ONLY:
            spread_out[...] = std

    def quantiles(self, X: Array, levels: Floats, noisy: bool) -> Array:
        return self._mixture.chunk_quantiles(X, levels, noisy, self._calls)[..., None]
