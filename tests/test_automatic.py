"""The automatic model on data that one stationary kernel gets wrong, against known truth."""

import numpy as np
import pytest

from krigo import Kriging, bootstrap
from support import close, dataset, differences

R = np.random.default_rng
pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.heavy]


def f(X):
    return np.sin(6 * X[:, 0]) + X[:, 1:].sum(1)


def grid(*sizes):
    return np.reshape(np.meshgrid(*[np.linspace(0, 1, k) for k in sizes]), (len(sizes), -1)).T


def rmse(model, Q, truth):
    return np.sqrt(np.mean((model.predict(Q) - truth) ** 2))


def inside(model, Q, truth, **options):
    """By the quantiles, and by the mean and std."""
    lower, upper = model.predict_quantiles(Q, [0.025, 0.975], **options).T
    mean, std = model.predict(Q, return_std=True, **options)
    return np.array([(lower <= truth) & (truth <= upper), np.abs(truth - mean) <= 1.96 * std])


def coverage(*arguments, **options):
    return inside(*arguments, **options).mean(axis=1).min()


def noisy(n, seed=0, d=2, level=0.05):
    rng = R(seed)
    X = rng.random((n, d))
    return X, f(X) + level * rng.standard_normal(n), rng.random((1000, d))


def test_intervals_hold_with_few_rows():
    slopes, held = np.linspace(1, 0.1, 8), []
    for seed in range(20):
        X, Q = np.split(R(seed).random((512, 8)), [12])
        model = Kriging().fit(X, np.exp(X @ slopes))
        held.append(coverage(model, Q, np.exp(Q @ slopes)))
        assert "about right" not in model.summary()
    assert np.mean(held) >= 0.88


@pytest.mark.parametrize("seed", range(2))
def test_two_inputs_among_a_hundred(seed):
    X = R(seed).random((1150, 100))
    y = np.sin(5 * X[:, 0]) + X[:, 1] + 0.2 * R(seed + 9).standard_normal(1150)
    model = Kriging().fit(X[:150], y[:150])
    assert model.noise_variance_**0.5 == pytest.approx(0.2, rel=0.25)
    assert model.summary().count("no influence") == 98
    assert model.feature_importances_[:2].sum() > 0.99
    assert coverage(model, X[150:], y[150:]) >= 0.9


@pytest.mark.parametrize("kernel", ["auto", "Matern 5/2"])
def test_more_hyperparameters_than_rows(kernel):
    X = R(0).random((600, 400))
    y = np.sin(5 * X[:, 0]) + X[:, 1]
    assert rmse(Kriging(kernel).fit(X[:100], y[:100]), X[100:], y[100:]) < 0.02


@pytest.mark.parametrize("seed", range(10))
def test_pure_noise(seed):
    model = Kriging().fit(R(seed).random((50, 20)), R(seed + 99).standard_normal(50))
    assert "Nothing was found" in model.summary()
    assert not model.feature_importances_.any()


@pytest.mark.parametrize("value", [10, -3, 1e7])
def test_a_gross_error(value):
    X, y, Q = noisy(300)
    y[0] = value
    model = Kriging().fit(X, y)
    assert rmse(model, Q, f(Q)) < 0.025
    assert model.outliers_.tolist() == [0]
    assert "gross errors, and left out: row 0." in model.summary()


def test_gross_errors_beyond_the_rows_of_the_search():
    X, y, Q = noisy(900)
    y[::100] += 3
    model = Kriging().fit(X, y)
    assert rmse(model, Q, f(Q)) < 0.015
    assert model.outliers_.tolist() == [*range(0, 900, 100)]


@pytest.mark.parametrize("first", [0, 1])
def test_gross_errors_among_replicates(first):
    X = np.repeat(R(0).random((100, 2)), 2, axis=0)
    y = f(X) + R(1).normal(0, 0.05, 200)
    y[first::30] += 2
    assert Kriging().fit(X, y).outliers_.tolist() == [*range(first, 200, 30)]


@pytest.mark.parametrize(("n", "d", "width"), [(100, 1, 0.01), (300, 2, 0.04), (200, 1, 0.005)])
def test_a_narrow_peak_is_kept(n, d, width):
    X = R(0).random((n, d))
    y = f(X) + 3 * np.exp(-np.sum((X - X[0]) ** 2, axis=1) / (2 * width**2))
    model = Kriging().fit(X, y)
    assert len(model.outliers_) == 0
    assert abs(model.predict(X[:1])[0] - y[0]) < 0.3


@pytest.mark.parametrize("value", [1e7, -1e15])
def test_a_stray_input(value):
    X, y, Q = noisy(300)
    X[0, 0] = value
    assert rmse(Kriging().fit(X, y), Q, f(Q)) < 0.025


@pytest.mark.parametrize("sizes", [(5, 5, 5), (4, 6), (6, 3, 3, 3)])
def test_a_factorial_design(sizes):
    X, Q = grid(*sizes), R(0).random((1000, len(sizes)))
    model = Kriging().fit(X, f(X))
    assert coverage(model, Q, f(Q)) >= 0.85
    assert "too few to confirm" in model.summary()
    assert "Whole levels of x0" in model.summary()


def test_copies_of_rows_count_once():
    X, y, Q = noisy(60)
    once, repeated = Kriging().fit(X, y), Kriging().fit(np.repeat(X, 30, axis=0), np.repeat(y, 30))
    close(
        repeated.predict(Q, True, include_noise=False),
        once.predict(Q, True, include_noise=False),
        0.02,
    )
    close(repeated.loo().mean[::30], once.loo().mean, 0.02)
    assert coverage(repeated, Q, f(Q), include_noise=False) >= 0.9


@pytest.mark.parametrize("kernel", ["auto", "Matern 5/2"])
def test_a_deterministic_simulator_is_interpolated(kernel):
    X = R(0).uniform(-np.pi, np.pi, (60, 3))
    y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
    model = Kriging(kernel, noise="none").fit(X, y)
    mean, std = model.predict(X, return_std=True)
    assert max(np.abs(mean - y).max(), std.max()) < 1e-3 * y.std()
    with pytest.raises(ValueError, match="same inputs have different responses"):
        model.fit(X[[0, 0, 1]], y[:3])


@pytest.mark.parametrize(
    ("kernel", "noise"), [("auto", "auto"), ("auto", "varying"), ("Matern 5/2", "varying")]
)
def test_noise_that_grows(kernel, noise):
    X, _, Q = noisy(400)
    y = f(X) + 0.02 * np.exp(3 * X[:, 1]) * R(1).standard_normal(400)
    model = Kriging(kernel, noise=noise).fit(X, y)
    stds = [model.predict(Q, True, include_noise=each)[1] for each in (True, False)]
    ratios = np.sqrt(stds[0] ** 2 - stds[1] ** 2) / (0.02 * np.exp(3 * Q[:, 1]))
    assert 0.7 < np.quantile(ratios, 0.05) < np.quantile(ratios, 0.95) < 1.45
    assert kernel != "auto" or "The noise varies, most along x1" in model.summary()
    assert "at high values of x1" in Kriging("Matern 5/2").fit(X, y).summary()


def test_flaw_signal():
    table = dataset("flaw_signal")
    X, y = table[:, :2], table[:, 2]
    model = Kriging().fit(X, y)
    assert model.predict_quantiles([[0.25, 0.0]], [0.9])[0, 0] < 15
    held, folds = np.empty((2, len(y))), np.arange(len(y)) % 5
    for out in (folds == k for k in range(5)):
        held[:, out] = inside(Kriging().fit(X[~out], y[~out]), X[out], y[out])
    assert (
        min(
            third.mean(axis=1).min()
            for third in np.array_split(held[:, X[:, 0].argsort()], 3, axis=1)
        )
        >= 0.88
    )


def test_motorcycle():
    table = dataset("motorcycle")
    assert (
        Kriging()
        .fit(table[:, :1], table[:, 1])
        .predict(np.linspace(3, 12, 10)[:, None], True)[1]
        .max()
        < 4
    )


def test_lower_bounds_of_concentrations():
    meuse, lake = dataset("meuse"), dataset("walker_lake")
    assert (
        Kriging()
        .fit(meuse[:, :2], meuse[:, 3])
        .predict_quantiles(dataset("meuse_grid")[:, :2], [0.025])
        .min()
        > 0
    )
    known, cells = lake[lake[:, 2] == 0], lake[lake[:, 2] == 1]
    lower = Kriging().fit(known[:, :2], known[:, 3]).predict_quantiles(cells[:, :2], [0.025])
    assert lower.min() > -0.25 * known[:, 3].std()


@pytest.mark.parametrize("kernel", ["auto", "Matern 5/2"])
def test_bootstrap_intervals_hold_among_the_data_and_beyond(kernel):
    held = []
    for seed in range(20):
        X, y, Q = noisy(100, seed, level=0.1)
        Q = np.vstack([Q[:100], Q[:100] * [0.5, 1] + [1, 0]])
        lower, upper = bootstrap(Kriging(kernel).fit(X, y), Q, 100, random_state=seed).interval(
            0.95
        )
        held.append(((lower <= f(Q)) & (f(Q) <= upper)).reshape(2, -1).mean(axis=1))
    assert np.mean(held, axis=0).min() >= 0.92


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["rare hits", "counts", "hurdle"])
def test_rare_events_are_no_errors(kind, seed):
    rng = R(seed)
    X = rng.random((2150, 2))
    y = {
        "rare hits": 1.0 * (rng.random(2150) < 0.02 + 0.12 * X[:, 0]),
        "counts": rng.poisson(0.05 + 0.2 * X[:, 0]),
        "hurdle": (rng.random(2150) < 0.15) * rng.exponential(3, 2150),
    }[kind]
    model = Kriging().fit(X[:150], y[:150])
    assert len(model.outliers_) == 0
    assert model.predict(X).mean() == pytest.approx(y[:150].mean(), rel=0.3)
    # By the quantiles: for such counts, even the true mean and std would hold only 86%.
    assert inside(model, X[150:], y[150:])[0].mean() > 0.88


def test_a_gross_error_among_ties():
    X, y, _ = noisy(150)
    assert Kriging().fit(X, [9999, *np.round(y[1:])]).outliers_.tolist() == [0]


@pytest.mark.parametrize("seed", range(10))
def test_a_response_that_is_mostly_zero(seed, request):
    X = R(seed).random((2100, 6))
    y = np.maximum(0, X[:, :4].prod(axis=1) - 0.2)
    model = Kriging().fit(X[:100], y[:100])
    assert len(model.outliers_) == 0
    mean, std = model.predict(X, return_std=True)
    assert np.abs(mean).max() < 1
    assert np.quantile(std, 0.99) < y.max()
    assert coverage(model, X[100:], y[100:]) > 0.8
    if seed == 0:  # which optimum it finds depends on the processor's rounding
        reason = "heavy tails can give an empty corner a std of twice the range of y"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    assert std.max() < 1


@pytest.mark.parametrize(("n", "d"), [(15, 2), (20, 4), (40, 8)])
def test_few_rows_allow_for_the_scatter_of_a_repeated_measurement(n, d):
    held = []
    for rng in map(R, range(100, 115)):
        X = rng.random((n, d))
        y, *again = np.sin(5 * X[:, 0]) + X[:, 1:].sum(axis=1) + rng.normal(0, 0.3, (20, n))
        lower, upper = Kriging().fit(X, y).predict_quantiles(X, [0.025, 0.975]).T
        held.append((lower < again) & (again < upper))
    assert np.mean(held) > 0.88


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [0.3, 0.5, 1])
def test_a_transform_keeps_the_mean(shape, seed):
    rng = R(seed)
    X = rng.random((150, 2))
    y = rng.gamma(shape, 1 + 2 * X[:, 0])
    assert abs(Kriging().fit(X, y).predict(X).mean() - y.mean()) < 2 * y.std() / np.sqrt(150)


@pytest.mark.parametrize("seed", range(3))
def test_known_noise_that_grows_with_the_response(seed):
    rng = R(seed)
    X = rng.random((150, 2))
    truth = np.exp(X @ [2, 1])
    model = Kriging().fit(X, rng.normal(truth, truth / 4), (truth / 4) ** 2)
    assert np.mean(model.predict(X) / truth) == pytest.approx(1, abs=0.04)


def test_a_response_over_many_decades():
    X = R(0).random((560, 2))
    y = 10 ** (X @ [-14, 1])
    model = Kriging().fit(X[:60], y[:60])
    assert np.median(np.abs(model.predict(X[60:]) / y[60:] - 1)) < 0.01


def test_nothing_is_predicted_beyond_a_limit():
    X, y, Q = noisy(100, level=0.2)
    model = Kriging().fit(X, np.maximum(y - 0.7, 0))
    assert "does not go below 0" in model.summary()
    assert min(model.predict(Q).min(), model.sample_y(Q[:50], 50).min()) == 0
    assert not model.predict_gradient(Q)[model.predict(Q) == 0].any()
    of_std = differences(lambda rows: model.predict(rows, True)[1], Q)
    close(model.predict_gradient(Q, True)[1], of_std, 1e-4)
    close(model.predict(Q, return_cov=True)[1].diagonal(), model.predict(Q, True)[1] ** 2)


def test_an_effect_that_no_other_level_predicts_is_not_chance():
    X = grid(3, 3, 3)
    text = Kriging().fit(X, R(0).normal(10 * (X[:, 0] - 0.5) ** 2, 0.02)).summary()
    assert "There is a pattern" in text


def test_length_scales_along_a_turned_axis():
    X = R(0).random((80, 3))
    scales = Kriging().fit(X, np.sin(8 * X.sum(axis=1))).length_scales_
    assert np.all((scales > 0.1) & (scales < 2))


def test_resamples_are_means_under_a_transform():
    rng, Q = R(0), [[0.2, 0.5], [0.8, 0.5]]
    X = rng.random((150, 2))
    model = Kriging().fit(X, rng.lognormal(2 * X[:, 0]))
    close(bootstrap(model, Q, 200, random_state=0).predictions.mean(axis=0), model.predict(Q), 0.1)


@pytest.mark.parametrize("fill", [1e20, 9.97e36, -1e100])
def test_a_fill_value_is_a_gross_error(fill):
    X = np.random.default_rng(0).random((40, 2))
    model = Kriging().fit(X, [fill, *np.sin(5 * X[1:, 0])])
    assert [*model.outliers_] == [0]
    np.testing.assert_allclose(model.predict(X), np.sin(5 * X[:, 0]), atol=0.01)
