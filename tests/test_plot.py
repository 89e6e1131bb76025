import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import krigo
from krigo import GaussianProcessRegressor, Kriging, plot
from support import KERNELS, close, sample

X, y, _ = sample()
NAMES = [r"cost $\nonsense$", "_b", "c"]
MODEL = Kriging({r"$\oops$": KERNELS["rbf"], "b": KERNELS["matern32"]}).fit(
    pd.DataFrame(10 * X, columns=NAMES), y
)


@pytest.fixture(autouse=True)
def _draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()  # would fail if a name were read as a formula
    plt.close("all")


def test_slices_show_the_prediction():
    axes = plot.slices(MODEL, at={"c": 3, 0: 1})
    assert [ax.get_xlabel() for ax in axes] == NAMES
    grid, mean = axes[1].lines[0].get_data()
    close(mean, MODEL.predictor()(np.column_stack([grid * 0 + 1, grid, grid * 0 + 3])))


def test_given_axes_and_targets():
    model = GaussianProcessRegressor(KERNELS["rbf"], normalize_y=True).fit(
        X, np.column_stack([y, y + 100])
    )
    _, ax = plt.subplots()
    assert plot.slices(model, [0], target=1, axes=ax)[0] is ax
    assert ax.lines[0].get_ydata().min() > 90


def test_surface():
    mean, std = plot.surface(MODEL, ("c", 0))
    assert (mean.get_xlabel(), std.get_ylabel()) == ("c", NAMES[0])


def test_diagnostics():
    close(tuple(plot.diagnostics(MODEL)[0].lines[0].get_data()), (MODEL.loo().mean, y))


def test_candidates():
    widths = [bar.get_width() for bar in plot.candidates(MODEL).patches]
    assert widths == [each.loo_score for each in MODEL.candidates_.values()]


def test_refusals():
    with pytest.raises(ValueError, match="no input 'z'"):
        plot.slices(MODEL, ["z"])
    with pytest.raises(ValueError, match="two different"):
        plot.surface(MODEL, (0, 0))


DATES = np.datetime64("2020-01-01", "s") + np.arange(len(y)).astype("m8[D]")
TIMES = pd.DataFrame({"t": DATES, "x": X[:, 0], "age": DATES[::-1] - DATES[0]})
TIMED = Kriging(KERNELS["rbf"], optimize=False).fit(TIMES, y)
ROW = TIMES.iloc[3]


@pytest.mark.parametrize(
    "at",
    [
        ROW,
        [*ROW],
        TIMES[3:4],
        {"t": DATES[3].astype("M8[ns]"), "age": ROW.age.to_numpy()},
        {0: ROW.t.tz_localize("UTC").tz_convert("Asia/Tokyo"), 2: ROW.age.to_pytimedelta()},
    ],
)
def test_times_are_held_by_the_models_clocks(at):
    grid, mean = plot.slices(TIMED, "x", at=at)[0].lines[0].get_data()
    close(mean, TIMED.predict(pd.DataFrame({"t": ROW.t, "x": grid, "age": ROW.age})))


def test_an_axis_of_time_shows_dates_or_days():
    axes = plot.slices(TIMED)
    assert [ax.get_xlabel() for ax in axes] == ["t", "x", "age (days)"]
    assert np.array_equal(axes[0].lines[1].get_xdata(), DATES)
    mean, _ = plot.surface(TIMED, (0, 2), at={"x": 0.5})
    assert [mean.get_xlabel(), mean.get_ylabel()] == ["t", "age (days)"]


def test_levels_and_targets_keep_their_names():
    levels = np.array([r"$\oops$", "b", "c"])
    rows = pd.DataFrame({"x": X[:, 0], "kind": levels[(3 * X[:, 1]).astype(int)]})
    model = Kriging("Matern 5/2").fit(rows, pd.DataFrame({"life": y, r"$\cost$": -y}))
    along_x, along_kind = plot.slices(model, at={"kind": "c", "x": 0.3}, target=r"$\cost$")
    assert along_x.get_ylabel() == r"$\cost$"
    assert [each.get_text() for each in along_kind.get_xticklabels()] == [*levels]
    expected = model.predict(pd.DataFrame({"x": 0.3, "kind": levels}))[:, 1]
    close(along_kind.lines[0].get_ydata(), expected)
    assert plot.surface(model)[0].get_title() == "mean of life"
    scatter = plot.diagnostics(model, along="x")[1].lines[0]
    close(tuple(scatter.get_data()), (X[:, 0], model.loo().residuals[:, 0]))


def test_partial_residuals_lie_around_the_slice():
    model = Kriging("Matern 5/2").fit(X, y + 20 * X[:, 2])
    curve, points = plot.slices(model, 0)[0].lines
    assert np.std(points.get_ydata() - np.interp(points.get_xdata(), *curve.get_data())) < 0.15


def test_the_variogram_is_the_textbooks():
    line = np.arange(100.0)[:, None]
    values = np.random.default_rng(0).normal(size=100)
    kernel = 2.0 * krigo.kernels.Matern(7.0, nu=0.5) + krigo.kernels.WhiteKernel(0.3)
    model = Kriging(kernel, standardize=False, optimize=False).fit(line, values)
    observed, fitted = plot.variogram(model, bins=100).lines
    lags = np.arange(1, 40)
    close(tuple(fitted.get_data()), (lags, 0.3 + 2 * (1 - np.exp(-lags / 7))))
    close(observed.get_ydata(), [np.mean((values[k:] - values[:-k]) ** 2) / 2 for k in lags])


def test_the_variogram_tells_directions_apart():
    model = Kriging(target_transform="none").fit(X[:, :2], 100 * np.sin(3 * X[:, 1]))
    across, _, along, fitted = plot.variogram(model, directions=2).lines
    assert along.get_ydata()[-1] > 3 * across.get_ydata()[-1]
    assert fitted.get_ydata()[-1] > 100


def test_times_and_numbers_do_not_stand_for_each_other():
    for model, at in ((TIMED, {"t": 3.0}), (TIMED, {"x": DATES[0]}), (MODEL, {0: DATES[0]})):
        with pytest.raises(ValueError, match="but the model takes"):
            plot.slices(model, at=at)
