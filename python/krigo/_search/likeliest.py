"""The most likely hyperparameters of one kernel: from many starts, on ever more of the rows."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from krigo import _core
from krigo._base.typing import Floats, Indices
from krigo._model.data import Model
from krigo._process.neighbors import Neighbors, conditioning_sets, metric
from krigo._search.climb import TOLERANCE, climb
from krigo._search.starts import Landscape

_SEARCH_ROWS = 600  # the most on which all the starts are tried
SEARCH_TERMS = 30_000  # of Vecchia's likelihood, while candidates are compared


class Search(NamedTuple):
    starts: int  # zero keeps the kernel's hyperparameters
    trust_own: bool  # whether those are more than placeholders
    neighbors: Neighbors | None  # None: exact
    seed: int

    def moves(self, model: Model) -> bool:
        return self.starts > 0 and len(model.kernel.source.theta) > 0

    def shuffled(self, rows: int) -> Indices:
        return np.random.default_rng(self.seed).permutation(rows)

    def ladder(self, rows: int) -> list[int]:
        """Sizes of the subsets that are fitted in turn; the last is all rows."""
        if self.starts == 1 and self.trust_own:
            return [rows]
        if self.neighbors is not None:
            return [min(rows, _SEARCH_ROWS), rows]
        largest = _SEARCH_ROWS if self.starts > 1 else _SEARCH_ROWS // 2
        sizes = [rows]
        while sizes[-1] > largest:
            sizes.append(max(sizes[-1] // 3, largest * 2 // 3))
        return sizes[::-1]


def likeliest(model: Model, search: Search) -> tuple[Model, Indices | None]:
    """The model at its optimum, and the conditioning sets that led there, if any did."""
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
    if search.neighbors is None:
        return model.with_theta(climb(model, starts, landscape.bounds)[0].theta), None
    return _with_neighbors(model.with_theta(starts[0]), starts, landscape.bounds, search.neighbors)


def _with_neighbors(
    model: Model, starts: Floats, bounds: Floats, neighbors: Neighbors
) -> tuple[Model, Indices]:
    """The neighbours depend on the length scales, so the two are found in turn."""
    X = model.data.X
    for _ in range(3):
        before = metric(model.kernel, X)
        sets = conditioning_sets(model.kernel, X, neighbors.fitting, SEARCH_TERMS)
        starts = climb(model, starts, bounds, sets, max(TOLERANCE, 2e-6 * len(sets)))[0].theta[None]
        model = model.with_theta(starts[0])
        if _has_same_shape(before, metric(model.kernel, X), np.ptp(X, axis=0)):
            break
    return model, sets


def _has_same_shape(before: Floats, after: Floats, extent: Floats) -> bool:
    """Whether two metrics differ by little more than a common factor."""
    old, new = (each / (each.max() or 1.0) + 0.02 for each in (extent / before, extent / after))
    return bool(np.ptp(np.log(old / new)) < np.log(1.5))


def refined(model: Model, neighbors: int, terms: int | None) -> Model:
    """The winner of a search, taken to the optimum of a finer Vecchia likelihood."""
    sets, landscape = (
        conditioning_sets(model.kernel, model.data.X, neighbors, terms),
        Landscape(model),
    )
    try:
        return model.with_theta(
            climb(model, landscape.own[None], landscape.bounds, sets, 0.5)[0].theta
        )
    except _core.NotPositiveDefinite:  # larger systems are nearer to singular
        return model
