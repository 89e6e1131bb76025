"""What added rows mean for the automatic model: lone gross errors, or a contradiction."""

from dataclasses import replace
from typing import Any

import numpy as np

from krigo._auto.choice import Choice
from krigo._auto.outliers import GROSS, company
from krigo._base.data import is_tied
from krigo._base.typing import Indices, Rows
from krigo._model.transform import transformed
from krigo._process.mixture import Mixture
from krigo._process.protocol import NOISY

_ALLOWED, _MOST = 1.5, 20.0  # for each added row: the squared error, and its excess over that
_BY_CHANCE = 50.0  # which normal errors reach once in millions of rows
_SHARE = 0.3  # of the rows: an excess so large spoils the whole model, even if one row brings it


def having_seen(choice: Choice, before: Mixture, after: Mixture) -> Choice:
    """Page's cumulative sum of the added rows' squared standardised errors, which is what they
    add to the misfit r' K^-1 r. So many small surprises count as one large one does."""
    if not choice.is_automatic:
        return choice
    old, new = before.components[0], after.components[0]
    variance = old.widening**2 * sum(share * factor**2 for share, factor in before.tails.cases())
    squares = (new.process.solution.misfit - old.process.solution.misfit) / max(variance, 1)
    excess = squares - _ALLOWED * (count := after.rows - before.rows)
    if excess < _SHARE * after.rows:
        excess = min(excess, _MOST * count)
    return replace(choice, surprise=max(choice.surprise + excess, 0.0))


def is_contradicted(choice: Choice) -> bool:
    return not choice.surprise <= _BY_CHANCE  # a misfit that overflows is NaN


def without_errors(
    X: Rows, choice: Choice, before: Mixture, after: Mixture
) -> tuple[Choice, Mixture]:
    """The members leave out the gross errors among the added rows X.

    Errors fall independently, so one beside another contradicts the model instead.
    """
    if not choice.is_automatic or is_contradicted(choice):
        return choice, after
    added = np.arange(before.rows, after.rows)
    is_error = _are_gross(before, after, X, added)
    if not is_error.any() or is_tied(before.data.y):
        return choice, after
    choice = replace(choice, outliers=np.append(choice.outliers, added[is_error]))
    kernel = before.components[0].process.model.kernel
    if np.isin(company(kernel, after.data.X, added[is_error]), choice.outliers).any():
        return replace(choice, surprise=np.inf), after
    components = before.components
    if not is_error.all():
        kept = X[~is_error], added[~is_error]
        components = [each.updated(after.data, *kept) for each in components]
    return choice, after.of(components)


def _are_gross(before: Mixture, after: Mixture, X: Rows, added: Indices) -> Any:
    """By the leading member, under the widest of the tails."""
    leading, (_, widest) = before.components[0], before.tails.cases()[-1]
    mean, std, _ = leading.process.predicting()(X, NOISY, None, None)
    own = transformed(after.data.take(added), leading.transform)
    variance = (widest * leading.widening * std) ** 2 + own.noise.known
    least = np.maximum(np.sqrt(_BY_CHANCE * variance), GROSS * np.std(leading.process.model.data.y))
    return np.abs(own.y - mean) > least
