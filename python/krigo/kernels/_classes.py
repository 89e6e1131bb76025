"""The three kernels that scikit-learn lacks. They work in its own regressor too."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import (
    Hyperparameter,
    Kernel,
    NormalizedKernelMixin,
    StationaryKernelMixin,
)

from krigo import _core
from krigo._base.typing import Description, Floats
from krigo._base.validation import as_points


class CoreKernel(Kernel):
    """A kernel whose formula only the core holds."""

    def _describe(self) -> Description:
        raise NotImplementedError

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Return k(X, Y), (n, m), and if asked its gradient by theta."""
        if eval_gradient and Y is not None:
            raise ValueError("Gradient can only be evaluated when Y is None.")
        rows, others = as_points(X, "X"), None if Y is None else as_points(Y, "Y")
        K = _core.kernel_matrix(self._describe(), rows, others)
        return (K, _core.kernel_gradient(self._describe(), rows)) if eval_gradient else K


class _CompactKernel(StationaryKernelMixin, NormalizedKernelMixin, CoreKernel):
    """A correlation that reaches zero at the length scale."""

    _form: ClassVar[tuple[str, str]]
    _most_inputs: ClassVar[int | None] = None

    def __init__(
        self, length_scale: ArrayLike = 1.0, length_scale_bounds: ArrayLike | str = (1e-5, 1e5)
    ) -> None:
        self.length_scale = length_scale
        self.length_scale_bounds = length_scale_bounds

    @property
    def hyperparameter_length_scale(self) -> Hyperparameter:
        size = np.size(self.length_scale)
        return Hyperparameter("length_scale", "numeric", self.length_scale_bounds, size)

    def _describe(self) -> Description:
        free = not isinstance(self.length_scale_bounds, str)
        return (*self._form, 0.0, False, self.length_scale, free, self._most_inputs)

    def __repr__(self) -> str:
        scales = ", ".join(f"{scale:.3g}" for scale in np.ravel(self.length_scale))
        shown = f"[{scales}]" if np.size(self.length_scale) > 1 else scales
        return f"{type(self).__name__}(length_scale={shown})"


class Triangular(_CompactKernel):
    """k = prod_i max(0, 1 - |x_i - x'_i| / l_i), with l = `length_scale`.

    It is a product over the inputs because the radial form is not positive definite beyond one
    dimension.

    Parameters
    ----------
    length_scale : float or array of shape (d,), default=1.0
        The distance at which the correlation reaches zero, for all inputs or for each.
    length_scale_bounds : pair of floats or "fixed", default=(1e-5, 1e5)

    Examples
    --------
    >>> krigo.kernels.Triangular(2.0)([[0.0]], [[1.0], [3.0]])
    array([[0.5, 0. ]])
    """

    _form = ("separable", "triangular")


class Spherical(_CompactKernel):
    """k = 1 - 3 r / 2 + r^3 / 2 for r = |(x - x') / `length_scale`| < 1, and zero beyond.

    It is positive definite on at most three inputs, and refuses more.

    Parameters
    ----------
    length_scale : float or array of shape (d,), default=1.0
        The distance at which the correlation reaches zero, for all inputs or for each.
    length_scale_bounds : pair of floats or "fixed", default=(1e-5, 1e5)

    Examples
    --------
    >>> krigo.kernels.Spherical(2.0)([[0.0]], [[1.0], [3.0]])
    array([[0.3125, 0.    ]])
    """

    _form = ("radial", "spherical")
    _most_inputs = 3


class Wrapper(Kernel):
    """Has the hyperparameters of the kernel within it."""

    kernel: Kernel

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        inner = self.kernel.get_params() if deep else {}
        nested = {f"kernel__{name}": value for name, value in inner.items()}
        return {**super().get_params(deep=False), **nested}

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        return [each._replace(name=f"kernel__{each.name}") for each in self.kernel.hyperparameters]

    @property
    def theta(self) -> Any:
        return self.kernel.theta

    @theta.setter
    def theta(self, theta: ArrayLike) -> None:
        self.kernel.theta = theta

    @property
    def bounds(self) -> Any:
        return self.kernel.bounds

    def is_stationary(self) -> bool:
        return bool(self.kernel.is_stationary())


class OnColumns(Wrapper):
    """k(x, x') = `kernel`(x[`columns`], x'[`columns`]).

    Parameters
    ----------
    kernel : Kernel
    columns : int or sequence of int
        The positions of the inputs that `kernel` sees.

    Examples
    --------
    >>> from krigo.kernels import RBF, OnColumns
    >>> additive = OnColumns(RBF(), [0]) + OnColumns(RBF(), [1])
    >>> additive([[0.0, 0.0]], [[0.0, 99.0]])
    array([[1.]])
    """

    def __init__(self, kernel: Kernel, columns: Sequence[int] | int) -> None:
        self.kernel = kernel
        self.columns = columns

    def _positions(self) -> list[int]:
        positions = np.atleast_1d(self.columns)
        if positions.ndim != 1 or positions.size == 0 or positions.dtype.kind not in "iu":
            raise ValueError(f"columns must be integer positions, got {self.columns!r}.")
        return [*positions.tolist()]

    def _select(self, X: ArrayLike) -> Any:
        X, positions = np.atleast_2d(X), self._positions()
        if not all(-X.shape[1] <= position < X.shape[1] for position in positions):
            raise ValueError("OnColumns names a column that X does not have.")
        return X[:, positions]

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Any:
        return self.kernel(self._select(X), None if Y is None else self._select(Y), eval_gradient)

    def diag(self, X: ArrayLike) -> Any:
        return self.kernel.diag(self._select(X))

    def __eq__(self, other: Any) -> bool:
        same_type = type(other) is type(self)
        return same_type and self.kernel == other.kernel and self._positions() == other._positions()

    def __repr__(self) -> str:
        return f"OnColumns({self.kernel}, {self.columns})"
