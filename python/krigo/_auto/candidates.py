"""Fitting one kernel to one target, and scoring it on rows that it leaves out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from krigo._auto.gaps import Gaps
from krigo._base.typing import Floats, Indices
from krigo._model.data import Data, Model
from krigo._model.jitter import with_least_jitter
from krigo._process.exact import EXACT
from krigo._process.leave_out import relative_error, standardized
from krigo._search.likeliest import Search, likeliest
from krigo.kernels import Kernel
from krigo.kernels._copies import HoldsKernels, copy_kernel


@dataclass(frozen=True)
class Candidate(HoldsKernels):
    """An entry of `Kriging.candidates_`: one kernel as fitted to the standardised response.

    Attributes
    ----------
    kernel : Kernel
        At its fitted hyperparameters.
    log_likelihood : float
    loo_score : float
        The leave-one-out mean squared error over the variance of y. NaN with too few rows.
    gap_score : float or None
        The same across copies of the gaps, for classical kriging on large data that have some.
    coverage : float
        The share of the left-out rows inside their 95% interval.
    worst_residual, worst_row : float, int
        The largest absolute standardised leave-out residual, and its training row.
    jitter : float
        The variance that was added to the diagonal so that it factorises.
    weight : float
        Its share of the predictions. A classical model's chosen kernel has all of it.

    Examples
    --------
    >>> model = krigo.Kriging("Matern 5/2").fit(X, y)
    >>> model.candidates_["Matern 5/2"].loo_score < 0.1
    True
    """

    kernel: Kernel
    log_likelihood: float
    loo_score: float = np.nan
    gap_score: float | None = None
    coverage: float = np.nan
    worst_residual: float = np.nan
    worst_row: int | None = None
    jitter: float = 0.0
    weight: float = 0.0


class Task(NamedTuple):
    """One kernel to fit. The model's data are the training rows `rows`: all but the mere copies."""

    model: Model
    search: Search
    rows: Indices
    groups: Indices  # rows with the same inputs share a label
    gaps: Gaps | None
    scored: Indices | None  # on large data, the rows on which all candidates are compared


def fit_candidate(task: Task) -> Candidate:
    model, data = task.model, task.model.data
    if not task.search.moves(model):
        return with_least_jitter(lambda jittered: _score(task, jittered), model)
    # Without any noise, a search would climb to where K barely factorises and means nothing.
    if not np.all(data.noise.total(model.kernel, data.X[:1]) > 0):
        model = model._replace(data=data.with_jitter(1e-10 * (float(np.var(data.y)) or 1.0)))
    return with_least_jitter(lambda m: _score(task, likeliest(m, task.search)), model)


def _score(task: Task, model: Model) -> Candidate:
    data, effort = model.data, task.search.effort
    rows, gap_score = np.arange(len(data.y)), None
    if effort is None:
        exact = EXACT.condition(model)
        value, (errors, variances) = exact.solution.log_likelihood, exact.left_out(task.groups)
    else:
        assert task.scored is not None
        rows = task.scored
        process = effort.method.condition(model._replace(data=data.take(rows)))
        value = process.solution.log_likelihood * len(data.y) / len(rows)
        errors, variances = process.widened().left_out(task.groups[rows], nearby=True)
        if task.gaps is not None:
            hidden = data.take(task.gaps.rows)
            gap_score = _error(hidden.y - task.gaps.predictions(model)[0], hidden)
    found = measures(
        errors[:, 0], standardized(errors, variances)[1][:, 0], data.take(rows), task.rows[rows]
    )
    kernel = copy_kernel(model.kernel.source)
    return Candidate(kernel, value, gap_score=gap_score, jitter=data.noise.jitter, **found)


def measures(errors: Floats, residuals: Floats, data: Data, rows: Indices) -> dict[str, Any]:
    """The fields of a candidate that its leave-out errors give. `rows` number those of `data`."""
    known = np.flatnonzero(~np.isnan(residuals))
    if len(known) == 0:
        return {}
    sizes = np.abs(residuals[known])
    return {
        "loo_score": _error(errors[known], data.take(known)),
        "coverage": float(np.mean(sizes <= 1.96)),
        "worst_residual": float(sizes.max()),
        "worst_row": int(rows[known[sizes.argmax()]]),
    }


def _error(errors: Floats, data: Data) -> float:
    """Rows known to be noisier count for less."""
    precision = 1 / (data.noise.beside_kernel + np.median(errors**2) + 1e-200)
    return float(relative_error(errors, data.y, precision))
