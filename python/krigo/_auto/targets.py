"""From the user's rows to the standardised data of each target."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from krigo._base.columns import Columns
from krigo._base.data import moments, renumbered, without_strays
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
    originals: Indices  # for each row, the one that it is a copy of, or itself
    rows: Indices  # those that a search sees: all but the mere copies
    groups: Indices  # of those rows; the same inputs share a label
    given: Floats  # y before its standardisation


def _input_map(X: Floats, columns: Columns, unscaled: Collection[int]) -> InputMap:
    centre, scale = InputMap.standardizing(X)
    assert centre is not None
    assert scale is not None
    scale[[*unscaled]] = 1
    centre[[*columns.categories]], scale[[*columns.categories]] = 0, 1
    if columns.globe:
        scale[-1] = scale[columns.twinned] = (
            np.hypot(*moments(X[:, [columns.twinned, -1]])[1]) or np.inf
        )
    return InputMap(centre, scale)


def standardized_targets(
    X: Floats,
    Y: Floats,
    known_noise: Floats,
    *,
    columns: Columns,
    unscaled: Collection[int],
    standardize: bool,
    robust: bool,
    centred: bool,
    degree: int,
    restricted: bool,
) -> list[Target]:
    """Y and its noise are (rows, targets). All targets share one array of inputs.

    The `unscaled` inputs keep their units. If `robust`, stray values do not count towards the
    scales. A response that is not `centred`, or spans many decades, keeps its zero, and so the
    digits of its smallest values.
    """

    def typical(values: Floats) -> Floats:
        return without_strays(values) if robust else values

    inputs = _input_map(typical(X), columns, unscaled) if standardize else InputMap()
    X = np.array(inputs(X), order="C")
    require_finite(X)
    site = sites(X)
    numeric = X * ~np.isin(range(X.shape[1]), [*columns.categories]) if columns.categories else X
    trend = affordable_trend(degree, numeric, int(np.count_nonzero(np.bincount(site))))
    # With categories alone, a new row lies at a point that the data have, so rows leave singly.
    is_discrete = (
        bool(columns.levels) and not np.ptp(np.delete(X, [*columns.levels], 1), axis=0).any()
    )
    targets = []
    for y, known in zip(Y.T, known_noise.T, strict=True):
        response = ResponseMap.standardizing(typical(y)) if standardize else ResponseMap()
        if standardize and moments(y)[1] == 0:  # what varies only by its rounding is constant
            y = np.full(len(y), response.centre)
        if not centred or (robust and trend and 0 < y.min() < 1e-6 * response.centre):
            response = response._replace(centre=0.0)
        data = Data(X, response(y), Noise(response.variances(known)), trend, restricted)
        require_finite(data.y**2 if robust else data.y)
        first = originals(data, site)
        rows = np.flatnonzero(first == np.arange(len(site)))
        groups = renumbered(rows if is_discrete else site[rows])
        targets.append(Target(data, inputs, response, first, rows, groups, y))
    return targets
