"""Large data: the nearest-neighbour method, and the automatic choice of method."""

import numpy as np
import pytest

from krigo import Kriging, bootstrap, load, save
from krigo._auto.gaps import blocks_if_gaps
from support import KERNELS, close, sample, surface, universal_kriging

X, y, Q = sample(70)


@pytest.mark.parametrize("trend", ["none", "constant", "quadratic"])
@pytest.mark.parametrize("objective", ["ml", "reml"])
def test_all_rows_as_neighbours_is_the_exact_model(trend, objective):
    exact, local = (
        Kriging(
            KERNELS["matern52"],
            trend=trend,
            objective=objective,
            optimize=False,
            method=method,
            n_neighbors=500,
        )
        .fit(X[:60], y[:60], np.linspace(0, 0.1, 60))
        .update(X[60:], y[60:])
        for method in ("exact", "neighbors")
    )
    assert local.method_ == "neighbors"
    close(local.log_marginal_likelihood_value_, exact.log_marginal_likelihood_value_)
    for noisy in (True, False):
        close(*(model.predict(Q, True, include_noise=noisy) for model in (local, exact)))
    close(local.predict_gradient(Q, True), exact.predict_gradient(Q, True))
    close(local.certainty(Q), exact.certainty(Q))
    if trend == "none":  # otherwise the local leave-out keeps the trend as fitted
        for groups in (None, np.arange(70) % 3):
            close(*((result.mean, result.std) for result in (local.loo(groups), exact.loo(groups))))


def test_a_prediction_uses_the_nearest_rows_in_scaled_space():
    X, y, Q = sample(500)
    kernel = KERNELS["rbf"]
    model = Kriging(
        kernel, trend="none", standardize=False, optimize=False, method="neighbors", n_neighbors=10
    )
    mean, std = model.fit(X, y).predict(Q, return_std=True)
    for i, query in enumerate(Q):
        near = np.argsort((((X - query) / [0.5, 1.0, 2.0]) ** 2).sum(axis=1))[:10]
        expected, variance, _ = universal_kriging(kernel, X[near], y[near], query[None], "none")
        close((mean[i], std[i] ** 2), (expected[0], variance[0, 0]))


@pytest.mark.parametrize(("n", "method"), [(2500, "hybrid"), (31_000, "neighbors")])
@pytest.mark.heavy
def test_the_automatic_method(n, method):
    X, y, Q = sample(n, m=500)
    model = Kriging("Matern 5/2").fit(X, y)
    assert model.method_ == method
    assert f"Method: {method}" in model.summary()
    assert model.noise_variance_ == pytest.approx(0.01, rel=0.1)
    assert np.sqrt(np.mean((model.predict(Q) - surface(Q)) ** 2)) < 0.02


def dense_designs():
    rng = np.random.default_rng(0)
    replicated = np.repeat(rng.random((60, 2)), 200, axis=0)
    lines = np.stack(np.meshgrid(np.linspace(0, 1, 8), np.linspace(0, 1, 1500)), -1).reshape(-1, 2)
    return {
        "replicates": (replicated, 0.3, 0.03),
        "lines": (lines, 0.05, 0.01),
        "noisy": (rng.random((35_000, 2)), 1.0, 0.04),
    }


@pytest.mark.parametrize(("X", "noise", "limit"), dense_designs().values(), ids=dense_designs())
@pytest.mark.heavy
def test_rows_too_close_to_tell_apart_are_averaged(X, noise, limit, tmp_path):
    y = surface(X) + noise * np.random.default_rng(1).standard_normal(len(X))
    model, Q = Kriging("Matern 5/2").fit(X, y), sample(m=300, d=2)[2]
    assert "averages of rows" in model.summary()
    assert np.sqrt(np.mean((model.predict(Q) - surface(Q)) ** 2)) < limit
    assert model.noise_variance_ == pytest.approx(noise**2, rel=0.05)
    assert np.std(model.loo().residuals) == pytest.approx(1, abs=0.05)
    close(model.weights(Q[:5]) @ y, model.predict(Q[:5]), 1e-7)
    save(model.update(Q[:2], surface(Q[:2])), tmp_path / "model")
    close(load(tmp_path / "model").predictor()(Q, True), model.predict(Q, True))
    assert bootstrap(model, Q, 2).predictions.shape == (2, 300)


def test_many_copies_of_few_rows():
    X = np.arange(100_000)[:, None] % 10 / 9
    model = Kriging().fit(X, X[:, 0] ** 2)
    close(model.predict([[0.5]]), [0.25], 1e-3)


@pytest.mark.parametrize(("n", "period"), [(600, 4), (5000, 12), (20_000, 7)])
@pytest.mark.heavy
def test_structure_at_the_spacing_of_the_rows_is_found(n, period):
    t = np.arange(n)[:, None]
    signal = np.sin(2 * np.pi * t[:, 0] / period)
    model = Kriging().fit(t, signal + 0.05 * np.random.default_rng(0).standard_normal(n))
    between = t[5:-5:7] + 0.5
    assert np.std(model.predict(between) - np.sin(2 * np.pi * between[:, 0] / period)) < 0.12


def test_gaps_are_noticed():
    points = sample(6000, 2)[0]
    assert blocks_if_gaps(points) is None
    holed = points[np.linalg.norm(points - 0.5, axis=1) > 0.25]
    assert np.ptp(np.bincount(blocks_if_gaps(holed))) <= 1
    model = Kriging(method="neighbors", n_starts=1).fit(holed, surface(holed))
    assert all(each.gap_score > each.loo_score for each in model.candidates_.values())


def test_what_it_cannot_do_it_says():
    model = Kriging("Matern 3/2", method="neighbors").fit(X, y)
    for call in (model.weights, model.sample_y, lambda Q: model.predict(Q, return_cov=True)):
        with pytest.raises(NotImplementedError, match='method="exact"'):
            call(Q)
    with pytest.raises(ValueError, match="natively"):
        Kriging(KERNELS["subclass"], method="neighbors").fit(X, y)


def test_an_exact_fit_past_memory_is_refused():
    X = np.arange(1e6)[:, None]
    with pytest.raises(MemoryError, match=r'8,000.0 GB.*method="neighbors"'):
        Kriging(method="exact").fit(X, X[:, 0])
