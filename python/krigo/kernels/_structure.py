"""The kernels of the automatic model: which parts one has, and the formula that they make.

With u the inputs, some of them warped, and R a correlation of one family:

    signal = g(x) g(x') [c core + sum_j c_j R(u_j) + c_2 R_2(u)]
    core   = R(u, W x),  or the product over inputs of 1 - w_j + w_j R(u_j)
    noise  = v h(x)^2

log g and log h are piecewise linear in each input.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from krigo._base.data import without_strays
from krigo._base.typing import Description, Floats

Inputs: TypeAlias = tuple[int, ...]
SECOND_FAMILY = "matern32"
_MOST_STEPS = 12
# This share of the signal always counts as noise: it is about the rounding in a factorisation.
_ROUNDING = 2e-14


class Key(NamedTuple):
    """Names one hyperparameter, so that a structure can start from another's values."""

    role: str
    input: int = -1
    order: int = 1


@dataclass(frozen=True)
class Structure:
    ranges: tuple[tuple[float, float], ...]  # the middle and half width of each input
    family: str | None = None  # None: no signal
    inputs: Inputs = ()  # those of the core
    ignored: Inputs = ()  # those that were found to have no effect
    product: bool = False
    additive: Inputs = ()
    second: Inputs = ()
    warped: Inputs = ()
    turned: tuple[Inputs, ...] = ()  # those that each row of W reads
    amplitude: Inputs = ()
    noisy: bool = True
    varying: Inputs = ()
    noise_steps: int = 0  # along each of those, beside its slope

    def __post_init__(self) -> None:
        if self.noise_steps not in range(_MOST_STEPS + 1):
            raise ValueError(f"The noise takes at most {_MOST_STEPS} steps along an input.")

    @property
    def keys(self) -> Sequence[Key]:
        """In the order of theta."""
        return self._built[0]

    @property
    def description(self) -> Description:
        """For the core, which finds each hyperparameter by its position in theta."""
        return self._built[1]

    @cached_property
    def _built(self) -> tuple[Sequence[Key], Description]:
        builder = _Builder(self)
        description = builder.whole()
        return builder.keys, description

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_built"}


def input_ranges(X: Floats) -> tuple[tuple[float, float], ...]:
    X = without_strays(X)
    low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
    return tuple(
        zip((low + high).tolist(), np.where(high > low, high - low, 1).tolist(), strict=True)
    )


def varying_noise(structure: Structure, inputs: Inputs) -> Structure:
    """Few inputs can afford a finer profile of the noise along each."""
    steps = _MOST_STEPS // max(len(inputs), 1)
    return replace(structure, varying=inputs, noise_steps=steps if steps > 2 else 0)


def _tree(operator: str, parts: Sequence[Description]) -> Description:
    """Balanced, so that many parts do not nest deeply."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return operator, _tree(operator, parts[:half]), _tree(operator, parts[half:])


class _Builder:
    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self.keys: list[Key] = []
        self._warps = {j: self._free(Key("warp", j)) for j in structure.warped}

    def _free(self, *keys: Key) -> int:
        """Adds hyperparameters, and returns the position of the first."""
        self.keys += keys
        return len(self.keys) - len(keys)

    def _term(self, form: str, key: Key, start: float = -1, end: float = 1) -> Description:
        """It spans this part of the input's range, which runs from -1 to 1."""
        middle, half = self._structure.ranges[key.input]
        position = self._warps[key.input] if form == "bent" else self._free(key)
        return (
            form,
            key.input,
            middle + half * (start + end) / 2,
            half * (end - start) / 2,
            1.0,
            position,
        )

    def _correlation(
        self, family: str | None, role: str, inputs: Inputs, turned: Sequence[Inputs] = ()
    ) -> Description:
        scales = [Key(role, j) for j in inputs] + [
            Key("turned scale", order=r) for r in range(len(turned))
        ]
        leaf = ("radial", family, 0.0, False, 1.0, self._free(*scales), None)
        if not turned and not self._warps.keys() & set(inputs):
            return "columns", leaf, inputs
        coordinates = [
            (j, [self._term("bent", Key("warp", j))] if j in self._warps else None) for j in inputs
        ]
        for r, row in enumerate(turned):
            coordinates.append((-1, [self._term("linear", Key("turn", j, r)) for j in row]))
        return "derived", leaf, coordinates

    def _scaled(self, key: Key, part: Description) -> Description:
        return "product", ("constant", 1.0, self._free(key)), part

    def _signal(self) -> Description:
        s = self._structure
        if s.product:
            alone = ((j, self._correlation(s.family, "scale", (j,))) for j in s.inputs)
            core = _tree(
                "product", [("blend", k, 1.0, self._free(Key("share", j))) for j, k in alone]
            )
        else:
            core = self._correlation(s.family, "scale", s.inputs, s.turned)
        parts = [self._scaled(Key("variance"), core)]
        for j in s.additive:
            own = self._correlation(s.family, "own scale", (j,))
            parts.append(self._scaled(Key("own variance", j), own))
        if s.second:
            fine = self._correlation(SECOND_FAMILY, "second scale", s.second)
            parts.append(self._scaled(Key("second variance"), fine))
        factors = [
            _tree("sum", parts),
            ("sum", ("constant", 1.0, False), ("white", _ROUNDING, False)),
        ]
        if s.amplitude:
            # The ramps level off at twice the range, so that their corners are far from the data.
            factors.append(
                ("amplitude", [self._term("ramp", Key("amplitude", j), -2, 2) for j in s.amplitude])
            )
        return _tree("product", factors)

    def _noise(self) -> Description:
        s = self._structure
        white = ("white", 1.0, self._free(Key("noise")))
        if not s.varying:
            return white
        terms = [self._term("ramp", Key("noise slope", j)) for j in s.varying]
        knots = [*enumerate(pairwise(np.linspace(-1, 1, s.noise_steps + 1).tolist()))]
        terms += [
            self._term("ramp", Key("noise step", j, k), *ends)
            for j in s.varying
            for k, ends in knots
        ]
        return "product", white, ("amplitude", terms)

    def whole(self) -> Description:
        s = self._structure
        parts = [self._signal()] if s.family else []
        return _tree("sum", [*parts, self._noise()] if s.noisy else parts)
