"""Where the search for hyperparameters starts: at the scale of the data, not of the bounds."""

from collections.abc import Iterator

import numpy as np

from krigo._base.data import moments
from krigo._base.typing import Floats
from krigo._model.data import Model
from krigo._model.periods import periods
from krigo.kernels._translate import require_isotropic


def automatic_starts(inputs: int) -> int:
    """The more inputs, the more ways to pick the wrong ones."""
    return int(np.clip(2 * inputs - 4, 12, 56))


class Landscape:
    """A kernel's theta, with what each entry means and its typical value on this data."""

    def __init__(self, model: Model) -> None:
        kernel, data = model.kernel, model.data
        require_isotropic(kernel.source, only_if_free=True)
        with np.errstate(divide="ignore", invalid="ignore"):  # a lower bound may be zero
            self.own: Floats = kernel.source.theta
            self.bounds: Floats = kernel.source.bounds
        inputs = data.X.shape[1]
        roles = kernel.theta_roles(inputs)
        kinds, self._columns = (np.array(each) for each in zip(*roles, strict=True))
        self._periods, self._noises, self._data = kinds == "period", kinds == "noise", data
        self._scales = self._periods | (kinds == "scale")

        spread, columns = moments(data.X)[1], self._columns
        self._varying = np.flatnonzero(spread) if spread.any() else np.arange(inputs)
        # A constant column's length scale has no effect, so it is held at its longest.
        idle = (columns >= 0) & (spread[columns] == 0) & np.isfinite(self.bounds[:, 1])
        self.bounds[idle, 0] = self.bounds[idle, 1]
        spread[spread == 0] = spread.max() or 1.0
        self._log_spread = np.log(np.where(columns >= 0, spread[columns], spread.mean()))
        # scikit-learn's default bounds are meant for unit spread, which some inputs do not have.
        default = self._scales & np.isclose(self.bounds, np.log([1e-5, 1e5])).all(axis=1)
        self.bounds[default] += np.clip(self._log_spread[default, None], [-np.inf, 0], [0, np.inf])
        # At sqrt(d) deviations, two typical rows are correlated by about a third.
        self.typical: Floats = np.where(
            self._scales, self._log_spread + np.log(inputs) / 2, self.own
        )
        variance = float(np.var(data.y)) or 1.0
        self.typical[self._noises] = np.log(0.1 * variance)
        if np.sum(kinds == "variance") == 1:  # among several, the user's proportions count
            self.typical[kinds == "variance"] = np.log(variance)

    def short(self, rows: int, inputs: int | None = None) -> Floats:
        """Length scales near the spacing of `rows` rows that fill so many inputs.

        Longer ones take any structure this fine for noise, and have no gradient towards it.
        """
        spacing = np.sqrt(12) / rows ** (1 / (inputs or len(self._varying)))
        lengths: Floats = self._log_spread + np.log(min(1.5 * spacing, 1))
        return np.where(self._scales, lengths, self.typical)

    def starts(self, count: int, rows: int, rng: np.random.Generator, trust_own: bool) -> Floats:
        """The kernel's own theta if trusted, the data's periods, the typical theta, the short one,
        and then draws."""
        fixed = [*[self.own] * trust_own, *self._periodic(), self.typical, self.short(rows)]
        sparse = len(self._varying) > 2 and np.any(self._columns >= 0)
        drawn = (
            self._sparse(rows, rng) if sparse and i % 3 == 2 else self._around_typical(rng)
            for i in range(count - len(fixed))
        )
        return np.vstack([*fixed, *drawn])[:count]

    def _periodic(self) -> Iterator[Floats]:
        """Each period that the data show, in turn. Several periodic kernels take different ones."""
        slots = np.flatnonzero(self._periods)
        times = [
            int(self._columns[i] if self._columns[i] >= 0 else self._varying[0]) for i in slots
        ]
        found = {j: periods(self._data.X, self._data.y, j) for j in {*times}}
        for turn in range(max(map(len, found.values()), default=0)):
            for start in (self.typical.copy(), self.own.copy()):
                for k, (slot, j) in enumerate(zip(slots, times, strict=True)):
                    if found[j]:
                        start[slot] = np.log(found[j][(turn + k) % len(found[j])])
                yield start

    def _around_typical(self, rng: np.random.Generator) -> Floats:
        """Length scales move together, and each by itself."""
        size = len(self.own)
        offsets = rng.normal(size=size) + self._scales * rng.uniform(-2, 1)
        offsets[self._noises] = rng.uniform(-6, 1.5, size)[self._noises]
        return np.asarray(self.typical + offsets)

    def _sparse(self, rows: int, rng: np.random.Generator) -> Floats:
        """A few inputs matter, and the others are nearly flat."""
        count = int(rng.integers(2, min(6, len(self._varying))))
        active = np.isin(self._columns, rng.choice(self._varying, count, replace=False))
        return np.where(active, self.short(rows, count), self.typical + 2.5 * self._scales)

    def revived(self, theta: Floats) -> Floats:
        """Optima of a subset, as starts for more rows.

        What the subset switched off has no gradient left, so it is brought back within reach.
        """
        return np.where(self._scales, np.minimum(theta, self.typical + 4), theta)
