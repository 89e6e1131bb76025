"""Large data: Heaton's satellite image beside GPBoost, and a million rows."""

import subprocess
import sys
import time

import gpboost
import numpy as np
from scipy.spatial import KDTree

import krigo
from bench.problems import classical, quality, rmse, synthetic, table
from bench.timing import Seconds, against, timed
from krigo import _core

EXPONENTIAL = "Exponential (Matern 1/2)"

SCALING = """
import resource, time, krigo
from bench.problems import rmse, split, synthetic
X, y, Q, observed = split(*synthetic({rows} + 2000, 3), {rows})
start = time.perf_counter()
model = krigo.Kriging().fit(X, y)
seconds = time.perf_counter() - start
print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, rmse(model.predict(Q), observed))
"""


def run(model, X, y, Q, observed):
    """Seconds to fit and predict, and the quality of the prediction."""
    return timed(lambda: quality(model.fit(X, y), Q, observed))


def heaton():
    columns, y = table("heaton_modis")
    test = columns[:, 2] == 1
    X, y, Q, observed = parts = columns[~test, :2], y[~test], columns[test, :2], y[test]

    start = time.perf_counter()
    peer = gpboost.GPModel(
        gp_coords=X, cov_function="exponential", gp_approx="vecchia", num_neighbors=30
    )
    peer.fit(y=y, X=np.column_stack([np.ones(len(X)), X]))
    peer.set_prediction_data(num_neighbors_pred=30)
    result = peer.predict(
        gp_coords_pred=Q, X_pred=np.column_stack([np.ones(len(Q)), Q]), predict_var=True
    )
    theirs = time.perf_counter() - start
    inside = np.mean(abs(observed - result["mu"]) < 1.96 * np.sqrt(result["var"]))

    def row(name, seconds, error, coverage, ratio=""):
        return {
            "Heaton": name,
            "fit and predict": Seconds(seconds),
            "GPBoost": ratio,
            "RMSE": f"{error:.3f}",
            "coverage": f"{coverage:.3f}",
        }

    yield row("GPBoost, 30 neighbours", theirs, rmse(result["mu"], observed), inside)
    for name, model, target in (
        (
            "exponential, linear trend, 30 neighbours",
            krigo.Kriging(EXPONENTIAL, trend="linear", n_neighbors=30),
            20,
        ),
        (
            "four candidates, linear trend, 30 neighbours",
            classical(2, trend="linear", n_neighbors=30),
            5,
        ),
        ("exponential, linear trend", krigo.Kriging(EXPONENTIAL, trend="linear"), 20),
        ("four candidates, linear trend", classical(2, trend="linear"), 5),
        ("`Kriging()`", krigo.Kriging(), 5),
    ):
        ours, (error, _, coverage) = run(model, *parts)
        yield row(name, ours, error, coverage, against(ours, theirs, target))


def scaling():
    for count in (10**5, 10**6):
        # Through a shell that forks, since a direct child would inherit this process's peak.
        command = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, SCALING.format(rows=count)]
        seconds, kilobytes, error = map(float, subprocess.check_output(command).split())
        yield {
            "rows, d = 3": f"{count:,}",
            "`Kriging().fit`": Seconds(seconds),
            "peak memory": f"{kilobytes / 2**20:.2f} GB",
            "RMSE (noise 0.1)": f"{error:.4f}",
        }


def searches():
    """SciPy's tree solves an easier problem: no ordering, and any rows, not just earlier ones."""
    for d in (2, 9):
        X = synthetic(50_000, d)[0]
        ours = timed(lambda X=X, d=d: _core.conditioning_sets(X, np.ones(d), 30, len(X)))[0]
        theirs = timed(lambda X=X: KDTree(X).query(X, 31, workers=-1))[0]
        yield {
            "30 neighbours of 50,000 rows": f"d = {d}",
            "krigo, with ordering": Seconds(ours),
            "SciPy": against(ours, theirs),
        }


def rows():
    for part in (searches, scaling, heaton):
        yield from part()
