"""Checks of input, with a short way past scikit-learn's, which outweigh a small prediction."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import validate_data

from krigo._typing import Floats, Rows


def is_numeric(X: Rows) -> bool:
    return X.ndim == 2 and X.dtype.kind in "fiub"


def as_points(X: ArrayLike, name: str) -> Rows:
    """A finite matrix of numbers; `check_array` alone costs more than a small kernel matrix."""
    points = np.atleast_2d(X)
    if is_numeric(points) and points.size > 0 and np.isfinite(points).all():
        return points
    return np.asarray(check_array(points, input_name=name))


def ready_queries(X: Any, n_features: int | None, names: Rows | None) -> Rows | None:
    """Return X as an array if it plainly suits the model, or else None.

    The values are not looked at: the core refuses NaN and infinity as it reads them.
    """
    if names is not None:
        if not hasattr(X, "columns") or list(X.columns) != names.tolist():
            return None
        X = X.to_numpy() if hasattr(X, "to_numpy") else np.asarray(X)
    elif type(X) is list or type(X) is np.memmap:
        X = np.asarray(X)
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind not in "fi":
        return None
    return X if X.shape[1] == n_features and len(X) > 0 else None


def validated_queries(estimator: object, X: Any, rules: Callable[[], dict[str, Any]]) -> Rows:
    """X as an array, by the short way or else by `validate_data` with the arguments `rules()`."""
    state = estimator.__dict__
    ready = ready_queries(X, state.get("n_features_in_"), state.get("feature_names_in_"))
    return (
        np.asarray(validate_data(estimator, X, reset=False, **rules())) if ready is None else ready
    )


def validated_rows(estimator: object, X: Any, y: Any, **rules: Any) -> tuple[Rows, Floats]:
    """Training rows, and their response in float64."""
    rows, values = validate_data(estimator, X, y, multi_output=True, y_numeric=True, **rules)
    response = np.asarray(values, dtype=np.float64)
    if not np.isfinite(response).all():  # None becomes NaN only in that conversion
        assert_all_finite(response, input_name="y")
    return rows, response


def require_finite(*standardized: Floats) -> None:
    if not all(np.isfinite(values).all() for values in standardized):
        raise ValueError("The data hold values too large to standardise in float64.")
