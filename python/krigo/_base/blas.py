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


@cache
def _libraries() -> Any:
    """Those of NumPy and SciPy. The core's own pool goes by a BLAS too."""
    return ThreadpoolController().select(internal_api=["openblas", "mkl", "blis", "flexiblas"])


_owner = threading.Lock()


@contextmanager
def serial_blas() -> Iterator[None]:
    """The setting is the process's, so one thread at a time makes it and undoes it."""
    with ExitStack() as undo:
        if _owner.acquire(blocking=False):
            undo.callback(_owner.release)
            undo.enter_context(_libraries().limit(limits=1))
        yield
