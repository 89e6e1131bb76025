"""Fast Gaussian process regression (kriging) as scikit-learn estimators."""

from importlib import import_module
from types import ModuleType

from krigo import kernels
from krigo._bootstrap import bootstrap
from krigo._candidates import build_kriging_candidate_kernels
from krigo._covariance import kernel_matrix
from krigo._kriging import Kriging
from krigo._predictor import Predictor
from krigo._regressor import GaussianProcessRegressor
from krigo._results import Bootstrap, Candidate, LeaveOut
from krigo._runtime import __version__, show_config
from krigo._scaled import ScaledGaussianProcessRegressor
from krigo._storage import load, save
from krigo._weighted_average import WeightedAverageRegressor

__all__ = [
    "Bootstrap",
    "Candidate",
    "GaussianProcessRegressor",
    "Kriging",
    "LeaveOut",
    "Predictor",
    "ScaledGaussianProcessRegressor",
    "WeightedAverageRegressor",
    "__version__",
    "bootstrap",
    "build_kriging_candidate_kernels",
    "kernel_matrix",
    "kernels",
    "load",
    "save",
    "show_config",
]


def __getattr__(name: str) -> ModuleType:
    if name == "plot":  # on first use, since it needs the plot extra
        return import_module("krigo.plot")
    raise AttributeError(f"module 'krigo' has no attribute {name!r}")
