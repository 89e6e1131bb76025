"""The search for gross errors."""

from collections.abc import Callable, Sequence

import numpy as np

from krigo._auto.false_alarms import upheld
from krigo._auto.fits import Fit, fit
from krigo._auto.suspects import Judge, suspects
from krigo._base.typing import Indices
from krigo._search.posterior import Values

_EXCUSED = 0.06  # of the rows; more outliers are a heavy tail
_ROUNDS = 5


def without_outliers(start: Fit, fresh: list[Values]) -> Fit | None:
    """A fit to gross errors is a poor start for one without them, so the `fresh` ones go along."""

    def without(each: Fit, rows: tuple[int, ...], starts: Sequence[Values] = fresh) -> Fit | None:
        return fit(each.hypothesis._replace(outliers=rows), each.evidence, [each.values, *starts])

    found = in_turns(start, without, _ROUNDS)
    rows = upheld(found)
    return found if rows == found.hypothesis.outliers else without(found, rows, ())


def in_turns(start: Fit, without: Callable[[Fit, tuple[int, ...]], Fit | None], most: int) -> Fit:
    """Finds errors and goes on without them, in turn: large ones hide the smaller.

    A loss in evidence ends it, or doubtful rows would go out and come back for ever.
    """
    found = start
    for _ in range(most):
        if (rows := suspects(found)) == found.hypothesis.outliers:
            break
        other = without(found, rows)
        if other is None or (found is not start and other.log_evidence < found.log_evidence):
            break
        found = other
    return found


def confirmed(current: Fit) -> tuple[int, ...]:
    """Those upheld that still seem errors without each other. Neighbours can accuse each other."""
    out = Judge(current).out
    return tuple(row for row in upheld(current) if out[row])


def excused(current: Fit, outliers: Indices) -> Indices:
    """The worst of them, which a model need not predict."""
    order = np.argsort(-np.abs(current.residuals[outliers]), kind="stable")
    return outliers[order[: int(_EXCUSED * len(current.mean)) + 1]]
