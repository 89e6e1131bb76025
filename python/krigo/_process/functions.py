"""Posterior draws that can be evaluated anywhere, by pathwise conditioning (Matheron's rule):

    f(x) = g(x) + the mean at x given y - g(X) - e,

where g is a function from the prior and e is noise. A free trend brings its own uncertainty.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from krigo._base.memory import require_memory
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Model
from krigo._model.transform import Transform
from krigo._model.units import ResponseMap
from krigo._process.mixture import Mixture
from krigo._process.prior_anchors import AnchoredPrior, AnchoredSums
from krigo._process.prior_waves import WAVES, WavePrior, WaveSums
from krigo._process.process import Process
from krigo._process.spectrum import NoSpectrum
from krigo._process.transformed import shift

# So many draws share their waves, whose error is then below that of the draws' own sampling.
_BATCH = 128
_CACHED, _HELD = 2**18, 2**24  # values at a time: in a thread's cache, and for an approximation


class Draws(NamedTuple):
    """Some functions from one component of a mixture. They take physical inputs."""

    component: int
    columns: Indices  # their numbers among all the draws
    widenings: Floats
    offsets: Floats  # for rounding
    prior: WaveSums | AnchoredSums
    correction: Process  # with a target for each function
    transform: Transform
    response: ResponseMap
    limits: tuple[float, float]

    def process_values(self, X: Rows) -> Floats:
        """z, (rows, functions)."""
        z = self.correction.mean(X)
        z += self.prior(self.correction.model.inputs(X))
        z += self.offsets
        return z

    def values(self, X: Rows, rng: np.random.Generator | None = None) -> Floats:
        """In the units of y. With a generator they are observations, with fresh noise."""
        z = self.process_values(X)
        if rng is not None:
            z += (
                np.sqrt(self.correction.noise(X))[:, None]
                * self.widenings
                * rng.standard_normal(z.shape)
            )
        elif self.transform.rate:
            z += np.outer(shift(self.transform, self.correction.noise(X)), self.widenings**2)
        y = self.response.physical(self.transform.inverse(z) if self.transform.rate else z)
        return y.clip(*self.limits, out=y) if np.isfinite(self.limits).any() else y

    def by_chunks[Result](self, work: Callable[[slice], Result], rows: int) -> list[Result]:
        return _by_chunks(work, rows, self.correction, len(self.columns))


def _by_chunks[Result](
    work: Callable[[slice], Result], rows: int, process: Process, count: int
) -> list[Result]:
    """The chunks' size depends on the model alone, and not on the threads."""
    size = min(process.rows_at_a_time, _HELD // count) or min(_CACHED // count, 8192)
    return map_tasks(work, [*gen_batches(rows, size)], side_by_side=process.shares_threads)


def _prior(model: Model) -> WavePrior | AnchoredPrior:
    if model.kernel.serves_any_theta:  # the core then has its tree
        with suppress(NoSpectrum):
            return WavePrior(model)
    return AnchoredPrior(model)


def _correction(
    process: Process, prior: WaveSums | AnchoredSums, gains: Floats, rng: np.random.Generator
) -> Process:
    kernel, data, _, _ = process.model
    Y = rng.standard_normal((process.rows, len(gains)))
    Y *= np.sqrt(np.maximum(data.noise.total(kernel, data.X), 0))[:, None]
    Y *= gains

    def subtract(rows: slice) -> None:
        Y[rows] += data.y[rows].reshape(-1, 1) - prior(data.X[rows])

    _by_chunks(subtract, process.rows, process, len(gains))
    return process.given(Y, ResponseMap(), means_only=True)


def draws(
    mixture: Mixture, count: int, rng: np.random.Generator, batch: int = _BATCH
) -> Iterator[Draws]:
    """Independent functions, at most `batch` at a time."""
    shares, factors = np.transpose(mixture.tails.cases())
    weights = np.array([each.weight for each in mixture.components])
    chosen = rng.choice(len(weights), count, p=weights / weights.sum())
    for k in np.unique(chosen).tolist():
        process, transform, _, _, widening = mixture.components[k]
        source, own = _prior(process.model), np.flatnonzero(chosen == k)
        for columns in np.array_split(own, -(-len(own) // batch)):
            require_room(mixture, len(columns))
            gains = widening * rng.choice(factors, len(columns), p=shares)
            prior = source.draw(gains, rng)
            correction = _correction(process, prior, gains, rng)
            offsets = np.sqrt(mixture.offset_variances[k]) * rng.standard_normal(len(columns))
            yield Draws(
                k,
                columns,
                gains,
                offsets,
                prior,
                correction,
                transform,
                mixture.response,
                mixture.limits,
            )


def require_room(mixture: Mixture, count: int) -> None:
    size = (4 * mixture.rows + 2 * WAVES) * count
    require_memory(size, f"Holding {count:,} functions of this model", "Ask for fewer.")


def fill(out: Floats, parts: Sequence[Draws], X: Rows, seed: int | None = None) -> None:
    """Writes each part's columns. With a seed they are observations, with fresh noise."""

    def write(rows: slice) -> None:
        rng = None if seed is None else np.random.default_rng([seed, rows.start])
        for each in parts:
            out[rows, each.columns] = each.values(X[rows], rng)

    if parts:
        _by_chunks(write, len(X), parts[0].correction, max(len(each.columns) for each in parts))
