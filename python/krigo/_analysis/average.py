"""Block kriging: the mean of the function over many rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches

from krigo._analysis.estimate import Belief, Estimate, Normals, Sampled
from krigo._analysis.groups import Groups
from krigo._analysis.view import require_process
from krigo._base.typing import Floats, Rows, Seed
from krigo._base.validation import generator
from krigo._process.exact import ExactProcess
from krigo._process.mixture import Mixture, mixtures
from krigo._process.process import Process
from krigo._process.protocol import MEAN_ONLY

# In the time of a kernel at one pair of rows: a group in closed form, a row of draws, and a moment.
_GROUP_PAIRS, _ROW_PAIRS, _FREE_PAIRS = 2e4, 1e4, 3e8
_HELD = 2**21


def average(
    model: Any, X: ArrayLike, groups: ArrayLike | None = None, *, random_state: Seed = 0
) -> Estimate:
    """The mean of the function over the rows of X, or over each group of them.

    Its std counts how the errors at the rows go together, which `predict` alone does not show.

    Parameters
    ----------
    model : a fitted Gaussian process estimator of krigo
    X : array-like of shape (m, d)
        Such as a fine grid over a region.
    groups : array-like of shape (m,), optional
        Rows with the same label are averaged together.
    random_state : int, RandomState or None, default=0
        Seeds the draws, where there is no closed form.

    Returns
    -------
    Estimate
        Of one number, or of one for each group in sorted order.

    Examples
    --------
    >>> grid = rng.random((1000, 2))
    >>> krigo.average(krigo.Kriging().fit(X, y), grid, groups=grid[:, 0] > 0.5).value.shape
    (2,)
    """
    fitted, queries = require_process(model)._model_and_queries(X)
    blocks, rng = Groups.of(queries, groups), generator(random_state)
    beliefs = [_belief(each, blocks, rng) for each in mixtures(fitted)]
    return Estimate(beliefs, is_single=groups is None)


def _belief(mixture: Mixture, blocks: Groups, rng: np.random.Generator) -> Belief:
    if _has_closed_form(mixture, blocks):
        return _Averages(mixture, blocks)
    # Cut at a limit row by row, every draw would lie above a truth that rests on the limit.
    uncut = blocks.sampled_means(
        mixture, lambda d: d._replace(limits=(-np.inf, np.inf)).values, rng
    )
    value = blocks.means(np.asarray(mixture.predicting()(blocks.X, MEAN_ONLY, None, None)))
    centred = uncut - uncut.mean(axis=1, keepdims=True) + value[:, None]
    return Sampled(centred.clip(*mixture.limits), value)


def _has_closed_form(mixture: Mixture, blocks: Groups) -> bool:
    """The response must be linear in each process, and draws must not be far quicker."""
    pairs = len(mixture.components) * np.sum(np.square(blocks.sizes, dtype=float) + _GROUP_PAIRS)
    return bool(
        pairs <= _FREE_PAIRS + _ROW_PAIRS * len(blocks.X)
        and np.isinf(mixture.limits).all()
        and all(
            isinstance(each.process, ExactProcess) and each.transform.rate == 0
            for each in mixture.components
        )
    )


class _Averages(Belief):
    """A normal distribution for each part of the mixture."""

    def __init__(self, mixture: Mixture, blocks: Groups) -> None:
        processes = [each.process for each in mixture.components]
        means = [blocks.means(each.mean(blocks.X)[:, 0]) for each in processes]
        stds = [np.sqrt(_variances(each, blocks)) for each in processes]
        self._normals = mixture.widened(np.array(means), np.array(stds))
        self._parts, self._response = Normals(mixture.part_weights), mixture.response
        self.value = self._response.physical(self._parts.moments(*self._normals)[0])

    def std(self) -> Floats:
        return self._response.physical_steps(self._parts.moments(*self._normals)[1])

    def quantiles(self, levels: Floats) -> Floats:
        return self._response.physical(self._parts.quantiles(*self._normals, levels))


def _variances(process: Process, blocks: Groups) -> Floats:
    batches = gen_batches(len(blocks.sizes), max(1, _HELD // process.rows))
    return np.concatenate([_of_errors(process, blocks.part(each)) for each in batches])


def _of_errors(process: Process, blocks: Groups) -> Floats:
    """With bars for a group's means, the error f - w'y has the variance kk - 2 w'k + w'K w."""
    kernel, data, inputs, _ = process.model
    size = max(1, _HELD // process.rows)

    def means(values: Callable[[Rows], Floats]) -> Floats:
        total = np.zeros((len(blocks.sizes), process.rows))
        for rows in gen_batches(len(blocks.X), size):
            groups, shares = blocks.shares(rows, values(blocks.X[rows]))
            total[groups] += shares
        return total

    def within(U: Rows) -> float:
        batches = gen_batches(len(U), max(1, _HELD // len(U)))
        return float(sum(kernel.matrix(U[rows], U).sum() for rows in batches)) / len(U) ** 2

    w = means(lambda X: process.weights(X)[..., 0])
    sides = -2 * means(lambda X: kernel.matrix(inputs(X), data.X))
    for rows in gen_batches(process.rows, size):
        sides[:, rows] += w @ kernel.matrix(data.X, data.X[rows])
    prior = np.array([*map(within, np.split(inputs(blocks.X), blocks.bounds[1:-1]))])
    of_function = np.maximum(prior + np.sum(w * sides, axis=1), np.finfo(float).eps * prior)
    return np.asarray(of_function + w**2 @ data.noise.total(kernel, data.X))
