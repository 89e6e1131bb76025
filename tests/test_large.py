"""Large data under the default settings: more rows never give a worse model."""

import numpy as np
import pandas as pd
import pytest

from krigo import Kriging, bootstrap, load, save
from krigo._auto.gaps import Gaps
from krigo._base.columns import Columns
from krigo.kernels import ExpSineSquared, Matern
from support import C, White, close, error, held_out, known_shortfall, sample, surface, table, wave

R = np.random.default_rng
pytestmark = pytest.mark.heavy


def grid(*sizes):
    return np.array(np.meshgrid(*[np.linspace(0, 1, k) for k in sizes])).reshape(len(sizes), -1).T


def product(X):
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1]) + np.sin(5 * X[:, 2])


CASES = {
    "three inputs": (lambda: R(0).random((100_000, 3)), product, 0.5, 0.02),
    "six inputs": (lambda: R(0).random((40_000, 6)), lambda X: np.sin(3 * X).sum(axis=1), 1, 0.07),
    "lines": (lambda: grid(20, 501), wave, 0.01, 0.001),
    "no noise": (lambda: grid(150, 150), wave, 0, 1e-5),
}


@pytest.mark.parametrize(("inputs", "function", "noise", "limit"), CASES.values(), ids=CASES)
def test_a_smooth_response(inputs, function, noise, limit):
    found, coverage = error(model := Kriging(), inputs(), function, noise)
    assert found < limit
    assert coverage >= 0.88
    assert model.noise_variance_**0.5 == pytest.approx(noise, rel=0.05, abs=1e-6)
    assert len(model.outliers_) == 0
    assert "Method: neighbors" in model.summary()


def test_a_signal_far_below_the_noise():
    assert (
        error(Kriging(), R(0).random((20_000, 1)), lambda X: 0.1 * np.sin(6 * X[:, 0]), 1)[0] < 0.02
    )


@pytest.mark.parametrize("kernel", ["auto", "Matern 5/2"])
def test_a_trend_that_explains_everything(kernel):
    X = R(2).random((12_000, 2))
    assert error(Kriging(kernel, trend="linear"), X, lambda X: X @ [3, 1], 0.1)[0] < 0.01


@pytest.mark.parametrize(("n", "method"), [(2001, "hybrid"), (10_001, "neighbors")])
def test_nothing_jumps_at_a_switch(n, method):
    X, model = R(0).random((n, 3)), Kriging("Matern 5/2")
    before, after = (error(model, X[:rows], product, 0.5)[0] for rows in (n - 1, n))
    assert model.method_ == method
    assert after == pytest.approx(before, rel=0.05)


@pytest.mark.parametrize(
    ("kernel", "inputs", "nu"), [("auto", 3, 0.5), ("Matern 3/2", 5, 1.5), ("auto", 1, 0.5)]
)
def test_the_noise_of_a_rough_field_is_that_of_the_exact_fit(kernel, inputs, nu):
    X = R(0).random((2600, inputs))
    y = np.linalg.cholesky(Matern(0.7, nu=nu)(X)) @ R(1).standard_normal(2600) + R(2).normal(
        0, 0.2, 2600
    )
    model = Kriging(kernel).fit(X, y)
    exact = Kriging(model.kernel_, method="exact", n_starts=1).fit(X, y)
    assert model.noise_variance_**0.5 == pytest.approx(exact.noise_variance_**0.5, rel=0.05)


def test_a_rough_field_for_each_level_is_not_taken_for_noise():
    X, levels = R(0).random((3400, 2)), R(1).integers(4, size=3400)
    covariance = Matern(0.3, nu=0.5)(X) * (1 + 0.25 * (levels[:, None] == levels))
    f = np.linalg.cholesky(covariance) @ R(2).standard_normal(3400)
    X, y = np.column_stack([X, levels]), f + R(3).normal(0, 0.1, 3400)
    model = Kriging(categorical_features=[2]).fit(X[:2400], y[:2400])
    lower, upper = model.predict_quantiles(X, [0.025, 0.975], include_noise=False).T
    assert np.mean(((lower <= f) & (f <= upper))[2400:]) >= 0.92
    assert model.noise_variance_**0.5 == pytest.approx(0.1, rel=0.3)
    assert "rough second scale" in model.kernel_name_
    assert "fine detail" in model.summary()


def test_the_rough_part_of_a_smooth_field_is_not_taken_for_noise():
    X = R(0).random((4500, 3))
    covariance = Matern(0.3, nu=np.inf)(X) + 0.09 * Matern(0.2, nu=0.5)(X)
    f = np.linalg.cholesky(covariance) @ R(1).standard_normal(4500)
    model = Kriging().fit(X[:4000], f[:4000] + R(2).normal(0, 0.1, 4000))
    lower, upper = model.predict_quantiles(X[4000:], [0.025, 0.975], include_noise=False).T
    assert np.mean((lower <= f[4000:]) & (f[4000:] <= upper)) >= 0.88


def test_holes_sampled_ever_more_finely():
    waves, phases = (
        R(0).normal(size=(3, 1000)) / np.sqrt(R(1).chisquare(1, 1000)) * 2,
        R(2).random(1000),
    )

    def field(X):
        return np.cos(X @ waves + 2 * np.pi * phases).sum(axis=1) / np.sqrt(500)

    def holes(depths):
        return np.column_stack(
            [np.repeat(R(3).random((100, 2)), depths, 0), np.tile(grid(depths), (100, 1))]
        )

    coarse, fine = (
        error(Kriging("Exponential (Matern 1/2)"), holes(k), field, 0.05)[0] for k in (20, 400)
    )
    assert fine <= coarse


def test_many_replicates_of_a_rough_field():
    sites = R(0).random((1500, 2))
    kernel = Matern(0.2, nu=0.5)
    values = np.linalg.cholesky(kernel(sites)) @ R(1).standard_normal(1500)

    def error_with(count):
        X, y = np.repeat(sites[:1000], count, axis=0), np.repeat(values[:1000], count)
        model = Kriging("Exponential (Matern 1/2)").fit(X, y + R(2).normal(0, 0.3, len(y)))
        return np.std(model.predict(sites[1000:]) - values[1000:])

    assert error_with(40) <= error_with(1)


def test_a_periodic_kernel_forecasts_from_all_rows():
    days = np.arange(51_000.0)[:, None]
    truth = np.sin(2 * np.pi * days[:, 0] / 365.25)
    y = truth + R(0).normal(0, 0.5, len(days))
    model = Kriging(C() * ExpSineSquared() + White()).fit(days[:50_000], y[:50_000])
    # A mean, two harmonics and the period, estimated from 10,000 rows, would leave this much.
    assert np.std(model.predict(days[50_000:]) - truth[50_000:]) < 0.5 * np.sqrt(6 / 10_000)


def test_the_findings_carry_to_large_data():
    r, n = R(0), 15_000
    x, kind = r.random((n, 2)), r.integers(3, size=n)
    f = np.sin(9 * (x[:, 0] + x[:, 1])) + kind
    y = f + r.normal(0, 0.05 * 10 ** x[:, 0])
    y[wrong := np.arange(0, n, 300)] += 15
    X = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": np.array([*"pqr"])[kind]})
    model = Kriging().fit(X, y)
    assert {"turned", "varying noise"} <= {*model.kernel_name_.replace(" twice", "").split(" + ")}
    assert np.array_equal(model.outliers_, wrong)
    assert np.std(model.predict(X) - f) < 0.02


@pytest.mark.parametrize(("n", "method"), [(2500, "hybrid"), (31_000, "neighbors")])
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
def test_dense_noisy_rows(X, noise, limit, tmp_path):
    y = surface(X) + noise * np.random.default_rng(1).standard_normal(len(X))
    model, Q = Kriging("Matern 5/2").fit(X, y), sample(m=300, d=2)[2]
    assert np.sqrt(np.mean((model.predict(Q) - surface(Q)) ** 2)) < limit
    assert model.noise_variance_ == pytest.approx(noise**2, rel=0.05)
    assert np.std(model.loo().residuals) == pytest.approx(1, abs=0.05)
    close(model.weights(Q[:5]) @ y, model.predict(Q[:5]), 1e-7)
    save(model.update(Q[:2], surface(Q[:2])), tmp_path / "model")
    close(load(tmp_path / "model").predictor()(Q, True), model.predict(Q, True))
    assert bootstrap(model, Q, 2).predictions.shape == (2, 300)


def test_many_copies_of_few_rows():
    X = np.arange(100_000)[:, None] % 10 / 9
    close(Kriging().fit(X, X[:, 0] ** 2).predict([[0.5]]), [0.25], 1e-3)


@pytest.mark.parametrize(("n", "period"), [(600, 4), (5000, 12), (20_000, 7)])
def test_structure_at_the_spacing_of_the_rows_is_found(n, period):
    t = np.arange(n)[:, None]
    signal = np.sin(2 * np.pi * t[:, 0] / period)
    model = Kriging().fit(t, signal + 0.05 * R(0).standard_normal(n))
    between = t[5:-5:7] + 0.5
    assert np.std(model.predict(between) - np.sin(2 * np.pi * between[:, 0] / period)) < 0.12


def test_intervals_hold_in_gaps():
    X = grid(110, 110)
    waves = R(0).normal(size=(2, 2000)) * R(1).choice([8, 20, 50], 2000, p=[0.7, 0.2, 0.1])
    y = np.cos(X @ waves + 2 * np.pi * R(2).random(2000)).sum(axis=1) / np.sqrt(1000)
    hidden = (np.linalg.norm(X[:, None] - R(3).random((25, 2)), axis=2) < 0.07).any(axis=1)
    model = Kriging(n_neighbors=48)
    assert held_out(model, X, y + R(4).normal(0, 0.02, len(y)), hidden)[1] >= 0.9


def test_gross_errors_do_not_widen_the_intervals_of_a_map_with_holes():
    X = R(0).random((6000, 2))
    X = X[(np.linalg.norm(X[:, None] - R(3).random((6, 2)), axis=2) > 0.1).all(axis=1)]
    y = np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + R(1).normal(0, 0.1, len(X))
    y[::100] += 5
    width = np.diff(Kriging().fit(X, y).predict_quantiles(X[:200], [0.025, 0.975]))
    assert np.median(width) == pytest.approx(2 * 1.96 * 0.1, rel=0.15)


def test_gaps_are_noticed():
    points = sample(6000, 2)[0]
    assert Gaps.of(points, Columns()) is None
    holed = points[np.linalg.norm(points - 0.5, axis=1) > 0.25]
    kernels = {nu: C() * Matern([1.0, 1.0], nu=nu) + White() for nu in (0.5, 1.5)}
    model = Kriging(kernels, method="neighbors", n_starts=1).fit(holed, surface(holed))
    assert all(each.gap_score > each.loo_score for each in model.candidates_.values())


@pytest.mark.parametrize("days", [100, 200, None], ids=["1,000 rows", "2,000 rows", "all"])
def test_irish_wind_at_new_stations(days):
    rows = table("irish_wind", parse_dates=["date"])
    rows = rows[rows.date.isin(np.unique(rows.date)[:days])]
    test = rows.station.isin(["BIR", "SHA"])
    assert held_out(Kriging(), rows[["lon", "lat", "date"]], np.sqrt(rows.knots), test)[0] <= 0.42


def test_heaton(request):
    rows = table("heaton_modis")
    error, coverage = held_out(Kriging(), rows[["lon", "lat"]], rows.temp, rows.is_test == 1)
    assert 0.93 <= coverage <= 0.97
    assert error < 1.63  # GPBoost's, by Vecchia's approximation
    known_shortfall(request, "the RMSE is 1.5")
    assert error <= 1.36


def test_detail_that_a_subset_cannot_show():
    def detailed(X):
        a, b = X.T
        return 2 * np.sin(4 * a) * np.cos(3 * b) + 0.15 * np.sin(70 * a + 30 * b) * np.cos(50 * b)

    model = Kriging()
    assert error(model, R(0).random((1800, 2)), detailed, 0.05)[1] >= 0.88
    assert "second scale" in model.kernel_name_


def test_an_exact_fit_past_memory_is_refused():
    X = np.arange(1e6)[:, None]
    with pytest.raises(MemoryError, match=r'8,000.0 GB.*method="neighbors"'):
        Kriging(method="exact").fit(X, X[:, 0])


def test_rounding_is_neither_structure_nor_a_gross_error():
    X, Q = np.split(R(0).random((3100, 2)), [2100])
    model = Kriging().fit(X, wave(X))
    assert len(model.outliers_) == 0
    mean, std = model.predict(Q, return_std=True, include_noise=False)
    np.testing.assert_allclose(mean, wave(Q), atol=1e-5)
    assert np.mean(abs(mean - wave(Q)) < 1.96 * std) > 0.88
    assert np.median(model.sample_y(Q[:50], 400).std(axis=1) / model.predict(Q[:50], True)[1]) > 0.9
    assert np.median(model.sample_functions(400)(Q[:50]).std(axis=1) / std[:50]) == pytest.approx(
        1, abs=0.15
    )
    covariance = model.predict(Q[:50], return_cov=True, include_noise=False)[1]
    close(covariance.diagonal(), std[:50] ** 2)


def test_a_fine_response_gets_larger_patches_and_no_more_inducing_points():
    kernel = C(1.0, "fixed") * Matern(0.09, "fixed", nu=np.inf) + White(0.001, "fixed")
    X = R(0).random((4000, 3))
    model = Kriging(kernel, method="neighbors", standardize=False).fit(X, np.sin(40 * X[:, 0]))
    assert model._fitted.method.rank == 96
    assert model._fitted.method.neighbors > 48
