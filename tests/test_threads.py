"""One estimator in several threads: readers see the old model or the new, and no writer is lost."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone

import krigo
from support import KERNELS, close, sample

X, y, Q = sample(100)
PROCESSES = [
    krigo.Kriging(KERNELS["rbf"], optimize=False, standardize=False),
    krigo.GaussianProcessRegressor(KERNELS["rbf"], optimizer=None),
    krigo.ScaledGaussianProcessRegressor(KERNELS["rbf"], optimizer=None).freeze_scaling(
        [0] * 3, [2] * 3
    ),
]


@pytest.fixture(autouse=True)
def _switch_often():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("model", PROCESSES, ids=lambda m: type(m).__name__)
def test_updates_from_four_threads_keep_every_row(model):
    grown = clone(model).fit(X[:20], y[:20])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: grown.update(X[[i]], y[[i]]), range(20, 100)))
    close(grown.predict(Q, True), clone(model).fit(X, y).predict(Q, True))


@pytest.mark.parametrize(
    "model",
    [
        *PROCESSES,
        krigo.ScaledGaussianProcessRegressor(KERNELS["rbf"], normalize_y=True, copy_X_train=False),
        krigo.WeightedAverageRegressor(0.2),
    ],
    ids=lambda m: type(m).__name__,
)
def test_a_prediction_during_a_refit_is_the_old_or_the_new(model):
    data = [(X, y), (2 * X[:60], 5 - y[:60])]
    answers = [clone(model).fit(*each).predict(Q) for each in data]
    shared = clone(model).fit(*data[0])
    with ThreadPoolExecutor(1) as pool:
        refits = pool.submit(lambda: [shared.fit(*data[i % 2]) for i in range(30)])
        while not refits.done():
            seen = shared.predict(Q)
            assert any(np.array_equal(seen, each) for each in answers)
        refits.result()
