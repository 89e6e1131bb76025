"""All the cores against one, measured, and against gpflash on all of them."""

from threadpoolctl import threadpool_limits

import krigo
from bench.cores import cases
from bench.problems import Flash, synthetic
from bench.timing import Seconds, against, agree, timed


def flash(name, rows):
    if name == "likelihood":
        return timed(Flash(*synthetic(rows, 6)).likelihood)[0]
    if name == "prediction":
        return Flash(*synthetic(rows, 6)).timed_predict(timed, synthetic(20_000, 6, 1)[0], True)[0]


def rows():
    X, y = synthetic(100_000, 3)
    chosen = cases(
        ("likelihood", 2000, 4000),
        ("classical fit", 300),
        ("Kriging().fit", 300, 1000),
        ("bootstrap", 300),
        ("prediction", 300, 2000),
        ("mixture's prediction", 300),
    )
    large = "Kriging().fit", len(y), lambda: krigo.Kriging().fit(X, y).predict(X[:3])
    for name, size, call in (*chosen, large):
        with threadpool_limits(1):
            alone, expected = timed(call)
        together, found = timed(call)
        agree(found, expected, 0)
        yield {
            "call": name,
            "rows": size,
            "all cores": Seconds(together),
            "one core": against(together, alone, 10),
            "gpflash": against(together, flash(name, size), 2),
        }
