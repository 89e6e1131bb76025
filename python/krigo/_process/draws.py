"""Joint normal draws from a covariance that may be singular."""

import warnings

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.utils import check_scalar

from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Indices


def check_draws(size: int, count: int) -> None:
    check_scalar(count, "n_samples", (int, np.integer), min_val=0)
    require_memory(4 * size * count, "Holding these draws", "Ask for fewer.")


def draw(
    covariance: Floats, prior: Floats, targets: int, count: int, rng: np.random.RandomState
) -> Floats:
    """Return zero-mean draws of shape (rows, targets, count). Overwrites the covariance.

    Its entries are differences of terms as large as each row's `prior` variance, so that is the
    scale against which a direction's variance counts as rounding.
    """
    rows = len(covariance)
    check_draws(rows * targets, count)
    scale = np.sqrt(np.where(prior > 0, prior, 1.0))
    covariance /= scale
    covariance /= scale[:, None]
    root, order = pivoted_root(covariance)
    draws = np.zeros((rows, targets * count))
    if root.size > 0 and draws.size > 0:
        normals = rng.standard_normal((targets * count, root.shape[1])).T
        draws[order] = blas.dgemm(1.0, root, normals) * scale[order, None]
    return draws.reshape(rows, targets, count)


def pivoted_root(covariance: Floats) -> tuple[Floats, Indices]:
    """R (rows, rank) and the order of the rows in which R R' is the covariance."""
    variances = np.maximum(covariance.diagonal(), 0)
    rounding = np.finfo(np.float64).eps * max(1, len(variances) * variances.max())
    factor, order, rank, _ = lapack.dpstrf(covariance.T, tol=rounding, lower=1, overwrite_a=1)
    root, order = factor[:, :rank], order - 1
    for column in range(1, rank):
        root[:column, column] = 0
    # Rows past the rank are unchecked: rounding, or an invalid kernel, can give them too much.
    reached, allowed = np.einsum("ij,ij->i", root[rank:], root[rank:]), variances[order[rank:]]
    if np.any(reached > allowed + 1e-4):
        warnings.warn("covariance is not symmetric positive-semidefinite.", RuntimeWarning, 5)
    excess = rank + np.flatnonzero(reached > allowed)
    root[excess] *= np.sqrt(allowed[excess - rank] / reached[excess - rank])[:, None]
    return root, order
