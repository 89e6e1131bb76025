"""`predictor()`: one row at a time, and float32 in bulk."""

from functools import partial

import numpy as np

from bench.problems import SIZES, Flash, fixed_models, kernel, synthetic
from bench.timing import Seconds, against, agree, timed


def compare(n, d, m, dtype, target=None):
    (X, y), Q = synthetic(n, d), synthetic(m, d, seed=1)[0]
    model, stock = fixed_models(kernel(d), X, y)
    ours, result = timed(partial(model.predictor(dtype), Q, True))
    flash, theirs = Flash(X, y).timed_predict(timed, Q, True)
    error = np.abs(np.subtract(result, stock.predict(Q, True))).max() / y.std()
    assert error < (1e-3 if dtype == np.float32 else 1e-9)
    agree(result, theirs, 1e-2)
    return {
        "n, d": f"{n}, {d}",
        "work": f"{m:,} x mean, std in {np.dtype(dtype)}",
        "krigo": Seconds(ours),
        "gpflash": against(ours, flash, target),
        "error / std of y": f"{error:.0e}",
    }


def rows():
    for size, target in zip(SIZES, (2, 1, 1), strict=True):
        yield compare(*size, 1, np.float64, target)
    for size, target in zip(SIZES, (None, None, 4), strict=True):
        yield compare(*size, 20_000, np.float32, target)
