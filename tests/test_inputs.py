"""Input that a conversion would misread is understood, or refused by name."""

from datetime import timedelta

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
from krigo.kernels import RBF, ExpSineSquared, RationalQuadratic
from support import KERNELS, Stretched, White, close, sample

X, y, Q = sample(40)
ESTIMATORS = [
    Kriging("Matern 5/2"),
    krigo.GaussianProcessRegressor(KERNELS["rbf"], optimizer=None),
    krigo.ScaledGaussianProcessRegressor(KERNELS["rbf"], optimizer=None),
    krigo.WeightedAverageRegressor(),
]
each_estimator = pytest.mark.parametrize("model", ESTIMATORS, ids=lambda m: type(m).__name__)

DAYS = np.arange(0, 120, 3)
DATES = np.datetime64("2020-01-01") + DAYS.astype("m8[D]")
SERIES = np.sin(DAYS / 9) + 0.05 * np.cos(DAYS**2)
DATED = Kriging("Matern 5/2").fit(DATES[:, None], SERIES)
IN_DAYS = Kriging("Matern 5/2").fit(DAYS[:, None], SERIES)
SECONDS = DATES.astype("M8[s]")
FORMS = {
    "seconds": SECONDS[:, None],
    "nanoseconds": DATES.astype("M8[ns]")[:, None],
    "list": [[each] for each in DATES],
    "objects": DATES[:, None].astype(object),
    "pandas": pd.DataFrame({"t": SECONDS}),
    "time zone": pd.DataFrame({"t": pd.DatetimeIndex(SECONDS, tz="UTC").tz_convert("Asia/Tokyo")}),
    "pandas objects": pd.DataFrame({"t": DATES.astype(object)}),
    "categorical": pd.DataFrame({"t": pd.Categorical(SECONDS)}),
    "polars": pl.DataFrame({"t": DATES}),
    "polars zone": pl.DataFrame({"t": DATES.astype("M8[ms]")}).select(
        pl.col("t").dt.replace_time_zone("UTC").dt.convert_time_zone("America/Lima")
    ),
    "pyarrow": pa.table({"t": DATES}),
    "record batch": pa.record_batch({"t": DATES}),
}


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_dates_in_any_form(form, tmp_path):
    expected = IN_DAYS.predict(DAYS[:, None], True)
    krigo.save(clone(DATED).fit(form, SERIES), tmp_path / "model")
    loaded = krigo.load(tmp_path / "model")
    for predict in (DATED.predict, DATED.predictor(), loaded.predict, loaded.predictor()):
        close(predict(form, True), expected, 0)
        close(predict(DATES[:, None], True), expected, 0)


@given(st.sampled_from(["h", "m", "s", "ms", "us", "ns"]), st.integers(0, 2800))
def test_a_moment_is_the_same_in_any_unit(unit, hours):
    moment = (DATES[0] + np.timedelta64(hours, "h")).astype(f"M8[{unit}]")
    close(DATED.predict([[moment]]), IN_DAYS.predict([[hours / 24]]), 1e-12)


def test_nanoseconds_keep_their_digits():
    times = np.datetime64("2020-01-01", "ns") + DAYS[:, None].astype("m8[ns]")
    close(
        clone(DATED).fit(times, SERIES).predict(times + np.timedelta64(1, "ns")),
        IN_DAYS.predict(DAYS[:, None] + 1),
        1e-6,
    )


@pytest.mark.parametrize(
    "box",
    [pd.Timedelta, pd.Timestamp, lambda ns: pd.Timestamp(ns, tz="UTC").tz_convert("Asia/Tokyo")],
)
def test_pandas_objects_keep_their_nanoseconds(box):
    rows = [[box(int(each))] for each in DAYS]
    model = clone(DATED).fit(rows, SERIES)
    close(model.predict(np.array(rows, dtype=object)), IN_DAYS.predict(DAYS[:, None]), 1e-6)


def test_durations_beside_numbers_and_in_an_update():
    frame = pd.DataFrame({"age": DAYS.astype("m8[D]").astype("m8[s]"), "load": X[:, 0]})
    plain = np.column_stack([DAYS, X[:, 0]])
    timed = (
        clone(DATED)
        .fit(frame[:30], SERIES[:30])
        .update(frame[30:].astype({"age": "m8[ms]"}), SERIES[30:])
    )
    expected = clone(DATED).fit(plain[:30], SERIES[:30]).update(plain[30:], SERIES[30:])
    close(timed.predictor()([[timedelta(days=2.5), 0.5]]), expected.predict([[2.5, 0.5]]), 1e-12)


@pytest.mark.parametrize(
    "form",
    [lambda t: t[:, None], lambda t: pd.DataFrame({"t": t}), lambda t: pl.DataFrame({"t": t})],
)
def test_a_missing_date_is_refused(form):
    holed = form(np.where(DAYS == 9, np.datetime64("NaT", "D"), DATES).astype("M8[ms]"))
    for call in (lambda A: Kriging().fit(A, SERIES), DATED.predict, DATED.predictor()):
        with pytest.raises(ValueError, match=r"NaT\) in row 3"):
            call(holed)


def test_dates_and_numbers_do_not_stand_for_each_other():
    for model, queries in (
        (DATED, DAYS),
        (DATED, 1.0 * DAYS),
        (DATED, DATES - DATES[0]),
        (IN_DAYS, DATES),
    ):
        for call in (model.predict, model.predictor()):
            with pytest.raises(ValueError, match="but the model takes"):
                call(queries[:, None])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (DATES, "must be 2D"),
        (pd.Series(SECONDS), "must be 2D"),
        (X[:, :1], "with 2 features"),
        ([[0.5, "2020-01-04"]], "holds text"),
        (pd.DataFrame({"x": [0.5], "t": ["2020-01-04"]}), "'t' holds text"),
        (pd.DataFrame({"x": [0.5], "t": [pd.Period("2020-01")]}), "type Period"),
        (pd.DataFrame({"x": [0.5]}), r"X has columns \['x'\]"),
        (pd.DataFrame({"t": SECONDS, "x": 0.5}), r"X has columns \['t', 'x'\]"),
        ([[0.5, DATES[0].item()], [0.5, 5]], "dates, also holds 5"),
        ([[0.5, None], [0.5, DATES[0]]], r"NaT\) in row 0"),
    ],
)
def test_a_model_of_dates_names_what_is_wrong(bad, cause):
    model = clone(DATED).fit(pd.DataFrame({"x": X[:, 0], "t": SECONDS}), SERIES)
    for call in (model.predict, model.predictor(), lambda A: model.update(A, np.zeros(len(A)))):
        with pytest.raises(ValueError, match=cause):
            call(bad)


@pytest.mark.parametrize(
    "groups",
    [
        np.where(DAYS == 9, np.nan, DAYS),
        np.where(DAYS == 9, np.datetime64("NaT", "D"), DATES),
        *([*"aba", missing, *"ab" * 18] for missing in (None, np.nan, pd.NA)),
        pd.Series([*"aba", None, *"ab" * 18], dtype="category"),
    ],
)
def test_a_missing_group_is_refused(groups):
    with pytest.raises(ValueError, match="missing label in row 3"):
        IN_DAYS.loo(groups)


@pytest.mark.parametrize("library", ["pandas", "frame", "polars"])
def test_groups_that_are_categories_come_in_the_order_of_their_levels(library):
    levels, numbers = ["low", "middle", "unused", "high"], np.array([3, 0, 1] * 3)
    own = pd.Categorical.from_codes(numbers, levels)
    groups = {
        "pandas": own,
        "frame": pd.DataFrame({"band": own}),
        "polars": pl.Series([*own], dtype=pl.Enum(levels)),
    }[library]
    model = clone(ESTIMATORS[1]).fit(X, y)
    means = model.predict(X[:9])
    close(
        krigo.average(model, X[:9], groups).value, [means[numbers == k].mean() for k in (0, 1, 3)]
    )


@each_estimator
def test_times_are_refused_where_their_unit_would_matter(model):
    with pytest.raises(ValueError, match="y holds dates or durations"):
        clone(model).fit(X, DATES - DATES[0])
    if not isinstance(model, Kriging):
        with pytest.raises(ValueError, match="X holds dates or durations"):
            clone(model).fit(np.tile(DATES[:, None], 3), y)
        with pytest.raises(ValueError, match="X holds dates or durations"):
            clone(model).fit(X, y).predict(np.tile(DATES[:, None], 3))


def masked(values):
    return np.ma.masked_equal(values, values.flat[7])


@each_estimator
def test_masked_values_are_refused(model):
    fitted = clone(model).fit(X, y)
    calls = [
        lambda: clone(model).fit(masked(X), y),
        lambda: clone(model).fit(X, masked(y)),
        lambda: clone(model).fit(dask.array.from_array(masked(X)), y),
        lambda: clone(model).fit(X, dask.array.from_array(masked(y))),
        lambda: fitted.score(X, masked(y)),
        lambda: fitted.score(X, y, masked(y**2)),
        lambda: fitted.predict(dask.array.from_array(masked(Q))),
        lambda: fitted.predict(masked(Q)),
        lambda: fitted.predict([*masked(Q)]),
        lambda: fitted.weights(masked(Q)),
        lambda: krigo.kernel_matrix(RBF(), masked(Q)),
    ]
    if hasattr(model, "update"):
        calls += [
            lambda: fitted.predictor()(masked(Q)),
            lambda: fitted.update(X, masked(y)),
            lambda: fitted.update(X, y, masked(y**2)),
            lambda: fitted.loo(masked(np.arange(40))),
            lambda: krigo.bootstrap(fitted, masked(Q)),
        ]
    for call in calls:
        with pytest.raises(ValueError, match="masked"):
            call()
    whole = clone(model).fit(np.ma.array(X), np.ma.array(y)).predict(np.ma.array(Q))
    close(whole, fitted.predict(Q), 0)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_predictor_takes_any_table(table):
    def frame(A, names=("dask", "columns", "b")):
        return table(dict(zip(names, A.T, strict=True)))

    model = Kriging("Matern 5/2").fit(frame(X), y)
    close(model.predictor()(frame(Q), True), model.predict(frame(Q), True), 0)
    with pytest.raises(ValueError, match=r"X has columns \['a', 'b', 'c'\]"):
        model.predictor()(frame(Q, "abc"))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame(Q, ("b", "columns", "dask")))


@pytest.mark.parametrize(
    "kernel",
    [
        RationalQuadratic([1.0, 2.0, 3.0]),
        2.0 * ExpSineSquared(periodicity=[1.0, 2.0, 3.0]) + White(),
        Stretched() + RationalQuadratic([1.0, 2.0, 3.0]),
    ],
)
@pytest.mark.parametrize("kind", [Kriging, krigo.GaussianProcessRegressor])
def test_an_isotropic_kernel_says_so(kind, kernel):
    with pytest.raises(ValueError, match="isotropic only"):
        kind(kernel).fit(X, y)


@pytest.mark.parametrize("kind", [Kriging, krigo.GaussianProcessRegressor])
def test_a_scale_for_each_input_works_while_it_stays(kind):
    scales, as_given = np.array([1.0, 2.0, 3.0]), {"standardize": False} if kind is Kriging else {}
    several, one = (
        kind(RationalQuadratic(each, 1.0, "fixed", "fixed") + White(0.1), **as_given)
        for each in (scales, 1.0)
    )
    close(several.fit(X, y).predict(Q), one.fit(X / scales, y).predict(Q / scales), 1e-5)
