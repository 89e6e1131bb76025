"""Medians and answer checks."""

import time
from dataclasses import dataclass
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
    runs = (timed(lambda: _core.saturate(5_000_000)) for _ in range(3))
    return max(flops / seconds for seconds, flops in runs)


def agree(ours, theirs, tolerance=1e-9):
    for a, b in zip(*(r if isinstance(r, tuple) else (r,) for r in (ours, theirs)), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * np.max(np.abs(b)))


class Seconds(float):
    def __str__(self):
        unit, scale = next(u for u in (("s", 1), ("ms", 1e-3), ("µs", 0)) if self >= u[1])
        return f"{float(f'{self / (scale or 1e-6):.3g}'):g} {unit}"


@dataclass(frozen=True)
class Peer:
    """A peer's time, krigo's speed-up over it, and the speed-up aimed at."""

    seconds: float
    speedup: float
    target: float | None

    def __str__(self):
        missed = f", below {self.target:g}x" if self.speedup < (self.target or 0) else ""
        return f"{Seconds(self.seconds)} ({self.speedup:.1f}x{missed})"


def against(ours, theirs, target=None):
    return "" if theirs is None else Peer(theirs, theirs / ours, target)


def share_of_peak(flops, seconds):
    return f"{flops / seconds / peak_flops():.0%}"


def once(call, *arguments):
    """Seconds and the result, of a call that is too long to repeat, or is quicker the next time."""
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result
