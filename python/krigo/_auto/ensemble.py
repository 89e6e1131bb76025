"""The members that have weight, and what their left-out predictions show when taken together."""

from collections.abc import Sequence

import numpy as np

from krigo._auto.acceptance import CLEAR
from krigo._auto.candidates import Candidate, measures
from krigo._auto.choice import Calibration, Choice
from krigo._auto.fits import Fit
from krigo._auto.outliers import excused
from krigo._auto.structures import leader
from krigo._auto.tails import fitted_tails, ranks, widened_to_hold
from krigo._auto.targets import Target
from krigo._auto.validation import Trials, Validated
from krigo._base.typing import Floats, Indices
from krigo._process.leave_out import relative_error
from krigo._process.transformed import moments

_MISSING_ROWS = 6.0  # expected beyond a value; seeing none of so many makes it a limit


class Ensemble:
    """`members` and `weights` are in falling order of weight."""

    def __init__(
        self, members: Sequence[Validated], weights: Floats, trials: Trials, target: Target
    ) -> None:
        order = [k for k in np.argsort(-weights, kind="stable") if weights[k] > 0]
        self.members, self.weights = [members[k] for k in order], weights[order]
        self._trials, self._target = trials, target
        self._outliers = self._agreed_outliers()
        known = ~np.isnan([each.residuals for each in self.members]).any(axis=0)
        self._shares = trials.shares(self.members[0]) * known
        is_excused = np.isin(trials.rows, excused(self.members[0].fit, self._outliers))
        counts = trials.worth * self._shares * ~is_excused
        self.tails = fitted_tails(self.members, self.weights, trials, counts)

    def hold(self, residuals: Floats) -> None:
        """Widens the tails to hold these too, which are a lone member's before its widening."""
        own = residuals[None] / self.members[0].widening
        self.tails = widened_to_hold(self.tails, own, self.weights, np.ones(len(residuals)))

    def _agreed_outliers(self) -> Indices:
        """The rows that over half of the weight leaves out."""
        votes = np.zeros(len(self._target.rows))
        for member, weight in zip(self.members, self.weights, strict=True):
            votes[[*member.fit.hypothesis.outliers]] += weight
        return np.flatnonzero(votes > 0.5)

    def limits(self) -> tuple[float, float]:
        """Zero, or an extreme that rows tie at, if the members expect rows beyond and none is.

        Gross errors do not count.
        """
        target, found = self._target, [-np.inf, np.inf]
        y = target.given[np.delete(target.rows, self._outliers)]
        atoms = np.array([each.atoms for each in self.members])
        for i, (side, extreme) in enumerate([(-1, float(y.min())), (1, float(y.max()))]):
            is_tied = np.sum(y == extreme) > 2
            if is_tied or side * extreme <= 0:
                limit = extreme if is_tied else 0.0
                beyond = np.mean(side * atoms > side * target.response(np.array([limit])), axis=2)
                share = np.einsum("k,ki,i->", self.weights, beyond, self._shares)
                if len(y) * share > _MISSING_ROWS:
                    found[i] = limit
        return found[0], found[1]

    def _explained(self, fits: Sequence[Fit]) -> float:
        """NaN unless the evidence rules out chance: the best of many kernels finds patterns in
        noise that even leave-out confirms."""
        noise = [each.log_evidence for each in fits if not each.structure.family]
        shares = self._shares * ~np.isin(self._trials.rows, self._outliers)
        if any(way.of_sites for way in self._trials.ways):
            shares *= np.concatenate(
                [np.full(len(rows), way.of_sites) for way, rows in self._trials.folds]
            )
        if not shares.any() or (noise and self._best_evidence(fits) < max(noise) + CLEAR):
            return np.nan
        means = np.einsum("k,ki->i", self.weights, [each.means() for each in self.members])
        y, own = self._trials.y, shares > 0
        return max(1 - float(relative_error((y - means)[own], y[own], shares[own])), 0.0)

    def _best_evidence(self, fits: Sequence[Fit]) -> float:
        """On large data, only the one member has the same rows as noise alone."""
        member = self.members[0].fit
        return (member if member.evidence.layout else leader(fits)).log_evidence

    def choice(self, fits: Sequence[Fit], contenders: Sequence[Fit]) -> Choice:
        """Its candidates are the plain ones among `fits`, and the contenders."""
        target, trials = self._target, self._trials
        weights = {
            each.fit.name: float(w) for each, w in zip(self.members, self.weights, strict=True)
        }
        listed = {each.name: each for each in (*(f for f in fits if f.is_plain), *contenders)}
        found = ranks(np.array([each.residuals for each in self.members]), self.weights, self.tails)
        return Choice(
            name=self.members[0].fit.name,
            candidates={
                name: _candidate(each, target.rows, weights.get(name, 0.0))
                for name, each in listed.items()
            },
            is_exact=True,
            rows=len(target.data.y),
            copies=len(target.data.y) - len(target.rows),
            outliers=np.flatnonzero(np.isin(target.originals, target.rows[self._outliers])),
            calibration=Calibration.of(trials.ways, target.rows[trials.rows], found),
            explained=self._explained(fits),
        )


def _candidate(fit: Fit, rows: Indices, weight: float) -> Candidate:
    data = fit.evidence.data
    return Candidate(
        fit.model.kernel.source,
        fit.solved().log_likelihood * len(rows) / len(data.y),  # of a sample, as if of all
        jitter=fit.model.data.noise.jitter,
        weight=weight,
        **measures(
            data.y - moments(fit.transform, fit.mean, fit.std)[0],
            fit.residuals,
            data,
            rows[fit.evidence.numbers],
        ),
    )
