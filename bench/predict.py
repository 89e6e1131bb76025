"""`predict` on 20,000 rows and on one, `kernel_matrix`, and working memory."""

import subprocess
import sys
from functools import partial

import krigo
from bench.problems import FAMILIES, SIZES, Flash, fixed_models, kernel, synthetic
from bench.timing import Seconds, against, agree, share_of_peak, timed

QUERIES = 20_000
TARGETS = {False: (6, 10, 10), True: (6, 4.5, 2.1)}
ODD_SIZES = ((101, 3), (509, 8), (2003, 8))  # primes, so no multiple of any tile

MEMORY = """
import resource, numpy as np, krigo
rng = np.random.default_rng(0)
model = krigo.GaussianProcessRegressor(alpha=0.01, optimizer=None)
model.fit(rng.random((500, 3)), rng.random(500))
Q = rng.random(({rows}, 3))
model.predict(Q[:1000], return_std=True)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
mean, std = model.predict(Q, return_std=True)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 - 2 * mean.nbytes)
"""


def compare(n, d, family, m, std, flash_target=None, stock_target=None):
    (X, y), Q = synthetic(n, d), synthetic(m, d, seed=1)[0]
    (ours, result), (stock, expected) = (
        timed(partial(model.predict, Q, std)) for model in fixed_models(kernel(d, family), X, y)
    )
    flash, theirs = Flash(X, y, family).timed_predict(timed, Q, std)
    agree(result, expected)
    if family != "Matern 1/2":
        agree(result, theirs, 1e-3)  # gpflash adds a nugget of its own
    return {
        "n, d": f"{n}, {d}",
        "kernel": family,
        "work": f"{m:,} x {'mean, std' if std else 'mean'}",
        "krigo": Seconds(ours),
        "gpflash": against(ours, flash, flash_target),
        "scikit-learn": against(ours, stock, stock_target),
        "of peak": share_of_peak(m * n**2, ours) if std and m > 1 else "",
    }


def rows():
    for std, targets in TARGETS.items():
        for size, odd, target in zip(SIZES, ODD_SIZES, targets, strict=True):
            for family in FAMILIES:
                yield compare(*size, family, QUERIES, std, target)
            yield compare(*odd, "Matern 5/2", QUERIES + 11, std, target)
    yield compare(100, 3, "Matern 5/2", 1, True, stock_target=8)

    X = synthetic(2000, 8)[0]
    for family in FAMILIES:
        k = kernel(8, family)
        (ours, K), (stock, expected) = (
            timed(partial(krigo.kernel_matrix, k, X)),
            timed(partial(k, X)),
        )
        agree(K, expected, 1e-14)
        yield {
            "kernel_matrix, n = 2000": family,
            "krigo": Seconds(ours),
            "scikit-learn": against(ours, stock, 10),
        }

    for count in (10**6, 10**7):
        # Through a shell that forks, since a direct child would inherit this process's peak.
        command = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, MEMORY.format(rows=count)]
        extra = int(subprocess.check_output(command))
        yield {"query rows": f"{count:,}", "memory beyond the results": f"{extra / 1e6:.1f} MB"}
