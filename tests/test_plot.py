import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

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
    close(mean, MODEL.predictor()(np.column_stack([np.full(200, 1), grid, np.full(200, 3)])))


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


def test_an_axis_of_time_names_its_origin_and_unit():
    labels = ["t (days from 2020-01-01)", "x", "age (days)"]
    assert [ax.get_xlabel() for ax in plot.slices(TIMED)] == labels
    mean, _ = plot.surface(TIMED, (0, 2), at={"x": 0.5})
    assert [mean.get_xlabel(), mean.get_ylabel()] == labels[::2]


def test_times_and_numbers_do_not_stand_for_each_other():
    for model, at in ((TIMED, {"t": 3.0}), (TIMED, {"x": DATES[0]}), (MODEL, {0: DATES[0]})):
        with pytest.raises(ValueError, match="but the model takes"):
            plot.slices(model, at=at)
