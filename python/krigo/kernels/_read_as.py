"""A user's kernel on a table that has categories, or points on the globe."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from krigo import _core
from krigo._base.columns import Columns
from krigo._base.typing import Description
from krigo._base.validation import as_points
from krigo.kernels import Kernel
from krigo.kernels._classes import CoreKernel, Wrapper
from krigo.kernels._translate import RULES, describe


class ReadAs(Wrapper, CoreKernel):
    """Any two levels of the inputs `categories` lie one apart. If an input is `twinned`, the last
    column is read with it, at the same length scales."""

    def __init__(self, kernel: Kernel, categories: Sequence[int], twinned: int) -> None:
        self.kernel = kernel
        self.categories = categories
        self.twinned = twinned

    def _describe(self) -> Description:
        return "read_as", describe(self.kernel), self.categories, self.twinned

    def diag(self, X: ArrayLike) -> Any:
        return _core.kernel_diagonal(self._describe(), as_points(X, "X"), True)

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return repr(self.kernel)


RULES[ReadAs] = ReadAs._describe


def as_given(kernel: Kernel) -> Kernel:
    return kernel.kernel if isinstance(kernel, ReadAs) else kernel


def for_columns(kernel: Kernel, columns: Columns) -> Kernel:
    kernel = as_given(kernel)
    if not columns.categories and not columns.globe:
        return kernel
    if describe(kernel) is None:
        raise ValueError(
            f"Categories and lon_lat need a kernel that krigo evaluates natively, which {kernel} "
            "is not. Encode those columns as numbers, and pass categorical_features=None."
        )
    return ReadAs(kernel, (*columns.categories,), columns.twinned)
