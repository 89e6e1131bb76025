"""Pictures of a fitted model. Each function draws on the axes given, or new ones, and returns them.

Inputs are named by position or, for a model fitted on a data frame, by column name.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray
from scipy.stats import norm
from sklearn.utils import check_scalar

from krigo._base.typing import Floats
from krigo._base.validation import in_numbers, refuse_masked
from krigo._estimators.kriging import Kriging
from krigo._process.protocol import LATENT, NOISY

__all__ = ["candidates", "diagnostics", "slices", "surface"]


class _View:
    """One target of a model, in physical units."""

    def __init__(self, model: Any, target: int, at: Any = None) -> None:
        state = model.__dict__
        self._model, self._column = model._predictive(state), target
        check_scalar(
            target, "target", (int, np.integer), min_val=0, max_val=self._model.targets - 1
        )
        self.X, y = self._model.training_data()
        self.y = self._own(y)
        self.names = [*state.get("feature_names_in_", (f"x{j}" for j in range(self.X.shape[1])))]
        self._clocks = state.get("_clocks", {})
        self.at = np.median(self.X, axis=0)
        if at is not None:
            self._hold(at)

    def _hold(self, at: Any) -> None:
        """Read the values as a query's are read, so that dates count by the model's clocks."""
        if not hasattr(at := refuse_masked(at, "at"), "items"):  # as a dict or a Series has
            values = np.ravel(np.array(at, dtype=object) if isinstance(at, list | tuple) else at)
            if len(values) != len(self.names):
                raise ValueError(f"at must give one value for each of the {len(self.at)} inputs.")
            at = dict(enumerate(values))
        given, row = (
            {self.position(key): value for key, value in at.items()},
            self.at.astype(object),
        )
        for column, value in given.items():
            (row[column],) = np.ravel(value)
        clocks = {column: clock for column, clock in self._clocks.items() if column in given}
        self.at = in_numbers(row[None], clocks)[0].astype(np.float64)

    def label(self, column: int) -> str:
        clock = self._clocks.get(column)
        return f"{self.names[column]}" + (f" ({clock.unit})" if clock else "")

    def _own(self, values: Floats) -> Floats:
        return values.reshape(len(values), -1)[:, self._column]

    def position(self, key: int | str) -> int:
        if key in self.names:
            return self.names.index(key)
        if isinstance(key, str) or not 0 <= key < len(self.names):
            raise ValueError(f"There is no input {key!r}; the model has {self.names}.")
        return key

    def span(self, column: int, count: int) -> Floats:
        low, high = self.X[:, column].min(), self.X[:, column].max()
        pad = 0.0 if high > low else 0.5 * (abs(low) or 1.0)
        return np.linspace(low - pad, high + pad, count)

    def _rows(self, varied: dict[int, Floats]) -> Floats:
        """With the `varied` columns changed, and the others held at `at`."""
        rows = np.tile(self.at, (next(iter(varied.values())).size, 1))
        for column, values in varied.items():
            rows[:, column] = values.ravel()
        return rows

    def predict(self, varied: dict[int, Floats], spread: int) -> tuple[Floats, Floats]:
        mean, std, _ = self._model.predicting()(self._rows(varied), spread, None, None)
        shape = next(iter(varied.values())).shape
        return self._own(mean).reshape(shape), self._own(std).reshape(shape)

    def interval(self, varied: dict[int, Floats], level: float, noisy: bool) -> Floats:
        """The lower and upper ends, (2, rows)."""
        levels = np.array([1 - level, 1 + level]) / 2
        found: Floats = self._model.quantiles(self._rows(varied), levels, noisy)
        return found[..., self._column].T


def _axes(given: Any, count: int, width: float = 3.8, **options: Any) -> NDArray[Any]:
    if given is not None:
        if np.size(given) < count:
            raise ValueError(f"This plot needs {count} axes, got {np.size(given)}.")
        return np.ravel(given)[:count]
    columns = min(count, 4)
    rows = -(-count // columns)
    size = (max(width * columns, 6), 3.4 * rows)
    _, grid = plt.subplots(
        rows, columns, figsize=size, layout="constrained", squeeze=False, **options
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return np.ravel(grid)[:count]


def _label(ax: Axes, x: str, y: str = "") -> None:
    """Column names are the user's text, so a dollar sign in one is no formula."""
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def _thinned(rows: int) -> slice:
    """At most about 5,000 points, beyond which a scatter only gets slower."""
    return slice(None, None, max(1, rows // 5000))


def slices(
    model: Any,
    inputs: Sequence[int | str] | int | None = None,
    *,
    at: Any = None,
    level: float = 0.95,
    target: int = 0,
    axes: Any = None,
) -> NDArray[Any]:
    """The mean along each input, with bands for the function and for a new observation.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    inputs : int, str or a sequence of them, optional
        Positions or column names; by default all.
    at : array-like of shape (d,), or a dict of some inputs' values, optional
        Where the other inputs are held; by default at their medians.
    level : float, default=0.95
        Of the bands.
    target : int, default=0
    axes : one Axes for each input, optional

    Returns
    -------
    ndarray of Axes, one for each input

    Examples
    --------
    >>> axes = krigo.plot.slices(krigo.Kriging().fit(X, y), at={1: 0.5})
    """
    check_scalar(level, "level", float, min_val=0, max_val=1, include_boundaries="neither")
    view = _View(model, target, at)
    inputs = [inputs] if isinstance(inputs, str | int) else inputs
    columns = range(len(view.names)) if inputs is None else [*map(view.position, inputs)]
    panels, shown = _axes(axes, len(columns), sharey=True), _thinned(len(view.y))
    for ax, column in zip(panels, columns, strict=True):
        grid = view.span(column, 200)
        for noisy, alpha, name in ((True, 0.15, "observation"), (False, 0.35, "function")):
            style = {"color": "C0", "alpha": alpha, "lw": 0, "label": f"{100 * level:g}%, {name}"}
            ax.fill_between(grid, *view.interval({column: grid}, level, noisy), **style)
        ax.plot(grid, view.predict({column: grid}, NOISY)[0], color="C0", label="mean")
        # With more inputs, the rows do not lie on the slice, so they only show the range.
        alpha = 0.8 if len(view.names) == 1 else 0.15
        ax.plot(view.X[shown, column], view.y[shown], ".k", ms=3, alpha=alpha, label="data")
        _label(ax, view.label(column), "response" if ax is panels[0] else "")
    panels[0].legend(fontsize="small")
    return panels


def surface(
    model: Any,
    inputs: Sequence[int | str] = (0, 1),
    *,
    at: Any = None,
    include_noise: bool = False,
    target: int = 0,
    axes: Any = None,
) -> NDArray[Any]:
    """Maps of the mean and the standard deviation over two inputs.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    inputs : pair of int or str, default=(0, 1)
        Positions or column names: across, and up.
    at : array-like of shape (d,), or a dict of some inputs' values, optional
        Where the other inputs are held; by default at their medians.
    include_noise : bool, default=False
        Whether the standard deviation is that of a new observation.
    target : int, default=0
    axes : two Axes, optional

    Returns
    -------
    ndarray of two Axes

    Examples
    --------
    >>> mean, std = krigo.plot.surface(krigo.Kriging().fit(X, y))
    """
    view = _View(model, target, at)
    if len(view.names) < 2 or len({*map(view.position, inputs)}) != 2 or len(inputs) != 2:
        raise ValueError("A surface needs two different inputs.")
    across, up = map(view.position, inputs)
    x, y = np.meshgrid(view.span(across, 120), view.span(up, 120))
    fields = view.predict({across: x, up: y}, NOISY if include_noise else LATENT)
    panels, shown = _axes(axes, 2, width=4.8), _thinned(len(view.y))
    for ax, field, title, colours in zip(
        panels, fields, ("mean", "standard deviation"), ("viridis", "magma"), strict=True
    ):
        ax.figure.colorbar(ax.contourf(x, y, field, levels=16, cmap=colours), ax=ax)
        ax.plot(view.X[shown, across], view.X[shown, up], ".w", ms=2, alpha=0.7)
        ax.set_title(title)
        _label(ax, view.label(across), view.label(up))
    return panels


def diagnostics(
    model: Any, groups: ArrayLike | None = None, *, target: int = 0, axes: Any = None
) -> NDArray[Any]:
    """Leave-out predictions against observations, their residuals, and a normal quantile plot.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    groups : array-like of shape (n,), optional
        As for `loo`.
    target : int, default=0
    axes : three Axes, optional

    Returns
    -------
    ndarray of three Axes

    Examples
    --------
    >>> axes = krigo.plot.diagnostics(krigo.Kriging().fit(X, y))
    """
    observed, result = _View(model, target).y, model.loo(groups)
    mean, residuals = (
        a.reshape(len(observed), -1)[:, target] for a in (result.mean, result.residuals)
    )
    panels, shown = _axes(axes, 3), _thinned(len(observed))
    agreement, scatter, quantiles = panels

    agreement.plot(mean[shown], observed[shown], ".", ms=4)
    agreement.axline((observed.mean(),) * 2, slope=1, color="k", lw=1)
    _label(agreement, "predicted when left out", "observed")

    scatter.plot(mean[shown], residuals[shown], ".", ms=4)
    scatter.axhspan(-1.96, 1.96, color="k", alpha=0.08, lw=0, label="95%")
    scatter.legend(fontsize="small")
    _label(scatter, "predicted when left out", "standardised residual")

    ordered = np.sort(residuals[~np.isnan(residuals)])
    quantiles.plot(norm.ppf((np.arange(len(ordered)) + 0.5) / len(ordered)), ordered, ".", ms=4)
    quantiles.axline((0, 0), slope=1, color="k", lw=1)
    _label(quantiles, "normal quantile", "standardised residual")
    return panels


def candidates(model: Kriging, *, target: int = 0, ax: Axes | None = None) -> Axes:
    """The leave-one-out score of each candidate kernel, with the weights of those in use.

    Parameters
    ----------
    model : a fitted Kriging
    target : int, default=0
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
    check_scalar(
        target,
        "target",
        (int, np.integer),
        min_val=0,
        max_val=model._predictive(model.__dict__).targets - 1,
    )
    choice = model._choices[target]
    panel: Axes = _axes(ax, 1, width=6 + 3 * bool(choice.calibration))[0]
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
    _label(panel, "leave-one-out MSE / variance (lower is better)")
    return panel
