"""Functions from the prior of a kernel that has no known spectrum.

They are drawn jointly at anchors: the training rows, and points in their range. What those leave
open elsewhere has the kernel's own variance, and the correlations that they leave of a stand-in.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.stats import qmc

from krigo._base.data import is_numeric
from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Rows
from krigo._model.data import Data, Model
from krigo._model.jitter import with_least_jitter
from krigo._model.noise import Noise
from krigo._model.units import ResponseMap
from krigo._process.draws import pivoted_root
from krigo._process.exact import EXACT
from krigo._process.prior_waves import WavePrior, WaveSums
from krigo._process.process import Process
from krigo._process.protocol import LATENT
from krigo._process.stand_in import stand_in
from krigo.kernels._resolved import Resolved

_ROWS, _BETWEEN = 4000, 768  # anchors
_TOLERANCE = 0.05  # of the error in a covariance, as a share of the prior variance


class AnchoredSums(NamedTuple):
    kernel: Resolved
    anchors: Rows
    root: Floats  # of their covariance
    heights: Floats  # (anchors, functions)
    stand_in: Process  # given the anchors
    misfit: float  # of its correlations
    waves: WaveSums  # from its prior
    explained: Process  # of those, by their values at the anchors
    gains: Floats

    def __call__(self, X: Rows) -> Floats:
        V = solve_triangular(self.root, self.kernel.matrix(self.anchors, X), lower=True)
        prior = self.kernel.variance(X, noisy=False)
        rest = np.maximum(prior - np.sum(V**2, axis=0), 0)
        if np.any(self.misfit * rest > _TOLERANCE * prior):
            raise ValueError(
                f"This needs functions drawn from {self.kernel.source}, whose correlations krigo "
                "cannot follow so far from the training rows. Use a native kernel, or sample_y."
            )
        std = self.stand_in.predicting()(X, LATENT, None, None)[1]
        ratio = np.sqrt(rest) / np.where(std > 0, std, np.inf)
        own = ratio[:, None] * (self.waves(X) - self.explained.mean(X))
        return np.asarray((V.T @ self.heights + own) * self.gains)


class AnchoredPrior:
    def __init__(self, model: Model) -> None:
        self._kernel, X = model.kernel, model.data.X
        if not is_numeric(X):
            raise ValueError(
                "This needs drawn functions, whose inputs must be numbers. Use sample_y."
            )
        X = X[:: len(X) // _ROWS + 1].astype(np.float64)
        points = X.min(axis=0) + np.ptp(X, axis=0) * qmc.Halton(X.shape[1], seed=0).random(_BETWEEN)
        categories = self._kernel.categories
        points[:, categories] = np.resize(X, points.shape)[:, categories]
        X = np.vstack([X, points])
        require_memory(4 * len(X) ** 2, "Drawing from this kernel", "Use a native kernel.")
        K = self._kernel.matrix(X, X)
        scale = np.sqrt(K.diagonal().max()) or 1.0
        root, order = pivoted_root(K / scale**2)
        # A fractional power may be slightly indefinite. Pivots near the misfit are then no use.
        rest, others = root[root.shape[1] :][:200], order[root.shape[1] :][:200]
        misfit = np.abs(rest @ rest.T - K[np.ix_(others, others)] / scale**2).max(initial=0)
        rank = int(np.sum(root.diagonal() ** 2 > 100 * misfit))
        self._anchors, self._root = X[order[:rank]], scale * root[:rank, :rank]
        known = Data(X[order[: max(rank, 1)]], zeros := np.zeros(max(rank, 1)), Noise(zeros))
        other, self._misfit = stand_in(self._kernel, model.data.X.astype(np.float64))
        self._stand_in = with_least_jitter(EXACT.condition, Model(other, known))
        self._waves = WavePrior(self._stand_in.model)

    def draw(self, gains: Floats, rng: np.random.Generator) -> AnchoredSums:
        """A function for each gain, by which it is multiplied."""
        heights = rng.standard_normal((len(self._root), len(gains)))
        waves, data = self._waves.draw(np.ones(len(gains)), rng), self._stand_in.model.data
        values, noise = waves(data.X), data.noise.beside_kernel
        values += rng.normal(0, 1, values.shape) * np.sqrt(noise)[:, None]
        explained = self._stand_in.given(values, ResponseMap(), means_only=True)
        parts = self._anchors, self._root, heights, self._stand_in, self._misfit, waves, explained
        return AnchoredSums(self._kernel, *parts, gains)
