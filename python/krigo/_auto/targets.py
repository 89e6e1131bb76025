"""From the user's rows to the standardised data of each target."""

from typing import NamedTuple

import numpy as np

from krigo._base.data import moments
from krigo._base.typing import Floats, Indices
from krigo._base.validation import require_finite
from krigo._model.data import Data
from krigo._model.noise import Noise
from krigo._model.replicates import originals, sites
from krigo._model.trend import affordable_trend
from krigo._model.units import InputMap, ResponseMap


class Target(NamedTuple):
    data: Data
    inputs: InputMap
    response: ResponseMap
    rows: Indices  # those that a search sees: all but the mere copies
    groups: Indices  # of those rows; the same inputs share a label


def standardized_targets(
    X: Floats, Y: Floats, known_noise: Floats, *, standardize: bool, degree: int, restricted: bool
) -> list[Target]:
    """Y and its noise are (rows, targets). All targets share one array of inputs."""
    inputs = InputMap.standardizing(X) if standardize else InputMap()
    X = np.array(inputs(X), order="C")
    require_finite(X)
    site = sites(X)
    trend = affordable_trend(degree, X, len(np.unique(site)))
    targets = []
    for y, known in zip(Y.T, known_noise.T, strict=True):
        response = ResponseMap.standardizing(y) if standardize else ResponseMap()
        # What varies only by its rounding is constant.
        z = np.zeros(len(y)) if standardize and moments(y)[1] == 0 else response(y)
        require_finite(z)
        data = Data(X, z, Noise(response.variances(known)), trend, restricted)
        rows = np.flatnonzero(originals(data, site) == np.arange(len(site)))
        targets.append(Target(data, inputs, response, rows, site[rows]))
    return targets
