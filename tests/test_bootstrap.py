import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from krigo import GaussianProcessRegressor, Kriging, _core, bootstrap
from krigo._analysis.bootstrap import _Resampler
from support import KERNELS, close, sample, surface

X, y, Q = sample()
NOISE = np.linspace(0, 0.3, len(y))
FIXED = {"standardize": False, "optimize": False}


def times_drawn(seeds, n):
    noises = _core.resampled_noises(seeds.start, len(seeds), np.ones(n), np.zeros(n))
    return np.rint(1 / noises).astype(int)


def test_resamples_are_multinomial():
    counts = times_drawn(range(20_000), 7)
    assert np.all(counts.sum(axis=1) == 7)
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.03)
    np.testing.assert_allclose(np.cov(counts.T), np.eye(7) - 1 / 7, atol=0.04)
    assert abs(np.corrcoef(counts[1:, 0], counts[:-1, 0])[0, 1]) < 0.03


@pytest.mark.parametrize(
    "model",
    [
        Kriging(KERNELS["rbf"], trend="linear", **FIXED),
        Kriging(KERNELS["subclass"], **FIXED),
        Kriging(KERNELS["rbf"], method="neighbors", n_neighbors=60, **FIXED),
    ],
)
def test_a_resample_equals_a_fit_on_the_drawn_rows(model):
    process = clone(model).fit(X, y, NOISE)._fitted
    predictions = _Resampler(process.model, process.method, Q, refit=False)(range(7, 10))
    for counts, mean in zip(times_drawn(range(7, 10), 60), predictions, strict=True):
        rows = np.repeat(np.arange(60), counts)
        close(mean[:, 0], clone(model).fit(X[rows], y[rows], NOISE[rows]).predict(Q))


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize(
    "model", [Kriging("Matern 5/2"), GaussianProcessRegressor(KERNELS["rbf"], normalize_y=True)]
)
def test_shapes_and_seeds(model, refit):
    model = clone(model).fit(X, np.column_stack([y, 50 + y]))
    first, again, other = (
        bootstrap(model, Q, 30, refit=refit, random_state=s).predictions for s in (0, 0, 1)
    )
    assert first.shape == (30, len(Q), 2)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.abs(first.mean(axis=0) - model.predict(Q)).max() < 0.15


def test_refitting_keeps_the_nugget_and_widens_the_interval():
    model = Kriging("Matern 5/2").fit(X, y)
    frozen, refitted = (
        bootstrap(model, X, 200, refit=r, random_state=0).predictions for r in (False, True)
    )
    assert np.mean(np.abs(refitted - y) < 1e-3) < 0.05  # a collapsed nugget would interpolate 63%
    assert 1 < refitted.std(axis=0).mean() / frozen.std(axis=0).mean() < 1.5


@pytest.mark.heavy
def test_coverage():
    inside = []
    for seed in range(40):
        X, y, Q = sample(100, 2, 50, seed=seed)
        model = Kriging("Matern 5/2", n_starts=2).fit(X, y)
        ends = [
            bootstrap(model, Q, 200, refit=r, random_state=seed).interval(0.9)
            for r in (False, True)
        ]
        inside.append([np.mean((low < surface(Q)) & (surface(Q) < high)) for low, high in ends])
    frozen, refitted = np.mean(inside, axis=0)
    print(f"coverage of 90% intervals: {frozen:.3f} frozen, {refitted:.3f} refitted")
    assert 0.83 < frozen < refitted < 0.95


def test_refusals_and_progress(capsys):
    model = Kriging("Matern 5/2").fit(X, y)
    with pytest.raises(ValueError, match="n_resamples"):
        bootstrap(model, Q, 0)
    with pytest.raises(MemoryError, match="GB"):
        bootstrap(model, Q, 10**12)
    with pytest.raises(ValueError, match="between 0 and 1"):
        bootstrap(model, Q, 50, verbose=True).interval(95)
    assert "100%" in capsys.readouterr().err


def test_workers_get_the_data_and_no_factor(monkeypatch):
    X, y, Q = sample(2000)
    model, sizes = Kriging(KERNELS["rbf"], optimize=False).fit(X, y), []

    def measure(function, items, **_):
        sizes.append(len(pickle.dumps(function)))
        return [np.zeros((1, len(Q), 1))]

    monkeypatch.setattr("krigo._analysis.bootstrap.map_tasks", measure)
    bootstrap(model, Q, n_jobs=2)
    assert sizes[0] < 2 * (X.nbytes + y.nbytes)


@pytest.mark.parametrize("backend", ["multiprocessing", "loky", "threading"])
def test_progress_under_every_backend(backend, capsys):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        model = Kriging("Matern 5/2", verbose=True).fit(X, y)
        result = bootstrap(model, Q, 150, random_state=0, verbose=True)
    assert "3/3" in capsys.readouterr().err
    close(result.predictions, bootstrap(model, Q, 150, random_state=0).predictions, 0)
