"""Derivatives and covariances of a response that is a transform of a normal variable z."""

import numpy as np
from numpy.polynomial import hermite_e
from scipy.special import factorial

from krigo import _core
from krigo._base.typing import Floats
from krigo._model.transform import Transform

_TERMS = 24
_NODES, _MASSES = hermite_e.hermegauss(64)
# Row k integrates a function of a standard normal variable against the k-th orthonormal polynomial.
_PROJECTIONS = (hermite_e.hermevander(_NODES, _TERMS) / np.sqrt(factorial(range(_TERMS + 1)))).T
_PROJECTIONS *= _MASSES / _MASSES.sum()


def moments(transform: Transform, mean: Floats, std: Floats) -> Floats:
    """The mean and std of y, (2, m), from those of z."""
    return _core.Mixture([1.0], [transform]).moments(mean[None], std[None])


def shift(transform: Transform, noise: Floats) -> Floats:
    """The function is the mean of y given z. That is the y of z plus this, for a noise variance."""
    return transform.rate * noise / 2


def slopes(transform: Transform, mean: Floats, std: Floats, of_z: Floats) -> Floats:
    """The derivatives of y's mean and std, from those of z's: both (2, m, d)."""
    if transform.rate == 0:
        return of_z
    step = 1e-5 / abs(transform.rate)
    by_mean = moments(transform, mean + step, std) - moments(transform, mean - step, std)
    wider = np.maximum(1e-4 * std, 1e-300)
    by_std = moments(transform, mean, std + wider) - moments(transform, mean, np.abs(std - wider))
    return np.asarray(
        (by_mean / (2 * step))[..., None] * of_z[0] + (by_std / (2 * wider))[..., None] * of_z[1]
    )


def covariance(transform: Transform, mean: Floats, of_z: Floats) -> Floats:
    """By Mehler's expansion: the sum over k of a_k a_k' times the k-th power of z's correlation.

    The last term takes the variance that the others leave, so the diagonal is exact.
    """
    if transform.rate == 0:
        return of_z
    std = np.sqrt(np.maximum(of_z.diagonal(), 0))
    values = transform.inverse(mean + std * _NODES[:, None]) - transform.inverse(mean)
    terms, variance = (
        np.einsum("kn,nm->km", _PROJECTIONS[1:], values),
        moments(transform, mean, std)[1] ** 2,
    )
    captured = np.sum(terms[:-1] ** 2, axis=0)
    terms *= np.sqrt(np.minimum(variance / np.where(captured > 0, captured, 1), 1))
    terms[-1] = np.sqrt(np.maximum(variance - captured, 0))
    scale = np.where(std > 0, std, 1)
    correlation, result = np.clip(of_z / scale / scale[:, None], -1, 1), np.zeros(of_z.shape)
    for term in terms[::-1]:
        result += np.outer(term, term)
        result *= correlation
    return result
