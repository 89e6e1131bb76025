"""Large data beside GPBoost's cheap approximations, with the same kernel: fit, mean and std."""

import gpboost
import numpy as np

import krigo
from bench.growth import PROBLEMS
from bench.problems import heaton, rmse
from bench.timing import Seconds, against, once

VECCHIA, FITC = {"gp_approx": "vecchia"}, {"gp_approx": "fitc"}
CASES = {
    "Heaton": (
        heaton,
        "Exponential (Matern 1/2)",
        "exponential",
        [VECCHIA | {"num_neighbors": 10}],
    ),
    "three inputs, 100,000 rows": (
        lambda: PROBLEMS["three inputs"][0](100_000)[:4],
        "Gaussian (RBF)",
        "gaussian",
        [FITC | {"num_ind_points": 100}],
    ),
}


def theirs(family, options, X, y, Q):
    model = gpboost.GPModel(gp_coords=X, cov_function=family, **options)
    model.fit(y=y, X=np.ones((len(X), 1)))
    return model.predict(gp_coords_pred=Q, X_pred=np.ones((len(Q), 1)), predict_var=True)["mu"]


def ours(kernel, X, y, Q):
    return krigo.Kriging(kernel).fit(X, y).predict(Q, return_std=True)[0]


def rows():
    for name, (problem, kernel, family, settings) in CASES.items():
        X, y, Q, truth = problem()
        own = {each: once(ours, each, X, y, Q) for each in (kernel, "auto")}
        for options in settings:
            peer, mean = once(theirs, family, options, X, y, Q)
            for each, (seconds, found) in own.items():
                yield {
                    "problem": name,
                    "kernel": each,
                    "krigo": Seconds(seconds),
                    "RMSE": f"{rmse(found, truth):.4g}",
                    "GPBoost's method": ", ".join(map(str, options.values())),
                    "GPBoost": against(seconds, peer, 10),
                    "its RMSE": f"{rmse(mean, truth):.4g}",
                }
