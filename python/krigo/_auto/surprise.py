"""What added rows mean for the automatic model: lone gross errors, or a contradiction."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krigo._auto.attributes import some_rows
from krigo._auto.choice import Choice
from krigo._auto.company import company
from krigo._auto.false_alarms import GROSS
from krigo._base.data import is_tied
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.transform import transformed
from krigo._process.mixture import Mixture
from krigo._process.protocol import NOISY

_ALLOWED, _MOST = 1.5, 20.0  # for each added row: the squared error, and its excess over that
_BY_CHANCE = 50.0  # which the sum for normal errors reaches once in millions of rows
_SHARE = 0.3  # of the rows: an excess so large spoils the whole model, even if one row brings it
_FAR = 7.0  # stds
_UNFORESEEN = 4.0  # stds of the function: its mean gives way to such a row, as noise would not
_QUICK_FIT = 500  # rows, up to which a fit takes about a second
_AROUND = 8  # neighbours for each input
_RARE = 0.03  # of the rows
_ALIKE = 0.25  # of a miss


class _Misses(NamedTuple):
    """Among the added rows."""

    unforeseen: Indices
    far: Indices  # those of them that may be gross errors
    masked: Indices  # far but for a rarely loud noise at them


def having_seen(
    X: Rows, may_err: bool, choice: Choice, before: Mixture, after: Mixture
) -> tuple[Choice, Mixture]:
    """The record and the model with the added rows X. `after` has taken them all."""
    if not choice.is_automatic:
        return choice, after
    unforeseen, far, masked = _misses(before, after, X)
    # A fit takes a narrow feature with very few rows for noise, beside which no row is a surprise.
    if len(masked) and _is_shared(after, masked):
        return replace(choice, surprise=np.inf), after
    if len(unforeseen) and not is_tied(before.data.y):
        outliers = np.append(choice.outliers, far)
        if not _are_refuted(after, unforeseen, outliers):
            return replace(choice, surprise=np.inf), after
        if may_err and len(far):
            kept = np.setdiff1d(range(before.rows, after.rows), far)
            choice, after = replace(choice, outliers=outliers), before.grown(after.data, X, kept)
    return replace(choice, surprise=max(choice.surprise + _excess(before, after), 0.0)), after


def is_contradicted(choice: Choice) -> bool:
    return not choice.surprise <= _BY_CHANCE  # a misfit that overflows is NaN


def _excess(before: Mixture, after: Mixture) -> float:
    """The step of Page's cumulative sum of the added rows' squared standardised errors, which is
    what they add to the misfit r' K^-1 r. So many small surprises count as one large one does."""
    old, new = before.components[0], after.components[0]
    variance = old.widening**2 * sum(share * factor**2 for share, factor in before.tails.cases())
    squares = (new.process.solution.misfit - old.process.solution.misfit) / variance
    excess = squares - _ALLOWED * (count := len(new.rows) - len(old.rows))
    return min(excess, _MOST * count) if excess < _SHARE * after.rows else excess


def _misses(before: Mixture, after: Mixture, X: Rows) -> _Misses:
    """The leading member judges, under the widest of the tails."""
    leading, (_, widest) = before.components[0], before.tails.cases()[-1]
    mean, std, _ = leading.process.predicting()(X, NOISY, None, None)
    added, (kernel, data, _, _) = np.arange(before.rows, after.rows), leading.process.model
    own = transformed(after.data.take(added), leading.transform)
    typical, rare = np.quantile(kernel.white_variance(some_rows(before).X), [0.5, 1 - _RARE])
    louder = np.where((noise := kernel.white_variance(own.X)) > rare, noise - typical, 0)
    widened = (widest * leading.widening) ** 2
    function = widened * np.maximum(std**2 - noise, 0)
    scatter = widened * np.minimum(noise, std**2) + own.noise.known

    def beyond(square: Floats) -> Indices:
        least = np.sqrt(np.maximum(square, GROSS**2 * np.var(data.y)))
        return np.asarray(added[np.abs(own.y - mean) > least])

    return _Misses(
        beyond(_UNFORESEEN**2 * function + _FAR**2 * scatter),
        far := beyond(_FAR**2 * (function + scatter)),
        np.setdiff1d(beyond(_FAR**2 * (function + scatter - widened * louder)), far),
    )


def _are_refuted(after: Mixture, rows: Indices, outliers: Indices) -> bool:
    """Errors fall independently, and good rows lie all around them. Any other miss may be news."""
    if after.rows <= _QUICK_FIT:
        return False
    X, kernel = after.data.X, after.components[0].process.model.kernel
    count = min(_AROUND * (after.width + 1), _QUICK_FIT)
    near = company(kernel, X, rows, count)
    is_amid = (X[near].min(axis=1) <= X[rows]) & (X[rows] <= X[near].max(axis=1))
    if not is_amid.all() or np.isin(near[:, :2], outliers).any():
        return False
    # In a gap, few of a row's neighbours have it among their own.
    some = near[:, :: count // _AROUND]
    theirs = company(kernel, X, some.ravel(), count).reshape(*some.shape, count)
    return bool(np.all(np.mean((theirs == rows[:, None, None]).any(axis=2), axis=1) >= 0.5))


def _is_shared(after: Mixture, rows: Indices) -> bool:
    """Whether both neighbours of some row miss as it does, which noise seldom would."""
    X, leading = after.data.X, after.components[0]
    near = np.column_stack([rows, company(leading.process.model.kernel, X, rows)]).ravel()
    mean = leading.process.mean(after.inputs.physical(X[near]))[:, 0]
    own, *others = (leading.transform.forward(after.data.y[near]) - mean).reshape(-1, 3).T
    return bool(np.all(np.abs(others - own) < _ALIKE * np.abs(own), axis=0).any())
