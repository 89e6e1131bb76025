"""Predictors with a tolerance of 5%, beside the exact ones, at 7,000 rows."""

import numpy as np

import krigo
from bench.growth import PROBLEMS
from bench.timing import Seconds, against, once


def median_seconds(predict, Q, noisy):
    return np.median([once(lambda: predict(Q, True, include_noise=noisy))[0] for _ in range(3)])


def rows():
    for name in ("power", "three inputs"):
        X, y, Q, *_ = PROBLEMS[name][0](7000)
        model, Q = krigo.Kriging("Matern 5/2").fit(X, y), np.resize(Q, (3000, Q.shape[1]))
        built, quick = once(lambda model=model: model.predictor(tolerance=0.05))
        exact = model.predictor()
        for noisy, count in ((True, 3000), (False, 3000), (True, 1)):
            (mean, std), found = (f(Q[:count], True, include_noise=noisy) for f in (exact, quick))
            ours, theirs = (median_seconds(f, Q[:count], noisy) for f in (quick, exact))
            yield {
                "problem": name,
                "work": f"{count:,} rows, std of {'an observation' if noisy else 'the function'}",
                "built in": Seconds(built),
                "krigo": Seconds(ours),
                "exact": against(ours, theirs, 10),
                "largest error": f"{np.max(np.abs(np.subtract(found, (mean, std))) / std):.3f}",
            }
