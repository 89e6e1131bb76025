"""Type aliases that the modules share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Rows = NDArray[Any]
"""Inputs, one a row: numbers, or any objects that a custom kernel understands."""
type Description = tuple[Any, ...]
"""A kernel as the nested tuples that the core reads."""
type Seed = int | np.random.RandomState | None
