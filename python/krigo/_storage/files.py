"""Saving and loading estimators. A file holds data and hyperparameters, and no factor."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from krigo._base.validation import FRAME_LIBRARIES
from krigo._estimators.drafts import with_state
from krigo._estimators.kriging import Kriging
from krigo._estimators.regressor import GaussianProcessRegressor
from krigo._estimators.scaled import ScaledGaussianProcessRegressor
from krigo._estimators.weighted_average import WeightedAverageRegressor
from krigo._storage import archive, average, kriging, regressor
from krigo._storage.versions import upgraded

_LAYOUTS: dict[type, Any] = {
    GaussianProcessRegressor: regressor,
    ScaledGaussianProcessRegressor: regressor,
    WeightedAverageRegressor: average,
    Kriging: kriging,
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file of size O(n d), atomically and without pickle.

    Parameters
    ----------
    model : any of the four estimators, fitted
        Subclasses, custom kernel classes and callable optimisers are code, and raise TypeError.
    path : str or path
        A regular file, which is replaced only once the new one is whole.

    Examples
    --------
    >>> krigo.save(krigo.Kriging().fit(X, y), "model.krigo")
    """
    if type(model) not in _LAYOUTS:
        raise TypeError(f"Only krigo's own estimators can be saved, not a {type(model).__name__}.")
    model = with_state(model, vars(model))
    if not hasattr(model, "n_features_in_"):
        raise NotFittedError("Only a model fitted on numeric inputs can be saved.")
    model._validate_params()  # as `load` will
    names = getattr(model, "feature_names_in_", None)
    content = {
        "class": type(model).__name__,
        "parameters": model.get_params(deep=False),
        "feature_names": None if names is None else names.tolist(),
        "frame_library": vars(model).get("_frame_library"),
        **_LAYOUTS[type(model)].describe(model),
    }
    archive.write(Path(path), content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote, in this release or an earlier one. It runs no code.

    Parameters
    ----------
    path : str or path
        A damaged, foreign or newer file raises ValueError.

    Returns
    -------
    The fitted estimator.

    Examples
    --------
    >>> krigo.save(krigo.Kriging().fit(X, y), "model.krigo")
    >>> krigo.load("model.krigo").predict(X).shape
    (60,)
    """
    archive.require_regular(Path(path))
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as members:
                return _restore(upgraded(*archive.read(members, os.fstat(file.fileno()).st_size)))
        except archive.NewerFormatError, MemoryError:
            raise
        except Exception as error:  # whatever the bytes made zipfile, json or a constructor raise
            raise ValueError(f"{path} is not a krigo model, or is damaged: {error}") from error


def _restore(content: dict[str, Any]) -> Any:
    kind = {kind.__name__: kind for kind in _LAYOUTS}[content["class"]]
    model = kind(**content["parameters"])
    model._validate_params()
    model.n_features_in_ = content["X"].shape[1]
    _LAYOUTS[kind].restore(model, content)
    if content["feature_names"] is not None:
        names = np.array(content["feature_names"], dtype=object)
        model.feature_names_in_ = names.reshape(model.n_features_in_)
        model._frame_library = {each: each for each in FRAME_LIBRARIES}.get(
            content["frame_library"]
        )
    return model
