import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from krigo import GaussianProcessRegressor, Kriging
from krigo.kernels import RBF, Matern
from support import KERNELS, NATIVE_KERNELS, C, White, close, each, sample, table

X, y, Q = sample(130, m=100)
Y = np.column_stack([y, 2 - y])
MODELS = {
    "drop-in": GaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(X, y),
    "shared": GaussianProcessRegressor(KERNELS["rbf"], optimizer=None).fit(X, Y),
    "called": GaussianProcessRegressor(KERNELS["subclass"], optimizer=None).fit(X, y),
    "separate": Kriging(KERNELS["rbf"], trend="linear", optimize=False).fit(X, Y),
    "neighbors": Kriging(KERNELS["rbf"], method="neighbors", optimize=False).fit(X, y),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@each_model
def test_equals_predict(model):
    predictor = pickle.loads(pickle.dumps(model.predictor()))
    np.testing.assert_array_equal(predictor(Q.tolist()), model.predict(Q))
    for noisy in (True, False):
        np.testing.assert_array_equal(
            predictor(Q, True, include_noise=noisy), model.predict(Q, True, include_noise=noisy)
        )


@each_model
def test_out(model):
    expected, predictor = model.predict(Q, True), model.predictor()
    mean, std = np.moveaxis(np.empty((*expected[0].shape, 2)), -1, 0)  # strided
    assert predictor(Q, out=mean) is mean
    assert predictor(Q, True, out=(mean, std))[1] is std
    np.testing.assert_array_equal((mean, std), expected)
    for bad in (
        mean[1:],
        mean.astype(np.float32),
        mean.tolist(),
        np.broadcast_to(mean, mean.shape),
    ):
        with pytest.raises(ValueError, match=r"out|read-only"):
            predictor(Q, out=bad)


@each_model
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Q[0], "2D"),
        (Q[:0], "at least one row"),
        (Q[:, :2], "3 features"),
        (Q * np.nan, "NaN"),
        (Q * 1j, "Complex"),
    ],
)
def test_bad_queries(model, bad, cause):
    with pytest.raises(ValueError, match=cause):
        model.predictor()(bad)


@each_model
def test_many_threads(model):
    predictor, sizes = model.predictor(), [1, 5, 3000] * 8
    queries = [sample(m=m, seed=i)[2] for i, m in enumerate(sizes)]
    with ThreadPoolExecutor(6) as pool:
        for rows, result in zip(
            queries, pool.map(lambda A: predictor(A, True), queries), strict=True
        ):
            close(result, model.predict(rows, True), 0)


def test_is_frozen():
    model = clone(MODELS["drop-in"]).fit(X, y)
    predictor, before = model.predictor(), model.predict(Q)
    model.alpha_[:] = model.X_train_[:] = model.kernel_.k1.k2.length_scale[0] = 1
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(predictor))(Q), before)
    with pytest.raises(AttributeError, match="immutable"):
        predictor.error = 1


def test_column_names():
    frame = pd.DataFrame(X, columns=list("abc"))
    predictor = clone(MODELS["drop-in"]).fit(frame, y).predictor()
    np.testing.assert_array_equal(predictor(frame), predictor(X))
    with pytest.raises(ValueError, match="columns"):
        predictor(frame[list("cba")])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_memory_map_is_not_copied(tmp_path, dtype):
    rows = np.memmap(tmp_path / "rows", dtype, "w+", shape=(400_000, 3))
    rows[-100:] = Q
    out, predictor = (
        np.memmap(tmp_path / "out", np.float64, "w+", shape=len(rows)),
        MODELS["drop-in"].predictor(),
    )
    tracemalloc.start()
    predictor(rows, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000
    np.testing.assert_array_equal(out[-100:], predictor(Q.astype(dtype)))


@each(NATIVE_KERNELS)
def test_float32(kernel):
    model = Kriging(kernel, trend="linear", optimize=False).fit(X, y)
    predictor = model.predictor(np.float32)
    result = predictor(Q, True)
    assert result[0].dtype == result[1].dtype == np.float32
    assert (
        np.abs(np.subtract(result, model.predict(Q, True))).max() / y.std()
        < 3 * predictor.error
        < 1e-3
    )
    np.testing.assert_array_equal(predictor(Q[:2], True), np.array(result)[:, :2])


def test_float32_refusals():
    with pytest.raises(ValueError, match="ill-conditioned"):
        GaussianProcessRegressor(RBF(), optimizer=None).fit(X, y).predictor(np.float32)
    with pytest.raises(ValueError, match="dtype"):
        MODELS["drop-in"].predictor(int)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_numbered_columns_are_not_names():
    model = clone(MODELS["drop-in"]).fit(pd.DataFrame(X, columns=list("abc")), y)
    close(model.predictor()(pd.DataFrame(Q)), model.predict(pd.DataFrame(Q)), 0)


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["rbf", "matern12"])
@pytest.mark.parametrize("tolerance", [0.05, 1e-9])
def test_a_tolerance_holds_at_other_rows(name, tolerance):
    X, y, Q = sample(2500, m=500)
    model = GaussianProcessRegressor(KERNELS[name], optimizer=None, normalize_y=True)
    predictor = model.fit(X, np.column_stack([y, 5 * y])).predictor(tolerance=tolerance)
    assert (0 < predictor.error <= tolerance) == (tolerance == 0.05)
    for noisy in (True, False):
        (mean, std), found = (f(Q, True, include_noise=noisy) for f in (model.predict, predictor))
        assert np.all(np.abs(np.subtract(found, (mean, std))) <= tolerance * std)


@each_model
def test_any_model_takes_a_tolerance(model):
    predictor = pickle.loads(pickle.dumps(model.predictor(np.float32, tolerance=0.01)))
    (mean, std), found = model.predict(Q, True), predictor(Q, True)
    assert found[0].dtype == np.float32
    assert np.all(np.abs(np.subtract(found, (mean, std))) <= 0.01 * std)
    for bad in (-1, 1, np.nan, "0.1"):
        with pytest.raises(ValueError, match="tolerance must be"):
            model.predictor(tolerance=bad)


@pytest.mark.heavy
def test_a_tolerance_holds_where_rows_are_sparse():
    rng = np.random.default_rng(2)
    X, Q = np.vstack([0.3 * rng.random((3940, 2)), rng.random((60, 2))]), rng.random((600, 2))
    y = np.sin(9 * X[:, 0]) * np.cos(7 * X[:, 1]) + 0.3 * np.sin(40 * X.prod(axis=1))
    model = Kriging("Matern 5/2").fit(X, y + rng.normal(0, 0.1, 4000))
    found = model.predictor(tolerance=0.05)(Q, True)[1]
    np.testing.assert_allclose(found, model.predict(Q, True)[1], rtol=0.05)


@pytest.mark.heavy
def test_a_tolerance_holds_on_the_levels_of_an_input():
    rows = table("power").to_numpy()[np.random.default_rng(0).permutation(9568)]
    kernel = C(0.84) * Matern([1.91, 0.00762, 3.28, 9.79], nu=2.5) + White(0.0187)
    model = Kriging(kernel, optimize=False).fit(rows[1500:8500, :-1], rows[1500:8500, -1])
    exact, found = (
        predict(rows[:1500, :-1], True, include_noise=False)[1]
        for predict in (model.predict, model.predictor(tolerance=0.05))
    )
    np.testing.assert_allclose(found, exact, rtol=0.05)
