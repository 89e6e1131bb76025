"""Changing a fitted estimator in one step.

`fit` and `update` work on a draft, whose attributes then replace the estimator's `__dict__` whole.
A reader that takes that dict once sees the old model or the new, and a failure changes nothing.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

Estimator = TypeVar("Estimator")
State: TypeAlias = dict[str, Any]


class _Writers:
    """A lock for each estimator that is being written, kept apart so that it stays picklable."""

    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)  # the threads that held them are gone

    def reset(self) -> None:
        self._guard = threading.Lock()
        self._locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()

    def lock(self, estimator: object) -> threading.RLock:
        with self._guard:
            return self._locks.setdefault(id(estimator), threading.RLock())


class _OpenDrafts(threading.local):
    def __init__(self) -> None:
        self.by_id: dict[int, State] = {}


_writers, _open = _Writers(), _OpenDrafts()


def with_state(estimator: Estimator, state: State) -> Estimator:
    """An estimator of the same class whose attributes are `state`."""
    twin = object.__new__(type(estimator))
    twin.__dict__ = state
    return twin


def writers_state(estimator: object) -> State:
    """The attributes, or the draft's if this thread is writing one, as a custom optimiser is."""
    return _open.by_id.get(id(estimator), estimator.__dict__)


@contextmanager
def draft_of(estimator: Estimator) -> Iterator[Estimator]:
    """Writers take turns, so that none builds on a state that another is about to replace."""
    with _writers.lock(estimator):
        before, outer = vars(estimator).copy(), _open.by_id
        draft = with_state(estimator, before.copy())
        _open.by_id = {**outer, id(estimator): vars(draft)}
        try:
            yield draft
        finally:
            _open.by_id = outer
        # What was set on the estimator itself meanwhile stays.
        now = vars(estimator).copy()
        meanwhile = {k: v for k, v in now.items() if k not in before or before[k] is not v}
        drafted = {k: v for k, v in vars(draft).items() if k not in before or before[k] is not v}
        estimator.__dict__ = vars(draft) | meanwhile | drafted
