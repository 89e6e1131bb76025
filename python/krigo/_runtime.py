"""Threads and tasks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, TypeVar

import joblib
import threadpoolctl
from tqdm import tqdm

from krigo import _core

__version__ = version("krigo")

Item = TypeVar("Item")
Result = TypeVar("Result")


class _PoolController(threadpoolctl.LibController):
    """Shows the core's pool to threadpoolctl, as the BLAS whose work it takes over."""

    user_api = "blas"
    internal_api = "krigo"
    filename_prefixes = ("_core.",)
    check_symbols = ("krigo_get_num_threads",)

    def get_num_threads(self) -> int:
        return _core.thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.krigo_set_num_threads(num_threads)

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(_PoolController)


def show_config() -> None:
    """Print the version, the instruction set in use and the number of threads."""
    print(f"krigo {__version__}")
    print(f"instruction set: {_core.isa} (available: {', '.join(_core.available_isas)})")
    print(f"threads: {_core.thread_count()}")


@contextmanager
def _progress(label: str | None, total: int) -> Iterator[Callable[[], object]]:
    if label is None:
        yield lambda: None
        return
    with tqdm(desc=label, total=total) as bar:
        yield bar.update


def map_tasks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    n_jobs: int | None = 1,
    side_by_side: bool = True,
    label: str | None = None,
) -> list[Result]:
    """Return `function` of each item, with a progress bar if there is a `label`.

    Tasks go to joblib if `n_jobs`, or joblib's active configuration, asks for several workers.
    Otherwise they share the core's threads, or without `side_by_side` take turns to use them all.
    """
    results: list[Any] = [None] * len(items)
    with _progress(label, len(items)) as advance:

        def run(i: int) -> None:
            results[i] = function(items[i])
            advance()

        if n_jobs != 1 and joblib.effective_n_jobs(n_jobs) > 1:
            workers = joblib.Parallel(n_jobs, return_as="generator" if label else "list")
            for i, result in enumerate(workers(map(joblib.delayed(function), items))):
                results[i] = result
                advance()
        elif side_by_side:
            _core.for_each_task(run, len(items))
        else:
            for i in range(len(items)):
                run(i)
    return results
