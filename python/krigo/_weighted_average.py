"""The weighted average with squared-exponential weights."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, _fit_context
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from krigo import _core
from krigo._data import moments
from krigo._estimator import all_or_nothing, by_target
from krigo._memory import require_memory
from krigo._translate import describe
from krigo._typing import Floats
from krigo._validation import validated_queries, validated_rows
from krigo.kernels import RBF


class WeightedAverageRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Averages the measurements with normalised weights exp(-d^2 / (2 `sigma`^2)).

    d is the Euclidean distance to each training row. Far from all of them, the prediction is the
    nearest measurement.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "sigma": [Interval(Real, 0, None, closed="neither")]
    }

    def __init__(self, sigma: float = 1.0) -> None:
        self.sigma = sigma

    @_fit_context(prefer_skip_nested_validation=True)  # type: ignore[untyped-decorator]
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows, and the measurements less their mean `y_mean_`."""
        with all_or_nothing(self):
            self.X_train_, values = validated_rows(self, X, y, dtype=np.float64, copy=True)
            self.y_mean_ = moments(values)[0]
            self._centred = values - self.y_mean_
            # Distances are measured in the data's own extent, which keeps them finite.
            self._extent = float(moments(self.X_train_)[1].max()) or float(self.sigma)
            ratio = min(max(self._extent / float(self.sigma), 1e-150), 1e150)
            self._sharpness = ratio**2
        return self

    def predict(self, X: ArrayLike) -> Any:
        """Return the weighted average at each row of X."""
        return by_target([self._evaluate(X, weights=False) + self.y_mean_])

    def weights(self, X: ArrayLike) -> Floats:
        """Return the weight of each training row (columns) in each prediction (rows)."""
        return self._evaluate(X, weights=True)

    def _evaluate(self, X: ArrayLike, weights: bool) -> Floats:
        check_is_fitted(self)
        queries = validated_queries(self, X, dict)
        if weights:
            size = len(queries) * len(self.X_train_)
            require_memory(size, "Holding these weights", "Ask for fewer rows at a time.")
        kernel = describe(RBF(self._extent))
        problem = _core.Problem(kernel, self.X_train_, self._centred, 0.0, None, False, None)
        return problem.weighted_average(self._sharpness, queries, weights)
