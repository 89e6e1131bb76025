"""The probability of a response above a threshold, and how well the surrogate knows it.

Given a component's process z, it is G(u) for the margin u = (z - threshold) / noise, where G is the
distribution of the standardised noise. What is uncertain is z, the component, and the noise's size.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, owens_t
from sklearn.utils import gen_batches

from krigo._analysis.estimate import Belief, Estimate, Normals, Sampled
from krigo._analysis.groups import Groups
from krigo._analysis.view import require_process
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Rows, Seed
from krigo._base.validation import as_threshold, generator
from krigo._process.censoring import censored
from krigo._process.component import Tails
from krigo._process.functions import Draws
from krigo._process.mixture import Mixture, mixtures
from krigo._process.process import Process
from krigo._process.protocol import LATENT
from krigo._process.transformed import shift
from krigo.kernels._structured import StructuredKernel

_MOST_DOUBT = 0.25
_SHARPEST = 1e-9  # the noise that stands for none, as a share of the process's std
_HUGE = 1e60  # its square and its reciprocal's are still numbers
_CHUNK = 8192


def exceedance(
    model: Any,
    X: ArrayLike,
    threshold: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    include_noise: bool = True,
    random_state: Seed = 0,
) -> Estimate:
    """P(y > threshold) at each row of X, or its mean over each group of rows.

    On a grid it is a map, and along a flaw's size a probability-of-detection curve. With rows drawn
    from the inputs' distribution and one group for them all, it is a failure probability.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    X : array-like of shape (m, d)
    threshold : float, or one for each target
        In the units of y.
    groups : array-like of shape (m,), optional
        Rows with the same label are averaged together.
    include_noise : bool, default=True
        Whether y is a new observation, or the underlying function. The function either exceeds the
        threshold at a row or does not, so the interval of a single row then has the ends 0 or 1.
    random_state : int, RandomState or None, default=0
        Seeds the draws behind the std and interval of a group.

    Returns
    -------
    Estimate
        For each row, or for each group in sorted order.

    Examples
    --------
    >>> model, use = krigo.Kriging().fit(X, y), rng.random((2000, 2))
    >>> failure = krigo.exceedance(model, use, 1.5, groups=np.zeros(len(use)))
    >>> failure.value.round(1)
    array([0.1])
    """
    fitted, queries = require_process(model)._model_and_queries(X)
    thresholds, rng = as_threshold(threshold, fitted.targets), generator(random_state)
    blocks = None if groups is None else Groups.of(queries, groups)
    beliefs: list[Belief] = []
    for mixture, own in zip(mixtures(fitted), thresholds, strict=True):
        event = _Event(mixture := censored(mixture), own, bool(include_noise))
        if blocks is None:
            beliefs.append(_ByRow(event, queries))
        else:
            samples = blocks.sampled_means(mixture, partial(event.chances, rng=rng), rng)
            beliefs.append(Sampled(samples.clip(0, 1), blocks.means(_ByRow(event, blocks.X).value)))
    return Estimate(beliefs)


def _doubt(process: Process) -> float:
    """The relative error of a learned noise's std: from half the rows, for so many parameters."""
    source = process.model.kernel.source
    if isinstance(source, StructuredKernel):
        s = source.structure
        count = s.noisy + len(s.varying) * (2 if s.noise_steps else 1)
        count += sum(1 + len(box) for box in s.noisy_boxes)
    else:
        count = [role for role, _ in process.model.kernel.theta_roles(process.width or 1)].count(
            "noise"
        )
    return min(float(np.sqrt(count / process.rows)), _MOST_DOUBT)


def _chance(tails: Tails, margins: Floats) -> Floats:
    return np.asarray(sum(share * ndtr(margins / factor) for share, factor in tails.cases()))


class _Event:
    def __init__(self, mixture: Mixture, threshold: float, noisy: bool) -> None:
        self.mixture, self.noisy, (low, high) = mixture, noisy, mixture.limits
        self.doubts = np.array([_doubt(each.process) * noisy for each in mixture.components])
        y = mixture.response(np.array([threshold])).clip(-_HUGE, _HUGE)
        y = np.where(threshold < low, -_HUGE, np.where(threshold >= high, _HUGE, y))
        self._threshold = threshold
        self._in_z = np.array([each.transform.forward(y) for each in mixture.components])

    def chances(self, draws: Draws, rng: np.random.Generator) -> Callable[[Rows], Floats]:
        """Given each of these functions."""
        if not self.noisy:
            return lambda X: (draws.values(X) > self._threshold).astype(np.float64)
        k = draws.component
        sizes = np.exp(self.doubts[k] * rng.standard_normal(len(draws.columns)))
        sizes *= self.mixture.components[k].widening

        def at(X: Rows) -> Floats:
            noise = np.outer(np.sqrt(draws.correction.noise(X)) + 1 / _HUGE, sizes)
            return _chance(self.mixture.tails, (draws.process_values(X) - self._in_z[k]) / noise)

        return at

    def normals(self, X: Rows) -> Floats:
        """The mean less the threshold, its std, and the noise's: (3, components, m)."""
        found = np.empty((3, len(self._in_z), len(X)))
        for k, each in enumerate(self.mixture.components):
            each.process.predicting()(X, LATENT, found[0, k], found[1, k])
            found[2, k] = np.sqrt(each.process.noise(X))
        found[0] -= self._in_z
        return found


class _ByRow(Belief):
    """In closed form, since the margin is normal in each part of the mixture."""

    def __init__(self, event: _Event, X: Rows) -> None:
        mixture = event.mixture
        self._tails, self._noisy, self._weights = mixture.tails, event.noisy, mixture.part_weights
        self._widenings = np.array([[each.widening] for each in mixture.components])
        self._shifts = np.array([shift(each.transform, np.ones(1)) for each in mixture.components])
        self._doubts, self._normals = event.doubts[:, None], event.normals(X)
        self.value = self._by_chunks(self._probability)

    def _by_chunks(self, find: Callable[[Floats], Floats]) -> Floats:
        chunks = [self._normals[..., rows] for rows in gen_batches(self._normals.shape[2], _CHUNK)]
        return np.concatenate(map_tasks(find, chunks))

    def _cases(self, normals: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each case of the tails: the mean less the threshold, its std, and the noise's."""
        mean, std, noise = normals
        for _, factor in self._tails.cases():
            wide = factor * self._widenings
            if self._noisy:
                yield mean, wide * std, wide * noise
            else:  # the function is the mean of y given z
                yield mean + self._shifts * (wide * noise) ** 2, wide * std, 0 * noise

    def _probability(self, normals: Floats) -> Floats:
        scores = [m / (np.hypot(s, noise) + 1 / _HUGE) for m, s, noise in self._cases(normals)]
        return np.asarray(np.einsum("k,km->m", self._weights, ndtr(np.vstack(scores))).clip(0, 1))

    def _margins(self, normals: Floats) -> tuple[Floats, Floats]:
        """Their mean and std in each part, (parts, m)."""
        noise = self._widenings * (self._noisy * normals[2] + _SHARPEST * normals[1]) + 1 / _HUGE
        found = [
            (m / noise, np.hypot(s, self._doubts * m) / noise) for m, s, _ in self._cases(normals)
        ]
        means, stds = map(np.vstack, zip(*found, strict=True))
        return means, stds

    def std(self) -> Floats:
        def of_chunk(normals: Floats) -> Floats:
            """E[Phi(u / a) Phi(u / b)] is a bivariate normal probability, by Owen's T."""
            (mean, std), cases = self._margins(normals), self._tails.cases()
            first = sum(share * ndtr(-abs(mean) / np.hypot(a, std)) for share, a in cases)
            spread = 0.0 * mean
            for (share, a), (other, b) in product(cases, cases):
                slope = a * a / np.hypot(a * b, std * np.hypot(a, b))
                spread += 2 * share * other * owens_t(mean / np.hypot(a, std), slope)
            # The variance within a part is the same for p and 1 - p.
            within, own = first * (1 - first) - spread, np.where(mean > 0, 1 - first, first)
            between = (own - np.einsum("k,km->m", self._weights, own)) ** 2
            return np.asarray(
                np.sqrt(np.einsum("k,km->m", self._weights, within + between).clip(0))
            )

        return np.minimum(self._by_chunks(of_chunk), np.sqrt(self.value * (1 - self.value)))

    def quantiles(self, levels: Floats) -> Floats:
        margin = Normals(self._weights)
        return self._by_chunks(
            lambda normals: _chance(self._tails, margin.quantiles(*self._margins(normals), levels))
        )
