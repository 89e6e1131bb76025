"""Lazy prediction on Dask arrays."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from dask.delayed import delayed

from krigo._base.typing import Rows


def predict_blocks(
    predictor: Any,
    X: Any,
    features: int | None,
    targets: tuple[int, ...],
    return_std: bool,
    include_noise: bool,
) -> Any:
    if X.ndim != 2 or X.shape[1] != features:
        raise ValueError(f"Expected a 2D Dask array with {features} features, got shape {X.shape}.")
    X = X.rechunk({1: -1})
    # One node of the graph holds the model, so each worker receives it once.
    model = delayed(predictor, name=f"krigo-model-{uuid4().hex}", traverse=False)
    shape = (1 + return_std, *targets)
    results = dask.array.map_blocks(
        _predict_block,
        X,
        model,
        shape,
        predictor.dtype,
        include_noise,
        chunks=(X.chunks[0], *shape),
        new_axis=[2] if targets else None,
        meta=np.empty((0, *shape), predictor.dtype),
    )
    return (results[:, 0], results[:, 1]) if return_std else results[:, 0]


def _predict_block(
    X: Rows,
    predictor: Callable[..., Any],
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    include_noise: bool,
) -> Rows:
    """The mean, and the std if there is room for it, along axis 1."""
    results = np.empty((len(X), *shape), dtype)
    with_std = shape[0] == 2
    if len(X) > 0:
        out = (results[:, 0], results[:, 1]) if with_std else results[:, 0]
        predictor(X, with_std, include_noise=include_noise, out=out)
    return results
