"""What one more run at a row is worth, as a logarithm, with its gradient.

Each part of the mixture is normal in its own z. A run of noise v moves the mean there by a step of
std s^2 / sqrt(s^2 + v), which is s itself without noise, and nothing at a row that is well known.
"""

import numpy as np
from scipy.special import erfcx

from krigo._base.typing import Floats, Rows
from krigo._model.jitter import with_least_jitter
from krigo._model.noise import Noise
from krigo._process.mixture import Component, Mixture
from krigo._process.process import Process
from krigo._process.protocol import LATENT

_ROUNDING = 1e-8  # of the response's std
_BELIEVED = 1e-4  # of the variance at a pending run: the noise with which it is taken as done


def _log_improvement(t: Floats) -> tuple[Floats, Floats]:
    """log(phi(t) + t Phi(t)) and its derivative, far into the tail (Ament and others 2023)."""
    near = np.minimum(t, 20)
    ratio = np.sqrt(np.pi / 2) * erfcx(-near / np.sqrt(2))  # Phi / phi
    rest = np.where(t < -1e4, 1 / np.minimum(t, -1) ** 2, 1 + near * ratio)
    value = np.log(rest) - near**2 / 2 - np.log(2 * np.pi) / 2
    return value + np.log(np.maximum(t, 20) / 20), np.where(
        t > 20, 1 / np.maximum(t, 20), ratio / rest
    )


def typical_noise(process: Process) -> float:
    kernel, data, _, _ = process.model
    every = slice(None, None, process.rows // 1000 + 1)
    return max(
        float(np.median(Noise.learned(kernel, data.X[every]) + data.noise.beside_kernel[every])), 0
    )


def _believing(process: Process, X: Rows) -> Process:
    """As if runs at X had shown that its mean is right there."""
    mean, std, _ = process.predicting()(X, LATENT, None, None)
    kernel, _, inputs, _ = process.model
    total = _BELIEVED * std**2 + 1e-13 * kernel.variance(inputs(X), noisy=False)
    known = Noise.summing_to(total, kernel, inputs(X)).known
    try:
        believing: Process = process.updated(X, mean[:, None], known[:, None])
    except np.linalg.LinAlgError:
        model = process.model.extended(X, mean[:, None], known[:, None])
        return with_least_jitter(process.method.condition, model)
    return believing


class Acquisition:
    """`sign` is 1 to maximise, -1 to minimise, and 0 to trace the contour at `level`."""

    def __init__(self, mixture: Mixture, sign: int, level: float, known: Rows) -> None:
        """The best that is `known` is the best mean at those rows."""
        self._mixture, self._sign = mixture, sign
        self._processes = [each.process for each in mixture.components]
        self._noises = np.array([[typical_noise(each)] for each in self._processes])
        self._floors = (
            np.array([[np.std(p.model.data.y) or 1.0] for p in self._processes]) * _ROUNDING
        )
        y = mixture.response(np.array([level]))
        self._aim_at(
            self._best(known)
            if sign
            else np.array([c.transform.forward(y) for c in mixture.components])
        )

    def _aim_at(self, levels: Floats) -> None:
        """A step in z counts as the step in y that it makes at the level."""
        weights, self._levels = self._mixture.part_weights[:, None], levels
        gains = np.array([*map(Component.gain, self._mixture.components, levels)])
        self._weights = weights * np.resize(gains, weights.shape)

    def _best(self, X: Rows) -> Floats:
        return np.array([[self._sign * np.max(self._sign * p.mean(X))] for p in self._processes])

    def take_as_run(self, X: Rows) -> None:
        self._processes = [_believing(each, X) for each in self._processes]
        if self._sign:
            self._aim_at(
                self._sign * np.maximum(self._sign * self._levels, self._sign * self._best(X))
            )

    def __call__(self, X: Rows, with_slopes: bool = False) -> tuple[Floats, Floats]:
        mixture, count = self._mixture, len(self._processes)
        mean, std = np.empty((2, count, len(X)))
        for k, process in enumerate(self._processes):
            process.predicting()(X, LATENT, mean[k], std[k])
        std += self._floors
        unseen = self._noises / (std**2 + self._noises)
        offset, step = mixture.widened(mean - self._levels, std * np.sqrt(1 - unseen + 1e-300))
        t = (self._sign or 1) * offset / step
        value, slope = _log_improvement(t) if self._sign else (-(t**2) / 2, -t)
        value += np.log(step * self._weights)
        shares = np.exp(value - (top := value.max(axis=0)))
        worth = top + np.log(total := shares.sum(axis=0))
        if not with_slopes:
            return worth, np.empty(0)
        by_mean, by_log_step = (
            (each * shares / total).reshape(-1, count, len(X)).sum(axis=0)
            for each in (slope * (self._sign or 1) / step, 1 - slope * t)
        )
        slopes = np.array([each.gradient(X, LATENT) for each in self._processes])[..., 0]
        chain = np.array([by_mean, by_log_step * (1 + unseen) / std])
        return worth, np.einsum("akm,kamd->md", chain, slopes)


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
