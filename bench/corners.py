"""Every public call beside its best peer, on awkward shapes. The slowest ratios come first."""

import tempfile
from functools import partial
from pathlib import Path
from pickle import dumps, loads

import joblib
import numpy as np
import pandas as pd
from scipy.linalg import cho_solve
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import clone

import krigo
from bench.problems import Flash, Stock, fixed_models, kernel, synthetic
from bench.timing import Seconds, against, agree, timed
from krigo.kernels import (
    RBF,
    DotProduct,
    ExpSineSquared,
    Matern,
    OnColumns,
    RationalQuadratic,
    Triangular,
    WhiteKernel,
)

brief = partial(timed, budget=0.1)


class Subclass(Matern):
    """Unknown to the core, so it is evaluated by its own `__call__`."""


def case(work, ours, stock=None, flash=None, numpy=None, tolerance=1e-8):
    """Times each call; the first peer's result checks ours. `flash` is already in seconds."""
    seconds, result = brief(ours)
    (peer, expected) = brief(stock or numpy)
    if tolerance:
        agree(result, expected, tolerance)
    row = {
        "work": work,
        "krigo": Seconds(seconds),
        "gpflash": against(seconds, flash, 1),
        "scikit-learn": against(seconds, peer, 3) if stock else "",
        "NumPy": against(seconds, peer, 1) if numpy else "",
    }
    return min(peer / (3 if stock else 1), flash or np.inf) / seconds, row


def predictions(n, d, m, shrink=1.0, form=np.asarray, label=""):
    (X, y), Q = synthetic(n, d), form(synthetic(m, d, seed=1)[0])
    ours, stock = fixed_models(kernel(d, shrink=shrink), form(X), y)
    flash = Flash(X, y, shrink=shrink)
    for std in (False, True):
        work = f"predict{' std' * std}, n={n}, d={d}, m={m:,}{label}"
        theirs = flash.timed_predict(brief, Q, std)[0]
        yield case(work, partial(ours.predict, Q, std), partial(stock.predict, Q, std), theirs)


def likelihoods(work, k, X, y, flash=None):
    calls = (partial(m.log_marginal_likelihood, k.theta, True) for m in fixed_models(k, X, y))
    return case(f"likelihood, {work}", *calls, flash and brief(flash.likelihood)[0])


def fits(work, k, X, y, **options):
    def fit(cls):
        return cls(k, **options).fit(X, y).log_marginal_likelihood_value_

    calls = (partial(fit, cls) for cls in (krigo.GaussianProcessRegressor, Stock))
    return case(f"fit, {work}", *calls, tolerance=1e-3)


def shapes():
    for shape in (
        (5, 1, 1),
        (5, 2, 10**7),
        (40, 2, 7),
        (40, 20, 3000),
        (300, 100, 1000),
        (300, 500, 1),
        (300, 500, 1000),
        (1100, 1, 10),
        (3000, 2, 5),
        (10_000, 20, 1),
        (10_000, 2, 500),
    ):
        yield from predictions(*shape)
    yield from predictions(700, 2, 5000, shrink=0.004, label=", short scales")
    for label, form in (
        ("Fortran", np.asfortranarray),
        ("float32", np.float32),
        ("frame", lambda A: pd.DataFrame(A).add_prefix("x")),
    ):
        for m in (1, 5000):
            yield from predictions(200, 5, m, form=form, label=f", {label}")
    for n, d, shrink in (
        (5, 1, 1),
        (40, 2, 1),
        (150, 500, 1),
        (300, 100, 1),
        (700, 2, 0.004),
        (1100, 20, 1),
    ):
        X, y = synthetic(n, d)
        work = f"n={n}, d={d}{', short scales' * (shrink < 1)}"
        yield likelihoods(work, kernel(d, shrink=shrink), X, y, Flash(X, y, shrink=shrink))
    for n, d in ((5, 1), (40, 2), (300, 20)):
        yield fits(f"n={n}, d={d}", kernel(d), *synthetic(n, d))
    for n in (5, 300, 5000):
        yield fits(f"n={n}, no optimiser", kernel(2), *synthetic(n, 2), optimizer=None)


def kernels_and_targets():
    (X, y), Q = synthetic(400, 4), synthetic(3000, 4, seed=1)[0]
    Y = y[:, None] + np.random.default_rng(0).normal(size=(400, 50))
    composite = RBF() * OnColumns(ExpSineSquared(), [0]) + RationalQuadratic() + DotProduct() ** 2
    for work, k, targets in (
        ("50 targets", kernel(4), Y),
        ("composite", composite + WhiteKernel(), y),
        ("DotProduct", DotProduct() + WhiteKernel(), y),
        ("Triangular", Triangular([1.0] * 4) + WhiteKernel(), y),
        ("Python kernel", Subclass([1.0] * 4) + WhiteKernel(), y),
    ):
        models = fixed_models(k, X, targets)
        yield likelihoods(work, k, X, targets)
        yield case(f"predict std, {work}", *(partial(m.predict, Q, True) for m in models))
        yield case(
            f"predict cov, {work}", *(partial(m.predict, Q[:500], False, True) for m in models)
        )
    for n, d in ((5, 1), (300, 500), (3000, 2)):
        k, A = kernel(d), synthetic(n, d)[0]
        yield case(
            f"kernel_matrix, n={n}, d={d}", partial(krigo.kernel_matrix, k, A), partial(k, A)
        )


def methods(n, m):
    (X, y), Q, k = synthetic(n, 3), synthetic(m, 3, seed=1)[0], kernel(3)
    (ours, stock), flash, size = fixed_models(k, X, y), Flash(X, y).model, f"n={n}, m={m}"

    def solve(B):
        return cho_solve((stock.L_, True), B)

    def slopes():
        return (
            np.transpose([stock.predict(Q + h) - stock.predict(Q - h) for h in 1e-5 * np.eye(3)])
            / 2e-5
        )

    def leave_out():
        variances = 1 / np.diag(solve(np.eye(n)))
        errors, std = stock.alpha_ * variances, np.sqrt(variances)
        worst = max(1, np.abs(errors / std).max() / 3)
        return y - errors, std, errors / std, np.mean(errors**2) / y.var(), worst

    def refit():
        return clone(stock).fit(np.vstack([X, Q[:1]]), np.append(y, 0)).alpha_

    def update():
        copy = object.__new__(type(ours))
        vars(copy).update(vars(ours))
        return copy.update(Q[:1], [0.0]).alpha_

    def reload():
        krigo.save(ours, path)
        return krigo.load(path).alpha_

    def repickle():
        path.write_bytes(dumps(stock))
        return loads(path.read_bytes()).alpha_

    yield case(f"predict cov, {size}", *(partial(g.predict, Q, False, True) for g in (ours, stock)))
    yield case(
        f"sample_y, {size}", *(partial(g.sample_y, Q, 5) for g in (ours, stock)), tolerance=0
    )
    yield case(f"weights, {size}", partial(ours.weights, Q), numpy=lambda: solve(k(X, Q)).T)
    yield case(
        f"certainty, {size}",
        partial(ours.certainty, Q),
        lambda: np.sqrt(1 - stock.predict(Q, True)[1] ** 2 / k.diag(Q)),
    )
    theirs = brief(partial(flash.predict, Q, return_var=False, return_mean_gradient=True))[0]
    yield case(
        f"predict_gradient, {size}",
        partial(ours.predict_gradient, Q),
        slopes,
        theirs,
        tolerance=1e-5,
    )
    yield case(
        f"loo, n={n}",
        lambda: tuple(vars(ours.loo()).values())[1:],
        numpy=leave_out,
    )
    yield case(f"update, n={n}", update, refit)
    average = krigo.WeightedAverageRegressor(0.2).fit(X, y)
    yield case(
        f"weighted average, {size}",
        partial(average.predict, Q),
        numpy=lambda: softmax(cdist(Q, X, "sqeuclidean") / -0.08, axis=1) @ y,
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        yield case(f"save and load against pickle, n={n}", reload, numpy=repickle)


def in_workers():
    (X, y), Q = synthetic(400, 4), synthetic(20_000, 4, seed=1)[0]

    def spread(model):
        return joblib.Parallel(2)(joblib.delayed(model.predict)(Q, True) for _ in range(4))

    yield case(
        "predict std in joblib workers",
        *(partial(spread, m) for m in fixed_models(kernel(4), X, y)),
    )


def rows():
    cases = [
        *shapes(),
        *kernels_and_targets(),
        *methods(20, 5),
        *methods(1500, 1000),
        *in_workers(),
    ]
    return [row for _, row in sorted(cases, key=lambda case: case[0])]
