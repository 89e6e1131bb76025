"""The parameters of `Kriging`, as the steps of a fit read them."""

from collections.abc import Mapping
from dataclasses import dataclass

from krigo._base.columns import Columns
from krigo.kernels import Kernel


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`seed` is drawn from `random_state`, and `targets` is the number that share the memory."""

    kernel: str | Kernel | Mapping[str, Kernel]
    trend: str
    objective: str
    noise: str
    target_transform: str
    standardize: bool
    optimize: bool
    n_starts: str | int
    method: str
    n_neighbors: str | int
    n_jobs: int | None
    verbose: bool
    seed: int
    targets: int
    columns: Columns

    @property
    def kernels(self) -> Mapping[str, Kernel]:
        """Empty if they are the built-in candidates."""
        if isinstance(self.kernel, str):
            return {}
        kernels = {"custom": self.kernel} if isinstance(self.kernel, Kernel) else dict(self.kernel)
        if not kernels or not all(isinstance(each, Kernel) for each in kernels.values()):
            raise ValueError("A dict given as kernel must hold one or more kernels.")
        return kernels

    @property
    def neighbors(self) -> int | None:
        return None if isinstance(self.n_neighbors, str) else int(self.n_neighbors)

    @property
    def exact_among(self) -> int | None:
        """The targets that would share the memory, if large data may be predicted exactly."""
        return self.targets if self.method == "auto" else None
