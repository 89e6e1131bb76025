"""What a mixture is made of: processes under their transforms, and the tails that they share."""

from typing import NamedTuple, Self

import numpy as np

from krigo._base.data import renumbered
from krigo._base.typing import Floats, Indices, Rows
from krigo._model.data import Data
from krigo._model.transform import Transform, covering, transformed
from krigo._process.process import Process
from krigo._process.protocol import NOISY


class Component(NamedTuple):
    """Its process takes physical inputs, and answers in the transform of the standardised y."""

    process: Process
    transform: Transform
    rows: Indices  # the training rows that it has: no copies, and none that it takes for errors
    weight: float = 1.0
    widening: float = 1.0  # of its standard deviations

    def gain(self, z: Floats) -> Floats:
        """dy / dz"""
        return 1 / self.transform.slope(self.transform.inverse(z))

    def left_out(self, data: Data, ways: Indices, nearby: bool = False) -> tuple[Floats, Floats]:
        """The mean and std of z at all training rows, (ways, n); each way labels their groups.

        `data` have the inputs that the process takes. Rows that it does not have are predicted
        as they are. `nearby` is as for the process.
        """
        (mean, std), rows = np.empty((2, *ways.shape)), self.rows
        labels = ways
        if len(rows) < len(data.y):
            others = np.delete(np.arange(len(data.y)), rows)
            own = transformed(data.take(others), self.transform)
            labels = np.array([renumbered(way[rows]) for way in ways])
            process = self.process.focused(own.X) if nearby else self.process
            mean[:, others], spread, _ = process.predicting()(own.X, NOISY, None, None)
            std[:, others] = np.sqrt(spread**2 + own.noise.known)
        errors, variances = self.process.left_out_in_ways(labels, nearby)
        mean[:, rows] = self.process.model.data.y - errors[..., 0]
        std[:, rows] = np.sqrt(np.abs(variances))
        return mean, self.widening * std

    def updated(self, data: Data, X: Rows, new: Indices) -> Self:
        """X are the rows `new` of `data`, in physical units."""
        rows = np.concatenate([self.rows, new])
        transform = covering(self.transform, data.y[self.rows], data.y[rows])
        if transform is self.transform:
            added = transformed(data.take(new), transform)
            process = self.process.updated(X, added.y[:, None], added.noise.known[:, None])
        else:
            model = self.process.model
            own = transformed(data.take(rows), transform).with_jitter(model.data.noise.jitter)
            process = self.process.method.condition(model._replace(data=own))
        return self._replace(process=process, transform=transform, rows=rows)


class Tails(NamedTuple):
    """Every component's spread is `core` times its own, or `wide` times by the chance `share`."""

    core: float = 1.0
    share: float = 0.0
    wide: float = 1.0

    def cases(self) -> list[tuple[float, float]]:
        """Each one's probability and factor."""
        return [(1 - self.share, self.core), (self.share, self.wide)][: 1 + (self.share > 0)]


NORMAL = Tails()
