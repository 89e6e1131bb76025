"""Training data in standardised units, and the whole of a model before it is solved."""

from typing import NamedTuple, Self

import numpy as np

from krigo._base.typing import Floats, Indices, Rows
from krigo._base.validation import require_finite
from krigo._model.noise import Noise
from krigo._model.trend import Trend
from krigo._model.units import InputMap, ResponseMap
from krigo.kernels._resolved import Resolved


class Data(NamedTuple):
    """y = trend(X) + f(X) + noise."""

    X: Rows
    y: Floats  # (n,) or (n, targets)
    noise: Noise
    trend: Trend | None = None
    restricted: bool = False  # REML

    def take(self, rows: Indices) -> Self:
        X = self.X.take(rows, axis=0)  # several times sooner than indexing
        return self._replace(X=X, y=self.y[rows], noise=self.noise.take(rows))

    def with_jitter(self, jitter: float) -> Self:
        return self._replace(noise=self.noise._replace(jitter=jitter))


class Model(NamedTuple):
    """A kernel with its data, and the maps between their units and the user's. O(n d) in size."""

    kernel: Resolved
    data: Data
    inputs: InputMap = InputMap()
    response: ResponseMap = ResponseMap()

    def with_theta(self, theta: Floats) -> Self:
        return self._replace(kernel=self.kernel.with_theta(theta))

    def extended(self, X: Rows, y: Floats, known: Floats) -> Self:
        """With more rows, given in physical units: y and its known noise are (rows, targets)."""
        data, z, noise = self.data, self.response(y), self.response.variances(known)
        require_finite(z**2)
        if not np.allclose(noise, noise[:, :1], atol=0):
            raise ValueError("Targets that share a kernel must share their standardised noise.")
        if self.inputs.loses(X):
            raise ValueError(
                "An input that was constant varies in the new rows. Fit again on all rows."
            )
        grown = data._replace(
            X=np.concatenate([data.X, self.inputs(X)]),
            y=np.concatenate([data.y, z.reshape(-1, *data.y.shape[1:])]),
            noise=data.noise.extended(noise[:, 0]),
        )
        return self._replace(data=grown)
