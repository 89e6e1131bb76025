"""The direction in which a map's correlation reaches farthest, for any kernel."""

from collections.abc import Sequence

import numpy as np

from krigo._auto.hints import map_axes
from krigo._base.columns import Columns
from krigo._base.data import moments
from krigo._base.typing import Floats
from krigo._model.data import Model

_ANGLES = np.linspace(0, np.pi, 12, endpoint=False)
_STEPS = np.geomspace(1e-4, 30, 60)  # in spreads of the map
_LEAST_RATIO = 1.15


def _reaches(model: Model, axes: tuple[int, int]) -> Floats:
    """For each angle, the distance at which the semivariance reaches one and the same level."""
    X = model.inputs.physical(model.data.X)
    size, curves = np.hypot(*moments(X[:, axes])[1]), np.zeros((len(_ANGLES), len(_STEPS)))
    for row in X[:: len(X) // 5 + 1]:
        for curve, angle in zip(curves, _ANGLES, strict=True):
            line = np.tile(row, (2 * len(_STEPS), 1))
            line[:, axes] += np.outer(
                np.r_[_STEPS, -_STEPS] * size / 2, [np.cos(angle), np.sin(angle)]
            )
            ahead, behind = np.split(model.inputs(line), 2)
            own = model.kernel.variance(ahead, noisy=False) + model.kernel.variance(
                behind, noisy=False
            )
            curve += own / 2 - model.kernel.matrix(ahead, behind).diagonal()
    curves = np.maximum.accumulate(curves - curves[:, :1].min(), axis=1)
    # The level of the steepest direction at a tenth of the map, short of any sill.
    level = min(curves[:, _STEPS.searchsorted(0.2)].max(), curves[:, -1].max() / 3)
    return np.exp(
        [
            np.interp(np.log(level + 1e-300), np.log(each + 1e-300), np.log(_STEPS))
            for each in curves
        ]
    )


def anisotropy(model: Model, axes: tuple[int, int]) -> tuple[float, float]:
    """Of the ellipse through those distances: its angle in degrees, and the ratio of its axes."""
    inverse = _reaches(model, axes) ** -2
    basis = np.column_stack([np.ones(len(_ANGLES)), np.cos(2 * _ANGLES), np.sin(2 * _ANGLES)])
    mean, cosine, sine = np.linalg.lstsq(basis, inverse)[0]
    swing = np.hypot(cosine, sine)
    ratio = np.sqrt((mean + swing) / max(mean - swing, 1e-4 * mean))
    return float(np.degrees(np.arctan2(-sine, -cosine)) / 2 % 180), float(ratio)


def describe(model: Model, names: Sequence[str], columns: Columns) -> list[str]:
    if (
        not model.kernel.native
        or (axes := map_axes(model.inputs.physical(model.data.X), columns)) is None
    ):
        return []
    angle, ratio = anisotropy(model, axes)
    first, second = ("east", "north") if columns.globe else (names[j] for j in axes)
    if ratio < _LEAST_RATIO:
        return [f"Anisotropy: none between {first} and {second}."]
    times = "over 50" if ratio > 50 else f"{ratio:.1f}"
    return [
        f"Anisotropy: correlation reaches {times} times as far "
        f"along {round(angle) % 180} degrees as across, counted from {first} towards {second}."
    ]
