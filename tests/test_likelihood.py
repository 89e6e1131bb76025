"""Exact and Vecchia likelihoods with trends, and the optimiser, against dense formulas."""

import numpy as np
import pytest
import scipy.optimize

from krigo._model.data import Data
from krigo._model.noise import Noise
from krigo._model.trend import Trend
from krigo._process.likelihood import likelihood
from krigo._process.neighbors import conditioning_sets
from krigo.kernels import RBF, Matern
from krigo.kernels._resolved import resolve
from support import KERNELS, NATIVE_KERNELS, C, White, close, differences, each, monomials, sample

X, y, _ = sample(50)
NOISE = np.linspace(0, 0.1, 50)


def data(trend="linear", restricted=False):
    degree = ["constant", "linear", "quadratic"].index(trend)
    return Data(X, y, Noise(NOISE), Trend(degree, np.zeros(3), np.ones(3)), restricted)


def dense(kernel, trend, restricted):
    """The log likelihood, the average information and the Fisher information."""
    (K, D), F = kernel(X, eval_gradient=True), monomials(X, trend)
    inverse = np.linalg.inv(K + np.diag(NOISE))
    A = F.T @ inverse @ F
    P = inverse - inverse @ F @ np.linalg.solve(A, F.T @ inverse)
    value = y @ P @ y - np.linalg.slogdet(inverse)[1] + len(y) * np.log(2 * np.pi)
    if restricted:
        value += np.linalg.slogdet(A)[1] - len(A) * np.log(2 * np.pi)
    U, B = np.einsum("ijp,j->ip", D, P @ y), np.einsum("ij,jkp->ikp", inverse, D)
    return -value / 2, U.T @ P @ U / 2, np.einsum("ijp,jiq->pq", B, B) / 2


@each(KERNELS)
@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("trend", ["constant", "quadratic"])
def test_exact(kernel, trend, restricted):
    function = likelihood(resolve(kernel), data(trend, restricted))
    value, gradient, information = function.evaluate(kernel.theta, 2)
    close((value, information), dense(kernel, trend, restricted)[:2])
    close(gradient, differences(lambda t: function.evaluate(t, 0)[0], kernel.theta), 1e-6)


@each(NATIVE_KERNELS)
@pytest.mark.parametrize("restricted", [False, True])
def test_vecchia_with_all_earlier_rows_is_exact(kernel, restricted):
    problem = data(restricted=restricted)
    result = likelihood(
        resolve(kernel), problem, conditioning_sets(resolve(kernel), X, 49)
    ).evaluate(kernel.theta, 2)
    close(result[:2], likelihood(resolve(kernel), problem).evaluate(kernel.theta, 1)[:2])
    close(result[2], dense(kernel, "linear", restricted)[2])


@pytest.mark.parametrize("neighbors", [1, 6])
def test_vecchia_gradient(neighbors):
    kernel = KERNELS["matern52"]
    function = likelihood(resolve(kernel), data(), conditioning_sets(resolve(kernel), X, neighbors))
    expected = differences(lambda t: function.evaluate(t, 0)[0], kernel.theta)
    close(function.evaluate(kernel.theta, 1)[1], expected, 1e-6)


def test_conditioning_sets_follow_the_max_min_order():
    points = sample(300, 2)[0]
    sets = conditioning_sets(resolve(RBF([1.0, 0.2])), points, 5)
    scaled = points / [1.0, 0.2]
    distances = np.linalg.norm(scaled[:, None] - scaled, axis=2)
    found = {row[-1]: set(row[:-1]) - {-1} for row in sets}
    order = [row for row in found if not found[row]]
    while len(order) < 300:
        row = distances[order].min(axis=0).argmax()
        assert found[row] == set(np.array(order)[np.argsort(distances[row, order])[:5]])
        order.append(row)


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
