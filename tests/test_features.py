"""Among many rows, sharp features and regions that differ are told from gross errors."""

import numpy as np
import pytest

from krigo import Kriging, load, save
from krigo.kernels import Matern
from support import close, error, wave

R = np.random.default_rng
pytestmark = pytest.mark.heavy


def kink(X):
    return abs(X[:, 0] - 0.4) + np.sqrt(X[:, 1])


def peak(X):
    return np.exp(-100 * ((X - 0.5) ** 2).sum(axis=1))


@pytest.mark.parametrize(("function", "rows"), [(kink, 3000), (peak, 5000)])
def test_a_sharp_feature_keeps_its_rows_and_its_intervals(function, rows):
    assert error(model := Kriging(), R(1).random((rows, 2)), function, 0)[1] >= 0.88
    assert len(model.outliers_) == 0


def test_the_rows_beside_a_noisy_step_are_no_errors():
    X = R(0).random((2500, 2))
    y = (X @ [1, 0.3] > 0.6) + X[:, 1] ** 2 + R(1).normal(0, 0.05, 2500)
    y[wrong := np.flatnonzero(X[:, 0] > 0.7)[:5]] += 0.6
    assert [*Kriging().fit(X, y).outliers_] == [*wrong]


def test_errors_in_a_line_beside_a_noisy_step_are_listed():
    X = R(0).random((2500, 2))
    y = (X @ [1, 0.3] > 0.6) + X[:, 1] ** 2 + R(1).normal(0, 0.05, 2500)
    X[:5, 0] = 0.9
    y[:5] = X[:5, 1] ** 2 + 1.6
    assert [*Kriging().fit(X, y).outliers_] == [*range(5)]


def test_small_regions_keep_their_own_detail_beside_gross_errors(tmp_path):
    centres = np.array([[0.3, 0.7], [0.8, 0.2]])

    def function(X):
        inside = np.linalg.norm(X[:, None] - centres, axis=2).min(axis=1) < 0.09
        return wave(X) + 0.3 * np.sin(90 * X[:, 0]) * np.cos(70 * X[:, 1]) * inside

    X = R(0).random((10_500, 2))
    y = function(X) + R(1).normal(0, 0.1, len(X))
    y[::300] += 4
    model = Kriging().fit(X, y)
    for Q in centres[:, None] + R(2).uniform(-0.06, 0.06, (500, 2)):
        lower, upper = model.predict_quantiles(Q, [0.025, 0.975], include_noise=False).T
        assert np.mean((lower <= function(Q)) & (function(Q) <= upper)) >= 0.88
    assert sorted(model.outliers_) == [*range(0, len(X), 300)]
    assert "Some regions have detail" in model.summary()
    save(model, tmp_path / "model")
    close(load(tmp_path / "model").predict(Q, True), model.predict(Q, True), 1e-8)


def test_a_small_region_keeps_its_own_noise():
    X, Q = R(0).random((2500, 2)), R(2).uniform([0.22, 0.52], [0.38, 0.68], (1000, 2))
    is_noisy = np.linalg.norm(X - [0.3, 0.6], axis=1) < 0.12
    model = Kriging().fit(X, wave(X) + R(1).normal(0, 0.05 + 0.3 * is_noisy))
    lower, upper = model.predict_quantiles(Q, [0.025, 0.975]).T
    y = wave(Q) + R(3).normal(0, 0.35, len(Q))
    assert np.mean((lower <= y) & (y <= upper)) >= 0.88
    assert np.std(model.predict(Q) - wave(Q)) < 0.05
    assert "Some regions are noisier" in model.summary()


def test_a_narrow_ridge_with_slight_noise():
    def ridge(X):
        return np.exp(-(((X[:, 0] - X[:, 1]) / 0.03) ** 2)) + X[:, 0]

    found, coverage = error(model := Kriging(), R(0).random((2500, 2)), ridge, 1e-4)
    assert found < 1e-4
    assert coverage >= 0.88
    assert len(model.outliers_) == 0


def test_small_errors_in_noise_free_rows_are_found():
    X = R(0).random((2100, 2))
    assert [*Kriging().fit(X, wave(X) + 0.005 * (np.arange(2100) < 9)).outliers_] == [*range(9)]


def test_gross_errors_are_not_taken_for_structure_too():
    X = R(0).random((2100, 2))
    y = np.linalg.cholesky(Matern(0.2, nu=0.5)(X)) @ R(1).standard_normal(2100)
    y += R(2).normal(0, 0.1, 2100)
    y[::210] += 4 * (-1) ** np.arange(10)
    assert Kriging().fit(X, y).kernel_name_ == "Exponential (Matern 1/2) + outliers"


def test_a_rough_field_is_no_step_that_excuses_an_error():
    X = R(0).random((2600, 6))
    y = np.linalg.cholesky(Matern(0.5, nu=0.5)(X)) @ R(1).standard_normal(2600)
    rows = np.concatenate([np.arange(2600), np.arange(300), np.arange(10)])
    y = y[rows] + R(2).normal(0, 0.01, len(rows)) + (np.arange(len(rows)) >= 2900)
    assert [*Kriging().fit(X[rows], y).outliers_] == [*range(2900, 2910)]
