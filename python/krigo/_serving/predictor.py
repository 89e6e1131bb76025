"""A fitted model frozen into a callable."""

from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from krigo._base.data import is_cuda, is_lazy
from krigo._base.inputs import Inputs
from krigo._base.table import name_missing
from krigo._base.validation import as_levels
from krigo._process.outputs import in_precision
from krigo._process.protocol import LATENT, MEAN_ONLY, NOISY, Predict, Predictive
from krigo._serving.devices import Devices, device_number
from krigo._serving.precision import float32_error, probes
from krigo._serving.tolerance import within


class Predictor:
    """A fitted model as an immutable, picklable, thread-safe callable. Made by `predictor()`.

    Later changes to the estimator do not affect it.

    Attributes
    ----------
    dtype : numpy.dtype
        That of the results.
    error : float
        The largest difference from float64 found when it was built, in standard deviations of y.
        With a tolerance, it is the largest as a share of the prediction's own std.

    Examples
    --------
    >>> predict = krigo.Kriging().fit(X, y).predictor()
    >>> mean, std = predict([[0.2, 0.7]], return_std=True)
    """

    __slots__ = (
        "_arguments",
        "_devices",
        "_inputs",
        "_model",
        "_number",
        "_predict",
        "_takes_point",
        "_takes_table",
        "dtype",
        "error",
    )
    _arguments: tuple[Any, ...]
    _devices: Devices
    _inputs: Inputs
    _model: Predictive
    _number: int | None  # of the GPU that serves the host's arrays
    _predict: Predict
    _takes_point: bool
    _takes_table: bool
    dtype: np.dtype[Any]
    error: float

    def __init__(
        self, model: Predictive, dtype: DTypeLike, inputs: Inputs, tolerance: float, device: str
    ) -> None:
        dtype = np.dtype(dtype)
        if dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, got {dtype}.")
        if not (isinstance(tolerance, Real) and 0 <= float(tolerance) < 1):
            raise ValueError(f"tolerance must be at least 0 and below 1, got {tolerance!r}.")
        model, number = model.frozen(), device_number(device)
        arguments, error = (model, dtype, inputs, tolerance, device), 0.0
        if inputs.is_plain:
            inputs = inputs._replace(width=model.width, are_numbers=model.width is not None)
        devices = Devices(model, inputs, np.float64 if tolerance else dtype, dtype)
        predict: Predict
        if number is not None:
            server, error = devices.server(number)
            predict = server.predict
        elif tolerance and model.width is not None:
            model, error = within(model, tolerance, inputs.categories)
            predict = in_precision(model.predicting(), model.width, model.targets, dtype)
        else:
            predict = model.predicting(dtype)
            if dtype == np.float32:
                points = probes(model.training_data()[0], inputs.categories)
                error = float32_error(model, predict, points)
        values = {
            "_arguments": arguments,
            "_devices": devices,
            "_inputs": inputs,
            "_model": model,
            "_number": number,
            "_predict": predict,
            "_takes_point": bool(inputs.point),
            "_takes_table": not inputs.is_plain,
            "dtype": dtype,
            "error": error,
        }
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("A predictor is immutable.")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, self._arguments

    def __call__(
        self, X: ArrayLike, return_std: bool = False, *, include_noise: bool = True, out: Any = None
    ) -> Any:
        """Predict as the estimator's `predict` does.

        Parameters
        ----------
        X : array-like of shape (m, d)
            A Dask array gives lazy Dask arrays. A CUDA array, such as CuPy's or PyTorch's, is
            predicted on its GPU, and gives arrays of its kind.
        return_std : bool, default=False
        include_noise : bool, default=True
            Whether the std is that of a new observation, or of the function.
        out : ndarray, or a pair of them with `return_std`, optional
            Where the results go. They have the results' shape and dtype.

        Returns
        -------
        mean : ndarray of shape (m,) or (m, targets)
        std : ndarray of the same shape
            Only with `return_std`.

        Examples
        --------
        >>> predict, mean = krigo.Kriging().fit(X, y).predictor(), np.empty(len(X))
        >>> predict(X, out=mean) is mean
        True
        """
        spread = (NOISY if include_noise else LATENT) if return_std else MEAN_ONLY
        if out is None:
            mean = std = None
        elif return_std and not (isinstance(out, tuple | list) and len(out) == 2):
            raise ValueError("With return_std=True, out must be a pair of arrays.")
        else:
            mean, std = out if return_std else (out, None)
        if (
            type(X) is not np.ndarray
            or X.dtype.kind != "f"
            or self._takes_table
            or (self._takes_point and X.ndim == 1)
        ):
            if is_lazy(X):
                return self._lazily(X, return_std, include_noise, out)
            if is_cuda(X):
                return self._devices.predict(X, spread, mean, std)
            X = self._inputs.read(X)
        try:
            result = self._predict(X, spread, mean, std)
        except ValueError:
            name_missing(X, "X", self._inputs.names)
            raise
        return result[:2] if return_std else result

    def predict_quantiles(
        self, X: ArrayLike, quantiles: ArrayLike, *, include_noise: bool = True
    ) -> Any:
        """Return what the estimator's `predict_quantiles` does, computed in float64.

        Parameters
        ----------
        X : array-like of shape (m, d)
            A Dask array gives a lazy Dask array, and a CUDA array one of its kind.
        quantiles : array-like of shape (q,)
        include_noise : bool, default=True

        Returns
        -------
        ndarray of shape (m, q) or (m, q, targets)

        Examples
        --------
        >>> krigo.Kriging().fit(X, y).predictor().predict_quantiles(X, [0.05, 0.95]).shape
        (60, 2)
        """
        levels = as_levels(quantiles)
        if is_lazy(X):
            from krigo._serving.dask import quantile_blocks  # needs the dask extra

            width = self._inputs.width
            return quantile_blocks(self, X, width, self._targets(), levels, include_noise)
        if is_cuda(X):
            return self._devices.quantiles(X, levels, include_noise)
        source = (
            self._model if self._number is None else self._devices.server(self._number, float)[0]
        )
        try:
            result = source.quantiles(X := self._inputs.read(X), levels, include_noise)
        except ValueError:
            name_missing(X, "X", self._inputs.names)
            raise
        return (result if self._targets() else result[..., 0]).astype(self.dtype, copy=False)

    def _targets(self) -> tuple[int, ...]:
        return (self._model.targets,) if self._model.targets > 1 else ()

    def _lazily(self, X: Any, return_std: bool, include_noise: bool, out: Any) -> Any:
        from krigo._serving.dask import predict_blocks  # needs the dask extra

        if out is not None:
            raise ValueError("out cannot be used with a Dask array, whose result is lazy.")
        return predict_blocks(
            self, X, self._inputs.width, self._targets(), return_std, include_noise
        )
