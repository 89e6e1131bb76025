"""A kernel that has a spectrum, and nearly the correlations of one that has none.

A radial kernel that is valid in any dimension is a mixture of Gaussians (Schoenberg 1938). Products
of exponentials add those of the city-block distance.
"""

from contextlib import suppress
from functools import reduce

import numpy as np
from scipy.optimize import nnls

from krigo import _core
from krigo._base.typing import Description, Floats
from krigo._process.spectrum import NoSpectrum, Spectrum
from krigo.kernels import Kernel, OnColumns, Product, Sum, WhiteKernel
from krigo.kernels._read_as import ReadAs
from krigo.kernels._resolved import Native, Resolved, resolve

_BASES, _LAGS = 6, 400
_STEPS = np.geomspace(1e-3, 100, 60)  # in ranges of an input
_PARTS = [
    *(("radial", "gaussian", length) for length in 2 ** np.arange(-9, 6, 0.25)),
    *((form, "matern12", 2.0**k) for form in ("radial", "separable") for k in range(-9, 6)),
]


def _semivariances(kernel: Resolved, X: Floats, lags: Floats) -> Floats:
    """One less the correlation, from a few rows. No lag is negative, so positive inputs stay so."""
    found = []
    for row in X[:: len(X) // _BASES + 1, None]:
        stds = np.sqrt(kernel.variance(np.vstack([row, row + lags]), noisy=False).clip(1e-300))
        found.append(1 - kernel.matrix(row, row + lags)[0] / stds[0] / stds[1:])
    return np.asarray(np.mean(found, axis=0))


def _scales(kernel: Resolved, X: Floats) -> Floats:
    """How far along each input the semivariance reaches one and the same level."""
    ranges = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    along = [_semivariances(kernel, X, np.outer(_STEPS, axis)) for axis in np.diag(ranges)]
    curves = np.log(np.maximum.accumulate(along, axis=1).clip(1e-300))
    level = curves[:, _STEPS.searchsorted(1)].max() - np.log(4)
    return np.asarray(ranges * np.exp([np.interp(level, each, np.log(_STEPS)) for each in curves]))


def _fitted(kernel: Resolved, X: Floats) -> tuple[Description, float]:
    """By least relative error, at lags from far below the length scales to far above."""
    scales, width = _scales(kernel, X), X.shape[1]
    directions = np.random.default_rng(0).standard_normal((_LAGS, width)) ** 2
    directions[::4] = np.resize(np.eye(width), directions[::4].shape)  # where a sum would differ
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    lags = np.geomspace(3e-3, 100, _LAGS)[:, None] * directions * scales
    wanted = _semivariances(kernel, X, lags)
    parts = [(*form, 0.0, False, length * scales, False, None) for *form, length in _PARTS]
    offered = np.hstack([1 - _core.kernel_matrix(p, lags, np.zeros((1, width))) for p in parts])
    unit = np.abs(wanted) + 1e-10
    variances = nnls(offered / unit[:, None], wanted / unit, maxiter=100 * len(parts))[0]
    terms: list[Description] = [
        ("product", ("constant", float(variance), False), part)
        for variance, part in zip(variances, parts, strict=True)
        if variance > 0
    ]
    rest: Description = "constant", max(1 - float(variances.sum()), 0.0), False
    size = "constant", float(kernel.variance(X, noisy=False).mean()), False
    whole = reduce(lambda left, right: ("sum", left, right), terms, rest)
    return ("product", size, whole), float(np.abs(offered @ variances - wanted).max())


def _description(kernel: Kernel, X: Floats) -> tuple[Description, float]:
    """Only the parts without a spectrum are replaced, and the noise is left out."""
    if type(kernel) is WhiteKernel:
        return ("constant", 0.0, False), 0.0
    if type(kernel) in (Sum, Product):
        (left, first), (right, second) = _description(kernel.k1, X), _description(kernel.k2, X)
        return ("sum" if type(kernel) is Sum else "product", left, right), max(first, second)
    if type(kernel) is OnColumns:
        inner, misfit = _description(kernel.kernel, X[:, kernel._positions()])
        return ("columns", inner, kernel._positions()), misfit
    if type(kernel) is ReadAs:
        inner, misfit = _description(kernel.kernel, X[:, : X.shape[1] - (kernel.twinned >= 0)])
        return ("read_as", inner, kernel.categories, kernel.twinned), misfit
    if isinstance(resolved := resolve(kernel), Native):
        with suppress(NoSpectrum):
            tree = _core.KernelTree(resolved.description, X.shape[1])
            Spectrum(tree, np.ones(len(tree.features)))
            return resolved.description, 0.0
    return _fitted(resolved, X)


def stand_in(kernel: Resolved, X: Floats) -> tuple[Resolved, float]:
    """With the largest error in a correlation."""
    description, misfit = _description(kernel.source, X)
    return Native(kernel.source, description), misfit
