"""A weighted mixture of processes for one target, each under its own transform of the response."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from krigo import _core
from krigo._base.memory import require_memory
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Data, Model
from krigo._model.transform import IDENTITY
from krigo._model.units import InputMap, ResponseMap
from krigo._process import transformed as through
from krigo._process.component import NORMAL, Component, Tails
from krigo._process.draws import check_draws
from krigo._process.leave_out import LeaveOut
from krigo._process.limits import narrowed_slopes, narrowing
from krigo._process.outputs import checked_outputs
from krigo._process.process import FEWER_ROWS, Process
from krigo._process.protocol import LATENT, MEAN_ONLY, NOISY, Predict, Predictive

_BUFFER = 2**16  # means, and as many stds, that a thread holds at a time


class Mixture(Predictive):
    """The first component leads. `originals` has, for each row, the one that it is a copy of.

    Under a transform, the function is the mean of y given the process, so that it has the same
    mean as an observation. y is known to stay within the `limits`, in physical units. Quantiles,
    means and draws are cut there, which can only bring them nearer the truth. If it
    `counts_rounding`, each component has an unknown offset of the size of its rounding error.
    """

    def __init__(
        self,
        components: Sequence[Component],
        data: Data,
        inputs: InputMap,
        response: ResponseMap,
        originals: Indices,
        tails: Tails = NORMAL,
        limits: tuple[float, float] = (-np.inf, np.inf),
        counts_rounding: bool = True,
    ) -> None:
        self.components, self.data, self.originals = components, data, originals
        self.inputs, self.response, self.tails, self.limits = inputs, response, tails, limits
        self._has_limits = bool(np.isfinite(limits).any())
        self._cases = len(tails.cases())
        # One normal distribution for each component in each case of the tails.
        self._parts = parts = [
            each._replace(weight=share * each.weight, widening=factor * each.widening)
            for share, factor in tails.cases()
            for each in components
        ]
        self.part_weights = np.array([each.weight for each in parts])
        self.widenings = np.array([[each.widening] for each in parts])
        self._counts_rounding = counts_rounding
        self.offset_variances = np.array(
            [[each.process.rounding_variance if counts_rounding else 0.0] for each in parts]
        )
        self._rates = np.array([[each.transform.rate] for each in parts])
        self._is_bent = bool(self._rates.any())
        self._core = _core.Mixture(self.part_weights.tolist(), [each.transform for each in parts])
        self._predict: Predict | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Mixture, (
            self.components,
            self.data,
            self.inputs,
            self.response,
            self.originals,
            self.tails,
            self.limits,
            self._counts_rounding,
        )

    @property
    def targets(self) -> int:
        return 1

    @property
    def rows(self) -> int:
        return len(self.data.y)

    @property
    def width(self) -> int:
        return int(self.data.X.shape[1])

    def training_data(self) -> tuple[Rows, Floats]:
        return self.inputs.physical(self.data.X), self.response.physical(self.data.y[:, None])

    def _physical(self, y: Floats) -> Floats:
        return self.response.physical(y).clip(*self.limits)

    def _excess(self, y: Floats) -> Floats:
        """How far standardised values lie beyond the limits."""
        excess: Floats = y - y.clip(*self.response(np.array(self.limits)))
        return excess

    def _narrowing(self, moments: Floats) -> Floats | float:
        return narrowing(self._excess(moments[0]), moments[1])[0] if self._has_limits else 1.0

    def _by_chunks(self, work: Callable[[slice], None], rows: int) -> None:
        process = self.components[0].process
        size = max(1024, _BUFFER // len(self._parts), process.rows_at_a_time)
        if rows <= size:
            return work(slice(None))
        chunks = [slice(first, first + size) for first in range(0, rows, size)]
        map_tasks(work, chunks, side_by_side=process.shares_threads)

    def widened(self, means: Floats, stds: Floats) -> tuple[Floats, Floats]:
        """From rows for the components, to those for the parts."""
        wide = np.concatenate([stds] * self._cases) * self.widenings
        wide *= wide
        wide += self.offset_variances
        return np.concatenate([means] * self._cases), np.sqrt(wide, out=wide)

    def _normals(
        self, X: Rows, spread: int, calls: Sequence[Predict] = (), dtype: Any = np.float64
    ) -> Any:
        """Each part's mean and std in its own z, (parts, m); and the pair that gives y's mean."""
        calls = calls or [each.process.predicting() for each in self.components]
        means, stds = np.zeros((2, len(calls), len(X)), dtype, like=X)
        noisy = stds if spread == NOISY or not self._is_bent else np.zeros_like(stds)
        for k, call in enumerate(calls):
            is_extra = noisy is not stds and self.components[k].transform.rate != 0
            if is_extra:  # its mean needs the spread of an observation
                call(X, NOISY, means[k], noisy[k])
            if spread != MEAN_ONLY or not is_extra:
                call(X, spread, means[k], stds[k])
        if noisy is stds:
            return *(parts := self.widened(means, stds)), parts
        (means, wide), noisy = self.widened(means, stds), self.widened(means, noisy)[1]
        return means + self._rates * (noisy**2 - wide**2) / 2, wide, (means, noisy)

    def chunk_moments(self, X: Rows, spread: int, calls: Sequence[Predict], dtype: Any) -> Any:
        """The physical mean, and the std or None, from a call for each component."""
        means, stds, observed = self._normals(X, spread, calls, dtype)
        moments = self._core.moments(*observed)
        if spread == MEAN_ONLY:
            return self._physical(moments[0]), None
        own = moments if stds is observed[1] else self._core.moments(means, stds)
        std = self.response.physical_steps(own[1] * self._narrowing(own))
        return self._physical(moments[0]), std

    def chunk_quantiles(
        self, X: Rows, levels: Floats, noisy: bool, calls: Sequence[Predict] = ()
    ) -> Floats:
        """(m, levels)"""
        means, stds, _ = self._normals(X, NOISY if noisy else LATENT, calls)
        pairs = np.column_stack([levels, ndtri(levels)])
        return self._physical(self._core.quantiles(means, stds, pairs))

    def computed_by(
        self, mixing: Callable[[_core.Mixture], Any], convert: Callable[[Floats], Any]
    ) -> Self:
        """A twin whose chunks are another library's arrays, with a stand-in for the core."""
        twin = copy(self)
        twin._core = mixing(self._core)
        twin.widenings, twin._rates = convert(self.widenings), convert(self._rates)
        twin.offset_variances = convert(self.offset_variances)
        return twin

    def predicting(self, dtype: Any = np.float64) -> Predict:
        if dtype is np.float64 and self._predict is not None:
            return self._predict
        calls = [each.process.predicting(dtype) for each in self.components]

        def predict(X: Rows, spread: int, mean_out: Any, spread_out: Any) -> Any:
            X, mean, std = checked_outputs(X, self.width, 1, dtype, spread, mean_out, spread_out)

            def write(rows: slice) -> None:
                mean[rows], found = self.chunk_moments(X[rows], spread, calls, dtype)
                if spread != MEAN_ONLY:
                    std[rows] = found

            self._by_chunks(write, len(X))
            return (mean, std, False) if spread else mean

        if dtype is np.float64:
            self._predict = predict
        return predict

    def quantiles(self, X: Rows, levels: Floats, noisy: bool) -> Floats:
        _core.check_queries(X, self.width)
        result = np.empty((len(X), len(levels), 1))

        def write(rows: slice) -> None:
            result[rows, :, 0] = self.chunk_quantiles(X[rows], levels, noisy)

        self._by_chunks(write, len(X))
        return result

    def covariance(self, X: Rows, noisy: bool) -> Floats:
        require_memory(6 * len(X) ** 2, f"The covariance of {len(X):,} rows", FEWER_ROWS)
        means, stds, _ = self._normals(X, NOISY if noisy else LATENT)
        moments, total = self._core.moments(means, stds), np.zeros((len(X), len(X)))
        for each, mean, std, of_offset in zip(
            self._parts, means, stds, self.offset_variances, strict=True
        ):
            of_z = each.process.standardized_covariance(X, noisy, each.widening**2) + of_offset
            np.fill_diagonal(of_z, std**2)  # which rounds in another way
            offset = through.moments(each.transform, mean, std)[0] - moments[0]
            own = through.covariance(each.transform, mean, of_z)
            own += np.outer(offset, offset)
            total += each.weight * own
        gains = self.response.physical_steps(np.ones(len(X)) * self._narrowing(moments))
        return np.asarray(total * gains * gains[:, None])[..., None]

    def gradient(self, X: Rows, spread: int) -> Sequence[Floats]:
        assert spread != LATENT  # its components give that
        slopes, with_std = np.zeros((2, *X.shape, 1)), spread == NOISY

        def write(rows: slice) -> None:
            slopes[:, rows, :, 0] = self.response.physical_steps(self._slopes(X[rows], with_std))

        self._by_chunks(write, len(X))
        return [*slopes[: 1 + with_std]]

    def _slopes(self, X: Rows, with_std: bool) -> Floats:
        """d(variance) / 2 = sum of w (s ds + (m - mean) dm) over the components."""
        means, stds, _ = self._normals(X, NOISY if with_std or self._is_bent else MEAN_ONLY)
        (centre, spread), total = self._core.moments(means, stds), np.zeros((2, *X.shape))
        own_shares = 1 - self.offset_variances / (stds**2 + 1e-300)  # an offset has no slope
        for each, mean, std, share in zip(self._parts, means, stds, own_shares, strict=True):
            of_z = np.zeros_like(total)
            found = each.process.gradient(
                X, NOISY if with_std or each.transform.rate else MEAN_ONLY
            )
            of_z[: len(found)] = np.array(found)[..., 0]
            of_z[1] *= each.widening * np.sqrt(share.clip(0))[:, None]
            own_mean, own_std = through.moments(each.transform, mean, std)[..., None]
            own = through.slopes(each.transform, mean, std, of_z)
            total[0] += each.weight * own[0]
            total[1] += each.weight * (own_std * own[1] + (own_mean - centre[:, None]) * own[0])
        total[1] /= np.where(spread > 0, spread, np.inf)[:, None]
        return narrowed_slopes(self._excess(centre), spread, total) if self._has_limits else total

    def means_given(self, component: Component, X: Rows, z: Floats) -> Floats:
        """The physical means, were these rows of z the component's own means at X."""
        if component.transform.rate == 0:
            return self._physical(z)
        std = component.widening * component.process.predicting()(X, NOISY, None, None)[1]
        means = np.zeros(z.size)
        for share, factor in self.tails.cases():
            stds = np.tile(factor * std, len(z))
            means += share * through.moments(component.transform, z.ravel(), stds)[0]
        return self._physical(means.reshape(z.shape))

    def weights(self, X: Rows) -> Floats:
        """The leading component's. Copies share their original's, and an outlier has none."""
        require_memory(3 * len(X) * self.rows, f"The weights of {len(X):,} rows", FEWER_ROWS)
        leading, own = self.components[0], np.zeros((len(X), self.rows, 1))
        own[:, leading.rows] = leading.process.weights(X)
        return np.asarray(
            own[:, self.originals] / np.bincount(self.originals)[self.originals, None]
        )

    def certainty(self, X: Rows) -> Floats:
        return self.components[0].process.certainty(X)

    def with_physical_inputs(self) -> Data:
        return self.data._replace(X=self.inputs.physical(self.data.X))

    def left_out(self, ways: Indices) -> tuple[Floats, Floats]:
        """Means and stds (parts, ways x rows). A copy leaves with its original."""
        data = self.with_physical_inputs()
        found = np.array([each.left_out(data, ways) for each in self.components])
        found = found[..., self.originals]
        means, stds = found.swapaxes(0, 1).reshape(2, len(self.components), -1)
        return np.tile(means, (self._cases, 1)), np.vstack(
            [f * stds for _, f in self.tails.cases()]
        )

    def leave_out(self, groups: Indices | None) -> LeaveOut:
        labels = np.arange(self.rows) if groups is None else groups
        means, stds = self.left_out(labels[None])
        mean, std = np.where(np.isnan(stds).any(axis=0), np.nan, self._core.moments(means, stds))
        mean = mean.clip(*self.response(np.array(self.limits)))
        return LeaveOut._of(self.data.y, (self.data.y - mean)[:, None], std**2, self.response)

    def draw(self, X: Rows, count: int, noisy: bool, rng: np.random.RandomState) -> Floats:
        check_draws(len(X), count)
        chosen = rng.choice(len(self._parts), count, p=self.part_weights)
        draws = np.empty((len(X), 1, count))
        for k in np.unique(chosen):
            (process, transform, _, _, widening), own = self._parts[k], chosen == k
            mean, steps = process.deviations(X, int(own.sum()), noisy, rng)
            if not noisy:
                mean += through.shift(transform, widening**2 * process.noise(X))[:, None]
            offsets = np.sqrt(self.offset_variances[k]) * rng.standard_normal(steps.shape[-1])
            draws[..., own] = transform.inverse(mean[..., None] + widening * steps + offsets)
        return self._physical(draws)

    def updated(self, X: Rows, y: Floats, known_noise: Floats) -> Self:
        leading = self.components[0].process.model
        data = (
            Model(leading.kernel, self.data, self.inputs, self.response)
            .extended(X, y, known_noise)
            .data
        )
        return self.grown(data, X, np.arange(self.rows, len(data.y)))

    def grown(self, data: Data, X: Rows, kept: Indices) -> Self:
        """`data` end in the added rows X, of which the components take the rows `kept`."""
        require_memory(2 * self.footprint(len(data.y)), "Updating this model", "Fit fewer rows.")
        components = self.components
        if len(kept):
            components = [each.updated(data, X[kept - self.rows], kept) for each in components]
        originals = np.append(self.originals, np.arange(self.rows, len(data.y)))
        (low, high), excess = self.limits, self._excess(data.y[kept])
        limits = -np.inf if np.any(excess < 0) else low, np.inf if np.any(excess > 0) else high
        units = self.inputs, self.response
        return type(self)(
            components, data, *units, originals, self.tails, limits, self._counts_rounding
        )

    def footprint(self, rows: int) -> float:
        copies = self.rows - len(self.components[0].rows)
        return sum(each.process.footprint(rows - copies) for each in self.components)

    def mapped(self, change: Callable[[Process], Process]) -> Predictive:
        return self.of([each._replace(process=change(each.process)) for each in self.components])

    def of(self, components: Sequence[Component], tails: Tails | None = None) -> Mixture:
        """The same, but for these."""
        data = self.data, self.inputs, self.response, self.originals
        return Mixture(components, *data, tails or self.tails, self.limits, self._counts_rounding)

    def frozen(self) -> Predictive:
        return self  # nothing of it is ever handed out


def as_mixture(fitted: Process | Mixture) -> Mixture:
    """A process of one target as a mixture of itself, for what reads the parts of either."""
    if isinstance(fitted, Mixture):
        return fitted
    (_, data, inputs, response), rows = fitted.model, np.arange(fitted.rows)
    return Mixture(
        [Component(fitted.in_units(inputs, ResponseMap()), IDENTITY, rows)],
        data,
        inputs,
        response,
        rows,
        counts_rounding=False,
    )


def mixtures(fitted: Predictive) -> list[Mixture]:
    """One for each target."""
    found = []
    for part in fitted.by_target():
        if isinstance(part, Mixture) or part.model.data.y.ndim == 1:
            found.append(as_mixture(part))
            continue
        centres, scales = (np.broadcast_to(each, part.targets) for each in part.model.response)
        units = map(ResponseMap, centres.tolist(), scales.tolist(), strict=True)
        found += map(as_mixture, map(part.given, part.model.data.y.T, units, strict=True))
    return found
