"""Copies of kernels that keep their hyperparameters.

A kernel class with a pickling recipe of its own may rebuild itself at its first values, as the
wrapper of the bayesian-optimization package does.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from krigo.kernels import Kernel


def _with_own_recipe(value: Any) -> Iterator[Kernel]:
    """Such kernels within a kernel, or within a list of them."""
    if isinstance(value, Kernel):
        if type(value).__reduce__.__qualname__ != "object.__reduce__":
            yield value
        value = [*vars(value).values()]
    for part in value if type(value) is list else ():
        if isinstance(part, Kernel | list):
            yield from _with_own_recipe(part)


def _parameters(value: Any) -> list[dict[str, Any]]:
    return [kernel.get_params(deep=False) for kernel in _with_own_recipe(value)]


def _restore(value: Any, parameters: list[dict[str, Any]]) -> None:
    for kernel, own in zip(_with_own_recipe(value), parameters, strict=True):
        kernel.set_params(**own)


def copy_kernel(kernel: Kernel) -> Kernel:
    """A copy whose own pickles are true as well, if its recipe wraps a kernel of a base class."""
    copy, parameters = deepcopy((kernel, _parameters(kernel)))
    _restore(copy, parameters)
    for wrapper in _with_own_recipe(copy):
        for part in wrapper.__reduce__()[1]:
            if isinstance(part, Kernel) and type(part) in type(wrapper).__bases__:
                part.set_params(**wrapper.get_params(deep=False))
    return copy


class HoldsKernels:
    """Makes pickles and deep copies of the attributes that are kernels as true as `copy_kernel`."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {**state, "_kernel_parameters": _parameters([*state.values()])}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        parameters = state.pop("_kernel_parameters")
        _restore([*state.values()], parameters)
        getattr(super(), "__setstate__", vars(self).update)(state)
