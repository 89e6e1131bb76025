"""Giving a classical kernel the kind of noise that `Kriging(noise=...)` asks for."""

from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from krigo._base.columns import Columns
from krigo._model.data import Data
from krigo.kernels import Kernel, Sum, WhiteKernel
from krigo.kernels._structure import bare_structure, varying_noise
from krigo.kernels._structured import StructuredKernel


def _terms(kernel: Kernel) -> list[Kernel]:
    return _terms(kernel.k1) + _terms(kernel.k2) if type(kernel) is Sum else [kernel]


def with_noise(kernel: Kernel, noise: str, data: Data, columns: Columns) -> Kernel:
    """The kernel's white terms stay if the noise is "constant", and are replaced otherwise."""
    signal = [term for term in _terms(kernel) if not isinstance(term, WhiteKernel)]
    variance = float(np.var(data.y)) or 1.0
    if noise == "constant":
        has_white = len(signal) < len(_terms(kernel))
        return (
            kernel
            if has_white
            else kernel + WhiteKernel(0.1 * variance, (1e-8 * variance, 10 * variance))
        )
    if noise == "varying":
        structure = replace(varying_noise(*bare_structure(data.X, columns)), twinned=-1)
        logs = [np.log(0.1 * variance) * (key.role == "noise") for key in structure.keys]
        signal.append(StructuredKernel(structure, np.array(logs)))
    if not signal:
        raise ValueError('noise="none" leaves nothing of a kernel that is all noise.')
    return reduce(add, signal)
