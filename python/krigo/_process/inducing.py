"""The global part of the approximation: the choice of inducing points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm

from krigo import _core
from krigo._base.typing import Floats, Indices
from krigo._model.data import Data
from krigo.kernels._resolved import Resolved

_POOL, _LEAST_POOL = 4, 1500  # candidates for each inducing point, and in all
_UNSEEN = 0.02  # of the function's posterior variance, which is about noise * rank / rows
_SHOWING = 0.1  # of the noise
_BROAD_RANK, _BROAD_SHARE = 100, 2 / 3
_SAMPLE = 300


@dataclass(frozen=True, eq=False)
class Inducing:
    """The first `broad` points stand for these `terms` of the kernel, the rest for its others."""

    points: Floats
    broad: int = 0
    terms: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.points)


def whole_panels(count: float) -> int:
    return int(np.ceil(count / _core.panel)) * _core.panel


def between(start: Floats, end: Floats, categories: Sequence[int]) -> Floats:
    """Halfway, but for the categories."""
    points = start / 2 + end / 2
    points[:, categories] = start[:, categories]
    return points


def unexplained(kernel: Resolved, inducing: Inducing, X: Floats) -> Floats:
    """The function's variance at each row of X, given its values at the inducing points."""
    explained = _core.explained_variance(kernel.among(X).description, inducing, X)
    return kernel.variance(X, noisy=False) - explained


def unexplained_rows(kernel: Resolved, inducing: Inducing, data: Data) -> Indices:
    """Those at which that variance shows beside the noise, the worst first."""
    excess = unexplained(kernel, inducing, data.X) - _SHOWING * data.noise.total(kernel, data.X)
    rows = np.flatnonzero(excess > 0)
    return rows[np.argsort(-excess[rows], kind="stable")]


def negligible(kernel: Resolved, data: Data, rank: int) -> float:
    """An unexplained variance that no prediction would show."""
    some = data.take(np.arange(0, len(data.y), len(data.y) // 1000 + 1))
    return _UNSEEN * float(np.median(some.noise.total(kernel, some.X))) * min(rank / len(data.y), 1)


def off_rows(kernel: Resolved, X: Floats, count: int, seed: int) -> Floats:
    """Points between two rows, which may lie in a gap."""
    start, end = X[np.random.default_rng(seed).integers(len(X), size=(2, count))]
    return between(start, end, kernel.categories)


def broad_terms(kernel: Resolved, X: Floats) -> tuple[int, ...]:
    """Those whose effective rank, E[k(x, x)]^2 / E[k(x, x')^2], is low, if another's is not."""
    description = kernel.among(X).description
    if (count := _core.term_count(description, X.shape[1])) < 2:
        return ()
    some = X[np.random.default_rng(0).choice(len(X), min(len(X), _SAMPLE), replace=False)]
    broad, has_fine = list[int](), False
    for term in range(count):
        K = _core.kernel_matrix(("without", description, {*range(count)} - {term}), some, some)
        if (variance := K.diagonal().mean()) > 0:
            np.fill_diagonal(K, 0)
            is_broad = _BROAD_RANK * (norm(K.ravel(), check_finite=False) / variance) ** 2 > K.size
            broad, has_fine = [*broad, *[term] * int(is_broad)], has_fine or not is_broad
    return tuple(broad) if has_fine else ()


def inducing_points(
    kernel: Resolved, data: Data, rank: int, wanted: Floats | None = None
) -> Inducing:
    """Up to `rank` rows, and fewer if they leave nothing to explain. The `wanted` may serve too.

    With patches none should lie in a gap: blocks would claim to know the function there too well.
    """
    rng, terms = np.random.default_rng(0), broad_terms(kernel, data.X)
    points = data.X[
        rng.choice(len(data.X), min(max(_POOL * rank, _LEAST_POOL), len(data.X)), replace=False)
    ]
    points = points if wanted is None else rng.permutation(np.vstack([points, wanted]))
    description, enough = kernel.among(points).description, negligible(kernel, data, rank) / 4

    def chosen(without: Iterable[int], most: float) -> Floats:
        part = "without", description, without
        return points[_core.inducing_points(part, points, max(int(most), 1), enough)]

    if not terms:
        return Inducing(chosen((), rank))
    others = {*range(_core.term_count(description, points.shape[1]))} - {*terms}
    broad = chosen(others, _BROAD_SHARE * rank)
    return Inducing(np.vstack([broad, chosen(terms, rank - len(broad))]), len(broad), terms)
