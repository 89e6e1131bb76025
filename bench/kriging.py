"""`Kriging` beside the reference recipe and gpflash, and `bootstrap` beside a scikit-learn loop."""

from functools import partial

import gpflash
import numpy as np

import krigo
from bench.problems import Stock, classical, reference_recipe, rmse, split, synthetic, table
from bench.timing import Seconds, against, agree, timed


def row(work, ours, peer, theirs, target, check):
    return {
        "work": work,
        "krigo": Seconds(ours),
        "peer": peer,
        "its time": against(ours, theirs, target),
        "check": check,
    }


def recipe(name, X, y):
    ours, model = timed(partial(classical(X.shape[1]).fit, X, y))
    theirs, (_, references) = timed(partial(reference_recipe, X, y))
    reference = references[model.kernel_name_][-1].log_marginal_likelihood_value_
    gain = model.log_marginal_likelihood_value_ - reference
    assert gain > -0.5
    check = f"{model.kernel_name_}, log likelihood {gain:+.2f}"
    return row(f"{name}, {len(y)} rows", ours, "reference recipe", theirs, 100, check)


def one_start(name, X, y, Q, observed):
    mean, std = X.mean(axis=0), X.std(axis=0)
    X, Q, y, observed = (X - mean) / std, (Q - mean) / std, y / y.std(), observed / y.std()
    ours, model = timed(partial(krigo.Kriging("Matern 5/2", n_starts=1, method="exact").fit, X, y))
    theirs, peer = timed(lambda: gpflash.GaussianProcess().fit(X, y, sig2_f_val=-1))
    errors = rmse(model.predict(Q), observed), rmse(peer.predict(Q).mean_post_vec, observed)
    return row(
        f"one start, {name}, {len(y)} rows",
        ours,
        "gpflash",
        theirs,
        5,
        f"RMSE ratio {np.divide(*errors):.3f}",
    )


def resampling():
    X, y = table("flaw_signal")
    Q = np.linspace(X.min(axis=0), X.max(axis=0), 100)
    kernel = krigo.build_kriging_candidate_kernels(2)["Matern 5/2"]
    model = krigo.ScaledGaussianProcessRegressor(kernel, normalize_y=True).fit(X, y)
    Z, T, rng = model.transform_X(X), model.transform_X(Q), np.random.default_rng(0)

    def loop():
        frozen = Stock(model.kernel_, optimizer=None, normalize_y=True)
        return [
            frozen.fit(Z[i], y[i]).predict(T) for i in rng.integers(len(y), size=(1000, len(y)))
        ]

    theirs, expected = timed(loop)
    for refit, target in ((False, 30), (True, 1)):
        ours, result = timed(partial(krigo.bootstrap, model, Q, refit=refit, random_state=0))
        agree(result.predictions.mean(axis=0), np.mean(expected, axis=0), 0.02)
        width = np.mean(result.predictions.std(axis=0) / np.std(expected, axis=0))
        work = f"1,000 resamples, refit={refit}"
        yield row(
            work, ours, "frozen scikit-learn loop", theirs, target, f"spread ratio {width:.2f}"
        )


def rows():
    for n in (500, 2000):
        yield one_start("synthetic", *split(*synthetic(n + 2000, 8), n))
        yield one_start("kin8nm", *split(*table("kin8nm"), n))
        yield one_start("power", *split(*table("power"), n))
    yield from resampling()
    yield recipe("flaw_signal", *table("flaw_signal"))
    yield recipe("yacht", *table("yacht"))
    # Without its copies of rows, which only krigo leaves out, both maximise the same likelihood.
    distinct = np.unique(np.column_stack(table("concrete")), axis=0)
    yield recipe("concrete", *split(distinct[:, :-1], distinct[:, -1], 500)[:2])
