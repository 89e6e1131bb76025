"""The record of how one target's model came about."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from krigo._auto.candidates import Candidate
from krigo._base.typing import Floats, Indices
from krigo._model.ways import Way


class Calibration(NamedTuple):
    """Predictions of left-out training rows, which may stand more than once."""

    rows: Indices
    ranks: Floats  # the predicted probability below each one's y
    groups: int  # how many left: the number of independent trials
    levelled: tuple[int, ...]  # the inputs whose levels left whole
    sites: tuple[int, ...]  # and those whose sites did

    @classmethod
    def of(cls, ways: Sequence[Way], rows: Indices, ranks: Floats) -> Self:
        known = ~np.isnan(ranks)
        groups = round(sum(way.share * way.groups for way in ways))
        return cls(
            rows[known],
            ranks[known],
            groups,
            tuple(j for way in ways if not way.of_sites for j in way.inputs),
            tuple(j for way in ways if way.of_sites for j in way.inputs),
        )


@dataclass(frozen=True, kw_only=True)
class Choice:
    name: str  # of the leading candidate
    candidates: dict[str, Candidate]
    is_exact: bool  # whether the search was
    rows: int  # when it was fitted; `update` may have added more
    copies: int  # among those, which the search left out
    outliers: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    # The automatic model has these from its validation.
    calibration: Calibration | None = None
    explained: float | None = None  # the share of the variance of y; NaN if chance could give it
    surprise: float = 0.0  # at the rows that `update` has added

    @property
    def is_automatic(self) -> bool:
        return self.calibration is not None

    @property
    def found_nothing(self) -> bool:
        return self.explained is not None and bool(np.isnan(self.explained))
