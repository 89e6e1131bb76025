"""Gross errors are told from the tail of the noise, and spoil nothing."""

import numpy as np
import pytest

from krigo import Kriging
from support import wave

R = np.random.default_rng
pytestmark = pytest.mark.heavy


@pytest.mark.parametrize(("rows", "seeds"), [(400, 4), (2500, 1)])
def test_the_long_tail_of_skewed_noise_stays(rows, seeds):
    """The rule doubts the largest of the good rows in one set of twenty, so the sets are pooled."""
    doubted, biases = 0, []
    for seed in range(seeds):
        r, side = R(seed), (-1) ** seed
        X, noise = r.random((rows, 2)), side * r.exponential(0.1, rows)
        model = Kriging().fit(X, wave(X) + noise + 3 * side * (np.arange(rows) < 3))
        assert {0, 1, 2} <= {*model.outliers_}
        doubted += len(model.outliers_) - 3
        biases.append(side * np.mean(model.predict(X) - wave(X) - noise))
    assert doubted <= 1
    assert abs(np.mean(biases)) < 0.002


@pytest.mark.parametrize(("rows", "side"), [(500, 1), (500, -1), (2500, 1)])
def test_no_row_of_skewed_noise_is_an_error(rows, side):
    X, noise = R(0).random((rows, 2)), side * R(1).exponential(0.1, rows)
    model = Kriging().fit(X, wave(X) + noise + 3 * side * (np.arange(rows) < 3))
    assert sorted(model.outliers_) == [0, 1, 2]
    assert np.mean(model.predict(X) - wave(X)) == pytest.approx(noise.mean(), abs=0.002)


def test_many_errors_do_not_pass_for_a_skewed_tail():
    X, errors = R(0).random((2100, 2)), np.append(R(2).uniform(2, 4, 120), np.zeros(1980))
    model = Kriging().fit(X, wave(X) + R(1).exponential(0.15, 2100) + errors)
    assert {*range(120)} <= {*model.outliers_}
    assert np.mean(model.predict(X) - wave(X)) == pytest.approx(0.15, abs=0.01)


def with_mixed_known_noise(seed):
    r = R(seed)
    X, stds = r.random((150, 2)), np.append([0.02] * 3, r.choice([0.02, 0.1, 0.5], 147))
    return X, wave(X) + r.normal(0, stds), stds**2


@pytest.mark.parametrize("seed", range(6))
def test_errors_among_rows_of_known_noise_are_as_good_as_absent(seed):
    X, y, known = with_mixed_known_noise(seed)
    model = Kriging().fit(X, y + 2 * (np.arange(150) < 3), known)
    assert sorted(model.outliers_) == [0, 1, 2]
    clean = Kriging().fit(X[3:], y[3:], known[3:])
    found, best = (np.std(each.predict(X) - wave(X)) for each in (model, clean))
    assert found < 1.25 * best


def test_the_left_out_std_of_an_error_has_its_known_noise():
    X, y, known = with_mixed_known_noise(0)
    y[row := known.argmax()] += 20
    model = Kriging().fit(X, y, known)
    assert [*model.outliers_] == [row]
    assert model.loo().std[row] == pytest.approx(0.5, rel=0.2)
