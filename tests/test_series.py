"""Seasons, trends and forecasts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from krigo import Kriging
from krigo._model.periods import periods
from krigo.kernels import RBF, ExpSineSquared, OnColumns
from support import C, White, close, held_out, table

R = np.random.default_rng


@given(st.floats(2.5, 60), st.booleans(), st.integers(0, 99))
def test_the_periodogram_finds_a_period_beside_a_trend(period, is_regular, seed):
    t = np.arange(300.0) if is_regular else 300 * R(seed).random(300)
    y = np.sin(2 * np.pi * t / period + seed) + t / 50 + R(seed).normal(0, 0.3, 300)
    assert abs(300 / periods(t[:, None], y, 0)[0] - 300 / period) < 0.3  # cycles


@pytest.mark.parametrize("is_regular", [True, False])
@pytest.mark.parametrize("weights", [(1, 0), (0.5, 1)], ids=["a sine", "a stronger harmonic"])
def test_a_period_is_neither_multiplied_by_chance_nor_halved(is_regular, weights):
    for seed in range(100):
        t = np.arange(300.0) if is_regular else 300 * R(seed).random(300)
        period = R(1000 + seed).uniform(8, 60)
        y = np.sin(np.outer(2 * np.pi * t / period, [1, 2]) + seed) @ weights
        found = periods(t[:, None], y + R(seed).normal(0, 0.3, 300), 0)[0]
        assert abs(300 / found - 300 / period) < 0.3


@pytest.mark.heavy
def test_two_seasons_are_the_calendars():
    hours = np.arange(24 * 35)
    times = pd.DataFrame({"t": np.datetime64("2024-03-01T00") + hours.astype("m8[h]")})
    f = np.sin(2 * np.pi * hours / 24) ** 3 + np.cos(2 * np.pi * hours / 168) + hours / 500
    seen = R(0).permutation(24 * 28)[:400]
    model = Kriging().fit(times.iloc[seen], f[seen] + R(1).normal(0, 0.2, 400))
    assert "of period 1 days" in model.summary()
    assert "of period 7 days" in model.summary()
    assert np.sqrt(np.mean((model.predict(times[-168:]) - f[-168:]) ** 2)) < 0.2


@pytest.mark.heavy
def test_noise_has_no_season():
    x = np.arange(200.0)[:, None]
    assert not any(
        "There is a season" in Kriging().fit(x, R(s).normal(size=200)).summary() for s in range(10)
    )


@pytest.mark.heavy
def test_a_forecast_carries_the_trend_on():
    days = np.arange(260)
    y = 0.05 * days + np.sin(days / 3) * np.sin(days / 7.7) + R(0).normal(0, 0.1, 260)
    dates = (np.datetime64("2020-01-01") + days.astype("m8[D]"))[:, None]
    assert abs(np.mean(Kriging().fit(dates[:200], y[:200]).predict(dates[230:]) - y[230:])) < 1


@pytest.mark.heavy
@pytest.mark.parametrize(
    "times", [np.arange(400.0), np.datetime64("2020") + np.arange(400).astype("m8[D]")]
)
def test_a_noisy_line_goes_on(times):
    for seed in range(4):
        y = np.arange(400) / 100 + R(seed).normal(0, 0.3, 400)
        model = Kriging().fit(times[:200, None], y[:200])
        assert model.predict(times[-1:, None])[0] > 3.2  # of 4; the rows end at 2
        assert "There is a trend" in model.summary()


def test_a_period_near_the_calendars_stays_free():
    hours = np.arange(200)
    times, f = (
        (np.datetime64("2020-01-01T00") + hours.astype("m8[h]"))[:, None],
        np.sin(2 * np.pi * hours / 25.5),
    )
    model = Kriging().fit(times[:120], f[:120] + R(0).normal(0, 0.05, 120))
    assert np.std(model.predict(times[120:]) - f[120:]) < 0.1
    assert "There is a trend" not in model.summary()


def test_a_period_beyond_the_default_bounds():
    seconds = 86_400 * np.arange(100.0)[:, None]
    y = np.sin(2 * np.pi * np.arange(100) / 7.3) + R(0).normal(0, 0.1, 100)
    model = Kriging(C() * ExpSineSquared() + White())
    assert held_out(model, seconds, y, np.arange(100) >= 80)[0] < 0.15


@pytest.mark.heavy
def test_mauna_loa():
    rows = table("mauna_loa_co2_1959_1997")
    error, coverage = held_out(Kriging(), rows[["year"]], rows.co2, rows.year >= 1990)
    assert error <= 2.5
    assert coverage >= 0.85


def test_airline():
    rows = table("airline", parse_dates=["month"])
    assert held_out(Kriging(), rows[["month"]], rows.passengers, rows.index >= 120)[0] <= 40


def test_a_periodic_kernel_starts_from_the_periods_of_the_data():
    x, ahead = np.linspace(0, 24, 160)[:, None], np.linspace(24, 30, 100)[:, None]
    y = np.cos(2 * np.pi * x[:, 0] / 1.3) + R(0).normal(0, 0.25, 160)
    model = Kriging(C() * ExpSineSquared() + White()).fit(x, y)
    assert model.kernel_.k1.k2.periodicity == pytest.approx(1.3, abs=0.01)
    assert np.std(model.predict(ahead) - np.cos(2 * np.pi * ahead[:, 0] / 1.3)) < 0.1


def test_an_input_under_a_periodic_kernel_keeps_its_units():
    X = np.column_stack([1000 * R(0).random(100), np.arange(100.0)])
    season = OnColumns(C() * ExpSineSquared(1, 12, periodicity_bounds="fixed"), [1])
    y = np.sin(np.pi * X[:, 1] / 6) + X[:, 0] / 1000
    model = Kriging(season + OnColumns(C() * RBF(), [0]) + White()).fit(X, y)
    close(model.predict(X + np.array([0, 120])), y, 1e-3)
    assert model.length_scales_[1] == 12
