"""The next runs: against a dense search of the same formula, and in whole loops."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad
from scipy.spatial.distance import cdist, pdist

from krigo import (
    GaussianProcessRegressor,
    Kriging,
    ScaledGaussianProcessRegressor,
    _core,
    load,
    save,
    suggest,
)
from krigo._analysis.acquisition import Acquisition
from krigo._process.approximate import Approximation
from krigo._process.mixture import mixtures
from krigo.kernels import Matern
from support import close, differences, sample, surface

R = np.random.default_rng
X, Y, Q = sample(15, 2, m=20_000, noise=0)
SQUARE = [(0, 1), (0, 1)]
EXACT = GaussianProcessRegressor(Matern(0.3, nu=2.5), optimizer=None).fit(X, Y)


@pytest.mark.parametrize(("goal", "sign"), [("minimize", -1), ("maximize", 1)])
def test_it_finds_the_greatest_expected_improvement(goal, sign):
    def improvement(rows):
        mean, std = EXACT.predict(rows, return_std=True)
        gain = sign * mean - np.max(sign * Y)
        return gain * stats.norm.cdf(gain / std) + std * stats.norm.pdf(gain / std)

    assert improvement(suggest(EXACT, SQUARE, goal=goal)) >= improvement(Q).max()
    close(suggest(EXACT, goal=goal, candidates=Q)[0], Q[improvement(Q).argmax()], 0)


def test_exploring_takes_the_most_from_the_variance():
    def left(row):
        model = GaussianProcessRegressor(EXACT.kernel, optimizer=None).fit([*X, row], [*Y, 0])
        return np.sum(model.predict(Q[:100], return_std=True)[1] ** 2)

    close(suggest(EXACT, goal="explore", candidates=Q[:100])[0], min(Q[:100], key=left), 0)


@pytest.mark.parametrize("t", [-1000, -20.1, -19.9, -3, 0, 40])
def test_the_improvement_far_into_the_tail(t):
    # The integral of s phi(s - t), scaled so that it cannot underflow.
    unit, top = 1 / max(-t, 1), max(t, 0)
    integral = quad(lambda s: s * np.exp(t * s - (s**2 + top**2) / 2), 0, top + 50 * unit, epsabs=0)
    expected = np.log(integral[0] / np.sqrt(2 * np.pi)) + (top**2 - t**2) / 2
    found = _core.improvement(*np.array([[[t]], [[1.0]]]), 1, *np.zeros((3, 1)), *np.ones((2, 1)))
    assert found[0, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("sign", [-1, 0, 1])
def test_the_gradient_of_the_worth(sign):
    y = np.exp(surface(Q[:80]) + R(0).normal(0, 0.3 * Q[:80, 0]))
    model = Kriging(noise="varying", target_transform="log").fit(Q[:80], y)
    worth = Acquisition(mixtures(model._fitted)[0], sign, 2.0, Q[:80], noisy=True)
    close(worth(X, True)[1], differences(lambda rows: worth(rows)[0], X), 1e-5)


def test_a_noisy_best_run_cannot_improve_on_itself():
    X = np.linspace(0, 1, 21)[:, None]
    model = Kriging("Matern 5/2").fit(X, 9 * (X[:, 0] - 0.5) ** 2 + R(0).normal(0, 0.1, 21))
    worth = np.exp(Acquisition(mixtures(model._fitted)[0], -1, 0.0, X, noisy=True)(X)[0])
    assert worth[model.predict(X).argmin()] < worth.max() / 10


@pytest.mark.heavy
@pytest.mark.parametrize(("noise", "limit"), [(0, 0.01), (1, 0.3)])
def test_a_loop_on_branin(noise, limit):
    def branin(U):
        a, b = U.T
        return (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2 + 9.60211 * np.cos(a) + 10

    regrets = []
    for rng in map(R, range(3)):
        y = branin(U := rng.uniform([-5, 0], [10, 15], (5, 2))) + noise * rng.normal(size=5)
        while len(y) < 35:
            U = np.vstack([U, suggest(model := Kriging().fit(U, y), [(-5, 10), (0, 15)])])
            y = np.append(y, branin(U[-1]) + noise * rng.normal())
        regrets.append(branin(U[model.predict(U).argmin()]) - 0.39789)
    assert np.median(regrets) < limit


@pytest.mark.heavy
def test_a_search_closes_in_on_a_peak_in_six_inputs():
    centres, widths = R(0).uniform(0.15, 0.85, (3, 6)), R(1).uniform(1, 12, (3, 6))

    def depth(U):
        return -(np.exp(-(widths * (U[:, None] - centres) ** 2).sum(axis=2)) * [3, 1, 1]).max(
            axis=1
        )

    regrets = []
    for rng in map(R, range(3)):
        U = rng.random((12, 6))
        while len(U) < 60:
            U = np.vstack(
                [U, suggest(Kriging().fit(U, depth(U)), [(0, 1)] * 6, random_state=len(U))]
            )
        regrets.append(depth(U).min() + 3)
    assert np.median(regrets) < 4e-4


@pytest.mark.heavy
def test_runs_trace_a_contour():
    U = X
    for _ in range(4):
        model = Kriging().fit(U, surface(U))
        U = np.vstack([U, suggest(model, SQUARE, 3, goal="contour", threshold=0.5)])
    assert np.median(abs(surface(U[15:]) - 0.5)) < 0.05
    assert np.mean((model.predict(Q) > 0.5) != (surface(Q) > 0.5)) < 0.005


@pytest.mark.parametrize("rows", [40, 150])
def test_a_batch_spreads_along_a_contour_that_is_well_known(rows):
    U = R(1).random((rows, 2))
    model = Kriging().fit(U, np.square(U - 0.5).sum(axis=1))
    runs = suggest(model, SQUARE, 6, goal="contour", threshold=0.09)
    np.testing.assert_allclose(np.linalg.norm(runs - 0.5, axis=1), 0.3, atol=1e-3)
    assert pdist(runs).min() > 0.01


def test_a_batch_of_noisy_runs_stays_near_a_clear_optimum():
    U = R(1).random((200, 2))
    model = Kriging().fit(U, np.square(U - 0.5).sum(axis=1) + R(1).normal(0, 0.01, 200))
    assert abs(suggest(model, SQUARE, 8) - 0.5).max() < 0.1


def test_a_batch_does_not_lay_a_large_model_out_afresh(monkeypatch):
    U = R(0).random((3000, 2))
    model = Kriging("Gaussian (RBF)", method="neighbors")
    model.fit(U, surface(U) + R(1).normal(0, 0.1, len(U)))
    monkeypatch.delattr(Approximation, "layout")
    assert pdist(suggest(model, SQUARE, 4)).min() > 0


@settings(max_examples=25)
@given(
    st.sampled_from([GaussianProcessRegressor, ScaledGaussianProcessRegressor, Kriging]),
    st.sampled_from(["minimize", "maximize", "explore"]),
    st.integers(1, 5),
)
def test_no_row_is_repeated_though_the_best_is_a_corner(kind, goal, n):
    rows = np.vstack([X, [[0, 0], [1, 1]]])
    runs = suggest(kind().fit(rows, rows.sum(axis=1)), SQUARE, n, goal=goal)
    assert runs.shape == (n, 2)
    assert np.all((runs >= 0) & (runs <= 1))
    assert min([cdist(runs, rows).min(), *pdist(runs)]) > 1e-6


def test_categories_alone():
    effects, levels = R(0).normal(size=(5, 8)), R(1).integers(8, size=(150, 5))
    model = Kriging("Gaussian (RBF)", categorical_features=range(5))
    model.fit(levels, effects[range(5), levels].sum(axis=1))
    assert suggest(model).tolist() == [effects.argmin(axis=1).tolist()]


def test_a_batch_is_spread_out():
    assert pdist(suggest(EXACT, SQUARE, 5)).min() > 0.05


def test_candidates_that_have_been_run():
    close(suggest(EXACT, candidates=[*X.tolist(), [0.5, 0.5]]), [[0.5, 0.5]])
    with pytest.raises(ValueError, match="only 0 different rows are left"):
        suggest(EXACT, candidates=X)
    rows, y, _ = sample(60, 2, noise=0.3)
    assert suggest(Kriging().fit(rows, y), candidates=rows).tolist()[0] in rows.tolist()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_gives_a_frame(frame, tmp_path):
    x, days, kind = R(0).random(40), R(1).integers(100, size=40), np.arange(40) % 3
    table = frame(
        {
            "x": x,
            "day": np.datetime64("2024-01-01T00", "us") + days.astype("m8[D]"),
            "kind": np.array([*"abc"])[kind].tolist(),
            "on": x > R(2).random(40),
        }
    )
    save(Kriging().fit(table, (x - 0.3) ** 2 + days / 100 - (kind == 1)), tmp_path / "model")
    model = load(tmp_path / "model")
    runs = suggest(model, {"x": (0.1, 0.9), "day": np.datetime64("2024-02-01")}, 2)
    assert type(runs) is type(table)
    assert np.asarray(runs["kind"])[0] == "b"
    assert np.all(np.asarray(runs["day"]) == np.datetime64("2024-02-01"))
    assert model.predict(runs)[0] == pytest.approx(0.31 - 1, abs=0.02)
    assert [*np.asarray(suggest(model, {"kind": ["a", "c"]}, 4)["kind"])].count("b") == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(1, 0), (0, 1)]}, "In bounds, input 'x0' has its low end above"),
        ({"bounds": [(0, 1)] * 3}, "an entry for each of the 2 inputs"),
        ({"bounds": [(0, np.inf), (0, 1)]}, "must be finite"),
        ({"bounds": [stats.norm(), (0, 1)]}, "must be a pair"),
        ({"bounds": (0, 1)}, "lets no input vary"),
        ({"bounds": {1.0: (0, 1)}}, "no input 1.0"),
        ({"goal": "contour", "threshold": np.inf}, "must be finite"),
        ({"goal": "contour"}, "needs a threshold"),
        ({"threshold": 1.0}, "no other goal takes one"),
        ({"goal": "least"}, "goal must be one of"),
        ({"n": 0}, "n == 0"),
        ({"bounds": SQUARE, "candidates": Q}, "not both"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        suggest(EXACT, **options)
