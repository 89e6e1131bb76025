"""Refusing work that cannot fit in memory."""

import os


def usable_memory() -> float:
    """Bytes that one job may ask for: most of the machine's memory."""
    return 0.85 * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def require_memory(doubles: float, job: str, way_out: str) -> None:
    """Refuse a job before it allocates, since an overcommitting system would kill it later."""
    if doubles > 1e7 and 8 * doubles > usable_memory():
        raise MemoryError(
            f"{job} needs {8e-9 * doubles:,.1f} GB, but only {1e-9 * usable_memory():,.1f} GB "
            f"can be used here. {way_out}"
        )
