"""Noticing holes in the inputs that leave-one-out says nothing about."""

import numpy as np
from scipy.spatial import KDTree

from krigo._base.data import first_equal_rows, moments
from krigo._base.typing import Floats, Indices

_GAP_INPUTS = 4  # with more inputs, all of space is gaps
_BLOCKS = 128


def blocks_if_gaps(X: Floats) -> Indices | None:
    """Labels of compact blocks of rows, if the inputs have gaps much wider than their spacing.

    Predictions there reach farther than any leave-one-out does, and may favour another kernel.
    """
    rng, spread = np.random.default_rng(0), moments(X)[1]
    if not 0 < np.count_nonzero(spread) <= _GAP_INPUTS or len(X) < 8 * _BLOCKS:
        return None
    points = X[:, spread > 0] / spread[spread > 0]
    distinct, labels = np.unique(first_equal_rows(points), return_inverse=True)
    tree = KDTree(points[distinct])
    start, end = tree.data[rng.integers(tree.n, size=(2, 2000))]
    spacing, gaps = tree.query(start, 2)[0][:, 1], tree.query((start + end) / 2)[0]
    if tree.n < 8 * _BLOCKS or np.mean(gaps**2) < 4 * np.mean(spacing**2):
        return None
    return np.asarray(np.argsort(tree.indices)[labels] * _BLOCKS // tree.n)
