from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from krigo._base.typing import Description, Floats, Indices, Rows

isa: str
panel: int
compared_cells: int
sharing_band: float
available_isas: list[str]
rows_source: str
covariance_source: str

class NotPositiveDefinite(np.linalg.LinAlgError): ...

class Factor:
    def __init__(self, dense: ArrayLike, /) -> None: ...
    def dense(self) -> Floats: ...
    def equals(self, dense: ArrayLike, /) -> bool: ...
    def inverse(self) -> Floats: ...

class Node:
    kind: str
    parameter: float
    left: int
    right: int
    family: str
    first_feature: int
    features: int
    levels: int
    """How many of its features, the last ones, are levels."""

class Feature:
    scale: float
    is_level: bool
    level_square: float

class KernelTree:
    nodes: list[Node]
    """The root is last."""
    features: list[Feature]
    def __init__(self, kernel: Description, inputs: int, /) -> None: ...

class Optimum:
    theta: Floats
    value: float
    evaluations: int
    dropped: bool

class Likelihood:
    def evaluate(self, theta: Floats | None, order: int, /) -> tuple[float, Floats, Floats | None]:
        """The value; from order 1 the gradient; at order 2 the information."""
    def maximize(
        self, starts: Floats, bounds: Floats, tolerance: float, margin: float, /
    ) -> list[Optimum]: ...

class CrossedLikelihood(Likelihood):
    def __init__(self, first: Likelihood, second: Likelihood, common: Likelihood, /) -> None: ...

class Laplace:
    log_evidence: float
    parameters: float

class PosteriorDensity(Likelihood):
    def __init__(self, likelihood: Likelihood, prior: object) -> None: ...
    def laplace(self, mode: Floats, /) -> Laplace: ...
    def sample(
        self, mode: Floats, bounds: Floats, normals: Floats, uniforms: Floats, steps: int
    ) -> Floats: ...

class Transform:
    pole: float
    gain: float
    rate: float
    least: float
    def __init__(
        self,
        pole: float = ...,
        gain: float = ...,
        rate: float = ...,
        least: float = ...,
        most: float = ...,
    ) -> None:
        """The identity, without arguments."""
    @staticmethod
    def bent(y: Floats, middle: float, half: float, strength: float) -> Transform: ...
    def fields(self) -> dict[str, float]: ...
    def forward(self, y: Floats, /) -> Floats: ...
    def slope(self, y: Floats, /) -> Floats: ...
    def inverse(self, z: Floats, /) -> Floats: ...

class Mixture:
    def __init__(self, weights: list[float], transforms: list[Transform]) -> None: ...
    def moments(self, means: Floats, stds: Floats, /) -> Floats: ...
    def quantiles(self, means: Floats, stds: Floats, levels: Floats, /) -> Floats: ...

class _Trend(Protocol):
    @property
    def degree(self) -> int: ...
    @property
    def centre(self) -> Floats: ...
    @property
    def scale(self) -> Floats: ...

class _Map(Protocol):
    @property
    def centre(self) -> Floats | float | None: ...
    @property
    def scale(self) -> Floats | float | None: ...

class Solution:
    log_likelihood: float
    misfit: float
    """r' K^-1 r"""
    targets: int
    coefficients: Floats
    """beta', (targets, terms)"""
    whitener: Floats
    """M with M'M = (F' K^-1 F)^-1"""

class ExactSolution(Solution):
    factor: Factor | None
    alpha: Floats
    """K^-1 (y - F beta), (rows, targets)"""
    whitened: Floats
    """Q' = (L^-1 F M')'"""
    correction: Floats
    """H = (K^-1 F M')'"""
    def __init__(self, alpha: ArrayLike, factor: Factor | None) -> None: ...
    def leave_out(self, labels: Indices, /) -> tuple[Floats, Floats]: ...

class SparseSolution(Solution):
    weights: int
    """The inducing points and the trend's terms."""

class Problem:
    def __init__(
        self,
        kernel: Description,
        X: Rows,
        y: Floats,
        noise: ArrayLike = 0.0,
        trend: _Trend | None = None,
        restricted: bool = False,
    ) -> None: ...
    def solve(self, known: Factor | None = None) -> ExactSolution: ...
    def solve_with(self, factor: Factor | None, keep: bool) -> ExactSolution: ...
    def lay_out(self, inducing: object, blocks: object, /) -> None: ...
    def solve_sparse(self, known: SparseSolution | None = None) -> SparseSolution: ...
    def leave_out(self, solution: SparseSolution, labels: Indices, /) -> Floats: ...
    def global_weights(self, solution: SparseSolution, s: Floats, /) -> Floats: ...
    def likelihood(self, middle: float = 0.0, half: float = 0.0) -> Likelihood: ...
    def subset_means(self, noises: Floats, X: Rows, /) -> Floats: ...
    def weighted_average(self, sharpness: float, X: Rows, weights: bool, /) -> Floats: ...

class Posterior:
    def predict(self, X: Rows, spread: int, mean_out: Any, spread_out: Any, /) -> Any: ...

class SinglePosterior(Posterior):
    def __init__(
        self,
        kernel: Description,
        X: Rows,
        trend: _Trend | None,
        solution: ExactSolution,
        inputs: _Map,
        response: _Map,
    ) -> None: ...

class ExactPosterior(Posterior):
    def __init__(
        self,
        kernel: Description,
        X: Rows,
        trend: _Trend | None,
        solution: ExactSolution,
        inputs: _Map,
        response: _Map,
    ) -> None: ...
    def gradient(self, X: Rows, spread: int, /) -> list[Floats]: ...
    def covariance(self, X: Rows, noisy: bool, factor: float, /) -> Floats: ...
    def weights(self, X: Rows, /) -> Floats: ...

class PatchedPosterior(Posterior):
    def __init__(
        self,
        kernel: Description,
        X: Rows,
        trend: _Trend | None,
        solution: SparseSolution,
        inputs: _Map,
        response: _Map,
        y: Floats,
        noise: Floats,
        inducing: object,
        cells: object,
        kept: int,
    ) -> None: ...
    def gradient(self, X: Rows, spread: int, /) -> list[Floats]: ...
    def simulate(self, X: Rows, normals: Floats, /) -> tuple[Floats, Floats]: ...
    def weights(self, X: Rows, /) -> tuple[Floats, Floats]: ...

def embedding_bytes(
    kernel: Description, X: Rows, trend: _Trend | None, /
) -> tuple[Rows, Rows, Rows]:
    """The kernel's features and their terms, and the trend's monomials."""

def mixture_bytes(mixture: Mixture, /) -> Rows: ...
def improvement(
    means: Floats,
    stds: Floats,
    sign: int,
    levels: Floats,
    noises: Floats,
    floors: Floats,
    widenings: Floats,
    weights: Floats,
) -> Floats: ...
def best_interval(
    x: Floats, scores: Floats, bins: int, fewest: int, /
) -> tuple[float, tuple[float, float]]: ...
def mean_distances(atoms: Floats, shares: Floats, /) -> Floats: ...
def check_queries(X: Rows, inputs: int, /) -> None: ...
def result_array(given: Any, rows: int, targets: int, single: bool, /) -> Rows: ...
def thread_count() -> int: ...
def set_cores(quota: int, places: list[int]) -> None: ...
def for_each_task(task: Callable[[int], None], count: int, /) -> None: ...
def start_span() -> None: ...
def stop_span() -> tuple[float, float]: ...
def saturate(rounds: int, /) -> float: ...
def kernel_matrix(kernel: Description, X: Rows, Y: Rows | None, /) -> Floats: ...
def kernel_gradient(kernel: Description, X: Rows, /) -> Floats: ...
def kernel_diagonal(kernel: Description, X: Rows, noisy: bool, /) -> Floats: ...
def embed(kernel: Description, anchor: Rows, X: Rows, /) -> Floats: ...
def sum_waves(points: Floats, frequencies: Floats, heights: Floats, /) -> Floats: ...
def theta_roles(kernel: Description, inputs: int, /) -> list[tuple[str, int]]: ...
def shortest_scales(kernel: Description, inputs: int, /) -> Floats: ...
def inducing_points(kernel: Description, pool: Floats, most: int, enough: float, /) -> Indices: ...
def explained_variance(kernel: Description, inducing: object, X: Floats, /) -> Floats: ...
def term_count(kernel: Description, inputs: int, /) -> int: ...
def compact_order(X: Floats, metric: Floats, size: int, /) -> Indices: ...
def first_equal_rows(table: Floats, /) -> Indices: ...
def resampled_noises(first: int, count: int, total: Floats, learned: Floats) -> Floats: ...
def nearest_rows(points: Floats, metric: Floats, X: Floats, count: int, /) -> Indices: ...
