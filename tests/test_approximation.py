"""The approximation for large data, against the exact model with the same kernel."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from krigo import Kriging, bootstrap, load, save
from krigo.kernels import Matern
from support import KERNELS, C, White, close, differences, known_shortfall, sample

R = np.random.default_rng
ROUGH = C(1.0) * Matern([0.4, 0.6], nu=0.5) + White(0.01)
POINTS = R(0).random((2600, 2))
POINTS = POINTS[np.linalg.norm(POINTS - 0.5, axis=1) > 0.15]
FIELD = np.linalg.cholesky(ROUGH(POINTS)) @ R(1).standard_normal(len(POINTS))
QUERIES = R(2).random((300, 2))
FIXED = {"standardize": False, "optimize": False}
EXACT = Kriging(ROUGH, method="exact", **FIXED).fit(POINTS, FIELD)
LOCAL = Kriging(ROUGH, method="neighbors", n_neighbors=48, **FIXED).fit(POINTS, FIELD)


@pytest.mark.parametrize("trend", ["none", "constant", "quadratic"])
@pytest.mark.parametrize("objective", ["ml", "reml"])
def test_all_rows_as_neighbours_is_the_exact_model(trend, objective):
    X, y, Q = sample(70)
    options = {"trend": trend, "objective": objective, "optimize": False, "n_neighbors": 500}
    exact, local = (
        Kriging(KERNELS["matern52"], method=method, **options)
        .fit(X[:60], y[:60], np.linspace(0, 0.1, 60))
        .update(X[60:], y[60:])
        for method in ("exact", "neighbors")
    )
    assert local.method_ == "neighbors"
    close(local.log_marginal_likelihood_value_, exact.log_marginal_likelihood_value_)
    for noisy in (True, False):
        close(*(model.predict(Q, True, include_noise=noisy) for model in (local, exact)))
        close(*(model.predict(Q, False, True, include_noise=noisy) for model in (local, exact)))
    close(local.predict_gradient(Q, True), exact.predict_gradient(Q, True))
    close(local.certainty(Q), exact.certainty(Q))
    close(local.weights(Q), exact.weights(Q))
    for groups in (None, np.arange(70) % 3):
        close(*((result.mean, result.std) for result in (local.loo(groups), exact.loo(groups))))


def test_it_is_near_the_exact_model_among_the_rows_and_in_a_gap():
    (mean, std), (truth, spread) = (
        m.predict(QUERIES, True, include_noise=False) for m in (LOCAL, EXACT)
    )
    assert np.sqrt(np.mean(((mean - truth) / spread) ** 2)) < 0.05
    assert np.abs(std / spread - 1).max() < 0.05
    assert LOCAL.loo().score == pytest.approx(EXACT.loo().score, rel=0.05)
    close(LOCAL.weights(QUERIES) @ FIELD, mean, 1e-7)


@given(st.integers(0, 1000))
def test_the_mean_and_std_are_continuous(seed):
    start, end = R(seed).uniform(-0.2, 1.2, (2, 2))
    line = np.linspace(start, end, 4001)
    step = np.abs(np.diff(LOCAL.predict(line, True), 2)).sum(axis=0).argmax()
    # A jump stays whole as the steps shrink around it, and a slope does not.
    for _ in range(3):
        line = np.linspace(line[max(step - 1, 0)], line[min(step + 3, len(line) - 1)], 101)
        changes = np.abs(np.diff(LOCAL.predict(line, True))).sum(axis=0)
        step = changes.argmax()
    assert changes.max() < 1e-5


def test_gradients_include_the_blend():
    close(LOCAL.predict_gradient(QUERIES), differences(LOCAL.predict, QUERIES, 1e-7), 1e-5)
    of_std = differences(lambda Q: LOCAL.predict(Q, True)[1], QUERIES, 1e-7)
    close(LOCAL.predict_gradient(QUERIES, True)[1], of_std, 1e-5)


def test_without_noise_it_interpolates():
    model = Kriging(ROUGH.k1, method="neighbors", **FIXED).fit(POINTS, FIELD)
    close(model.predict(POINTS), FIELD, 1e-7)


@pytest.mark.parametrize("noisy", [True, False])
def test_draws_and_covariances_have_the_marginals_of_predict(noisy):
    Q = np.stack(np.meshgrid(*[np.linspace(0.3, 0.7, 20)] * 2), -1).reshape(-1, 2)
    mean, std = LOCAL.predict(Q, True, include_noise=noisy)
    ours, exact = (m.predict(Q, return_cov=True, include_noise=noisy)[1] for m in (LOCAL, EXACT))
    close(ours.diagonal(), std**2)
    assert np.abs((ours - exact) / np.outer(std, std)).max() < 0.3
    assert ours.mean() == pytest.approx(exact.mean(), rel=0.2)  # the variance of a block's average
    draws = LOCAL.sample_y(Q, 4000, include_noise=noisy)
    assert np.abs((draws.mean(axis=1) - mean) / std).max() < 0.08
    assert np.abs((np.cov(draws) - ours) / np.outer(std, std)).max() < 0.12


@pytest.mark.parametrize("added", [1, 100, 900])
def test_an_update_is_near_a_fit_and_survives_a_file(added, tmp_path, request):
    model = Kriging(**LOCAL.get_params(deep=False)).fit(POINTS[:-added], FIELD[:-added])
    for rows in np.array_split(np.arange(-added, 0), min(added, 3)):
        model.update(POINTS[rows], FIELD[rows])
    Q = np.vstack([QUERIES, POINTS[-added:]])
    (mean, std), expected = model.predict(Q, True), EXACT.predict(Q)
    assert np.sqrt(np.mean(((mean - expected) / std) ** 2)) < 0.05
    save(model, tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        close(twin.predictor()(Q, True), (mean, std), 1e-8)
    if added == 900:
        known_shortfall(request, "the worst of 1,200 errors is 0.45 of the std, and 0.39 for a fit")
    assert np.abs((mean - expected) / std).max() < 0.3


def test_many_groups_leave_in_folds(request):
    groups = (POINTS * 8).astype(int) @ [1, 8]
    ours, exact = LOCAL.loo(groups), EXACT.loo(groups)
    assert 0.95 < ours.score / exact.score < 1.3  # a fold takes a tenth of the other rows too
    assert np.std(ours.residuals) == pytest.approx(1, abs=0.15)
    known_shortfall(request, "the folds score 0.3% under the exact leave-out")
    assert exact.score < ours.score


def test_float32_results_and_the_bootstrap():
    close(LOCAL.predictor(np.float32)(QUERIES, True), LOCAL.predict(QUERIES, True), 1e-6)
    for refit in (False, True):
        means = bootstrap(LOCAL, POINTS[:50], 3, refit=refit, random_state=0).predictions
        assert np.std(means - FIELD[:50]) < 0.25


def test_a_python_kernel_is_refused():
    with pytest.raises(ValueError, match="natively"):
        Kriging(KERNELS["subclass"], method="neighbors").fit(*sample()[:2])


def test_a_replicate_leaves_in_closed_form():
    groups = np.arange(len(POINTS))
    groups[np.linalg.norm(POINTS - POINTS[0], axis=1).argsort()[1]] = 0
    assert LOCAL.loo(groups).score == pytest.approx(LOCAL.loo().score, rel=0.01)


def test_an_update_beyond_the_inducing_points():
    X = R(0).random((3200, 2)) * np.repeat([1, 3], [2200, 1000])[:, None]
    y = np.sin(3 * X[:, 0]) + np.cos(2 * X[:, 1]) + R(1).normal(0, 0.05, 3200)
    kernel = C(2.0) * Matern(1.0, nu=np.inf) + White(0.0025)
    ours, exact = (
        Kriging(kernel, method=method, **FIXED).fit(X[:2200], y[:2200]).update(X[2200:], y[2200:])
        for method in ("neighbors", "exact")
    )
    mean, std = exact.predict(3 * QUERIES, True, include_noise=False)
    assert np.abs((ours.predict(3 * QUERIES) - mean) / std).max() < 0.05
