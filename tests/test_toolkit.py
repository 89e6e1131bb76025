"""The weighted average, the candidate kernels and the scaled regressor."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor as Stock

from krigo import (
    GaussianProcessRegressor,
    ScaledGaussianProcessRegressor,
    WeightedAverageRegressor,
    build_kriging_candidate_kernels,
)
from krigo.kernels import RBF
from support import KERNELS, close, dataset, sample, surface

X, y, Q = sample(100)
PARAMETERS, TIMES, AT = [[0.5], [0.0]], [1.52, 1.21], [[0.25], [0.4]]


def scaled(X, y, name="Matern 5/2", **options):
    kernel = build_kriging_candidate_kernels(X.shape[1])[name]
    return ScaledGaussianProcessRegressor(kernel, normalize_y=True, **options).fit(X, y)


def test_published_weighted_average():
    close(
        WeightedAverageRegressor(0.25).fit(PARAMETERS, TIMES).predict(AT), [1.365, 1.4482427], 1e-7
    )


def test_published_full_weights():
    model = GaussianProcessRegressor(RBF(0.15, "fixed"), normalize_y=True).fit(PARAMETERS, TIMES)
    close(model.predict(AT), [1.365, 1.4851511], 1e-7)
    close(model.relative_uncertainty(AT), [0.876126, 0.358171], 1e-6)


@pytest.mark.parametrize("sigma", [1e-3, 0.2, 50.0])
def test_weighted_average_formula(sigma):
    Y = np.column_stack([y, y**2])
    model = WeightedAverageRegressor(sigma).fit(X, Y)
    expected = softmax(cdist(Q, X, "sqeuclidean") / (-2 * sigma**2), axis=1)
    close((model.weights(Q), model.predict(Q)), (expected, expected @ Y))


@pytest.mark.parametrize(
    ("sigma", "query", "expected"),
    [(0.25, 1e4, 1.52), (1e-300, 0.1, 1.21), (1e-300, 0.25, 1.365), (1e300, 7.0, 1.365)],
)
def test_weighted_average_where_weights_underflow(sigma, query, expected):
    close(WeightedAverageRegressor(sigma).fit(PARAMETERS, TIMES).predict([[query]]), [expected])


def test_candidates():
    kernels = build_kriging_candidate_kernels(2)
    assert [*kernels] == ["Exponential (Matern 1/2)", "Matern 3/2", "Matern 5/2", "Gaussian (RBF)"]
    kernels["Matern 3/2"].k1.k2.length_scale[0] = 9
    for name in ("Exponential (Matern 1/2)", "Matern 5/2", "Gaussian (RBF)"):
        close(np.exp(kernels[name].theta), [1, 1, 1, 0.1])
        np.testing.assert_allclose(
            np.exp(kernels[name].bounds), [[1e-5, 1e6], [1e-3, 1e3], [1e-3, 1e3], [1e-8, 10]]
        )


def test_an_input_without_influence_goes_flat():
    scales = scaled(X, y).kernel_.k1.k2.length_scale
    assert scales[2] > 20 * scales[0]


def test_a_learned_nugget_smooths_scatter_and_interpolates_without():
    assert np.std(scaled(X, y).predict(X) - surface(X)) < 0.5 * np.std(y - surface(X))
    close(scaled(X, surface(X)).predict(X), surface(X), 1e-4)


@pytest.mark.heavy
def test_flaw_signal_likelihoods():
    table = dataset("flaw_signal")
    found = [
        scaled(
            table[:, :2], table[:, 2], name, n_restarts_optimizer=10, random_state=42
        ).log_marginal_likelihood_value_
        for name in build_kriging_candidate_kernels(2)
    ]
    assert found == pytest.approx([-137.0411, -131.8008, -131.4765, -131.3573], abs=1e-3)


def test_scaling():
    A, B = (np.column_stack([M[:, :2] * [1e3, 1e-3] + 7, np.full(len(M), 0.1)]) for M in (X, Q))
    model = ScaledGaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(A, y)
    close(model.x_mean_, A.mean(axis=0))
    np.testing.assert_allclose(model.x_std_, [*A.std(axis=0)[:2], 1])
    np.testing.assert_array_equal(model.X_train_, model.transform_X(A))
    stock = Stock(KERNELS["rbf"], optimizer=None).fit(model.X_train_, y)
    close(model.predict(B, return_cov=True), stock.predict(model.transform_X(B), return_cov=True))


def test_frozen_scaling_survives_fits_and_clones():
    model = ScaledGaussianProcessRegressor(optimizer=None)
    assert model.freeze_scaling([1, 2, 3], [4, 5, 6]) is model
    close(clone(model).fit(X, y).X_train_, (X - [1, 2, 3]) / [4, 5, 6])
    with pytest.raises(ValueError, match="scaling has 3"):
        model.fit(X[:, :2], y)
    with pytest.raises(ValueError, match="positive"):
        model.freeze_scaling([0], [0])


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series])
def test_one_point_needs_no_axis_of_rows(form):
    model = scaled(X, y)
    close(model.predict(form(Q[0]), return_std=True), model.predict(Q[:1], return_std=True), 0)
    close(model.predictor()(form(Q[0]), True), model.predict(Q[:1], return_std=True), 0)
    close(model.transform_X(form(Q[0])), model.transform_X(Q[:1]), 0)


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_exported_pipeline_is_silent_under_pandas_output():
    frame = pd.DataFrame(X, columns=list("abc"))
    model = ScaledGaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(frame, y)
    with config_context(transform_output="pandas"):
        close(model.to_sklearn().predict(frame), model.predict(frame))
