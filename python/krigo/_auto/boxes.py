"""The box of the inputs in which a model's misses crowd."""

from math import log

import numpy as np

from krigo import _core
from krigo._base.data import ranked
from krigo._base.typing import Floats, Indices
from krigo.kernels._structure import Box, Inputs, Structure

_BINS, _FEWEST_ROWS = 48, 4
_CUT = 2.0  # in log likelihood: what cutting one more input must gain


def crowded_box(
    X: Floats, misses: Floats, inputs: Inputs, largest: float
) -> tuple[Box, Indices] | None:
    """Its edges and its rows; None if chance could well give it, or it has over a `largest` share.

    It is cut along one input at a time. The misses count by their ranks, so that a gross error
    makes no crowd.
    """
    scores = -np.log1p((0.5 - ranked(np.nan_to_num(misses))) / len(X))
    ends, gain, is_crowd = dict[int, tuple[float, float]](), 0.0, False

    def within(but: int = -1) -> Indices:
        inside = np.ones(len(X), bool)
        for j in ends.keys() - {but}:
            inside &= (ends[j][0] < X[:, j]) & (X[:, j] < ends[j][1])
        return np.flatnonzero(inside)

    def cut(j: int) -> tuple[float, tuple[float, float], int]:
        rows = within(but=j)
        return *_core.best_interval(X[rows, j], scores[rows], _BINS, _FEWEST_ROWS), j

    while inputs:
        best, interval, j = max(map(cut, inputs))
        if best < gain + _CUT * (j not in ends) + 1e-6:
            break
        gain, ends[j] = best, interval
        is_crowd = is_crowd or gain > _CUT + len(ends) * log(_BINS) + log(len(inputs))
    if not is_crowd or len(rows := within()) > largest * len(X):
        return None
    middles = {j: float(np.clip(ends[j], X[:, j].min(), X[:, j].max()).mean()) for j in ends}
    edges = ((j, at, end - at) for j, at in middles.items() for end in ends[j] if np.isfinite(end))
    return tuple(edges), rows


def log_prior_of_boxes(structure: Structure) -> float:
    """Any input might have been cut, and each edge might lie anywhere along it."""
    boxes = structure.boxes + structure.noisy_boxes
    edges = [(j, abs(reach)) for box in boxes for j, _, reach in box]
    cuts = sum(len({j for j, _, _ in box}) for box in boxes)
    of_edges = sum(log(min(reach / (2 * structure.ranges[j][1]), 1)) for j, reach in edges)
    return of_edges - cuts * log(max(len(structure.inputs), 1))
