"""Several targets, each with a model of its own on the same rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from krigo._base.memory import require_memory
from krigo._base.typing import Floats, Indices, Rows
from krigo._process.leave_out import LeaveOut
from krigo._process.outputs import checked_outputs
from krigo._process.process import FEWER_ROWS, Process
from krigo._process.protocol import MEAN_ONLY, Predict, Predictive

_side_by_side = partial(np.concatenate, axis=-1)


def require_memory_for_targets(doubles: float, targets: int, rows: int) -> None:
    job = f"Holding {targets:,} models of {rows:,} rows"
    require_memory(doubles, job, 'Fit fewer targets at a time, or use method="neighbors".')


def joined(parts: Sequence[Predictive]) -> Predictive:
    return parts[0] if len(parts) == 1 else Targets(parts)


class Targets(Predictive):
    def __init__(self, parts: Sequence[Predictive]) -> None:
        self.parts = parts

    @property
    def targets(self) -> int:
        return len(self.parts)

    @property
    def rows(self) -> int:
        return self.parts[0].rows

    @property
    def width(self) -> int | None:
        return self.parts[0].width

    def training_data(self) -> tuple[Rows, Floats]:
        responses = [part.training_data()[1] for part in self.parts]
        return self.parts[0].training_data()[0], _side_by_side(responses)

    def predicting(self, dtype: Any = np.float64) -> Predict:
        if dtype != np.float64:  # each factor gets a copy of half its size
            require_memory_for_targets(1.5 * self.footprint(self.rows), self.targets, self.rows)
        calls = [part.predicting(dtype) for part in self.parts]

        def predict(X: Rows, spread: int, mean_out: Any, spread_out: Any) -> Any:
            X, mean, std = checked_outputs(
                X, self.width, self.targets, dtype, spread, mean_out, spread_out
            )
            results = [call(X, spread, mean[:, i], std[:, i]) for i, call in enumerate(calls)]
            return mean if spread == MEAN_ONLY else (mean, std, any(each[2] for each in results))

        return predict

    def _require_memory(self, doubles_each: float, job: str) -> None:
        """The parts and their join exist together."""
        require_memory(2 * doubles_each * self.targets, f"{job} for all targets", FEWER_ROWS)

    def quantiles(self, X: Rows, levels: Floats, noisy: bool) -> Floats:
        return _side_by_side([part.quantiles(X, levels, noisy) for part in self.parts])

    def covariance(self, X: Rows, noisy: bool) -> Floats:
        self._require_memory(len(X) ** 2, "This covariance")
        return _side_by_side([part.covariance(X, noisy) for part in self.parts])

    def gradient(self, X: Rows, spread: int) -> Sequence[Floats]:
        slopes = [part.gradient(X, spread) for part in self.parts]
        return [_side_by_side(each) for each in zip(*slopes, strict=True)]

    def weights(self, X: Rows) -> Floats:
        self._require_memory(len(X) * self.rows, "Holding these weights")
        return _side_by_side([part.weights(X) for part in self.parts])

    def certainty(self, X: Rows) -> Floats:
        return _side_by_side([part.certainty(X) for part in self.parts])

    def leave_out(self, groups: Indices | None) -> LeaveOut:
        return LeaveOut._joined([part.leave_out(groups) for part in self.parts], _side_by_side)

    def draw(self, X: Rows, count: int, noisy: bool, rng: np.random.RandomState) -> Floats:
        self._require_memory(len(X) * count, "Holding these draws")
        return np.concatenate([part.draw(X, count, noisy, rng) for part in self.parts], axis=1)

    def updated(self, X: Rows, y: Floats, known_noise: Floats) -> Self:
        grown = self.rows + len(X)
        size = self.footprint(self.rows) + self.footprint(grown)
        require_memory_for_targets(size, self.targets, grown)
        return type(self)(
            [part.updated(X, y[:, [i]], known_noise[:, [i]]) for i, part in enumerate(self.parts)]
        )

    def footprint(self, rows: int) -> float:
        return sum(part.footprint(rows) for part in self.parts)

    def mapped(self, change: Callable[[Process], Process]) -> Predictive:
        return Targets([part.mapped(change) for part in self.parts])

    def frozen(self) -> Predictive:
        return Targets([part.frozen() for part in self.parts])

    def by_target(self) -> Sequence[Any]:
        return self.parts
