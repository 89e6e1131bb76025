"""Rows that share their inputs: which leave together, and which are mere copies."""

import numpy as np

from krigo._base.data import first_equal_rows, is_numeric, moments, without_strays
from krigo._base.typing import Indices, Rows
from krigo._model.data import Data


def sites(X: Rows) -> Indices:
    """For each row, the first with the same inputs, to about the rounding of float32."""
    if not is_numeric(X):
        return np.arange(len(X))
    centre, spread = moments(without_strays(X))
    step = np.where(spread > 0, spread, np.inf) * min(1e-5, 0.01 / len(X))
    return first_equal_rows(np.round((X - centre) / step))


def originals(data: Data, site: Indices) -> Indices:
    """For each row, the row that it is a copy of, or else itself.

    Copies would drive a learned noise to zero. But equal responses are measurements of their own
    where their site has others, or where the response is so coarse that ties come by chance.
    """
    own, y = np.arange(len(site)), data.y.reshape(len(site), -1)
    disputed = np.isin(site, site[np.any(y != y[site], axis=1)])
    if disputed.any():
        shares = np.bincount(first_equal_rows(y)) / len(y)
        if shares @ shares > 0.01 + 2 / len(y):
            return own
    return np.where(disputed, own, site)


def disagree(data: Data) -> bool:
    """Whether rows with the same inputs have different responses, and no known noise to blame."""
    if data.noise.known.any():
        return False
    return bool(np.abs(data.y - data.y[sites(data.X)]).max() > 1e-3 * np.std(data.y))
