"""Functions drawn from a fitted model, as a callable."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from krigo._base.inputs import Inputs
from krigo._base.memory import fits_in_memory, require_memory
from krigo._base.table import name_missing
from krigo._base.typing import Floats, Rows
from krigo._base.validation import generator
from krigo._process.draws import check_draws
from krigo._process.exact import ExactProcess
from krigo._process.functions import draws, fill, require_room
from krigo._process.mixture import Mixture, mixtures
from krigo._process.protocol import Predictive

_DENSE_ROWS, _FEW_ROWS = 3000, 500  # one joint factor of the first takes as long as is worthwhile


class Functions:
    """Functions from a model's posterior. Made by `sample_functions`.

    It is picklable and thread-safe, and later changes to the estimator do not affect it.

    Examples
    --------
    >>> f = krigo.Kriging().fit(X, y).sample_functions(3)
    >>> f([[0.2, 0.7]]).shape
    (1, 3)
    """

    def __init__(
        self, model: Predictive, inputs: Inputs, count: int, rng: np.random.Generator
    ) -> None:
        check_draws(0, count)
        targets = mixtures(model.frozen())
        require_room(targets[0], count * len(targets))
        self._parts = [[*draws(each, count, rng)] for each in targets]
        self._inputs, self._count = inputs, count

    def __call__(self, X: ArrayLike) -> Any:
        """Return each function's values, without noise. A row has the same ones at every call.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m, n_samples) or (m, targets, n_samples)

        Examples
        --------
        >>> f = krigo.Kriging().fit(X, y).sample_functions(3)
        >>> np.allclose(f(X)[:5], f(X[:5]))
        True
        """
        try:
            values = self._values(X := self._inputs.read(X))
        except ValueError:
            name_missing(X, "X", self._inputs.names)
            raise
        return values[:, 0] if len(self._parts) == 1 else values

    def _values(self, X: Rows, noise: np.random.Generator | None = None) -> Floats:
        shape = len(X), len(self._parts), self._count
        require_memory(np.prod(shape, dtype=float), "Holding these draws", "Ask for fewer.")
        out = np.empty(shape)
        for target, parts in enumerate(self._parts):
            fill(out[:, target], parts, X, int(noise.integers(2**63)) if noise else None)
        return out


def joint_draws(
    model: Predictive, inputs: Inputs, X: Rows, count: int, noisy: bool, rng: np.random.RandomState
) -> Floats:
    """(m, targets, count): from functions where the model would factorise too many rows."""
    check_draws(0, count)
    if len(X) > _FEW_ROWS:
        first = model.by_target()[0]
        process = first.components[0].process if isinstance(first, Mixture) else first
        factors = min(count, len(first.part_weights)) if isinstance(first, Mixture) else 1
        is_dense = isinstance(process, ExactProcess) and factors * len(X) ** 3 > _DENSE_ROWS**3
        if is_dense and (process.model.kernel.native or not fits_in_memory(4 * len(X) ** 2)):
            own = generator(rng)
            return Functions(model, inputs, count, own)._values(X, own if noisy else None)
    return model.draw(X, count, noisy, rng)
