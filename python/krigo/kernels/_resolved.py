"""Any kernel, resolved once into the form in which the core evaluates it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches

from krigo import _core
from krigo._base.data import is_numeric
from krigo._base.memory import require_memory
from krigo._base.typing import Description, Floats, Rows
from krigo._base.validation import as_points
from krigo.kernels import Kernel, Sum
from krigo.kernels._copies import HoldsKernels, copy_kernel
from krigo.kernels._translate import describe, require_isotropic, unwrap


class Operands(NamedTuple):
    """What the core reads in place of a kernel and its inputs."""

    description: Description
    rows: Rows
    queries: Any = None


class Resolved(HoldsKernels, ABC):
    """`source` is the kernel that it stands for, which must not change meanwhile."""

    native: ClassVar[bool] = False  # the core evaluates it on the inputs as they are
    serves_any_theta: ClassVar[bool] = True  # one set of operands does, and needs no Python

    def __init__(self, source: Kernel) -> None:
        self.source = source

    @abstractmethod
    def among(self, X: Rows, gradient: bool = False) -> Operands:
        """What stands for `source(X)`."""

    @abstractmethod
    def between(self, X: Rows, queries: Rows, *, noisy: bool, joint: bool) -> Operands:
        """What stands for `source(queries, X)` and, with `joint`, for it among the queries."""

    def with_theta(self, theta: Floats) -> Resolved:
        return resolve(_at(self.source, theta))

    def variance(self, X: Rows, noisy: bool = True) -> Floats:
        """k(x, x) for each row, with or without the white noise."""
        if noisy:
            return np.asarray(self.source.diag(X), dtype=np.float64)
        # Naming a second argument is how scikit-learn's kernels leave white noise out.
        blocks = (self.source(X[rows], X[rows]) for rows in gen_batches(len(X), 64))
        return np.concatenate([np.diag(block) for block in blocks])

    def white_variance(self, X: Rows) -> Floats:
        """The white noise in k(x, x); term by term, as it may be below the signal's rounding."""
        if type(self.source) is Sum:
            first, second = resolve(self.source.k1, X), resolve(self.source.k2, X)
            return first.white_variance(X) + second.white_variance(X)
        return self.variance(X) - self.variance(X, noisy=False)

    def matrix(self, X: Any, Y: Any = None) -> Floats:
        return np.asarray(self.source(X, Y))

    @property
    def categories(self) -> list[int]:
        """The inputs that it reads as the numbers of levels."""
        return [*getattr(self.source, "categories", ())]

    def shortest_scales(self, inputs: int) -> Floats:
        """For each input: infinite if it has no length scale, and NaN if that is unknown."""
        return np.full(inputs, np.nan)

    def theta_roles(self, inputs: int) -> list[tuple[str, int]]:
        """For each entry of theta, its kind and the input that it scales (-1: several or none)."""
        kinds = {
            "length_scale": "scale",
            "noise_level": "noise",
            "constant_value": "variance",
            "periodicity": "period",
        }
        return [
            (kinds.get(each.name.rpartition("__")[2], "shape"), -1)
            for each in self.source.hyperparameters
            if not each.fixed
            for _ in range(each.n_elements)
        ]


class Native(Resolved):
    native = True

    def __init__(self, source: Kernel, description: Description) -> None:
        self.source, self.description = source, description

    def among(self, X: Rows, gradient: bool = False) -> Operands:
        return Operands(self.description, X)

    def between(self, X: Rows, queries: Rows, *, noisy: bool, joint: bool) -> Operands:
        return Operands(self.description, X, queries)

    def variance(self, X: Rows, noisy: bool = True) -> Floats:
        return _core.kernel_diagonal(self.description, X, noisy)

    def white_variance(self, X: Rows) -> Floats:
        return _white_variance(self.description, X, lambda part: part)

    def matrix(self, X: Any, Y: Any = None) -> Floats:
        if not self.source.requires_vector_input:
            return super().matrix(X, Y)
        left = as_points(X, "X")
        right = left if Y is None else as_points(Y, "Y")
        require_memory(len(left) * len(right), "This kernel matrix", "Compute it in blocks.")
        return _core.kernel_matrix(self.description, left, None if Y is None else right)

    def shortest_scales(self, inputs: int) -> Floats:
        return _core.shortest_scales(self.description, inputs)

    def theta_roles(self, inputs: int) -> list[tuple[str, int]]:
        return _core.theta_roles(self.description, inputs)


class Mapped(Resolved):
    """A native kernel of inputs that Python maps first. The trend still reads the plain ones."""

    def __init__(self, source: Kernel, inner: Description, mapping: Callable[[Rows], Rows]) -> None:
        self.source, self._inner, self._mapping = source, inner, mapping

    def among(self, X: Rows, gradient: bool = False) -> Operands:
        rows = np.hstack([X, self._mapping(X)])
        return Operands(("columns", self._inner, range(X.shape[1], rows.shape[1])), rows)

    def between(self, X: Rows, queries: Rows, *, noisy: bool, joint: bool) -> Operands:
        return self.among(X)._replace(queries=self.among(queries).rows)


class Tabulated(Resolved):
    """Computes a table of its values itself.

    The core sees each row as its numeric inputs, for the trend, and then its number in the table.
    """

    serves_any_theta = False

    def with_theta(self, theta: Floats) -> Resolved:
        return Tabulated(_at(self.source, theta))

    def among(self, X: Rows, gradient: bool = False) -> Operands:
        kernel = self.source
        n, p = len(X), kernel.n_dims if gradient else 0
        way_out = "Use a kernel that krigo evaluates natively, or fewer rows."
        require_memory((p + 3) * n**2, f"Evaluating {type(kernel).__name__} on {n:,} rows", way_out)
        K, slopes = kernel(X, eval_gradient=True) if gradient else (kernel(X), np.empty((n, n, 0)))
        slopes = _table(slopes, n, n, p).reshape(n * n, p)
        return Operands(("table", _table(K, n, n), 0, None, slopes), _numbered(X, 0))

    def between(self, X: Rows, queries: Rows, *, noisy: bool, joint: bool) -> Operands:
        kernel, m, n = self.source, len(queries), len(X)
        values, diagonal = _table(kernel(queries, X), m, n), None
        if joint:
            among = kernel(queries) if noisy else kernel(queries, queries)
            values = np.hstack([values, _table(among, m, m)])
        else:
            diagonal = _table(self.variance(queries, noisy), m)
        return Operands(
            ("table", values, n, diagonal, None), _numbered(X, 0), _numbered(queries, n)
        )


def _white_variance(part: Description, X: Rows, whole: Callable[[Any], Description]) -> Floats:
    """Of one term of a kernel. `whole` puts a term back among the theta that it refers to."""
    if part[0] == "sum":
        return _white_variance(part[1], X, whole) + _white_variance(part[2], X, whole)
    if part[0] == "block":
        return _white_variance(part[1], X, lambda inner: ("block", inner, part[2]))
    noisy, latent = (_core.kernel_diagonal(whole(part), X, each) for each in (True, False))
    return noisy - latent


def _at(kernel: Kernel, theta: Floats) -> Kernel:
    copy = copy_kernel(kernel)
    copy.theta = theta
    return copy


def _numbered(X: Rows, first: int) -> Floats:
    numbers = np.arange(first, first + len(X), dtype=np.float64)[:, None]
    return np.hstack([X, numbers]) if is_numeric(X) else numbers


def _table(values: ArrayLike, *shape: int) -> Floats:
    """Check what a kernel returned, since the core reads it unchecked."""
    table = np.asarray(values, dtype=np.float64)
    if table.shape != shape:
        raise ValueError(f"The kernel returned an array of shape {table.shape}, not {shape}.")
    return table


def resolve(kernel: Kernel, X: Rows | None = None) -> Resolved:
    """The quickest form of `kernel` for inputs like X; by default, for numbers."""
    if X is None or is_numeric(X):
        if (description := describe(kernel)) is not None:
            return Native(kernel, description)
        if (unwrapped := unwrap(kernel)) is not None:
            return Mapped(kernel, *unwrapped)
    require_isotropic(kernel)
    return Tabulated(kernel)


def kernel_matrix(kernel: Kernel, X: ArrayLike, Y: ArrayLike | None = None) -> Floats:
    """Return what `kernel(X, Y)` returns, computed natively where the kernel's type is known.

    Parameters
    ----------
    kernel : Kernel
    X : array-like of shape (n, d)
    Y : array-like of shape (m, d), optional
        By default X, and the diagonal then has the kernel's white noise.

    Returns
    -------
    ndarray of shape (n, m)

    Examples
    --------
    >>> krigo.kernel_matrix(krigo.kernels.RBF(), [[0.0], [1.0]]).round(2)
    array([[1.  , 0.61],
           [0.61, 1.  ]])
    """
    return resolve(kernel).matrix(X, Y)
