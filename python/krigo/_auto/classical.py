"""Classical kriging: each kernel at its likeliest hyperparameters, and the best of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from krigo._auto.candidates import Candidate, Task, fit_candidate
from krigo._auto.gaps import blocks_if_gaps
from krigo._auto.selection import Choice, choose, second_chances
from krigo._auto.targets import Target
from krigo._base.data import moments
from krigo._base.tasks import map_tasks
from krigo._base.typing import Indices
from krigo._model.data import Data, Model
from krigo._process.exact import EXACT, EXACT_SEARCH_ROWS
from krigo._process.likelihood import require_exact_memory
from krigo._process.neighbors import Neighbors
from krigo._process.process import Process
from krigo._process.targets import require_memory_for_targets
from krigo._search.likeliest import Search
from krigo._search.starts import automatic_starts
from krigo.kernels import Kernel
from krigo.kernels._candidates import CANDIDATE_NAMES, candidate
from krigo.kernels._resolved import Resolved, resolve


@dataclass(frozen=True, kw_only=True)
class Classical:
    """The fields are the parameters of `Kriging`."""

    kernel: str | Kernel | Mapping[str, Kernel]
    standardize: bool
    optimize: bool
    n_starts: str | int
    method: str
    neighbors: Neighbors
    n_jobs: int | None
    verbose: bool
    seed: int

    def fit(
        self, targets: Sequence[Target], earlier: Sequence[Choice]
    ) -> list[tuple[Choice, Process]]:
        """The searches begin at the optima of `earlier`, as far as it goes."""
        self._require_memory(targets)
        blocks: dict[bytes, Indices | None] = {}
        plans = [
            self._plan(target, earlier[i].candidates if i < len(earlier) else {}, blocks)
            for i, target in enumerate(targets)
        ]
        fits = self._fit_plans(plans, "Fitting kernels")
        if self.kernel == "auto":
            retries = [second_chances(*each) for each in zip(fits, plans, strict=True)]
            for found, again in zip(fits, self._fit_plans(retries, "Retrying"), strict=True):
                for name, other in again.items():
                    found[name] = max(found[name], other, key=attrgetter("log_likelihood"))
        sharing = len(targets) if self._picks_method else None
        wholes = (
            next(iter(plan.values())).model._replace(
                data=t.data, inputs=t.inputs, response=t.response
            )
            for plan, t in zip(plans, targets, strict=True)
        )
        return [
            choose(*each, self.neighbors, sharing) for each in zip(fits, plans, wholes, strict=True)
        ]

    @cached_property
    def _given(self) -> dict[str, Resolved]:
        """Empty if the kernels are the built-in candidates."""
        if isinstance(self.kernel, str):
            return {}
        kernels = {"custom": self.kernel} if isinstance(self.kernel, Kernel) else dict(self.kernel)
        if not kernels or not all(isinstance(each, Kernel) for each in kernels.values()):
            raise ValueError("A dict given as kernel must hold one or more kernels.")
        return {name: resolve(kernel) for name, kernel in kernels.items()}

    @cached_property
    def _is_native(self) -> bool:
        return all(kernel.native for kernel in self._given.values())

    @property
    def _picks_method(self) -> bool:
        return self.method == "auto" and self._is_native

    def _searches_exactly(self, rows: int) -> bool:
        return rows <= EXACT_SEARCH_ROWS if self._picks_method else self.method != "neighbors"

    def _require_memory(self, targets: Sequence[Target]) -> None:
        """Before any search, which could take hours."""
        rows, searched = len(targets[0].data.y), max(len(target.rows) for target in targets)
        if self._searches_exactly(searched):
            require_exact_memory(searched, 2)
        if self.method != "neighbors" and not self._picks_method:
            require_exact_memory(rows, 1)
            require_memory_for_targets(len(targets) * EXACT.footprint(rows), len(targets), rows)

    def _built_in(self, data: Data) -> dict[str, Resolved]:
        scales, variance = np.ones(data.X.shape[1]), 1.0
        if not self.standardize:
            scales = np.where((spread := moments(data.X)[1]) > 0, spread, 1.0)
            variance = float(np.mean(data.y**2) if data.trend is None else np.var(data.y)) or 1.0
        names = CANDIDATE_NAMES if self.kernel == "auto" else [str(self.kernel)]
        shortest = min(1e-3, 1 / len(data.y))  # below the spacing of rows along one input
        return {name: resolve(candidate(name, scales, variance, shortest)) for name in names}

    def _plan(
        self, target: Target, earlier: dict[str, Candidate], blocks: dict[bytes, Indices | None]
    ) -> dict[str, Task]:
        """One task for each kernel. `blocks` remembers those of the rows that targets have had."""
        data, exact = target.data.take(target.rows), self._searches_exactly(len(target.rows))
        kernels = self._given or self._built_in(data)
        own_blocks = None
        if not exact and len(kernels) > 1:
            if (key := target.rows.tobytes()) not in blocks:
                blocks[key] = blocks_if_gaps(data.X)
            own_blocks = blocks[key]
        plan = {}
        for name, kernel in kernels.items():
            starts, trust_own = automatic_starts(data.X.shape[1]), bool(self._given)
            last = earlier.get(name) if self.optimize else None
            if last is not None and len(last.kernel.theta) == len(kernel.source.theta):
                kernel, starts, trust_own = kernel.with_theta(last.kernel.theta), 1, True
            if not self.optimize or len(data.y) == 1:
                starts = 0
            elif not isinstance(self.n_starts, str):
                starts = int(self.n_starts)
            search = Search(starts, trust_own, None if exact else self.neighbors, self.seed)
            plan[name] = Task(Model(kernel, data), search, target.rows, target.groups, own_blocks)
        return plan

    def _fit_plans(self, plans: list[dict[str, Task]], label: str) -> list[dict[str, Candidate]]:
        tasks = [task for plan in plans for task in plan.values()]
        # A large exact search needs all the memory and cores, and a Python kernel may keep state.
        small = all(task.search.neighbors or len(task.rows) <= EXACT_SEARCH_ROWS for task in tasks)
        fitted = iter(
            map_tasks(
                fit_candidate,
                tasks,
                n_jobs=self.n_jobs,
                side_by_side=small and self._is_native,
                label=label if self.verbose and tasks else None,
            )
        )
        return [{name: next(fitted) for name in plan} for plan in plans]
