"""A fitted model frozen into a callable."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils import check_array

from krigo import _core
from krigo._covariance import native_description
from krigo._exact import ExactProcess
from krigo._process import LATENT, MEAN_ONLY, NOISY, Process
from krigo._typing import Rows
from krigo._validation import is_numeric, ready_queries

# Half of the promised 1e-3, since the check sees only a sample of the inputs.
_FLOAT32_LIMIT = 5e-4


class Predictor:
    """Made by an estimator's `predictor()`, and unaffected by later changes to the estimator.

    `dtype` is that of the results. `error` is the largest difference from float64 found when it
    was built, in standard deviations of the response.
    """

    __slots__ = ("_direct", "_names", "_posteriors", "_processes", "dtype", "error")
    _processes: list[Process]
    _posteriors: list[_core.Posterior | None]
    _direct: Any  # the core's own call, where that is all there is to do
    _names: Rows | None
    dtype: np.dtype[Any]
    error: float

    def __init__(self, processes: Sequence[Process], dtype: DTypeLike, names: Rows | None) -> None:
        dtype = np.dtype(dtype)
        if dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, got {dtype}.")
        # The factor is immutable, and too large to copy without need.
        sources = [process.predicting() for process in processes]
        shared = {id(p.factor): p.factor for p in sources if isinstance(p, ExactProcess)}
        frozen = deepcopy(sources, shared)
        single = dtype == np.float32
        posteriors = [_in_float32(p) if single else p.posterior() for p in frozen]
        error = max(map(_float32_error, frozen, posteriors)) if single else 0.0
        if not error <= _FLOAT32_LIMIT:
            raise ValueError(
                f"This model is too ill-conditioned for float32: its error would be {error:.1e} "
                f"standard deviations of the response, above {_FLOAT32_LIMIT:.0e}. Use float64, "
                "or a trend, which keeps the kernel's variance small."
            )
        direct = posteriors[0].predict if len(posteriors) == 1 and posteriors[0] else None
        values = direct, names, posteriors, frozen, dtype, error
        for name, value in zip(self.__slots__, values, strict=True):
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("A predictor is immutable.")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._processes, self.dtype, self._names)

    def __call__(
        self, X: ArrayLike, return_std: bool = False, *, include_noise: bool = True, out: Any = None
    ) -> Any:
        """Return the mean, or (mean, std). `out` is an array, or a pair, to write them into.

        A Dask array gives lazy Dask arrays.
        """
        spread = (NOISY if include_noise else LATENT) if return_std else MEAN_ONLY
        if type(X) is not np.ndarray or X.dtype.kind != "f":
            if hasattr(X, "dask"):
                return self._lazily(X, return_std, include_noise, out)
            X = self._queries(X)
        if out is None:
            mean = std = None
        elif return_std and not (isinstance(out, tuple | list) and len(out) == 2):
            raise ValueError("With return_std=True, out must be a pair of arrays.")
        else:
            mean, std = out if return_std else (out, None)
        result = (self._direct or self._predict)(X, spread, mean, std)
        return result[:2] if return_std else result

    def _queries(self, X: Any) -> Rows:
        training = self._processes[0].data.X
        if not is_numeric(training):
            return np.asarray(X)
        names = self._names if hasattr(X, "columns") else None
        if names is not None and list(X.columns) != names.tolist():
            raise ValueError(
                f"X has columns {list(X.columns)}, but the model has {names.tolist()}."
            )
        ready = ready_queries(X, training.shape[1], names)
        return np.asarray(check_array(X, input_name="X")) if ready is None else ready

    def _target_shape(self) -> tuple[int, ...]:
        targets = sum(process.targets for process in self._processes)
        return (targets,) if targets > 1 else ()

    def _predict(self, X: Rows, spread: int, *given: Any) -> Any:
        """What the core's `predict` does, for several processes or for a Python kernel."""
        training = self._processes[0].data.X
        if is_numeric(training) and (X.shape[1:] != training.shape[1:] or len(X) == 0):
            raise ValueError(
                f"Expected a 2D array with at least one row and {training.shape[1]} features, "
                f"got shape {X.shape}."
            )
        shape = (len(X), *self._target_shape())
        outs = [np.empty(shape, self.dtype) if a is None else a for a in given[: 1 + bool(spread)]]
        if not all(
            isinstance(a, np.ndarray) and (a.shape, a.dtype) == (shape, self.dtype) for a in outs
        ):
            raise ValueError(f"out must hold NumPy arrays of shape {shape} and dtype {self.dtype}.")
        if any(np.may_share_memory(X, a) for a in outs):  # each process reads all of X
            X = X.copy()
        for i, (process, posterior) in enumerate(
            zip(self._processes, self._posteriors, strict=True)
        ):
            own = [a[:, i] for a in outs] if len(self._processes) > 1 else outs
            if posterior is not None:
                posterior.predict(X, spread, own[0], own[-1])
            elif spread:
                own[0][...], own[1][...], _ = process.predict(X, spread)
            else:
                own[0][...] = process.predict(X, spread)
        return tuple(outs) if spread else outs[0]

    def _lazily(self, X: Any, return_std: bool, include_noise: bool, out: Any) -> Any:
        from krigo._dask import predict_blocks  # needs the dask extra

        if out is not None:
            raise ValueError("out cannot be used with a Dask array, whose result is lazy.")
        features = self._processes[0].data.X.shape[1]
        return predict_blocks(self, X, features, self._target_shape(), return_std, include_noise)


def _in_float32(process: Process) -> _core.Posterior:
    description = native_description(process.kernel, process.data.X)
    if description is None or not isinstance(process, ExactProcess):
        raise ValueError("float32 needs an exact model with a native kernel. Use float64.")
    return process.bind(description, process.data.X, process.units, single=True)


def _float32_error(process: Process, single: Any) -> float:
    """The largest error at training rows, and at points between and beyond them."""
    X, units = process.data.X, process.units
    rng = np.random.default_rng(0)
    start, end = X[rng.integers(len(X), size=(2, 480))].astype(np.float64)
    probes = start + (end - start) * np.maximum(rng.uniform(-0.5, 1.2, (480, 1)), 0)
    probes = units.physical(probes)
    spread = np.std(process.data.y, axis=0)
    scale = np.where(spread > 0, spread, 1.0) * units.y_scale
    exact = replace(process)  # so that the float64 posterior is not kept
    errors = [
        np.subtract(single.predict(probes, kind, None, None)[:2], exact.predict(probes, kind)[:2])
        for kind in (NOISY, LATENT)
    ]
    return float(np.nan_to_num(np.abs(errors) / scale, nan=np.inf).max())
