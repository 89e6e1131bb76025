"""Everything on the diagonal of the covariance that is not the function's own variance."""

from typing import NamedTuple, Self

import numpy as np

from krigo import _core
from krigo._base.typing import Floats, Indices, Rows
from krigo.kernels._resolved import Resolved


class Noise(NamedTuple):
    """The one place that adds up the noise of the training rows. All are standardised variances.

    A third part is learned. It belongs to the kernel's theta, as scikit-learn's white noise does,
    so the methods that count it take the kernel. A new observation has that part alone.
    """

    known: Floats  # (n,), as the user gave it
    jitter: float = 0.0  # no noise of the data: what the factorisation needed

    @staticmethod
    def learned(kernel: Resolved, X: Rows) -> Floats:
        return kernel.white_variance(X)

    @classmethod
    def summing_to(cls, total: Floats, kernel: Resolved, X: Rows) -> Self:
        """The noise that brings these rows to `total`. An average of rows has less than one row."""
        return cls(total - cls.learned(kernel, X))

    @property
    def beside_kernel(self) -> Floats:
        """What the core adds to the kernel's diagonal."""
        return self.known + self.jitter if self.jitter else self.known

    def total(self, kernel: Resolved, X: Rows) -> Floats:
        return self.learned(kernel, X) + self.beside_kernel

    def resampled(self, kernel: Resolved, X: Rows, seeds: range) -> Floats:
        """The known noise that stands for each seed's resample, (seeds, n). A row that is drawn c
        times has 1 / c of its total, so it is infinite where the row is not drawn."""
        learned = self.learned(kernel, X)
        return _core.resampled_noises(
            seeds.start, len(seeds), learned + self.beside_kernel, learned
        )

    def take(self, rows: Indices) -> Self:
        return self._replace(known=self.known[rows])

    def extended(self, known: Floats) -> Self:
        return self._replace(known=np.concatenate([self.known, known]))
