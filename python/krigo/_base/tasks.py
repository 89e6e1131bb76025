"""Running many tasks: on the core's threads, or on joblib's workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import joblib
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from krigo import _core


class _Workers(Parallel):
    """Reports finished tasks through the hook that every backend calls."""

    def __init__(self, n_jobs: int | None, advance: Callable[[int], object]) -> None:
        super().__init__(n_jobs)
        self._advance, self._reported = advance, 0

    def print_progress(self) -> None:
        self._advance(self.n_completed_tasks - self._reported)
        self._reported = self.n_completed_tasks
        super().print_progress()


@contextmanager
def _progress(label: str | None, total: int) -> Iterator[Callable[[int], object]]:
    if label is None:
        yield lambda _: None
        return
    with tqdm(desc=label, total=total) as bar:
        yield bar.update


def map_tasks[Item, Result](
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
            advance(1)

        if n_jobs != 1 and joblib.effective_n_jobs(n_jobs) > 1:
            results = _Workers(n_jobs, advance)(map(delayed(function), items))
        elif side_by_side:
            _core.for_each_task(run, len(items))
        else:
            for i in range(len(items)):
                run(i)
    return results
