"""Type aliases that the modules share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Rows: TypeAlias = NDArray[Any]
"""Inputs, one a row: numbers, or any objects that a custom kernel understands."""
Description: TypeAlias = tuple[Any, ...]
"""A kernel as the nested tuples that the core reads."""
Seed: TypeAlias = int | np.random.RandomState | None
