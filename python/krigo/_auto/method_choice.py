"""Which process suits a model: the exact one, or the least approximation that suffices."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from krigo._base.memory import fits_in_memory
from krigo._base.typing import Floats
from krigo._model.data import Model
from krigo._model.units import InputMap, ResponseMap
from krigo._process.approximate import (
    CELL_SIZES,
    MAX_RANK,
    RANKS,
    ApproximateProcess,
    Approximation,
)
from krigo._process.exact import CHEAP_FACTOR_ROWS, EXACT
from krigo._process.inducing import (
    Inducing,
    between,
    inducing_points,
    negligible,
    off_rows,
    unexplained,
    unexplained_rows,
)
from krigo._process.layout import Layout, blocks, metric
from krigo._process.process import Process
from krigo._process.protocol import LATENT

_FACTOR_ROWS = 30_000  # the most that are factorised, and only if the approximation falls short
_FLOPS = 1e12  # that conditioning may take, or building every expert once
_CHANGE = 0.03  # of the function's variance: the square by which a finer step may move the mean
_ROUNDING = 1e-12  # of the response's variance: a change that no factorisation resolves
# Twice the rank must leave so many times less unexplained. Short of that, larger patches gain more.
_PAYING = 3
_PROBES, _SAMPLE = 96, 1500


def has_room_for_exact(rows: int, targets: int) -> bool:
    return fits_in_memory((targets + 1) * EXACT.footprint(rows))


def suitable(model: Model, neighbors: int | None, exact_among: int | None) -> Process:
    """It may be exact if `exact_among` is given: the number of targets that share the memory."""
    rows = len(model.data.y)
    may_be_exact = exact_among is not None and has_room_for_exact(rows, exact_among)
    if may_be_exact and rows <= CHEAP_FACTOR_ROWS:
        return EXACT.condition(model)
    if neighbors is not None:
        return Approximation(neighbors=neighbors).condition(model)
    if process := global_alone(model):
        return process
    process, change = _patched(model._replace(inputs=InputMap(), response=ResponseMap()))
    if change > 2 * _CHANGE and may_be_exact and rows <= _FACTOR_ROWS:
        return EXACT.condition(model)
    return process.in_units(model.inputs, model.response)


def _spread_evenly(X: Floats) -> Floats:
    return X[:: len(X) // _SAMPLE + 1]


def global_alone(model: Model) -> ApproximateProcess | None:
    """If inducing points can explain the function, at the rows and between them."""
    kernel, data, excess = model.kernel, model.data, np.inf
    probes = np.vstack([_spread_evenly(data.X), off_rows(kernel, data.X, 200, seed=1)])
    for rank in (each for each in RANKS if 4 * len(data.y) * each**2 < _FLOPS):
        inducing = inducing_points(
            kernel, data, rank, wanted := off_rows(kernel, data.X, max(rank, 200), seed=0)
        )
        rest = float(np.mean(unexplained(kernel, inducing, probes)))
        before, excess = excess, rest / (negligible(kernel, data, rank) + 1e-300)
        if excess <= 1:
            # The pool may have missed rows that lie far out.
            if len(missed := unexplained_rows(kernel, inducing, data)) > 0:
                inducing = inducing_points(
                    kernel,
                    data,
                    min(2 * rank, MAX_RANK),
                    np.vstack([wanted, data.X[missed[: 2 * rank]]]),
                )
            if len(missed) == 0 or len(unexplained_rows(kernel, inducing, data)) == 0:
                method = Approximation.global_alone(len(inducing))
                runs = blocks(data.X, metric(kernel, data.X), method.size)
                return method.condition(model, Layout(inducing, runs))
        elif excess > before / 8:
            break
    return None


def _flops_of_experts(method: Approximation, rows: int) -> float:
    patch = 6 * method.size
    return 6 * rows * (2 * method.rank**2 + 2 * patch * method.rank + patch**2 / 3)


def _probes(process: ApproximateProcess) -> Floats:
    """Off the rows: between two of one block, and between any two."""
    X, rng = process.model.data.X[process.layout.blocks.rows], np.random.default_rng(0)
    start, end = rng.integers(len(X), size=(2, _PROBES))
    size, near = process.method.size, slice(_PROBES // 4, None)
    end[near] = np.minimum(start[near] // size * size + end[near] % size, len(X) - 1)
    return between(X[start], X[end], process.model.kernel.categories)


def _ever_finer(model: Model) -> Iterator[ApproximateProcess]:
    """The cells grow at each step, as far as is affordable, and the rank too while that pays."""
    kernel, data = model.kernel, model.data
    some, scales = _spread_evenly(data.X), metric(kernel, data.X)

    def is_affordable(rank: int, size: int) -> bool:
        return _flops_of_experts(Approximation(rank, size), len(data.y)) <= _FLOPS

    @cache
    def inducing(rank: int) -> tuple[Inducing, float]:
        points = inducing_points(kernel, data, rank)
        return points, float(unexplained(kernel, points, some).sum())

    def conditioned(rank: int, size: int) -> ApproximateProcess:
        layout = Layout(inducing(rank)[0], blocks(data.X, scales, size))
        return Approximation(rank, size).condition(model, layout)

    yield conditioned(rank := RANKS[0], CELL_SIZES[0])
    for size in CELL_SIZES[1:]:
        if is_affordable(2 * rank, size) and _PAYING * inducing(2 * rank)[1] < inducing(rank)[1]:
            rank *= 2
        if is_affordable(rank, size):
            yield conditioned(rank, size)


def _patched(model: Model) -> tuple[ApproximateProcess, float]:
    """The first step that the next agrees with, or else the last one; and the last change."""
    steps, change = _ever_finer(model), 0.0
    probes, mean = _probes(process := next(steps)), None
    for finer in steps:
        before = process.mean(probes)[:, 0] if mean is None else mean
        mean, std, _ = finer.predicting()(probes, LATENT, None, None)
        unit = np.mean(std**2) + _ROUNDING * np.var(model.data.y) + 1e-300
        if (change := float(np.mean((mean - before) ** 2) / unit)) <= _CHANGE:
            break
        process = finer
    return process, change
