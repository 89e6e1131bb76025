"""Functions from the posterior, against the model's own mean and covariance."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krigo import GaussianProcessRegressor, Kriging, ScaledGaussianProcessRegressor, _core
from krigo.kernels import RBF, DotProduct, ExpSineSquared, Matern, OnColumns
from support import CALLED_KERNELS, KERNELS, C, Stretched, White, close, each, sample, surface

R = np.random.default_rng
X, Y, QUERIES = sample(m=20)
ANYWHERE = np.vstack([QUERIES, X[:5], X[:5] + 0.01, 2 * QUERIES[:5] + 0.5, 40 * QUERIES[:5]])


def matches(model, Q, count=2000):
    """To about five standard errors of that many draws, and the error of their waves."""
    mean, covariance = model.predict(Q, return_cov=True, include_noise=False)
    draws, std = model.sample_functions(count)(Q), np.sqrt(covariance.diagonal())
    assert np.abs((draws.mean(axis=1) - mean) / std).max() < 5 / np.sqrt(count)
    assert np.abs((np.cov(draws) - covariance) / np.outer(std, std)).max() < 10 / np.sqrt(count)


@given(st.integers(1, 60), st.integers(1, 130), st.integers(1, 30), st.integers(0, 99))
def test_sums_of_waves(rows, waves, count, seed):
    U, w, heights = (R(seed).normal(size=s) for s in ((rows, 3), (waves, 3), (count, waves)))
    expected = np.cos(2 * np.pi * U @ w.T) @ heights.T
    np.testing.assert_allclose(_core.sum_waves(U, w, heights), expected, atol=1e-12)


WITHOUT_SPECTRUM = CALLED_KERNELS | {
    "root": KERNELS["root"],
    "additive": sum((OnColumns(Stretched(0.4), j) for j in range(3)), White(0.1)),
    "growing": KERNELS["subclass"].k1 * DotProduct(0.1) + DotProduct() + White(0.01),
}


@each({name: kernel for name, kernel in KERNELS.items() if name not in WITHOUT_SPECTRUM})
def test_every_kernel_with_a_spectrum(kernel):
    matches(GaussianProcessRegressor(kernel, optimizer=None).fit(X, Y), ANYWHERE)


@each(WITHOUT_SPECTRUM)
@pytest.mark.heavy
def test_kernels_without_a_spectrum(kernel):
    close_pairs = np.vstack([QUERIES[:5] + 0.003, 40 * QUERIES[:5] + 0.1])
    model = GaussianProcessRegressor(kernel, optimizer=None).fit(X, Y)
    matches(model, np.vstack([ANYWHERE, close_pairs]))
    std = model.predict(ANYWHERE, True, include_noise=False)[1]
    np.testing.assert_allclose(model.sample_functions(1000)(ANYWHERE).std(axis=1), std, rtol=0.1)


@pytest.mark.heavy
@pytest.mark.parametrize("kernel", [RBF(1.0), Matern(10.0, nu=2.5), Matern(50.0, nu=0.5)], ids=str)
def test_without_noise_the_variance_is_not_starved(kernel):
    rows, _, Q = sample(100, 2)
    model = GaussianProcessRegressor(kernel, alpha=1e-12, optimizer=None).fit(rows, surface(rows))
    assert np.median(model.predict(Q, return_std=True)[1]) < 0.05
    matches(model, np.vstack([Q, Q[:5] + 1]))


def test_correlations_that_cannot_be_followed_are_refused():
    class Season(ExpSineSquared):
        def __call__(self, X, Y=None, eval_gradient=False):
            return super().__call__(X, Y)

    model = GaussianProcessRegressor(Season(0.7, 0.2) * RBF(0.5) + White(0.1), optimizer=None)
    matches(model.fit(X[:, :1], Y), QUERIES[:, :1] * 0.9 + 0.05)
    with pytest.raises(ValueError, match="so far from the training rows"):
        model.sample_functions(2)([[2.0]])


def test_a_sharp_season():
    times = np.arange(30.0)[:, None]
    model = GaussianProcessRegressor(ExpSineSquared(0.02, 7.0) + White(0.1), optimizer=None)
    matches(model.fit(times, np.sin(times[:, 0])), 70 + np.linspace(-0.05, 0.05, 9)[:, None])


@pytest.mark.parametrize("trend", ["constant", "quadratic"])
def test_they_carry_the_trend(trend):
    matches(Kriging(KERNELS["matern52"], trend=trend, optimize=False).fit(X, Y), ANYWHERE)


@pytest.mark.heavy
def test_they_carry_the_hyperparameters_and_the_transform():
    model = Kriging(target_transform="log").fit(X[:25], np.exp(Y[:25]))
    assert "draws of hyperparameters" in model.summary()
    levels, draws = [0.1, 0.5, 0.9], model.sample_functions(4000)(QUERIES)
    quantiles = model.predict_quantiles(QUERIES, levels, include_noise=False)
    assert np.abs(np.mean(draws[:, None] < quantiles[..., None], axis=2) - levels).max() < 0.04


@pytest.mark.parametrize("kernel", [Matern(2.0) + White(0.1), DotProduct() + White(0.1)], ids=str)
def test_levels_seen_and_unseen(kernel):
    table = pd.DataFrame({"x": X[:, 0], "kind": [f"k{i % 40}" for i in range(60)]})
    model = Kriging(kernel, optimize=False).fit(table, Y)
    matches(
        model,
        pd.DataFrame(
            {"x": np.tile([0.2, 0.4], 45), "kind": np.repeat([f"k{i}" for i in range(45)], 2)}
        ),
    )


@pytest.mark.heavy
@pytest.mark.parametrize("nu", [0.5, np.inf])
def test_large_data(nu):
    rows, y, Q = sample(6000, 2)
    kernel = C() * Matern(1.0, nu=nu) + White(0.01)
    model = Kriging(kernel, optimize=False, method="neighbors").fit(rows, y)
    mean, std = model.predict(Q := np.vstack([Q, 3 * Q[:5]]), True, include_noise=False)
    draws = model.sample_functions(1000)(Q)
    assert np.abs((draws.mean(axis=1) - mean) / std).max() < 0.15
    assert np.abs(draws.std(axis=1) / std - 1).max() < 0.15


@settings(max_examples=20)
@given(st.sampled_from(["rbf", "polynomial", "root"]), st.slices(len(ANYWHERE)))
def test_a_row_has_the_same_values_at_every_call(name, rows):
    f = GaussianProcessRegressor(KERNELS[name], optimizer=None).fit(X, Y).sample_functions(3)
    if len(ANYWHERE[rows]):
        np.testing.assert_allclose(f(ANYWHERE[rows]), f(ANYWHERE)[rows], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "kind", [GaussianProcessRegressor, ScaledGaussianProcessRegressor, Kriging]
)
def test_targets_pickles_and_later_changes(kind):
    options = {} if kind is Kriging else {"normalize_y": True}
    model = kind(KERNELS["rbf"], **options).fit(X, np.column_stack([Y, 100 - 10 * Y]))
    mean, std = model.predict(QUERIES, True, include_noise=False)
    draws = (f := model.sample_functions(300, random_state=1))(QUERIES)
    assert draws.shape == (20, 2, 300)
    assert np.abs((draws.mean(axis=2) - mean) / std).max() < 0.3
    assert np.abs(draws.std(axis=2) / std - 1).max() < 0.25
    close(model.sample_functions(300, random_state=1)(QUERIES), draws, 0)
    model.fit(QUERIES, QUERIES[:, :2])
    close(pickle.loads(pickle.dumps(f))(QUERIES.tolist()), draws, 0)


@pytest.mark.heavy
@pytest.mark.parametrize("noisy", [True, False])
def test_sample_y_at_any_number_of_rows(noisy):
    model, Q = Kriging("Matern 5/2").fit(X, Y), R(0).random((100_000, 3))
    mean, std = model.predict(Q, True, include_noise=noisy)
    scores = (model.sample_y(Q, 100, include_noise=noisy) - mean[:, None]) / std[:, None]
    assert scores.std() == pytest.approx(1, abs=0.1)


def test_bad_input():
    model = Kriging("Matern 5/2").fit(X, Y)
    assert model.sample_functions(0)(QUERIES).shape == (20, 0)
    with pytest.raises(ValueError, match="n_samples"):
        model.sample_functions(-1)
    with pytest.raises(MemoryError, match="Ask for fewer"):
        model.sample_functions(10**10)
    with pytest.raises(ValueError, match="column 1 has a missing value in row 0"):
        model.sample_functions()(np.array([[0, np.nan, 0]]))
    with pytest.raises(ValueError, match="3 features"):
        model.sample_functions()(QUERIES[:, :2])
