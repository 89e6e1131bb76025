"""`exceedance`, `average` and `sensitivity`, against formulas, joint draws and known truth."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from krigo import (
    GaussianProcessRegressor,
    Kriging,
    ScaledGaussianProcessRegressor,
    average,
    exceedance,
    plot,
    sensitivity,
)
from krigo.kernels import RBF, Matern
from support import KERNELS, C, White, close, each, sample, universal_kriging

R = np.random.default_rng
X, Y, Q = sample(m=200)
GROUPS = np.array([*"cab"])[(3 * Q[:, 0]).astype(int)]
MODELS = {
    "drop-in": GaussianProcessRegressor(KERNELS["rbf"], normalize_y=True).fit(X, Y),
    "scaled": ScaledGaussianProcessRegressor(KERNELS["matern32"]).fit(X, Y),
    "automatic": Kriging().fit(X, Y),
    "transformed": Kriging(target_transform="log").fit(X, np.exp(Y)),
    "neighbors": Kriging("Matern 5/2", method="neighbors").fit(X, Y),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@each(KERNELS)
def test_an_average_is_block_kriging(kernel):
    model = Kriging(kernel, trend="linear", standardize=False, optimize=False).fit(X, Y, 0.05)
    mean, covariance, _ = universal_kriging(kernel, X, Y, Q, "linear", 0.05)
    covariance -= kernel(Q) - kernel(Q, Q)
    A = np.array([(label == GROUPS) / np.sum(label == GROUPS) for label in "abc"])
    found = average(model, Q, GROUPS)
    close((found.value, found.std), (A @ mean, np.sqrt(np.diag(A @ covariance @ A.T))), 1e-7)
    close(found.interval(0.9), stats.norm.interval(0.9, found.value, found.std), 1e-6)


@each_model
def test_an_average_agrees_with_the_covariance(model):
    mean, covariance = model.predict(Q, return_cov=True, include_noise=False)
    found = pickle.loads(pickle.dumps(average(model, Q)))
    assert np.ndim(found.value) == np.ndim(found.interval()[0]) == 0
    assert found.value == pytest.approx(mean.mean())
    assert found.std == pytest.approx(np.sqrt(covariance.mean()), rel=0.15)


@each_model
@pytest.mark.parametrize("noisy", [True, False])
def test_exceedance_inverts_the_quantiles(model, noisy):
    for level, limit in zip(
        (0.05, 0.6),
        model.predict_quantiles(Q[:1], [0.05, 0.6], include_noise=noisy)[0],
        strict=True,
    ):
        assert exceedance(model, Q[:1], limit, include_noise=noisy).value == pytest.approx(
            1 - level
        )


@each_model
def test_a_share_above_a_limit_agrees_with_joint_draws(model):
    limit = np.median(model.predict(Q))
    shares = np.mean(model.sample_y(Q, 2000, include_noise=False) > limit, axis=0)
    found = exceedance(model, Q, limit, groups=np.zeros(len(Q)), include_noise=False)
    assert found.value == pytest.approx(shares.mean(), abs=0.003)
    assert found.std == pytest.approx(shares.std(), rel=0.2)


@each_model
def test_the_closed_form_of_a_row_agrees_with_draws(model):
    mean = model.predict(Q)
    rows = Q[np.argsort(abs(mean - (limit := np.median(mean))))[:8]]
    exact, drawn = (exceedance(model, rows, limit, groups=g) for g in (None, range(8)))
    close(drawn.value, exact.value)
    np.testing.assert_allclose(drawn.std, exact.std, rtol=0.25)
    np.testing.assert_allclose(drawn.interval(0.8), exact.interval(0.8), atol=0.08)


@settings(max_examples=30)
@given(st.sampled_from([*MODELS]), st.floats(allow_nan=False), st.booleans())
def test_any_threshold_gives_probabilities(name, threshold, noisy):
    found = exceedance(MODELS[name], Q[:20], threshold, include_noise=noisy)
    lower, upper = found.interval()
    assert np.all((lower >= 0) & (lower <= upper) & (upper <= 1))
    assert np.all((found.value >= 0) & (found.value <= 1) & (found.std <= 0.5))


def test_intervals_hold_for_functions_from_the_prior():
    held, kernel = [], C(1.0, "fixed") * RBF(0.4, "fixed") + White(0.1)
    for seed in range(60):
        points = R(seed).random((140, 2))
        f = R(seed).multivariate_normal(np.zeros(140), kernel(points, points), method="eigh")
        y = f[:100] + R(seed + 99).normal(0, np.sqrt(0.1), 100)
        model = GaussianProcessRegressor(kernel).fit(points[:100], y)
        lower, upper = exceedance(model, points[100:], 0.0).interval()
        truth = stats.norm.cdf(f[100:] / np.sqrt(0.1))
        held.append(np.mean((lower <= truth) & (truth <= upper)))
    assert 0.92 < np.mean(held) < 0.99


@pytest.mark.heavy
def test_the_length_that_is_detected_nine_times_in_ten():
    lengths, found = np.linspace(0, 10, 1001), []
    for rng in map(R, range(30)):
        L = rng.uniform(0, 10, 250)
        y = 10 + 1.5 * L + 0.2 * L**2 + rng.gamma(2, 0.5 + 0.8 * L)
        curve = exceedance(Kriging().fit(L[:, None], y), lengths[:, None], 15)
        found.append([lengths[np.argmax(p >= 0.9)] for p in (curve.value, curve.interval(0.9)[0])])
    assert np.median(found, axis=0)[0] == pytest.approx(2.03, rel=0.15)
    assert np.mean(np.array(found)[:, 1] >= 2.03) >= 0.9


def test_the_mean_of_a_wide_region_with_a_short_length_scale():
    model = GaussianProcessRegressor(Matern(0.01), alpha=0.01, optimizer=None).fit(X[:, :2], Y)
    grid = R(0).random((4000, 2))
    drawn = [model.sample_functions(128, seed)(grid).mean(axis=0).std() for seed in range(5)]
    np.testing.assert_allclose(drawn, average(model, grid).std, rtol=0.3)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.heavy
def test_any_scale_of_the_response(scale):
    ours, plain = (Kriging("Matern 5/2", method="neighbors").fit(X, Y * s) for s in (scale, 1))
    close(sensitivity(ours).total.value, sensitivity(plain).total.value, 0.01)
    close(average(ours, Q).std / scale, average(plain, Q).std, 0.1)


@pytest.mark.heavy
@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_response_with_a_floor(noise):
    def latent(rows):
        return np.sin(5 * rows[:, 0]) + rows[:, 1] - 1

    rows = R(0).random((120, 2))
    model = Kriging().fit(rows, np.maximum(latent(rows) + R(1).normal(0, noise, 120), 0))
    truth = stats.norm.cdf(latent(Q) / (noise + 1e-9))
    assert np.sqrt(np.mean((exceedance(model, Q[:, :2], 0).value - truth) ** 2)) < 0.15
    flat = average(model, Q[latent(Q) < -0.7, :2])
    assert flat.interval()[0] == 0 <= flat.value <= flat.interval()[1]


def holds(estimate, truth):
    lower, upper = estimate.interval()
    return (lower <= truth) & (truth <= upper)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "kind", [GaussianProcessRegressor, ScaledGaussianProcessRegressor, Kriging]
)
def test_sobol_indices_of_a_polynomial(kind):
    U = R(0).uniform(-1, 1, (80, 3))
    model = kind(C() * RBF([1.0] * 3) + White(1e-6, "fixed")).fit(
        U, U[:, 0] + 2 * U[:, 0] * U[:, 1]
    )
    found = sensitivity(model, [stats.norm(0, 0.3), (-1, 1), stats.Uniform(a=0, b=1)])
    # The variances are v for the first input alone, and 4 v / 3 for the pair.
    for estimate, truth in ((found.first_order, [3 / 7, 0, 0]), (found.total, [1, 4 / 7, 0])):
        np.testing.assert_allclose(estimate.value, truth, atol=0.01)
        assert holds(estimate, truth).all()


@pytest.mark.heavy
def test_intervals_hold_ishigamis_indices():
    held = []
    for seed in range(12):
        U = np.pi * (2 * stats.qmc.LatinHypercube(3, seed=seed).random(15 + 15 * (seed % 2)) - 1)
        y = np.sin(U[:, 0]) * (1 + 0.1 * U[:, 2] ** 4) + 7 * np.sin(U[:, 1]) ** 2
        found = sensitivity(Kriging().fit(U, y), [(-np.pi, np.pi)] * 3)
        held += [
            holds(found.first_order, [0.314, 0.442, 0]),
            holds(found.total, [0.558, 0.442, 0.244]),
        ]
    assert np.mean(held) >= 0.88


@pytest.mark.heavy
def test_a_table_with_two_targets():
    table = pd.DataFrame({"$x$": X[:, 0], "kind": np.array([*"pqr"])[np.arange(60) % 3]})
    y = pd.DataFrame({"sum": X[:, 0] + (table.kind == "p"), "own": X[:, 0]})
    model = Kriging("Gaussian (RBF)").fit(table, y)
    found = sensitivity(model, {"$x$": (0, 1), "kind": ["p", "q"]})
    np.testing.assert_allclose(found.total.value, [[0.25, 1], [0.75, 0]], atol=0.01)
    labels = plot.sensitivity(found, target="sum").get_yticklabels()
    assert [(each.get_text(), each.get_parse_math()) for each in labels] == [
        ("kind", False),
        ("$x$", False),
    ]
    close(average(model, table).value, y.mean().to_numpy(), 1e-4)
    close(exceedance(model, table, [1, 0.5], groups=table.kind).value[:, 0], [1.0, 0, 0], 0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: exceedance(m, Q, None), "threshold must be a number"),
        (lambda m: exceedance(m, Q, np.nan), "threshold must be a number"),
        (lambda m: exceedance(m, Q, [1, 2]), "threshold must be a number"),
        (
            lambda m: exceedance(m, Q, 1, groups=[0, 1]),
            "groups must have one label for each of the 200",
        ),
        (lambda m: average(m, Q, [0, 1]), "groups must have one label"),
        (lambda m: average(m, Q).interval(95), "level must lie between"),
        (lambda m: sensitivity(m, [(0, 1)]), "an entry for each of the 3 inputs"),
        (lambda m: sensitivity(m, {0: (1, 0)}), "'x0' has its low end above"),
        (lambda m: sensitivity(m, {0: stats.norm(0, -1)}), "'x0' has a distribution without"),
        (lambda m: sensitivity(m, {"depth": (0, 1)}), "no input 'depth'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(MODELS["drop-in"])
