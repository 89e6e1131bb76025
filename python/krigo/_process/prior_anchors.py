"""Functions from the prior of a kernel that has no known spectrum.

They are drawn jointly at anchors: the training rows, and points in and around their range. What
those leave open at another point is drawn for that point alone, so every variance is right.
"""

from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy.linalg import solve_triangular
from scipy.stats import qmc

from krigo._base.data import is_numeric
from krigo._base.hashing import Keys, fresh_keys, keyed_normals, row_keys
from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Rows
from krigo._model.data import Model
from krigo._process.draws import pivoted_root
from krigo.kernels._resolved import Resolved

_INSIDE, _AROUND = 768, 256


class AnchoredSums(NamedTuple):
    kernel: Resolved
    anchors: Rows
    root: Floats  # of their covariance
    heights: Floats  # (anchors, functions)
    keys: Keys
    gains: Floats

    def __call__(self, X: Rows) -> Floats:
        V = solve_triangular(self.root, self.kernel.matrix(self.anchors, X), lower=True)
        rest = np.maximum(self.kernel.variance(X, noisy=False) - np.sum(V**2, axis=0), 0)
        numbers = X if is_numeric(X) else np.array([[crc32(repr(x).encode())] for x in X.tolist()])
        own = np.sqrt(rest)[:, None] * keyed_normals(row_keys(numbers), self.keys)
        return np.asarray((V.T @ self.heights + own) * self.gains)


class AnchoredPrior:
    def __init__(self, model: Model) -> None:
        self._kernel, X = model.kernel, model.data.X
        if is_numeric(X):
            X = X[:: len(X) // 4000 + 1].astype(np.float64)
            steps = qmc.Halton(X.shape[1], seed=0).random(_INSIDE + _AROUND)
            steps[_INSIDE:] = 2 * steps[_INSIDE:] - 0.5
            points, categories = X.min(axis=0) + np.ptp(X, axis=0) * steps, self._kernel.categories
            points[:, categories] = np.resize(X, points.shape)[:, categories]
            X = np.vstack([X, points])
        require_memory(3 * len(X) ** 2, "Drawing from this kernel", "Use a native kernel.")
        K = self._kernel.matrix(X, X)
        scale = np.sqrt(K.diagonal().max()) or 1.0
        root, order = pivoted_root(K / scale**2)
        rank = root.shape[1]
        self._anchors, self._root = X[order[:rank]], scale * root[:rank]

    def draw(self, gains: Floats, rng: np.random.Generator) -> AnchoredSums:
        """A function for each gain, by which it is multiplied."""
        heights = rng.standard_normal((len(self._root), len(gains)))
        keys = fresh_keys(rng, len(gains))
        return AnchoredSums(self._kernel, self._anchors, self._root, heights, keys, gains)
