"""One hypothesis about the data, and the posterior of its hyperparameters: mode and draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from krigo import _core
from krigo._base.data import is_tied, renumbered
from krigo._base.typing import Floats, Indices
from krigo._model.data import Data, Model
from krigo._model.transform import (
    IDENTITY,
    Transform,
    bent,
    logarithm,
    response_range,
    strongest_bends,
    transformed,
)
from krigo._process.approximate import Approximation
from krigo._process.inducing import broad_terms, inducing_points
from krigo._process.layout import Layout
from krigo._process.likelihood import native_likelihood
from krigo._search.priors import Prior
from krigo.kernels._resolved import resolve
from krigo.kernels._structure import Key, Structure
from krigo.kernels._structured import StructuredKernel

type Values = Mapping[Key, float]
_TOLERANCE = 0.03  # log density that a converged search may leave unclaimed
_ROUGHLY, _LOOSELY = 0.1, 1.0  # the same in a validation, and on large data
_FOR_EACH = 0.02  # and on crossed blocks, for each hyperparameter
_MARGIN = 3.0
_LOG_REACH = 3.0  # so that the mean stays sane far from the data
_STEPS = 5  # of a trajectory between two draws
_SETTLING = 6  # draws, while the chain leaves the mode and finds its step


class Hypothesis(NamedTuple):
    structure: Structure
    transform: str = "none"  # or "log", or "bent" by a learned strength
    outliers: tuple[int, ...] = ()  # rows that it leaves out as gross errors


class Evidence(NamedTuple):
    """The data that all hypotheses explain."""

    data: Data
    sites: Indices  # rows with the same inputs share a label
    zero: float  # where the response's own zero lies, in standardised units
    numbers: Indices  # of its rows, among all that the search has
    given: tuple[str, ...] = ()  # the names of the parts that the user has asked for
    layout: Layout | None = None  # of an approximate likelihood

    def take(self, rows: Indices, layout: Layout | None = None) -> Self:
        sites = renumbered(self.sites[rows])
        return self._replace(
            data=self.data.take(rows), sites=sites, numbers=self.numbers[rows], layout=layout
        )

    @property
    def is_positive(self) -> bool:
        """By more than the rounding of the standardisation."""
        return bool(self.data.y.min() - self.zero > 1e-9 * abs(self.zero))

    @property
    def is_tied(self) -> bool:
        """At ties a density can grow without end, so a gain in evidence may mean nothing."""
        return is_tied(self.data.y)


class Posterior:
    def __init__(
        self,
        hypothesis: Hypothesis,
        evidence: Evidence,
        near: Values | None = None,
        is_member: bool = False,
    ) -> None:
        """On large data, the inducing points must suit the kernel `near` its mode.

        Every member of an exact mixture expects scatter. The search does not with the Gaussian
        kernel, a simulator's: noise would stand in for the structure that it has yet to find.
        """
        self.hypothesis, self.evidence, structure = hypothesis, evidence, hypothesis.structure
        self.rows: Indices = np.arange(len(evidence.data.y))
        self.data, self.layout = evidence.data, evidence.layout
        if hypothesis.outliers:
            self.rows = np.delete(self.rows, hypothesis.outliers)
            self.data = self.data.take(self.rows)
            self.layout = self.layout and self.layout.take(self.rows)
        self._bends = hypothesis.transform == "bent"
        self._fixed = IDENTITY
        if hypothesis.transform == "log":
            self._fixed = logarithm(self.data.y, evidence.zero, _LOG_REACH)
        variance = float(np.var(self._fixed.forward(self.data.y))) or 1.0
        self.expects_scatter = is_member or structure.family != "gaussian"
        self.prior = Prior(structure, self._bends, variance, self.expects_scatter)
        if self._bends:
            self.prior.bounds[len(structure.keys)] = strongest_bends(self.data.y)
        if self.layout and near is not None:
            kernel, data, _, _ = self.model(self.prior.start(near))[0]
            if broad_terms(kernel, data.X) != (inducing := self.layout.inducing).terms:
                inducing = inducing_points(kernel, data, max(len(inducing), Approximation.rank))
                self.layout = self.layout._replace(inducing=inducing)

    def model(self, theta: Floats) -> tuple[Model, Transform]:
        """In the units of the transformed response."""
        structure = self.hypothesis.structure
        size = len(structure.keys)
        transform = bent(self.data.y, theta[size]) if self._bends else self._fixed
        kernel = resolve(StructuredKernel(structure, theta[:size]))
        return Model(kernel, transformed(self.data, transform)), transform

    def density(self, rows: Indices | None = None) -> _core.PosteriorDensity:
        """Given its rows, or some of them. With its workspace, it serves one thread at a time."""
        structure, data = self.hypothesis.structure, transformed(self.data, self._fixed)
        kernel = resolve(StructuredKernel(structure, np.zeros(len(structure.keys))))
        layout = self.layout
        if rows is not None:
            data, layout = data.take(rows), layout and layout.take(rows)
        bending = response_range(self.data.y) if self._bends else ()
        return _core.PosteriorDensity(native_likelihood(kernel, data, layout, bending), self.prior)

    def mode(self, starts: Sequence[Values]) -> Mode | None:
        """The highest that these starts lead to; None if none of them factorises."""
        density, thetas = self.density(), np.array([*map(self.prior.start, starts)])
        tolerance = _TOLERANCE
        if self.layout:
            tolerance = _FOR_EACH * thetas.shape[1] if self.layout.crossing else _LOOSELY
        runs = density.maximize(thetas, self.prior.bounds, tolerance, _MARGIN)
        best = max(runs, key=lambda run: run.value)
        try:
            normal = density.laplace(best.theta)
        except _core.NotPositiveDefinite:
            return None
        return Mode(self, best.theta, best.value, normal.log_evidence, normal.parameters)


@dataclass(frozen=True, eq=False)
class Mode:
    posterior: Posterior
    theta: Floats
    log_density: float
    log_evidence: float  # of the rows that it keeps
    parameters: float  # how many the data determine

    @property
    def hypothesis(self) -> Hypothesis:
        return self.posterior.hypothesis

    @cached_property
    def values(self) -> Values:
        return dict(zip(self.posterior.prior.keys, self.theta.tolist(), strict=True))

    def without(self, rows: Indices) -> Floats:
        """The mode as it would be without these rows of the evidence."""
        posterior, stays = self.posterior, np.ones(len(self.posterior.evidence.sites), bool)
        stays[rows] = False
        density = posterior.density(stays[posterior.rows].nonzero()[0])
        return density.maximize(self.theta[None], posterior.prior.bounds, _ROUGHLY, _MARGIN)[
            0
        ].theta

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(count, p) from the posterior."""
        total, bounds = _SETTLING + count, self.posterior.prior.bounds
        numbers = rng.standard_normal((total, len(self.theta))), rng.random((total, 2))
        return self.posterior.density().sample(self.theta, bounds, *numbers, _STEPS)[_SETTLING:]
