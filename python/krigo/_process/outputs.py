"""The arrays of a prediction that is made in several calls to the core."""

from typing import Any

import numpy as np

from krigo import _core
from krigo._base.typing import Rows
from krigo._process.protocol import Predict


def checked_outputs(
    X: Rows,
    width: int | None,
    targets: int,
    dtype: Any,
    spread: int,
    mean_out: Any,
    spread_out: Any,
) -> tuple[Rows, Rows, Rows]:
    """The queries, and the arrays for their mean and spread, by the core's own rules."""
    if width is not None:
        _core.check_queries(X, width)
    single = np.dtype(dtype) == np.float32
    mean = _core.result_array(mean_out, len(X), targets, single)
    std = _core.result_array(spread_out, len(X), targets, single) if spread else mean
    # A later call must still find the queries that an earlier one has written over.
    overlaps = np.may_share_memory(X, mean) or np.may_share_memory(X, std)
    return X.copy() if overlaps else X, mean, std


def in_precision(call: Predict, width: int | None, targets: int, dtype: Any) -> Predict:
    """A call that computes in float64, with its results rounded if need be."""

    def rounded(X: Rows, spread: int, mean_out: Any, spread_out: Any) -> Any:
        X, mean, std = checked_outputs(X, width, targets, dtype, spread, mean_out, spread_out)
        result = call(X, spread, None, None)
        mean[:], std[:] = result[:2] if spread else (result, result)
        return (mean, std, result[2]) if spread else mean

    return call if dtype == np.float64 else rounded
