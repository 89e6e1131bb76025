"""What a file holds of the drop-in regressor, or of the scaled one."""

from typing import Any

import numpy as np

from krigo._base.memory import require_memory
from krigo._estimators.regressor import GaussianProcessRegressor
from krigo._estimators.scaled import ScaledGaussianProcessRegressor
from krigo._model.jitter import with_least_jitter
from krigo._process.exact import EXACT

# The names in a file are the format; the attributes that they fill may be renamed.
_FIELDS = {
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
_SCALING = {"x_mean": "x_mean_", "x_scale": "x_std_", "frozen_scaling": "_frozen_scaling"}


def _fields(model: GaussianProcessRegressor) -> dict[str, str]:
    return _FIELDS | _SCALING if isinstance(model, ScaledGaussianProcessRegressor) else _FIELDS


def describe(model: GaussianProcessRegressor) -> dict[str, Any]:
    state = model.__dict__  # reading the attributes would count as touching them
    saved = {k: state[v] if v in state else getattr(model, v) for k, v in _fields(model).items()}
    return {**saved, "factor": _edited_factor(model)}


def restore(model: GaussianProcessRegressor, content: dict[str, Any]) -> None:
    for name, attribute in _fields(model).items():
        setattr(model, attribute, content[name])
    if content["factor"] is not None:
        model.L_ = content["factor"]
    else:
        whole = model._model(model.__dict__)
        whole = whole._replace(data=whole.data._replace(y=model.alpha_))  # any y gives the factor
        model._factor = with_least_jitter(EXACT.condition, whole).solution.factor
        model._watch()
    model.predict(np.zeros((1, model.n_features_in_)))  # the core checks every shape


def _edited_factor(model: GaussianProcessRegressor) -> Any:
    """L, if edits or a new `alpha` mean that L L' is not the covariance that `restore` builds."""
    process, untouched = model._predictive(model.__dict__), model.__dict__.get("_untouched")
    kernel, (X, _, noise, _, _), _, _ = model._model(model.__dict__)
    same_alpha = np.array_equal(noise.known, process.model.data.noise.known)
    if same_alpha and untouched is not None and untouched.process is process:
        return None
    assert process.solution.factor is not None
    require_memory(2 * len(X) ** 2, "Checking this model for edits", "Use pickle.")
    L, K = process.solution.factor.dense(), kernel.matrix(X)
    if L.shape != K.shape:
        return L
    probe = np.random.default_rng(0).standard_normal(len(K))
    error = np.abs(L @ (probe @ L) - K @ probe - noise.known * probe)
    return None if np.all(error <= 1e-13 * (np.linalg.norm(K, axis=1) + noise.known)) else L
