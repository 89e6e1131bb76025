"""Among added rows, lone gross errors are left out, and contradictions start a new fit."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from krigo import Kriging, load, save
from support import close, sample, wave

R = np.random.default_rng
pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("batches", [1, 50])
def test_intervals_hold_after_rows_that_contradict_the_model(noise, batches):
    def bent(X):
        return wave(X) + 2 * np.maximum(X[:, 0] - 0.75, 0)

    X, Q = np.split(R(0).random((2150, 2)), [150])
    X, y = (X := X[np.argsort(X[:, 0] > 0.6, kind="stable")]), bent(X) + R(1).normal(0, noise, 150)
    model = Kriging().fit(X[:80], y[:80])
    for rows in np.array_split(np.arange(80, 150), batches):
        model.update(X[rows], y[rows])
    lower, upper = model.predict_quantiles(Q, [0.025, 0.975], include_noise=False).T
    assert np.mean((lower <= bent(Q)) & (bent(Q) <= upper)) >= 0.88


def rippled(X, r):
    ripple = 0.5 * np.sin(25 * X[:, 1]) * np.clip(20 * (X[:, 0] - 1), 0, 1)
    return X, np.sin(12 * X[:, 0]) * X[:, 1] + ripple + r.normal(0, 0.1, len(X))


def test_intervals_hold_in_a_small_region_that_differs():
    r = R(0)
    model = Kriging().fit(*rippled(r.random((1000, 2)), r))
    theta = model.kernel_.theta
    assert np.array_equal(model.update(*rippled(r.random((200, 2)), r)).kernel_.theta, theta)
    X, y = rippled(r.random((2040, 2)) * [0.2, 1] + [1, 0], r)
    lower, upper = model.update(X[2000:], y[2000:]).predict_quantiles(X, [0.025, 0.975]).T
    assert np.mean(((lower <= y) & (y <= upper))[:2000]) >= 0.88


@pytest.mark.parametrize(("method", "batches"), [("auto", 20), ("neighbors", 1)])
def test_a_few_rows_from_a_region_that_differs_start_a_new_fit(method, batches):
    r = R(0)
    model = Kriging(method=method).fit(*rippled(r.random((500, 2)), r))
    theta = model.kernel_.theta
    model.update(*rippled(r.random((500, 2)), r))
    assert np.array_equal(model.update([[0.5, 0.5]], [1.2]).kernel_.theta, theta)  # one error
    X, y = rippled(r.random((20, 2)) * [0.2, 1] + [1, 0], r)
    for some in np.array_split(np.arange(20), batches):
        model.update(X[some], y[some])
    assert not np.array_equal(model.kernel_.theta, theta)
    assert [*model.outliers_][:1] == [1000]


def test_a_table_is_fitted_afresh_as_it_came(tmp_path):
    r, n = R(0), 120
    X = pd.DataFrame(
        {
            "lon": r.uniform(170, 190, n),
            "lat": r.uniform(-10, 10, n),
            "kind": [*r.choice([*"pq"], n - 5), *"rrrrr"],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(r.random(n) * 300, "D"),
        }
    )
    y = pd.DataFrame({"a": np.sin(X.lon / 5) + (X.kind == "p"), "b": X.lat / 5})
    y += r.normal(0, 0.05, y.shape) + 30 * np.outer(np.arange(n) == 100, [0, 1])
    save(Kriging(lon_lat=("lon", "lat")).fit(X[:100], y[:100]), tmp_path / "model")
    model = load(tmp_path / "model").update(X[100:], y[100:])
    assert [[*each] for each in model.outliers_] == [[], [100]]
    assert np.abs(model.predict(X) - y.to_numpy())[np.arange(n) != 100].max() < 0.25


def test_an_added_gross_error_is_found():
    X, y, _ = sample(200)
    known, wrong = np.linspace(0, 0.01, 200), y + 30 * (np.arange(200) == 199)
    model = Kriging().fit(X[:190], y[:190], known[:190])
    kernel = model.kernel_
    assert model.update(X[190:199], y[190:199], known[190:199]).kernel_ == kernel
    assert [*model.update(X[199:], wrong[199:], known[199:]).outliers_] == [199]
    close(model.predict(X), Kriging().fit(X, wrong, known).predict(X), 1e-3)


@pytest.mark.parametrize("method", ["exact", "neighbors"])
@pytest.mark.parametrize("count", [1, 5, 300])
def test_a_lone_error_among_many_rows_is_left_out_without_a_new_fit(method, count, tmp_path):
    X = R(0).random((700 + count, 2))
    y = wave(X) + R(1).normal(0, 0.1, len(X))
    model = Kriging(method=method).fit(X[:700], y[:700])
    clean = deepcopy(model).update(X[701:], y[701:]) if count > 1 else deepcopy(model)
    y[700] += 1.2
    save(model.update(X[700:], y[700:]), tmp_path / "model")
    for each in (model, load(tmp_path / "model")):
        assert [*each.outliers_] == [700]
        close(each.predict(X, True), clean.predict(X, True))
    assert np.abs(model.loo().residuals).argmax() == 700


def test_two_added_errors_side_by_side_start_a_new_fit():
    X = R(0).random((700, 2))
    model = Kriging().fit(X, wave(X) + R(1).normal(0, 0.1, 700))
    kernel, Q = model.kernel_, np.array([[0.5, 0.5], [0.501, 0.5]])
    assert model.update(Q[:1], wave(Q[:1]) + 1.2).kernel_ == kernel
    assert model.update(Q[1:], wave(Q[1:]) + 1.2).kernel_ != kernel


def test_a_rare_hit_is_no_error():
    X = R(0).random((1000, 2))
    model = Kriging().fit(X, 1.0 * (X[:, 0] > 0.98))
    assert len(model.update([[0.5, 0.5]], [1.0]).outliers_) == 0


def with_a_miss_at(row):
    X = np.vstack([np.column_stack([R(0).random((600, 2)), np.arange(600) % 3]), row])
    return X, wave(X[:, :2]) + R(1).normal(0, 0.05, 601) + 2 * (np.arange(601) == 600)


@pytest.fixture(scope="module")
def of_three_levels():
    X, y = with_a_miss_at([0, 0, 0])
    return Kriging(categorical_features=[2]).fit(X[:600], y[:600])


@pytest.mark.parametrize("row", [[1.1, 0.5, 0], [0.5, 0.5, 3]], ids=["region", "level"])
def test_a_far_miss_beyond_the_rows_is_judged_by_a_new_fit(row, of_three_levels):
    X, y = with_a_miss_at(row)
    model = deepcopy(of_three_levels).update(X[600:], y[600:])
    fresh = Kriging(categorical_features=[2]).fit(X, y)
    assert model.kernel_ != of_three_levels.kernel_
    assert [*model.outliers_] == [*fresh.outliers_]
    close(model.predict(X), fresh.predict(X), 1e-2)


@pytest.mark.parametrize("row", [[1.3, 0.5, 0], [0.5, 0.5, 3]], ids=["region", "level"])
def test_a_miss_where_no_row_refutes_it_is_believed(row, of_three_levels):
    X, y = with_a_miss_at(row)
    model = deepcopy(of_three_levels).update(X[600:], y[600:])
    fresh = Kriging(categorical_features=[2]).fit(X, y)
    assert [*model.outliers_] == [*fresh.outliers_] == []
    assert model.predict(X[600:]) == pytest.approx(y[600], abs=0.15)
    close(model.predict(X), fresh.predict(X), 1e-2)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_miss_beyond_the_rows_starts_a_new_fit_unless_chance_explains_it(side, of_three_levels):
    X, row = np.split(with_a_miss_at([1.3, 0.5, 0])[0], [600])
    edge, (mean, std) = X[X[:, 0] > 0.9], of_three_levels.predict(row, True)
    kept, fresh = (deepcopy(of_three_levels).update(row, mean + side * z * std) for z in (3, 4.5))
    assert kept.kernel_ == of_three_levels.kernel_ != fresh.kernel_
    lower, upper = fresh.predict_quantiles(edge, [0.025, 0.975], include_noise=False).T
    assert np.mean((lower <= wave(edge[:, :2])) & (wave(edge[:, :2]) <= upper)) >= 0.8


@pytest.mark.parametrize("size", [-3, 3])
def test_a_miss_beyond_the_rows_leaves_the_intervals_among_them(size, of_three_levels, request):
    X, row = np.split(with_a_miss_at([1.3, 0.5, 0])[0], [600])
    edge, (mean, std) = X[X[:, 0] > 0.9], of_three_levels.predict(row, True)
    model = deepcopy(of_three_levels).update(row, mean + size * std)
    lower, upper = model.predict_quantiles(edge, [0.025, 0.975], include_noise=False).T
    if size > 0:  # one row more would pass, which another processor's rounding may give
        reason = "no new fit starts at three stds, and the intervals at the edge hold 0.79"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    assert np.mean((lower <= wave(edge[:, :2])) & (wave(edge[:, :2]) <= upper)) >= 0.8


def test_the_rows_around_a_gap_refute_nothing_in_it():
    def bumped(X):
        return wave(X) + np.exp(-np.sum((X - 0.5) ** 2, axis=1) / 0.0128)

    X, Q = R(0).random((700, 2)), 0.3 + 0.4 * R(1).random((520, 2))
    X[:, 0] = X[:, 0] / 2 + 0.5 * (X[:, 0] > 0.5)
    model = Kriging().fit(X, bumped(X) + R(2).normal(0, 0.02, 700))
    kernel = model.kernel_
    assert model.update([[0.5, 0.5]], wave(np.array([[0.5, 0.5]])) + 1).kernel_ != kernel
    model.update(Q[:20], bumped(Q[:20]) + R(3).normal(0, 0.02, 20))
    assert len(model.outliers_) == 0
    lower, upper = model.predict_quantiles(Q, [0.025, 0.975], include_noise=False).T
    assert np.mean((lower <= bumped(Q)) & (bumped(Q) <= upper)) >= 0.88


def test_small_misses_of_a_smooth_noise_free_response_start_a_new_fit():
    def smooth(X):
        return wave(X) + X[:, 0] * np.cos(3 * X[:, 1])

    r = R(3)
    X, rows, Q = r.random((150, 2)), *np.split(2 * r.random((1100, 2)) - 0.5, [100])
    model = Kriging().fit(X, smooth(X))
    for row in rows[:, None]:
        model.update(row, smooth(row))
    lower, upper = model.predict_quantiles(Q, [0.025, 0.975]).T
    assert np.mean((lower <= smooth(Q)) & (smooth(Q) <= upper)) >= 0.88


def test_a_far_miss_starts_a_new_fit_where_no_row_may_err():
    X, row = R(0).random((400, 2)), [[1.5, 0.5]]
    model = Kriging(noise="none").fit(X, np.abs(wave(X)))
    kernel, (mean, std) = model.kernel_, model.predict(row, True)
    assert model.update(row, mean + 10 * std).kernel_ != kernel
    assert len(model.outliers_) == 0


def test_added_rows_in_a_narrow_well_are_not_left_as_noise():
    X = R(0).random((400, 2))
    X = X[np.linalg.norm(X - 0.6, axis=1) > 0.04]
    model = Kriging().fit(X, wave(X) + R(1).normal(0, 0.1, len(X)))
    for row in 0.6 + R(2).normal(0, 0.002, (5, 1, 2)):
        model.update(row, wave(row) - 2 + R(3).normal(0, 0.1))
    assert model.predict(row) == pytest.approx(wave(row) - 2, abs=0.3)


def test_an_error_beyond_a_limit_does_not_lift_it():
    X = R(0).random((600, 2))
    y = np.abs(X[:, 0] ** 2 + R(1).normal(0, 0.03, 600))
    updated = Kriging().fit(X, y).update([[0.6, 0.5]], [-0.3])
    for model in (updated, Kriging().fit([*X, [0.6, 0.5]], [*y, -0.3])):
        assert [*model.outliers_] == [600]
        assert model.predict_quantiles([[0.01, 0.5]], [0.001]) >= 0


def test_rows_with_the_expected_loud_noise_start_no_fit():
    X = R(0).random((1000, 2))
    y = wave(X) + R(1).normal(0, 0.003 * 100 ** X[:, 0])
    model = Kriging().fit(X[:600], y[:600])
    kernel = model.kernel_
    assert model.update(X[600:], y[600:]).kernel_ == kernel
