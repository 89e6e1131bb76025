"""Weak priors on the hyperparameters of a structure, for inputs and a response of unit spread.

Each is Student's t on the entry of theta. Those of one role across the inputs share a centre that
is learned too: few rows then borrow from each other, and among many inputs the rare one that
matters pays for standing out.
"""

from collections.abc import Mapping
from functools import lru_cache
from math import log
from statistics import median
from typing import NamedTuple

import numpy as np

from krigo._base.typing import Floats
from krigo.kernels._structure import Key, Structure
from krigo.kernels._structured import LIMIT


class Belief(NamedTuple):
    centre: float
    scale: float
    degrees: float
    bound: float  # on the distance from the centre
    by_inputs: float = 0.0  # the centre moves by this times the logarithm of their number
    is_variance: bool = False  # and then by the logarithm of the response's variance
    among_inputs: float | None = None  # the scale around a shared centre, which has the above


BEND = Key("bend")  # the strength of the response's transform, which follows the kernel's theta
_BELIEFS = {
    "variance": Belief(0.5, 2.0, 3, 30, is_variance=True),
    "scale": Belief(0.5, 1.2, 4, 16, by_inputs=0.5, among_inputs=0.8),
    "share": Belief(0.0, 1.5, 4, 25, by_inputs=-0.5, among_inputs=1.2),
    "own variance": Belief(0.0, 2.0, 4, 35, by_inputs=-1, is_variance=True, among_inputs=1.5),
    "own scale": Belief(0.5, 1.0, 4, 16, among_inputs=0.6),
    "second variance": Belief(-4.0, 3.0, 4, 30, is_variance=True),
    "second scale": Belief(-0.5, 1.2, 4, 16, by_inputs=0.5, among_inputs=0.8),
    "local variance": Belief(-2.0, 2.0, 4, 30, is_variance=True),
    "local noise": Belief(-2.0, 3.0, 4, 30, is_variance=True),
    "local scale": Belief(-1.2, 1.2, 4, 16, by_inputs=0.5, among_inputs=0.8),
    **dict.fromkeys(("lower edge", "upper edge"), Belief(-0.2, 0.4, 10, 3)),
    "turned scale": Belief(0.5, 1.2, 4, 16, among_inputs=0.8),
    "turned second scale": Belief(-0.5, 1.2, 4, 16, among_inputs=0.8),
    "turn": Belief(0.0, 0.5, 4, 10),
    "placed scale": Belief(0.5, 1.2, 4, 16),
    "place": Belief(0.0, 1.0, 8, 10),
    "trend variance": Belief(4.5, 2.0, 3, 30, is_variance=True),
    "trend scale": Belief(3.5, 0.7, 8, 6),
    "season variance": Belief(-1.0, 2.0, 3, 30, is_variance=True),
    "period": Belief(-1.5, 2.0, 4, 16),
    "season shape": Belief(0.3, 0.8, 4, 4),
    "drift": Belief(2.5, 1.2, 4, 16),
    "season scale": Belief(1.5, 1.2, 4, 16, among_inputs=0.8),
    "site variance": Belief(-2.5, 2.0, 4, 30, is_variance=True),
    "curve variance": Belief(-3.5, 2.0, 4, 30, is_variance=True),
    "field variance": Belief(-2.0, 2.0, 4, 30, is_variance=True),
    "field scale": Belief(0.3, 1.0, 4, 16, among_inputs=0.5),
    "site scale": Belief(0.0, 1.0, 4, 16, among_inputs=0.8),
    "level amplitude": Belief(0.0, 0.4, 3, 8),
    "level noise": Belief(0.0, 0.25, 2, 5),
    "warp": Belief(0.0, 0.3, 2, 6),
    "amplitude": Belief(0.0, 0.5, 3, 8),
    "noise": Belief(-8.0, 7.0, 8, 30, is_variance=True),
    "noise slope": Belief(0.0, 0.15, 2, 5),
    "noise step": Belief(0.0, 0.04, 1, 5),
    BEND.role: Belief(0.0, 1.0, 4, 8),
}
# Few rows cannot tell scatter from structure, so a repeated measurement must be allowed some. Rows
# that do rule it out outweigh the heavy tail.
_EXPECTING_SCATTER = _BELIEFS | {"noise": Belief(-1.5, 1.5, 1, 35, is_variance=True)}
# A turned axis is one more among the inputs.
_CENTRES = {"turned scale": "scale", "turned second scale": "second scale"}
_BESIDE_TREND = 3.0  # off the core's log variance, so that a slope goes to the trend
_DEGREES_AMONG_INPUTS = 3


@lru_cache(256)
def _tabulated(
    own: tuple[Key, ...], inputs: int, scatter: bool
) -> tuple[list[Key], dict[int, list[int]], Floats]:
    """All the keys, the positions under each shared centre, and the beliefs at unit variance."""
    beliefs = _EXPECTING_SCATTER if scatter else _BELIEFS
    centres = (_CENTRES.get(k.role, k.role) for k in own if _BELIEFS[k.role].among_inputs)
    shared = [*dict.fromkeys(centres)]
    keys = [*own, *(Key(role, order=0) for role in shared)]
    children = {i: list[int]() for i in range(len(own), len(keys))}
    rows = []
    for i, key in enumerate(keys):
        belief = beliefs[key.role]
        typical = belief.centre + belief.by_inputs * log(max(inputs, 1))
        typical -= _BESIDE_TREND * (key.role == "variance" and Key("trend variance") in own)
        spread = belief.scale, belief.degrees, -1
        if belief.among_inputs and i < len(own):
            parent = len(own) + shared.index(_CENTRES.get(key.role, key.role))
            spread = belief.among_inputs, _DEGREES_AMONG_INPUTS, parent
            children[parent].append(i)
        rows.append((*spread, typical, belief.bound, belief.is_variance))
    table = np.transpose(rows)
    table.flags.writeable = False  # priors share it
    return keys, children, table


class Prior:
    """Its `keys` are the structure's, the strength of any bend, and then the shared centres."""

    def __init__(self, structure: Structure, bends: bool, variance: float, scatter: bool) -> None:
        own = (*structure.keys, *[BEND] * bends)
        self.keys, self._children, table = _tabulated(own, len(structure.inputs), scatter)
        self.scale, self.degrees, self.parent, typical, reach, is_variance = table
        self.typical = typical + is_variance * log(variance)
        self.centre = np.where(self.parent < 0, self.typical, 0)
        self.bounds = np.column_stack([self.typical - reach, self.typical + reach])
        self.bounds.clip(-LIMIT, LIMIT, out=self.bounds)
        # Broader detail would be one bump in the shape of the box, with a false certainty.
        for order, box in enumerate(structure.boxes, 1):
            for j, _, reach in box:
                own = self.bounds[self.keys.index(Key("local scale", j, order))]
                own[1] = np.clip(log(abs(reach) / 2), own[0], own[1])

    def start(self, values: Mapping[Key, float]) -> Floats:
        """Theta from the values that are known. A shared centre lies amid its role's."""
        theta = [*map(values.get, self.keys, self.typical.tolist(), strict=True)]
        for i, children in self._children.items():
            if self.keys[i] not in values:
                theta[i] = median(theta[j] for j in children)
        return np.array(theta)
