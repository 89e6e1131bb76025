"""Every method of the automatic model agrees with simulation, differences or a fresh solution."""

import pickle
from functools import cache

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from threadpoolctl import threadpool_limits

import krigo
from krigo import Kriging
from support import KERNELS, close, differences, sample, surface

pytestmark = pytest.mark.filterwarnings("error")
LEVELS = np.array([0.01, 0.1, 0.5, 0.9, 0.99])
Q = sample(1, 2, 7, seed=5)[2]


def rows(name):
    X, y, _ = sample(15 if name == "few rows" else 70, 2, noise=0.15)
    if name == "skewed":
        return X, np.exp(1.5 * y)
    if name == "heavy tails":
        return X, surface(X) + 0.1 * np.random.default_rng(3).standard_t(1.5, len(X))
    if name == "copies and an error":
        y[3] = 30
        return np.vstack([X, X[:9]]), np.concatenate([y, y[:9]])
    return X, y


@cache
def fitted(name):
    return Kriging().fit(*rows(name))


NAMES = ["few rows", "skewed", "heavy tails", "copies and an error"]
each_model = pytest.mark.parametrize("name", NAMES)
with_and_without_noise = pytest.mark.parametrize("noise", [True, False])


def test_the_examples_have_every_part_of_a_mixture():
    few, skewed, heavy, copied = (fitted(name) for name in NAMES)
    assert "draws of hyperparameters" in few.summary()
    assert "skewed" in skewed.summary()
    assert heavy._fitted.tails.share > 0
    assert copied.outliers_.tolist() == [3, 73]


@each_model
@with_and_without_noise
def test_moments_and_quantiles_are_those_of_the_draws(name, noise):
    model, count = fitted(name), 200_000
    draws = model.sample_y(Q, count, include_noise=noise)
    mean, covariance = model.predict(Q, return_cov=True, include_noise=noise)
    std = np.sqrt(covariance.diagonal())
    close(model.predict(Q, return_std=True, include_noise=noise), (mean, std))
    close(model.predict(Q), mean)
    assert np.all(np.abs(draws.mean(axis=1) - mean) < 5 * std / np.sqrt(count))
    assert np.abs((np.cov(draws) - covariance) / np.outer(std, std)).max() < 0.05
    quantiles = model.predict_quantiles(Q, LEVELS, include_noise=noise)
    below = np.mean(draws[:, None] < quantiles[..., None], axis=2)
    assert np.all(np.abs(below - LEVELS) < 5 * np.sqrt(LEVELS * (1 - LEVELS) / count))


@each_model
def test_gradients(name):
    model = fitted(name)
    for k, found in enumerate(model.predict_gradient(Q, return_std=True)):
        close(found, differences(lambda Q, k=k: model.predict(Q, True)[k], Q, 1e-5), 1e-4)
    close(model.predict_gradient(Q), model.predict_gradient(Q, True)[0])


@each_model
def test_an_update_is_undone_by_leaving_its_rows_out(name):
    model = pickle.loads(pickle.dumps(fitted(name)))
    before, n = model.predict(Q, return_std=True), len(rows(name)[1])
    model.update(Q, before[0] + before[1] * np.cos(np.arange(len(Q))))
    result = model.loo(np.minimum(np.arange(n + len(Q)), n))
    close((result.mean[n:], result.std[n:]), before, 1e-5)
    assert np.all(model.predict(Q, True, include_noise=False)[1] < before[1])


def test_an_update_beyond_the_pole_of_a_transform():
    X, y = rows("skewed")
    before = fitted("skewed")
    # Below the estimator, which would fit afresh and take the row for a gross error.
    grown = before._fitted.updated(Q[:1], np.array([[-2.0]]), np.zeros((1, 1)))
    mean = grown.predicting()(np.vstack([Q[:1], X]), 0, None, None)
    assert np.abs(mean[1:] - before.predict(X)).mean() < 0.5 * y.std()
    assert mean[0] < before.predict(Q[:1])[0]
    assert [*Kriging().fit(X, y).update(Q[:1], [-2.0]).outliers_] == [len(y)]


@each_model
def test_weights_and_certainty(name):
    model, (X, _) = fitted(name), rows(name)
    weights = model.weights(Q)
    close(weights.sum(axis=1), np.ones(len(Q)), 1e-6)
    assert weights.shape == (len(Q), len(X))
    assert name != "copies and an error" or not weights[:, [3, 73]].any()
    assert model.certainty(X[4:]).min() > model.certainty([[1e6, 1e6]])[0]


@each_model
def test_predictors(name):
    model, many = fitted(name), sample(1, 2, 3000)[2]
    predictor, expected = pickle.loads(pickle.dumps(model.predictor())), model.predict(many, True)
    close(predictor(many, True), expected, 0)
    close(predictor(many[77:78], True), tuple(each[77:78] for each in expected), 0)
    close(da.compute(*predictor(da.from_array(many, 700), True)), expected, 0)
    lazy = predictor.predict_quantiles(da.from_array(many, 700), LEVELS)
    close(lazy.compute(), model.predict_quantiles(many, LEVELS), 0)


def test_a_float32_predictor():
    X, y, Q = sample(80, 2, noise=0.6)
    model = Kriging().fit(X, y)
    mean, std = model.predictor(np.float32)(Q, True)
    assert mean.dtype == std.dtype == np.float32
    close((mean, std), model.predict(Q, True), 5e-4)


@each_model
def test_saving(name, tmp_path):
    krigo.save(fitted(name), tmp_path / "model")
    loaded = krigo.load(tmp_path / "model")
    close(loaded.predict_quantiles(Q, LEVELS), fitted(name).predict_quantiles(Q, LEVELS), 0)
    close(loaded.loo().mean, fitted(name).loo().mean, 0)
    assert loaded.summary() == fitted(name).summary()


@each_model
@pytest.mark.parametrize("refit", [False, True])
def test_resamples_scatter_around_the_mean(name, refit):
    model = fitted(name)
    found = krigo.bootstrap(model, Q, 25, refit=refit, random_state=0).predictions
    mean, std = model.predict(Q, return_std=True)
    assert np.all(np.abs(np.median(found, axis=0) - mean) < 2 * std)
    assert np.all(found.std(axis=0) > 0)


@pytest.mark.heavy
@pytest.mark.parametrize("n", [20, 330])
def test_the_same_bits_on_one_thread(n):
    X, y, _ = sample(n, 2)
    with threadpool_limits(1):
        alone = Kriging().fit(X, np.exp(y)).predict(Q, True)
    close(Kriging().fit(X, np.exp(y)).predict(Q, True), alone, 0)


@pytest.mark.parametrize(
    "model",
    [Kriging("Matern 3/2"), krigo.GaussianProcessRegressor(KERNELS["isotropic"], optimizer=None)],
)
def test_quantiles_of_a_normal_prediction(model):
    X, y = rows("few rows")
    mean, std = model.fit(X, np.column_stack([y, y**2])).predict(Q, return_std=True)
    expected = norm.ppf(LEVELS[:, None], mean[:, None], std[:, None])
    close(model.predict_quantiles(Q, LEVELS), expected)


@pytest.mark.parametrize("levels", [[95], [-0.1], [np.nan], [[0.5]]])
def test_bad_quantiles(levels):
    with pytest.raises(ValueError, match="quantiles"):
        fitted("few rows").predict_quantiles(Q, levels)


def test_the_logarithm_with_a_given_kernel():
    X, y = rows("skewed")
    model = Kriging("Matern 5/2", target_transform="log").fit(X, y)
    mean, std = Kriging("Matern 5/2").fit(X, np.log(y)).predict(Q, return_std=True)
    close(model.predict(Q), np.exp(mean + std**2 / 2), 1e-4)
    close(model.predict_quantiles(Q, LEVELS).T, np.exp(norm.ppf(LEVELS[:, None], mean, std)), 1e-4)
    with pytest.raises(ValueError, match="above zero, which row 0"):
        model.fit(X, y - y[0])


def test_a_notebook_shows_the_summary_as_text():
    X, y = rows("few rows")
    model = Kriging().fit(pd.DataFrame(X, columns=["<script>", "a & b"]), y)
    for page in (model._repr_html_(), model._repr_mimebundle_()["text/html"]):
        report = page[page.rindex("<pre>Kriging on") :]
        assert "&lt;script&gt;" in report
        assert "<script>" not in report


@pytest.mark.heavy
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(1, 25),
    st.integers(1, 4),
    st.integers(0, 2**32),
    st.sampled_from([np.exp, np.round, np.sign, np.abs, lambda a: a**7, lambda a: a.clip(0)]),
    st.sampled_from([np.asarray, np.round, lambda a: np.exp(4 * a)]),
)
def test_any_small_data_give_a_distribution(n, d, seed, of_y, of_x):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 5, d))
    X, y = of_x(X), of_y(X[:n, 0] + rng.normal(size=n) * rng.choice([0, 0.01, 1]))
    model = Kriging().fit(X[:n], y)
    quantiles, (mean, std) = model.predict_quantiles(X, LEVELS), model.predict(X, True)
    assert np.isfinite([*quantiles.T, mean, std]).all()
    assert np.all(np.diff(quantiles) >= 0)
    # No distribution has its median further than one standard deviation from its mean.
    assert np.all(np.abs(quantiles[:, 2] - mean) <= std + 1e-9 * np.abs(y).max())
    assert "Kriging on" in model.summary()
