"""The automatic model on the arena: its CRPS and coverage, and the time to fit and to predict.

The arena's scores of version 0.1 and the peers come with it. Times are beside classical kriging.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import krigo
from bench.problems import classical
from bench.timing import once

GROUPS = ("few", "exact", "noisy", "uneven", "outliers", "real")
LEVELS = np.arange(0.025, 1, 0.05)
QUERIES = 20_000


def problems():
    for file in sorted(Path(os.environ["KRIGO_DATA"], "arena").glob("*.npz")):
        with np.load(file) as arrays:
            yield file.stem, tuple(arrays[name] for name in ("X", "y", "X_test", "y_test"))


def quality(model, Q, observed):
    """The CRPS over the spread of y, at least 1e-4, and the coverage of 95% intervals."""
    quantiles = model.predict_quantiles(Q, LEVELS)
    errors = observed[:, None] - quantiles
    score = 2 * np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean() / observed.std()
    return max(score, 1e-4), np.mean((errors[:, 0] >= 0) & (errors[:, -1] <= 0))


def measure(X, y, Q, observed):
    ours, theirs = krigo.Kriging(), classical(X.shape[1])
    result = {"fit": once(ours.fit, X, y)[0] / once(theirs.fit, X, y)[0]}
    result["crps"], result["coverage"] = quality(ours, Q, observed)
    result["classical"] = quality(theirs, Q, observed)[0]
    many = np.resize(Q, (QUERIES, Q.shape[1]))
    for work, std in (("mean", False), ("std", True)) if len(y) >= 200 else ():
        times = [
            np.median([once(m.predict, many, std)[0] for _ in range(3)]) for m in (ours, theirs)
        ]
        result[work] = times[0] / times[1]
    return result


def by_group(results, reference, peers=()):
    """Ratios are geometric means, and the CRPS is over the column `reference`."""

    def typical(values):
        return float(np.exp(np.log(values).mean()))

    for group in (*GROUPS, "all"):
        own = results if group == "all" else results[results.index.str.startswith(group)]
        ratios = own.crps / own[reference]
        yield {
            "group": group,
            "problems": len(own),
            "CRPS": round(typical(ratios), 3),
            **{peer: round(typical(own[peer] / own[reference]), 3) for peer in peers},
            "coverage": round(own.coverage.mean(), 3),
            "covering under 0.8": int(np.sum(own.coverage < 0.8)),
            "25% worse": int(np.sum(ratios > 1.25)),
            "time to fit": round(typical(own.fit), 2),
            "time of a mean": round(typical(own["mean"]), 2),
            "with the std": round(typical(own["std"]), 2),
        }


def measure_all(named):
    return pd.DataFrame({name: measure(*parts) for name, parts in named}).T


def rows():
    given = pd.read_csv(Path(os.environ["KRIGO_DATA"], "arena", "scores.csv"), index_col=0)
    return by_group(measure_all(problems()).join(given), "krigo_0_1", ("botorch", "hetgpy"))
