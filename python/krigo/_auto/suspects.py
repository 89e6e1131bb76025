"""The rows that are likelier as gross errors than as the others predict them."""

import numpy as np
from scipy.stats import binom

from krigo._auto.acceptance import CLEAR
from krigo._auto.company import company
from krigo._auto.fits import ERROR_RATE, Fit
from krigo._base.typing import Floats, Indices
from krigo._process.exact import ExactProcess

_MOST = 0.15  # of the rows
_ROUNDS = 5
_WILD = 100  # times the spread of the distinct values


def suspects(current: Fit) -> tuple[int, ...]:
    judge = Judge(current)
    rows, misses = np.flatnonzero(judge.out), np.abs(judge.errors)
    # Beside local detail, many misses no larger than its own are more such detail.
    is_alike = misses[rows] <= np.nanmax(misses[~judge.out])
    if current.structure.boxes and is_alike.sum() > ERROR_RATE * len(misses):
        rows = rows[~is_alike]
    return tuple(_scattered(current, rows, np.sign(judge.errors[rows])).tolist())


class Judge:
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
        if self.out.any():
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
