"""The spectral densities of the correlation families: R(u - u') = E[weight cos(w . (u - u'))].

Whatever is random in a far tail comes from `depths`, whose entries are minus the logarithm of a
tail's probability. They are standard exponential, unless the caller wants more of the tails.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv, gammaincinv, ive, ndtri_exp, spherical_jn

from krigo._base.typing import Floats

type Depths = Callable[[int], Floats]  # (waves, so many columns)
_SHARP = 1e3  # of a periodic kernel, beyond which its harmonics are normal


class Frequencies(NamedTuple):
    w: Floats  # (waves, inputs)
    weights: Floats | float = 1.0
    stretch: Floats | None = None  # of a Gaussian, if the family is a mixture of those


class Source(NamedTuple):
    depths: Depths
    rng: np.random.Generator

    def normals(self, columns: int) -> Floats:
        sizes = ndtri_exp(-self.depths(columns) - np.log(2))
        return np.asarray(np.copysign(sizes, self.rng.random(sizes.shape) - 0.5))


def _stretched(source: Source, inputs: int, stretch: Floats | float) -> Frequencies:
    normals = source.normals(inputs)
    stretch = np.broadcast_to(stretch, len(normals))
    return Frequencies(normals * stretch[:, None], stretch=stretch)


def _gaussian(source: Source, inputs: int, shape: float) -> Frequencies:
    return _stretched(source, inputs, 1.0)


@cache
def _gamma_table(nu: float) -> tuple[Floats, Floats]:
    """Logarithms of depths in the lower tail, and of the variable there."""
    depths = np.geomspace(1e-9, 100, 2000)
    return np.log(depths), np.log(gammaincinv(nu, np.exp(-depths)))


def _matern(nu: float, source: Source, inputs: int, shape: float) -> Frequencies:
    """Student's t with 2 nu degrees of freedom."""
    log_gamma = np.interp(np.log(source.depths(1)[:, 0] + 1e-9), *_gamma_table(nu))
    return _stretched(source, inputs, np.sqrt(nu) * np.exp(-log_gamma / 2))


def _rational(source: Source, inputs: int, alpha: float) -> Frequencies:
    gamma = gammainccinv(alpha, np.exp(-source.depths(1)[:, 0]))
    return _stretched(source, inputs, np.sqrt(gamma / alpha))


def _periodic(source: Source, inputs: int, shape: float) -> Frequencies:
    """Harmonic k has the share exp(-z) I_k(z), with z = 1 / shape^2."""
    if (z := shape**-2) > _SHARP:
        return Frequencies(2 * np.pi * np.rint(source.normals(1) / shape))
    beyond = 2 * ive(np.arange(int(40 + 12 / shape), 0, -1), z).cumsum()
    harmonics = len(beyond) - np.searchsorted(beyond, np.exp(-source.depths(1)))
    signs = source.rng.choice([-1, 1], harmonics.shape)
    return Frequencies(2 * np.pi * harmonics * signs)


def _triangular(source: Source, inputs: int, shape: float) -> Frequencies:
    """The density is sinc^2(w / 2) / 2 pi, and the draws are Cauchy's."""
    w = 2 * _matern(0.5, source, 1, shape).w
    return Frequencies(w, np.sinc(w[:, 0] / (2 * np.pi)) ** 2 * (1 + w[:, 0] ** 2 / 4))


def _spherical(source: Source, inputs: int, shape: float) -> Frequencies:
    """In three dimensions, the density is (3 j_1(x) / x)^2 / 48 pi^2 at x = |w| / 2."""
    w = 4 * _matern(0.5, source, 3, shape).w
    x = np.linalg.norm(w, axis=1) / 2
    return Frequencies(w[:, :inputs], 12 * (spherical_jn(1, x) / x * (1 + x**2 / 4)) ** 2)


# Each takes the number of numeric inputs, and the family's shape.
SPECTRA: dict[str, Callable[[Source, int, float], Frequencies]] = {
    "gaussian": _gaussian,
    "site": _gaussian,
    "matern12": partial(_matern, 0.5),
    "matern32": partial(_matern, 1.5),
    "matern52": partial(_matern, 2.5),
    "rational": _rational,
    "periodic": _periodic,
    "triangular": _triangular,
    "spherical": _spherical,
}
