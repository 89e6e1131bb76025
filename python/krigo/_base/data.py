"""Plain facts about the rows of a table."""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from krigo import _core
from krigo._base.typing import Floats, Indices, Rows

_TIED = 0.15  # of the rows


def is_numeric(X: Rows) -> bool:
    return X.ndim == 2 and X.dtype.kind in "fiub"


def is_lazy(X: Any) -> bool:
    return isinstance(X, getattr(sys.modules.get("dask.array"), "Array", ()))


def is_cuda(X: Any) -> bool:
    """Whether DLPack places it in the memory of an NVIDIA GPU, plain (2) or managed (13)."""
    return hasattr(X, "__dlpack_device__") and X.__dlpack_device__()[0] in (2, 13)


def is_missing(value: Any) -> bool:
    """None, pandas' NA, or a NaN or NaT, which differ from themselves."""
    blank = getattr(nw.dependencies.get_pandas(), "NA", None)
    return value is None or value is blank or bool(value != value)


def as_table(X: Any) -> Any:
    """A record batch as a table: neither narwhals nor scikit-learn sees its names otherwise."""
    arrow = nw.dependencies.get_pyarrow()
    return arrow.Table.from_batches([X]) if arrow and isinstance(X, arrow.RecordBatch) else X


def moments(values: Rows) -> tuple[Floats, Floats]:
    """Mean and standard deviation (ddof 0) down the rows, at any magnitude.

    The deviation is exactly zero where the values differ by no more than their rounding.
    """
    values = np.asarray(values, dtype=np.float64, order="F")
    low, high = values.min(axis=0), values.max(axis=0)
    size = np.ldexp(0.5, np.frexp(np.maximum(-low, high))[1])  # a power of two: exact
    scaled = values / size
    varies = high / size - low / size > 8 * np.finfo(np.float64).eps
    mean = np.where(varies, scaled.mean(axis=0), scaled[0])
    scaled -= mean
    return mean * size, varies * np.sqrt(np.square(scaled, out=scaled).mean(axis=0)) * size


def middle(values: Floats) -> float:
    """The upper median. On few values it takes a tenth of the time of NumPy's."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def ranked(values: Floats) -> Floats:
    """From one; ties share their mean. SciPy's rankdata takes over twice as long."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[which])


def is_tied(y: Floats) -> bool:
    """Whether many rows share one value, as with counts, hits, or zeros below a threshold."""
    y, many = np.sort(y), max(2, int(_TIED * len(y)))
    return bool(np.any(y[many:] == y[:-many]))


def is_stray(values: Floats) -> Any:
    """Marks, down the rows, values ten times farther from the central 80% than that is wide."""
    values = np.asfortranarray(values)
    low, high = np.sort(values, axis=0)[[round(share * (len(values) - 1)) for share in (0.1, 0.9)]]
    reach = np.where(high > low, 20 * (high / 2 - low / 2), np.inf)
    return (values < low - reach) | (values > high + reach)


def without_strays(values: Floats) -> Floats:
    """With the median in their place, so that scales taken from the result are the others'."""
    stray = is_stray(values)
    return np.where(stray, np.median(values, axis=0), values) if stray.any() else values


def first_equal_rows(table: Rows) -> Indices:
    """For each row, the first row equal to it."""
    return _core.first_equal_rows(np.add(table, 0.0, dtype=np.float64))  # makes -0.0 equal 0.0


def distinct_rows(table: Rows) -> Indices:
    """The first of each kind."""
    return np.flatnonzero(first_equal_rows(table) == np.arange(len(table)))


def renumbered(labels: Indices) -> Indices:
    """From zero without gaps, in the same order. They are row numbers, so no sort is needed."""
    return np.asarray((np.bincount(labels) > 0).cumsum()[labels] - 1)


def spans(table: Rows) -> Floats:
    """The range of each column. NumPy reduces a few long columns far sooner in this order."""
    return np.asarray(np.ptp(np.asfortranarray(table), axis=0))
