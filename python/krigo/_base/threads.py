"""The core's threads: how many it may use, and how other libraries see them."""

import ctypes
import os
import sys
from importlib.metadata import version
from threading import Thread

import joblib
import threadpoolctl

from krigo import _core

__version__ = version("krigo")


class _PoolController(threadpoolctl.LibController):
    """Shows the core's pool to threadpoolctl, as the BLAS whose work it takes over."""

    user_api = "blas"
    internal_api = "krigo"
    filename_prefixes = ("_core.",)
    check_symbols = ("krigo_get_num_threads",)

    def set_additional_attributes(self) -> None:
        """Those that programs expect of a BLAS."""
        self.threading_layer, self.architecture = "pthreads", _core.isa

    def get_num_threads(self) -> int:
        return _core.thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.krigo_set_num_threads(num_threads)

    def get_version(self) -> str:
        return __version__


def _openmp_places() -> list[int]:
    """The cores that the process had before an OpenMP runtime pinned the thread that loaded it.

    Empty unless one was told to bind its threads.
    """
    if not {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"} & os.environ.keys():
        return []
    import sklearn  # noqa: F401  (it loads such a runtime)

    cores: list[int] = []
    for each in threadpoolctl.ThreadpoolController().select(user_api="openmp").lib_controllers:
        runtime = each.dynlib
        for place in range(runtime.omp_get_num_places()):
            ids = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, ids)
            cores += ids
    return sorted({*cores})


def _cpu_quota() -> int:
    """joblib's count of cores without the affinity, which the core reads at each call."""
    counts = []

    def count_unpinned() -> None:
        if sys.platform == "linux":
            os.sched_setaffinity(0, range(os.cpu_count() or 1))  # of this thread alone
        counts.append(joblib.cpu_count())

    thread = Thread(target=count_unpinned)
    thread.start()
    thread.join()
    return int(counts[0])


def show_config() -> None:
    """Print the version, the instruction set in use and the number of threads.

    Examples
    --------
    >>> krigo.show_config()  # doctest: +ELLIPSIS
    krigo ...
    instruction set: ...
    threads: ...
    """
    print(f"krigo {__version__}")
    print(f"instruction set: {_core.isa} (available: {', '.join(_core.available_isas)})")
    print(f"threads: {_core.thread_count()}")


threadpoolctl.register(_PoolController)
_core.set_cores(quota=_cpu_quota(), places=_openmp_places())
