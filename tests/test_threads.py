"""One estimator in several threads: readers see the old model or the new, and no writer is lost."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pkgutil import resolve_name

import numpy as np
import pytest
from sklearn.base import clone

import krigo
from krigo._estimators.drafts import CACHES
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


def read_everything(model):
    """Fills whatever is computed on first use."""
    model.predict(Q, True), model.loo(), model.predictor()
    return {name: getattr(model, name, None) for name in dir(model) if name.endswith("_")}


@pytest.mark.parametrize("method", ["fit", "update"])
@pytest.mark.parametrize("model", PROCESSES, ids=lambda m: type(m).__name__)
def test_only_what_was_set_meanwhile_reaches_the_new_model(model, method, monkeypatch):
    shared, alone = (clone(model).fit(X[:50], y[:50]) for _ in range(2))
    getattr(alone, method)(X[50:], -y[50:])
    adopt = type(model)._adopt

    def meanwhile():
        read_everything(shared)
        shared.set_params(random_state=7).note_ = "mine"

    def interrupted(*arguments):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(meanwhile).result()
        adopt(*arguments)

    monkeypatch.setattr(type(model), "_adopt", interrupted)
    getattr(shared, method)(X[50:], -y[50:])
    assert (shared.random_state, shared.note_) == (7, "mine")
    close(shared.predict(Q, True), alone.predict(Q, True), 0)
    name = "L_" if hasattr(alone, "L_") else "feature_importances_"
    close(getattr(shared, name), getattr(alone, name), 0)


@pytest.mark.parametrize("model", PROCESSES, ids=lambda m: type(m).__name__)
def test_a_reader_writes_nothing_but_the_listed_caches(model):
    fitted = clone(model).fit(X, y)
    before = vars(fitted).copy()
    read_everything(fitted)
    assert {k for k, v in vars(fitted).items() if before.get(k) is not v} <= CACHES


@pytest.mark.parametrize(
    ("model", "name", "slow"),
    [
        (PROCESSES[0], "feature_importances_", "krigo._auto.attributes.importances"),
        (PROCESSES[1], "L_", "krigo._estimators.watched.with_state"),
    ],
)
def test_a_cache_that_a_refit_overtakes_stays_with_the_old_model(model, name, slow, monkeypatch):
    shared, original = clone(model).fit(X[:50], y[:50]), resolve_name(slow)

    def overtaken(*arguments):
        monkeypatch.undo()
        shared.fit(X[50:], -y[50:])
        return original(*arguments)

    monkeypatch.setattr(slow, overtaken)
    close(getattr(shared, name), getattr(clone(model).fit(X[:50], y[:50]), name), 0)
    close(getattr(shared, name), getattr(clone(model).fit(X[50:], -y[50:]), name), 0)
