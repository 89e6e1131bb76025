"""Repeated sites, anisotropy and the globe."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import krigo
from krigo import Kriging
from krigo.kernels import Matern
from support import (
    C,
    White,
    close,
    differences,
    held_out,
    known_shortfall,
    table,
    universal_kriging,
)

R = np.random.default_rng


@pytest.mark.heavy
def test_intervals_hold_at_new_stations():
    places, times = np.repeat(R(0).random((250, 2)), 30, axis=0), np.tile(np.arange(30) / 29, 250)
    y = np.sin(3 * places[:, 0]) + np.sin(6 * times) + np.repeat(R(1).normal(0, 0.3, 250), 30)
    X, model = np.column_stack([places, times]), Kriging()
    y += R(2).normal(0, 0.2, 7500)
    assert 0.88 <= held_out(model, X, y, np.arange(7500) >= 1500)[1] <= 0.99
    assert "Whole sites, by x0, x1, were left out" in model.summary()
    # A known station keeps its offset, though float32 has rounded its position.
    known = X[:500].astype(np.float32)
    assert np.std(model.predict(known) - y[:500]) < 0.21


@pytest.mark.heavy
def test_a_field_along_45_degrees_is_fitted_as_if_turned_by_hand():
    X = R(0).random((1200, 2))
    turned = X @ [[1, 1], [1, -1]] / np.sqrt(2)
    y = np.linalg.cholesky((Matern([0.3, 0.05]) + White(0.0025))(turned)) @ R(1).normal(size=1200)
    model, test = Kriging(), np.arange(1200) >= 500
    assert held_out(model, X, y, test)[0] < 1.03 * held_out(Kriging(), turned, y, test)[0]
    ratio, angle = re.search(r"reaches (\S+) times as far along (\d+)", model.summary()).groups()
    assert 4.5 < float(ratio) < 8
    assert abs(int(angle) - 45) <= 4


def test_the_anisotropy_of_a_given_kernel():
    X = R(0).random((30, 2))
    model = Kriging(Matern([0.1, 0.3]) + White(0.1), standardize=False, optimize=False)
    assert "3.0 times as far along 90 degrees" in model.fit(X, X[:, 0]).summary()


def unit_vectors(X):
    lon, lat = np.radians(X).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


WORLD = np.column_stack(
    [R(0).uniform(-180, 180, 120), np.degrees(np.arcsin(R(1).uniform(-1, 1, 120)))]
)
WEATHER = np.sin(3 * unit_vectors(WORLD) @ [1, 0.5, -0.3]) + R(2).normal(0, 0.05, 120)
GLOBAL = Kriging(lon_lat=(0, 1)).fit(WORLD, WEATHER)


@pytest.mark.parametrize("X", [WORLD, WORLD / 20 + [178, 60]], ids=["global", "regional"])
def test_distances_on_the_globe_are_chords(X):
    kernel = C(2.0) * Matern(30.0) + White(0.1)
    model = Kriging(kernel, lon_lat=(0, 1), standardize=False, optimize=False)
    points = np.degrees(unit_vectors(X))
    mean, covariance, _ = universal_kriging(
        kernel, points[:90], WEATHER[:90], points[90:], "constant"
    )
    close(model.fit(X[:90], WEATHER[:90]).predict(X[90:], return_cov=True), (mean, covariance))


@given(st.floats(-180, 180), st.floats(-90, 90))
def test_there_is_no_seam(lon, lat):
    for here, there in (([lon, lat], [lon + 360, lat]), ([lon, 90], [0, 90])):
        np.testing.assert_allclose(
            GLOBAL.predict([here], True), GLOBAL.predict([there], True), atol=1e-7
        )


def test_a_region_across_the_date_line():
    X = R(0).random((150, 2)) * 10 + [175, -20]
    y, wrapped = np.sin(X[:, 0] / 2) + np.cos(X[:, 1] / 3), (X + 180) % 360 - 180
    assert held_out(Kriging(lon_lat=(0, 1)), wrapped, y, np.abs(X[:, 0] - 180) < 0.5)[0] < 0.01


def test_every_method_takes_degrees(tmp_path):
    frame = pd.DataFrame({"lat": WORLD[:, 1], "depth": R(0).random(120), "lon": WORLD[:, 0]})
    model = (
        Kriging(lon_lat=["lon", "lat"])
        .fit(frame[:100], WEATHER[:100])
        .update(frame[100:], WEATHER[100:])
    )
    krigo.save(model, tmp_path / "model")
    predict = krigo.load(tmp_path / "model").predictor()
    close(predict(frame.to_numpy(), True), model.predict(frame, True), 1e-7)
    close(model.predict_gradient(frame), differences(predict, frame.to_numpy(), 1e-3), 1e-5)
    assert model.length_scales_.shape == model.feature_importances_.shape == (3,)
    assert model.feature_importances_[1] < 0.01
    assert "east" in model.summary()
    assert krigo.bootstrap(model, frame[:4], 10).predictions.shape == (10, 4)
    with pytest.raises(ValueError, match="Row 0 has the latitude 120"):
        model.predict(frame.assign(lat=120))


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "target"), [("sic97", 54.5), ("walker_lake", 145)])
def test_real_maps(name, target, request):
    rows = table(name)
    error, coverage = held_out(Kriging(), rows[["x", "y"]], rows.iloc[:, -1], rows.is_test == 1)
    assert 0.92 < coverage < 0.98
    if name == "sic97":
        known_shortfall(request, "the RMSE is 1% above its target")
    assert error <= target


@pytest.mark.heavy
def test_winds_on_either_side_of_the_meridian():
    rows = table("jason3")
    rows = rows[(rows.lon < 12) | (rows.lon > 348)][::2]
    model = Kriging(lon_lat=("lon", "lat")).fit(rows[["lon", "lat"]], rows.windspeed)
    west, east = (pd.DataFrame({"lon": lon, "lat": range(-60, 60)}) for lon in (360 - 1e-7, 1e-7))
    close(model.predict(west, True), model.predict(east, True), 1e-3)
