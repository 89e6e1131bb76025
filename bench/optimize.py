"""`suggest` beside BoTorch's default loop: the regret after the same runs, and the time taken.

Each seed runs on one thread, and gives both the same first design and the same noise. With noise,
the answer is the run with the best posterior mean.
"""

import time
import warnings

import joblib
import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement, qLogNoisyExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from botorch.test_functions import Branin, Hartmann
from gpytorch.mlls import ExactMarginalLogLikelihood
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

import krigo
from bench.timing import Seconds, against

SEEDS = 10
# The function, its noise, and the runs in all. The first 2 d are a Sobol design.
PROBLEMS = {
    "Branin": (Branin(), 0.0, 30),
    "Hartmann-6": (Hartmann(6), 0.0, 60),
    "Hartmann-3, noise 0.1": (Hartmann(3), 0.1, 30),
}


def krigo_step(X, y, noisy, seed):
    """The next run in the unit cube, and the means at the runs so far."""
    model = krigo.Kriging().fit(X, y)
    return krigo.suggest(model, [(0, 1)] * X.shape[1], random_state=seed), model.predict(X)


def botorch_model(X, y):
    model = SingleTaskGP(torch.tensor(X), torch.tensor(y[:, None]))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def botorch_step(X, y, noisy, seed):
    torch.manual_seed(seed)
    model, runs = botorch_model(X, -y), torch.tensor(X)
    worth = (
        qLogNoisyExpectedImprovement(model, runs)
        if noisy
        else LogExpectedImprovement(model, -y.min())
    )
    cube = torch.tensor([[0.0], [1.0]], dtype=torch.float64).expand(2, X.shape[1])
    best, _ = optimize_acqf(worth, cube, q=1, num_restarts=10, raw_samples=512)
    return best.numpy(), -model.posterior(runs).mean.detach().numpy()[:, 0]


def loop(step, problem, seed):
    """The regret, and the seconds."""
    function, noise, runs = problem
    low, high = function.bounds.numpy()

    def truth(U):
        return function.evaluate_true(torch.tensor(low + U * (high - low))).numpy()

    torch.set_num_threads(1)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        X = qmc.Sobol(function.dim, seed=seed).random(2 * function.dim)
        errors, start = np.random.default_rng(seed).normal(0, noise, runs), time.perf_counter()
        while len(X) <= runs:
            y = truth(X) + errors[: len(X)]
            run, means = step(X, y, noise > 0, 1000 * seed + len(X))
            X = np.vstack([X, run])
    best = np.argmin(means if noise else y)
    return truth(X[[best]])[0] - function.optimal_value, time.perf_counter() - start


def rows():
    for name, problem in PROBLEMS.items():
        steps = (krigo_step, botorch_step)
        jobs = (joblib.delayed(loop)(s, problem, seed) for s in steps for seed in range(SEEDS))
        found = np.reshape(joblib.Parallel(-1)(jobs), (2, SEEDS, 2))
        (regrets, seconds), means = np.median(found, axis=1).T, found[..., 0].mean(axis=1)
        yield {
            "problem": name,
            "median regret": float(f"{regrets[0]:.2g}"),
            "BoTorch's": float(f"{regrets[1]:.2g}"),
            "mean regret": float(f"{means[0]:.2g}"),
            "BoTorch's mean": float(f"{means[1]:.2g}"),
            "time": Seconds(seconds[0]),
            "BoTorch": against(*seconds, 5),
        }
