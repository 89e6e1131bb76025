"""Classical kriging: each kernel at its likeliest hyperparameters, and the best of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from krigo._auto.candidates import Candidate, Task, fit_candidate
from krigo._auto.choice import Choice
from krigo._auto.gaps import Gaps
from krigo._auto.noise_terms import with_noise
from krigo._auto.selection import choose, second_chances
from krigo._auto.settings import Settings
from krigo._auto.targets import Target
from krigo._base.data import moments
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats
from krigo._model.data import Data, Model
from krigo._model.transform import Transform, logarithm, transformed
from krigo._model.units import ResponseMap
from krigo._process.component import Component
from krigo._process.exact import EXACT, EXACT_SEARCH_ROWS
from krigo._process.likelihood import require_exact_memory
from krigo._process.mixture import Mixture
from krigo._process.process import Process
from krigo._process.protocol import Predictive
from krigo._process.targets import require_memory_for_targets
from krigo._search.likeliest import Search
from krigo._search.samples import comparing, even_blocks
from krigo._search.starts import automatic_starts
from krigo.kernels import Kernel
from krigo.kernels._candidates import CANDIDATE_NAMES, candidate
from krigo.kernels._read_as import for_columns
from krigo.kernels._resolved import resolve

_SCORED_ROWS = 20_000


def fit_classical(
    settings: Settings, jobs: Sequence[tuple[Target, Choice | None]]
) -> Sequence[tuple[Choice, Predictive]]:
    """Each target's searches begin at the optima of its earlier choice, if it has one."""
    targets = [target for target, _ in jobs]
    if settings.target_transform != "log":
        return _Classical(settings).fit(targets, [earlier for _, earlier in jobs])
    transforms = [_logarithm(target.data.y, settings.standardize) for target in targets]
    logarithms = [
        target._replace(data=transformed(target.data, transform), response=ResponseMap())
        for target, transform in zip(targets, transforms, strict=True)
    ]
    fitted = _Classical(settings).fit(logarithms, [earlier for _, earlier in jobs])
    rows = np.arange(len(targets[0].data.y))
    return [
        (choice, Mixture([Component(process, transform, rows)], t.data, t.inputs, t.response, rows))
        for (choice, process), transform, t in zip(fitted, transforms, targets, strict=True)
    ]


def _logarithm(y: Floats, standardize: bool) -> Transform:
    """The model is then that of a user who passes log y."""
    centre, scale = ResponseMap.standardizing(np.log(y)) if standardize else ResponseMap()
    return logarithm(y, 0.0, 1e3, float(centre), float(scale))


@dataclass(frozen=True)
class _Classical:
    settings: Settings

    def fit(
        self, targets: Sequence[Target], earlier: Sequence[Choice | None]
    ) -> list[tuple[Choice, Process]]:
        self._require_memory(targets)
        plans = [
            self._plan(target, last.candidates if last else {})
            for target, last in zip(targets, earlier, strict=True)
        ]
        fits = self._fit_plans(plans, "Fitting kernels")
        retries = [second_chances(*each) for each in zip(fits, plans, strict=True)]
        for found, again in zip(fits, self._fit_plans(retries, "Retrying"), strict=True):
            for name, other in again.items():
                found[name] = max(found[name], other, key=attrgetter("log_likelihood"))
        sharing = self.settings.exact_among if self._is_native else None
        return [
            choose(*each, self.settings.neighbors, sharing)
            for each in zip(fits, plans, targets, strict=True)
        ]

    @cached_property
    def _is_native(self) -> bool:
        return all(resolve(kernel).native for kernel in self.settings.kernels.values())

    @property
    def _picks_method(self) -> bool:
        return self.settings.method == "auto" and self._is_native

    def _searches_exactly(self, rows: int) -> bool:
        return (
            rows <= EXACT_SEARCH_ROWS if self._picks_method else self.settings.method != "neighbors"
        )

    def _require_memory(self, targets: Sequence[Target]) -> None:
        """Before any search, which could take hours."""
        rows, searched = len(targets[0].data.y), max(len(target.rows) for target in targets)
        if self._searches_exactly(searched):
            require_exact_memory(searched, 2)
        if self.settings.method != "neighbors" and not self._picks_method:
            require_exact_memory(rows, 1)
            require_memory_for_targets(
                self.settings.targets * EXACT.footprint(rows), self.settings.targets, rows
            )

    def _built_in(self, data: Data) -> dict[str, Kernel]:
        inputs = data.X.shape[1] - bool(self.settings.columns.globe)
        scales, variance = np.ones(inputs), 1.0
        if not self.settings.standardize:
            scales = np.where((spread := moments(data.X[:, :inputs])[1]) > 0, spread, 1.0)
            variance = float(np.mean(data.y**2) if data.trend is None else np.var(data.y)) or 1.0
        names = CANDIDATE_NAMES if self.settings.kernel == "auto" else [str(self.settings.kernel)]
        shortest = min(1e-3, 1 / len(data.y))  # below the spacing of rows along one input
        return {name: candidate(name, scales, variance, shortest) for name in names}

    def _plan(self, target: Target, earlier: dict[str, Candidate]) -> dict[str, Task]:
        """One task for each kernel."""
        data, exact = target.data.take(target.rows), self._searches_exactly(len(target.rows))
        given, noise, columns = self.settings.kernels, self.settings.noise, self.settings.columns
        kernels = {
            name: resolve(
                for_columns(
                    each if noise == "auto" else with_noise(each, noise, data, columns), columns
                )
            )
            for name, each in (given or self._built_in(data)).items()
        }
        gaps = Gaps.of(data.X, columns) if not exact and len(kernels) > 1 else None
        plan, scored = {}, None if exact else even_blocks(data.X, _SCORED_ROWS)
        for name, kernel in kernels.items():
            starts, trust_own = automatic_starts(data.X.shape[1]), bool(given)
            last = earlier.get(name) if self.settings.optimize else None
            if last is not None and len(last.kernel.theta) == len(kernel.source.theta):
                kernel, starts, trust_own = kernel.with_theta(last.kernel.theta), 1, True
            if not self.settings.optimize or len(data.y) == 1:
                starts = 0
            elif not isinstance(self.settings.n_starts, str):
                starts = int(self.settings.n_starts)
            search = Search(
                starts,
                trust_own,
                None if exact else comparing(self.settings.neighbors),
                self.settings.seed,
            )
            plan[name] = Task(Model(kernel, data), search, target.rows, target.groups, gaps, scored)
        return plan

    def _fit_plans(self, plans: list[dict[str, Task]], label: str) -> list[dict[str, Candidate]]:
        tasks = [task for plan in plans for task in plan.values()]
        # A large exact search needs all the memory and cores, and a Python kernel may keep state.
        small = all(task.search.effort or len(task.rows) <= EXACT_SEARCH_ROWS for task in tasks)
        fitted = iter(
            map_tasks(
                fit_candidate,
                tasks,
                n_jobs=self.settings.n_jobs,
                side_by_side=small and self._is_native,
                label=label if self.settings.verbose and tasks else None,
            )
        )
        return [{name: next(fitted) for name in plan} for plan in plans]
