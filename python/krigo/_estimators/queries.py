"""Reading the rows that a fitted estimator is asked about."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from krigo._base.inputs import Inputs
from krigo._base.typing import Rows
from krigo._base.validation import as_numbers, ready_queries
from krigo._estimators.drafts import State, with_state


class ReadsQueries:
    def _takes_numbers(self) -> bool:
        return True

    def _inputs(self, state: State) -> Inputs:
        width, names = state.get("n_features_in_"), state.get("feature_names_in_")
        return Inputs(width, names, state.get("_columns"), self._takes_numbers())

    def _queries(self, X: Any, state: State) -> Rows:
        """X as an array, by the short way if there is one."""
        if (columns := state.get("_columns")) is None or columns.is_plain:
            ready = ready_queries(X, state.get("n_features_in_"), state.get("feature_names_in_"))
            if ready is not None:
                return ready
        return self._inputs(state).read(X, with_state(self, state))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Return R^2, the share of the variance of y that the predictions explain.

        Parameters
        ----------
        X : array-like of shape (m, d)
        y : array-like of shape (m,) or (m, targets)
        sample_weight : array-like of shape (m,), optional

        Returns
        -------
        float
            With several targets, the mean of theirs.

        Examples
        --------
        >>> krigo.Kriging().fit(X[:50], y[:50]).score(X[50:], y[50:]) > 0.9
        True
        """
        weights = None if sample_weight is None else as_numbers(sample_weight, "sample_weight")
        return RegressorMixin.score(self, X, as_numbers(y, "y"), weights)
