"""Whether added rows contradict the automatic model, whose intervals would then be false."""

from dataclasses import replace

from krigo._auto.choice import Choice
from krigo._process.mixture import Mixture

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
