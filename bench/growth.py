"""The default model on ever more rows, and at 20,000 beside the exact one with the same kernel."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import krigo
from bench.problems import rmse, table
from bench.timing import Seconds, once
from krigo._auto.attributes import leading, some_rows
from krigo._process.exact import EXACT
from krigo._process.likelihood import likelihood

R = np.random.default_rng
COMPARED = 20_000


def three(X):
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1]) + np.sin(5 * X[:, 2])


def rough(X):
    """An exponential field, from its spectrum."""
    waves = R(0).normal(size=(3, 3000)) / np.sqrt(R(1).chisquare(1, 3000)) / 0.4
    phases = 2 * np.pi * R(2).random(3000)
    return np.concatenate([np.cos(x @ waves + phases).sum(1) for x in np.array_split(X, 50)]) / 39


def simulated(function, inputs, noise):
    def problem(n):
        X = inputs(n)
        Q = R(1).random((2000, X.shape[1]))
        return X, function(X) + noise * R(2).standard_normal(n), Q, function(Q), {}, False

    return problem


def holes(n):
    depths = np.tile(np.linspace(0, 1, n // 100), 100)
    return np.column_stack([np.repeat(R(3).random((100, 2)), n // 100, axis=0), depths])


def measured(name, **options):
    def problem(n):
        X, y = table(name)
        order, y = R(0).permutation(len(y)), np.log1p(y) if name == "protein" else y
        train, test = order[1500:][:n], order[:1500]
        return X[train], y[train], X[test], y[test], options, True

    return problem


def wind(n):
    """Two stations are held out, and scored on the first hundred days."""
    rows = pd.read_csv(Path(os.environ["KRIGO_DATA"], "irish_wind.csv"), parse_dates=["date"])
    X, y, test = (
        rows[["lon", "lat", "date"]],
        np.sqrt(rows.knots),
        rows.station.isin(["BIR", "SHA"]),
    )
    return X[~test][:n], y[~test][:n], X[test][:200], y[test][:200].to_numpy(), {}, True


PROBLEMS = {
    "three inputs": (simulated(three, lambda n: R(0).random((n, 3)), 0.5), (COMPARED, 100_000)),
    "six inputs": (
        simulated(lambda X: np.sin(3 * X).sum(1), lambda n: R(0).random((n, 6)), 1),
        (COMPARED, 40_000),
    ),
    "drill holes": (simulated(rough, holes, 0.05), (COMPARED, 50_000)),
    "power": (measured("power"), (8068,)),
    "kin8nm": (measured("kin8nm"), (6692,)),
    "protein": (measured("protein"), (COMPARED, 44_230)),
    "jason3": (measured("jason3", lon_lat=(0, 1)), (17_473,)),
    "irish_wind": (wind, (65_740,)),
}


def exact_means(model, Q):
    exact = model._fitted.mapped(lambda process: EXACT.condition(process.model))
    return exact.predicting()(model._queries(Q, vars(model)), 0, None, None)


def exact_noise(model):
    """The noise's std, over what one Newton step of the exact likelihood makes of it."""
    (kernel, data, _, _), X = leading(model._fitted).model, some_rows(model._fitted).X
    theta = kernel.source.theta
    _, gradient, information = likelihood(kernel, data).evaluate(theta, 2)
    step = np.linalg.solve(information + np.eye(len(theta)), gradient)  # as under a weak prior
    exact = kernel.with_theta(theta + step)
    return f"{np.sqrt(kernel.white_variance(X).mean() / exact.white_variance(X).mean()):.3f}"


def rows():
    for name, (problem, sizes) in PROBLEMS.items():
        for n in (1000, *sizes):
            X, y, Q, truth, options, is_noisy = problem(n)
            seconds, model = once(krigo.Kriging(**options).fit, X, y)
            lower, upper = model.predict_quantiles(Q, [0.025, 0.975], include_noise=is_noisy).T
            error, ratio, noise = rmse(model.predict(Q), truth), "", ""
            if 10_000 < n <= COMPARED:
                ratio = f"{error / rmse(exact_means(model, Q), truth):.3f}"
                noise = exact_noise(model)
            yield {
                "problem": name,
                "rows": n,
                "method": model.method_,
                "fit": Seconds(seconds),
                "RMSE": f"{error:.4g}",
                "over exact": ratio,
                "coverage": f"{np.mean((lower <= truth) & (truth <= upper)):.3f}",
                "noise": f"{model.noise_variance_**0.5:.3g}",
                "over exact noise": noise,
            }
