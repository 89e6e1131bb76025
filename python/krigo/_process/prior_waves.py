"""Functions from a model's prior, as sums of the waves that matter to its posterior.

Data explain the common waves. What is left may lie so far in the spectrum's tails that no plain
sample would reach it. So waves are chosen by how badly the model predicts them at some probes.
"""

from typing import NamedTuple

import numpy as np

from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Model
from krigo._model.jitter import with_least_jitter
from krigo._model.noise import Noise
from krigo._model.units import InputMap
from krigo._process.exact import EXACT
from krigo._process.spectrum import Sample, Spectrum
from krigo._process.waves import Embedding, Waves

WAVES = 1024
_POOL = 4 * WAVES
_ROWS, _CLUSTER = 1000, 300  # that stand for more: all, and those of them that lie together
_NEAR, _AMONG, _FAR = 12, 24, 12  # probes
_ROUNDS, _EFFECTIVE = 3, 80
# No probe needs the rare long waves, but the mean over a wide region consists of them.
_LONGER, _LONG_SHARE = (0.2, 0.04, 0.008), 0.2


class WaveSums(NamedTuple):
    embedding: Embedding
    waves: Waves
    heights: Floats  # (functions, waves)

    def __call__(self, X: Rows) -> Floats:
        return self.waves.sums(self.embedding(X), self.heights)


class WavePrior:
    """Raises NoSpectrum if the kernel has none."""

    def __init__(self, model: Model) -> None:
        rng = np.random.default_rng(0)
        kernel, data, _, _ = model = _small(model, rng)
        self._embedding = Embedding(kernel, np.median(data.X, axis=0, keepdims=True))
        probes = _probes(model, rng)
        self._features = self._embedding(np.vstack([data.X, probes]))
        squares = np.mean(self._features[: len(data.X)] ** 2, axis=0)
        self._spectrum = spectrum = Spectrum(self._embedding.tree(), squares)
        weights = with_least_jitter(EXACT.condition, model).weights(probes)[..., 0]
        self._errors = np.hstack([-weights, np.eye(len(probes))])
        self._of_noise = np.einsum("pi,i->p", weights**2, data.noise.total(kernel, data.X))

        proposals = np.array([spectrum.hotter(spectrum.own, each) for each in (1, 2.5, 8)])
        for _ in range(_ROUNDS):
            sample = spectrum.sample(proposals, WAVES, rng)
            best = self._refitted(sample, self._shares(sample.waves)[:, :-_FAR].mean(axis=1))
            proposals = np.array([best, best, spectrum.hotter(best, 2)])
        own, halfway = spectrum.own, (spectrum.own + best) / 2
        longer = [np.where(spectrum.is_branch, halfway, each) for each in _LONGER]
        self._proposals = np.vstack([*longer, best, proposals, proposals[-1], own, halfway])

    def _shares(self, waves: Waves) -> Floats:
        """Of each wave in the posterior variance at each probe, (waves, probes)."""
        parts = waves.variances[:, None] * waves.combinations(self._features, self._errors) ** 2
        return np.asarray(parts / (parts.sum(axis=0) + self._of_noise + 1e-300))

    def _refitted(self, sample: Sample, shares: Floats) -> Floats:
        """The cross-entropy method: each choice's mean among the waves that matter."""
        spectrum, weights = self._spectrum, shares / (shares.max() or 1.0) + 1e-100
        while weights.sum() ** 2 < _EFFECTIVE * (weights @ weights):
            weights **= 0.8
        total, squares = (np.einsum("w,wc->c", each, sample.met) for each in (weights, weights**2))
        means = np.einsum("w,wc->c", weights, sample.choices) / (total + 1e-300)
        # Many choices that moved by chance would together spoil the weights.
        is_clear = (means - 1) * total > 2 * np.sqrt(squares)
        plain = np.where(is_clear, means, 1)
        return np.asarray(np.where(spectrum.is_branch, means.clip(0.03, 0.97), plain))

    def draw(self, gains: Floats, rng: np.random.Generator) -> WaveSums:
        """A function for each gain, by which it is multiplied. They share one sample of waves."""
        pool = self._spectrum.sample(self._proposals, _POOL, rng).waves
        needs = np.sqrt(np.mean(self._shares(pool) ** 2, axis=1)) + 1e-100
        is_long = np.arange(_POOL) % len(self._proposals) < len(_LONGER)
        needs += is_long * needs.sum() * _LONG_SHARE / is_long.sum()
        rows, chances = _thinned(needs, np.argsort(pool.variances, kind="stable"), rng)
        waves = pool.take(rows)
        heights = rng.standard_normal((len(gains), len(rows))) * np.sqrt(waves.variances / chances)
        return WaveSums(self._embedding, waves, gains[:, None] * heights)


def _thinned(needs: Floats, order: Indices, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """A systematic sample along `order`, and each one's chance: by its need, but at most one."""
    falling = np.sort(needs)[::-1]
    gains = (WAVES - np.arange(WAVES)) / falling[::-1].cumsum()[::-1][:WAVES]
    chances = np.minimum(needs * gains[np.argmax(gains * falling[:WAVES] <= 1)], 1)
    rows = order[np.diff(np.floor(np.append(0, chances[order].cumsum()) + rng.random())) > 0]
    return rows, chances[rows]


def _small(model: Model, rng: np.random.Generator) -> Model:
    """In standardised units. Rows that stand for more have as much less noise, and the first lie
    together, as closely as all do."""
    kernel, data = model.kernel, model.data._replace(y=np.zeros(n := len(model.data.X)))
    data = data._replace(X=np.asarray(data.X, dtype=np.float64))
    if n <= _ROWS:
        return Model(kernel, data.take(rng.permutation(n)))
    U = InputMap.standardizing(data.X)(data.X)
    order = np.argsort(np.sum((U - U[rng.integers(n)]) ** 2, axis=1))
    data = data.take(np.append(order[:_CLUSTER], rng.permutation(order[_CLUSTER:]))[:_ROWS])
    total = data.noise.total(kernel, data.X)
    total[_CLUSTER:] *= _ROWS / n
    return Model(kernel, data._replace(noise=Noise.summing_to(total, kernel, data.X)))


def _probes(model: Model, rng: np.random.Generator) -> Floats:
    """Between a row and its neighbour; anywhere among the rows; and ever farther beyond them."""
    X, categories = model.data.X, model.kernel.categories
    U, starts = InputMap.standardizing(X)(X), np.arange(_NEAR) % len(X)
    squares = np.sum((U[starts, None] - U) ** 2, axis=2)
    ends = np.where(squares > 0, squares, np.inf).argmin(axis=1)
    near = X[starts] + np.geomspace(0.1, 0.5, _NEAR)[:, None] * (X[ends] - X[starts])
    first, second = np.take_along_axis(
        X[None], rng.integers(len(X), size=(2, _AMONG + _FAR, X.shape[1])), axis=1
    )
    others = first + rng.uniform(0, 0.5, first.shape) * (second - first)
    steps = rng.standard_normal((_FAR, X.shape[1])) * np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
    others[_AMONG:] += np.geomspace(1, 100, _FAR)[:, None] * steps
    near[:, categories], others[:, categories] = X[starts][:, categories], first[:, categories]
    return np.vstack([near, others])
