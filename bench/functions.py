"""`sample_functions`: its time on many rows, and beside GSTools and BoTorch's pathwise draws."""

from functools import partial

import gstools
import numpy as np
import torch
from botorch.models import SingleTaskGP
from botorch.sampling.pathwise import draw_kernel_feature_paths, draw_matheron_paths
from gpytorch.kernels import MaternKernel

import krigo
from bench.problems import synthetic, table
from bench.timing import Seconds, against, timed
from krigo.kernels import Matern

DRAWS, SEEDS = 100, 6


def meuse():
    X, y = table("meuse")
    axes = np.linspace(X[:, :2].min(axis=0), X[:, :2].max(axis=0), 300).T
    grid, model = np.reshape(np.meshgrid(*axes), (2, -1)).T, krigo.Kriging().fit(X[:, :2], y)
    variogram = gstools.Exponential(dim=2, var=0.6, len_scale=450)
    kriging = gstools.krige.Ordinary(variogram, X[:, :2].T, np.log(y))
    ours = timed(lambda: model.sample_functions(1)(grid))[0]
    theirs = timed(lambda: gstools.CondSRF(kriging).structured(axes, seed=0, store=False))[0]
    return {
        "case": "one on Meuse, 300 x 300",
        "krigo": Seconds(ours),
        "GSTools": against(ours, theirs),
    }


def error(draw, Q, mean, std):
    """The RMS error of the logarithm of the draws' RMS distance from the mean, over the std."""
    spreads = [
        np.mean((draw(Q, seed) - mean[:, None]) ** 2, axis=1) ** 0.5 for seed in range(SEEDS)
    ]
    return float(np.sqrt(np.mean(np.log(spreads / std) ** 2)))


def beside_botorch(noise, d=3):
    """The same kernel. BoTorch gets more features until its error is within a tenth of ours."""
    (X, y), Q = synthetic(300, d), synthetic(20_000, d, seed=1)[0]
    model = krigo.GaussianProcessRegressor(Matern(0.5, nu=2.5), alpha=noise, optimizer=None).fit(
        X, y
    )
    kernel, (rows, values) = MaternKernel(2.5).double(), map(torch.tensor, (X, y[:, None]))
    kernel.lengthscale = 0.5
    peer = SingleTaskGP(
        rows, values, torch.full_like(values, noise), covar_module=kernel, outcome_transform=None
    ).eval()

    def ours(rows, seed=0):
        return model.sample_functions(DRAWS, seed)(rows)

    @torch.no_grad()
    def theirs(rows, seed=0, features=1024):
        torch.manual_seed(seed)
        prior = partial(draw_kernel_feature_paths, num_features=features)
        paths = draw_matheron_paths(peer, torch.Size([DRAWS]), prior_sampler=prior)
        return torch.cat([paths(part).T for part in torch.tensor(rows).split(1000)]).numpy()

    truth = Q[:300], *model.predict(Q[:300], return_std=True)
    own, errors = error(ours, *truth), {}
    for features in 1024 * 2 ** np.arange(5):
        errors[features] = error(partial(theirs, features=int(features)), *truth)
        if errors[features] <= 1.1 * own:
            break
    seconds = timed(lambda: ours(Q))[0]
    return {
        "noise variance": noise,
        "krigo": Seconds(seconds),
        "its error": round(own, 3),
        "BoTorch's default": against(seconds, timed(lambda: theirs(Q))[0]),
        "error of that": round(errors[1024], 3),
        "features": int(features),
        "with those": against(seconds, timed(lambda: theirs(Q, features=int(features)))[0], 5),
        "error with those": round(errors[features], 3),
    }


def rows():
    for d in (3, 8):
        model, Q = krigo.Kriging().fit(*synthetic(300, d)), synthetic(10**6, d, seed=1)[0]
        seconds = timed(lambda m=model, Q=Q: m.sample_functions(DRAWS)(Q).shape)[0]
        yield {"case": f"{DRAWS} on a million rows of {d} inputs", "krigo": Seconds(seconds)}
    yield meuse()
    yield from map(beside_botorch, (1e-2, 1e-6))
