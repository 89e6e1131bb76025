"""Finding gross errors: rows that are likelier as such than as the others predict them."""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import binom

from krigo._auto.fits import Fit, fit
from krigo._base.typing import Floats, Indices
from krigo._process.exact import ExactProcess
from krigo._process.neighbors import metric
from krigo._search.posterior import Values

_MOST = 0.15  # of the rows
_ROUNDS = 5
_WILD = 100  # times the spread of the distinct values


def without_outliers(start: Fit, fresh: list[Values]) -> Fit | None:
    """Finds errors and fits without them, in turn: large ones hide the smaller.

    A fit to gross errors is a poor start for one without them, so the `fresh` ones go along.
    """
    found: Fit | None = start
    for _ in range(_ROUNDS):
        if found is None or (rows := suspects(found)) == found.hypothesis.outliers:
            break
        found = fit(
            found.hypothesis._replace(outliers=rows), found.evidence, [found.values, *fresh]
        )
    return found


def suspects(current: Fit) -> tuple[int, ...]:
    """Takes the worst row out, one at a time, since an error spoils its neighbours' predictions."""
    data, kept = current.evidence.data, current.mode.posterior.rows
    n, everyone = len(data.y), np.arange(len(data.y))
    component = current.component()
    mean, std = (each[0] for each in component.left_out(data.X, everyone[None]))
    z = current.transform.forward(data.y)
    as_errors = current.log_density_as_errors(everyone) - np.log(current.transform.slope(data.y))
    if current.evidence.is_tied:  # beside the ties, every other value would seem an error
        values, which = np.unique(data.y, return_inverse=True)
        distances = np.abs(values - np.median(values))
        as_errors[distances[which] < _WILD * np.median(distances)] = -np.inf
    errors, variances, out = z - mean, std**2, np.ones(n, dtype=bool)
    out[kept] = False

    def odds() -> Floats:
        # Errors still among the rows have inflated the variances, which a robust scale undoes.
        scale = np.clip(
            np.nanquantile(np.abs(errors / np.sqrt(variances))[~out], 0.8) / 1.28, 0.1, 1
        )
        spread = scale**2 * variances
        found: Floats = as_errors + 0.5 * (errors**2 / spread + np.log(2 * np.pi * spread))
        return np.nan_to_num(found, nan=-1)

    out &= odds() > 0
    remaining, precision = kept, None
    while out.sum() + 1 <= _MOST * n and (own := odds()[remaining]).max() > 0:
        if precision is None:
            assert isinstance(component.process, ExactProcess)
            precision = component.process.precision()
            alpha = errors[kept] / variances[kept]
        worst = int(np.where(own > 0, np.abs(errors / np.sqrt(variances))[remaining], 0).argmax())
        out[remaining[worst]] = True
        column, rest = (
            precision[worst] / precision[worst, worst],
            np.arange(len(remaining)) != worst,
        )
        alpha = (alpha - column * alpha[worst])[rest]
        precision = (precision - np.outer(column, precision[worst]))[np.ix_(rest, rest)]
        remaining = remaining[rest]
        variances[remaining] = 1 / np.abs(precision.diagonal())
        errors[remaining] = alpha * variances[remaining]
    rows = np.flatnonzero(out)
    return tuple(_scattered(current, rows, np.sign(errors[rows])).tolist())


def _scattered(current: Fit, rows: Indices, signs: Floats) -> Indices:
    """Errors fall independently. Suspects that keep each other's company are a feature instead."""
    X = current.evidence.data.X
    if len(rows) < 2:
        return rows
    scales = metric(current.model.kernel, X)
    points = X / np.clip(scales / scales.min(), 1, 4)
    near = KDTree(points).query(points[rows], 3)[1][:, 1:]
    side = np.zeros(len(X))
    side[rows] = signs
    accompanied = (side[near] == signs[:, None]).any(axis=1)
    chance = 2 * (np.array([np.sum(signs == sign) for sign in signs]) - 1).mean() / (len(X) - 1)
    # Company is mutual, so about half of the cases are independent.
    is_chance = (
        binom.sf(np.ceil(accompanied.sum() / 2) - 1, np.ceil(len(rows) / 2), min(chance, 1)) > 0.03
    )
    return rows if is_chance else rows[~accompanied]
