"""Good rows that look like gross errors: at a kink, in a skewed tail, or beside a step."""

import numpy as np
from scipy.spatial import KDTree

from krigo._auto.acceptance import CLEAR
from krigo._auto.company import scaled_points
from krigo._auto.fits import Fit
from krigo._base.typing import Indices

GROSS = 0.05  # of the response's std
_APART = 4.0  # times the largest miss of a clean row
_AROUND = 12  # neighbours
_SKEWED, _TAIL = 0.5, 0.1  # a skewness, and a share of the rows
_NEXT = 3.0  # mean excesses, within which an exponential tail has 95% of its rest


def upheld(current: Fit) -> tuple[int, ...]:
    """Those of its outliers that are gross, or stand apart from the misses of all other rows.

    A kink in noise-free data makes an unbroken tail of misses, each of many stds. Where a box
    has taken one such feature, another may stand apart.
    """
    if not (rows := np.array(current.hypothesis.outliers)).size:
        return ()
    z = current.transform.forward(current.evidence.data.y)
    misses, kept = np.abs(current.misses), current.mode.posterior.rows
    clean, gross = np.nanmax(misses[kept]), GROSS * np.std(z[kept])
    for miss in np.sort(misses[rows]):
        if miss < min(_APART * clean, gross):
            clean = max(clean, miss)
    least = gross if current.structure.boxes else min(clean, gross)
    rows = rows[misses[rows] > least]
    return tuple(rows[~np.isin(rows, _in_skewed_tail(current, rows))].tolist())


def _in_skewed_tail(current: Fit, rows: Indices) -> Indices:
    """Those that continue the long tail of the clean ones' residuals, if they have one.

    Without such rows the mean would be biased. The tail is taken to be exponential: after k
    excesses of sum s, another exceeds x by chance (1 + x / s)^-k. It ends where errors are clearly
    likelier: those that the prior expects there, and the further rows that lie there.
    """
    residuals, y = current.residuals, current.evidence.data.y
    clean = residuals[current.mode.posterior.rows]
    clean = clean[~np.isnan(clean)]
    scores = (clean - clean.mean()) / (clean.std() or 1.0)
    lean = float(np.mean(scores**2 * scores))  # SciPy's skew takes a millisecond
    if abs(lean) < max(_SKEWED, 2 * np.sqrt(6 / len(clean))):
        return np.empty(0, np.intp)
    start = np.quantile(clean * np.sign(lean), 1 - _TAIL)
    tail, excesses = (each * np.sign(lean) - start for each in (clean, residuals[rows]))
    order = np.argsort(excesses)
    order = order[excesses[order] > 0]
    x, before = excesses[order], np.arange(len(order))
    k, s = np.sum(tail >= 0) + before, tail[tail >= 0].sum() + x.cumsum() - x
    span, ranked = _NEXT * s / k, rows[order]
    span_of_y = span * current.std[ranked] / current.transform.slope(y[ranked])
    expected = len(y) * span_of_y * np.exp(current.log_density_as_errors(ranked))
    further = np.searchsorted(x, x + span, side="right") - before - 1
    is_reached = np.log(k / (expected + further)) - k * np.log1p(x / s) > -CLEAR
    return np.asarray(ranked[np.logical_and.accumulate(is_reached)])


def off_edges(current: Fit, outliers: tuple[int, ...]) -> tuple[int, ...]:
    """Those that lie beside no step. There some neighbours have the row's value, and either they
    are missed too, or their values jump, by more than a rough field explains. Such rows would
    mislead the hyperparameters, but they show where the step is."""
    rows, kept = np.array(outliers, np.intp), current.mode.posterior.rows
    if not outliers or len(kept) < _AROUND:
        return outliers
    data = current.evidence.data
    z, points = current.transform.forward(data.y), scaled_points(current.model.kernel, data.X)
    near = kept[KDTree(points[kept]).query(points[rows], _AROUND)[1]]
    misses = np.abs(current.misses)
    around = misses[near].max(axis=1)
    sharing = np.sum(np.abs(z[near] - z[rows, None]) < around[:, None], axis=1)
    jumps = np.diff(np.sort(z[near])).max(axis=1)
    is_blurred = (sharing > 0) & (misses[rows] < _APART * around)
    is_sharp = (sharing > 1) & (misses[rows] < 2 * jumps)
    is_step = np.maximum(around, jumps) > _APART * np.median(current.std[near], axis=1)
    return tuple(rows[~(is_step & (is_blurred | is_sharp))].tolist())
