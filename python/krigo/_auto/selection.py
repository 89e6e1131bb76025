"""From the fitted candidates of one target to its final model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from krigo._auto.candidates import Candidate, Task
from krigo._auto.choice import Choice
from krigo._auto.method_choice import suitable
from krigo._auto.targets import Target
from krigo._model.data import Model
from krigo._model.jitter import with_least_jitter
from krigo._process.exact import EXACT
from krigo._process.process import Process
from krigo._search.likeliest import refined
from krigo._search.samples import refining
from krigo.kernels._copies import copy_kernel
from krigo.kernels._resolved import resolve


def second_chances(candidates: dict[str, Candidate], plan: dict[str, Task]) -> dict[str, Task]:
    """Kernels far behind may be stuck. Those laid out like the best restart at its optimum."""
    winner = _winner(candidates)
    best, inputs = candidates[winner], plan[winner].model.data.X.shape[1]
    layout = plan[winner].model.kernel.theta_roles(inputs)
    return {
        name: task._replace(
            model=task.model.with_theta(best.kernel.theta),
            search=task.search._replace(starts=1, trust_own=True),
        )
        for name, task in plan.items()
        if task.search.starts > 1
        and candidates[name].loo_score > 1.5 * best.loo_score
        and layout
        and task.model.kernel.theta_roles(inputs) == layout
    }


def _winner(candidates: dict[str, Candidate]) -> str:
    """The lowest leave-out error, with that across gaps if there are any; then the likeliest."""

    def rank(name: str) -> tuple[float, float]:
        each = candidates[name]
        return np.nan_to_num(
            each.loo_score + (each.gap_score or 0), nan=np.inf
        ), -each.log_likelihood

    return min(candidates, key=rank)


def choose(
    candidates: dict[str, Candidate],
    plan: dict[str, Task],
    target: Target,
    neighbors: int | None,
    exact_among: int | None,
) -> tuple[Choice, Process]:
    """Condition the best candidate on all the target's rows, the copies too.

    If the method is automatic, `exact_among` is the number of targets that share the memory.
    """
    name = _winner(candidates)
    best, task = candidates[name], plan[name]
    is_exact = task.search.effort is None
    searched = Model(resolve(copy_kernel(best.kernel)), task.model.data.with_jitter(best.jitter))
    if not is_exact and task.search.moves(searched):
        searched = refined(searched, refining(neighbors))
    whole = Model(
        searched.kernel, target.data.with_jitter(best.jitter), target.inputs, target.response
    )
    condition: Callable[[Model], Process] = EXACT.condition
    if not is_exact or exact_among is not None:
        condition = partial(suitable, neighbors=neighbors, exact_among=exact_among)
    choice = Choice(
        name=name,
        candidates=candidates | {name: replace(best, weight=1.0)},
        is_exact=is_exact,
        rows=len(whole.data.y),
        copies=len(whole.data.y) - len(task.rows),
    )
    return choice, with_least_jitter(condition, whole)
