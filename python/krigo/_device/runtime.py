"""CuPy's arrays, programs and errors, in the forms that the other modules need."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from krigo._base.data import is_cuda
from krigo._device.source import OPTIONS

try:
    import cupy as cp
except ImportError as error:
    raise ImportError("Prediction on a GPU needs CuPy. Install krigo's cuda extra.") from error

__all__ = ["cp"]

type Array = Any  # cupy.ndarray
_THREADS = 128
_NO_MEMORY = "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "CUBLAS_STATUS_ALLOC_FAILED"


def require_device(number: int | None) -> int:
    """The number of a GPU that is there; by default CuPy's current one."""
    try:
        count = cp.cuda.runtime.getDeviceCount()
    except cp.cuda.runtime.CUDARuntimeError as error:
        raise RuntimeError(
            f"No GPU can be used: it needs an NVIDIA card with a driver for CUDA 13 ({error})."
        ) from None
    if number is not None and number >= count:
        raise ValueError(f"There is no device cuda:{number}; the last is cuda:{count - 1}.")
    return int(cp.cuda.runtime.getDevice()) if number is None else number


@contextmanager
def using(number: int) -> Iterator[None]:
    try:
        with cp.cuda.Device(number):
            yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, cp.cuda.memory.OutOfMemoryError) or str(error).startswith(_NO_MEMORY):
            raise MemoryError(
                f"The GPU cuda:{number} is full ({error}). Free some of its memory, or predict on "
                "the processor."
            ) from None
        raise


def function(source: str, name: str) -> Any:
    """CuPy compiles a source once, and keeps the result on disk."""
    return cp.RawModule(code=source, options=OPTIONS).get_function(name)


def for_each_row(kernel: Any, rows: int, *arguments: Any) -> None:
    kernel((-(-rows // _THREADS),), (_THREADS,), arguments)


def view(matrix: Array) -> Any:
    """The core's View. The caller keeps the matrix until the launch."""
    fields = matrix.data.ptr, *matrix.shape, *(step // matrix.itemsize for step in matrix.strides)
    return np.array(fields, np.int64).view("V40")


def shared(array: Any) -> Any:
    """A CUDA array as CuPy's, without a copy; anything else as it is."""
    if isinstance(array, cp.ndarray) or not is_cuda(array):
        return array
    with cp.cuda.Device(array.__dlpack_device__()[1]):
        return cp.from_dlpack(array)


def like(model: Any, array: Array) -> Any:
    """`array` in the library of `model`, without a copy; in CuPy if that has no `from_dlpack`."""
    if isinstance(model, cp.ndarray):
        return array
    named = getattr(model, "__array_namespace__", None)
    modules = (sys.modules.get(each.__module__.partition(".")[0]) for each in type(model).__mro__)
    library = named() if named else next((m for m in modules if hasattr(m, "from_dlpack")), None)
    return array if library is None else library.from_dlpack(array)
