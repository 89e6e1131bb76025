"""Large data: a million rows, and the calls on Heaton's satellite image."""

import subprocess
import sys

import numpy as np

import krigo
from bench.problems import heaton, rmse
from bench.timing import Seconds, once

SCALING = """
import resource, time, krigo
from bench.problems import rmse, split, synthetic
X, y, Q, observed = split(*synthetic({rows} + 2000, 3), {rows})
start = time.perf_counter()
model = krigo.Kriging().fit(X, y)
seconds = time.perf_counter() - start
print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, rmse(model.predict(Q), observed))
"""


def calls():
    X, y, Q, observed = heaton()
    for name, model in (
        ("`Kriging()`", krigo.Kriging()),
        ("exponential", krigo.Kriging("Exponential (Matern 1/2)")),
    ):
        fit = once(model.fit, X, y)[0]
        predict, (mean, std) = once(model.predict, Q, True)
        lower, upper = model.predict_quantiles(Q, [0.025, 0.975]).T
        draw, draws = once(model.sample_y, Q)
        assert 0.8 < np.std((draws[:, 0] - mean) / std) < 1.2
        yield {
            "Heaton": name,
            "RMSE": f"{rmse(mean, observed):.3f}",
            "coverage": f"{np.mean((lower <= observed) & (observed <= upper)):.3f}",
            "fit": Seconds(fit),
            "42,740 means and stds": Seconds(predict),
            "`sample_y`": Seconds(draw),
            "one function": Seconds(once(lambda m=model: m.sample_functions()(Q))[0]),
            "`loo` of two halves": Seconds(once(model.loo, X[:, 0] > np.median(X[:, 0]))[0]),
            "one row's `update`": Seconds(once(model.update, Q[:1], observed[:1])[0]),
        }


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


def rows():
    yield from scaling()
    yield from calls()
