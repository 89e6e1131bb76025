"""Data, kernels and plain NumPy formulas that the tests share."""

import os
import subprocess
import sys
import textwrap
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest

from krigo.kernels import (
    RBF,
    DotProduct,
    ExpSineSquared,
    Matern,
    OnColumns,
    PairwiseKernel,
    RationalQuadratic,
    Spherical,
    Triangular,
)
from krigo.kernels import ConstantKernel as C
from krigo.kernels import WhiteKernel as White

ROOT = Path(__file__).parents[1]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses the interfaces of Linux")


class Stretched(Matern):
    """A subclass that computes something else than its parent."""

    def __call__(self, X, Y=None, eval_gradient=False):
        return super().__call__(2 * X, None if Y is None else 2 * Y, eval_gradient)


# All on three inputs.
NATIVE_KERNELS = {
    "rbf": C(2.0) * RBF([0.5, 1.0, 2.0]) + White(0.1),
    "isotropic": RBF(0.7) * 1.5 + White(0.1, "fixed"),
    "matern12": C(2.0) * Matern([0.5, 1.0, 2.0], nu=0.5) + White(0.1),
    "matern32": White(0.2) + Matern(0.8, nu=1.5),
    "matern52": C(2.0, "fixed") * Matern([0.5, 1.0, 2.0], nu=2.5) + White(0.1) + C(0.3),
    "matern_inf": Matern([0.5, 1.0, 2.0], "fixed", nu=np.inf) + White(0.1),
    "rational": C(1.5) * RationalQuadratic(0.8, 1.7) + White(0.1),
    "periodic": OnColumns(ExpSineSquared(1.3, 0.4), [1]) * RBF(2.0) + White(0.1),
    "polynomial": DotProduct(0.7) ** 2 + White(0.1),
    "root": (C(0.5) + RBF(0.6)) ** 1.5 + White(0.1) * DotProduct(1.0),
    "triangular": C(2.0) * Triangular([0.5, 1.0, 2.0]) + Triangular(0.9) + White(0.1),
    "spherical": C(2.0) * Spherical([0.5, 1.0, 2.0]) + White(0.1),
}
CALLED_KERNELS = {
    "subclass": C(2.0) * Stretched([0.5, 1.0, 2.0], nu=2.5) + White(0.1),
    "general_nu": Matern(0.7, "fixed", nu=0.9) + White(0.1),
    "pairwise": PairwiseKernel(0.5, "fixed", metric="laplacian") + White(0.1),
}
KERNELS = NATIVE_KERNELS | CALLED_KERNELS


def each(kernels):
    return pytest.mark.parametrize("kernel", kernels.values(), ids=kernels)


def surface(X):
    return np.sin(4 * X[:, 0]) + X[:, 1 % X.shape[1]] ** 2


def sample(n=60, d=3, m=31, noise=0.1, seed=0):
    """Training rows, their response, and queries."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    return X, surface(X) + noise * rng.standard_normal(n), rng.random((m, d))


def close(actual, expected, tolerance=1e-9):
    """Same shape, and equal to `tolerance` times the largest expected magnitude."""
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            close(*pair, tolerance)
        return
    assert np.shape(actual) == np.shape(expected)
    scale = np.max(np.abs(expected), initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)


def differences(function, x, step=1e-6):
    """Central differences by the last axis of x, stacked along axis `x.ndim - 1`."""
    steps = step * np.eye(x.shape[-1])
    slopes = [(function(x + h) - function(x - h)) / (2 * step) for h in steps]
    return np.stack(slopes, axis=x.ndim - 1)


def monomials(X, trend):
    degree = ["none", "constant", "linear", "quadratic"].index(trend) - 1
    terms = [
        t for k in range(degree + 1) for t in combinations_with_replacement(range(X.shape[1]), k)
    ]
    return np.reshape([X[:, list(term)].prod(axis=1) for term in terms], (len(terms), len(X))).T


def universal_kriging(kernel, X, y, Q, trend, noise=0.0):
    """Mean, covariance and weights from the textbook system with Lagrange multipliers."""
    F, f = monomials(X, trend), monomials(Q, trend)
    K = kernel(X) + np.diag(np.broadcast_to(noise, len(X)))
    system = np.block([[K, F], [F.T, np.zeros((F.shape[1],) * 2)]])
    sides = np.vstack([kernel(X, Q), f.T])
    solution = np.linalg.solve(system, sides)
    return solution[: len(X)].T @ y, kernel(Q) - sides.T @ solution, solution[: len(X)].T


def table(name, **options):
    if "KRIGO_DATA" not in os.environ:
        pytest.skip("KRIGO_DATA is not set")
    import pandas as pd  # here, since the interpreters of run_python need none

    return pd.read_csv(Path(os.environ["KRIGO_DATA"], f"{name}.csv"), **options)


def dataset(name):
    return table(name).to_numpy(float)


def run_python(code, check=True, **environment):
    """Run code in a new interpreter, where this module can be imported."""
    path = os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": path, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def held_out(model, X, y, test):
    """Fit the other rows, and return the RMSE and the coverage of 95% intervals on `test`."""
    observed = np.asarray(y[test])
    lower, upper = model.fit(X[~test], y[~test]).predict_quantiles(X[test], [0.025, 0.975]).T
    error = np.sqrt(np.mean((model.predict(X[test]) - observed) ** 2))
    return error, np.mean((lower <= observed) & (observed <= upper))


def known_shortfall(request, reason):
    """The assertions after this call do not hold yet. Those before it still count."""
    request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))


def wave(X):
    return np.sin(6 * X[:, 0]) + X[:, 1:].sum(axis=1)


def error(model, X, function, noise):
    """The RMSE against the function, and the share of it within 95% intervals."""
    Q = np.random.default_rng(5).random((2000, X.shape[1]))
    model.fit(X, function(X) + noise * np.random.default_rng(1).standard_normal(len(X)))
    lower, upper = model.predict_quantiles(Q, [0.025, 0.975], include_noise=False).T
    truth = function(Q)
    return np.sqrt(np.mean((model.predict(Q) - truth) ** 2)), np.mean(
        (lower <= truth) & (truth <= upper)
    )
