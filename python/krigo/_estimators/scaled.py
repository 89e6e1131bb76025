"""The drop-in regressor on standardised inputs."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from krigo._base.inputs import Inputs
from krigo._base.typing import Floats, Rows
from krigo._base.validation import as_numbers
from krigo._estimators.drafts import State
from krigo._estimators.regressor import GaussianProcessRegressor
from krigo._estimators.watched import Watched
from krigo._model.units import InputMap


class ScaledGaussianProcessRegressor(GaussianProcessRegressor):
    """`GaussianProcessRegressor` on (X - `x_mean_`) / `x_std_`.

    `kernel_` and `X_train_` are in standardised units, and every method takes physical ones. A
    query may also be one point of shape (d,).

    Parameters
    ----------
    kernel, alpha, optimizer, n_restarts_optimizer
        As for `GaussianProcessRegressor`.
    normalize_y, copy_X_train, n_targets, random_state, n_jobs
        Likewise.

    Attributes
    ----------
    x_mean_, x_std_ : ndarray of shape (d,)
        The training mean and standard deviation (ddof 0; 1 for a constant column), unless frozen.

    Examples
    --------
    >>> kernel = krigo.build_kriging_candidate_kernels(2)["Matern 5/2"]
    >>> model = krigo.ScaledGaussianProcessRegressor(kernel, normalize_y=True).fit(1000 * X, y)
    >>> model.predict([200, 700]).shape
    (1,)
    """

    x_mean_, x_std_ = Watched(), Watched()
    _frozen_scaling: tuple[Floats, Floats] | None = None

    def freeze_scaling(self, x_mean: ArrayLike, x_std: ArrayLike) -> Self:
        """Make later fits, of clones too, use this scaling instead of their data's.

        Parameters
        ----------
        x_mean, x_std : array-like of shape (d,)

        Returns
        -------
        self

        Examples
        --------
        >>> model = krigo.ScaledGaussianProcessRegressor(alpha=0.01).freeze_scaling([0, 0], [2, 2])
        >>> model.fit(X, y).x_std_
        array([2., 2.])
        """
        mean, std = (
            check_array(
                np.atleast_1d(as_numbers(values, name)),
                ensure_2d=False,
                dtype=np.float64,
                copy=True,
                input_name=name,
            )
            for name, values in (("x_mean", x_mean), ("x_std", x_std))
        )
        if mean.ndim != 1 or mean.shape != std.shape or not np.all(std > 0):
            raise ValueError("x_mean and x_std must be vectors of one length, with x_std positive.")
        self._frozen_scaling = mean, std
        if "X_train_" not in self.__dict__:  # a fitted model keeps the scaling it was fitted in
            self.x_mean_, self.x_std_ = mean.copy(), std.copy()
        return self

    def transform_X(self, X: ArrayLike) -> Floats:
        """Return X in standardised units.

        Parameters
        ----------
        X : array-like of shape (m, d), or one point of shape (d,)

        Returns
        -------
        ndarray of shape (m, d)

        Examples
        --------
        >>> model = krigo.ScaledGaussianProcessRegressor().freeze_scaling([1, 1], [2, 4])
        >>> model.transform_X([3, 3])
        array([[1. , 0.5]])
        """
        state = self.__dict__
        if "x_mean_" not in state:
            raise NotFittedError("There is no scaling yet. Call fit or freeze_scaling first.")
        rows = check_array(self._queries(X, state), dtype=np.float64, input_name="X")
        self._check_width(rows, state["x_mean_"])
        return self._input_map(state)(rows)

    def to_sklearn(self) -> Any:
        """Return an independent, fitted copy made of scikit-learn's own classes.

        Returns
        -------
        sklearn.pipeline.Pipeline
            A `StandardScaler`, and then the regressor.

        Examples
        --------
        >>> model = krigo.ScaledGaussianProcessRegressor(alpha=0.01).fit(X, y)
        >>> np.allclose(model.to_sklearn().predict(X), model.predict(X))
        True
        """
        regressor, scaler = super().to_sklearn(), StandardScaler()
        scaler.set_output(transform="default")  # the regressor knows no names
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
        mean, std = self._frozen_scaling or InputMap.standardizing(X, if_constant=1.0)
        self.x_mean_, self.x_std_ = np.array(mean), np.array(std)
        self._check_width(X, self.x_mean_)
        return self._input_map(self.__dict__)(X)

    def _inputs(self, state: State) -> Inputs:
        return super()._inputs(state)._replace(point=np.shape(state.get("x_mean_", 0)))

    def _prior_inputs(self, X: ArrayLike) -> Any:
        return self.transform_X(X) if "x_mean_" in self.__dict__ else super()._prior_inputs(X)

    def _takes_numbers(self) -> bool:
        return True

    def _input_map(self, state: State) -> InputMap:
        return InputMap(state["x_mean_"], state["x_std_"])
