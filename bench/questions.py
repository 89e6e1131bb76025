"""Whether the answers of `exceedance` and `sensitivity` hold, on problems with known truth."""

import numpy as np
from scipy.stats import qmc, sobol_indices, uniform

import krigo
from bench.simulators import scaled
from bench.timing import Seconds, once

TRUE_LENGTH = 2.03


def detection(seed):
    """The length that is detected 90% of the time, and its 95% upper bound."""
    rng, lengths = np.random.default_rng(seed), np.linspace(0, 10, 1001)
    L = rng.uniform(0, 10, 250)
    y = 10 + 1.5 * L + 0.2 * L**2 + rng.gamma(2, 0.5 + 0.8 * L)
    curve = krigo.exceedance(krigo.Kriging().fit(L[:, None], y), lengths[:, None], 15)
    return [lengths[np.argmax(each >= 0.9)] for each in (curve.value, curve.interval(0.9)[0])]


def ishigami(U):
    a, b, c = np.pi * (2 * U.T - 1)
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def borehole(U):
    ranges = (0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820)
    well, r, upper, high, lower, low, length, k = scaled(U, *ranges, (1120, 1680), (9855, 12045))
    log = np.log(r / well)
    drag = 1 + 2 * length * upper / (log * well**2 * k) + upper / lower
    return 2 * np.pi * upper * (high - low) / (log * drag)


def indices(function, d, per_input, seeds=10):
    true = sobol_indices(func=lambda U: function(U.T), n=2**18, dists=[uniform()] * d, rng=0)
    truth, held, widths, times = np.array([true.first_order, true.total_order]).clip(0), [], [], []
    for seed in range(seeds):
        X = qmc.LatinHypercube(d, seed=seed).random(per_input * d)
        seconds, found = once(krigo.sensitivity, krigo.Kriging().fit(X, function(X)), [(0, 1)] * d)
        lower, upper = np.swapaxes([found.first_order.interval(), found.total.interval()], 0, 1)
        held.append((lower <= truth) & (truth <= upper))
        widths.append(upper - lower)
        times.append(seconds)
    return {
        "function": function.__name__,
        "rows": per_input * d,
        "first-order held": round(np.mean(held, axis=(0, 2))[0], 3),
        "total held": round(np.mean(held, axis=(0, 2))[1], 3),
        "mean width": round(np.mean(widths), 3),
        "time": Seconds(np.median(times)),
    }


def rows():
    lengths, bounds = np.transpose([*map(detection, range(100))])
    yield {
        "true length": TRUE_LENGTH,
        "median found": np.median(lengths),
        "median upper bound": np.median(bounds),
        "bounds above the truth": np.mean(bounds >= TRUE_LENGTH),
    }
    for function, d in ((ishigami, 3), (borehole, 8)):
        yield from (indices(function, d, per_input, 20) for per_input in (5, 10))
