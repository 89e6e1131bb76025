"""Random waves of any kernel tree. In a sum a wave takes one branch, and in a product both.

A wave follows from its choices: a depth in a tail, which is exponential, or a branch, which is 0
or 1. A proposal gives each choice a mean of its own, and the waves' variances make up for that.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp

from krigo import _core
from krigo._base.hashing import fresh_keys
from krigo._base.typing import Floats, Indices
from krigo._process.waves import Waves
from krigo.kernels._spectra import SPECTRA, Source

_DEEPEST, _RAREST = 45.0, 1e-15
_HIGHEST_POWER = 16
_UNRELATED = 100.0  # a spread of phases, in radians, that leaves two levels no correlation


class NoSpectrum(Exception):
    """Some part of the kernel has none that is known."""


class Sample(NamedTuple):
    waves: Waves
    choices: Floats  # (waves, choices), and zero where a wave has not met that choice
    met: Floats


class Spectrum:
    def __init__(self, tree: _core.KernelTree, squares: Floats) -> None:
        """`squares` has the features' typical ones."""
        self.nodes, self.features = tree.nodes, tree.features
        self.sizes: list[float] = []  # each node's typical variance
        for node in self.nodes:
            self.sizes.append(self._size(node, squares))
        trial = _Walk(self, np.empty((0, 0)), np.random.default_rng(0))
        self.is_branch = np.array(trial.shares) < 1
        self.own: Floats = np.array(trial.shares)  # the proposal that is the spectrum itself

    def _size(self, node: _core.Node, squares: Floats) -> float:
        left, right = (self.sizes[i] if i >= 0 else 0.0 for i in (node.left, node.right))
        match node.kind:
            case "sum":
                return left + right
            case "product":
                return left * right
            case "power" if node.parameter in range(_HIGHEST_POWER + 1):
                return float(left**node.parameter)
            case "constant" if node.parameter >= 0:
                return node.parameter
            case "white":
                return 0.0
            case "dot_product":
                numeric = squares[node.first_feature :][: node.features - node.levels]
                return node.parameter**2 + float(numeric.sum()) + node.levels + 1e-100
            case "blend" | "amplitude":
                return 1.0
            case "radial" if node.family in SPECTRA:
                return 1.0
        raise NoSpectrum

    def hotter(self, proposal: Floats, factor: float) -> Floats:
        """With tails so many times deeper, and branches nearer to even."""
        return np.where(self.is_branch, expit(logit(proposal) / factor), proposal * factor)

    def sample(self, proposals: Floats, count: int, rng: np.random.Generator) -> Sample:
        """Each proposal gives an equal share. A wave's weight is by the density of them all."""
        own = np.arange(count) % len(proposals)
        walk = _Walk(self, proposals[own], rng)
        means = np.vstack([self.own, proposals])
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = np.where(self.is_branch, logit(means), -1 / means)
            levels = np.where(self.is_branch, np.log1p(-means), -np.log(means))
        logs = np.einsum("wc,pc->pw", walk.choices, slopes)
        logs += np.einsum("wc,pc->pw", walk.met, levels)
        weights = np.exp(-logsumexp(logs[1:] - logs[0], axis=0, b=np.bincount(own)[:, None]))
        waves = Waves(
            walk.frequencies / (2 * np.pi),
            rng.random(count),
            walk.powers,
            2 * walk.variances * weights,
            fresh_keys(rng, count),
            np.flatnonzero([each.is_level for each in self.features]),
        )
        return Sample(waves, walk.choices, walk.met)


class _Walk:
    """Takes the waves down the tree, each with its row of `means`. Without any, it only lists the
    choices: `shares` has 1 for a depth, and for a branch the probability of the rarer way."""

    def __init__(self, spectrum: Spectrum, means: Floats, rng: np.random.Generator) -> None:
        self._spectrum, self._means, self._rng = spectrum, means, rng
        self.shares: list[float] = []
        self.choices, self.met = np.zeros((2, *means.shape))
        self.frequencies = np.zeros((len(means), len(spectrum.features)))
        self.powers = np.zeros(self.frequencies.shape, np.intp)
        self.variances = np.ones(len(means))
        self._visit(len(spectrum.nodes) - 1, np.arange(len(means)))

    def _choose(self, rows: Indices, count: int, share: float = 1.0) -> Floats:
        own = slice(len(self.shares), len(self.shares) + count)
        self.shares += [share] * count
        if len(rows) == 0:
            return np.empty((0, count))
        means = self._means[rows, own]
        if share < 1:
            found = 1.0 * (self._rng.random(means.shape) < means)
        else:
            found = means * self._rng.standard_exponential(means.shape)
        self.choices[rows, own], self.met[rows, own] = found, 1
        return np.asarray(np.minimum(found, _DEEPEST))

    def _split(self, rows: Indices, first: float, second: float) -> tuple[Indices, Indices]:
        """By the sizes of two branches."""
        if min(first, second) == 0:
            return (rows, rows[:0]) if first else (rows[:0], rows)
        share = max(min(first, second) / (first + second), _RAREST)
        is_rare = self._choose(rows, 1, share)[:, 0] > 0
        self.variances[rows] /= np.where(is_rare, share, 1 - share)
        is_first = is_rare == (first < second)
        return rows[is_first], rows[~is_first]

    def _visit(self, index: int, rows: Indices) -> None:
        node, sizes = self._spectrum.nodes[index], self._spectrum.sizes
        match node.kind:
            case "sum":
                left, right = self._split(rows, sizes[node.left], sizes[node.right])
                self._visit(node.left, left)
                self._visit(node.right, right)
            case "product":
                self._visit(node.left, rows)
                self._visit(node.right, rows)
            case "power":
                for _ in range(int(node.parameter)):
                    self._visit(node.left, rows)
            case "blend":
                varying = self._split(rows, node.parameter, 1.0)[0]
                self.variances[rows] /= 1 + node.parameter
                self.variances[varying] *= node.parameter
                self._visit(node.left, varying)
            case "constant" | "white":
                self.variances[rows] *= sizes[index]
            case "amplitude":
                self.powers[rows, node.first_feature] += 1
            case "dot_product":
                self._linear(node, rows)
            case _:
                self._radial(node, rows)

    def _linear(self, node: _core.Node, rows: Indices) -> None:
        """A wave takes the constant, one numeric feature, or one feature's levels."""
        terms = self._rng.integers(-1, node.features, size=len(rows))
        self.variances[rows] *= (node.features + 1) * np.where(terms < 0, node.parameter**2, 1)
        is_level, features = terms >= node.features - node.levels, node.first_feature + terms
        self.frequencies[rows[is_level], features[is_level]] = _UNRELATED
        numeric = (terms >= 0) & ~is_level
        self.powers[rows[numeric], features[numeric]] += 1

    def _radial(self, node: _core.Node, rows: Indices) -> None:
        first, numeric = node.first_feature, node.features - node.levels
        source = Source(lambda count: self._choose(rows, count), self._rng)
        w, weights, stretch = SPECTRA[node.family](source, numeric, node.parameter)
        if w.shape[1] != numeric or (node.levels and stretch is None):
            raise NoSpectrum
        self.frequencies[rows, first : first + numeric] += w
        self.variances[rows] *= weights
        # Levels are the corners of a simplex, each on an axis of its own.
        for f in range(first + numeric, first + node.features):
            assert stretch is not None
            spread = stretch / (np.sqrt(2) * self._spectrum.features[f].scale)
            self.frequencies[rows, f] = np.hypot(self.frequencies[rows, f], spread)
