"""The search for structure: from the plain kernels, one step at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from krigo._auto.acceptance import (
    CLEAR,
    earns_its_place,
    is_hopeless,
    is_no_worse,
    leaves_nothing_to_find,
)
from krigo._auto.fits import Fit, fit
from krigo._auto.moves import (
    RICH_INPUTS,
    Freedom,
    Move,
    fewer_inputs,
    moves,
    site_effects,
    with_trend,
)
from krigo._auto.outliers import without_outliers
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats
from krigo._process.approximate import Approximation
from krigo._process.exact import EXACT_SEARCH_ROWS
from krigo._search.posterior import Evidence, Hypothesis, Posterior, Values
from krigo._search.starts import Landscape
from krigo.kernels._structure import Key
from krigo.kernels._structured import FAMILY_NAMES

_SEARCH_ROWS = 500  # the most on which all steps are tried
_CARRIED = 4  # the hypotheses that go on from there to all rows
_ROUNDS = 6
_ALWAYS = {"outliers", "rougher", "smoother"}  # since what they find depends on all else
_by_evidence = attrgetter("log_evidence")


def leader(fits: Iterable[Fit]) -> Fit:
    return max(fits, key=_by_evidence)


@dataclass(frozen=True)
class Explorer:
    plain: Hypothesis
    freedom: Freedom
    starts: int
    earlier: Sequence[Values]  # further starts of the plain kernels
    seed: int
    verbose: bool
    gap_losses: Callable[[Fit], Floats] | None = None

    def explore(self, evidence: Evidence) -> list[Fit]:
        """The plain fits, and the richer ones that earned their parts."""
        fits = self.search(subset := self.subset(evidence))
        if subset is not evidence:
            fits = self._on_all_rows(fits, evidence)
        return fits + self.noise_alone(evidence)

    def subset(self, evidence: Evidence) -> Evidence:
        if (n := len(evidence.data.y)) <= 1.2 * _SEARCH_ROWS:
            return evidence
        return evidence.take(
            np.sort(np.random.default_rng(self.seed).permutation(n)[:_SEARCH_ROWS])
        )

    def noise_alone(self, evidence: Evidence) -> list[Fit]:
        if not self.plain.structure.noisy:
            return []
        alone = replace(self.plain.structure, family=None, inputs=())
        if layout := evidence.layout:  # noise has no correlation to lose at a border
            evidence = evidence._replace(layout=layout._replace(crossing=None))
        return [
            *filter(
                None, [fit(self.plain._replace(structure=alone), evidence, [{Key("noise"): 0.0}])]
            )
        ]

    def run(
        self, steps: Sequence[Move], label: str, evidence: Evidence, wanted: float = -np.inf
    ) -> list[Fit | None]:
        """Fits of the `wanted` log evidence or more are solved too, while they run side by side."""

        def take(step: Move) -> Fit | None:
            if (found := step()) and found.log_evidence >= wanted:
                found.solved()
            return found

        return map_tasks(
            take,
            steps,
            side_by_side=evidence.layout is not None or len(evidence.data.y) <= EXACT_SEARCH_ROWS,
            label=label if self.verbose else None,
        )

    def _of_family(self, family: str, evidence: Evidence, starts: Sequence[Values]) -> Move:
        structure = replace(self.plain.structure, family=family)
        return partial(fit, self.plain._replace(structure=structure), evidence, starts)

    def fresh_starts(self, evidence: Evidence, count: int) -> list[Values]:
        """The first is typical of the data, and the second near the spacing of the rows."""
        posterior = Posterior(self.plain, evidence)
        model, rng = posterior.model(posterior.prior.typical)[0], np.random.default_rng(self.seed)
        thetas = Landscape(model).starts(count, len(model.data.y), rng, trust_own=False)
        roles = ("variance", "scale", "noise")
        keys = self.plain.structure.keys
        return [
            {k: v for k, v in zip(keys, theta, strict=True) if k.role in roles} for theta in thetas
        ]

    def _plain_fits(self, evidence: Evidence) -> list[Fit]:
        """Each family's. Two of them share the starts, and all go on from the optima of those."""
        fresh = self.fresh_starts(evidence, self.starts)
        steps = [
            self._of_family(family, evidence, [*self.earlier, *fresh[:2], *fresh[2 + i :: 2]])
            for i, family in enumerate(("matern52", "gaussian"))
        ]
        first = sorted(
            filter(None, self.run(steps, "Starting", evidence, np.inf)),
            key=_by_evidence,
            reverse=True,
        )
        optima = [each.values for each in first] or fresh
        steps = [self._of_family(family, evidence, [*optima, fresh[0]]) for family in FAMILY_NAMES]
        fits = [*filter(None, self.run(steps, "Fitting kernels", evidence))]
        if not fits:
            raise np.linalg.LinAlgError("No kernel is positive definite on these inputs.")
        return fits

    def search(self, evidence: Evidence) -> list[Fit]:
        """From all the inputs, and from a few of them if that is likelier.

        The first goes on all the same, since structure may show what the others do. Among very
        many it does not: those that get parts would be picked by chance, unseen by any leave-out.
        """
        plain = self._plain_fits(evidence)
        start = self.prepared(plain)
        best = leader(start)
        sparse = sorted(
            filter(None, self.run([*fewer_inputs(best)], "Choosing inputs", evidence, np.inf)),
            key=_by_evidence,
        )
        sparse = [each for each in sparse[-2:] if each.log_evidence > best.log_evidence - CLEAR]
        if sparse and leader(sparse).log_evidence > best.log_evidence + CLEAR:
            sparse = self.stepwise(sparse, set())
            if len(best.structure.inputs) > RICH_INPUTS:
                return [*plain, *sparse]
        found = self.stepwise(start, set() if best.structure.sites else {"rougher", "smoother"})
        return [*(each for each in plain if each not in start), *found, *sparse]

    def holds_in_gaps(self, richer: Fit, base: Fit) -> bool:
        """The evidence is nearly all from close pairs of rows, and may be bought at a distance."""
        return not self.gap_losses or is_no_worse(self.gap_losses(richer), self.gap_losses(base))

    def admitted(self, fits: Sequence[Fit]) -> list[Fit]:
        return [each for each in fits if self.freedom.hints.admits(each.structure)] or [*fits]

    def prepared(self, fits: Sequence[Fit]) -> list[Fit]:
        """Plain fits with the parts that come first: the trend of a series, and then sites, which
        other parts would imitate. Those need clear evidence, as rows share values by chance too."""
        if (hints := self.freedom.hints).is_series:
            steps = [with_trend(each, hints.time) for each in fits]
            fits = [*filter(None, self.run(steps, "Adding a trend", fits[0].evidence))] or fits
        best = leader(fits)
        steps = [*site_effects(best, self.freedom.hints)]
        sited = filter(None, self.run(steps, "Finding sites", best.evidence, np.inf))
        return [
            *fits,
            *(each for each in sited if each.log_evidence > best.log_evidence + CLEAR),
        ]

    def stepwise(self, start: Sequence[Fit], skipped: set[str]) -> list[Fit]:
        """`skipped` names the steps that the first round need not take."""
        found, visited = {each.hypothesis: each for each in start}, set()
        refused: set[str] = set()
        for _ in range(_ROUNDS):
            best = leader(found.values())
            if best.hypothesis in visited or leaves_nothing_to_find(best):
                break
            visited.add(best.hypothesis)
            steps = {name: step for name, step in moves(best, self.freedom) if name not in skipped}
            results = self.run(
                [*steps.values()], "Adding structure", best.evidence, best.log_evidence
            )
            earned = {}
            for name, each in zip(steps, results, strict=True):
                if each is None or is_hopeless(each, best):
                    skipped.add(name)
                if each is not None and earns_its_place(name, each, best):
                    earned[name] = each
            # Large data keep one member, so the trials end with the first that stands.
            for name in sorted(earned, key=lambda name: -earned[name].log_evidence):
                if self.holds_in_gaps(earned[name], best):
                    break
                refused.add(name)
            for each in (each for name, each in earned.items() if name not in refused):
                found[each.hypothesis] = leader([found.get(each.hypothesis, each), each])
            skipped = skipped - _ALWAYS | refused
        return [*found.values()]

    def _beyond_the_subset(self, best: Fit, evidence: Evidence) -> Fit | None:
        """The search goes on with all the rows, under the approximation for large data. Any find
        is then fitted exactly."""
        rough = evidence._replace(layout=Approximation().layout(best.model.kernel, evidence.data))
        if (start := fit(best.hypothesis_for(rough), rough, [best.values])) is None:
            return None
        found = leader(self.stepwise([start], {"rougher", "smoother"}))
        return None if found is start else fit(found.hypothesis, evidence, [found.values])

    def _on_all_rows(self, fits: Sequence[Fit], evidence: Evidence) -> list[Fit]:
        """Fits of a subset can miss short-range structure, so plain ones start short too."""
        short, best = self.fresh_starts(evidence, 2)[1], leader(self.admitted(fits))
        steps = [
            partial(fit, each.hypothesis, evidence, [each.values, short])
            for each in fits
            if each.is_plain
        ]
        promising = sorted(
            self.admitted(fits), key=lambda each: (each is not best, each.quick_score)
        )[:_CARRIED]
        for each in (each for each in promising if not each.is_plain):
            starts = [each.values, *[{**each.values, **short}] * self.freedom.hints.is_series]
            steps.append(partial(fit, each.hypothesis_for(evidence), evidence, starts))
        steps.append(partial(replace(self, verbose=False)._beyond_the_subset, best, evidence))
        whole = [*filter(None, self.run(steps, "Fitting all rows", evidence))]
        if self.freedom.outliers:
            base = leader(self.admitted(whole))
            cleaned = without_outliers(base, [best.values])
            if (
                cleaned is not None
                and cleaned is not base
                and earns_its_place("outliers", cleaned, base)
            ):
                whole.append(cleaned)
        return whole
