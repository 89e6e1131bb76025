"""What one more run at a row is worth, as a logarithm, with its gradient."""

import numpy as np

from krigo import _core
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.noise import Noise
from krigo._process.component import Component
from krigo._process.mixture import Mixture
from krigo._process.process import Process
from krigo._process.protocol import LATENT

_ROUNDING = 1e-8  # of the response's std
_BELIEVED = 1e-4  # of the variance at a pending run: the least noise with which it is taken as done


def typical_noise(process: Process) -> float:
    kernel, data, _, _ = process.model
    every = slice(None, None, process.rows // 1000 + 1)
    return max(
        float(np.median(Noise.learned(kernel, data.X[every]) + data.noise.beside_kernel[every])), 0
    )


def _believing(process: Process, X: Rows, noise: float) -> Process:
    """As if runs at X had shown that its mean is right there.

    A noisy run at least halves the variance, so that a batch moves on. If it took all of it, the
    next run would seem worthless anywhere near, and go to the far corners.
    """
    mean, std, _ = process.predicting()(X, LATENT, None, None)
    kernel, _, inputs, _ = process.model
    total = np.clip(noise, _BELIEVED * std**2, std**2)
    total += 1e-13 * kernel.variance(inputs(X), noisy=False)
    known = Noise.summing_to(total, kernel, inputs(X)).known
    believing: Process = process.updated_quickly(X, mean[:, None], known[:, None])
    return believing


class Acquisition:
    """`sign` is 1 to maximise, -1 to minimise, and 0 to trace the contour at `level`."""

    def __init__(self, mixture: Mixture, sign: int, level: float, known: Rows, noisy: bool) -> None:
        """The best that is `known` is the best mean at those rows."""
        self._mixture, self._sign = mixture, sign
        self._processes = [each.process for each in mixture.components]
        self._noises = np.array([[typical_noise(each)] for each in self._processes])
        self._floors = (
            np.array([[np.std(p.model.data.y) or 1.0] for p in self._processes]) * _ROUNDING
        )
        self._discounts = self._noises
        if not sign:
            y = mixture.response(np.array([level]))
            self._aim_at(np.array([c.transform.forward(y) for c in mixture.components]))
            return
        levels, rows = self._best(known)
        self._aim_at(levels)
        if noisy:  # an error that a row shares with the best run cannot make it the better one
            pairs = zip(self._processes, rows, strict=True)
            self._processes = [_believing(each, known[[row]], 0) for each, row in pairs]
            self._discounts = 0 * self._noises

    def _aim_at(self, levels: Floats) -> None:
        """A step in z counts as the step in y that it makes at the level."""
        weights, self._levels = self._mixture.part_weights[:, None], levels
        gains = np.array([*map(Component.gain, self._mixture.components, levels, strict=True)])
        self._weights = weights * np.resize(gains, weights.shape)

    def _best(self, X: Rows) -> tuple[Floats, Indices]:
        """Each process's best mean, as a column, and its row."""
        gains = self._sign * np.array([each.mean(X)[:, 0] for each in self._processes])
        return self._sign * gains.max(axis=1, keepdims=True), gains.argmax(axis=1)

    def take_as_run(self, X: Rows) -> None:
        self._processes = [
            _believing(each, X, noise)
            for each, (noise,) in zip(self._processes, self._noises, strict=True)
        ]
        if self._sign:
            self._aim_at(
                self._sign * np.maximum(self._sign * self._levels, self._sign * self._best(X)[0])
            )

    def __call__(self, X: Rows, with_slopes: bool = False) -> tuple[Floats, Floats]:
        mean, std = np.empty((2, len(self._processes), len(X)))
        for k, process in enumerate(self._processes):
            process.predicting()(X, LATENT, mean[k], std[k])
        aim = self._sign, self._levels, self._discounts, self._floors
        found = _core.improvement(mean, std, *aim, self._mixture.widenings, self._weights)
        if not with_slopes:
            return found[0], np.empty(0)
        slopes = np.array([each.gradient(X, LATENT) for each in self._processes])[..., 0]
        return found[0], np.einsum("akm,kamd->md", found[1:].reshape(2, *mean.shape), slopes)


def most_telling(
    mixture: Mixture, X: Rows, allowed: Floats, spread: Floats, count: int
) -> list[int]:
    """Rows of X that in turn take the most from the variance at all of them, weighed by `spread`.

    Only those that are `allowed` are chosen.
    """
    covariance, noise = np.zeros((len(X), len(X))), np.zeros(len(X))
    for each in mixture.components:
        gain = np.sqrt(each.weight) * each.widening * each.gain(each.process.mean(X)[:, 0])
        covariance += each.process.standardized_covariance(X, False) * np.outer(gain, gain)
        noise += gain**2 * typical_noise(each.process)
    noise += 1e-9 * covariance.diagonal().max() + 1e-300
    chosen: list[int] = []
    for _ in range(count):
        variances = np.maximum(covariance.diagonal(), 0) + noise
        gains = np.where(
            allowed, np.einsum("r,rc,rc->c", spread, covariance, covariance) / variances, -1
        )
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
    return chosen
