"""The weighted average with squared-exponential weights."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, _fit_context
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from krigo import _core
from krigo._base.data import moments
from krigo._base.memory import require_memory
from krigo._base.typing import Floats
from krigo._base.validation import as_numbers, validated_rows
from krigo._estimators.drafts import draft_of, with_state
from krigo._estimators.methods import by_target
from krigo._estimators.queries import ReadsQueries
from krigo.kernels import RBF
from krigo.kernels._resolved import resolve


class WeightedAverageRegressor(ReadsQueries, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Averages the measurements with normalised weights exp(-d^2 / (2 `sigma`^2)).

    d is the Euclidean distance to each training row. Far from all of them, the prediction is the
    nearest measurement.

    Parameters
    ----------
    sigma : float, default=1.0
        In the units of the inputs.

    Attributes
    ----------
    X_train_ : ndarray of shape (n, d)
    y_mean_ : float, or ndarray of shape (targets,)

    Examples
    --------
    >>> krigo.WeightedAverageRegressor(0.25).fit([[0.5], [0.0]], [1.52, 1.21]).predict([[0.25]])
    array([1.365])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "sigma": [Interval(Real, 0, None, closed="neither")]
    }
    X_train_: Floats
    y_mean_: Floats
    _centred: Floats
    _extent: float
    _sharpness: float

    def __init__(self, sigma: float = 1.0) -> None:
        self.sigma = sigma

    @_fit_context(prefer_skip_nested_validation=True)  # type: ignore[untyped-decorator]
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the rows, and the measurements less their mean `y_mean_`.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : array-like of shape (n,) or (n, targets)

        Returns
        -------
        self

        Examples
        --------
        >>> float(krigo.WeightedAverageRegressor().fit([[0.0], [1.0]], [1.0, 2.0]).y_mean_)
        1.5
        """
        with draft_of(self) as draft:
            X, values = validated_rows(draft, as_numbers(X, "X"), y, dtype=np.float64, copy=True)
            draft.X_train_, draft.y_mean_ = X, moments(values)[0]
            draft._centred = values - draft.y_mean_
            # Distances are measured in the data's own extent, which keeps them finite.
            draft._extent = float(moments(X)[1].max()) or float(self.sigma)
            draft._sharpness = min(max(draft._extent / float(self.sigma), 1e-150), 1e150) ** 2
        return self

    def predict(self, X: ArrayLike) -> Any:
        """Return the weighted average at each row of X.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m,) or (m, targets)

        Examples
        --------
        >>> krigo.WeightedAverageRegressor(0.1).fit(X, y).predict([[0.2, 0.7]]).shape
        (1,)
        """
        model = with_state(self, self.__dict__)
        return by_target(model._evaluate(X, weights=False) + model.y_mean_)

    def weights(self, X: ArrayLike) -> Floats:
        """Return the weight of each training row in each prediction.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m, n)
            Each row sums to one.

        Examples
        --------
        >>> krigo.WeightedAverageRegressor().fit([[0.0], [1.0]], [1.0, 2.0]).weights([[0.5]])
        array([[0.5, 0.5]])
        """
        return with_state(self, self.__dict__)._evaluate(X, weights=True)

    def _evaluate(self, X: ArrayLike, weights: bool) -> Floats:
        check_is_fitted(self)
        queries = self._queries(X, self.__dict__)
        if weights:
            size = len(queries) * len(self.X_train_)
            require_memory(size, "Holding these weights", "Ask for fewer rows at a time.")
        description, rows, _ = resolve(RBF(self._extent)).among(self.X_train_)
        problem = _core.Problem(description, rows, self._centred)
        return problem.weighted_average(self._sharpness, queries, weights)
