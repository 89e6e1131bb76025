"""Keeping the pools of the BLAS libraries asleep while SciPy's optimiser runs.

Its tiny products wake them, and their spinning then takes the cores that the core's threads need.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import scipy.optimize  # noqa: F401  (it loads its BLAS)
from threadpoolctl import ThreadpoolController

from krigo._base.forks import in_forked_child


@cache
def _libraries() -> Any:
    """Those of NumPy and SciPy. The core's own pool goes by a BLAS too."""
    return ThreadpoolController().select(internal_api=["openblas", "mkl", "blis", "flexiblas"])


class _Limit:
    """The setting is the process's, so the first thread in sets it, and the last out undoes it."""

    def __init__(self) -> None:
        self.lock, self.users, self.undo = threading.Lock(), 0, ExitStack()

    def after_fork(self) -> None:
        self.lock, self.users = threading.Lock(), 0
        self.undo.close()


_limit = _Limit()
in_forked_child(_limit.after_fork)


@contextmanager
def serial_blas() -> Iterator[None]:
    with _limit.lock:
        if _limit.users == 0:
            _limit.undo.enter_context(_libraries().limit(limits=1))
        _limit.users += 1
    try:
        yield
    finally:
        with _limit.lock:
            _limit.users = max(_limit.users - 1, 0)
            if _limit.users == 0:
                _limit.undo.close()
