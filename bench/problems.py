"""Data and matching models for krigo and its peers."""

import os
from pathlib import Path

import gpflash
import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor as Stock
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import krigo
from krigo.kernels import RBF, ConstantKernel, Matern, WhiteKernel

SIZES = ((100, 3), (500, 8), (2000, 8))
NOISE = 0.01
# gpflash has no Matern 1/2; its Matern 3/2 stands in.
FAMILIES = {
    "RBF": (np.inf, gpflash.KernelId.SqExp),
    "Matern 1/2": (0.5, gpflash.KernelId.Matern32),
    "Matern 3/2": (1.5, gpflash.KernelId.Matern32),
    "Matern 5/2": (2.5, gpflash.KernelId.Matern52),
}


def synthetic(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d))
    signal = np.sin(3 * X @ np.linspace(1, 0.2, d) / np.sqrt(d) * 2) + X[:, -1] ** 2
    return X, signal + np.sqrt(NOISE) * rng.standard_normal(n)


def table(name):
    values = np.loadtxt(Path(os.environ["KRIGO_DATA"], f"{name}.csv"), delimiter=",", skiprows=1)
    return values[:, :-1], values[:, -1]


def split(X, y, n, seed=0, most=2000):
    order = np.random.default_rng(seed).permutation(len(y))
    return X[order[:n]], y[order[:n]], X[order[n : n + most]], y[order[n : n + most]]


def scales(d):
    return np.linspace(0.2, 0.4, d) * np.sqrt(d)


def kernel(d, family="Matern 5/2", shrink=1.0):
    nu, lengths = FAMILIES[family][0], scales(d) * shrink
    correlation = RBF(lengths) if family == "RBF" else Matern(lengths, nu=nu)
    return ConstantKernel(1.5) * correlation + WhiteKernel(NOISE)


def fixed_models(kernel, X, y):
    """krigo's regressor and scikit-learn's, at the kernel's hyperparameters."""
    return [
        cls(kernel, optimizer=None).fit(X, y) for cls in (krigo.GaussianProcessRegressor, Stock)
    ]


class Flash:
    """gpflash on the same model as `kernel(d, family, shrink)`."""

    def __init__(self, X, y, family="Matern 5/2", shrink=1.0):
        options = gpflash.OptzOptions()
        options.model_options.kernel_id = FAMILIES[family][1]
        options.model_options.has_mean_model_constant = False
        values = gpflash.HpVal()
        values.hp_gamma_vec = 1 / (scales(X.shape[1]) * shrink)
        values.hp_sig2_k, values.hp_sig2_f_val = 1.5, NOISE
        self._problem = X, y, values
        self.model = gpflash.GaussianProcess(options).make_posterior(*self._problem, sig2_f_val=-1)

    def likelihood(self):
        return self.model.eval_mll(*self._problem, return_mll_gradient=True, sig2_f_val=-1).mll

    def timed_predict(self, timed, Q, std):
        """Its time leaves out the step from a latent variance to a standard deviation."""
        seconds, result = timed(lambda: self.model.predict(Q, return_var=std))
        mean = result.mean_post_vec
        return seconds, (mean, np.sqrt(result.var_post_vec + NOISE)) if std else mean


def classical(inputs, **options):
    """The reference recipe as krigo's own estimator."""
    return krigo.Kriging(krigo.build_kriging_candidate_kernels(inputs), **options)


def reference_recipe(X, y, regressor=Stock):
    """Standardise, fit each candidate from eleven starts, keep the lowest leave-one-out error.

    Returns the chosen name, and every candidate's fitted pipeline.
    """
    models, errors = {}, {}
    for name, candidate in krigo.build_kriging_candidate_kernels(X.shape[1]).items():
        gp = regressor(candidate, normalize_y=True, n_restarts_optimizer=10, random_state=42)
        models[name] = make_pipeline(StandardScaler(), gp).fit(X, y)
        errors[name] = np.mean((gp.alpha_ / np.sum(np.linalg.inv(gp.L_) ** 2, axis=0)) ** 2)
    return min(errors, key=errors.get), models


def rmse(predicted, observed):
    return float(np.sqrt(np.mean((predicted - observed) ** 2)))


def quality(model, Q, observed):
    """RMSE, negative log density and 95% coverage."""
    mean, std = model.predict(Q, return_std=True)
    z = (observed - mean) / std
    return (
        rmse(mean, observed),
        np.mean(np.log(2 * np.pi * std**2) + z**2) / 2,
        np.mean(abs(z) < 1.96),
    )


def heaton():
    columns, y = table("heaton_modis")
    test = columns[:, 2] == 1
    return columns[~test, :2], y[~test], columns[test, :2], y[test]
