"""The rows on which a search runs when there are too many for all of them."""

from typing import NamedTuple

import numpy as np

from krigo import _core
from krigo._base.data import spans
from krigo._base.typing import Floats, Indices
from krigo._model.data import Model
from krigo._model.units import InputMap
from krigo._process.approximate import Approximation
from krigo._process.inducing import Inducing, inducing_points, unexplained
from krigo._process.layout import Layout, Lists, blocks, metric, oblique_blocks

_ROUGH = 1e-3  # of the response's variance: what the inducing points leave of a rough field
_CROSSED = 240  # rows in a block: smaller ones have such slivers in common that they overcorrect


class Effort(NamedTuple):
    """The approximation of a likelihood, and the flops that one evaluation may take.

    Crossed blocks take about five times as many.
    """

    method: Approximation
    flops: float
    may_cross: bool = False

    def rows(self, rank: int) -> int:
        size = self.method.size
        return int(
            self.flops / (8 * rank**2 + 10 * rank * size + 2 * size**2 + 400 * (rank + size / 2))
        )


def comparing(neighbors: int | None) -> Effort:
    """For the many fits of a search."""
    return Effort(Approximation(96, neighbors or 48), 1.2e9)


def refining(neighbors: int | None) -> Effort:
    """For its winner."""
    return Effort(Approximation(144, neighbors or 96), 8e9, may_cross=True)


class Sample(NamedTuple):
    rows: Indices
    layout: Layout  # of those rows


def even_blocks(X: Floats, rows: int, size: int = 240, scales: Floats | None = None) -> Indices:
    """About so many rows, as whole blocks that are spread evenly, or all if that is nearly as few.

    They show the closest pairs as well as the whole range. By default the inputs count alike.
    """
    runs = blocks(
        X, np.asarray(InputMap.standardizing(X).scale) if scales is None else scales, size
    )
    count, wanted = len(runs.bounds) - 1, max(rows // size, 2)
    if count <= 1.2 * wanted:
        return runs.rows
    chosen = (np.arange(wanted) + np.random.default_rng(0).random(wanted)) * count // wanted
    return runs.rows[np.isin(runs.owners, chosen)]


def sample(model: Model, effort: Effort) -> Sample:
    """Blocks that are compact in the kernel's length scales; more of them if the rank is low.

    If they have all the rows of a rough field, they may be crossed.
    """
    kernel, data, method = model.kernel, model.data, effort.method
    inducing, scales = inducing_points(kernel, data, method.rank), metric(kernel, data.X)
    rows = even_blocks(data.X, effort.rows(len(inducing)), method.size, scales)
    if len(rows) < len(data.y):
        inducing = inducing_points(kernel, data.take(rows), len(inducing))
    elif effort.may_cross and _is_rough(model, inducing):
        size = max(method.size, _CROSSED)
        crossed = blocks(data.X, scales, size), oblique_blocks(data.X, scales, size + _core.panel)
        return Sample(np.arange(len(rows)), Layout(inducing, *crossed))
    return Sample(rows, Layout(inducing, Lists.runs(np.arange(len(rows)), method.size)))


def _is_rough(model: Model, inducing: Inducing) -> bool:
    rest = unexplained(model.kernel, inducing, model.data.X)
    return bool(np.median(rest) > _ROUGH * np.var(model.data.y))


def has_same_shape(before: Model, after: Model) -> bool:
    """Whether the metrics of two kernels differ by little more than a common factor."""
    X = before.data.X
    sizes = (spans(X) / metric(each.kernel, X) for each in (before, after))
    old, new = (each / (each.max() or 1.0) + 0.02 for each in sizes)
    return bool(np.ptp(np.log(old / new)) < np.log(2))
