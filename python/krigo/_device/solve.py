"""The triangular solve, which is nearly all the work of a std.

It is cut into cuBLAS's matrix products, around small substitutions. With this many right-hand
sides, cuBLAS's own trsm has two thirds of that speed at 2,000 rows, and under half at 500.
"""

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

        def solve(first: int, end: int) -> None:
            if end - first == LEAF:
                operands = np.int64(block(first, first)), np.int32(n), np.int64(rows(first))
                counts = np.int32(m), np.int32(subtracted - first)
                return for_each_row(self._substitute, m, *operands, *counts, variances)
            middle = first + LEAF * _first_part((end - first) // LEAF)
            solve(first, middle)
            # All is in row order, so cuBLAS sees the transposes.
            product = rows(first), m, block(middle, first), n
            shape = m, end - middle, middle - first
            self._multiply(handle, plain, plain, *shape, minus, *product, plus, rows(middle), m)
            solve(middle, end)

        solve(0, n)


def _first_part(leaves: int) -> int:
    """About half. In fours where there are many, since cuBLAS works in tiles of 128."""
    return (leaves + 4) // 8 * 4 if leaves > 4 else (leaves + 1) // 2
