"""`Kriging`: its formulas, its choices, and data that break other software."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_predict

from krigo import Kriging, build_kriging_candidate_kernels
from krigo.kernels import RBF, RationalQuadratic, Spherical
from support import KERNELS, C, White, close, dataset, sample, surface, universal_kriging

X, y, Q = sample(120)
CANDIDATES = build_kriging_candidate_kernels(3)
pytestmark = pytest.mark.filterwarnings("error")


def error(model, Q=Q):
    return np.sqrt(np.mean((model.predict(Q) - surface(Q)) ** 2))


@pytest.mark.parametrize("trend", ["none", "constant", "linear", "quadratic"])
@pytest.mark.parametrize("name", ["matern52", "subclass"])
def test_universal_kriging(trend, name):
    noise, kernel = np.linspace(0, 0.2, len(y)), KERNELS[name]
    model = Kriging(kernel, trend=trend, optimize=False).fit(X, y, noise)
    Z, T = ((A - X.mean(axis=0)) / X.std(axis=0) for A in (X, Q))
    mean, covariance, weights = universal_kriging(
        kernel, Z, y - y.mean(), T, trend, noise / y.var()
    )
    close(model.predict(Q, return_cov=True), (mean + y.mean(), covariance * y.var()))
    close(model.predict(Q, return_std=True)[1], np.sqrt(covariance.diagonal() * y.var()))
    close(model.weights(Q), weights)


def test_meuse_matches_gstat():
    table, grid = dataset("meuse"), dataset("meuse_grid")
    kernel = C(0.59060780) * Spherical(897.0209) + White(0.05066243)
    model = Kriging(kernel, standardize=False, optimize=False).fit(
        table[:, :2], np.log(table[:, 3])
    )
    mean, std = model.predict(grid[:, :2], return_std=True)
    assert (mean.mean(), np.mean(std**2)) == pytest.approx((5.7072287, 0.1853319), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("flaw_signal", (-137.0411, -131.8008, -131.4765, -131.3573)),
        ("yacht", (371.79, 560.83, 621.37, 589.11)),
    ],
)
@pytest.mark.heavy
def test_likelihoods_reach_the_reference_recipe(name, reference):
    table = dataset(name)
    model = Kriging(build_kriging_candidate_kernels(table.shape[1] - 1))
    model.fit(table[:, :-1], table[:, -1])
    found = [each.log_likelihood for each in model.candidates_.values()]
    assert np.all(np.subtract(found, reference) > -0.5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "reml", "trend": "linear"},
        {"kernel": CANDIDATES},
        {"kernel": CANDIDATES, "objective": "reml", "trend": "linear"},
        {"standardize": False},
        {"kernel": KERNELS["subclass"], "n_starts": 2},
    ],
)
def test_recovers_the_surface_and_the_noise(options):
    model = Kriging(**options).fit(X, y)
    assert error(model) < 0.06
    assert model.noise_variance_ == pytest.approx(0.01, rel=0.4)
    assert model.method_ == "exact"
    leading = model.candidates_[model.kernel_name_]
    close(leading.loo_score, model.loo().score, 1e-9 if leading.weight == 1 else 0.05)


def test_reml_is_unbiased_for_pure_noise():
    variances = [
        Kriging(White(), objective=o).fit(X[:8], y[:8]).noise_variance_ for o in ("ml", "reml")
    ]
    assert variances == pytest.approx([y[:8].var(), y[:8].var(ddof=1)], rel=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_dict_is_chosen_by_leave_one_out_whatever_its_order(seed):
    X, y, _ = sample(25, seed=seed)
    orders = CANDIDATES, dict(reversed(CANDIDATES.items()))
    first, second = (Kriging(each).fit(X, np.abs(y)) for each in orders)
    best = min(first.candidates_, key=lambda name: first.candidates_[name].loo_score)
    assert first.kernel_name_ == second.kernel_name_ == best
    close(first.predict(Q), second.predict(Q), 1e-3)


@pytest.mark.parametrize("kernel", ["auto", CANDIDATES])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-6, 1e9), (1e200, 1e-200), (1e-200, 1e150)])
def test_any_units(kernel, x_unit, y_unit):
    scale, shift = x_unit * np.array([1, 1e3, 1e-3]), 40.0
    plain, other = (
        Kriging(kernel).fit(X, y),
        Kriging(kernel).fit((X + shift) * scale, (y - shift) * y_unit),
    )
    mean, std = other.predict((Q + shift) * scale, return_std=True)
    assert other.kernel_name_ == plain.kernel_name_
    close((mean / y_unit + shift, std / y_unit), plain.predict(Q, return_std=True), 1e-6)
    close(other.length_scales_ / scale, plain.length_scales_, 1e-5)


def test_candidates_follow_the_scale_of_unstandardised_data():
    model = Kriging(standardize=False).fit(X * 1e6, y * 1e-7)
    close(model.predict(Q * 1e6) * 1e7, Kriging(CANDIDATES).fit(X, y).predict(Q), 1e-3)


@pytest.mark.parametrize("trend", ["constant", "quadratic"])
@pytest.mark.parametrize("method", ["exact", "neighbors"])
def test_constant_and_copied_columns(trend, method):
    def widen(A, constant=0.1):
        return np.column_stack([A, np.full(len(A), constant), A[:, 0]])

    model = Kriging(trend=trend, method=method).fit(widen(X), y)
    assert np.sqrt(np.mean((model.predict(widen(Q)) - surface(Q)) ** 2)) < 0.07
    close(model.predict(widen(Q, 5.0), True), model.predict(widen(Q), True))
    assert model.length_scales_[3] == np.inf


@pytest.mark.parametrize("level", [0.0, 0.1, -3e12, 1e-30])
def test_constant_response(level):
    wobble = 1 + np.finfo(float).eps * (np.arange(len(y)) % 3)
    model = Kriging().fit(X, level * wobble)
    mean, std = model.predict(Q, return_std=True)
    assert np.all(mean == level)
    assert np.all(std <= 1e-3 * (abs(level) or 1))
    assert "response is constant" in model.summary()


def test_a_small_variation_on_a_large_level_is_not_constant():
    assert np.abs(Kriging().fit(X, 1e9 + y).predict(Q) - 1e9 - surface(Q)).max() < 0.2


@pytest.mark.parametrize(("n", "d"), [(1, 1), (1, 4), (2, 1), (2, 3), (3, 2), (8, 40)])
@pytest.mark.parametrize(
    "options", [{}, {"trend": "quadratic", "objective": "reml"}, {"method": "neighbors"}]
)
def test_few_rows(n, d, options):
    X, y, Q = sample(n, d)
    model = Kriging(**options).fit(X, y)
    mean, std = model.predict(Q, return_std=True)
    assert np.all(np.abs(mean - y.mean()) <= 3 * np.ptp(y) + 1e-12)
    assert np.all((std > 0) & (std < 100))
    assert "Kriging on" in model.summary()


@pytest.mark.parametrize("kernel", ["auto", C() * RBF([1.0] * 3)])
@pytest.mark.parametrize("n", [120, 900])
@pytest.mark.heavy
def test_noise_free_data(kernel, n):
    X, y, _ = sample(n, noise=0)
    model = Kriging(kernel, n_starts=3).fit(X, y)
    assert error(model) < 1e-3
    assert np.abs(model.predict(X) - y).max() < 1e-3
    assert ("Jitter: none" in model.summary()) == (kernel == "auto")


def test_copies_of_rows_leave_the_noise_alone():
    tripled = Kriging().fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert tripled.noise_variance_ == pytest.approx(Kriging().fit(X, y).noise_variance_, rel=1e-4)
    assert "240 exact copies" in tripled.summary()


def test_rows_with_the_same_inputs_leave_together():
    twice = np.concatenate([y, y + 0.01 * np.cos(np.arange(len(y)))])
    model = Kriging("Matern 3/2").fit(np.tile(X, (2, 1)), twice)
    score = model.candidates_["Matern 3/2"].loo_score
    close(score, model.loo(np.tile(np.arange(len(y)), 2)).score)
    assert score > 10 * model.loo().score


def test_warns_of_replicates_that_a_kernel_cannot_explain():
    with pytest.warns(UserWarning, match="Add a WhiteKernel"):
        Kriging(RBF()).fit([[0.0], [0.0], [1.0]], [0.0, 1.0, 2.0])


def test_known_noise_follows_its_rows():
    noise = np.where(np.arange(len(y)) % 4 == 0, 25.0, 0.0)
    spoiled = y + np.sqrt(noise) * np.random.default_rng(1).standard_normal(len(y))
    model = Kriging("Matern 5/2")
    assert error(model.fit(X, spoiled, noise)) < 0.07
    crossed = cross_val_predict(model, X, spoiled, cv=KFold(3), params={"noise_variance": noise})
    close(crossed[:40], model.fit(X[40:], spoiled[40:], noise[40:]).predict(X[:40]))


@pytest.mark.parametrize(
    ("noise", "cause"), [(-1.0, "Negative"), ([1.0, 2.0], "each of the 120"), (np.nan, "NaN")]
)
def test_bad_noise(noise, cause):
    with pytest.raises(ValueError, match=cause):
        Kriging().fit(X, y, noise)


def test_each_target_gets_its_own_model():
    Y = np.column_stack([y, 100 * np.abs(X[:, 2] - 0.5)])
    model, singles = Kriging().fit(X, Y), [Kriging().fit(X, column) for column in Y.T]
    assert model.kernel_name_ == [single.kernel_name_ for single in singles]
    for request in ({"return_std": True}, {"return_cov": True}):
        parts = zip(*(single.predict(Q, **request) for single in singles), strict=True)
        close(model.predict(Q, **request), tuple(np.stack(part, axis=-1) for part in parts))
    assert model.sample_y(Q, 4).shape == (len(Q), 2, 4)


def test_warm_start_begins_at_the_last_optimum():
    model = Kriging("Matern 5/2", warm_start=True).fit(X, y)
    before = model.kernel_.theta
    np.testing.assert_allclose(model.fit(X, y).kernel_.theta, before, atol=1e-12)
    assert len(model.fit(X[:, :2], y).length_scales_) == 2


def test_a_warm_start_of_the_automatic_model():
    model = Kriging(warm_start=True).fit(X[:100], y[:100])
    close(model.fit(X, y).predict(Q), Kriging().fit(X, y).predict(Q), 0.02)
    assert len(model.fit(X[:, :2], y).length_scales_) == 2


def test_a_dict_of_kernels_is_not_changed():
    kernels = build_kriging_candidate_kernels(3)
    assert Kriging(kernels).fit(X, y).kernel_name_ in kernels
    assert kernels == build_kriging_candidate_kernels(3)


@pytest.mark.parametrize(("kernel", "verdict"), [("auto", "weight"), (CANDIDATES, "chosen")])
def test_summary_names_the_columns(kernel, verdict):
    text = Kriging(kernel).fit(pd.DataFrame(X, columns=["length", "depth", "angle"]), y).summary()
    assert [line.split()[0] for line in text.splitlines() if "no influence" in line] == ["angle"]
    assert all(part in text for part in ("Matern 3/2", verdict, "Noise", "Calibration", "Jitter"))


def test_progress_bar(capsys):
    with warnings.catch_warnings(action="ignore"):
        Kriging(verbose=True).fit(X, y)
    assert "4/4" in capsys.readouterr().err


def test_ties_in_a_coarse_response_are_measurements():
    levels = np.repeat(np.linspace(0.1, 0.9, 10), 30)
    hits = 1.0 * (np.random.default_rng(0).random(300) < levels)
    model = Kriging().fit(levels[:, None], hits)
    assert np.abs(model.predict([[0.1], [0.9]]) - [0.1, 0.9]).max() < 0.1
    assert model.noise_variance_ == pytest.approx(np.mean(levels * (1 - levels)), rel=0.2)


def test_copies_that_passed_through_float32():
    model = Kriging().fit(np.vstack([X, X.astype(np.float32)]), np.tile(y, 2))
    assert model.noise_variance_ == pytest.approx(0.01, rel=0.4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.heavy
def test_two_inputs_among_thirty(seed):
    X, _, Q = sample(100, 30, 200, seed=seed)
    y, truth = (np.sin(6 * A[:, 0]) * np.cos(6 * A[:, 1]) for A in (X, Q))
    y += 0.025 * np.random.default_rng(seed).standard_normal(100)
    for kernel in ("auto", build_kriging_candidate_kernels(30)):
        model = Kriging(kernel).fit(X, y)
        assert np.std(model.predict(Q) - truth) < 0.15 * truth.std()
    assert "optimistic" in model.summary()


@pytest.mark.parametrize("seed", range(6))
def test_the_noisiest_rows_do_not_choose_the_kernel(seed):
    X, y, Q = sample(80, 2, noise=0, seed=seed)
    noise = np.where(np.arange(80) < 8, 100, 1e-4)
    y += np.sqrt(noise) * np.random.default_rng(seed).standard_normal(80)
    assert error(Kriging().fit(X, y, noise), Q) < 0.012


def test_summary_names_an_outlier_and_later_rows():
    model = Kriging().fit(X, np.where(np.arange(len(y)) == 17, -50, y)).update(Q, surface(Q))
    assert "row 17" in model.summary()
    assert "added rows (31)" in model.summary()


def test_update_refuses_to_lose_a_column():
    model = Kriging().fit(X * [1, 1, 0], y)
    with pytest.raises(ValueError, match="was constant"):
        model.update(Q, surface(Q))


def test_reversed_bounds():
    with pytest.raises(ValueError, match="lower one first"):
        Kriging(RBF(1.0, (10, 0.1))).fit(X, y)


def test_an_isotropic_kernel_with_several_scales_is_evaluated_but_not_fitted():
    scales = np.array([1.0, 2.0, 3.0])
    options = {"optimize": False, "standardize": False}
    several = Kriging(RationalQuadratic(scales) + White(0.1), **options).fit(X, y)
    one = Kriging(RationalQuadratic() + White(0.1), **options).fit(X / scales, y)
    close(several.predict(Q), one.predict(Q / scales))
    with pytest.raises(ValueError, match="isotropic only"):
        several.set_params(optimize=True).fit(X, y)


def test_an_update_adds_the_jitter_that_more_rows_need():
    U = np.linspace(0, 1, 205)[:, None]
    model = Kriging(RBF(1.0), optimize=False).fit(U[::50], np.sin(3 * U[::50, 0]))
    model.update(U, np.sin(3 * U[:, 0]))
    np.testing.assert_allclose(model.predict(U), np.sin(3 * U[:, 0]), atol=1e-4)
