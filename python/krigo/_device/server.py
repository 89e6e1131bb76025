"""Feeds queries to a model on the GPU chunk by chunk, from the host's memory or from its own."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from krigo import _core
from krigo._base.table import name_missing
from krigo._base.typing import Floats, Rows
from krigo._device.models import on_device
from krigo._device.runtime import Array, cp, using
from krigo._process.outputs import checked_outputs
from krigo._process.protocol import MEAN_ONLY, NOISY, Predictive

_WORKSPACE = 2**27  # doubles
_TRAVELLING = 2**17  # rows of the host's at a time, so that most copies overlap with work


class Server:
    """It computes in `dtype`, and its results have `result_type`. They lie where the queries do."""

    def __init__(self, model: Predictive, dtype: Any, result_type: Any, number: int) -> None:
        self._number, self._result_type = number, np.dtype(result_type)
        self._width, self._targets = model.width or 0, model.targets
        with using(number):
            self._model = on_device(model, dtype)
            cp.cuda.get_current_stream().synchronize()  # other threads may have other streams

    def predict(self, X: Rows | Array, spread: int, mean_out: Any, spread_out: Any) -> Any:
        """As `Predict`."""

        def fill(queries: Array, mean: Array, std: Array = None) -> None:
            self._model.predict(queries, spread, mean, mean if std is None else std)

        given = [mean_out, spread_out][: 1 + (spread != MEAN_ONLY)]
        with using(self._number):
            if isinstance(X, np.ndarray):
                X, *results = checked_outputs(
                    X, self._width, self._targets, self._result_type, spread, mean_out, spread_out
                )
            else:
                results = [self._result(self._checked(X), each) for each in given]
                X = X.copy() if any(cp.may_share_memory(X, each) for each in results) else X
            self._feed(fill, self._model.doubles(spread), X, results[: len(given)])
        return (*results, False) if spread else results[0]

    def quantiles(self, X: Rows | Array, levels: Floats, noisy: bool) -> Any:
        """(m, levels, targets)"""

        def fill(queries: Array, out: Array) -> None:
            out[...] = self._model.quantiles(queries, levels, noisy)

        with using(self._number):
            shape = len(self._checked(X)), len(levels), self._targets
            result = cp.get_array_module(X).empty(shape, self._result_type)
            self._feed(fill, self._model.doubles(NOISY) + 2 * result[0].size, X, [result])
        return result

    def _checked(self, X: Rows | Array) -> Any:
        _core.check_queries(np.broadcast_to(0.0, X.shape), self._width)
        if X.dtype.kind == "c":
            raise ValueError(f"X must hold real numbers, got {X.dtype}.")
        return X

    def _result(self, X: Array, given: Any) -> Array:
        shape = (len(X), self._targets)[: 1 + (self._targets > 1)]
        if given is None:
            return cp.empty(shape, self._result_type)
        if not isinstance(given, cp.ndarray) or given.device != X.device:
            raise ValueError("out must lie on the same GPU as X.")
        if (given.shape, given.dtype) != (shape, self._result_type):
            raise ValueError("out must have the shape of the result, and the predictor's dtype.")
        return given

    def _feed(
        self, fill: Callable[..., None], doubles: int, X: Rows | Array, results: Sequence[Any]
    ) -> None:
        """One chunk is queued while the one before it runs. So Ctrl-C waits for two at most."""
        doubles += 3 * (self._width + sum(each[0].size for each in results))
        size = max(_WORKSPACE // doubles // 256, 1) * 256
        way = (_Travelling if isinstance(X, np.ndarray) else _Resident)(X, results, size)
        work, last = cp.cuda.get_current_stream(), None
        try:
            for first in range(0, len(X), way.size):
                rows = slice(first, first + way.size)
                queries, outputs = way.arrays(rows)
                fill(queries.astype(np.float64, copy=False), *outputs)
                queued = rows, outputs, cp.isfinite(queries).all(), work.record()
                if last is not None:
                    way.collect(*last)
                last = queued
            way.collect(*queued)
        finally:
            work.synchronize()


class _Resident:
    """Queries and results that lie on the GPU."""

    def __init__(self, X: Rows | Array, results: Sequence[Any], size: int) -> None:
        self._X, self._results, self.size = X, results, size
        self._copies = cp.cuda.Stream(non_blocking=True)

    def arrays(self, rows: slice) -> tuple[Array, list[Array]]:
        return self._X[rows], [each[rows] for each in self._results]

    def collect(self, rows: slice, outputs: list[Array], is_finite: Array, done: Any) -> None:
        self._copies.wait_event(done)
        if not is_finite.get(self._copies):
            name_missing(cp.asnumpy(self._X[: rows.stop]), "X")
            raise ValueError("Input X contains infinity or a value too large for dtype('float64').")


class _Travelling(_Resident):
    """Those of the host. Two sets of buffers take turns, and a stream of its own copies."""

    def __init__(self, X: Rows, results: Sequence[Rows], size: int) -> None:
        super().__init__(X, results, min(size, _TRAVELLING, len(X)))
        self._type = np.float32 if X.dtype == np.float32 else np.float64
        self._queries = cp.empty((2, self.size, X.shape[1]), self._type)
        self._outputs = [cp.empty((2, self.size, *each.shape[1:]), each.dtype) for each in results]
        self._copies.wait_event(cp.cuda.get_current_stream().record())  # the buffers' last users

    def arrays(self, rows: slice) -> tuple[Array, list[Array]]:
        chunk = np.ascontiguousarray(self._X[rows], self._type)
        own = rows.start // self.size % 2, slice(len(chunk))
        self._queries[own].set(chunk, self._copies)
        self._copies.synchronize()
        return self._queries[own], [each[own] for each in self._outputs]

    def collect(self, rows: slice, outputs: list[Array], is_finite: Array, done: Any) -> None:
        super().collect(rows, outputs, is_finite, done)
        for result, output in zip(self._results, outputs, strict=True):
            result[rows] = output.get(self._copies)
