"""Any kernel, in a form that the core can evaluate.

A kernel without a native form computes a table of values itself. The core then sees each row as
its numeric inputs (for the trend) followed by its number in that table.
"""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches

from krigo import _core
from krigo._memory import require_memory
from krigo._translate import describe, unwrap
from krigo._typing import Description, Floats, Rows
from krigo._validation import as_points, is_numeric
from krigo.kernels import Kernel, Sum


def native_description(kernel: Kernel, X: Rows) -> Description | None:
    return describe(kernel) if is_numeric(X) else None


def native_operands(kernel: Kernel, *points: Rows) -> tuple[Description, list[Rows]] | None:
    """Return a description that holds for every theta, and the points as it reads them."""
    if (description := native_description(kernel, points[0])) is not None:
        return description, [*points]
    if (unwrapped := unwrap(kernel)) is None:
        return None
    description, transform = unwrapped
    extended = [np.hstack([X, transform(X)]) for X in points]
    return ("columns", description, range(points[0].shape[1], extended[0].shape[1])), extended


def _numbered(X: Rows, first: int) -> Floats:
    numbers = np.arange(first, first + len(X), dtype=np.float64)[:, None]
    return np.hstack([X, numbers]) if is_numeric(X) else numbers


def _table(values: ArrayLike, *shape: int) -> Floats:
    """Check what a kernel returned, since the core reads it unchecked."""
    table = np.asarray(values, dtype=np.float64)
    if table.shape != shape:
        raise ValueError(f"The kernel returned an array of shape {table.shape}, not {shape}.")
    return table


def training_operands(kernel: Kernel, X: Rows, gradient: bool = False) -> tuple[Description, Rows]:
    """Return the description and the rows that stand for `kernel(X)`."""
    if (operands := native_operands(kernel, X)) is not None:
        return operands[0], operands[1][0]
    n, p = len(X), kernel.n_dims if gradient else 0
    way_out = "Use a kernel that krigo evaluates natively, or fewer rows."
    require_memory((p + 3) * n**2, f"Evaluating {type(kernel).__name__} on {n:,} rows", way_out)
    K, slopes = kernel(X, eval_gradient=True) if gradient else (kernel(X), np.empty((n, n, 0)))
    slopes = _table(slopes, n, n, p).reshape(n * n, p)
    return ("table", _table(K, n, n), 0, None, slopes), _numbered(X, 0)


def query_operands(
    kernel: Kernel, X: Rows, queries: Rows, *, noisy: bool, joint: bool
) -> tuple[Description, Rows, Rows]:
    """Return the description, training rows and queries that stand for `kernel(queries, X)`.

    With `joint`, they also stand for the kernel among the queries.
    """
    if (operands := native_operands(kernel, X, queries)) is not None:
        return operands[0], operands[1][0], operands[1][1]
    m, n = len(queries), len(X)
    values, diagonal = _table(kernel(queries, X), m, n), None
    if joint:
        among = kernel(queries) if noisy else kernel(queries, queries)
        values = np.hstack([values, _table(among, m, m)])
    else:
        diagonal = _table(prior_variance(kernel, queries, noisy), m)
    return ("table", values, n, diagonal, None), _numbered(X, 0), _numbered(queries, n)


def prior_variance(kernel: Kernel, X: Rows, noisy: bool = True) -> Floats:
    """k(x, x) for each row, with or without the white noise."""
    if (description := native_description(kernel, X)) is not None:
        return _core.kernel_diagonal(description, X, noisy)
    if noisy:
        return np.asarray(kernel.diag(X), dtype=np.float64)
    # Naming a second argument is how scikit-learn's kernels leave white noise out.
    return np.concatenate([np.diag(kernel(X[rows], X[rows])) for rows in gen_batches(len(X), 64)])


def white_variance(kernel: Kernel, X: Rows) -> Floats:
    """The white noise in k(x, x); term by term, as it may be far below the signal's rounding."""
    if type(kernel) is Sum:
        return white_variance(kernel.k1, X) + white_variance(kernel.k2, X)
    return prior_variance(kernel, X) - prior_variance(kernel, X, noisy=False)


def kernel_matrix(kernel: Kernel, X: ArrayLike, Y: ArrayLike | None = None) -> Floats:
    """Return what `kernel(X, Y)` returns, computed natively where the kernel's type is known."""
    description = describe(kernel)
    if description is None or not kernel.requires_vector_input:
        return np.asarray(kernel(X, Y))
    left = as_points(X, "X")
    right = left if Y is None else as_points(Y, "Y")
    require_memory(len(left) * len(right), "This kernel matrix", "Compute it in blocks.")
    return _core.kernel_matrix(description, left, None if Y is None else right)
