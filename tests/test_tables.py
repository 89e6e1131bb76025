"""Categories, text, booleans, missing values and named targets, in every container."""

import pickle
from decimal import Decimal

import dask.array
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import krigo
from krigo import Kriging
from krigo.kernels._read_as import ReadAs
from support import KERNELS, close, differences, each

R = np.random.default_rng
NAMES = np.array(["brass", "copper", "iron", "steel", "zinc"], dtype=object)
CODES, LOAD, COATED = R(0).integers(5, size=60), R(1).random(60), R(2).random(60) < 0.5
y = np.sin(5 * LOAD) + R(3).normal(size=5)[CODES] + COATED + R(4).normal(0, 0.05, 60)
DATA = {"load": LOAD, "metal": [*NAMES[CODES]], "coated": COATED}
FRAME = pd.DataFrame(DATA)
MODEL, CLASSICAL = Kriging().fit(FRAME, y), Kriging("Matern 5/2").fit(FRAME, y)
FORMS = {
    "objects": FRAME.astype({"metal": object, "coated": object}),
    "nullable": FRAME.convert_dtypes(),
    "categorical": FRAME.assign(metal=pd.Categorical(FRAME.metal, ["gold", *NAMES[::-1]])),
    "polars": pl.DataFrame(DATA),
    "polars enum": pl.DataFrame(DATA).cast({"metal": pl.Enum([*NAMES[::-1]])}),
    "pyarrow": pa.table(DATA),
    "dictionary": pa.table(DATA | {"metal": pa.array(DATA["metal"]).dictionary_encode()}),
    "array": FRAME.to_numpy(),
    "lists": FRAME.to_numpy().tolist(),
}


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_table_in_any_form(form, tmp_path):
    expected = MODEL.predict(FRAME, True)
    krigo.save(Kriging().fit(form, y), tmp_path / "model")
    loaded = krigo.load(tmp_path / "model")
    for predict in (MODEL.predict, loaded.predict, pickle.loads(pickle.dumps(loaded.predictor()))):
        close(predict(form, True), expected)


@pytest.mark.parametrize("chosen", [["metal"], [-2], [False, True, False], pd.Index(["metal"])])
def test_numbers_named_as_categories(chosen, tmp_path):
    numbered = FRAME.assign(metal=0.1 * CODES)
    krigo.save(Kriging("Matern 5/2", categorical_features=chosen).fit(numbered, y), tmp_path / "m")
    predict = krigo.load(tmp_path / "m").predictor()
    close(predict(numbered.astype({"metal": "f4"})), CLASSICAL.predict(FRAME))
    close(predict(dask.array.from_array(numbered.to_numpy(float), 25)).compute(), predict(numbered))


@given(st.permutations(range(5)))
def test_the_order_of_levels_means_nothing(order):
    model = Kriging(CLASSICAL.kernel_, optimize=False)
    renamed = FRAME.assign(metal=pd.Categorical(np.array(order)[CODES]))
    close(model.fit(renamed, y).predict(renamed), CLASSICAL.predict(FRAME))


@each(
    {name: KERNELS[name] for name in ("isotropic", "matern32", "rational")}
    | {"dot": KERNELS["polynomial"]}
)
def test_levels_lie_one_apart(kernel):
    X = np.column_stack([CODES, LOAD])[:30]
    read = ReadAs(kernel, (0,), -1)
    K, slopes = read(X, eval_gradient=True)
    close(
        slopes,
        np.moveaxis(differences(lambda t: read.clone_with_theta(t)(X), read.theta), 0, 2),
        1e-6,
    )
    corners = np.eye(5)[CODES[:30]] / (1 if kernel is KERNELS["polynomial"] else np.sqrt(2))
    close(K, kernel(np.column_stack([corners, LOAD[:30]])))


@pytest.mark.heavy
def test_twelve_levels_in_fifty_rows_do_as_well_as_one_hot():
    ratios = []
    for seed in range(8):
        r = R(seed)
        k, x = r.permutation(550) % 12, r.random(550)
        k[:12] = range(12)
        f = np.sin(5 * x) + r.normal(size=12)[k] * (x if seed % 2 else 1)
        noisy = f[:50] + r.normal(0, 0.05, 50)
        tables = pd.DataFrame({"x": x, "k": pd.Categorical(k)}), np.column_stack([x, np.eye(12)[k]])
        ours, one_hot = (
            np.mean((Kriging().fit(X[:50], noisy).predict(X[50:]) - f[50:]) ** 2) for X in tables
        )
        ratios.append(ours / one_hot)
    assert np.mean(np.log(ratios)) < 0


@pytest.mark.parametrize("model", [MODEL, CLASSICAL])
def test_an_unseen_level_gets_the_common_mean_and_a_wider_spread(model):
    rows = pd.DataFrame({"load": 0.5, "metal": [*NAMES, "gold", "tin", "gold"], "coated": True})
    (mean, std), covariance = (
        model.predict(rows, True),
        model.predict(rows, return_cov=True, include_noise=False)[1],
    )
    assert abs(mean[5] - mean[:5].mean()) < 0.5 * mean[:5].std()
    assert std[5] > 3 * std[:5].max()
    close(covariance[5, 7], covariance[5, 5])
    assert covariance[5, 6] < 0.8 * covariance[5, 5]


def test_an_update_learns_a_new_level():
    gold = FRAME[:10].assign(metal="gold")
    truth = np.sin(5 * gold.load) + gold.coated + 1.0
    model = pickle.loads(pickle.dumps(MODEL))
    before = model.predictor()
    assert np.abs(model.update(gold[:5], truth[:5]).predict(gold[5:]) - truth[5:]).max() < 0.15
    close(before(gold), MODEL.predict(gold))
    assert "metal (6 levels)" in model.summary()


def test_noise_that_differs_by_level():
    k, x = R(0).integers(3, size=300), R(1).random(300)
    stds = np.array([0.05, 0.5, 0.05])
    X = pd.DataFrame({"x": x, "rig": np.array([*"abc"])[k]})
    model = Kriging().fit(X, np.sin(5 * x) + R(2).normal(0, stds[k]))
    found = model.predict(pd.DataFrame({"x": 0.5, "rig": [*"abc"]}), True)[1]
    np.testing.assert_allclose(found, stds, rtol=0.3)


def test_categories_alone_give_the_means_of_their_levels():
    values = CODES + R(0).normal(0, 0.2, 60)
    model = Kriging().fit(FRAME[["metal"]], values)
    assert np.abs(model.predict(pd.DataFrame({"metal": NAMES})) - np.arange(5)).max() < 0.2
    assert "The inputs explain 9" in model.summary()


def test_gradients_and_trends_pass_over_categories():
    model = Kriging("Matern 5/2", trend="linear").fit(FRAME, y)
    slopes = model.predict_gradient(FRAME)
    ahead, behind = (model.predict(FRAME.assign(load=LOAD + step)) for step in (1e-5, -1e-5))
    close(slopes[:, 0], (ahead - behind) / 2e-5, 1e-5)
    assert not slopes[:, 1].any()


def with_hole(name, row=7):
    return {
        **DATA,
        name: [None if i == row else each for i, each in enumerate(np.array(DATA[name]).tolist())],
    }


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize(
    "table", [pd.DataFrame, lambda d: pd.DataFrame(d).convert_dtypes(), pl.DataFrame, pa.table]
)
def test_a_missing_value_is_named(name, table):
    holed = table(with_hole(name))
    for call in (
        lambda X: Kriging().fit(X, y),
        MODEL.predict,
        MODEL.predictor(),
        MODEL.predict_gradient,
        lambda X: MODEL.update(X, y),
    ):
        with pytest.raises(ValueError, match=f"column '{name}' has a missing value in row 7"):
            call(holed)


def test_a_missing_number_is_named_in_arrays_and_targets():
    X = np.column_stack([LOAD, CODES])
    model, holed = Kriging().fit(X, y), np.tile(X, (2000, 1))
    holed[[100_001, 100_003], [1, 0]] = np.nan
    for call in (
        model.predict,
        model.predictor(),
        model.certainty,
        lambda A: model.predictor().predict_quantiles(A, [0.5]),
    ):
        with pytest.raises(ValueError, match="column 1 has a missing value in row 100001"):
            call(holed)
    with pytest.raises(
        ValueError, match="y contains NaN: column 'life' has a missing value in row 2"
    ):
        model.fit(X, pd.Series(y, name="life").mask(np.arange(60) == 2))


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (FRAME.astype({"load": str}), {}, "'load' holds text that looks like numbers"),
        (FRAME.assign(day=[f"2020-01-{k + 1:02}" for k in CODES]), {}, "looks like dates"),
        (FRAME.assign(day=[f"1/{k + 1}/2020" for k in CODES]), {}, "looks like dates"),
        (FRAME.assign(load=[*LOAD[:-1], "n/a"]), {}, "'load' holds text that looks like numbers"),
        (FRAME.assign(tag=[f"run {k}" for k in range(60)]), {}, "differs in nearly every row"),
        (FRAME.assign(month=pd.Period("2020-01")), {}, "'month' holds values of type Period"),
        (FRAME, {"categorical_features": None}, "'metal' holds text, but categorical_features"),
        (FRAME, {"categorical_features": ["alloy"]}, "names the column 'alloy'"),
        (FRAME, {"categorical_features": [True]}, "needs 3 entries"),
        (FRAME, {"lon_lat": ("load", "metal")}, "two different columns of numbers"),
        (FRAME, {"kernel": KERNELS["subclass"]}, "evaluates natively"),
    ],
)
def test_an_ambiguous_table_is_refused(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        Kriging(**options).fit(X, y)


def test_text_and_numbers_do_not_stand_for_each_other():
    for rows, cause in (
        (FRAME.assign(metal=CODES), "'metal' holds numbers, but the model takes text"),
        (FRAME.assign(load="heavy"), "'load' holds text, but the model takes numbers"),
    ):
        with pytest.raises(ValueError, match=cause):
            MODEL.predict(rows)


def test_many_targets_keep_their_names_and_fit_on_a_screen(tmp_path):
    Y = pd.DataFrame({f"gauge {k}": y + R(k).normal(0, k / 100, 60) for k in range(200)})
    krigo.save(clone(CLASSICAL).set_params(n_starts=1).fit(FRAME, Y), tmp_path / "model")
    model = krigo.load(tmp_path / "model")
    lines = model.summary().splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    assert any("gauge 0 " in line for line in lines)
    assert model.summary("gauge 7") == model.summary(7)
    assert model.summary(7).startswith("Target gauge 7\nKriging on 60 rows")
    with pytest.raises(ValueError, match="no target 'gauge'"):
        model.summary("gauge")


@pytest.mark.parametrize(
    "levels", [["a", 1, "b", 2, 3], [Decimal(k) / 4 for k in range(5)], 2020 + np.arange(5) / 1e5]
)
def test_levels_of_any_type(levels):
    rows = FRAME.assign(metal=np.array(levels, dtype=object)[CODES])
    model = Kriging(CLASSICAL.kernel_, optimize=False, categorical_features=["metal"]).fit(rows, y)
    close(
        np.concatenate([model.predict(rows[i : i + 1]) for i in range(9)]),
        CLASSICAL.predict(FRAME[:9]),
    )


def test_an_update_checks_the_names_of_the_targets():
    Y = pd.DataFrame({"a": y, "b": y + 100})
    with pytest.raises(ValueError, match=r"y has the columns \['b', 'a'\]"):
        clone(CLASSICAL).fit(FRAME, Y).update(FRAME, Y[["b", "a"]])


def test_a_date_without_a_zone_warns_where_the_model_had_one():
    times = pd.DataFrame({"t": pd.date_range("2020", periods=60, freq="h")})
    model = clone(CLASSICAL).fit(times.assign(t=times.t.dt.tz_localize("Asia/Tokyo")), y)
    with pytest.warns(UserWarning, match="read as UTC, not Asia/Tokyo"):
        model.predict(times)
