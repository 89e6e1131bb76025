"""Semivariances of pairs of training rows: as observed, and as the model expects them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from sklearn.preprocessing import PolynomialFeatures

from krigo._analysis.view import View
from krigo._auto.attributes import leading
from krigo._auto.hints import map_axes
from krigo._base.typing import Floats, Indices
from krigo._model.trend import Trend
from krigo._process.mixture import Mixture

_MOST_ROWS, _FEWEST_PAIRS = 2000, 10


class Variogram(NamedTuple):
    """Each is (directions, bins), and NaN where a bin has too few pairs."""

    distances: Floats
    observed: Floats
    fitted: Floats
    is_transformed: bool


def coordinates(view: View, inputs: Sequence[int | str] | None) -> list[int]:
    columns, everyone = view.columns, range(len(view.names))
    if inputs is not None:
        axes = [*map(view.position, inputs)]
    elif of_map := map_axes(view.X, columns):
        axes = [*of_map]
    else:
        axes = [j for j in everyone if j not in {*columns.levels, *columns.clocks}][:2] or [
            *columns.clocks
        ][:1]
    if len(axes) not in (1, 2) or len({*axes} - {*columns.levels}) != len(axes):
        raise ValueError("A variogram needs one or two different inputs that are no categories.")
    return axes


def _trend_basis(X: Floats, trend: Trend | None) -> Floats:
    """An orthonormal basis of the trend's terms beyond the constant, (rows, terms)."""
    if trend is None or trend.degree < 1:
        return np.zeros((len(X), 0))
    terms = PolynomialFeatures(trend.degree).fit_transform((X - trend.centre) / trend.scale)
    return np.asarray(orth(terms - terms.mean(axis=0)))


def _offsets(view: View, X: Floats, axes: list[int], first: Indices, second: Indices) -> Floats:
    """(2, pairs). On the globe: east and north in degrees of arc, along the great circle."""
    globe = view.columns.globe
    if globe is None or axes != [globe.lon, globe.lat]:
        steps = (X[second][:, axes] - X[first][:, axes]).T
        return steps if len(axes) == 2 else np.vstack([steps, 0 * steps])
    lon, lat = np.radians(X[:, axes]).T
    a, b, turn = lat[first], lat[second], lon[second] - lon[first]
    east, north = (
        np.cos(b) * np.sin(turn),
        np.cos(a) * np.sin(b) - np.sin(a) * np.cos(b) * np.cos(turn),
    )
    up, size = np.sin(a) * np.sin(b) + np.cos(a) * np.cos(b) * np.cos(turn), np.hypot(east, north)
    return np.asarray(np.array([east, north]) * np.degrees(np.arctan2(size, up)) / (size + 1e-300))


def variogram(view: View, axes: list[int], directions: int, bins: int) -> Variogram:
    """Of the leading member. Both sides average over the same pairs, so any kernel compares."""
    parts = view.model.by_target()
    fitted = parts[view.target if len(parts) > 1 else 0]
    kernel, data, inputs, response = leading(fitted).model
    rows = np.sort(np.random.default_rng(0).permutation(len(data.X))[:_MOST_ROWS])
    is_transformed = isinstance(fitted, Mixture) and fitted.components[0].transform.rate != 0
    if isinstance(fitted, Mixture) and not is_transformed:
        response = fitted.response
    column = view.target if len(parts) == 1 else 0
    data, scale = data.take(rows), np.broadcast_to(response.scale, view.model.targets)[column]
    y, K = (
        data.y.reshape(len(rows), -1)[:, column],
        kernel.matrix(data.X) + np.diag(data.noise.known),
    )
    basis = _trend_basis(data.X, data.trend)
    y, K = y - basis @ (basis.T @ y), K - basis @ (basis.T @ K)
    K -= K @ basis @ basis.T

    X = inputs.physical(data.X)
    first, second = np.triu_indices(len(rows), 1)
    east, north = _offsets(
        view, view.columns.globe.restore(X) if view.columns.globe else X, axes, first, second
    )
    distances = np.hypot(east, north)
    reach = distances.max(initial=0) / 2.5 or 1.0  # farther pairs come from the edges alone
    sector = np.rint(np.arctan2(north, east) / np.pi * directions).astype(np.intp) % directions
    near = (distances > 0) & (distances < reach)
    cell, first, second = (
        (sector * bins + (distances / reach * bins).astype(np.intp))[near],
        first[near],
        second[near],
    )
    counts = np.bincount(cell, minlength=directions * bins)

    def average(values: Floats) -> Floats:
        sums = np.bincount(cell, values, len(counts))
        means: Floats = sums / np.where(counts >= _FEWEST_PAIRS, counts, np.nan)
        return means.reshape(directions, bins)

    expected = (K[first, first] + K[second, second]) / 2 - K[first, second]
    observed = (y[first] - y[second]) ** 2 / 2
    return Variogram(
        average(distances[near]),
        scale**2 * average(observed),
        scale**2 * average(expected),
        is_transformed,
    )
