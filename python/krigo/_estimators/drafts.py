"""Changing a fitted estimator in one step.

`fit` and `update` work on a draft, whose attributes then replace the estimator's `__dict__` whole.
A reader that takes that dict once sees the old model or the new, and a failure changes nothing.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

type State = dict[str, Any]

CACHES = frozenset({"L_", "_factor", "_importances"})
"""All that a reader may add to a state. It belongs to that fit, and never passes to the next."""


class _Writers:
    """A lock for each estimator that is being written, kept apart so that it stays picklable."""

    def __init__(self) -> None:
        self.reset()
        if sys.platform != "win32":  # in a forked child, the threads that held them are gone
            os.register_at_fork(after_in_child=self.reset)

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


def with_state[Estimator](estimator: Estimator, state: State) -> Estimator:
    """An estimator of the same class whose attributes are `state`."""
    twin = object.__new__(type(estimator))
    twin.__dict__ = state
    return twin


def writers_state(estimator: object) -> State:
    """The attributes, or the draft's if this thread is writing one, as a custom optimiser is."""
    return _open.by_id.get(id(estimator), estimator.__dict__)


@contextmanager
def draft_of[Estimator](estimator: Estimator) -> Iterator[Estimator]:
    """Writers take turns, so that none builds on a state that another is about to replace."""
    with _writers.lock(estimator):
        before, outer = vars(estimator).copy(), _open.by_id
        draft = with_state(estimator, before.copy())
        _open.by_id = {**outer, id(estimator): vars(draft)}
        try:
            yield draft
        finally:
            _open.by_id = outer
        # What a program set on the estimator itself meanwhile stays.
        now = {k: v for k, v in vars(estimator).copy().items() if k not in CACHES}
        estimator.__dict__ = vars(draft) | _changes(before, now) | _changes(before, vars(draft))


def _changes(before: State, after: State) -> State:
    return {k: v for k, v in after.items() if k not in before or before[k] is not v}
