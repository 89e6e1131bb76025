"""Calls on a busy machine, their work over their critical path, and fits of many inputs."""

import subprocess
import sys
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
from threadpoolctl import threadpool_limits

import krigo
from bench.problems import classical, kernel, synthetic
from bench.timing import Seconds, agree, once
from krigo import _core


def calls(rows):
    X, y = synthetic(rows, 6)
    drop_in = krigo.GaussianProcessRegressor(kernel(6), optimizer=None).fit(X, y)
    Q = synthetic(20_000, 6, seed=1)[0]
    automatic, many = cache(partial(krigo.Kriging().fit, X, y)), np.tile(Q, (10, 1))
    return {
        "drop-in fit": lambda: krigo.GaussianProcessRegressor(kernel(6)).fit(X, y).predict(Q[:3]),
        "likelihood": lambda: drop_in.log_marginal_likelihood(drop_in.kernel_.theta, True)[1],
        "classical fit": lambda: classical(6).fit(X, y).predict(Q[:3]),
        "Kriging().fit": lambda: krigo.Kriging().fit(X, y).predict(Q[:3]),
        "prediction": lambda: drop_in.predict(Q, return_std=True),
        "mixture's prediction": lambda: automatic().predict(many, return_std=True),
        "one row": lambda: drop_in.predict(Q[:1], return_std=True),
        "bootstrap": lambda: krigo.bootstrap(drop_in, Q[:50], random_state=0).predictions,
    }


def cases(*named):
    return ((name, rows, calls(rows)[name]) for name, *sizes in named for rows in sizes)


@contextmanager
def spinning(count):
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for each in others:
            each.kill()
            each.wait()


def mean_time(call, budget=0.3):
    """A median would hide the rare long waits."""
    times = [once(call)[0]]
    while sum(times) < budget:
        times.append(once(call)[0])
    return np.mean(times)


def busy():
    chosen = cases(
        ("drop-in fit", 60, 400),
        ("likelihood", 1000, 2000),
        ("classical fit", 100),
        ("Kriging().fit", 60, 300),
        ("prediction", 60, 400),
        ("one row", 2000),
        ("bootstrap", 100),
    )
    with spinning(_core.thread_count()):
        for name, rows, call in chosen:
            times = []
            # The scheduler's luck alone moves a median of five short rounds by a quarter.
            while len(times) < 5 or (len(times) < 25 and np.sum(times) < 15):
                with threadpool_limits(1):
                    alone = mean_time(call)
                times.append([alone, mean_time(call)])
            alone, shared = np.median(times, axis=0)
            yield {
                "beside spinning processes": name,
                "rows": rows,
                "one thread": Seconds(alone),
                "all threads over that": round(shared / alone, 2),
            }


def parallel_cases():
    X, y = synthetic(100_000, 3)
    yield from cases(
        ("likelihood", 2000, 4000),
        ("classical fit", 300),
        ("Kriging().fit", 300, 1000),
        ("bootstrap", 300),
        ("prediction", 300, 2000),
        ("mixture's prediction", 300),
    )
    yield "Kriging().fit", len(y), lambda: krigo.Kriging().fit(X, y).predict(X[:3])


def parallelism():
    for name, rows, call in parallel_cases():
        expected = call()
        spans = []
        for _ in range(3):
            _core.start_span()
            found = call()
            spans.append(_core.stop_span())
            agree(found, expected, 0)
        work, path = np.median(spans, axis=0)
        yield {
            "call": name,
            "rows": rows,
            "work": Seconds(work),
            "critical path": Seconds(path),
            "their ratio": round(work / path, 1),
        }


def many_inputs():
    for name, make in (
        ("Matern 5/2", partial(krigo.Kriging, "Matern 5/2")),
        ("auto", krigo.Kriging),
    ):
        times = {}
        for inputs in (250, 500, 1000):
            X = np.random.default_rng(0).random((100, inputs))
            y = np.sin(5 * X[:, 0]) + X[:, 1] + np.random.default_rng(1).normal(0, 0.1, 100)
            times[f"{inputs} inputs"] = Seconds(once(make().fit, X, y)[0])
        growth = times["1000 inputs"] / times["250 inputs"]
        yield {"100 rows": name, **times, "last over first": round(growth, 1)}


def rows():
    yield from busy()
    yield from parallelism()
    yield from many_inputs()
