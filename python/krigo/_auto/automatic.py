"""The automatic model of one target: find structures, weigh them, and mix them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from krigo._auto.budget import COST_LIMIT, costs
from krigo._auto.choice import Choice
from krigo._auto.ensemble import Ensemble
from krigo._auto.fits import Fit
from krigo._auto.gaps import SMALL_BOX, Gaps
from krigo._auto.hints import Hints
from krigo._auto.large import LargeSearch
from krigo._auto.method_choice import suitable
from krigo._auto.moves import Freedom
from krigo._auto.settings import Settings
from krigo._auto.stacking import Stack
from krigo._auto.structures import Explorer, leader
from krigo._auto.tails import widened_to_hold_its_rows
from krigo._auto.targets import Target
from krigo._auto.validation import Trials, Validated
from krigo._base.memory import fits_in_memory
from krigo._base.tasks import map_tasks
from krigo._model.jitter import with_least_jitter
from krigo._model.units import InputMap, ResponseMap
from krigo._model.ways import ways_to_leave_out
from krigo._process.component import Component
from krigo._process.exact import EXACT, EXACT_SEARCH_ROWS
from krigo._process.mixture import Mixture
from krigo._process.process import Process
from krigo._search.posterior import Evidence, Hypothesis, Values
from krigo.kernels._structure import bare_structure, varying_noise
from krigo.kernels._structured import FAMILY_NAMES, StructuredKernel

_SHORTLIST = 8
_MOST_COMPONENTS = 24
_ALIKE = 0.1  # in the logarithm of a std
_UNCERTAIN = 0.05  # parameters for each row, above which the hyperparameters are averaged over


def has_room_to_learn(target: Target) -> bool:
    """Whether there is a response to explain, and enough sites to leave one out and fit again."""
    data, trend = target.data, target.data.trend
    return bool(np.ptp(data.y) > 0 and target.groups.max() + 1 >= 3 + (trend.terms if trend else 0))


@dataclass(frozen=True)
class Automatic:
    settings: Settings

    def _begin(self, target: Target, earlier: Choice | None) -> tuple[Evidence, Explorer]:
        """The plain kernels start at the optima of the earlier choice too, if there is one."""
        data, settings = target.data.take(target.rows)._replace(restricted=True), self.settings
        given = ("varying noise",) * (settings.noise == "varying") + ("log",) * (
            settings.target_transform == "log"
        )
        zero = float(target.response(np.zeros(1))[0])
        evidence = Evidence(data, target.groups, zero, np.arange(len(data.y)), given)
        return evidence, self._explorer(evidence, target.inputs, earlier)

    def _trials(self, best: Fit) -> Trials:
        evidence, settings = best.evidence, self.settings
        ways = ways_to_leave_out(
            evidence.data.X, evidence.sites, settings.columns, best.structure.sites
        )
        close = np.sort(best.solved().close)
        ways = [way if way.inputs else way._replace(rows=close) for way in ways]
        return Trials(evidence, ways, np.random.default_rng(settings.seed))

    def fit_large(self, job: tuple[Target, Choice | None]) -> tuple[Choice, Mixture]:
        target, settings = job[0], self.settings
        evidence, explorer = self._begin(*job)
        gaps = Gaps.of(evidence.data.X, settings.columns)
        if gaps:
            explorer = replace(explorer, freedom=explorer.freedom._replace(largest_box=SMALL_BOX))
        search = LargeSearch(explorer, evidence, settings.neighbors, gaps)
        fits, (best, *noise) = search.explore()
        trials = self._trials(best)
        member = trials.validate(best)
        ensemble = Ensemble([member], np.ones(1), trials, target)
        if gaps:
            ensemble.hold(search.gap_residuals(gaps, best))
        condition = partial(
            suitable, neighbors=settings.neighbors, exact_among=settings.exact_among
        )
        component = Component(
            with_least_jitter(condition, best.model),
            best.transform,
            best.mode.posterior.rows,
            1.0,
            member.widening,
        )
        choice = ensemble.choice([*fits, *noise, best], [best])
        mixture = _mixture([component], ensemble, target)
        if not _has_like_spread(component.process, best):
            mixture = widened_to_hold_its_rows(mixture)
        return replace(choice, is_exact=False), mixture

    def fit(self, job: tuple[Target, Choice | None]) -> tuple[Choice, Mixture]:
        target, settings, n = job[0], self.settings, len(job[0].rows)
        evidence, explorer = self._begin(*job)
        fits = explorer.explore(evidence)
        trials = self._trials(leader(admitted := explorer.admitted(fits)))
        members = map_tasks(
            lambda each: trials.validate(each.as_member()),
            _shortlist(admitted),
            side_by_side=n <= EXACT_SEARCH_ROWS,
            label="Validating" if settings.verbose else None,
        )
        prices = costs([each.fit.hypothesis for each in members], explorer.plain, n)
        weights = Stack(members, trials).weights(prices, COST_LIMIT)
        ensemble = Ensemble(members, weights, trials, target)

        # What the members leave of the budget goes to draws of their hyperparameters.
        left = COST_LIMIT - prices[weights > 0].sum(axis=0)
        spare = max(np.min(left / (weights @ prices + 1e-9)), 0)
        spare = min(spare, _MOST_COMPONENTS - len(ensemble.members))
        if not fits_in_memory(
            settings.targets * (len(ensemble.members) + spare) * EXACT.footprint(n)
        ):
            spare = 0
        parts = map_tasks(
            lambda k: _components(
                ensemble.members[k], ensemble.weights[k], spare, (settings.seed, k)
            ),
            range(len(ensemble.members)),
        )
        mixture = _mixture([each for part in parts for each in part], ensemble, target)
        return ensemble.choice(fits, [each.fit for each in members]), mixture

    def _explorer(self, evidence: Evidence, units: InputMap, earlier: Choice | None) -> Explorer:
        bare, inputs = bare_structure(evidence.data.X, self.settings.columns)
        structure = replace(
            bare, family="matern52", inputs=inputs, noisy=self.settings.noise != "none"
        )
        if self.settings.noise == "varying":
            structure = varying_noise(structure, inputs)
        optima = _plain_optima(earlier, len(bare.ranges)) if earlier else []
        automatic = 2 if optima else int(np.clip(len(inputs) + 4, 8, 24))
        return Explorer(
            plain=Hypothesis(
                structure, "log" if self.settings.target_transform == "log" else "none"
            ),
            freedom=Freedom(
                transform=self.settings.target_transform == "auto"
                and evidence.data.trend is not None
                and not evidence.is_tied
                and not evidence.data.noise.known.any(),  # which is normal in y itself
                noise=self.settings.noise == "auto" and not evidence.is_tied,
                outliers=self.settings.noise != "none",
                hints=Hints.of(evidence.data, inputs, self.settings.columns, units),
            ),
            starts=automatic
            if isinstance(self.settings.n_starts, str)
            else int(self.settings.n_starts),
            earlier=optima,
            seed=self.settings.seed,
            verbose=self.settings.verbose,
        )


def _has_like_spread(process: Process, validated: Fit) -> bool:
    """The validation ran on a rough approximation, whose stds may be far from the process's own.

    A likelihood without its misfit is minus the sum of the logarithms of the rows' stds.
    """
    own, rough = (
        each.log_likelihood + each.misfit / 2 for each in (process.solution, validated.solved())
    )
    return abs(own - rough) < _ALIKE * process.rows


def _plain_optima(choice: Choice, inputs: int) -> list[Values]:
    kernels = (each.kernel for each in [*choice.candidates.values()][: len(FAMILY_NAMES)])
    return [
        dict(zip(each.structure.keys, each.theta, strict=True))
        for each in kernels
        if isinstance(each, StructuredKernel)
        and len(each.structure.ranges) == inputs
        and each.structure.family
    ]


def _shortlist(fits: Sequence[Fit]) -> list[Fit]:
    """The leader, the best few by their quick scores, and plain ones as a check."""
    ranked = sorted(fits, key=attrgetter("quick_score"))
    plain = [each for each in ranked if each.is_plain]
    others = [
        *ranked[:_SHORTLIST],
        *plain[:2],
        *(each for each in plain if not each.structure.family),
    ]
    hopeless = ranked[0].quick_score + len(fits[0].evidence.data.y)  # e times the least error
    chosen = [leader(fits), *plain[:1], *(each for each in others if each.quick_score <= hopeless)]
    return [*{each.name: each for each in reversed(chosen)}.values()][::-1]


def _components(
    member: Validated, weight: float, spare: float, seed: tuple[int, int]
) -> list[Component]:
    """The mode, and where the data leave the hyperparameters uncertain, draws of them.

    The draws share half the weight. Their scatter takes the place of most of the widening.
    """
    fit, count = member.fit, int(spare * weight)
    if count < 2 or fit.parameters_per_row < _UNCERTAIN:
        return [fit.component()._replace(weight=weight, widening=member.widening)]
    widening = max(1.0, member.widening / np.exp(2 * fit.parameters_per_row))
    drawn = map(fit.component, fit.mode.draws(count, np.random.default_rng(seed)))
    return [
        fit.component()._replace(weight=weight / 2, widening=member.widening),
        *(each._replace(weight=weight / 2 / count, widening=widening) for each in drawn),
    ]


def _mixture(components: Sequence[Component], ensemble: Ensemble, target: Target) -> Mixture:
    """Its components take physical inputs, and number their rows among all the training rows."""
    placed = [
        each._replace(
            process=each.process.in_units(target.inputs, ResponseMap()), rows=target.rows[each.rows]
        )
        for each in components
    ]
    return Mixture(
        placed,
        target.data,
        target.inputs,
        target.response,
        target.originals,
        ensemble.tails,
        ensemble.limits(),
    )
