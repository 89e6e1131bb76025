"""The drop-in regressor on standardised inputs."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from krigo._data import Units, moments
from krigo._regressor import GaussianProcessRegressor
from krigo._typing import Floats, Rows
from krigo._watched import Watched


class ScaledGaussianProcessRegressor(GaussianProcessRegressor):
    """`GaussianProcessRegressor` on (X - `x_mean_`) / `x_std_`.

    These are the training mean and standard deviation (ddof 0; 1 for a constant column).
    `kernel_` and `X_train_` are in standardised units, and every method takes physical ones.
    """

    x_mean_, x_std_ = Watched(), Watched()
    _frozen_scaling: tuple[Floats, Floats] | None = None

    def freeze_scaling(self, x_mean: ArrayLike, x_std: ArrayLike) -> Self:
        """Make later fits, of clones too, use this scaling instead of their data's."""
        mean, std = (
            check_array(
                np.atleast_1d(values), ensure_2d=False, dtype=np.float64, copy=True, input_name=name
            )
            for name, values in (("x_mean", x_mean), ("x_std", x_std))
        )
        if mean.ndim != 1 or mean.shape != std.shape or not np.all(std > 0):
            raise ValueError("x_mean and x_std must be vectors of one length, with x_std positive.")
        self._frozen_scaling = mean, std
        if not self._has_data():  # a fitted model keeps the scaling it was fitted in
            self.x_mean_, self.x_std_ = mean.copy(), std.copy()
        return self

    def transform_X(self, X: ArrayLike) -> Floats:
        """Return X in standardised units."""
        if not hasattr(self, "x_mean_"):
            raise NotFittedError("There is no scaling yet. Call fit or freeze_scaling first.")
        rows = check_array(self._queries(X), dtype=np.float64, input_name="X")
        self._check_width(rows, self.x_mean_)
        return Units(self.x_mean_, self.x_std_).inputs(rows)

    def to_sklearn(self) -> Any:
        """Return a fitted pipeline of scikit-learn's `StandardScaler` and regressor."""
        regressor, scaler = super().to_sklearn(), StandardScaler()
        state = vars(regressor)
        scaler.mean_, scaler.scale_ = state.pop("x_mean_"), state.pop("x_std_")
        scaler.var_, scaler.n_features_in_ = scaler.scale_**2, len(scaler.mean_)
        if "feature_names_in_" in state:
            scaler.feature_names_in_ = state.pop("feature_names_in_")
        return make_pipeline(scaler, regressor)

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        return copy if self._frozen_scaling is None else copy.freeze_scaling(*self._frozen_scaling)

    @staticmethod
    def _check_width(X: Rows, mean: Floats) -> None:
        if X.shape[1] != len(mean):
            raise ValueError(f"X has {X.shape[1]} features, but the scaling has {len(mean)}.")

    def _learn_inputs(self, X: Rows) -> Rows:
        mean, std = self._frozen_scaling or moments(X)
        self._check_width(X, mean)
        self.x_mean_, self.x_std_ = mean.copy(), np.where(std > 0, std, 1.0)
        return Units(self.x_mean_, self.x_std_).inputs(X)

    def _prior_inputs(self, X: ArrayLike) -> ArrayLike:
        return self.transform_X(X) if hasattr(self, "x_mean_") else X

    def _input_rules(self) -> dict[str, Any]:
        return {}

    def _units(self) -> Units:
        return Units(self.x_mean_, self.x_std_, self._y_train_mean, self._y_train_std)
