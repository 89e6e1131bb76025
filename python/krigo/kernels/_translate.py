"""From scikit-learn kernels to the core's descriptions.

Only exact types translate: a subclass may compute anything, so it keeps its own `__call__`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from krigo import kernels
from krigo._base.typing import Description
from krigo.kernels._structured import StructuredKernel

_MATERN = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52", math.inf: "gaussian"}
_ONE_FOR_ALL_INPUTS = {
    kernels.RationalQuadratic: ("length_scale", "alpha"),
    kernels.ExpSineSquared: ("length_scale", "periodicity"),
}


def describe(kernel: kernels.Kernel) -> Description | None:
    """Return the description, or None if any part of the kernel has no native form."""
    try:
        return _describe(kernel)
    except KeyError:
        return None


def _describe(kernel: kernels.Kernel) -> Description:
    return RULES[type(kernel)](kernel)


def _require_one(kernel: kernels.Kernel, name: str) -> None:
    if not isinstance(value := getattr(kernel, name), float) and np.size(value) != 1:
        raise ValueError(
            f"{type(kernel).__name__} is isotropic only: its {name} must be one number, got "
            f"{np.size(value)}. Use RBF or Matern, or OnColumns for each input."
        )


def require_isotropic(kernel: kernels.Kernel, only_if_free: bool = False) -> None:
    """Refuse several values where a stock kernel has room for one, anywhere in the tree.

    The core can evaluate a scale for each input. The class itself cannot, nor hold them in theta.
    """
    for name in _ONE_FOR_ALL_INPUTS.get(type(kernel), ()):
        if not only_if_free or _free(getattr(kernel, f"{name}_bounds")):
            _require_one(kernel, name)
    for part in vars(kernel).values():
        if isinstance(part, kernels.Kernel):
            require_isotropic(part, only_if_free)


def _isotropic(kernel: Any, family: str, scale: str, shape: str) -> Description:
    _require_one(kernel, shape)
    values = (getattr(kernel, name + end) for name in (scale, shape) for end in ("", "_bounds"))
    return _radial(family, *values)


def _free(bounds: object) -> bool:
    return not isinstance(bounds, str)


def _number(value: Any) -> Any:
    if isinstance(value, float) or np.size(value) == 1:
        return value
    raise KeyError("a value for each row has no native form")


def _radial(
    family: str, scales: object, bounds: object, shape: object = 0.0, shape_bounds: object = "fixed"
) -> Description:
    return ("radial", family, shape, _free(shape_bounds), scales, _free(bounds), None)


RULES: dict[type, Callable[[Any], Description]] = {
    kernels.Sum: lambda k: ("sum", _describe(k.k1), _describe(k.k2)),
    kernels.Product: lambda k: ("product", _describe(k.k1), _describe(k.k2)),
    kernels.Exponentiation: lambda k: ("power", _describe(k.kernel), k.exponent),
    kernels.OnColumns: lambda k: ("columns", _describe(k.kernel), k._positions()),
    kernels.ConstantKernel: lambda k: (
        "constant",
        k.constant_value,
        _free(k.constant_value_bounds),
    ),
    kernels.WhiteKernel: lambda k: ("white", _number(k.noise_level), _free(k.noise_level_bounds)),
    kernels.DotProduct: lambda k: ("dot_product", k.sigma_0, _free(k.sigma_0_bounds)),
    kernels.RBF: lambda k: _radial("gaussian", k.length_scale, k.length_scale_bounds),
    kernels.Matern: lambda k: _radial(_MATERN[float(k.nu)], k.length_scale, k.length_scale_bounds),
    kernels.RationalQuadratic: lambda k: _isotropic(k, "rational", "length_scale", "alpha"),
    kernels.ExpSineSquared: lambda k: _isotropic(k, "periodic", "periodicity", "length_scale"),
    kernels.Triangular: kernels.Triangular._describe,
    kernels.Spherical: kernels.Spherical._describe,
    StructuredKernel: StructuredKernel._describe,
}


def unwrap(kernel: kernels.Kernel) -> tuple[Description, Callable[[Any], Any]] | None:
    """See through the one known subclass: bayesian-optimization's stock kernel on mapped inputs."""
    wrapper = type(kernel)
    if (wrapper.__module__, wrapper.__name__) != ("bayes_opt.parameter", "WrappedKernel"):
        return None
    # Clones lose the wrapper's attributes, but its pickling recipe still holds the map.
    _, (_, transform) = kernel.__reduce__()
    try:
        return RULES[wrapper.__bases__[0]](kernel), transform
    except KeyError:
        return None


def periodic_inputs(kernel: kernels.Kernel, inputs: Sequence[int]) -> set[int]:
    """Those of the `inputs` that a periodic kernel reads, anywhere in the tree."""
    if isinstance(kernel, kernels.ExpSineSquared):
        return {*inputs}
    if isinstance(kernel, kernels.OnColumns):
        inputs = kernel._select(np.array(inputs))[0].tolist()
    parts = (part for part in vars(kernel).values() if isinstance(part, kernels.Kernel))
    return {j for part in parts for j in periodic_inputs(part, inputs)}
