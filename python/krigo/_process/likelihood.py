"""The log likelihood of any kernel's hyperparameters."""

import threading
from typing import Any, NamedTuple

import scipy.optimize

from krigo import _core
from krigo._base.memory import require_memory
from krigo._base.typing import Floats
from krigo._model.data import Data
from krigo._process.layout import Layout
from krigo.kernels._copies import copy_kernel
from krigo.kernels._resolved import Resolved, Tabulated


def problem(
    kernel: Resolved, data: Data, gradient: bool = False, layout: Layout | None = None
) -> _core.Problem:
    """With a layout, its likelihood is the approximation's."""
    description, X, _ = kernel.among(data.X, gradient)
    noise = data.noise.beside_kernel
    system = _core.Problem(description, X, data.y, noise, data.trend, data.restricted)
    if layout is not None:
        system.lay_out(layout.inducing, layout.blocks)
    return system


def require_exact_memory(rows: int, triangles: int) -> None:
    way_out = 'Use Kriging(method="neighbors"), whose memory grows only linearly.'
    require_memory(triangles * rows**2 / 2, f"An exact model of {rows:,} rows", way_out)


class Optimum(NamedTuple):
    theta: Floats
    value: float
    evaluations: int
    dropped: bool = False


class TabulatedLikelihood:
    """Stands in for the core's likelihood where each theta needs a call to a Python kernel."""

    def __init__(self, kernel: Resolved, data: Data) -> None:
        self._kernel, self._data = Tabulated(copy_kernel(kernel.source)), data

    def evaluate(self, theta: Floats | None, order: int) -> tuple[float, Floats, Floats | None]:
        if theta is not None:
            self._kernel.source.theta = theta
        return problem(self._kernel, self._data, order > 0).likelihood().evaluate(None, order)

    def maximize(
        self, starts: Floats, bounds: Floats, tolerance: float, margin: float
    ) -> list[Optimum]:
        def loss(theta: Floats) -> tuple[float, Floats]:
            value, gradient, _ = self.evaluate(theta, 1)
            return -value, -gradient

        settings: dict[str, Any] = {"method": "L-BFGS-B", "jac": True, "bounds": bounds}
        runs = [scipy.optimize.minimize(loss, start, **settings) for start in starts]
        return [Optimum(run.x, -run.fun, run.nfev) for run in runs]


def likelihood(
    kernel: Resolved, data: Data, layout: Layout | None = None
) -> _core.Likelihood | TabulatedLikelihood:
    """The exact likelihood, or with a layout the approximation's. For one thread at a time."""
    if layout is None:
        require_exact_memory(len(data.X), 2)
        if not kernel.serves_any_theta:
            return TabulatedLikelihood(kernel, data)
    return native_likelihood(kernel, data, layout)


def native_likelihood(
    kernel: Resolved, data: Data, layout: Layout | None, bending: tuple[float, ...] = ()
) -> _core.Likelihood:
    """With the range of a `bending`, theta ends in its strength."""
    if layout is None or layout.crossing is None:
        return problem(kernel, data, layout=layout).likelihood(*bending)
    first, second = layout.blocks, layout.crossing
    layouts = (
        Layout(layout.inducing, each) for each in (first, second, first.intersections(second))
    )
    return _core.CrossedLikelihood(
        *(native_likelihood(kernel, data, each, bending) for each in layouts)
    )


class Loss:
    """Minus the exact log likelihood, as scikit-learn's optimisers expect it.

    A custom optimiser may call it from several threads, or pickle it for other processes.
    """

    def __init__(self, kernel: Resolved, data: Data) -> None:
        self._problem, self._workspace = (kernel, data), threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Loss, self._problem

    def __call__(self, theta: Floats, eval_gradient: bool = True) -> Any:
        if not hasattr(self._workspace, "function"):
            self._workspace.function = likelihood(*self._problem)
        value, gradient, _ = self._workspace.function.evaluate(theta, int(eval_gradient))
        return (-value, -gradient) if eval_gradient else -value
