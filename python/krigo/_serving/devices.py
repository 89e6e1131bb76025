"""A predictor's copies on GPUs, each made when it is first needed."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from krigo._base.data import is_cuda
from krigo._base.inputs import Inputs
from krigo._base.typing import Floats
from krigo._process.protocol import Predictive
from krigo._serving.precision import float32_error, probes

if TYPE_CHECKING:
    from krigo._device.server import Server


def device_number(device: object) -> int | None:
    """None for the processor."""
    if isinstance(device, str) and (found := re.fullmatch(r"cpu|(cuda)(?::(\d+))?", device)):
        if not found[1]:
            return None
        from krigo._device.runtime import require_device

        return require_device(int(found[2]) if found[2] else None)
    raise ValueError(f'device must be "cpu", "cuda" or such as "cuda:1", got {device!r}.')


class Devices:
    """The model computes in `dtype`, and its results have `result_type`."""

    def __init__(self, model: Predictive, inputs: Inputs, dtype: Any, result_type: Any) -> None:
        self._model, self._inputs, self._dtype, self._result_type = (
            model,
            inputs,
            dtype,
            result_type,
        )
        self._servers: dict[tuple[int, Any], tuple[Server, float]] = {}

    def server(self, number: int, dtype: Any = None) -> tuple[Server, float]:
        """With its error. Two threads may each make one, and either will do."""
        from krigo._device.server import Server

        key = number, np.dtype(dtype or self._dtype)
        if key not in self._servers:
            server, error = Server(self._model, key[1], self._result_type, number), 0.0
            if key[1] == np.float32:
                points = probes(self._model.training_data()[0], self._inputs.categories)
                error = float32_error(self._model, server.predict, points)
            self._servers[key] = server, error
        return self._servers[key]

    def predict(self, X: Any, spread: int, *out: Any) -> Any:
        """The mean, or with a spread both, at CUDA queries and in their library."""
        from krigo._device.runtime import like, shared

        for each in filter(is_cuda, out):
            each[:0] = 0  # an immutable array, such as JAX's, objects here; DLPack would not
        queries = self._read(X)
        found = self.server(queries.device.id)[0].predict(queries, spread, *map(shared, out))
        pairs = zip(out, found[:2] if spread else [found], strict=False)
        results = tuple(like(X, result) if given is None else given for given, result in pairs)
        return results if spread else results[0]

    def quantiles(self, X: Any, levels: Floats, noisy: bool) -> Any:
        """At CUDA queries, and in their library."""
        from krigo._device.runtime import like

        queries = self._read(X)
        found = self.server(queries.device.id, float)[0].quantiles(queries, levels, noisy)
        return like(X, found if self._model.targets > 1 else found[..., 0])

    def _read(self, X: Any) -> Any:
        from krigo._device.runtime import cp, shared, using

        queries, inputs = shared(X), self._inputs
        if inputs.is_plain and not (inputs.point and queries.shape == inputs.point):
            return queries
        with using(queries.device.id):  # levels and places on the globe are the host's to read
            return cp.asarray(inputs.read(queries.get()))
