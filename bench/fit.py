"""The drop-in regressor's likelihood, `fit` and `sample_y`, and a real client."""

import os
from functools import partial
from unittest.mock import patch

import numpy as np
from bayes_opt import BayesianOptimization

import krigo
from bench.problems import SIZES, Flash, Stock, fixed_models, kernel, synthetic, table
from bench.timing import Seconds, against, agree, share_of_peak, timed
from krigo.kernels import RBF, ExpSineSquared, RationalQuadratic, WhiteKernel

CLASSES = (krigo.GaussianProcessRegressor, Stock)


def likelihood(n, d, target=None):
    X, y = synthetic(n, d)
    k = kernel(d)
    model = CLASSES[0](k, optimizer=None).fit(X, y)
    ours, result = timed(partial(model.log_marginal_likelihood, k.theta, True))
    flash, value = timed(Flash(X, y).likelihood)
    agree(result[0], value, 1e-3)  # gpflash adds a nugget of its own
    stock = None
    if n <= 2000:  # beyond, scikit-learn's n x n x p arrays outgrow memory
        stock, expected = timed(partial(model.to_sklearn().log_marginal_likelihood, k.theta, True))
        agree(result, expected)
    return {
        "with gradient; n, d": f"likelihood, {n}, {d}",
        "krigo": Seconds(ours),
        "gpflash": against(ours, flash, target),
        "scikit-learn": against(ours, stock),
        "of peak": share_of_peak(n**3, ours),
    }


def row(work, ours, stock, target=None, note=""):
    return {
        "work": work,
        "krigo": Seconds(ours),
        "scikit-learn": against(ours, stock, target),
        "check": note,
    }


def fit(work, k, X, y, target=None, **options):
    (ours, model), (stock, peer) = (timed(partial(cls(k, **options).fit, X, y)) for cls in CLASSES)
    gain = model.log_marginal_likelihood_value_ - peer.log_marginal_likelihood_value_
    agree(
        model.log_marginal_likelihood(peer.kernel_.theta), peer.log_marginal_likelihood_value_, 1e-7
    )
    return row(work, ours, stock, target, f"log likelihood {gain:+.0e}")


def optimise(cls):
    with patch("bayes_opt.bayesian_optimization.GaussianProcessRegressor", cls):
        bounds = dict.fromkeys("abc", (-2, 2))
        search = BayesianOptimization(
            lambda a, b, c: np.sin(3 * a) - (b - 1) ** 2 - c**2, bounds, random_state=0, verbose=0
        )
        search.maximize(init_points=30, n_iter=30)
    return search.max["target"]


def rows():
    yield likelihood(30, 2)
    for size, target in zip(SIZES, (3, 2.2, 1.6), strict=True):
        yield likelihood(*size, target)
    yield likelihood(10_000, 8)

    for (n, d), target in zip(SIZES, (6, 20, 10), strict=True):
        start = krigo.build_kriging_candidate_kernels(d)["Matern 5/2"]
        yield fit(f"fit, n = {n}", start, *synthetic(n, d), target, normalize_y=True)
    yield fit(
        "fit, n = 250, 8 starts", start, *synthetic(250, 8), n_restarts_optimizer=7, random_state=0
    )
    if "KRIGO_DATA" in os.environ:
        X, y = table("mauna_loa_co2_1959_1997")
        k = (
            34.4**2 * RBF(41.8)
            + 3.27**2 * RBF(180) * ExpSineSquared(1.44, 1)
            + 0.446**2 * RationalQuadratic(0.957, 17.7)
            + 0.197**2 * RBF(0.138)
            + WhiteKernel(0.0336)
        )
        yield fit("fit, Mauna Loa", k, X, y - y.mean(), 10)
        k.set_params(k1__k1__k1__k2__k2__periodicity_bounds="fixed")
        yield fit("fit, Mauna Loa, period fixed", k, X, y - y.mean(), 10)

    Q, models = synthetic(3000, 8, seed=1)[0], fixed_models(kernel(8), *synthetic(500, 8))
    (ours, draws), (stock, _) = (timed(partial(model.sample_y, Q, 10)) for model in models)
    mean, covariance = models[1].predict(Q, return_cov=True)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), draws - mean[:, None])
    agree(whitened.var(), 1, 0.03)
    yield row("sample_y, 3,000 rows", ours, stock, 10, f"whitened variance {whitened.var():.3f}")

    (ours, best), (stock, theirs) = (timed(partial(optimise, cls)) for cls in CLASSES)
    yield row(
        "bayesian-optimization, 30 steps", ours, stock, note=f"best {best:.3f} and {theirs:.3f}"
    )
