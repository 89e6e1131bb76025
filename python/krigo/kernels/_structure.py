"""The kernels of the automatic model: which parts one has, and the formula that they make.

With u the inputs, some of them warped, and R a correlation of one family:

    signal = g(x) g(x') [c core + sum_j c_j R(u_j) + c_2 R_2(u, W x) + local
                         + trend + seasons + sites]
    core   = R(u, W x),  or the product over inputs of 1 - w_j + w_j R(u_j)
    local  = c_3 m(x) m(x') R_3(u),  for each box
    noise  = v h(x)^2 + v_3 m(x)^2,  for each noisy box

log g and log h are piecewise linear in each input, and have a value for each level of a category.
m is one amid a box, and falls to zero across its edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from krigo._base.columns import Columns
from krigo._base.data import spans, without_strays
from krigo._base.typing import Description, Floats

type Inputs = tuple[int, ...]
_MOST_STEPS = 12
MOST_LEVELS = 24  # that each get parameters of their own
# This share of the signal always counts as noise: it is about the rounding in a factorisation.
_ROUNDING = 2e-14


class Key(NamedTuple):
    """Names one hyperparameter, so that a structure can start from another's values."""

    role: str
    input: int = -1
    order: int = 1


# For each edge: its input, the box's middle along it, and the signed way from there to the edge.
type Box = tuple[tuple[int, float, float], ...]


@dataclass(frozen=True)
class Structure:
    ranges: tuple[tuple[float, float], ...]  # the middle and half width of each input
    family: str | None = None  # None: no signal
    inputs: Inputs = ()  # those of the core
    ignored: Inputs = ()  # those that were found to have no effect
    product: bool = False
    additive: Inputs = ()
    second: Inputs = ()
    second_family: str = "matern32"
    boxes: tuple[Box, ...] = ()  # regions with detail of their own,
    local: Inputs = ()  # which changes along these
    warped: Inputs = ()
    turned: tuple[Inputs, ...] = ()  # those that each row of W reads
    amplitude: Inputs = ()
    noisy: bool = True
    varying: Inputs = ()
    noise_steps: int = 0  # along each of those, beside its slope
    noisy_boxes: tuple[Box, ...] = ()  # regions with more noise
    categories: tuple[tuple[int, int], ...] = ()  # each one's input, and its number of levels
    twinned: int = -1  # the input that is read together with the last column
    placed: Inputs = ()  # categories whose levels have learned positions on an axis
    time: int = -1
    trend: bool = False
    seasons: tuple[float, ...] = ()  # each one's period if the calendar fixes it, or else zero
    within_seasons: Inputs = ()  # beside the time, those along which their shapes change
    sites: Inputs = ()  # rows that share these inputs share an effect,
    within_sites: Inputs = ()  # part of which changes along these
    site_width: float = 1.0

    def __post_init__(self) -> None:
        if self.noise_steps not in range(_MOST_STEPS + 1):
            raise ValueError(f"The noise takes at most {_MOST_STEPS} steps along an input.")

    def numeric(self, inputs: Inputs) -> Inputs:
        return tuple(j for j in inputs if j not in dict(self.categories))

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
    X = without_strays(np.asfortranarray(X))
    low, high = X.min(axis=0) / 2, X.max(axis=0) / 2
    return tuple(
        zip((low + high).tolist(), np.where(high > low, high - low, 1).tolist(), strict=True)
    )


def bare_structure(X: Floats, columns: Columns) -> tuple[Structure, Inputs]:
    """One without parts, and the inputs that vary."""
    varies = spans(X[:, : X.shape[1] - bool(columns.globe)]) > 0
    structure = Structure(
        input_ranges(X), categories=(*columns.categories.items(),), twinned=columns.twinned
    )
    return structure, tuple(np.flatnonzero(varies).tolist())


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
        self._turns: dict[int, list[Description]] = {}  # the terms of each row of W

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

    def _by_level(self, role: str, j: int) -> list[Description]:
        """One term for each level of a category that has few, and none for any other input."""
        count = dict(self._structure.categories).get(j, 0)
        levels = range(count if count <= MOST_LEVELS else 0)
        return [("match", j, k, 1.0, 1.0, self._free(Key(role, j, k))) for k in levels]

    def _correlation(
        self,
        family: str | None,
        role: str,
        inputs: Inputs,
        turned: Sequence[Inputs] = (),
        placed: Inputs = (),
        order: int = 1,
    ) -> Description:
        scales = [Key(role, j, order) for j in inputs] + [
            Key(f"turned {role}", order=r) for r in range(len(turned))
        ]
        scales += [Key("placed scale", j) for j in placed]
        leaf = ("radial", family, 0.0, False, 1.0, self._free(*scales), None)
        if not turned and not placed and not self._warps.keys() & set(inputs):
            return "columns", leaf, inputs
        coordinates = [
            (j, [self._term("bent", Key("warp", j))] if j in self._warps else None) for j in inputs
        ]
        for r, row in enumerate(turned):
            if r not in self._turns:
                self._turns[r] = [self._term("linear", Key("turn", j, r)) for j in row]
            coordinates.append((-1, self._turns[r]))
        coordinates += [(j, self._by_level("place", j)) for j in placed]
        return "derived", leaf, coordinates

    def _scaled(self, key: Key, part: Description) -> Description:
        return "product", ("constant", 1.0, self._free(key)), part

    def _slow(self, role: str, order: int = 1) -> Description:
        """Far below its length scale, a line in time whose slope wanders. No warp bends it."""
        time = self._structure.time
        leaf = ("radial", "matern32", 0.0, False, 1.0, self._free(Key(role, time, order)), None)
        return "columns", leaf, (time,)

    def _season(self, order: int, period: float) -> Description:
        """A periodic shape that drifts slowly, and may differ along other inputs."""
        s, shape = self._structure, self._free(Key("season shape", order=order))
        free = False if period else self._free(Key("period", s.time, order))
        factors = [
            ("columns", ("radial", "periodic", 1.0, shape, period or 1.0, free, None), (s.time,)),
            self._slow("drift", order),
        ]
        if s.within_seasons:
            factors.append(
                self._correlation("matern52", "season scale", s.within_seasons, order=order)
            )
        return self._scaled(Key("season variance", order=order), _tree("product", factors))

    def _sites(self) -> Description:
        """An offset for each site, part of which near sites share, and a curve of its own."""
        s = self._structure
        same: Description = (
            "columns",
            ("radial", "site", 0.0, False, s.site_width, False, None),
            s.sites,
        )
        curve = self._correlation(s.family, "site scale", s.within_sites)
        offset = ("constant", 1.0, self._free(Key("site variance")))
        own = "product", same, ("sum", offset, self._scaled(Key("curve variance"), curve))
        shared = self._correlation("matern32", "field scale", s.sites)
        return "sum", own, self._scaled(Key("field variance"), shared)

    def _inside(self, box: Box, order: int) -> Description:
        """m(x) m(x'). The order of a noisy box is negative."""
        falls = []
        for j, middle, reach in box:
            steepness = self._free(Key("upper edge" if reach > 0 else "lower edge", j, order))
            falls.append(("fall", j, middle, reach, 1.0, steepness))
        return "amplitude", falls

    def _local(self, order: int, box: Box) -> Description:
        detail = self._correlation("matern52", "local scale", self._structure.local, order=order)
        within = "product", self._inside(box, order), detail
        return self._scaled(Key("local variance", order=order), within)

    def _signal(self) -> Description:
        s = self._structure
        if s.product:
            alone = ((j, self._correlation(s.family, "scale", (j,))) for j in s.inputs)
            core = _tree(
                "product", [("blend", k, 1.0, self._free(Key("share", j))) for j, k in alone]
            )
        else:
            core = self._correlation(s.family, "scale", s.inputs, s.turned, s.placed)
        parts = [self._scaled(Key("variance"), core)]
        for j in s.additive:
            own = self._correlation(s.family, "own scale", (j,))
            parts.append(self._scaled(Key("own variance", j), own))
        if s.second:
            fine = self._correlation(s.second_family, "second scale", s.second, s.turned)
            parts.append(self._scaled(Key("second variance"), fine))
        parts += [self._local(k + 1, box) for k, box in enumerate(s.boxes)]
        if s.trend:
            parts.append(self._scaled(Key("trend variance"), self._slow("trend scale")))
        parts += [self._season(k + 1, period) for k, period in enumerate(s.seasons)]
        if s.sites:
            parts.append(self._sites())
        factors = [
            _tree("sum", parts),
            ("sum", ("constant", 1.0, False), ("white", _ROUNDING, False)),
        ]
        # The ramps level off at twice the range, so that their corners are far from the data.
        terms = [self._term("ramp", Key("amplitude", j), -2, 2) for j in s.numeric(s.amplitude)]
        terms += [term for j in s.amplitude for term in self._by_level("level amplitude", j)]
        factors += [("amplitude", terms)] if terms else []
        return _tree("product", factors)

    def _noise(self) -> Description:
        s = self._structure
        white = ("white", 1.0, self._free(Key("noise")))
        terms = [self._term("ramp", Key("noise slope", j)) for j in s.numeric(s.varying)]
        edges = np.linspace(-1, 1, s.noise_steps + 1).tolist() if s.noise_steps else []
        knots = [*enumerate(pairwise(edges))]
        terms += [
            self._term("ramp", Key("noise step", j, k), *ends)
            for j in s.numeric(s.varying)
            for k, ends in knots
        ]
        terms += [term for j in s.varying for term in self._by_level("level noise", j)]
        parts = [("product", white, ("amplitude", terms)) if terms else white]
        for order, box in enumerate(s.noisy_boxes, 1):
            more = "white", 1.0, self._free(Key("local noise", order=order))
            parts.append(("product", more, self._inside(box, -order)))
        return _tree("sum", parts)

    def whole(self) -> Description:
        s = self._structure
        parts = [self._signal()] if s.family else []
        whole = _tree("sum", [*parts, self._noise()] if s.noisy else parts)
        if s.categories or s.twinned >= 0:
            return "read_as", whole, [j for j, _ in s.categories], s.twinned
        return whole
