"""Fitted attributes that a program may edit, without rereading them when none has been touched."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from krigo._estimators.drafts import with_state, writers_state
from krigo._process.exact import ExactProcess


@dataclass
class Untouched:
    """Holds the process that `fit` made, for as long as nobody else can have changed its parts."""

    process: ExactProcess | None


class Watched:
    """An ordinary instance attribute, except that any use of it empties the owner's `_untouched`.

    Reading counts too, since it hands out a reference.
    """

    def __init__(self, on_first_use: Callable[[Any], Any] | None = None) -> None:
        self._on_first_use = on_first_use

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        state = _touch(instance)
        if self._name not in state:
            if self._on_first_use is None:
                kind = type(instance).__name__
                raise AttributeError(f"{kind!r} object has no attribute {self._name!r}")
            state[self._name] = self._on_first_use(with_state(instance, state))
        return state[self._name]

    def __set__(self, instance: object, value: Any) -> None:
        _touch(instance)[self._name] = value

    def __delete__(self, instance: object) -> None:
        self.__get__(instance)
        del writers_state(instance)[self._name]


def _touch(instance: object) -> dict[str, Any]:
    state = writers_state(instance)
    if "_untouched" in state:
        state["_untouched"].process = None
    return state
