"""Sobol indices of functions drawn from a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import sobol_indices

from krigo._analysis.domain import Domain, sobol_points
from krigo._analysis.estimate import DRAWS, Estimate, Sampled
from krigo._analysis.view import View
from krigo._base.typing import Floats, Seed
from krigo._base.validation import generator
from krigo._model.units import ResponseMap
from krigo._process.functions import Draws, draws, fill
from krigo._process.mixture import mixtures

_POINTS = 2048
_OPEN, _MOST_WIDENING = 5.0, 1.5
_STEPS = 10_000  # to which an interval is resolved
_BATCH = 40  # draws that share a design, so that the spread has the error of integration in it


@dataclass(frozen=True)
class Sensitivity:
    """Each input's shares of the function's variance. Made by `sensitivity`.

    Attributes
    ----------
    first_order : Estimate, for each input
        The share that the input causes alone.
    total : Estimate, for each input
        With its interactions too. An input whose total is near zero can be held fixed.
    inputs, targets : list of str
        Their names.

    Examples
    --------
    >>> krigo.sensitivity(krigo.Kriging().fit(X, y)).total.value.round(1)
    array([0.9, 0.1])
    """

    first_order: Estimate
    total: Estimate
    inputs: list[str]
    targets: list[str]


class _Shares(Sampled):
    def __init__(self, samples: Floats, rows: int) -> None:
        """Few rows for each input leave open which inputs interact, more than the draws show."""
        widening = min(1 + _OPEN * len(samples) / rows, _MOST_WIDENING)
        middle = np.median(samples, axis=1, keepdims=True)
        super().__init__((middle + widening * (samples - middle)).clip(0, 1), samples.mean(axis=1))

    def interval(self, level: float) -> Floats:
        """Rounded outwards. A share is a sum of squares, so if it is truly zero, every draw is
        above it. Where the draws lean against zero, the interval therefore starts there."""
        ends, bound = super().interval(level), self.quantiles(np.array([level]))[:, 0]
        ends[bound <= ends[:, 1] - ends[:, 0], 0] = 0
        ends[:, 0], ends[:, 1] = np.floor(ends[:, 0] * _STEPS), np.ceil(ends[:, 1] * _STEPS)
        return ends / _STEPS


def sensitivity(model: Any, inputs: Any = None, *, random_state: Seed = 0) -> Sensitivity:
    """Sobol indices of the function, for inputs that vary independently.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    inputs : a sequence with an entry for each input, or a dict of some by name, optional
        An entry is a SciPy distribution, or a pair (low, high) for a uniform one; for a category,
        a list of equally likely levels. The default is uniform over the training range or levels.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> from scipy.stats import beta
    >>> indices = krigo.sensitivity(krigo.Kriging().fit(X, y), [beta(2, 2), (0, 1)])
    >>> lower, upper = indices.first_order.interval()
    """
    view, rng = View(model, 0), generator(random_state)
    domain = Domain(view, inputs, "inputs", takes_distributions=True)
    found = [
        np.concatenate(
            [_indices(each, view, domain, rng) for each in draws(m, DRAWS, rng, _BATCH)], 2
        )
        for m in mixtures(view.model)
    ]
    first_order, total = (
        Estimate([_Shares(each[k], view.model.rows) for each in found]) for k in range(2)
    )
    return Sensitivity(first_order, total, [*map(str, view.names)], view.targets)


def _indices(some: Draws, view: View, domain: Domain, rng: np.random.Generator) -> Floats:
    """First-order and total, (2, inputs, draws)."""
    count = len(some.columns)
    limits = some.response(np.array(some.limits))
    # In standardised units, whose squares are safe.
    parts = [some._replace(columns=np.arange(count), response=ResponseMap(), limits=tuple(limits))]

    def values(unit: Floats) -> Floats:
        fill(out := np.empty((len(unit), count)), parts, view.columns.points(domain.rows(unit)))
        return out.T

    A, B = np.hsplit(sobol_points(_POINTS, 2 * domain.width, rng), 2)
    f_A, f_B = values(A), values(B)
    found = np.empty((2, domain.width, count))
    # One input at a time, so that the memory does not grow with their number.
    for j in range(domain.width):
        swapped = A.copy()
        swapped[:, j] = B[:, j]
        func = {"f_A": f_A, "f_B": f_B, "f_AB": values(swapped)[None]}
        indices = sobol_indices(func=func, n=_POINTS)
        found[:, j] = np.reshape([indices.first_order, indices.total_order], (2, count))
    return found.clip(0, 1)
