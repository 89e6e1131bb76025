"""The triangular solve, which is nearly all the work of a std."""

import numpy as np

from krigo._device.runtime import Array, cp


def solve_forward(factor: Array, sides: Array) -> None:
    """sides = factor^-1 sides. Both are in row order, so cuBLAS sees sides' = sides' factor'^-1."""
    blas, (n, m), one = cp.cuda.cublas, sides.shape, np.ones(1, sides.dtype)
    solve = blas.strsm if sides.dtype == np.float32 else blas.dtrsm
    solve(
        cp.cuda.device.get_cublas_handle(),
        blas.CUBLAS_SIDE_RIGHT,
        blas.CUBLAS_FILL_MODE_UPPER,
        blas.CUBLAS_OP_N,
        blas.CUBLAS_DIAG_NON_UNIT,
        *(m, n, one.ctypes.data, factor.data.ptr, n, sides.data.ptr, m),
    )
