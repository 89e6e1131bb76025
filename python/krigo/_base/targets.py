"""The names of the targets."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from krigo._base.data import as_table


def target_names(y: Any) -> list[str] | None:
    """As in scikit-learn, only strings are names."""
    y = nw.from_native(as_table(y), eager_only=True, allow_series=True, pass_through=True)
    names = (
        y.columns if isinstance(y, nw.DataFrame) else [y.name] if isinstance(y, nw.Series) else []
    )
    return names if names and all(name and isinstance(name, str) for name in names) else None


def target_position(target: Any, names: Sequence[str] | None, count: int) -> int:
    if names and isinstance(target, str) and target in names:
        return names.index(target)
    if isinstance(target, int | np.integer) and 0 <= target < count:
        return int(target)
    have = f"the targets {', '.join(names[:12])}{', ...' * (count > 12)}" if names else f"{count}"
    raise ValueError(f"There is no target {target!r}; the model has {have}.")
