"""The box in which a model's misses crowd."""

from itertools import combinations, starmap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from krigo import Kriging, _core
from krigo._auto.boxes import crowded_box
from krigo._auto.fits import fit
from krigo._auto.local import local_steps
from krigo._base.data import ranked
from krigo._model.data import Data
from krigo._model.noise import Noise
from krigo._search.posterior import Evidence, Hypothesis
from krigo.kernels._structure import Structure

X = np.random.default_rng(0).random((2000, 3))
MISSES = np.random.default_rng(1).chisquare(1, 2000)


@given(st.floats(0.1, 0.7), st.floats(0.5, 0.8))
def test_a_planted_box_is_found(low, other):
    inside = (low < X[:, 0]) & (X[:, 0] < low + 0.2) & (X[:, 2] > other)
    edges, rows = crowded_box(X, MISSES + 100 * inside, (0, 1, 2), 0.5)
    found = sorted((j, middle + reach) for j, middle, reach in edges)
    np.testing.assert_allclose(found, [(0, low), (0, low + 0.2), (2, other)], atol=0.04)
    assert inside[rows].mean() > 0.75
    assert crowded_box(X, MISSES + 100 * inside, (0, 1, 2), 0.02) is None


@given(st.integers(1, 40), st.integers(0, 99))
def test_the_best_interval_is_that_of_a_plain_search(n, seed):
    r = np.random.default_rng(seed)
    x, scores = r.integers(12, size=n).astype(float), r.exponential(1.5, n)

    def gain(low, high):
        own = scores[(low < x) & (x < high)]
        mean = max(own.mean(), 1) if len(own) >= 4 else 1
        return len(own) * (mean - 1 - np.log(mean))

    found, ends = _core.best_interval(x, scores, 48, 4)
    best = max(starmap(gain, combinations(np.arange(13) - 0.5, 2)))
    assert [found, gain(*ends)] == pytest.approx([best] * 2, abs=1e-12)


@given(st.lists(st.integers(-5, 5) | st.floats(-1e300, 1e300), min_size=1))
def test_ranks_are_scipys(values):
    np.testing.assert_array_equal(ranked(np.array(values)), rankdata(values))


def test_scattered_errors_make_no_crowd():
    misses = MISSES * np.where(np.arange(2000) % 200, 1, 1e9)
    assert crowded_box(X, misses, (0, 1, 2), 0.5) is None


def test_a_crowd_in_a_sliver_of_a_skewed_input():
    skewed = np.column_stack([10 ** (-14 * X[:300, 0]), X[:300, 1]])
    y = np.sin(3 * skewed[:, 1]) + np.sin(60 * skewed[:, 1]) * (skewed[:, 0] < 1e-11)
    y += np.random.default_rng(2).normal(0, 0.01, 300)
    elsewhere = np.column_stack([0.1 + X[300:400, 0] / 2, X[300:400, 1]])
    assert np.std(Kriging().fit(skewed, y).predict(elsewhere) - np.sin(3 * elsewhere[:, 1])) < 0.2


def test_detail_replaces_noise_in_a_box_along_an_input_that_does_not_lead():
    A, rows = X[:200], np.arange(200)
    y = A[:, 0] + np.sin(12 * A[:, 1]) * (A[:, 2] > 0.7) + np.sqrt(MISSES[:200]) / 100
    noisy = Structure(((0.5, 0.5),) * 3, "gaussian", (0, 1), noisy_boxes=(((2, 0.85, -0.15),),))
    base = fit(Hypothesis(noisy), Evidence(Data(A, y, Noise(np.zeros(200))), rows, 0, rows), [{}])
    found = dict(local_steps(base, (0, 1), 0.5, True))["detail for local noise"]()
    assert (found.structure.boxes, found.structure.local) == (noisy.noisy_boxes, (0, 1, 2))
