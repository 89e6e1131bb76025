"""What a saved model holds: its data and hyperparameters. The factor is rebuilt on loading."""

import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array

from krigo import _archive
from krigo._covariance import kernel_matrix
from krigo._data import Data, Trend, Units
from krigo._exact import ExactProcess
from krigo._jitter import with_least_jitter
from krigo._kriging import Kriging
from krigo._memory import require_memory
from krigo._method import Method
from krigo._neighbors import MAX_NEIGHBORS, Neighbors
from krigo._process import Process
from krigo._regressor import GaussianProcessRegressor
from krigo._results import Candidate
from krigo._scaled import ScaledGaussianProcessRegressor
from krigo._selection import Choice
from krigo._weighted_average import WeightedAverageRegressor

# The names in a file are the format; the attributes that they fill may be renamed.
_SHARED = {"n_features": "n_features_in_"}
_REGRESSOR = _SHARED | {
    "kernel": "kernel_",
    "X": "X_train_",
    "y": "y_train_",
    "alpha": "alpha_",
    "y_mean": "_y_train_mean",
    "y_scale": "_y_train_std",
    "added_noise": "_added_noise",
    "log_likelihood": "log_marginal_likelihood_value_",
    "rng": "_rng",
}
_DEFAULTS = {"_frozen_scaling": None, "_added_noise": np.empty(0)}
_CHOICE = ("name", "exact_search", "jitter", "rows", "copies")
_FIELDS: dict[type, dict[str, str]] = {
    GaussianProcessRegressor: _REGRESSOR,
    ScaledGaussianProcessRegressor: _REGRESSOR
    | {"x_mean": "x_mean_", "x_scale": "x_std_", "frozen_scaling": "_frozen_scaling"},
    WeightedAverageRegressor: _SHARED
    | {
        "X": "X_train_",
        "y": "_centred",
        "y_mean": "y_mean_",
        "extent": "_extent",
        "sharpness": "_sharpness",
    },
    Kriging: _SHARED,
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file of size O(n d), atomically and without pickle."""
    if type(model) not in _FIELDS:
        raise TypeError(f"Only krigo's own estimators can be saved, not a {type(model).__name__}.")
    if not hasattr(model, "n_features_in_"):
        raise NotFittedError("Only a model fitted on numeric inputs can be saved.")
    model._validate_params()  # as `load` will
    state = {**_DEFAULTS, **vars(model)}  # reading the attributes would count as touching them
    names = state.get("feature_names_in_")
    content = {
        "class": type(model).__name__,
        "parameters": model.get_params(deep=False),
        "feature_names": None if names is None else names.tolist(),
        **{name: state[attribute] for name, attribute in _FIELDS[type(model)].items()},
    }
    if isinstance(model, Kriging):
        content["targets"] = [_describe_choice(choice) for choice in model._choices]
    elif isinstance(model, GaussianProcessRegressor):
        content["factor"] = _edited_factor(model)
    _archive.write(Path(path), content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. A damaged, foreign or newer file raises ValueError."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _restore(_archive.read(archive, os.fstat(file.fileno()).st_size))
        except (_archive.NewerFormatError, MemoryError):
            raise
        except Exception as error:  # whatever the bytes made zipfile, json or a constructor raise
            raise ValueError(f"{path} is not a krigo model, or is damaged: {error}") from error


def _is_as_fitted(model: GaussianProcessRegressor, process: Process) -> bool:
    noise, untouched = process.data.noise, vars(model).get("_untouched")
    same_alpha = np.size(model.alpha) in (1, len(noise)) and bool(np.all(noise == model.alpha))
    return same_alpha and untouched is not None and untouched.process is process


def _edited_factor(model: GaussianProcessRegressor) -> Any:
    """L, if a program has edited the model so that L L' is no longer its covariance."""
    (process,) = model._processes()
    if _is_as_fitted(model, process):
        return None
    assert process.factor is not None
    require_memory(2 * len(process.data.X) ** 2, "Checking this model for edits", "Use pickle.")
    L, K = process.factor.dense(), kernel_matrix(process.kernel, process.data.X)
    probe = np.random.default_rng(0).standard_normal(len(K))
    if L.shape != K.shape:
        return L
    gap = np.abs(L @ (probe @ L) - K @ probe - process.data.noise * probe)
    return (
        None if np.all(gap <= 1e-13 * np.linalg.norm(K, axis=1) + 1e-13 * process.data.noise) else L
    )


def _describe_choice(choice: Choice) -> dict[str, Any]:
    process = choice.process
    return {
        "kernel": process.kernel,
        "data": process.data._asdict(),
        "units": process.units._asdict(),
        "method": choice.method._asdict(),
        "candidates": {name: asdict(each) for name, each in choice.candidates.items()},
        **{name: getattr(choice, name) for name in _CHOICE},
    }


def _restore_choice(saved: dict[str, Any]) -> Choice:
    kernel, data, units = saved["kernel"], Data(**saved["data"]), Units(**saved["units"])
    if data.trend is not None:
        if data.trend[0] not in (0, 1, 2):
            raise ValueError("It has an unknown trend.")
        data = data._replace(trend=Trend(*data.trend).checked())
    check_array(np.column_stack([data.X, data.y, data.noise]))

    method = Method(**saved["method"])
    method = method._replace(neighbors=Neighbors(*method.neighbors))
    if max(method.neighbors) > MAX_NEIGHBORS:
        raise ValueError(f"The limit is {MAX_NEIGHBORS} neighbours.")
    # Another processor rounds differently, and may need jitter where the first did not.
    process, jitter = with_least_jitter(lambda d: method.condition(kernel, d, units), kernel, data)
    candidates = {name: Candidate(**each) for name, each in saved["candidates"].items()}
    plain = {name: saved[name] for name in _CHOICE} | {"jitter": saved["jitter"] + jitter}
    return Choice(process=process, method=method, candidates=candidates, **plain)


def _restore(content: dict[str, Any]) -> Any:
    kind = {kind.__name__: kind for kind in _FIELDS}[content["class"]]
    model = kind(**content["parameters"])
    for name, attribute in _FIELDS[kind].items():
        setattr(model, attribute, content[name])
    if isinstance(model, Kriging):
        model._set_choices([_restore_choice(saved) for saved in content["targets"]])
    elif isinstance(model, GaussianProcessRegressor) and content["factor"] is not None:
        model.L_ = content["factor"]
    elif isinstance(model, GaussianProcessRegressor):
        kernel, data = (
            model.kernel_,
            model._data()._replace(y=model.alpha_),
        )  # any y gives the factor
        process, _ = with_least_jitter(lambda d: ExactProcess.fit(kernel, d, Units()), kernel, data)
        model._factor = process.factor
    _verify(model, content["targets"][0]["data"]["X"] if kind is Kriging else content["X"])
    if content["feature_names"] is not None:
        names = np.array(content["feature_names"], dtype=object)
        model.feature_names_in_ = names.reshape(model.n_features_in_)
    if isinstance(model, GaussianProcessRegressor) and content["factor"] is None:
        model._watch()
    return model


def _verify(model: Any, X: Any) -> None:
    """The core checks every shape as it predicts, so one prediction shows that the parts fit."""
    model._validate_params()
    model.predict(np.zeros((1, X.shape[1])))
    model.n_features_in_ = X.shape[1]
