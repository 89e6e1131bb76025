"""Resetting, in a forked child, what belonged to the parent's other threads."""

import os
import sys
from collections.abc import Callable


def in_forked_child(action: Callable[[], None]) -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=action)
