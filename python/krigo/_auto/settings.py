"""The parameters of `Kriging`, as the steps of a fit read them."""

from collections.abc import Mapping
from dataclasses import dataclass

from krigo._process.neighbors import Neighbors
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

    @property
    def neighbors(self) -> Neighbors:
        count = self.n_neighbors
        return Neighbors() if isinstance(count, str) else Neighbors(int(count), int(count))
