"""Medians, answer checks and tables."""

import time
from functools import cache
from statistics import median

import numpy as np

from krigo import _core


def timed(call, budget=0.4):
    """Return the median seconds of `call`, and its result.

    It repeats for `budget` seconds and at least three times, unless one call takes over five.
    """
    time.sleep(0.25)  # the previous contestant's threads stop spinning
    start = time.perf_counter()
    result = call()
    first = time.perf_counter() - start
    if first > 5:
        return first, result
    samples, deadline = [], time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return median(samples), result


@cache
def peak_flops():
    seconds, flops = timed(lambda: _core.saturate(5_000_000))
    return flops / seconds


def agree(ours, theirs, tolerance=1e-9):
    for a, b in zip(*(r if isinstance(r, tuple) else (r,) for r in (ours, theirs)), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * np.max(np.abs(b)))


def duration(seconds):
    unit, scale = next(u for u in (("s", 1), ("ms", 1e-3), ("µs", 0)) if seconds >= u[1])
    return f"{float(f'{seconds / (scale or 1e-6):.3g}'):g} {unit}"


def against(ours, theirs, target=None):
    """The peer's time, the speed-up, and the target if that is missed."""
    if theirs is None:
        return ""
    ratio = theirs / ours
    missed = f", **below {target:g}x**" if target and ratio < target else ""
    return f"{duration(theirs)} ({ratio:.1f}x{missed})"


def share_of_peak(flops, seconds):
    return f"{flops / seconds / peak_flops():.0%}"


def print_table(rows):
    """Each row is a dict. A change of columns starts a new table."""
    columns = None
    for row in rows:
        if [*row] != columns:
            print("\n" * bool(columns), end="")
            columns = [*row]
            print("| " + " | ".join(columns) + " |\n|---|" + "--:|" * (len(columns) - 1))
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)
