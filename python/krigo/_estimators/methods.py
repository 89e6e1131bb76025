"""The methods that the three Gaussian process estimators share."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils import check_random_state

from krigo._base.table import name_missing
from krigo._base.targets import target_names
from krigo._base.typing import Floats, Rows, Seed
from krigo._base.validation import as_levels, generator, group_numbers, known_noise, validated_rows
from krigo._estimators.drafts import State, draft_of
from krigo._estimators.queries import ReadsQueries
from krigo._process.leave_out import LeaveOut
from krigo._process.protocol import LATENT, MEAN_ONLY, NOISY, Predictive
from krigo._serving.functions import Functions, joint_draws
from krigo._serving.predictor import Predictor
from krigo.kernels._copies import HoldsKernels


def by_target(values: Floats, axis: int = -1) -> Any:
    """Drop the axis of targets if there is one target."""
    return values.squeeze(axis)[()] if values.shape[axis] == 1 else values


class GaussianProcessMethods(ReadsQueries, HoldsKernels):
    """Written against one `Predictive`. Each method takes the estimator's state once."""

    _warns_of_negative_variance: ClassVar[bool] = False

    def _predictive(self, state: State, mean_only: bool = False) -> Predictive:
        """Raises NotFittedError before `fit`."""
        raise NotImplementedError

    def _add_rows(self, X: Rows, y: Floats, known: Floats | None) -> None:
        """On a draft. y and its known noise are (rows, targets)."""
        raise NotImplementedError

    def _model_and_queries(self, X: ArrayLike) -> tuple[Predictive, Rows]:
        return self._with_queries(X, self.__dict__)

    def _with_queries(self, X: ArrayLike, state: State) -> tuple[Predictive, Rows]:
        model, X = self._predictive(state), self._queries(X, state)
        if X.dtype.kind == "f" and np.isnan(X).any():
            name_missing(X, "X", state.get("feature_names_in_"))
        return model, X

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = True,
    ) -> Any:
        """Return the mean at the rows of X, and if asked its standard deviation or covariance.

        Parameters
        ----------
        X : array-like of shape (m, d)
        return_std, return_cov : bool, default=False
            At most one of them.
        include_noise : bool, default=True
            Whether the spread is that of a new observation, or of the underlying function.

        Returns
        -------
        mean : ndarray of shape (m,) or (m, targets)
        std : ndarray of the same shape
            Only with `return_std`.
        covariance : ndarray of shape (m, m) or (m, m, targets)
            Only with `return_cov`.

        Examples
        --------
        >>> mean, std = krigo.Kriging().fit(X, y).predict([[0.2, 0.7]], return_std=True)
        >>> mean.shape, std.shape
        ((1,), (1,))
        """
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        state = self.__dict__
        model, X = self._predictive(state, not (return_std or return_cov)), self._queries(X, state)
        spread = (NOISY if include_noise else LATENT) if return_std else MEAN_ONLY
        try:
            result = model.predicting()(X, spread, None, None)
        except ValueError:
            name_missing(X, "X", state.get("feature_names_in_"))
            raise
        if return_cov:
            return result, by_target(model.covariance(X, include_noise))
        if not return_std:
            return result
        if self._warns_of_negative_variance and result[2]:
            message = "Predicted variances smaller than 0. Setting those variances to 0."
            warnings.warn(message, stacklevel=2)
        return result[0], result[1]

    def predict_quantiles(
        self, X: ArrayLike, quantiles: ArrayLike, *, include_noise: bool = True
    ) -> Any:
        """Return quantiles of the predictive distribution at the rows of X.

        That of the automatic model need not be normal, so take its intervals from here.

        Parameters
        ----------
        X : array-like of shape (m, d)
        quantiles : array-like of shape (q,)
            Probabilities between 0 and 1.
        include_noise : bool, default=True
            Whether they are those of a new observation, or of the underlying function.

        Returns
        -------
        ndarray of shape (m, q) or (m, q, targets)

        Examples
        --------
        >>> lower, upper = krigo.Kriging().fit(X, y).predict_quantiles(X[:5], [0.025, 0.975]).T
        """
        model, X = self._model_and_queries(X)
        return by_target(model.quantiles(X, as_levels(quantiles), include_noise))

    def weights(self, X: ArrayLike) -> Any:
        """Return the weight of each training row in each prediction.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m, n), or (m, n, targets) if each target has its own kernel
            The mean is c + weights @ (y - c), where c is the value that y was centred on. With a
            trend, each row sums to one.

        Examples
        --------
        >>> model = krigo.Kriging("Matern 5/2").fit(X, y)
        >>> np.allclose(model.weights(X[:3]) @ y, model.predict(X[:3]))
        True
        """
        model, X = self._model_and_queries(X)
        return by_target(model.weights(X))

    def certainty(self, X: ArrayLike) -> Any:
        """Return c = sqrt(k' K^-1 k / k(x, x)): near 1 at the data and 0 far from it.

        Unlike a standard deviation, it is not comparable between models.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m,), or (m, targets) if each target has its own kernel

        Examples
        --------
        >>> krigo.Kriging("Matern 5/2").fit(X, y).certainty([[0.5, 0.5], [1e4, 1e4]]).round(1)
        array([1., 0.])
        """
        model, X = self._model_and_queries(X)
        return by_target(model.certainty(X))

    def relative_uncertainty(self, X: ArrayLike) -> Any:
        """Return 1 - certainty^2, the share of the prior variance that the data leave.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of the shape of `certainty(X)`

        Examples
        --------
        >>> krigo.Kriging("Matern 5/2").fit(X, y).relative_uncertainty([[1e4, 1e4]])
        array([1.])
        """
        return 1 - self.certainty(X) ** 2

    def predict_gradient(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the derivatives of the mean by the inputs, and if asked those of the std.

        Parameters
        ----------
        X : array-like of shape (m, d)
        return_std : bool, default=False

        Returns
        -------
        of_mean : ndarray of shape (m, d) or (m, d, targets)
            By a time it is for each day, and by a category zero.
        of_std : ndarray of the same shape
            Only with `return_std`. The std is that of a new observation.

        Examples
        --------
        >>> krigo.Kriging().fit(X, y).predict_gradient([[0.2, 0.7]]).shape
        (1, 2)
        """
        model, X = self._with_queries(X, state := self.__dict__)
        slopes = model.gradient(X, NOISY if return_std else MEAN_ONLY)
        if (columns := self._inputs(state).columns) and columns.globe:
            slopes = [columns.globe.slopes(X, each) for each in slopes]
        return (by_target(slopes[0]), by_target(slopes[1])) if return_std else by_target(slopes[0])

    def loo(self, groups: ArrayLike | None = None) -> LeaveOut:
        """Predict each training row from the others, in closed form, at the fitted hyperparameters.

        Parameters
        ----------
        groups : array-like of shape (n,), optional
            Rows with the same label leave together, so fold numbers give k-fold.

        Returns
        -------
        LeaveOut

        Examples
        --------
        >>> five_fold = krigo.Kriging().fit(X, y).loo(groups=np.arange(60) % 5)
        >>> five_fold.mean.shape
        (60,)
        """
        model = self._predictive(self.__dict__)
        labels = None if groups is None else group_numbers(groups, model.rows, "training rows")
        if labels is not None and not labels.any():
            raise ValueError("groups must have at least two different labels.")
        return LeaveOut(*map(by_target, vars(model.leave_out(labels)).values()))

    def update(self, X: ArrayLike, y: ArrayLike, noise_variance: ArrayLike | None = None) -> Self:
        """Add rows, to an exact model in O(n^2) each, keeping the hyperparameters and the scaling.

        Rows that clearly contradict the automatic model of `Kriging` make it fit afresh.

        Parameters
        ----------
        X : array-like of shape (rows, d)
        y : array-like of shape (rows,) or (rows, targets)
        noise_variance : float or array-like of shape (rows,) or (rows, targets), optional
            The known noise of the new rows, in the units of y squared. By default none, or the
            drop-in's scalar `alpha`.

        Returns
        -------
        self

        Examples
        --------
        >>> model = krigo.Kriging().fit(X[:50], y[:50]).update(X[50:], y[50:])
        >>> model.loo().mean.shape
        (60,)
        """
        with draft_of(self) as draft:
            targets = draft._predictive(vars(draft), mean_only=True).targets
            own, given = vars(draft).get("_target_names"), target_names(y)
            if own and given and own != given and max(len(own), len(given)) > 1:
                raise ValueError(f"y has the columns {given}, but the model has {own}.")
            if (inputs := draft._inputs(vars(draft))).columns is not None:
                vars(draft)["_columns"] = inputs.columns.including(inputs.table(X))
            X, rules = draft._inputs(vars(draft)).convertible(X)
            rows, values = validated_rows(draft, X, y, reset=False, **rules)
            values = values.reshape(len(rows), -1)
            if values.shape[1] != targets:
                raise ValueError(f"y has {values.shape[1]} targets, but the model has {targets}.")
            known = None if noise_variance is None else known_noise(noise_variance, *values.shape)
            draft._add_rows(inputs.points(rows), values, known)
        return self

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Seed = 0,
        *,
        include_noise: bool = True,
    ) -> Any:
        """Return joint draws at the rows of X, however many.

        Parameters
        ----------
        X : array-like of shape (m, d)
        n_samples : int, default=1
        random_state : int, RandomState or None, default=0
        include_noise : bool, default=True
            Whether the draws are of new observations, or of the underlying function.

        Returns
        -------
        ndarray of shape (m, n_samples) or (m, targets, n_samples)

        Examples
        --------
        >>> krigo.Kriging().fit(X, y).sample_y(X[:5], 100, include_noise=False).shape
        (5, 100)
        """
        model, X = self._with_queries(X, state := self.__dict__)
        inputs, rng = self._inputs(state), check_random_state(random_state)
        return by_target(joint_draws(model, inputs, X, n_samples, include_noise, rng), axis=1)

    def sample_functions(self, n_samples: int = 1, random_state: Seed = 0) -> Functions:
        """Return functions from the posterior, which can be evaluated anywhere and again.

        Their time is linear in the rows that they are asked about.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int, RandomState or None, default=0

        Returns
        -------
        Functions
            `f(X)` has shape (m, n_samples) or (m, targets, n_samples), and no noise.

        Examples
        --------
        >>> f = krigo.Kriging().fit(X, y).sample_functions(50)
        >>> peaks = f(rng.random((10_000, 2))).max(axis=0)  # 50 draws of the highest value
        """
        state = self.__dict__
        return Functions(
            self._predictive(state), self._inputs(state), n_samples, generator(random_state)
        )

    def predictor(
        self, dtype: DTypeLike = np.float64, *, tolerance: float = 0.0, device: str = "cpu"
    ) -> Predictor:
        """Return an immutable, picklable, thread-safe callable with the least cost per call.

        Parameters
        ----------
        dtype : numpy.float64 or numpy.float32, default=numpy.float64
            float32 is about twice as fast, and raises ValueError if it would not be accurate.
        tolerance : float, default=0.0
            Above zero it may approximate, if that is quicker: the std stays within this share of
            itself, and the mean within this share of the std.
        device : {"cpu", "cuda", "cuda:1", ...}, default="cpu"
            Where arrays of the host are predicted. A GPU needs the cuda extra and an exact model.
            A CUDA array is always predicted where it lies.

        Returns
        -------
        Predictor

        Examples
        --------
        >>> predict = krigo.Kriging().fit(X, y).predictor()
        >>> predict(X).shape
        (60,)
        """
        state = self.__dict__
        return Predictor(self._predictive(state), dtype, self._inputs(state), tolerance, device)
