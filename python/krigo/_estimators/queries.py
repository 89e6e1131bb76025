"""Reading the rows that a fitted estimator is asked about."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from krigo._base.typing import Rows
from krigo._base.validation import in_numbers, ready_queries, refuse_masked
from krigo._estimators.drafts import State, with_state


class ReadsQueries:
    def _takes_numbers(self) -> bool:
        """False for a kernel of other objects, such as strings."""
        return True

    def _convertible(self, X: Any, state: State) -> tuple[Any, dict[str, Any]]:
        """X with nothing left that a conversion would misread, and the rules for converting it."""
        if self._takes_numbers():
            return in_numbers(X, state.get("_clocks")), {}
        refuse_masked(X, "X")
        return X, {"dtype": None, "ensure_2d": False}

    def _queries(self, X: Any, state: State) -> Rows:
        """X as an array, by the short way or else by scikit-learn's checks."""
        if not state.get("_clocks"):
            ready = ready_queries(X, state.get("n_features_in_"), state.get("feature_names_in_"))
            if ready is not None:
                return ready
        X, rules = self._convertible(X, state)
        return np.asarray(validate_data(with_state(self, state), X, reset=False, **rules))
