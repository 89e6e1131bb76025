"""From the parameters of `Kriging` and the user's rows to a model for each target."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from krigo._auto.automatic import Automatic, has_room_to_learn
from krigo._auto.budget import COST_LIMIT
from krigo._auto.choice import Choice
from krigo._auto.classical import fit_classical
from krigo._auto.settings import Settings
from krigo._auto.targets import Target, standardized_targets
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats
from krigo._model.replicates import disagree
from krigo._model.trend import DEGREES
from krigo._process.exact import EXACT, EXACT_SEARCH_ROWS
from krigo._process.likelihood import require_exact_memory
from krigo._process.protocol import Predictive
from krigo._process.targets import require_memory_for_targets
from krigo.kernels._translate import periodic_inputs


def check_responses(Y: Floats, target_transform: str) -> None:
    if target_transform == "log" and not np.all(Y > 0):
        row = int(np.argmin(np.all(Y > 0, axis=1)))
        raise ValueError(f'target_transform="log" needs y above zero, which row {row} is not.')


def fit_targets(
    settings: Settings, X: Floats, Y: Floats, known_noise: Floats, earlier: Sequence[Choice]
) -> list[tuple[Choice, Predictive]]:
    """Y and its noise are (rows, targets). Searches begin at the optima of `earlier`."""
    check_responses(Y, settings.target_transform)
    free = settings.kernel == "auto" and settings.optimize and settings.standardize
    targets = standardized_targets(
        X,
        Y,
        known_noise,
        columns=settings.columns,
        unscaled={
            j
            for each in settings.kernels.values()
            for j in periodic_inputs(each, range(X.shape[1] - bool(settings.columns.globe)))
        },
        standardize=settings.standardize,
        robust=free,
        centred=settings.target_transform != "log",
        degree=DEGREES[settings.trend],
        restricted=settings.objective == "reml",
    )
    if settings.noise == "none" and any(disagree(each.data) for each in targets):
        raise ValueError('noise="none", but rows with the same inputs have different responses.')
    most = {"exact": np.inf, "auto": EXACT_SEARCH_ROWS, "neighbors": 0}[settings.method]
    kinds = [
        fit_classical
        if not free or not has_room_to_learn(each)
        else _fit_automatic
        if len(each.rows) <= most
        else _fit_large
        for each in targets
    ]
    jobs = [*zip(targets, chain(earlier, repeat(None)), strict=False)]
    found = {
        fit: iter(
            fit(settings, [job for job, kind in zip(jobs, kinds, strict=True) if kind is fit])
        )
        for fit in dict.fromkeys(kinds)
    }
    return [next(found[kind]) for kind in kinds]


def _fit_automatic(
    settings: Settings, jobs: Sequence[tuple[Target, Choice | None]]
) -> Sequence[tuple[Choice, Predictive]]:
    rows, alone = max(len(target.rows) for target, _ in jobs), len(jobs) == 1
    require_exact_memory(rows, 2)
    size = int(COST_LIMIT) * settings.targets * EXACT.footprint(rows)
    require_memory_for_targets(size, settings.targets, rows)
    return map_tasks(
        Automatic(replace(settings, verbose=settings.verbose and alone)).fit,
        jobs,
        n_jobs=1 if alone else settings.n_jobs,
        side_by_side=rows <= EXACT_SEARCH_ROWS,
        label="Fitting targets" if settings.verbose and not alone else None,
    )


def _fit_large(
    settings: Settings, jobs: Sequence[tuple[Target, Choice | None]]
) -> Sequence[tuple[Choice, Predictive]]:
    n_jobs = 1 if len(jobs) == 1 else settings.n_jobs
    return map_tasks(Automatic(settings).fit_large, jobs, n_jobs=n_jobs, side_by_side=False)
