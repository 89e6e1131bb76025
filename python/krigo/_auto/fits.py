"""A hypothesis at its mode, with what the search for structure asks of it."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, ndtri

from krigo._auto.boxes import log_prior_of_boxes
from krigo._base.typing import Floats, Indices
from krigo._model.data import Model
from krigo._model.jitter import rounding, with_least_jitter
from krigo._model.transform import Transform
from krigo._process.approximate import ApproximateProcess, Approximation
from krigo._process.component import Component
from krigo._process.exact import EXACT
from krigo._process.process import Process
from krigo._search.posterior import Evidence, Hypothesis, Mode, Posterior, Values
from krigo.kernels._structured import part_names

ERROR_RATE = 0.01  # the prior share of rows that are gross errors
_CLOSE_ROWS = 20_000
_LEVELS = np.arange(0.025, 1, 0.05)
_SCORES = ndtri(_LEVELS)


def atoms(transform: Transform, mean: Floats, std: Floats) -> Floats:
    """Evenly spaced quantiles of y for each row, which stand for its distribution."""
    return transform.inverse(mean[:, None] + std[:, None] * _SCORES)


def crps(quantiles: Floats, y: Floats) -> Floats:
    """Each row's continuous ranked probability score: twice its mean pinball loss."""
    errors = y[:, None] - quantiles
    return np.asarray(((_LEVELS - (errors < 0)) * errors).sum(axis=1) * (2 / len(_LEVELS)))


def importance(known_noise: Floats, variances: Floats) -> Floats:
    """A row that is known to be noisy says less about a model. The result sums to one."""
    if not known_noise.any():
        return np.full(len(variances), 1 / len(variances))
    weights = 1 / (known_noise + np.nanmedian(variances) + 1e-200)
    return np.asarray(weights / weights.sum())


class _Solved(NamedTuple):
    """No factor is kept: a search makes many fits."""

    model: Model
    transform: Transform
    log_likelihood: float
    misfit: float
    mean: Floats  # of z at every row, with its site left out
    std: Floats
    close: Indices  # a fair sample of the rows, whose leave-out is the closest


class Fit:
    def __init__(self, mode: Mode, is_final: bool = False) -> None:
        """On large data, only the final one is worth a close leave-out, and of some rows alone."""
        self.mode, self.evidence = mode, mode.posterior.evidence
        self.hypothesis, self.values = mode.hypothesis, mode.values
        self.structure, self._is_final = self.hypothesis.structure, is_final
        self._solved: _Solved | None = None

    def solved(self) -> _Solved:
        """On first use, since the evidence alone rules many fits out."""
        if self._solved is None:
            at_mode = self.component()
            process, close = at_mode.process, np.arange(len(self.evidence.sites))
            if self._is_final and isinstance(process, ApproximateProcess):
                wide = process.widened(every := max(process.rows // _CLOSE_ROWS, 1))
                at_mode, sizes = at_mode._replace(process=wide), np.diff(wide.layout.blocks.bounds)
                # The rows of the widened blocks, and a like share of the outliers.
                is_wide = sizes[wide.layout.blocks.labels] > sizes.max() / 2
                close = np.append(at_mode.rows[is_wide], np.delete(close, at_mode.rows)[::every])
            mean, std = at_mode.left_out(self.evidence.data, self.evidence.sites[None], nearby=True)
            scores = process.solution.log_likelihood, process.solution.misfit
            self._solved = _Solved(
                process.model, at_mode.transform, *scores, mean[0], std[0], close
            )
        return self._solved

    @property
    def model(self) -> Model:
        return self.solved().model

    @property
    def transform(self) -> Transform:
        return self.solved().transform

    @property
    def mean(self) -> Floats:
        return self.solved().mean

    @property
    def std(self) -> Floats:
        return self.solved().std

    def component(self, theta: Floats | None = None) -> Component:
        """At the mode, or at other hyperparameters. Its inputs are standardised."""
        model, transform = self.mode.posterior.model(self.mode.theta if theta is None else theta)
        layout = self.mode.posterior.layout
        condition: Callable[[Model], Process] = EXACT.condition
        if layout is not None:
            condition = partial(
                Approximation(
                    len(layout.inducing), int(np.diff(layout.blocks.bounds).max())
                ).condition,
                layout=layout,
            )
        return Component(with_least_jitter(condition, model), transform, self.mode.posterior.rows)

    def as_member(self) -> Fit:
        """Under the prior that expects scatter."""
        if self.mode.posterior.expects_scatter or not self.structure.noisy:
            return self
        mode = Posterior(self.hypothesis, self.evidence, is_member=True).mode([self.values])
        return Fit(mode) if mode else self

    def hypothesis_for(self, evidence: Evidence) -> Hypothesis:
        """For other rows of the same data, which may rule a logarithm out."""
        rows, transform = (
            self.evidence.numbers[[*self.hypothesis.outliers]],
            self.hypothesis.transform,
        )
        if transform == "log" and "log" not in evidence.given and not evidence.is_positive:
            transform = "bent"
        outliers = tuple(np.flatnonzero(np.isin(evidence.numbers, rows)).tolist())
        return Hypothesis(self.structure, transform, outliers)

    @property
    def parts(self) -> list[str]:
        transform = {"none": [], "log": ["log"], "bent": ["transform"]}[self.hypothesis.transform]
        return [
            *part_names(self.structure),
            *transform,
            *["outliers"] * bool(self.hypothesis.outliers),
        ]

    @property
    def misses(self) -> Floats:
        """In z."""
        return np.asarray(self.transform.forward(self.evidence.data.y) - self.mean)

    @property
    def residuals(self) -> Floats:
        return self.misses / self.std

    @property
    def rounding(self) -> float:
        """In z."""
        return rounding(self.transform.forward(self.evidence.data.y))

    @property
    def is_plain(self) -> bool:
        """Whether the search has added nothing to what it began with."""
        return tuple(self.parts[1:]) == self.evidence.given

    @property
    def parameters_per_row(self) -> float:
        return self.mode.parameters / len(self.evidence.sites)

    @property
    def name(self) -> str:
        return " + ".join(self.parts)

    @cached_property
    def log_evidence(self) -> float:
        """With the prices of its boxes and of what it leaves out, so that all compare."""
        rows, used, ignored = (
            [*self.hypothesis.outliers],
            len(self.structure.inputs),
            len(self.structure.ignored),
        )
        of_errors = float(self.log_density_as_errors(rows).sum()) if rows else 0.0
        # Each number of inputs is as likely as another, and so is each choice of that many.
        of_inputs = float(betaln(used + 1, ignored + 1)) if ignored else 0.0
        return self.mode.log_evidence + of_errors + of_inputs + log_prior_of_boxes(self.structure)

    @cached_property
    def quick_score(self) -> float:
        """n times the logarithm of the leave-out CRPS at the mode, plus one for each parameter."""
        data = self.evidence.data
        losses = crps(atoms(self.transform, self.mean, self.std), data.y)
        mean = np.nansum(losses * importance(data.noise.known, self.std**2))
        return float(len(data.y) * np.log(mean + 1e-300) + self.mode.parameters)

    def log_density_as_errors(self, rows: Sequence[int] | Indices) -> Floats:
        """A gross error is rare, and has a Cauchy distribution twice as wide as the response."""
        y, kept = self.evidence.data.y[rows], self.mode.posterior.data.y
        scale = 2 * (float(np.std(kept)) or 1.0)
        return np.asarray(
            np.log(ERROR_RATE / (np.pi * scale))
            - 2 * np.log(np.hypot(1, (y - kept.mean()) / scale))
        )


def fit(hypothesis: Hypothesis, evidence: Evidence, starts: Sequence[Values]) -> Fit | None:
    """None if the covariance factorises from no start."""
    mode = Posterior(hypothesis, evidence, starts[0]).mode(starts)
    return Fit(mode) if mode else None
