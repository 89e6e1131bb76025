"""The shared methods, against brute-force refits, finite differences and NumPy."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from krigo import GaussianProcessRegressor, Kriging, ScaledGaussianProcessRegressor
from krigo.kernels import RBF, DotProduct, ExpSineSquared, Matern
from support import KERNELS, NATIVE_KERNELS, close, differences, each, sample, universal_kriging

X, y, Q = sample()
KERNEL = KERNELS["rbf"]
# Their scaling does not depend on the rows, so that a refit keeps it.
MODELS = {
    "drop-in": GaussianProcessRegressor(KERNEL, optimizer=None),
    "called": GaussianProcessRegressor(KERNELS["subclass"], optimizer=None),
    "scaled": ScaledGaussianProcessRegressor(KERNEL, optimizer=None).freeze_scaling(
        [1, 2, 3], [0.5, 2, 1]
    ),
    "ordinary": Kriging(KERNEL, standardize=False, optimize=False),
    "universal": Kriging(KERNEL, trend="quadratic", standardize=False, optimize=False),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
each_response = pytest.mark.parametrize(
    "y", [y, np.column_stack([y, 3 - y**2])], ids=["one", "two"]
)


@each_model
@each_response
@pytest.mark.parametrize(
    "groups", [None, np.arange(60) % 7, np.minimum(np.arange(60), 57).astype(str)]
)
def test_loo_equals_refits(model, y, groups):
    result = clone(model).fit(X, y).loo(groups)
    labels = np.arange(60) if groups is None else groups
    mean, std = np.empty((2, *y.shape))
    for label in np.unique(labels):
        out = labels == label
        mean[out], std[out] = clone(model).fit(X[~out], y[~out]).predict(X[out], return_std=True)
    close((result.mean, result.std, result.residuals), (mean, std, (y - mean) / std), 1e-8)
    close(result.score, np.mean((y - mean) ** 2, axis=0) / y.var(axis=0), 1e-8)
    close(result.outlier_factor, np.maximum(1, np.abs((y - mean) / std).max(axis=0) / 3), 1e-8)


def test_loo_marks_a_row_that_alone_determines_a_trend_term():
    lonely = np.column_stack([X[:, :2], np.arange(60) == 7])
    result = Kriging(KERNEL, trend="linear", optimize=False).fit(lonely, y).loo()
    assert np.flatnonzero(np.isnan(result.mean)).tolist() == [7]


@each_model
@each_response
@pytest.mark.parametrize("cuts", [(1 + 12, 59), (24, 48), (30, 31)])
def test_update_equals_a_refit(model, y, cuts):
    parts = [*zip(np.split(X, cuts), np.split(y, cuts), strict=True)]
    grown, whole = clone(model).fit(*parts[0]), clone(model).fit(X, y)
    for part in parts[1:]:
        assert grown.update(*part) is grown
    close(grown.predict(Q, return_std=True), whole.predict(Q, return_std=True))
    close(grown.log_marginal_likelihood_value_, whole.log_marginal_likelihood_value_)


def test_update_within_a_group_of_panels():
    X, y, Q = sample(900)
    grown = clone(MODELS["drop-in"]).fit(X[:800], y[:800]).update(X[800:], y[800:])
    close(grown.predict(Q, True), clone(grown).fit(X, y).predict(Q, True))


def test_update_keeps_the_scaling_and_takes_known_noise():
    alpha = np.linspace(0.01, 0.2, 60)
    model = ScaledGaussianProcessRegressor(
        KERNEL, alpha=alpha[:40], optimizer=None, normalize_y=True
    ).fit(X[:40], y[:40])
    mean, scale = y[:40].mean(), y[:40].std()
    with pytest.raises(ValueError, match="noise_variance"):
        model.update(X[40:], y[40:])
    model.update(X[40:], y[40:], noise_variance=alpha[40:] * scale**2)
    Z, T = ((A - X[:40].mean(axis=0)) / X[:40].std(axis=0) for A in (X, Q))
    expected = universal_kriging(KERNEL, Z, y - mean, T, "none", alpha)[0] + mean
    close(model.predict(Q), expected)
    close(model.to_sklearn().predict(Q), expected)
    close(model.log_marginal_likelihood(KERNEL.theta), model.log_marginal_likelihood_value_)


def assert_gradient(model):
    slopes = model.predict_gradient(Q, return_std=True)
    for i in range(2):
        close(slopes[i], differences(lambda A, i=i: model.predict(A, True)[i], Q, 1e-7), 1e-5)
    close(model.predict_gradient(Q), slopes[0], 1e-8)


@each(KERNELS)
def test_gradient_of_every_kernel(kernel):
    assert_gradient(GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True).fit(X, y))


@each_response
@pytest.mark.parametrize(
    "model",
    [
        MODELS["scaled"],
        Kriging(KERNEL, trend="quadratic", optimize=False),
        Kriging(
            NATIVE_KERNELS["root"],
            trend="linear",
            optimize=False,
            method="neighbors",
            n_neighbors=9,
        ),
    ],
)
def test_gradient_in_physical_units(model, y):
    assert_gradient(clone(model).fit(X, y))


@each_model
def test_weights_give_the_mean(model):
    model = clone(model).fit(X, y)
    close(model.weights(Q) @ y, model.predict(Q))


@each_model
def test_certainty(model):
    model = clone(model).fit(X, y)
    Z, T = (getattr(model, "transform_X", np.asarray)(A) for A in (X, Q))
    k = model.kernel(Z, T)
    share = np.sum(k * np.linalg.solve(model.kernel(Z), k), axis=0) / model.kernel.diag(T)
    close(model.certainty(Q), np.sqrt(share))
    close(model.relative_uncertainty(Q), 1 - share, 1e-8)


@each_model
def test_samples_have_the_predictive_distribution(model):
    model = clone(model).fit(X, y)
    queries = np.vstack([Q[:4], Q[:4] + 1])
    mean, covariance = model.predict(queries, return_cov=True)
    draws = model.sample_y(queries, 100_000, random_state=1)
    assert np.all(np.abs(draws.mean(axis=1) - mean) < 5 * np.sqrt(covariance.diagonal() / 1e5))
    close(np.cov(draws), covariance, 0.02)
    np.testing.assert_array_equal(model.sample_y(Q, 2, 5), model.sample_y(Q, 2, 5))


def test_samples_at_repeated_and_training_rows():
    model = GaussianProcessRegressor(Matern(0.5), alpha=0.0, optimizer=None).fit(X, y)
    draws = model.sample_y(np.vstack([Q, Q, X]), 50)
    close(draws[:31], draws[31:62], 1e-10)
    close(draws[62:], np.tile(y[:, None], 50), 1e-7)
    close(model.sample_y(X, 3), np.tile(y[:, None], 3), 1e-7)
    assert draws[:31].std(axis=1).min() > 0.01


@each_model
def test_a_row_does_not_depend_on_the_other_queries(model):
    model = clone(model).fit(X, y)
    together = model.predict(Q, return_std=True)
    alone = np.hstack([model.predict(row[None], return_std=True) for row in Q])
    np.testing.assert_array_equal(alone, together)
    beside_an_outlier = np.array(model.predict(np.vstack([[[1e50] * 3], Q]), return_std=True))
    np.testing.assert_array_equal(beside_an_outlier[:, 1:], together)


def test_a_huge_offset_changes_nothing():
    X, y, Q = (np.round(a * 1024) / 1024 for a in sample())
    near, far = (
        GaussianProcessRegressor(KERNEL).fit(X + shift, y).predict(Q + shift, True)
        for shift in (0, 2.0**40)
    )
    np.testing.assert_array_equal(near, far)


@each_model
@pytest.mark.parametrize(
    "method", ["predict", "weights", "certainty", "predict_gradient", "sample_y"]
)
@pytest.mark.parametrize(
    ("queries", "cause"),
    [
        (np.where(Q > 0.9, np.nan, Q), "NaN"),
        (np.full((1, 3), np.inf), "infinity"),
        (Q[:0], "0 sample"),
        (Q[:, :2], "2 features"),
        (Q[:, 0], "2D array"),
        (Q + 1j, "Complex"),
    ],
)
def test_bad_queries(model, method, queries, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(clone(model).fit(X, y), method)(queries)


@each_model
def test_a_failed_fit_or_update_changes_nothing(model):
    model = clone(model)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, y * np.nan)
    with pytest.raises(NotFittedError):
        model.loo()
    before = model.fit(X, y).predict(Q, True)
    with pytest.raises(ValueError, match=r"dimensions|features"):
        model.fit(X[:, :2], y)
    with pytest.raises(ValueError, match="targets"):
        model.update(Q, Q)
    np.testing.assert_array_equal(model.predict(Q, True), before)


def test_not_positive_definite():
    model = GaussianProcessRegressor(RBF(), alpha=0.0, optimizer=None).fit([[0.0]], [1.0])
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        model.fit([[1.0], [1.0]], [1.0, 2.0])
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        model.update([[0.0]], [2.0])
    assert model.predict([[0.0]]) == [1.0]


@each_model
def test_a_missing_response_is_refused(model):
    holed = [None, *y[1:]]
    with pytest.raises(ValueError, match="y contains NaN"):
        clone(model).fit(X, holed)
    with pytest.raises(ValueError, match="y contains NaN"):
        clone(model).fit(X, y).update(X, holed)


def test_a_small_spread_is_drawn_beside_a_huge_one():
    x, queries = np.linspace(0, 1, 20)[:, None], [[0.5], [100.0]]
    model = GaussianProcessRegressor(DotProduct() ** 3 + RBF(0.3), alpha=1e-4, optimizer=None)
    std = model.fit(x, np.sin(x[:, 0])).predict(queries, return_std=True)[1]
    np.testing.assert_allclose(model.sample_y(queries, 20_000).std(axis=1), std, rtol=0.03)


def test_drawing_from_an_invalid_kernel_warns():
    with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
        assert (
            GaussianProcessRegressor(ExpSineSquared()).sample_y(3 * X, 2000).std(axis=1).max() < 1.1
        )


@each_model
@pytest.mark.parametrize("fitted", [True, False])
def test_samples_of_the_function(model, fitted):
    model = clone(model).fit(X, y) if fitted or isinstance(model, Kriging) else clone(model)
    covariance = model.predict(Q[:6], return_cov=True, include_noise=False)[1]
    close(np.cov(model.sample_y(Q[:6], 100_000, include_noise=False)), covariance, 0.02)
