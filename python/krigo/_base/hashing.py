"""Random numbers that depend on a key alone, so that every call finds them again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from krigo._base.typing import Floats, Rows

Keys = NDArray[np.uint64]


def _mixed(keys: Keys) -> Keys:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> 31, dtype=np.uint64)


def fresh_keys(rng: np.random.Generator, count: int) -> Keys:
    return rng.integers(2**64, size=count, dtype=np.uint64)


def row_keys(X: Rows) -> Keys:
    """Equal for equal rows of numbers."""
    keys: Any = np.full(len(X), 0x9E3779B97F4A7C15, np.uint64)
    for column in np.add(X.T, 0.0, dtype=np.float64, order="C"):  # makes -0.0 equal 0.0
        keys = _mixed(keys + column.view(np.uint64))
    return np.asarray(keys)


def keyed_normals(down: Keys, across: Keys) -> Floats:
    """A standard normal number for each pair of keys."""
    return np.asarray(ndtri(((_mixed(down[:, None] ^ across) >> 12) + 0.5) / 2**52))
