"""Refusing work that cannot fit in memory."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_ROOT = Path("/")
# By a cgroup's controllers, which are blank in version 2: where its folders lie, and its limit.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def _container_limits() -> Iterator[int]:
    """The memory limits of this process's control groups, and of those that enclose them."""
    memberships = _ROOT / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controllers, group = line.split(":", 2)
        for mount, name in (_LIMIT_FILES[c] for c in controllers.split(",") if c in _LIMIT_FILES):
            own = Path(group.lstrip("/"))
            for file in (_ROOT / mount / folder / name for folder in (own, *own.parents)):
                if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdigit():
                    yield int(limit)


def usable_memory() -> float:
    """Bytes that one job may ask for: most of the machine's memory, or of the container's."""
    return 0.85 * min([int(psutil.virtual_memory().total), *_container_limits()])


def fits_in_memory(doubles: float) -> bool:
    return doubles <= 1e7 or 8 * doubles <= usable_memory()


def require_memory(doubles: float, job: str, way_out: str) -> None:
    """Refuse a job before it allocates, since an overcommitting system would kill it later."""
    if not fits_in_memory(doubles):
        raise MemoryError(
            f"{job} needs {8e-9 * doubles:,.1f} GB, but only {1e-9 * usable_memory():,.1f} GB "
            f"can be used here. {way_out}"
        )
