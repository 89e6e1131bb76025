"""Exact and approximate likelihoods with trends, and the optimiser, against dense formulas."""

import numpy as np
import pytest
import scipy.optimize

from krigo._model.data import Data
from krigo._model.noise import Noise
from krigo._model.trend import Trend
from krigo._process.inducing import Inducing
from krigo._process.layout import Layout, Lists
from krigo._process.likelihood import likelihood
from krigo.kernels import RBF, Matern
from krigo.kernels._resolved import resolve
from support import KERNELS, NATIVE_KERNELS, C, White, close, differences, each, monomials, sample

X, y, _ = sample(50)
NOISE = np.linspace(0, 0.1, 50)


def data(trend="linear", restricted=False):
    degree = ["constant", "linear", "quadratic"].index(trend)
    return Data(X, y, Noise(NOISE), Trend(degree, np.zeros(3), np.ones(3)), restricted)


def dense(kernel, trend, restricted):
    """The log likelihood, and the average information."""
    (K, D), F = kernel(X, eval_gradient=True), monomials(X, trend)
    inverse = np.linalg.inv(K + np.diag(NOISE))
    A = F.T @ inverse @ F
    P = inverse - inverse @ F @ np.linalg.solve(A, F.T @ inverse)
    value = y @ P @ y - np.linalg.slogdet(inverse)[1] + len(y) * np.log(2 * np.pi)
    if restricted:
        value += np.linalg.slogdet(A)[1] - len(A) * np.log(2 * np.pi)
    U = np.einsum("ijp,j->ip", D, P @ y)
    return -value / 2, U.T @ P @ U / 2


@each(KERNELS)
@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("trend", ["constant", "quadratic"])
def test_exact(kernel, trend, restricted):
    function = likelihood(resolve(kernel), data(trend, restricted))
    value, gradient, information = function.evaluate(kernel.theta, 2)
    close((value, information), dense(kernel, trend, restricted))
    close(gradient, differences(lambda t: function.evaluate(t, 0)[0], kernel.theta), 1e-6)


@each(NATIVE_KERNELS)
@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("size", [7, 29, 50])
def test_the_approximation(kernel, restricted, size):
    Z, runs = sample(24, seed=1)[0], Lists.runs(np.random.default_rng(0).permutation(50), size)

    def covariance(theta):
        k = kernel.clone_with_theta(theta)
        among = k(Z, Z) * (1 + 1e-11 * np.eye(24))
        low_rank = k(X, Z) @ np.linalg.solve(among, k(Z, X))
        return np.where(runs.labels[:, None] == runs.labels, k(X), low_rank)

    def approximate(X, eval_gradient):
        return covariance(kernel.theta), np.moveaxis(
            differences(covariance, kernel.theta, 1e-4), 0, 2
        )

    function = likelihood(resolve(kernel), data(restricted=restricted), Layout(Inducing(Z), runs))
    value, gradient, information = function.evaluate(kernel.theta, 2)
    expected = dense(approximate, "linear", restricted)
    close(value, expected[0])
    close(information, expected[1], 1e-4)
    close(gradient, differences(lambda t: function.evaluate(t, 0)[0], kernel.theta, 1e-4), 1e-5)


def test_crossed_blocks():
    kernel, inducing = C(2.0) * Matern(0.3, nu=0.5) + White(0.1), Inducing(X[:24])
    first, second = (Lists.runs(np.arange(50), size) for size in (10, 25))
    common = Lists(np.arange(50), np.array([0, 10, 20, 25, 30, 40, 50]))
    crossed, *parts = (
        likelihood(resolve(kernel), data(), Layout(inducing, *blocks))
        for blocks in ((first, second), (first,), (second,), (common,))
    )
    value, gradient, _ = crossed.evaluate(kernel.theta, 2)
    close(value, np.dot([1, 0.5, -0.5], [each.evaluate(kernel.theta, 0)[0] for each in parts]))
    close(gradient, differences(lambda t: crossed.evaluate(t, 0)[0], kernel.theta, 1e-4), 1e-5)


def test_broad_and_fine_terms_have_inducing_points_of_their_own():
    broad, fine = C(2.0) * RBF(2.0), C(0.5) * Matern(0.2, nu=0.5)
    kernel, Z = C(1.5) * (fine + broad) + White(0.1), sample(48, seed=1)[0]
    runs = Lists.runs(np.arange(50), 10)
    low_rank = sum(
        1.5 * k(X, z) @ np.linalg.solve(k(z) * (1 + 1e-11 * np.eye(24)), k(z, X))
        for k, z in ((broad, Z[:24]), (fine, Z[24:]))
    )
    K = np.where(runs.labels[:, None] == runs.labels, kernel(X), low_rank)
    function = likelihood(resolve(kernel), data(), Layout(Inducing(Z, 24, (1,)), runs))
    value, gradient, _ = function.evaluate(kernel.theta, 1)
    close(value, dense(lambda *_, **__: (K, K[..., None]), "linear", False)[0], 1e-8)
    close(gradient, differences(lambda t: function.evaluate(t, 0)[0], kernel.theta, 1e-4), 1e-5)


@pytest.mark.parametrize("upper", [1e3, 1.0])
def test_the_optimiser_beats_lbfgs_in_evaluations(upper):
    kernel = C() * Matern([0.9] * 3, (1e-3, upper), nu=2.5) + White(0.1)
    function = likelihood(resolve(kernel), Data(*sample(150)[:2], Noise(np.zeros(150))))
    (best,) = function.maximize(kernel.theta[None], kernel.bounds, 1e-4, 3)
    reference = scipy.optimize.minimize(
        lambda t: [-part for part in function.evaluate(t, 1)[:2]],
        kernel.theta,
        jac=True,
        bounds=kernel.bounds,
    )
    assert best.value > -reference.fun - 1e-2
    assert best.evaluations < reference.nfev
    assert np.all((kernel.bounds[:, 0] <= best.theta) & (best.theta <= kernel.bounds[:, 1]))


def test_a_point_that_does_not_factorise_is_a_step_back():
    points = np.linspace(0, 1, 40)[:, None]
    function = likelihood(resolve(RBF()), Data(points, points[:, 0], Noise(np.zeros(40))))
    good, bad = function.maximize(np.log([[0.02], [10.0]]), np.log([[1e-3, 1e3]]), 1e-3, 3)
    assert function.evaluate(np.log([0.02]), 0)[0] < good.value < np.inf
    assert bad.value == -np.inf


def test_hopeless_and_repeated_starts_are_dropped():
    kernel = KERNELS["rbf"]
    starts = kernel.theta + np.random.default_rng(0).normal(size=(6, 5))
    function = likelihood(resolve(kernel), data())
    together = function.maximize(starts, kernel.bounds, 1e-3, 3)
    alone = [function.maximize(start[None], kernel.bounds, 1e-3, 3)[0] for start in starts]
    assert sum(run.evaluations for run in together) < sum(run.evaluations for run in alone)
    assert max(run.value for run in together) > max(run.value for run in alone) - 0.05
