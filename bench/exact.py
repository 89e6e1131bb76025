"""The automatic method beside the exact one, on the same split of three larger sets."""

import numpy as np

import krigo
from bench.large import run
from bench.problems import classical, split, table
from bench.timing import Seconds, against


def rows():
    for name, n in (("power", 7654), ("kin8nm", 6553), ("protein", 29_267)):
        X, y = table(name)
        parts = split(X, np.log1p(y) if name == "protein" else y, n, most=len(y))
        model, scale = classical(X.shape[1]), parts[1].std()
        ours, (error, _, _) = run(model, *parts)
        if searches := name != "protein":
            exact = classical(X.shape[1], method="exact")
        else:  # an exact search would take hours, so the hyperparameters stay
            exact = krigo.Kriging(model.kernel_, method="exact", optimize=False)
        seconds, (reference, _, _) = run(exact, *parts)
        yield {
            "set": f"{name}, {n:,} rows",
            "method": model.method_,
            "krigo": Seconds(ours),
            "exact search": against(ours, seconds if searches else None, 10),
            "RMSE / std of y, and the exact one": f"{error / scale:.4f}, {reference / scale:.4f}",
        }
