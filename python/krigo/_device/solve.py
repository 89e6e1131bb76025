"""The triangular solve, which is nearly all the work of a std.

It is cut into cuBLAS's matrix products, around small substitutions. With this many right-hand
sides, cuBLAS's own trsm has two thirds of that speed at 2,000 rows, and under half at 500.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from krigo._device.runtime import Array, cp, for_each_row, function
from krigo._device.source import LEAF, rows_source


def padded(rows: int) -> int:
    return -(-rows // LEAF) * LEAF


class Solver:
    def __init__(self, dtype: Any) -> None:
        self._substitute = function(rows_source(dtype), "substitute")
        self._multiply = cp.cuda.cublas.sgemm if dtype == np.float32 else cp.cuda.cublas.dgemm
        self._signs = np.array([-1, 1], dtype)

    def __call__(self, factor: Array, sides: Array, subtracted: int, variances: Array) -> None:
        """sides = factor^-1 sides, in whole leaves. The squares of its first `subtracted` rows
        leave the variances, and those of the others join them."""
        (n, m), size, handle = sides.shape, sides.itemsize, cp.cuda.device.get_cublas_handle()
        minus, plus = self._signs.ctypes.data, self._signs.ctypes.data + size
        plain = cp.cuda.cublas.CUBLAS_OP_N

        def block(row: int, column: int) -> int:
            return int(factor.data.ptr + size * (row * n + column))

        def rows(first: int) -> int:
            return int(sides.data.ptr + size * first * m)

        for first, middle, end in _steps(0, n // LEAF):
            if middle == first:
                operands = np.int64(block(first, first)), np.int32(n), np.int64(rows(first))
                counts = np.int32(m), np.int32(subtracted - first)
                for_each_row(self._substitute, m, *operands, *counts, variances)
            else:  # all is in row order, so cuBLAS sees the transposes
                shape = m, end - middle, middle - first
                product = rows(first), m, block(middle, first), n
                self._multiply(handle, plain, plain, *shape, minus, *product, plus, rows(middle), m)


def _steps(first: int, leaves: int) -> Iterator[tuple[int, int, int]]:
    """Rows first .. middle are taken out of middle .. end; if there are none, a leaf is solved."""
    if leaves == 1:
        yield first, first, first + LEAF
        return
    # About half. In fours where there are many, since cuBLAS works in tiles of 128.
    ahead = (leaves + 4) // 8 * 4 if leaves > 4 else (leaves + 1) // 2
    yield from _steps(first, ahead)
    yield first, first + ahead * LEAF, first + leaves * LEAF
    yield from _steps(first + ahead * LEAF, leaves - ahead)
