"""What added rows mean for the automatic model: lone gross errors, or a contradiction."""

from dataclasses import replace

import numpy as np

from krigo._auto.attributes import some_rows
from krigo._auto.choice import Choice
from krigo._auto.company import company
from krigo._auto.false_alarms import GROSS
from krigo._base.data import is_tied
from krigo._base.typing import Indices, Rows
from krigo._model.transform import transformed
from krigo._process.mixture import Mixture
from krigo._process.protocol import NOISY

_ALLOWED, _MOST = 1.5, 20.0  # for each added row: the squared error, and its excess over that
_BY_CHANCE = 50.0  # which the sum for normal errors reaches once in millions of rows
_SHARE = 0.3  # of the rows: an excess so large spoils the whole model, even if one row brings it
_FAR = 7.0  # stds
_UNFORESEEN = 4.0  # stds of the function, which such a row moves by as many
_QUICK_FIT = 500  # rows, up to which a fit takes about a second
_AROUND = 8  # neighbours for each input
_RARE = 0.03  # of the rows
_ALIKE = 0.25  # of a miss


def having_seen(
    X: Rows, may_err: bool, choice: Choice, before: Mixture, after: Mixture
) -> tuple[Choice, Mixture]:
    """The record and the model with the added rows X. `after` has taken them all."""
    if not choice.is_automatic:
        return choice, after
    doubtful, far, excused = _misses(before, after, X)
    # A fit takes a narrow feature with very few rows for noise, beside which no row is a surprise.
    if len(excused) and _is_shared(after, excused):
        return replace(choice, surprise=np.inf), after
    if may_err and len(doubtful) and not is_tied(before.data.y):
        outliers = np.append(choice.outliers, far)
        if not _are_refuted(after, doubtful, outliers):
            return replace(choice, surprise=np.inf), after
        if len(far):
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
    squares = (new.process.solution.misfit - old.process.solution.misfit) / max(variance, 1)
    excess = squares - _ALLOWED * (count := len(new.rows) - len(old.rows))
    return min(excess, _MOST * count) if excess < _SHARE * after.rows else excess


def _misses(before: Mixture, after: Mixture, X: Rows) -> tuple[Indices, Indices, Indices]:
    """The added rows that the model did not foresee; those of them that miss far; and those that
    only a rarely loud noise at them excuses.

    The leading member judges, under the widest of the tails.
    """
    leading, (_, widest) = before.components[0], before.tails.cases()[-1]
    mean, std, _ = leading.process.predicting()(X, NOISY, None, None)
    added, (kernel, data, _, _) = np.arange(before.rows, after.rows), leading.process.model
    own = transformed(after.data.take(added), leading.transform)
    typical, rare = np.quantile(kernel.white_variance(some_rows(before).X), [0.5, 1 - _RARE])
    louder = np.where((noise := kernel.white_variance(own.X)) > rare, noise - typical, 0)
    widened = (widest * leading.widening) ** 2
    of_function = widened * np.maximum(std**2 - noise, 0)
    far = _FAR**2 * (widened * std**2 + own.noise.known)
    bounds = far - (_FAR**2 - _UNFORESEEN**2) * of_function, far, far - _FAR**2 * widened * louder
    least = np.sqrt(np.maximum(bounds, GROSS**2 * np.var(data.y)))
    is_doubtful, is_far, would_be = np.abs(own.y - mean) > least
    return added[is_doubtful], added[is_far], added[would_be & ~is_far]


def _are_refuted(after: Mixture, rows: Indices, outliers: Indices) -> bool:
    """Errors fall independently, and good rows lie all around them. Any other miss may be news."""
    if after.rows <= _QUICK_FIT:
        return False
    X, kernel = after.data.X, after.components[0].process.model.kernel
    near = company(kernel, X, rows, min(_AROUND * (after.width + 1), _QUICK_FIT))
    is_amid = (X[near].min(axis=1) <= X[rows]) & (X[rows] <= X[near].max(axis=1))
    return bool(is_amid.all() and not np.isin(near[:, :2], outliers).any())


def _is_shared(after: Mixture, rows: Indices) -> bool:
    """Whether both neighbours of some row miss as it does, which noise seldom would."""
    X, leading = after.data.X, after.components[0]
    near = np.column_stack([rows, company(leading.process.model.kernel, X, rows)]).ravel()
    mean = leading.process.mean(after.inputs.physical(X[near]))[:, 0]
    own, *others = (leading.transform.forward(after.data.y[near]) - mean).reshape(-1, 3).T
    return bool(np.all(np.abs(others - own) < _ALIKE * np.abs(own), axis=0).any())
