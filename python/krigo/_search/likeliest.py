"""The most likely hyperparameters of one kernel: from many starts, on ever more of the rows."""

from contextlib import suppress
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from krigo import _core
from krigo._base.typing import Floats, Indices
from krigo._model.data import Model
from krigo._search import samples
from krigo._search.climb import climb
from krigo._search.starts import Landscape

_SEARCH_ROWS = 600  # the most on which all the starts are tried
_ROUNDS = 3
_ROUGHLY = 0.1  # log likelihood that a search on a sample may leave unclaimed


class Search(NamedTuple):
    starts: int  # zero keeps the kernel's hyperparameters
    trust_own: bool  # whether those are more than placeholders
    effort: samples.Effort | None  # None: exact
    seed: int

    def moves(self, model: Model) -> bool:
        return self.starts > 0 and len(model.kernel.source.theta) > 0

    def shuffled(self, rows: int) -> Indices:
        return np.random.default_rng(self.seed).permutation(rows)

    def ladder(self, rows: int) -> list[int]:
        """Sizes of the subsets that are fitted in turn; the last is all rows."""
        if self.starts == 1 and self.trust_own:
            return [rows]
        if self.effort is not None:
            return [min(rows, _SEARCH_ROWS), rows]
        largest = _SEARCH_ROWS if self.starts > 1 else _SEARCH_ROWS // 2
        sizes = [rows]
        while sizes[-1] > largest:
            sizes.append(max(sizes[-1] // 3, largest * 2 // 3))
        return sizes[::-1]


def likeliest(model: Model, search: Search) -> Model:
    """The model at its optimum."""
    data, landscape = model.data, Landscape(model)
    rows, sizes = search.shuffled(len(data.y)), search.ladder(len(data.y))
    rng = np.random.default_rng(search.seed)
    starts = landscape.starts(search.starts, sizes[0], rng, search.trust_own)
    first = starts[0]
    for size, following in pairwise(sizes):
        subset = model._replace(data=data.take(rows[:size]))
        optima = climb(subset, starts, landscape.bounds, tolerance=0.05)
        best = [each.theta for each in optima[:2] if each.value > optima[0].value - 10]
        # A subset can miss short-range structure altogether, so fresh starts go along.
        fresh = landscape.short(following), first
        starts = np.vstack([landscape.revived(np.array(best)), *fresh])[: search.starts]
    if search.effort is None:
        return model.with_theta(climb(model, starts, landscape.bounds)[0].theta)
    return _on_samples(model, starts, landscape.bounds, search.effort)


def _on_samples(model: Model, starts: Floats, bounds: Floats, effort: samples.Effort) -> Model:
    """A sample depends on the length scales, so the two are found in turn.

    The starts compete on one that knows no scales, each with a layout of its own.
    """
    model = model.with_theta(starts[0])
    if len(starts) > 1:
        data = model.data.take(
            samples.even_blocks(model.data.X, effort.rows(effort.method.rank), effort.method.size)
        )
        optima = []
        for theta in starts:
            with suppress(_core.NotPositiveDefinite):
                some = model.with_theta(theta)._replace(data=data)
                optima += climb(
                    some, theta[None], bounds, effort.method.layout(some.kernel, data), 1.0
                )
        model = model.with_theta(max(optima, key=attrgetter("value")).theta) if optima else model
    for _ in range(_ROUNDS):
        before, model = model, _climbed(model, bounds, effort)
        if samples.has_same_shape(before, model):
            break
    return model


def _climbed(model: Model, bounds: Floats, effort: samples.Effort) -> Model:
    rows, layout = samples.sample(model, effort)
    some = model._replace(data=model.data.take(rows))
    return model.with_theta(
        climb(some, Landscape(model).own[None], bounds, layout, _ROUGHLY)[0].theta
    )


def refined(model: Model, effort: samples.Effort) -> Model:
    """The winner of a search, taken to the optimum of a finer likelihood."""
    try:
        return _climbed(model, Landscape(model).bounds, effort)
    except _core.NotPositiveDefinite:  # larger blocks are nearer to singular
        return model
