"""The steps of the search that give regions detail or noise of their own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from krigo._auto.acceptance import CLEAR, is_hopeless
from krigo._auto.boxes import crowded_box
from krigo._auto.company import company
from krigo._auto.false_alarms import off_edges
from krigo._auto.fits import Fit, fit
from krigo._base.typing import Indices
from krigo._search.posterior import Values
from krigo.kernels._structure import Box, Inputs, Key, Structure

_MOST_BOXES = 3
_SHRINKING = 0.1  # in the logarithm of the mean miss
# Of a noisy box: its std over the typical one, and its share of the rows.
_LOUD, _SMALL = 2.0, 0.15


class _Crowd(NamedTuple):
    box: Box
    rows: Indices  # but for gross errors


def local_steps(
    base: Fit, inputs: Inputs, largest: float, noise_is_free: bool
) -> Iterator[tuple[str, Callable[[], Fit | None]]]:
    """A box holds at most the `largest` share of the rows."""
    s = base.structure
    if len(s.boxes) >= _MOST_BOXES or base.evidence.is_tied:
        return
    yield "local detail", lambda: _with_detail(base, s, inputs, _crowds(base, inputs, largest, 1))
    if not noise_is_free:
        return
    even = replace(s, varying=(), noise_steps=0, noisy_boxes=())
    crowds = partial(_crowds, base, inputs, most=_MOST_BOXES - len(s.boxes), evenly=True)
    if s.noisy_boxes:
        if len(s.boxes + s.noisy_boxes) <= _MOST_BOXES:
            yield "detail for local noise", partial(_instead_of_noise, base, even, inputs)
        return
    if s.varying:
        yield "detail for noise", lambda: _with_detail(base, even, inputs, crowds(largest))
    yield "local noise", lambda: _with_noise(base, even, crowds(min(largest, _SMALL)))


def _crowds(
    base: Fit, inputs: Inputs, largest: float, most: int, evenly: bool = False
) -> list[_Crowd]:
    """One after another. The misses may be weighed `evenly`, as if the noise were constant."""
    X, variances, crowds = base.evidence.data.X, base.std**2, list[_Crowd]()
    if evenly:
        noise = base.model.kernel.white_variance(X)
        variances = np.maximum(variances - noise, 0) + np.median(noise) + 1e-300
    squares, rest = base.misses**2 / variances, np.arange(len(X))
    inputs = base.structure.numeric(inputs)
    while len(crowds) < most and (found := crowded_box(X[rest], squares[rest], inputs, largest)):
        box, inside = found
        crowds.append(_crowd(base, box, rest[inside]))
        rest = np.delete(rest, inside)
    return [each for each in crowds if len(each.rows)]


def _crowd(base: Fit, box: Box, inside: Indices) -> _Crowd:
    return _Crowd(box, np.setdiff1d(inside, off_edges(base, base.hypothesis.outliers)))


def _fitted(base: Fit, structure: Structure, rows: Indices, starts: Sequence[Values]) -> Fit | None:
    """These rows are no longer taken for errors."""
    outliers = tuple(np.setdiff1d(base.hypothesis.outliers, rows).tolist())
    hypothesis = base.hypothesis._replace(structure=structure, outliers=outliers)
    found = fit(hypothesis, base.evidence, [{**base.values, **each} for each in starts])
    return None if found is None or is_hopeless(found, base) else found


def _with_detail(
    base: Fit, s: Structure, inputs: Inputs, crowds: Sequence[_Crowd], edges: Values | None = None
) -> Fit | None:
    """It must make the misses smaller, or it would only imitate noise or a gross error."""
    if not crowds or not all(len(each.rows) for each in crowds):
        return None
    fine, broad = dict(edges or {}), dict(edges or {})
    for order, (_, rows) in enumerate(crowds, len(s.boxes) + 1):
        # Length scales of one and a half spacings of the rows, and just below the core's.
        variance, level = Key("local variance", order=order), 2 * _log_miss(base, rows)
        fine[variance], broad[variance] = level + 0.5, level + 2.5
        for j in inputs:
            key = Key("local scale", j, order)
            spread = log(base.evidence.data.X[rows, j].std() + 1e-9)
            fine[key] = spread + log(1.5 * sqrt(12)) - log(len(rows)) / len(inputs)
            broad[key] = min(base.values.get(Key("scale", j), np.inf) - 1, spread + 1)
    s = replace(s, boxes=(*s.boxes, *(each.box for each in crowds)), local=inputs)
    rows = np.concatenate([each.rows for each in crowds])
    found = _fitted(base, s, rows, [fine, broad])
    return found if found and _has_smaller_misses(found, base, rows) else None


def _has_smaller_misses(found: Fit, base: Fit, rows: Indices) -> bool:
    """A miss counts as far as a neighbour shares it: lone errors make no region."""
    near = company(base.model.kernel, base.evidence.data.X, rows)
    after, before = (
        np.nanmean(np.minimum(sizes[rows], sizes[near].max(axis=1)))
        for sizes in (np.abs(found.misses), np.abs(base.misses))
    )
    return bool(after < before * np.exp(-max(_SHRINKING, CLEAR / len(rows))))


def _instead_of_noise(base: Fit, s: Structure, inputs: Inputs) -> Fit | None:
    """Detail in the noisy boxes, with the edges that they have learned."""
    X, crowds, edges = base.evidence.data.X, list[_Crowd](), dict[Key, float]()
    for order, box in enumerate(base.structure.noisy_boxes, 1):
        inside = np.all([(X[:, j] - middle) / reach < 1 for j, middle, reach in box], axis=0)
        crowds.append(_crowd(base, box, np.flatnonzero(inside)))
        inputs = tuple(sorted({*inputs, *(j for j, _, _ in box)}))
        own = (key for key in base.values if key.order == -order)
        edges |= {key._replace(order=len(s.boxes) + order): base.values[key] for key in own}
    return _with_detail(base, s, inputs, crowds, edges)


def _with_noise(base: Fit, s: Structure, crowds: Sequence[_Crowd]) -> Fit | None:
    """Where the typical miss is large, which a few gross errors do not make it."""
    sizes = np.abs(np.nan_to_num(base.misses))
    crowds = [each for each in crowds if np.median(sizes[each.rows]) > _LOUD * np.median(sizes)]
    if not crowds:
        return None
    start = {
        Key("local noise", order=order): 2 * _log_miss(base, rows)
        for order, (_, rows) in enumerate(crowds, 1)
    }
    s = replace(s, noisy_boxes=tuple(each.box for each in crowds))
    return _fitted(base, s, np.concatenate([each.rows for each in crowds]), [start])


def _log_miss(each: Fit, rows: Indices) -> float:
    return float(np.log(np.nanmean(np.abs(each.misses[rows])) + 1e-300))
