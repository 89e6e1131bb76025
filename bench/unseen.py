"""The arena's measures on other problems, with the CRPS over that of classical kriging."""

from bench.arena import by_group, measure_all
from bench.simulators import problems


def rows():
    return by_group(measure_all(problems(seed=1)), "classical")
