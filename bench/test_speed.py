"""krigo alone, for `pytest bench --benchmark-autosave` and `--benchmark-compare` across commits."""

import pytest

import krigo
from bench.problems import SIZES, fixed_models, kernel, synthetic
from bench.timing import agree

pytestmark = pytest.mark.parametrize(("n", "d"), SIZES)


@pytest.mark.parametrize("rows", [1, 20_000])
@pytest.mark.parametrize("std", [False, True])
def test_predict(benchmark, n, d, rows, std):
    (ours, stock), Q = fixed_models(kernel(d), *synthetic(n, d)), synthetic(rows, d, seed=1)[0]
    agree(benchmark(ours.predict, Q, std), stock.predict(Q, std))


def test_likelihood(benchmark, n, d):
    (ours, stock), theta = fixed_models(kernel(d), *synthetic(n, d)), kernel(d).theta
    agree(
        benchmark(ours.log_marginal_likelihood, theta, True),
        stock.log_marginal_likelihood(theta, True),
    )


def test_kernel_matrix(benchmark, n, d):
    X = synthetic(n, d)[0]
    agree(benchmark(krigo.kernel_matrix, kernel(d), X), kernel(d)(X))


@pytest.mark.parametrize("method", ["exact", "neighbors"])
def test_kriging(benchmark, n, d, method):
    model = benchmark(krigo.Kriging("Matern 5/2", method=method).fit, *synthetic(n, d))
    assert model.score(*synthetic(2000, d, seed=1)) > 0.9


@pytest.mark.parametrize("method", ["exact", "neighbors"])
def test_the_noise_is_recovered(n, d, method):
    model = krigo.Kriging("Matern 5/2", method=method).fit(*synthetic(n, d))
    assert 0.07 < model.noise_variance_**0.5 < 0.13  # it is 0.1
