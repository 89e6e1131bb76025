"""The neighbours of a row, which tell a lone error from a feature."""

import numpy as np
from scipy.spatial import KDTree

from krigo._base.typing import Floats, Indices
from krigo._process.layout import metric
from krigo.kernels._resolved import Resolved


def scaled_points(kernel: Resolved, X: Floats) -> Floats:
    scales = metric(kernel, X)
    return np.asarray(X / np.clip(scales / scales.min(), 1, 4))


def company(kernel: Resolved, X: Floats, rows: Indices, count: int = 2) -> Indices:
    """The nearest other rows of each. Among replicates, a row need not come first itself."""
    points = scaled_points(kernel, X)
    near: Indices = KDTree(points).query(points[rows], count + 1)[1]
    return np.where(near[:, 1:] == rows[:, None], near[:, :1], near[:, 1:])
