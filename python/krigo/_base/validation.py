"""Checks of input, with a short way past scikit-learn's, which outweigh a small prediction."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite, check_array, check_random_state
from sklearn.utils.validation import validate_data

from krigo._base.data import as_table, is_cuda, is_lazy, is_missing, is_numeric
from krigo._base.table import Table, name_missing
from krigo._base.typing import Floats, Indices, Rows, Seed

FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


def refuse_masked(values: Any, name: str) -> Any:
    """A conversion would drop the mask, and keep the placeholders under it.

    Returns the values: computed if they were lazy, since only then does a mask show.
    """
    if is_cuda(values):
        raise TypeError(
            f"{name} lies on a GPU, and only a model's predictor() takes that. Copy it to the host."
        )
    values = values.compute() if is_lazy(values) else values
    parts = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError(f"{name} has masked values. Leave those rows out, or fill them in.")
    return values


def as_numbers(values: Any, name: str) -> Any:
    """Refuse what would turn into numbers that do not mean what was given."""
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return values
    values = as_table(refuse_masked(values, name))
    table = np.reshape(np.asarray(values), (-1, 1)) if is_flat(values) else values
    if {"dates", "durations"} & {*Table(table).kinds.values()}:
        raise ValueError(
            f"{name} holds dates or durations, whose unit is open. Convert them to numbers; only "
            "the inputs of Kriging are taken as they are."
        )
    return values


def is_flat(values: Any) -> bool:
    """Whether it may have fewer than two axes, found without converting a table."""
    return isinstance(values, list | tuple) or len(getattr(values, "shape", ())) < 2


def as_points(X: ArrayLike, name: str) -> Rows:
    """A finite matrix of numbers; `check_array` alone costs more than a small kernel matrix."""
    points: Rows = np.atleast_2d(as_numbers(X, name))
    if is_numeric(points) and points.size > 0 and np.isfinite(points).all():
        return points
    return np.asarray(check_array(points, input_name=name))


def ready_queries(X: Any, n_features: int | None, names: Rows | None) -> Rows | None:
    """Return X as an array if it plainly suits a model of numbers, or else None.

    The values are not looked at: the core refuses NaN and infinity as it reads them.
    """
    if names is not None:
        # Only pandas keeps dates apart from numbers in `to_numpy`.
        frame = getattr(nw.dependencies.get_pandas(), "DataFrame", ())
        if not isinstance(X, frame) or X.columns.tolist() != names.tolist():
            return None
        X = X.to_numpy()
    elif type(X) is list or type(X) is np.memmap:
        refuse_masked(X, "X")
        X = np.asarray(X)
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind not in "fi":
        return None
    return X if X.shape[1] == n_features and len(X) > 0 else None


def validated_rows(estimator: object, X: Any, y: Any, **rules: Any) -> tuple[Rows, Floats]:
    """Training rows, and their response in float64."""
    y = as_numbers(y, "y")
    try:
        rows, values = validate_data(estimator, X, y, multi_output=True, y_numeric=True, **rules)
        response = np.asarray(values, dtype=np.float64)
        assert_all_finite(response, input_name="y")  # None becomes NaN only in that conversion
    except ValueError, TypeError:
        name_missing(X, "X")
        name_missing(y, "y")
        raise
    if rules.get("reset", True):
        is_named = hasattr(estimator, "feature_names_in_") and nw.dependencies.is_into_dataframe(X)
        name = str(nw.from_native(X).implementation) if is_named else None
        vars(estimator)["_frame_library"] = name if name in FRAME_LIBRARIES else None
    return rows, response


def known_noise(noise_variance: ArrayLike, rows: int, targets: int) -> Floats:
    """Check a number, a vector or a matrix of variances, and return it as (rows, targets)."""
    noise = check_array(
        np.atleast_1d(as_numbers(noise_variance, "noise_variance")),
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="noise_variance",
    )
    if noise.shape not in ((1,), (rows,), (rows, 1), (rows, targets)):
        raise ValueError(
            f"noise_variance must be one number or one for each of the {rows} rows, "
            f"got shape {noise.shape}."
        )
    return np.broadcast_to(noise.reshape(len(noise), -1), (rows, targets))


def group_numbers(groups: ArrayLike, rows: int, of: str) -> Indices:
    """Check a label for each row, and number the labels in sorted order. Categories have theirs."""
    groups = refuse_masked(groups, "groups")
    if np.shape(groups) not in ((rows,), (rows, 1)):
        raise ValueError(f"groups must have one label for each of the {rows} {of}.")
    # As objects, since a NaN among strings would become the string "nan".
    given = np.ravel(np.array(groups, dtype=object) if isinstance(groups, list | tuple) else groups)
    missing = [*map(is_missing, given)] if given.dtype == object else given != given
    if np.any(missing):
        raise ValueError(f"groups has a missing label in row {np.argmax(missing)}.")
    labels = np.ravel(groups)
    dtypes = [groups.dtype] if hasattr(groups, "dtype") else [*getattr(groups, "dtypes", [None])]
    # Of pandas' categories and polars' Enum. Its Categorical has no list, and sorts as text.
    categories: Any = getattr(dtypes[0], "categories", None)
    if hasattr(categories, "to_list"):
        positions = {each: k for k, each in enumerate(categories.to_list())}
        labels = np.array([positions[each] for each in labels])
    return np.unique(labels, return_inverse=True)[1]


def as_threshold(threshold: Any, targets: int) -> Floats:
    """One for each target."""
    values = np.ravel(as_numbers(threshold, "threshold"))
    is_number = values.dtype.kind in "fiub" and not np.isnan(values).any()
    if not is_number or len(values) not in (1, targets):
        each = f", or one for each of the {targets} targets" * (targets > 1)
        raise ValueError(f"threshold must be a number{each}, got {threshold!r}.")
    return np.broadcast_to(values.astype(np.float64), targets)


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=2))


def as_levels(quantiles: ArrayLike) -> Floats:
    levels = np.atleast_1d(np.asarray(as_numbers(quantiles, "quantiles"), dtype=np.float64))
    if levels.ndim != 1 or levels.size == 0 or not np.all((levels > 0) & (levels < 1)):
        raise ValueError(f"quantiles must be a list of numbers between 0 and 1, got {quantiles!r}.")
    return levels


def require_finite(*standardized: Floats) -> None:
    if not all(np.isfinite(values).all() for values in standardized):
        raise ValueError("The data hold values too large to standardise in float64.")
