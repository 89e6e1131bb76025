"""All the cores against one, measured, and against gpflash on all of them."""

from threadpoolctl import threadpool_limits

from bench.cores import parallel_cases
from bench.problems import Flash, synthetic
from bench.timing import Seconds, against, agree, timed


def flash(name, rows):
    if name == "likelihood":
        return timed(Flash(*synthetic(rows, 6)).likelihood)[0]
    if name == "prediction":
        return Flash(*synthetic(rows, 6)).timed_predict(timed, synthetic(20_000, 6, 1)[0], True)[0]


def rows():
    for name, size, call in parallel_cases():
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
