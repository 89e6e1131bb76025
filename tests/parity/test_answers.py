"""The drop-in regressor gives scikit-learn's numbers."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor as Stock

from krigo import GaussianProcessRegressor, kernel_matrix
from krigo.kernels import RBF, ExpSineSquared, Matern, RationalQuadratic
from support import KERNELS, C, White, close, dataset, each, sample


def both(X, y, *arguments, **options):
    return [cls(*arguments, **options).fit(X, y) for cls in (GaussianProcessRegressor, Stock)]


def assert_same_model(ours, stock, Q, tolerance=1e-9):
    close(ours.predict(Q), stock.predict(Q), tolerance)
    close(ours.predict(Q, return_std=True), stock.predict(Q, return_std=True), tolerance)
    close(ours.predict(Q, return_cov=True), stock.predict(Q, return_cov=True), tolerance)
    for name in ("L_", "alpha_", "log_marginal_likelihood_value_", "_y_train_mean", "_y_train_std"):
        close(getattr(ours, name), getattr(stock, name), tolerance)


@each(KERNELS)
def test_every_kernel(kernel):
    X, y, Q = sample()
    ours, stock = both(X, y, kernel, optimizer=None)
    assert_same_model(ours, stock, Q)
    theta = kernel.theta + 0.1
    close(ours.log_marginal_likelihood(theta, True), stock.log_marginal_likelihood(theta, True))
    close(kernel_matrix(kernel, X), kernel(X), 1e-14)
    close(kernel_matrix(kernel, Q, X), kernel(Q, X), 1e-14)


@pytest.mark.parametrize(
    ("n", "m"), [(1, 1), (2, 3), (23, 4), (24, 24), (25, 49), (601, 2), (811, 790), (1609, 200)]
)
def test_sizes_around_tiles_and_groups(n, m):
    X, y, Q = sample(n, m=m)
    kernel = KERNELS["matern52"]
    ours, stock = both(X, y, kernel, optimizer=None)
    assert_same_model(ours, stock, Q)
    close(
        ours.log_marginal_likelihood(kernel.theta, True),
        stock.log_marginal_likelihood(kernel.theta, True),
    )


@pytest.mark.parametrize("targets", [1, 2, 9, 30])
@pytest.mark.parametrize("normalize_y", [False, True])
def test_targets_and_noise_by_row(targets, normalize_y):
    X, y, Q = sample()
    rng = np.random.default_rng(1)
    Y = 5 + y[:, None] * rng.normal(size=targets) + rng.normal(size=(len(y), targets))
    kernel = KERNELS["rbf"]
    ours, stock = both(
        X, Y, kernel, alpha=rng.random(len(y)), optimizer=None, normalize_y=normalize_y
    )
    assert_same_model(ours, stock, Q)
    assert_same_model(ours, stock, Q[:1])
    close(
        ours.log_marginal_likelihood(kernel.theta, True),
        stock.log_marginal_likelihood(kernel.theta, True),
    )


@pytest.mark.parametrize("n", [40, 130])
def test_restarts_use_the_same_starts(n):
    X, y, Q = sample(n)
    ours, stock = both(
        X, y, C() * Matern([1.0] * 3, nu=2.5) + White(), n_restarts_optimizer=2, random_state=3
    )
    close(ours.log_marginal_likelihood_value_, stock.log_marginal_likelihood_value_, 1e-6)
    close(ours.predict(Q), stock.predict(Q), 1e-3)
    assert ours._rng.uniform() == stock._rng.uniform()


@pytest.mark.parametrize("name", ["rbf", "subclass"])
def test_without_noise(name):
    X, y, Q = sample()
    kernel = KERNELS[name]
    ours = GaussianProcessRegressor(kernel, optimizer=None).fit(X, y)
    stock = Stock(kernel.k1, alpha=0.1 + 1e-10, optimizer=None).fit(X, y)
    for request in ({"return_std": True}, {"return_cov": True}):
        close(ours.predict(Q, include_noise=False, **request), stock.predict(Q, **request))
        prior = GaussianProcessRegressor(kernel).predict(Q, include_noise=False, **request)
        close(prior, Stock(kernel.k1).predict(Q, **request))


def extended_precision(X, y, Q, scale, jitter):
    """Mean and variance of an RBF model, by elimination in long double."""
    X, Q = X.astype(np.longdouble), Q.astype(np.longdouble)

    def kernel(A, B):
        return np.exp(-(((A[:, None] - B) / scale) ** 2).sum(axis=2) / 2)

    n = len(X)
    rows = np.hstack([kernel(X, X) + np.longdouble(jitter) * np.eye(n), y[:, None], kernel(X, Q)])
    for i in range(n):
        rows[i] /= np.sqrt(rows[i, i])
        rows[i + 1 :] -= np.outer(rows[i, i + 1 : n], rows[i])
    z, V = rows[:, n], rows[:, n + 1 :]
    return z @ V, 1 - (V**2).sum(axis=0)


def test_ill_conditioned_answers_are_as_close_to_the_truth():
    ratios = []
    for seed in range(12):
        X, y, Q = sample(120, 2, 100, noise=1e-3, seed=seed)
        truth = extended_precision(X, y, Q, 0.6, 1e-10)
        errors = []
        for model in both(X, y, RBF(0.6), optimizer=None):
            mean, std = model.predict(Q, return_std=True)
            errors.append([np.linalg.norm(mean - truth[0]), np.linalg.norm(std**2 - truth[1])])
        ratios.append(np.divide(*errors))
    assert np.all(np.exp(np.log(ratios).mean(axis=0)) <= 1)


def test_mauna_loa_likelihood():
    kernel = (
        34.4**2 * RBF(41.8)
        + 3.27**2 * RBF(180) * ExpSineSquared(1.44, 1)
        + 0.446**2 * RationalQuadratic(0.957, 17.7)
        + 0.197**2 * RBF(0.138)
        + White(0.0336)
    )
    table = dataset("mauna_loa_co2_1959_1997")
    model = GaussianProcessRegressor(kernel, optimizer=None).fit(
        table[:, :1], table[:, 1] - table[:, 1].mean()
    )
    assert model.log_marginal_likelihood_value_ == pytest.approx(-83.214, abs=1e-3)
