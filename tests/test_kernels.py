"""The new kernels, against their formulas and inside scikit-learn's own regressor."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor as Stock

from krigo import GaussianProcessRegressor, kernel_matrix
from krigo.kernels import RBF, OnColumns, Spherical, Triangular
from support import C, White, close, differences, each, sample

X, y, Q = sample(40)
SCALES = np.array([0.6, 0.9, 1.4])
NEW = {
    "triangular": Triangular(SCALES),
    "isotropic": Triangular(0.8),
    "spherical": Spherical(SCALES),
    "columns": OnColumns(C() * RBF([0.5, 2.0]), [2, 0]),
}


def test_formulas():
    gaps = np.abs(Q[:, None] - X) / SCALES
    r = np.linalg.norm(gaps, axis=2)
    close(NEW["triangular"](Q, X), np.maximum(0, 1 - gaps).prod(axis=2), 1e-14)
    close(NEW["spherical"](Q, X), np.where(r < 1, 1 - 1.5 * r + 0.5 * r**3, 0), 1e-14)
    close(kernel_matrix(NEW["columns"], Q, X), RBF([0.5, 2.0])(Q[:, [2, 0]], X[:, [2, 0]]), 1e-14)


@each(NEW)
def test_kernel_protocol(kernel):
    K, gradient = kernel(X, eval_gradient=True)
    expected = differences(lambda theta: kernel.clone_with_theta(theta)(X), kernel.theta)
    close(gradient, np.moveaxis(expected, 0, 2), 1e-6)
    close(kernel.diag(X), K.diagonal())
    assert np.linalg.eigvalsh(K).min() > -1e-12
    assert clone(kernel) == kernel != kernel.clone_with_theta(kernel.theta + 1)
    assert type(kernel).__name__ in repr(kernel)


@each(NEW)
def test_fits_in_scikit_learn(kernel):
    model = Stock(kernel + White(0.1)).fit(X, y)
    assert model.log_marginal_likelihood_value_ > model.log_marginal_likelihood(model.kernel.theta)


def test_exp_is_accurate_over_its_whole_range():
    x = np.linspace(0, 37.5, 20_001)[:, None]
    expected = np.exp(-(x**2) / 2, dtype=np.longdouble)
    assert (
        np.max(np.abs(kernel_matrix(RBF(), x, [[0.0]]) / expected - 1)) < 1.5 * np.finfo(float).eps
    )


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (Spherical(), "more than 3 inputs"),
        (OnColumns(RBF(), [4]), "does not have"),
        (OnColumns(RBF(), ["a"]), "integer positions"),
        (RBF([1.0, 2.0]), r"2!=4"),
        (RBF(np.nan), "NaN"),
        (C(np.inf) * RBF(), "infinite"),
    ],
)
def test_refusals(kernel, cause):
    with pytest.raises(ValueError, match=cause):
        GaussianProcessRegressor(kernel, optimizer=None).fit(*sample(9, 4)[:2])
