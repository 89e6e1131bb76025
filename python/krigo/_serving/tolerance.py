"""Standard deviations within a tolerance: the exact ones cost n^2 a row, and a mean only n."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from krigo import _core
from krigo._base.typing import Floats, Rows
from krigo._model.units import InputMap, ResponseMap
from krigo._process.approximate import CELL_SIZES, RANKS, Approximation
from krigo._process.exact import ExactProcess
from krigo._process.inducing import between
from krigo._process.outputs import checked_outputs, in_precision
from krigo._process.process import Process
from krigo._process.protocol import LATENT, MEAN_ONLY, NOISY, Predict, Predictive
from krigo._serving.precision import probes

_MARGIN = 0.6  # of the tolerance, since the check sees only a sample of the inputs
_WORTHWHILE = 3e6  # flops of an exact call, below which a second call costs more than it saves
_TYPICAL = 480
_KEPT = 2**27  # doubles of experts


class _StandIn(NamedTuple):
    """Gives the standardised std. An approximation errs where rows are sparse and the std is high,
    so above the `limit` the exact one takes over."""

    predict: Predict
    limit: float


class _Quickened(ExactProcess):
    """Its mean is exact. It has a stand-in for each kind of spread that has earned one."""

    def __init__(self, exact: ExactProcess, stand_ins: dict[int, _StandIn]) -> None:
        super().__init__(exact.model, exact.method, exact.solution)
        self._exact, self._stand_ins = exact.predicting(), stand_ins

    def predicting(self, dtype: Any = np.float64) -> Predict:
        return in_precision(self._predict, self.width, self.targets, dtype)

    def _predict(self, X: Rows, spread: int, mean_out: Any, spread_out: Any) -> Any:
        if spread not in self._stand_ins or np.size(X) * self.rows**2 < _WORTHWHILE * (
            self.width or 1
        ):
            return self._exact(X, spread, mean_out, spread_out)
        X, mean, std = checked_outputs(
            X, self.width, self.targets, np.float64, spread, mean_out, spread_out
        )
        call, limit = self._stand_ins[spread]
        _, found, negative = call(X, spread, None, None)
        scales, found = np.broadcast_to(self.model.response.scale, self.targets), _first(found)
        std[...] = np.outer(found, scales).reshape(std.shape)
        if len(doubtful := np.flatnonzero(found >= limit)) > 0:
            std[doubtful] = self._exact(X[doubtful], spread, None, None)[1]
        return self._exact(X, MEAN_ONLY, mean, None), std, negative


def _first(stds: Floats) -> Floats:
    """Targets that share a kernel share their standardised std."""
    return stds.reshape(len(stds), -1)[:, 0]


def _flops(method: Approximation) -> float:
    """Of one query's std. About 1.6 experts share it, and they run at half the peak."""
    size = method.rank + 5.5 * method.size * method.patched
    return 2 * (1 + 0.6 * method.patched) * size * (size + 2 * method.rank + 100)


def _candidates(exact: ExactProcess) -> Iterator[tuple[float, Callable[[], Predict]]]:
    """By rising flops. A std does not depend on y, so one target of zeros serves for all."""
    model = exact.model._replace(
        data=exact.model.data._replace(y=np.zeros(exact.rows)), response=ResponseMap()
    )

    def approximate(method: Approximation) -> Predict:
        process = method.condition(model)
        process.kept = _KEPT
        return process.predicting()

    def in_float32() -> Predict:
        return exact.in_units(model.inputs, model.response).predicting(np.float32)

    methods = [
        *(Approximation(rank, size) for rank in RANKS[::2] for size in CELL_SIZES),
        *map(Approximation.global_alone, RANKS),
    ]
    for method in sorted(methods, key=_flops):
        if _flops(method) < exact.rows**2 / 2:
            yield _flops(method), cache(partial(approximate, method))
    yield exact.rows**2 / 2, cache(in_float32)


def _shares(errors: Floats, std: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(errors == 0, 0, np.nan_to_num(np.abs(errors) / std, nan=np.inf))


def _quickened(tolerance: float, points: Floats, process: Process) -> Process:
    if not isinstance(process, ExactProcess) or not process.model.kernel.native:
        return process
    candidates, chosen = [*_candidates(process)], dict[int, _StandIn]()
    standardized = process.in_units(process.model.inputs, ResponseMap()).predicting

    @cache
    def latent(make: Callable[[], Predict]) -> Floats:
        return _first(make()(points, LATENT, None, None)[1])

    for spread, noise in ((NOISY, np.sqrt(process.noise(points))), (LATENT, 0)):
        truth, least = np.hypot(latent(standardized), noise), 0.8 * process.rows**2
        for flops, make in candidates:
            if flops >= least:
                break
            with suppress(_core.NotPositiveDefinite):
                found = np.hypot(latent(make), noise)
                is_off = _shares(found - truth, truth) > _MARGIN * tolerance
                limit = float(np.nan_to_num(found[is_off]).min(initial=found.max()))
                going_back = np.mean(~(found[:_TYPICAL] < limit))
                if (total := flops + going_back * process.rows**2) < least:
                    chosen[spread], least = _StandIn(make(), limit), total
    return _Quickened(process, chosen)


def within(
    model: Predictive, tolerance: float, categories: Sequence[int]
) -> tuple[Predictive, float]:
    """The quickest model that keeps to the tolerance, and its error at fresh points."""
    points = _points(model, categories, 0)
    for seed in (1, 2):
        quick, error = model.mapped(partial(_quickened, tolerance, points)), 0.0
        fresh = _points(model, categories, seed)
        for spread in (NOISY, LATENT):
            (mean, std, _), found = (
                each.predicting()(fresh, spread, None, None) for each in (model, quick)
            )
            error = max(error, float(_shares(np.subtract(found[:2], (mean, std)), std).max()))
        if error <= tolerance:
            return quick, error
        points = np.vstack([points, fresh])
    return model, 0.0


def _points(model: Predictive, categories: Sequence[int], seed: int) -> Floats:
    """The first are typical. Those around the most isolated rows err most, and those between near
    rows are most like new ones. Blends of their values keep to any levels of an input."""
    X = np.asarray(model.training_data()[0], dtype=np.float64)
    scales = np.asarray(InputMap.standardizing(X).scale)
    fourth = X[_core.nearest_rows(X, scales, X, min(5, len(X)))[:, -1]]
    isolated = np.argsort(-np.linalg.norm((X - fourth) / scales, axis=1))[: len(X) // 30 + 1]
    rng = np.random.default_rng(seed)
    some = rng.integers(len(X), size=2 * _TYPICAL)
    near = between(X[some], fourth[some], categories)
    blends = np.where(rng.random(near.shape) < 0.5, X[some], fourth[some])
    return np.vstack([*(probes(each, categories, seed) for each in (X, X[isolated])), near, blends])
