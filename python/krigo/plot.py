"""Pictures of a fitted model. Each function draws on the axes given, or new ones, and returns them.

Inputs are named by position or, for a model fitted on a data frame, by column name.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from scipy.stats import norm
from sklearn.utils import check_scalar

from krigo._analysis import sensitivity as sobol
from krigo._analysis import variogram as semivariances
from krigo._analysis.axes import (
    MOST_TICKS,
    label_axes,
    mark_input,
    panels_of,
    shown_rows,
    shown_values,
)
from krigo._analysis.view import View
from krigo._base.targets import target_position
from krigo._base.typing import Floats
from krigo._estimators.kriging import Kriging
from krigo._process.protocol import LATENT, NOISY

__all__ = ["candidates", "diagnostics", "sensitivity", "slices", "surface", "variogram"]


def slices(
    model: Any,
    inputs: Sequence[int | str] | int | None = None,
    *,
    at: Any = None,
    level: float = 0.95,
    target: int | str = 0,
    axes: Any = None,
) -> NDArray[Any]:
    """The mean along each input, with bands for the function and for a new observation.

    The points are partial residuals: each row's departure from the mean, moved onto the slice.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    inputs : int, str or a sequence of them, optional
        Positions or column names; by default all.
    at : array-like of shape (d,), or a dict of some inputs' values, optional
        Where the other inputs are held; by default at their medians, or commonest levels.
    level : float, default=0.95
        Of the bands.
    target : int or str, default=0
    axes : one Axes for each input, optional

    Returns
    -------
    ndarray of Axes, one for each input

    Examples
    --------
    >>> axes = krigo.plot.slices(krigo.Kriging().fit(X, y), at={1: 0.5})
    """
    check_scalar(level, "level", float, min_val=0, max_val=1, include_boundaries="neither")
    view = View(model, target, at)
    inputs = [inputs] if isinstance(inputs, str | int) else inputs
    columns = range(len(view.names)) if inputs is None else [*map(view.position, inputs)]
    panels, shown = panels_of(axes, len(columns), sharey=True), shown_rows(len(view.y))
    X = view.X[shown]
    residuals = view.y[shown] - view.mean(X)
    for ax, column in zip(panels, columns, strict=True):
        rows = view.rows({column: (grid := view.span(column, 400))})
        x, has_levels = shown_values(view, column, grid), column in view.columns.levels
        for noisy, alpha, name in ((True, 0.15, "observation"), (False, 0.35, "function")):
            style: Any = {
                "color": "C0",
                "alpha": alpha,
                "lw": 0,
                "label": f"{100 * level:g}%, {name}",
            }
            lower, upper = view.interval(rows, level, noisy)
            if has_levels:
                ax.bar(x, upper - lower, 0.6, lower, **style)
                ax.use_sticky_edges = False
            else:
                ax.fill_between(x, lower, upper, **style)
        ax.plot(x, view.mean(rows), "_" if has_levels else "-", color="C0", ms=14, label="mean")
        partial = view.mean(view.rows({column: X[:, column]})) + residuals
        label = "partial residuals" if len(view.names) > 1 else "data"
        ax.plot(
            shown_values(view, column, X[:, column]), partial, ".k", ms=3, alpha=0.5, label=label
        )
        ax.set_ylabel(view.response if ax is panels[0] else "", parse_math=False)
        mark_input(ax.xaxis, view, column)
    panels[0].legend(fontsize="small")
    return panels


def surface(
    model: Any,
    inputs: Sequence[int | str] = (0, 1),
    *,
    at: Any = None,
    include_noise: bool = False,
    target: int | str = 0,
    axes: Any = None,
) -> NDArray[Any]:
    """Maps of the mean and the standard deviation over two inputs.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    inputs : pair of int or str, default=(0, 1)
        Positions or column names: across, and up.
    at : array-like of shape (d,), or a dict of some inputs' values, optional
        Where the other inputs are held; by default at their medians, or commonest levels.
    include_noise : bool, default=False
        Whether the standard deviation is that of a new observation.
    target : int or str, default=0
    axes : two Axes, optional

    Returns
    -------
    ndarray of two Axes

    Examples
    --------
    >>> mean, std = krigo.plot.surface(krigo.Kriging().fit(X, y))
    """
    view = View(model, target, at)
    if len(view.names) < 2 or len({*map(view.position, inputs)}) != 2 or len(inputs) != 2:
        raise ValueError("A surface needs two different inputs.")
    across, up = map(view.position, inputs)
    x, y = np.meshgrid(view.span(across, 120), view.span(up, 120))
    fields = view.moments(view.rows({across: x, up: y}), NOISY if include_noise else LATENT)
    has_levels = bool({across, up} & {*view.columns.levels})
    panels, shown = panels_of(axes, 2, width=4.8), shown_rows(len(view.y))
    for ax, field, title, colours in zip(
        panels,
        fields,
        (f"mean of {view.response}", "standard deviation"),
        ("viridis", "magma"),
        strict=True,
    ):
        grid = shown_values(view, across, x), shown_values(view, up, y), field.reshape(x.shape)
        drawn = (
            ax.pcolormesh(*grid, cmap=colours)
            if has_levels
            else ax.contourf(*grid, levels=16, cmap=colours)
        )
        ax.figure.colorbar(drawn, ax=ax)
        ax.plot(
            *(shown_values(view, j, view.X[shown, j]) for j in (across, up)), ".w", ms=2, alpha=0.7
        )
        ax.set_title(title, parse_math=False)
        mark_input(ax.xaxis, view, across)
        mark_input(ax.yaxis, view, up)
    return panels


def _most_uneven(view: View, residuals: Floats) -> int:
    """The input along whose fifths the residuals change most, in their mean and their size."""
    fifths = (
        np.array_split(np.nan_to_num(residuals[np.argsort(x, kind="stable")]), min(5, len(x)))
        for x in view.X.T
    )
    return int(
        np.argmax(
            [
                np.var([(part.mean(), np.abs(part).mean()) for part in each], axis=0).sum()
                for each in fifths
            ]
        )
    )


def diagnostics(
    model: Any,
    groups: ArrayLike | None = None,
    *,
    along: int | str | None = None,
    target: int | str = 0,
    axes: Any = None,
) -> NDArray[Any]:
    """Leave-out predictions against observations, residuals along an input, and their quantiles.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    groups : array-like of shape (n,), optional
        As for `loo`.
    along : int or str, optional
        A position or column name; by default the input along which the residuals change most.
    target : int or str, default=0
    axes : three Axes, optional

    Returns
    -------
    ndarray of three Axes

    Examples
    --------
    >>> axes = krigo.plot.diagnostics(krigo.Kriging().fit(X, y))
    """
    view, result = View(model, target), model.loo(groups)
    observed, mean, residuals = view.y, view.own(result.mean), view.own(result.residuals)
    column = _most_uneven(view, residuals) if along is None else view.position(along)
    panels, shown = panels_of(axes, 3), shown_rows(len(observed))
    agreement, scatter, quantiles = panels

    agreement.plot(mean[shown], observed[shown], ".", ms=4)
    agreement.axline((observed.mean(),) * 2, slope=1, color="k", lw=1)
    label_axes(agreement, "predicted when left out", f"observed {view.response}")

    scatter.plot(shown_values(view, column, view.X[shown, column]), residuals[shown], ".", ms=4)
    scatter.axhspan(-1.96, 1.96, color="k", alpha=0.08, lw=0, label="95%")
    scatter.legend(fontsize="small")
    scatter.set_ylabel("standardised residual")
    mark_input(scatter.xaxis, view, column)

    ordered = np.sort(residuals[~np.isnan(residuals)])
    quantiles.plot(norm.ppf((np.arange(len(ordered)) + 0.5) / len(ordered)), ordered, ".", ms=4)
    quantiles.axline((0, 0), slope=1, color="k", lw=1)
    label_axes(quantiles, "normal quantile", "standardised residual")
    return panels


def variogram(
    model: Any,
    inputs: Sequence[int | str] | None = None,
    *,
    directions: int = 4,
    bins: int = 12,
    target: int | str = 0,
    ax: Axes | None = None,
) -> Axes:
    """The empirical variogram by direction, as points, against the fitted one, as lines.

    Both are means over the same pairs of up to 2,000 training rows, less the trend. For the
    automatic model they are the leading member's, after its transform.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    inputs : one or two positions or column names, optional
        The coordinates. By default `lon_lat`, or else the first two inputs that are numbers.
    directions : int, default=4
        Even sectors, in degrees from the first input towards the second.
    bins : int, default=12
        Of the distance.
    target : int or str, default=0
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = krigo.plot.variogram(krigo.Kriging().fit(X, y), directions=2)
    """
    for name, count in (("directions", directions), ("bins", bins)):
        check_scalar(count, name, (int, np.integer), min_val=1, max_val=100)
    view = View(model, target)
    axes = semivariances.coordinates(view, [inputs] if isinstance(inputs, int | str) else inputs)
    directions = directions if len(axes) == 2 else 1
    found = semivariances.variogram(view, axes, directions, bins)
    panel: Axes = panels_of(ax, 1)[0]
    for k, (distances, observed, fitted) in enumerate(zip(*found[:3], strict=True)):
        own, name = (
            ~np.isnan(distances),
            f"{180 * k / directions:g}°" if directions > 1 else "observed",
        )
        panel.plot(distances[own], observed[own], "o", color=f"C{k}", ms=4, label=name)
        panel.plot(distances[own], fitted[own], color=f"C{k}")
    panel.set(xlim=(0, None), ylim=(0, None))
    panel.legend(fontsize="small")
    along = ", ".join(str(view.names[j]) for j in axes)
    label_axes(
        panel,
        f"distance in {along}",
        f"semivariance of {'transformed ' * found.is_transformed}{view.response}",
    )
    return panel


def candidates(model: Kriging, *, target: int | str = 0, ax: Axes | None = None) -> Axes:
    """The leave-one-out score of each candidate kernel, with the weights of those in use.

    Parameters
    ----------
    model : a fitted Kriging
    target : int or str, default=0
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = krigo.plot.candidates(krigo.Kriging().fit(X, y))
    """
    if not isinstance(model, Kriging):
        raise TypeError(f"Only Kriging compares candidates; got a {type(model).__name__}.")
    choice = model._choices[View(model, target).target]
    panel: Axes = panels_of(ax, 1, width=6 + 3 * bool(choice.calibration))[0]
    scores = [each.loo_score for each in choice.candidates.values()]
    colours = ["C0" if each.weight else "0.75" for each in choice.candidates.values()]
    bars = panel.barh(range(len(scores)), scores, color=colours)
    labels = [
        f"{each.loo_score:.3g}" + f" ({each.weight:.0%})" * (0 < each.weight < 1)
        for each in choice.candidates.values()
    ]
    panel.bar_label(bars, labels, padding=3)
    panel.set_yticks(range(len(scores)), [*map(str, choice.candidates)], parse_math=False)
    panel.yaxis.set_inverted(True)
    panel.margins(x=0.25)
    label_axes(panel, "leave-one-out MSE / variance (lower is better)")
    return panel


def sensitivity(
    result: Any, *, level: float = 0.95, target: int | str = 0, ax: Axes | None = None
) -> Axes:
    """First-order and total Sobol indices with their intervals, the largest total on top.

    Parameters
    ----------
    result : Sensitivity, or a fitted Gaussian process estimator of krigo
        For an estimator, the inputs are uniform over their training range.
    level : float, default=0.95
    target : int or str, default=0
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = krigo.plot.sensitivity(krigo.sensitivity(krigo.Kriging().fit(X, y)))
    """
    if not isinstance(result, sobol.Sensitivity):
        result = sobol.sensitivity(result)
    own, count = target_position(target, result.targets, len(result.targets)), len(result.inputs)
    first_order, total = (
        np.reshape([each.value, *each.interval(level)], (3, count, -1))[..., own]
        for each in (result.first_order, result.total)
    )
    order = np.argsort(-total[0], kind="stable")[:MOST_TICKS]
    panel: Axes = panels_of(ax, 1)[0]
    for (value, lower, upper), shift, label in (
        (first_order, -0.2, "alone"),
        (total, 0.2, "total"),
    ):
        positions = np.arange(len(order)) + shift
        panel.barh(positions, value[order], 0.4, label=label)
        panel.hlines(positions, lower[order], upper[order], color="k", lw=1)
    panel.set_yticks(range(len(order)), [result.inputs[j] for j in order], parse_math=False)
    panel.yaxis.set_inverted(True)
    panel.legend(fontsize="small", loc="lower right")
    label_axes(panel, f"share of the variance, with {100 * level:g}% intervals")
    return panel
