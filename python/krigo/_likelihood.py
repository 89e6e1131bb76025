"""The log likelihood of any kernel's hyperparameters."""

import threading
from copy import deepcopy
from typing import Any

import scipy.optimize

from krigo import _core
from krigo._covariance import native_operands, training_operands
from krigo._data import Data
from krigo._memory import require_memory
from krigo._typing import Description, Floats, Indices, Rows
from krigo.kernels import Kernel


def problem(
    description: Description, X: Rows, data: Data, sets: Indices | None = None
) -> _core.Problem:
    return _core.Problem(description, X, data.y, data.noise, data.trend, data.restricted, sets)


def require_exact_memory(rows: int, triangles: int) -> None:
    way_out = 'Use Kriging(method="neighbors"), whose memory grows only linearly.'
    require_memory(triangles * rows**2 / 2, f"An exact model of {rows:,} rows", way_out)


class CalledLikelihood:
    """Stands in for the core's likelihood where each theta needs a call to a Python kernel."""

    def __init__(self, kernel: Kernel, data: Data) -> None:
        self._kernel, self._data = deepcopy(kernel), data

    def evaluate(self, theta: Floats | None, order: int) -> tuple[float, Floats, Floats | None]:
        if theta is not None:
            self._kernel.theta = theta
        operands = training_operands(self._kernel, self._data.X, gradient=order > 0)
        return problem(*operands, self._data).likelihood().evaluate(None, order)

    def maximize(
        self, starts: Floats, bounds: Floats, tolerance: float, margin: float
    ) -> list[tuple[Floats, float, int, bool]]:
        def loss(theta: Floats) -> tuple[float, Floats]:
            value, gradient, _ = self.evaluate(theta, 1)
            return -value, -gradient

        settings: dict[str, Any] = {"method": "L-BFGS-B", "jac": True, "bounds": bounds}
        runs = [scipy.optimize.minimize(loss, start, **settings) for start in starts]
        return [(run.x, -run.fun, run.nfev, False) for run in runs]


def likelihood(
    kernel: Kernel, data: Data, sets: Indices | None = None
) -> _core.Likelihood | CalledLikelihood:
    """The exact likelihood, or with conditioning `sets` Vecchia's. For one thread at a time."""
    if sets is None:
        require_exact_memory(len(data.X), 2)
    elif data.trend is not None and data.trend.degree > 0:  # each thread sums p matrices of vectors
        size = 10 * _core.thread_count() * kernel.n_dims * data.trend.terms**2
        require_memory(
            size, f"A trend of {data.trend.terms} terms with neighbours", "Use a lower trend."
        )
    operands = native_operands(kernel, data.X)
    if operands is None:
        return CalledLikelihood(kernel, data)
    return problem(operands[0], operands[1][0], data, sets).likelihood()


class Loss:
    """Minus the exact log likelihood, as scikit-learn's optimisers expect it.

    A custom optimiser may call it from several threads, or pickle it for other processes.
    """

    def __init__(self, kernel: Kernel, data: Data) -> None:
        self._problem, self._workspace = (kernel, data), threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Loss, self._problem

    def __call__(self, theta: Floats, eval_gradient: bool = True) -> Any:
        if not hasattr(self._workspace, "function"):
            self._workspace.function = likelihood(*self._problem)
        value, gradient, _ = self._workspace.function.evaluate(theta, int(eval_gradient))
        return (-value, -gradient) if eval_gradient else -value
