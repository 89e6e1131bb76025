"""Whether a step of the search for structure stands."""

import numpy as np

from krigo._auto.fits import Fit
from krigo._base.typing import Floats

CLEAR = 3.0  # in log evidence: odds of 20 to 1
_TOLERABLE = 5.0
_ROWS_FOR_A_GAIN = 1000
_AS_GOOD = 1.003


def _worthwhile(base: Fit) -> float:
    """Large data support nearly any part, so there it must gain this much to repay its cost."""
    return len(base.evidence.data.y) / _ROWS_FOR_A_GAIN if base.evidence.layout else 0.0


def earns_its_place(step: str, richer: Fit, base: Fit) -> bool:
    """It gains in evidence or in leave-out score, and loses little in the other.

    Neither is safe alone. Where responses tie, the evidence can grow without end; and many
    parameters bent to few rows flatter any leave-out. Laplace's method itself loses about a fifth
    for each parameter that a heavy-tailed prior holds.
    """
    evidence, n = richer.log_evidence - base.log_evidence, len(base.evidence.data.y)
    added = len(richer.values) - len(base.values)
    if base.evidence.layout and evidence < _worthwhile(base) * (added > 0 or step == "outliers"):
        return False

    def score() -> float:
        return base.quick_score - richer.quick_score

    if step in ("all rows", "rougher"):  # the cautious ones
        return evidence < 0 or score() > -_TOLERABLE - n / 50
    if step == "outliers" and evidence < CLEAR and not base.hypothesis.outliers:
        return False  # calling a row wrong takes clear evidence
    return (evidence > 0.3 and score() > -_TOLERABLE - n / 50) or (
        evidence > -_TOLERABLE - added / 5 and score() > 1
    )


def leaves_nothing_to_find(best: Fit) -> bool:
    """On large data. At such an error, rounding decides the evidence and stalls every climb."""
    if not best.evidence.layout:
        return False
    return bool(np.mean(best.misses**2) < best.rounding**2)


def is_hopeless(richer: Fit, base: Fit) -> bool:
    """Such a step is not tried again."""
    return richer.log_evidence < base.log_evidence + _worthwhile(base) - CLEAR


def is_no_worse(losses: Floats, of_base: Floats) -> bool:
    """On average over some trials."""
    return bool(np.mean(losses / of_base) <= _AS_GOOD)
