"""Plain facts about the rows of a table."""

import numpy as np

from krigo._base.typing import Floats, Indices, Rows


def is_numeric(X: Rows) -> bool:
    return X.ndim == 2 and X.dtype.kind in "fiub"


def moments(values: Rows) -> tuple[Floats, Floats]:
    """Mean and standard deviation (ddof 0) down the rows, at any magnitude.

    The deviation is exactly zero where the values differ by no more than their rounding.
    """
    values = np.asarray(values, dtype=np.float64)
    size = np.ldexp(0.5, np.frexp(np.abs(values).max(axis=0))[1])  # a power of two: exact
    scaled = values / size
    varies = np.ptp(scaled, axis=0) > 8 * np.finfo(np.float64).eps
    mean = np.where(varies, scaled.mean(axis=0), scaled[0])
    return mean * size, np.where(varies, scaled.std(axis=0), 0.0) * size


def first_equal_rows(table: Rows) -> Indices:
    """For each row, the first row equal to it."""
    table = np.add(table, 0.0, order="C", dtype=np.float64)  # makes -0.0 equal 0.0 as bytes
    rows = table.view(f"V{table.shape[1] * 8}").ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return first[inverse]
