"""The automatic model on large data: one member, found on samples and conditioned on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import attrgetter

import numpy as np

from krigo._auto.false_alarms import off_edges, upheld
from krigo._auto.fits import Fit, atoms, crps, fit
from krigo._auto.gaps import Gaps
from krigo._auto.outliers import confirmed, in_turns
from krigo._auto.structures import Explorer, leader
from krigo._auto.suspects import suspects
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Indices
from krigo._model.data import Model
from krigo._model.jitter import with_least_jitter
from krigo._model.transform import transformed
from krigo._process.approximate import Approximation
from krigo._search import samples
from krigo._search.posterior import Evidence, Hypothesis, Posterior, Values

_CARRIED = 3  # of the finds on a small subset
_ROUNDS = 3


def _model(hypothesis: Hypothesis, evidence: Evidence, values: Values) -> Model:
    posterior = Posterior(hypothesis._replace(outliers=()), evidence)
    return posterior.model(posterior.prior.start(values))[0]


@dataclass(frozen=True)
class LargeSearch:
    explorer: Explorer
    whole: Evidence
    neighbors: int | None
    gaps: Gaps | None

    def explore(self) -> tuple[list[Fit], list[Fit]]:
        """The fits of a sample; and on all rows the best one, and then noise alone."""
        explorer, small = self.explorer, self.explorer.search(self.explorer.subset(self.whole))
        pilot = self._pilot(small)
        evidence = pilot.evidence
        plain = [each for each in small if each.is_plain]
        steps = [
            partial(fit, each.hypothesis, evidence, [pilot.values, each.values]) for each in plain
        ]
        plain = [*filter(None, explorer.run(steps, "Fitting a sample", evidence))] or [pilot]
        start = explorer.prepared(plain)
        # A find of the subset must not imitate its gross errors, nor sites that it could not show.
        has_errors, sites = bool(leader(small).hypothesis.outliers), leader(start).structure.sites
        rich = [
            each
            for each in small
            if not each.is_plain
            and each.structure.sites == sites
            and (each.hypothesis.outliers or not has_errors)
        ]
        rich.sort(key=attrgetter("log_evidence"))
        steps = [partial(self._carried, each, pilot) for each in rich[-_CARRIED:]]
        start += filter(None, explorer.run(steps, "Trying the finds", evidence, np.inf))
        if self.gaps:
            gaps = self.gaps.without(self._errors_among(self.gaps.all_rows, leader(plain)))
            explorer = replace(explorer, gap_losses=cache(partial(self._gap_losses, gaps)))
        # The roughest kernel is the most cautious across a gap.
        ranked = sorted(start, key=attrgetter("log_evidence"), reverse=True)
        first = next(each for each in ranked if explorer.holds_in_gaps(each, start[0]))
        # A plain start has already met the other families.
        fits = explorer.stepwise([first], {"rougher", "smoother"} if first.is_plain else set())
        return [*plain, *fits], self._on_all_rows(leader(fits))

    def _in_gaps(self, gaps: Gaps, each: Fit) -> Floats:
        """The means and stds of z, with the transform as on the sample."""
        model = each.model._replace(data=transformed(self.whole.data, each.transform))
        return with_least_jitter(gaps.predictions, model)

    def _errors_among(self, rows: Indices, plain: Fit) -> Indices:
        if not self.explorer.freedom.outliers:
            return rows[:0]
        layout = Approximation().layout(plain.model.kernel, self.whole.data.take(rows))
        return rows[[*suspects(_at(plain, self.whole.take(rows, layout)))]]

    def gap_residuals(self, gaps: Gaps, final: Fit) -> Floats:
        gaps = gaps.without(np.array(final.hypothesis.outliers, np.intp))
        hidden = transformed(self.whole.data.take(gaps.rows), final.transform)
        mean, std = self._in_gaps(gaps, final)
        return np.asarray((hidden.y - mean) / np.sqrt(std**2 + hidden.noise.known + 1e-300))

    def _gap_losses(self, gaps: Gaps, each: Fit) -> Floats:
        """The CRPS of each trial."""
        losses = crps(
            atoms(each.transform, *self._in_gaps(gaps, each)), self.whole.data.y[gaps.rows]
        )
        return np.array([*map(np.sum, gaps.by_trial(losses))]) + 1e-300

    def _on(self, model: Model, effort: samples.Effort) -> Evidence:
        return self.whole.take(*samples.sample(model, effort))

    def _pilot(self, small: Sequence[Fit]) -> Fit:
        """A plain fit whose length scales agree with those that chose its sample.

        A small subset can miss fine structure altogether, so short starts go along.
        """
        best, effort = (
            leader(each for each in small if each.is_plain),
            samples.comparing(self.neighbors),
        )
        hypothesis = best.hypothesis._replace(structure=replace(best.structure, family="matern32"))
        short = self.explorer.fresh_starts(self.whole, 2)[1]
        middle = {key: (value + best.values.get(key, value)) / 2 for key, value in short.items()}
        first = self.whole.take(
            samples.even_blocks(
                self.whole.data.X, effort.rows(effort.method.rank), effort.method.size
            )
        )

        def from_start(values: Values) -> Fit | None:
            own = _model(hypothesis, first, values)
            return fit(
                hypothesis,
                first._replace(layout=effort.method.layout(own.kernel, own.data)),
                [values],
            )

        found = [*filter(None, map_tasks(from_start, [best.values, middle, short]))]
        if not found:
            raise np.linalg.LinAlgError("No kernel is positive definite on these inputs.")
        pilot = leader(found)
        for _ in range(_ROUNDS):
            model = _model(hypothesis, self.whole, pilot.values)
            pilot = fit(hypothesis, self._on(model, effort), [pilot.values]) or pilot
            if samples.has_same_shape(model, model._replace(kernel=pilot.model.kernel)):
                break
        return pilot

    def _carried(self, small: Fit, pilot: Fit) -> Fit | None:
        hypothesis = small.hypothesis_for(pilot.evidence)._replace(outliers=())
        return fit(hypothesis, pilot.evidence, [small.values])

    def _on_all_rows(self, best: Fit) -> list[Fit]:
        """Gross errors are sought among all the rows, before the last climb can fit them."""
        model = _model(best.hypothesis, self.whole, best.values)
        everyone = self.whole._replace(layout=Approximation().layout(model.kernel, model.data))
        if self.explorer.freedom.outliers:
            best = in_turns(_at(best, everyone), _without, _ROUNDS)
            best = _at(best, everyone, confirmed(best))
        evidence = self._on(model, samples.refining(self.neighbors))
        refined = fit(best.hypothesis_for(evidence), evidence, [best.values]) or best
        judged = _at(refined, everyone, best.hypothesis_for(everyone).outliers)
        final = _at(refined, everyone, off_edges(judged, upheld(judged)), is_final=True)
        final.log_evidence = refined.log_evidence
        return [final, *self.explorer.noise_alone(evidence)]


def _at(
    each: Fit, evidence: Evidence, outliers: tuple[int, ...] | None = None, is_final: bool = False
) -> Fit:
    """With the same hyperparameters, on other rows."""
    hypothesis = each.hypothesis_for(evidence)
    posterior = Posterior(
        hypothesis if outliers is None else hypothesis._replace(outliers=outliers),
        evidence,
        each.values,
    )
    return Fit(
        replace(each.mode, posterior=posterior, theta=posterior.prior.start(each.values)), is_final
    )


def _without(each: Fit, outliers: tuple[int, ...]) -> Fit:
    """At the same hyperparameters, where the likelihood stands for the evidence."""
    found = _at(each, each.evidence, outliers)
    found.mode = replace(found.mode, log_evidence=found.solved().log_likelihood)
    return found
