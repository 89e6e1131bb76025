"""The step of the search that gives one more region detail of its own."""

from dataclasses import replace

import numpy as np

from krigo._auto.acceptance import CLEAR, is_hopeless
from krigo._auto.boxes import crowded_box
from krigo._auto.fits import Fit, fit
from krigo._auto.outliers import off_edges
from krigo._base.typing import Indices
from krigo._search.posterior import Values
from krigo.kernels._structure import Inputs, Key

MOST_BOXES = 3
_SHRINKING = 0.1  # in the logarithm of the mean miss


def with_local_detail(
    base: Fit, inputs: Inputs, largest: float, for_noise: bool = False
) -> Fit | None:
    """In the box where the misses crowd. It may stand `for_noise` that varies.

    It must make them smaller, or it would only imitate noise or a gross error.
    """
    s, X, variances = base.structure, base.evidence.data.X, base.std**2
    if for_noise:
        s, noise = replace(s, varying=(), noise_steps=0), base.model.kernel.white_variance(X)
        variances = np.maximum(variances - noise, 0) + np.median(noise) + 1e-300
    if not (crowd := crowded_box(X, base.misses**2 / variances, s.numeric(inputs), largest)):
        return None
    box, inside = crowd
    rows = np.setdiff1d(inside, off_edges(base, base.hypothesis.outliers))
    if len(rows) == 0:
        return None
    hypothesis = base.hypothesis._replace(
        structure=replace(s, boxes=(*s.boxes, box), local=inputs),
        outliers=tuple(np.setdiff1d(base.hypothesis.outliers, rows).tolist()),
    )
    found = fit(hypothesis, base.evidence, _starts(base, inputs, rows))
    if found is None or is_hopeless(found, base):
        return None
    gain = _log_miss(base, rows) - _log_miss(found, rows)
    return found if gain > max(_SHRINKING, CLEAR / len(rows)) else None


def _log_miss(each: Fit, rows: Indices) -> float:
    return float(np.log(np.nanmean(np.abs(each.misses[rows])) + 1e-300))


def _starts(base: Fit, inputs: Inputs, rows: Indices) -> list[Values]:
    """With length scales of one and a half spacings of the rows, and just below the core's."""
    order, level = len(base.structure.boxes) + 1, 2 * _log_miss(base, rows)
    spread = np.log(base.evidence.data.X[rows][:, inputs].std(axis=0) + 1e-9)
    fine = spread + np.log(1.5 * np.sqrt(12)) - np.log(len(rows)) / len(inputs)
    broad = np.minimum([base.values[Key("scale", j)] - 1 for j in inputs], spread + 1)
    keys = Key("local variance", order=order), *(Key("local scale", j, order) for j in inputs)
    starts = (level + 0.5, *fine), (level + 2.5, *broad)
    return [{**base.values, **dict(zip(keys, each, strict=True))} for each in starts]
