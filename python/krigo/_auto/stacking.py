"""The weights of the members: those whose mixture has the least leave-out CRPS, held towards even.

With a_k the mean distance of member k's draws from y, and B_kl that between two members' draws, a
mixture's CRPS is w'a - w'Bw / 2.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from krigo import _core
from krigo._auto.fits import Fit, crps
from krigo._auto.outliers import excused
from krigo._auto.structures import leader
from krigo._auto.validation import BIAS_CHARGE, Trials, Validated
from krigo._base.typing import Floats, Indices

_TEMPERATURE = 3.0  # in rows' worth of score: differences below it may be chance
_CHARGE = 0.7  # rows' worth for each parameter, since the search chose the structure on all rows
_NEGLIGIBLE = 0.02
_BEYOND_DOUBT = 10.0  # stds
_TRIED = 12
_FEE = 10.0
_FOR_SPEED = 1.1  # times the score: the most that quicker means may cost
_EVIDENCE, _SHORTFALL = 0.3, 25.0


def _charges(fits: Sequence[Fit], rows: float) -> Floats:
    """For what leave-out cannot see: the search chose each structure on all the rows.

    A member pays for its parameters, and for its shortfall in evidence. A simple one pays only so
    much of that, so that it can stand in where the likeliest model is wrong. A row that it calls an
    error counts against its simplicity, or it would cut off a skewed tail and miss the mean.
    """
    best = leader(fits)
    shortfalls = np.array([best.log_evidence - each.log_evidence for each in fits])
    sizes = np.array([each.mode.parameters + len(each.hypothesis.outliers) for each in fits])
    is_simpler = sizes <= sizes[fits.index(best)]
    of_size = _CHARGE * rows * np.expm1([each.parameters_per_row for each in fits]) / _TEMPERATURE
    return np.asarray(
        of_size + _EVIDENCE * np.minimum(shortfalls, np.where(is_simpler, _SHORTFALL, np.inf))
    )


def _plainly_wrong(members: Sequence[Validated], trials: Trials) -> Indices:
    """The trials of the likeliest member's worst errors. Their score would reward a member that
    keeps them, for its wide spread, and its spoilt mean would come along."""
    best = max(members, key=lambda each: each.fit.log_evidence)
    rows = np.array(best.fit.hypothesis.outliers, np.intp)
    is_error = np.isin(trials.rows, excused(best.fit, rows))
    return np.flatnonzero(is_error & (np.abs(best.residuals) > _BEYOND_DOUBT))


class Stack:
    def __init__(self, members: Sequence[Validated], trials: Trials) -> None:
        atoms = np.array([each.atoms for each in members])
        shares = trials.shares(members[0]) * ~np.isnan(atoms[..., 0]).any(axis=0)
        shares[_plainly_wrong(members, trials)] = 0
        atoms, observed = np.nan_to_num(atoms), np.broadcast_to(trials.y[:, None], atoms[:1].shape)
        distances = _core.mean_distances(np.concatenate([atoms, observed]), shares)
        to_y, between = distances[-1, :-1], distances[:-1, :-1]
        self._scores = to_y - between.diagonal() / 2
        # The worst rows, which may be gross errors that no member predicts, set no scale.
        losses = crps(atoms[self._scores.argmin()], trials.y)
        per_row = np.sum(shares * np.minimum(losses, np.quantile(losses, 0.95))) / trials.worth
        unit = _TEMPERATURE * per_row + 1e-200
        self._linear = (to_y - to_y.min()) / unit + _charges(
            [each.fit for each in members], trials.worth
        )
        biases = np.concatenate([*map(trials.biases, members)])
        self._quadratic = between / unit - 2 * BIAS_CHARGE * np.outer(biases, biases)

    def _loss(self, kept: Indices, w: Floats) -> float:
        pull = self._quadratic[kept][:, kept] @ w
        return float(w @ (self._linear[kept] - pull / 2 + np.log(w)))

    def _solve(self, kept: Indices) -> Floats:
        """Newton's method on the simplex, with steps taken in the logarithms."""
        a, B = self._linear[kept], self._quadratic[np.ix_(kept, kept)]
        w = np.maximum(softmax(B.diagonal() / 2 - a), 1e-12)
        loss = self._loss(kept, w)
        for _ in range(50):
            root, pull = np.sqrt(w), B @ w
            curvature = (
                np.eye(len(w)) + root[:, None] * (np.add.outer(pull, pull) - B - w @ pull) * root
            )
            free, along = np.linalg.solve(
                curvature, np.column_stack([root * (a - pull + np.log(w)), root])
            ).T
            step = np.minimum((along * (root @ free) / (root @ along) - free) / root, 5)
            for length in 0.5 ** np.arange(20):
                trial = w * np.exp(length * (step - step.max()))
                trial = np.maximum(trial / trial.sum(), 1e-12)
                if (gain := loss - self._loss(kept, trial)) >= 0:
                    break
            if not gain > 1e-6:
                break
            w, loss = trial, loss - gain
        return np.asarray(w)

    def _without_negligible(self, kept: Indices) -> tuple[Indices, Floats]:
        while (w := self._solve(kept)).min() < _NEGLIGIBLE:
            kept = kept[w >= _NEGLIGIBLE]
        return kept, w

    def _affordable(
        self, kept: Indices, costs: Floats, budget: float, fee: Callable[[Floats], Floats]
    ) -> list[Indices]:
        """The most promising sets within the budget, or of one member, at even weights."""
        sets = (np.arange(1, 2 ** len(kept))[:, None] >> np.arange(len(kept))) & 1
        sizes = sets.sum(axis=1)
        totals = np.einsum("sk,kc->sc", sets, costs[kept])
        within = (totals[:, 0] <= budget) | (sizes == 1)
        w = (sets / sizes[:, None])[within]
        pairs = np.einsum("sk,kl,sl->s", w, self._quadratic[np.ix_(kept, kept)], w)
        losses = (
            np.einsum("sk,k->s", w, self._linear[kept])
            - pairs / 2
            + np.log(w.max(axis=1))
            + fee(totals[within, 1])
        )
        return [kept[each > 0] for each in w[np.argsort(losses, kind="stable")[:_TRIED]]]

    def weights(self, costs: Floats, budget: float) -> Floats:
        """Of the best mixture that is cheap enough. `costs` are those with a std, and without.

        The first must stay within the budget. The second may exceed it, for a clear gain.
        """

        def fee(cost_of_mean: Floats) -> Floats:
            return np.asarray(_FEE * np.log(np.maximum(cost_of_mean / budget, 1)))

        serious = np.flatnonzero(self._scores <= 1e3 * self._scores.min())
        kept, w = self._without_negligible(serious)
        if costs[kept].sum(axis=0).max() > budget:
            sets = self._affordable(serious, costs, budget, fee)
            options = [*map(self._without_negligible, sets)]
            best, weights = min(options, key=lambda option: self._loss(*option))
            worst = _FOR_SPEED * (weights @ self._scores[best])
            kept, w = min(
                (each for each in options if not each[1] @ self._scores[each[0]] > worst),
                key=lambda option: self._loss(*option) + fee(costs[option[0], 1].sum()),
            )
        result = np.zeros(len(costs))
        result[kept] = w / w.sum()
        return result
