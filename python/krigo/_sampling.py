"""Joint normal draws from a covariance that may be singular."""

import numpy as np
from scipy.linalg import blas, lapack

from krigo._typing import Floats


def draw(
    covariance: Floats, prior: float, shape: tuple[int, int], rng: np.random.RandomState
) -> Floats:
    """Return zero-mean draws of shape (rows, *shape), by a pivoted Cholesky factor.

    The covariance is a difference of terms as large as `prior`, so directions with less variance
    than their rounding get none. It is overwritten.
    """
    rows = len(covariance)
    draws = np.zeros((rows, shape[0] * shape[1]))
    largest = covariance.diagonal().max()
    rounding = np.finfo(np.float64).eps * max(16 * prior, rows * largest)
    if largest > rounding and draws.size > 0:
        factor, order, rank, _ = lapack.dpstrf(covariance.T, tol=rounding, lower=1, overwrite_a=1)
        normals = rng.standard_normal((draws.shape[1], rank)).T
        draws[order[:rank] - 1] = blas.dtrmm(1.0, factor[:rank, :rank], normals, lower=1)
        if rank < rows:
            draws[order[rank:] - 1] = blas.dgemm(1.0, factor[rank:, :rank], normals)
    return draws.reshape(rows, *shape)
