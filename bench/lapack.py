"""The core's dense algebra beside SciPy's LAPACK, in GFLOP/s.

krigo's times include generating the covariances, which LAPACK is handed, and its Cholesky
factorisation includes solving for one response.
"""

from functools import partial

import numpy as np
from scipy.linalg import blas, lapack

import krigo
from bench.problems import kernel, synthetic
from bench.timing import agree, timed
from krigo import _core
from krigo.kernels._translate import describe


def in_place(routine, matrix):
    """Time a routine that overwrites its argument, less the time to restore that."""
    work = np.empty_like(matrix, order="F")

    def run():
        np.copyto(work, matrix)
        return routine(work)

    restoring = timed(partial(np.copyto, work, matrix))[0]
    seconds, result = timed(run)
    return seconds - restoring, result


def compare(n):
    (X, y), Q, k = synthetic(n, 3), synthetic(2400, 3, seed=1)[0], kernel(3)
    problem = _core.Problem(describe(k), X, y)
    model = krigo.GaussianProcessRegressor(k, alpha=0.0, optimizer=None).fit(X, y)
    factorizing, factor = timed(lambda: problem.solve().factor)
    inverting, inverse = timed(factor.inverse)
    solving, (_, std) = timed(partial(model.predict, Q, True))

    K, cross = krigo.kernel_matrix(k, X).T, krigo.kernel_matrix(k, Q, X).T
    potrf, (L, _) = in_place(partial(lapack.dpotrf, lower=1, clean=0, overwrite_a=1), K)
    potri, (theirs, _) = in_place(partial(lapack.dpotri, lower=1, overwrite_c=1), L)
    trsm, V = in_place(partial(blas.dtrsm, 1.0, L, lower=1, overwrite_b=1), cross)
    agree((factor.dense(), np.tril(inverse)), (np.tril(L), np.tril(theirs)))
    agree(std**2, k.diag(Q) - np.sum(V**2, axis=0))

    def rates(flops, ours, peer):
        return f"{flops / ours / 1e9:.0f} / {flops / peer / 1e9:.0f} ({peer / ours:.2f}x)"

    return {
        "n": n,
        "Cholesky / potrf": rates(n**3 / 3, factorizing, potrf),
        "inverse / potri": rates(2 * n**3 / 3, inverting, potri),
        "substitution / trsm": rates(len(Q) * n**2, solving, trsm),
    }


def rows():
    return map(compare, (30, 100, 500, 2000, 4000, 10_000))
