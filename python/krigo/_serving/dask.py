"""Lazy prediction on Dask arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from dask.delayed import delayed

from krigo._base.typing import Floats, Rows


def _map_rows(
    fill: Callable[..., None], predictor: Any, X: Any, features: int | None, shape: tuple[int, ...]
) -> Any:
    """A lazy array (rows, *shape), each of whose blocks is made by fill(predictor, rows, out)."""
    if X.ndim != 2 or X.shape[1] != features:
        raise ValueError(f"Expected a 2D Dask array with {features} features, got shape {X.shape}.")
    X = X.rechunk({1: -1})
    # One node of the graph holds the model, so each worker receives it once.
    model = delayed(predictor, name=f"krigo-model-{uuid4().hex}", traverse=False)
    return dask.array.map_blocks(
        partial(_block, fill, shape),
        X,
        model,
        chunks=(X.chunks[0], *shape),
        new_axis=[2] if len(shape) > 1 else None,
        meta=np.empty((0, *shape), predictor.dtype),
    )


def _block(fill: Callable[..., None], shape: tuple[int, ...], X: Rows, predictor: Any) -> Rows:
    results = np.empty((len(X), *shape), predictor.dtype)
    if len(X) > 0:
        fill(predictor, X, results)
    return results


def _moments(include_noise: bool, predictor: Any, X: Rows, out: Rows) -> None:
    """The mean, and the std if there is room for it, along axis 1."""
    with_std = out.shape[1] == 2
    given = (out[:, 0], out[:, 1]) if with_std else out[:, 0]
    predictor(X, with_std, include_noise=include_noise, out=given)


def _quantiles(levels: Floats, include_noise: bool, predictor: Any, X: Rows, out: Rows) -> None:
    out[...] = predictor.predict_quantiles(X, levels, include_noise=include_noise)


def predict_blocks(
    predictor: Any,
    X: Any,
    features: int | None,
    targets: tuple[int, ...],
    return_std: bool,
    include_noise: bool,
) -> Any:
    fill = partial(_moments, include_noise)
    results = _map_rows(fill, predictor, X, features, (1 + return_std, *targets))
    return (results[:, 0], results[:, 1]) if return_std else results[:, 0]


def quantile_blocks(
    predictor: Any,
    X: Any,
    features: int | None,
    targets: tuple[int, ...],
    levels: Floats,
    include_noise: bool,
) -> Any:
    fill = partial(_quantiles, levels, include_noise)
    return _map_rows(fill, predictor, X, features, (len(levels), *targets))
