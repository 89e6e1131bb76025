"""Classical kriging beside the reference recipe on held-out rows, over several seeds.

The recipe runs on the drop-in regressor, which gives scikit-learn's answers many times sooner.
"""

import numpy as np
from sklearn.datasets import load_diabetes, make_friedman1

import krigo
from bench.problems import classical, quality, reference_recipe, split, table

SEEDS = range(6)
ROWS = {
    "flaw_signal": 200,
    "yacht": 246,
    "concrete": 500,
    "power": 500,
    "kin8nm": 500,
    "protein": 400,
}


def sets():
    for name, n in ROWS.items():
        X, y = table(name)
        yield name, X, np.log1p(y) if name == "protein" else y, n
    yield "diabetes", *load_diabetes(return_X_y=True), 250
    yield "friedman1", *make_friedman1(2200, noise=1.0, random_state=0), 200


def compare(X, y, Q, observed):
    name, references = reference_recipe(X, y, krigo.GaussianProcessRegressor)
    ours, theirs = (
        quality(m, Q, observed) for m in (classical(X.shape[1]).fit(X, y), references[name])
    )
    return ours[0] / theirs[0], ours[1] - theirs[1]


def digest(values, style):
    return " / ".join(format(each, style) for each in (values[0], values.mean(), values.max()))


def rows():
    for name, X, y, n in sets():
        ratios, gaps = np.transpose([compare(*split(X, y, n, seed)) for seed in SEEDS])
        yield {
            "set": f"{name}, {n} rows",
            "RMSE ratio: seed 0 / mean / worst": digest(ratios, ".3f"),
            "negative log density, difference": digest(gaps, "+.3f"),
            "seeds past 1.03 or 0.05": int(np.sum((ratios > 1.03) | (gaps > 0.05))),
        }
