"""A structure with values for its hyperparameters, as a scikit-learn kernel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process.kernels import Hyperparameter

from krigo import _core
from krigo._base.typing import Description, Floats
from krigo._base.validation import as_points
from krigo.kernels._classes import CoreKernel
from krigo.kernels._structure import Key, Structure

FAMILY_NAMES = {
    "matern12": "Exponential (Matern 1/2)",
    "matern32": "Matern 3/2",
    "matern52": "Matern 5/2",
    "gaussian": "Gaussian (RBF)",
}
LIMIT = 45.0  # of the size of any entry of theta


def part_names(structure: Structure) -> Sequence[str]:
    parts = {
        f"{len(structure.inputs)} of the inputs": structure.ignored,
        "product": structure.product,
        "additive": structure.additive,
        "rough " * (structure.second_family == "matern12") + "second scale": structure.second,
        "local detail": structure.boxes,
        "warped": structure.warped,
        "turned" + " twice" * (len(structure.turned) > 1): structure.turned,
        "placed levels": structure.placed,
        "trend": structure.trend,
        "season"
        if len(structure.seasons) < 2
        else f"{len(structure.seasons)} seasons": structure.seasons,
        "sites": structure.sites,
        "amplitude": structure.amplitude,
        "varying noise": structure.varying,
        "local noise": structure.noisy_boxes,
    }
    family = FAMILY_NAMES[structure.family] if structure.family else "Noise alone"
    return [family, *(name for name, present in parts.items() if present)]


class StructuredKernel(CoreKernel):
    """`logs` is theta. A coefficient, such as a slope or a warp's strength, is its own entry."""

    def __init__(self, structure: Structure, logs: ArrayLike) -> None:
        self.structure = structure
        self.logs = logs

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        return [Hyperparameter("logs", "numeric", np.exp(self.bounds), np.size(self.logs))]

    @property
    def theta(self) -> Floats:
        return np.array(self.logs, dtype=np.float64)

    @theta.setter
    def theta(self, theta: ArrayLike) -> None:
        if np.shape(theta) != np.shape(self.logs):
            raise ValueError(f"theta must have {np.size(self.logs)} entries, got {np.size(theta)}.")
        self.logs = np.array(theta, dtype=np.float64)

    @property
    def bounds(self) -> Floats:
        return np.tile([-LIMIT, LIMIT], (np.size(self.logs), 1))

    def _describe(self) -> Description:
        return "block", self.structure.description, self.logs

    def diag(self, X: ArrayLike) -> Floats:
        return _core.kernel_diagonal(self._describe(), as_points(X, "X"), True)

    @property
    def categories(self) -> list[int]:
        return [j for j, _ in self.structure.categories]

    @property
    def periods(self) -> list[float]:
        learned = dict(zip(self.structure.keys, np.exp(self.theta).tolist(), strict=True))
        time, seasons = self.structure.time, self.structure.seasons
        return [each or learned[Key("period", time, k + 1)] for k, each in enumerate(seasons)]

    def is_stationary(self) -> bool:
        s = self.structure
        return not (s.warped or s.boxes or s.amplitude or s.varying or s.noisy_boxes or s.placed)

    def __eq__(self, other: object) -> bool:
        """scikit-learn's would broadcast the values of two different structures."""
        is_alike = isinstance(other, StructuredKernel) and self.structure == other.structure
        return is_alike and bool(super().__eq__(other))

    def __deepcopy__(self, memo: Any) -> StructuredKernel:
        return StructuredKernel(self.structure, self.theta)  # a structure never changes

    def __repr__(self) -> str:
        return f"StructuredKernel({' + '.join(part_names(self.structure))})"
