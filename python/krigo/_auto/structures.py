"""The search for structure: from the plain kernels, one step at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, call

import numpy as np

from krigo._auto.fits import Fit, fit
from krigo._auto.moves import RICH_INPUTS, Freedom, Move, fewer_inputs, moves, site_effects
from krigo._auto.outliers import without_outliers
from krigo._base.tasks import map_tasks
from krigo._base.typing import Indices
from krigo._process.exact import EXACT_SEARCH_ROWS
from krigo._search.posterior import Evidence, Hypothesis, Posterior, Values
from krigo._search.starts import Landscape
from krigo.kernels._structure import Key
from krigo.kernels._structured import FAMILY_NAMES

_SEARCH_ROWS = 500  # the most on which all steps are tried
_CARRIED = 4  # the hypotheses that go on from there to all rows
_ROUNDS = 6
_HOPELESS = 3.0  # a step that loses so much log evidence is not tried again
_TOLERABLE = 5.0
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

    def explore(self, evidence: Evidence) -> list[Fit]:
        """The plain fits, and the richer ones that earned their parts."""
        n = len(evidence.data.y)
        if n <= 1.2 * _SEARCH_ROWS:
            fits = self._search(evidence)
        else:
            rows = np.sort(np.random.default_rng(self.seed).permutation(n)[:_SEARCH_ROWS])
            sites = np.unique(evidence.sites[rows], return_inverse=True)[1]
            subset = evidence._replace(data=evidence.data.take(rows), sites=sites)
            fits = self._on_all_rows(self._search(subset), rows, evidence)
        if self.plain.structure.noisy:
            alone = replace(self.plain.structure, family=None, inputs=())
            nothing = fit(self.plain._replace(structure=alone), evidence, [{Key("noise"): 0.0}])
            fits += [nothing] if nothing else []
        return fits

    def _run(self, steps: Sequence[Move], label: str, rows: int) -> list[Fit | None]:
        return map_tasks(
            call,
            steps,
            side_by_side=rows <= EXACT_SEARCH_ROWS,
            label=label if self.verbose else None,
        )

    def _of_family(self, family: str, evidence: Evidence, starts: Sequence[Values]) -> Move:
        structure = replace(self.plain.structure, family=family)
        return partial(fit, self.plain._replace(structure=structure), evidence, starts)

    def _fresh_starts(self, evidence: Evidence, count: int) -> list[Values]:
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
        fresh, n = self._fresh_starts(evidence, self.starts), len(evidence.data.y)
        steps = [
            self._of_family(family, evidence, [*self.earlier, *fresh[:2], *fresh[2 + i :: 2]])
            for i, family in enumerate(("matern52", "gaussian"))
        ]
        first = sorted(
            filter(None, self._run(steps, "Starting", n)), key=_by_evidence, reverse=True
        )
        optima = [each.values for each in first] or fresh
        steps = [self._of_family(family, evidence, [*optima, fresh[0]]) for family in FAMILY_NAMES]
        fits = [*filter(None, self._run(steps, "Fitting kernels", n))]
        if not fits:
            raise np.linalg.LinAlgError("No kernel is positive definite on these inputs.")
        return fits

    def _search(self, evidence: Evidence) -> list[Fit]:
        """From all the inputs, and from a few of them if that is likelier.

        The first goes on all the same, since structure may show what the others do. Among very
        many it does not: those that get parts would be picked by chance, unseen by any leave-out.
        """
        plain = self._plain_fits(evidence)
        best, n = leader(plain), len(evidence.data.y)
        # Sites come first, or other parts would imitate them. Rows share values by chance too.
        sited = self._run([*site_effects(best, self.freedom.hints)], "Finding sites", n)
        sited = [
            each for each in sited if each and each.log_evidence > best.log_evidence + _HOPELESS
        ]
        start = [*plain, *filter(None, sited)]
        best = leader(start)
        sparse = sorted(
            filter(None, self._run([*fewer_inputs(best)], "Choosing inputs", n)), key=_by_evidence
        )
        sparse = [each for each in sparse[-2:] if each.log_evidence > best.log_evidence - _HOPELESS]
        if sparse and leader(sparse).log_evidence > best.log_evidence + _HOPELESS:
            sparse = self._stepwise(sparse, set())
            if len(best.structure.inputs) > RICH_INPUTS:
                return [*plain, *sparse]
        return [*self._stepwise(start, set() if sited else {"rougher", "smoother"}), *sparse]

    def _stepwise(self, start: Sequence[Fit], skipped: set[str]) -> list[Fit]:
        """`skipped` names the steps that the first round need not take."""
        found, visited = {each.hypothesis: each for each in start}, set()
        for _ in range(_ROUNDS):
            best = leader(found.values())
            if best.hypothesis in visited:
                break
            visited.add(best.hypothesis)
            steps = {name: step for name, step in moves(best, self.freedom) if name not in skipped}
            results = self._run([*steps.values()], "Adding structure", len(best.evidence.data.y))
            for name, each in zip(steps, results, strict=True):
                if each is None or each.log_evidence < best.log_evidence - _HOPELESS:
                    skipped.add(name)
                if each is not None and _earns_its_place(name, each, best):
                    found[each.hypothesis] = leader([found.get(each.hypothesis, each), each])
            skipped -= _ALWAYS
        return [*found.values()]

    def _on_all_rows(self, fits: Sequence[Fit], rows: Indices, evidence: Evidence) -> list[Fit]:
        """Fits of these `rows` can miss short-range structure, so plain ones start short too."""
        short, best = self._fresh_starts(evidence, 2)[1], leader(fits)
        steps = [
            partial(fit, each.hypothesis, evidence, [each.values, short])
            for each in fits
            if each.is_plain
        ]
        promising = sorted(fits, key=lambda each: (each is not best, each.quick_score))[:_CARRIED]
        for each in (each for each in promising if not each.is_plain):
            outliers = tuple(rows[[*each.hypothesis.outliers]].tolist())
            hypothesis = each.hypothesis._replace(outliers=outliers)
            if (
                hypothesis.transform != "log"
                or self.plain.transform == "log"
                or evidence.is_positive
            ):
                steps.append(partial(fit, hypothesis, evidence, [each.values]))
        whole = [*filter(None, self._run(steps, "Fitting all rows", len(evidence.data.y)))]
        if self.freedom.outliers:
            base = leader(whole)
            cleaned = without_outliers(base, [best.values])
            if (
                cleaned is not None
                and cleaned is not base
                and _earns_its_place("outliers", cleaned, base)
            ):
                whole.append(cleaned)
        return whole


def _earns_its_place(step: str, richer: Fit, base: Fit) -> bool:
    """It gains in evidence or in leave-out score, and loses little in the other.

    Neither is safe alone. Where responses tie, the evidence can grow without end; and many
    parameters bent to few rows flatter any leave-out. Laplace's method itself loses about a fifth
    for each parameter that a heavy-tailed prior holds.
    """
    evidence, score = richer.log_evidence - base.log_evidence, base.quick_score - richer.quick_score
    added, n = len(richer.values) - len(base.values), len(base.evidence.data.y)
    if step in ("all rows", "rougher"):  # the cautious ones
        return score > -_TOLERABLE - n / 50 or evidence < 0
    if step == "outliers" and evidence < _HOPELESS and not base.hypothesis.outliers:
        return False  # calling a row wrong takes clear evidence
    return (evidence > 0.3 and score > -_TOLERABLE - n / 50) or (
        score > 1 and evidence > -_TOLERABLE - added / 5
    )
