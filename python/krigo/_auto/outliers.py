"""Finding gross errors: rows that are likelier as such than as the others predict them."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import binom, skew

from krigo._auto.acceptance import CLEAR
from krigo._auto.fits import ERROR_RATE, Fit, fit
from krigo._base.typing import Floats, Indices
from krigo._process.exact import ExactProcess
from krigo._process.layout import metric
from krigo._search.posterior import Values
from krigo.kernels._resolved import Resolved

_MOST = 0.15  # of the rows
_EXCUSED = 0.06  # of the rows; more outliers are a heavy tail
_ROUNDS = 5
GROSS = 0.05  # of the response's std
_APART = 4.0  # times the largest miss of a clean row
_AROUND = 12  # neighbours
_SKEWED, _TAIL = 0.5, 0.1  # a skewness, and a share of the rows
_NEXT = 3.0  # mean excesses, within which an exponential tail has 95% of its rest
_WILD = 100  # times the spread of the distinct values


def without_outliers(start: Fit, fresh: list[Values]) -> Fit | None:
    """A fit to gross errors is a poor start for one without them, so the `fresh` ones go along."""

    def without(each: Fit, rows: tuple[int, ...], starts: Sequence[Values] = fresh) -> Fit | None:
        return fit(each.hypothesis._replace(outliers=rows), each.evidence, [each.values, *starts])

    found = in_turns(start, without, _ROUNDS)
    rows = upheld(found)
    return found if rows == found.hypothesis.outliers else without(found, rows, ())


def in_turns(start: Fit, without: Callable[[Fit, tuple[int, ...]], Fit | None], most: int) -> Fit:
    """Finds errors and goes on without them, in turn: large ones hide the smaller.

    A loss in evidence ends it, or doubtful rows would go out and come back for ever.
    """
    found = start
    for _ in range(most):
        if (rows := suspects(found)) == found.hypothesis.outliers:
            break
        other = without(found, rows)
        if other is None or (found is not start and other.log_evidence < found.log_evidence):
            break
        found = other
    return found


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
    residuals = current.residuals
    return tuple(np.delete(rows, _in_skewed_tail(residuals[kept], residuals[rows])).tolist())


def _in_skewed_tail(clean: Floats, doubtful: Floats) -> Indices:
    """The doubtful residuals that continue the clean ones' long tail, if they have one.

    Without such rows the mean would be biased. The tail is taken to be exponential: after k
    excesses of sum s, another exceeds x by chance (1 + x / s)^-k. It ends where it explains under
    a twentieth of the next rows.
    """
    clean = clean[~np.isnan(clean)]
    lean = float(skew(clean)) if np.ptp(clean) > 0 else 0.0
    if abs(lean) < max(_SKEWED, 3 * np.sqrt(6 / len(clean))):
        return np.empty(0, np.intp)
    start = np.quantile(clean * np.sign(lean), 1 - _TAIL)
    tail, excesses = (each * np.sign(lean) - start for each in (clean, doubtful))
    order = np.argsort(excesses)
    order = order[excesses[order] > 0]
    x, before = excesses[order], np.arange(len(order))
    k, s = np.sum(tail >= 0) + before, tail[tail >= 0].sum() + x.cumsum() - x
    next_rows = np.searchsorted(x, x + _NEXT * s / k, side="right") - before
    is_reached = np.log(k / next_rows) - k * np.log1p(x / s) > -CLEAR
    return np.asarray(order[np.logical_and.accumulate(is_reached)])


def off_edges(current: Fit, outliers: tuple[int, ...]) -> tuple[int, ...]:
    """Those that lie beside no step. There some neighbours have the row's value, and either they
    are missed too, or their values jump, by more than a rough field explains. Such rows would
    mislead the hyperparameters, but they show where the step is."""
    rows, kept = np.array(outliers, np.intp), current.mode.posterior.rows
    if not outliers or len(kept) < _AROUND:
        return outliers
    data = current.evidence.data
    z, points = current.transform.forward(data.y), _points(current.model.kernel, data.X)
    near = kept[KDTree(points[kept]).query(points[rows], _AROUND)[1]]
    misses = np.abs(current.misses)
    around = misses[near].max(axis=1)
    sharing = np.sum(np.abs(z[near] - z[rows, None]) < around[:, None], axis=1)
    jumps = np.diff(np.sort(z[near])).max(axis=1)
    is_blurred = (sharing > 0) & (misses[rows] < _APART * around)
    is_sharp = (sharing > 1) & (misses[rows] < 2 * jumps)
    is_step = np.maximum(around, jumps) > _APART * np.median(current.std[near], axis=1)
    return tuple(rows[~(is_step & (is_blurred | is_sharp))].tolist())


def worst_first(current: Fit, rows: Indices) -> Indices:
    return np.asarray(rows[np.argsort(-np.abs(current.residuals[rows]), kind="stable")])


def excused(ranked: Indices, rows: int) -> Indices:
    """Those of the ranked outliers that a model of so many rows need not predict."""
    return ranked[: int(_EXCUSED * rows) + 1]


def confirmed(current: Fit) -> tuple[int, ...]:
    """Those upheld that still seem errors without each other. Neighbours can accuse each other."""
    out = _Judge(current).out
    return tuple(row for row in upheld(current) if out[row])


def suspects(current: Fit) -> tuple[int, ...]:
    judge = _Judge(current)
    rows, misses = np.flatnonzero(judge.out), np.abs(judge.errors)
    # Beside local detail, many misses no larger than its own are more such detail.
    is_alike = misses[rows] <= np.nanmax(misses[~judge.out])
    if current.structure.boxes and is_alike.sum() > ERROR_RATE * len(misses):
        rows = rows[~is_alike]
    return tuple(_scattered(current, rows, np.sign(judge.errors[rows])).tolist())


class _Judge:
    """`out` marks the suspects. An error spoils its neighbours' predictions, so the worst leads."""

    def __init__(self, current: Fit) -> None:
        data, self._kept = current.evidence.data, current.mode.posterior.rows
        everyone, transform = np.arange(len(data.y)), current.transform
        mean, std = current.mean, current.std
        if current.evidence.sites.max() + 1 < len(everyone):  # a replicate is judged by its fellows
            mean, std = (
                each[0] for each in current.component().left_out(data, everyone[None], nearby=True)
            )
        self._as_errors = current.log_density_as_errors(everyone) - np.log(transform.slope(data.y))
        if current.evidence.is_tied:  # beside the ties, every other value would seem an error
            values, which = np.unique(data.y, return_inverse=True)
            distances = np.abs(values - np.median(values))
            self._as_errors[distances[which] < _WILD * np.median(distances)] = -np.inf
        self.errors, self._variances = transform.forward(data.y) - mean, std**2
        self._rounding = current.rounding
        self.out, self._most = ~np.isin(everyone, self._kept), int(_MOST * len(everyone))
        self.out &= self._odds() > 0
        if layout := current.mode.posterior.layout:
            self._take_by_blocks(layout.blocks.labels)
        else:
            self._take_one_by_one(current)

    def _sizes(self) -> Floats:
        return np.asarray(np.abs(self.errors / np.sqrt(self._variances)))

    def _odds(self) -> Floats:
        # Errors still among the rows have inflated the variances, which a robust scale undoes.
        scale = np.clip(np.nanquantile(self._sizes()[~self.out], 0.8) / 1.28, 0.1, 1)
        spread = scale**2 * self._variances
        found: Floats = self._as_errors + 0.5 * (
            self.errors**2 / spread + np.log(2 * np.pi * spread)
        )
        return np.where(abs(self.errors) < self._rounding, -1, np.nan_to_num(found, nan=-1))

    def _take_one_by_one(self, current: Fit) -> None:
        remaining, precision = self._kept, None
        alpha = self.errors[remaining] / self._variances[remaining]
        while self.out.sum() < self._most and (odds := self._odds()[remaining]).max() > 0:
            if precision is None:
                process = current.component().process
                assert isinstance(process, ExactProcess)
                precision = process.precision()
            worst = int(np.where(odds > 0, self._sizes()[remaining], 0).argmax())
            self.out[remaining[worst]] = True
            column, rest = (
                precision[worst] / precision[worst, worst],
                np.arange(len(remaining)) != worst,
            )
            alpha = (alpha - column * alpha[worst])[rest]
            precision = (precision - np.outer(column, precision[worst]))[np.ix_(rest, rest)]
            remaining = remaining[rest]
            self._variances[remaining] = 1 / np.abs(precision.diagonal())
            self.errors[remaining] = alpha * self._variances[remaining]

    def _take_by_blocks(self, labels: Indices) -> None:
        """All that clearly stand out within their block. Among so many rows some lie far out by
        chance, so the prior share of errors gives way to the share that is found."""
        odds, sizes, kept, bar = self._odds(), self._sizes(), self._kept, 0.0
        for _ in range(_ROUNDS):
            bar = max(
                float(np.log(ERROR_RATE * len(odds) / (np.sum(odds > bar + CLEAR) + 0.05))), 0
            )
        worst = np.zeros(len(odds))
        np.fmax.at(worst, labels, sizes[kept])
        new = kept[(odds[kept] > bar + CLEAR) & (sizes[kept] > worst[labels] / 2)]
        self.out &= odds > bar + CLEAR
        self.out[
            new[np.argsort(-sizes[new], kind="stable")][: max(self._most - self.out.sum(), 0)]
        ] = True


def _points(kernel: Resolved, X: Floats) -> Floats:
    scales = metric(kernel, X)
    return np.asarray(X / np.clip(scales / scales.min(), 1, 4))


def company(kernel: Resolved, X: Floats, rows: Indices, count: int = 2) -> Indices:
    """The nearest other rows of each. Among replicates, a row need not come first itself."""
    points = _points(kernel, X)
    near: Indices = KDTree(points).query(points[rows], count + 1)[1]
    return np.where(near[:, 1:] == rows[:, None], near[:, :1], near[:, 1:])


def _scattered(current: Fit, rows: Indices, signs: Floats) -> Indices:
    """Errors fall independently. Suspects that keep each other's company are a feature instead."""
    X = current.evidence.data.X
    if len(rows) < 2:
        return rows
    side = np.zeros(len(X))
    side[rows] = signs
    accompanied = (side[company(current.model.kernel, X, rows)] == signs[:, None]).any(axis=1)
    chance = 2 * (np.array([np.sum(signs == sign) for sign in signs]) - 1).mean() / (len(X) - 1)
    # Company is mutual, so about half of the cases are independent.
    is_chance = (
        binom.sf(np.ceil(accompanied.sum() / 2) - 1, np.ceil(len(rows) / 2), min(chance, 1)) > 0.03
    )
    return rows if is_chance else rows[~accompanied]
