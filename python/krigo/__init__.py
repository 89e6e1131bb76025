"""Fast Gaussian process regression (kriging) as scikit-learn estimators.

`Kriging` finds a model by itself, and `GaussianProcessRegressor` replaces scikit-learn's. The
examples in the help of each name assume:

>>> import numpy as np
>>> import krigo
>>> rng = np.random.default_rng(0)
>>> X = rng.random((60, 2))
>>> y = np.sin(5 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.05, 60)
"""

from importlib import import_module
from types import ModuleType

from krigo import kernels
from krigo._analysis.average import average
from krigo._analysis.bootstrap import Bootstrap, bootstrap
from krigo._analysis.estimate import Estimate
from krigo._analysis.exceedance import exceedance
from krigo._analysis.sensitivity import Sensitivity, sensitivity
from krigo._analysis.suggest import suggest
from krigo._auto.candidates import Candidate
from krigo._base.threads import __version__, show_config
from krigo._estimators.kriging import Kriging
from krigo._estimators.regressor import GaussianProcessRegressor
from krigo._estimators.scaled import ScaledGaussianProcessRegressor
from krigo._estimators.weighted_average import WeightedAverageRegressor
from krigo._process.leave_out import LeaveOut
from krigo._serving.functions import Functions
from krigo._serving.predictor import Predictor
from krigo._storage.files import load, save
from krigo.kernels._candidates import build_kriging_candidate_kernels
from krigo.kernels._resolved import kernel_matrix

__all__ = [
    "Bootstrap",
    "Candidate",
    "Estimate",
    "Functions",
    "GaussianProcessRegressor",
    "Kriging",
    "LeaveOut",
    "Predictor",
    "ScaledGaussianProcessRegressor",
    "Sensitivity",
    "WeightedAverageRegressor",
    "__version__",
    "average",
    "bootstrap",
    "build_kriging_candidate_kernels",
    "exceedance",
    "kernel_matrix",
    "kernels",
    "load",
    "save",
    "sensitivity",
    "show_config",
    "suggest",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # on first use, since it needs the plot extra
        return import_module("krigo.plot")
    raise AttributeError(f"module 'krigo' has no attribute {name!r}")
