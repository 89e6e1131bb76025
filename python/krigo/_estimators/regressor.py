"""The drop-in replacement for scikit-learn's regressor."""

from contextlib import nullcontext
from copy import deepcopy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import _fit_context, clone
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor as _Stock
from sklearn.preprocessing._data import _handle_zeros_in_scale
from sklearn.utils import assert_all_finite, check_random_state

from krigo import _core
from krigo._base.blas import serial_blas
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Rows, Seed
from krigo._base.validation import as_numbers, validated_rows
from krigo._estimators.drafts import State, draft_of, writers_state
from krigo._estimators.methods import GaussianProcessMethods, by_target
from krigo._estimators.watched import Untouched, Watched
from krigo._model.data import Data, Model
from krigo._model.noise import Noise
from krigo._model.units import InputMap, ResponseMap
from krigo._process.draws import draw
from krigo._process.exact import EXACT, ExactProcess
from krigo._process.likelihood import Loss, likelihood
from krigo.kernels import RBF, ConstantKernel, Kernel
from krigo.kernels._copies import copy_kernel
from krigo.kernels._resolved import resolve
from krigo.kernels._translate import require_isotropic

# Below this the optimiser's Python outweighs an evaluation; above, one evaluation fills the cores.
_ROWS_FOR_PARALLEL_RESTARTS = range(120, 700)
_NO_ROWS, _AS_GIVEN = np.empty(0), InputMap()


class GaussianProcessRegressor(GaussianProcessMethods, _Stock):
    """scikit-learn's `GaussianProcessRegressor` on the native core.

    The parameters, the fitted attributes and the answers are scikit-learn's. Programs may edit or
    assign `kernel_`, `X_train_`, `alpha_` and `L_`: once one is touched, predictions reread them.
    Before `fit`, `predict` and `sample_y` describe the prior.

    Parameters
    ----------
    kernel : Kernel, optional
        By default scikit-learn's: a constant times an RBF.
    alpha : float or ndarray of shape (n,), default=1e-10
        A variance that is added to the kernel's diagonal at the training rows.
    optimizer : "fmin_l_bfgs_b", callable or None, default="fmin_l_bfgs_b"
        `optimizer(objective, theta, bounds)` returns the best theta and its value. None keeps the
        kernel's hyperparameters.
    n_restarts_optimizer : int, default=0
        Further starts, drawn log-uniformly within the bounds.
    normalize_y : bool, default=False
        Whether each target is scaled to zero mean and unit variance.
    copy_X_train : bool, default=True
    n_targets : int, optional
        The number of targets that the prior has, before `fit`.
    random_state : int, RandomState or None, default=None
        Seeds the restarts.
    n_jobs : int, optional
        joblib's workers for the restarts. They help a kernel or an optimiser that runs in Python;
        otherwise the core's own threads do as well.

    Attributes
    ----------
    kernel_ : Kernel
        At its fitted hyperparameters.
    X_train_, y_train_ : ndarray of shape (n, d), and (n,) or (n, targets)
    L_ : ndarray of shape (n, n)
        The lower Cholesky factor of the training rows' covariance K.
    alpha_ : ndarray of shape (n,) or (n, targets)
        K^-1 `y_train_`.
    log_marginal_likelihood_value_ : float

    Examples
    --------
    >>> from krigo.kernels import RBF, WhiteKernel
    >>> model = krigo.GaussianProcessRegressor(1.0 * RBF() + WhiteKernel()).fit(X, y)
    >>> mean, std = model.predict([[0.2, 0.7]], return_std=True)
    """

    _warns_of_negative_variance = True
    alpha: Any
    _factor: Any = None
    _added_noise: Floats = _NO_ROWS  # of the rows that `update` has appended
    kernel_, X_train_, y_train_, alpha_ = Watched(), Watched(), Watched(), Watched()
    _y_train_mean, _y_train_std = Watched(), Watched()
    L_ = Watched(on_first_use=lambda model: model._factor.dense())

    @_fit_context(prefer_skip_nested_validation=True)  # type: ignore[untyped-decorator]
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like of shape (n, d)
            Or any n objects that the kernel takes.
        y : array-like of shape (n,) or (n, targets)
            Several targets share one kernel.

        Returns
        -------
        self

        Examples
        --------
        >>> krigo.GaussianProcessRegressor(alpha=0.01).fit(X, y).X_train_.shape
        (60, 2)
        """
        with draft_of(self) as draft:
            draft._fit(X, y)
        return self

    def _fit(self, X: ArrayLike, y: ArrayLike) -> None:
        state = self.__dict__
        state.pop("_untouched", None)  # it stays with the earlier model
        self.kernel_ = ConstantKernel() * RBF() if self.kernel is None else clone(self.kernel)
        self._rng = check_random_state(self.random_state)
        X, rules = self._inputs(state).convertible(X)
        rows, response = validated_rows(self, X, y, **rules)
        self._store_training_data(self._learn_inputs(rows), response)
        optimum = self._optimize(self._model(state)) if self.optimizer is not None else None
        try:
            process = EXACT.condition(self._model(state))
        except _core.NotPositiveDefinite as error:
            raise np.linalg.LinAlgError(
                f"The kernel, {self.kernel_}, is not returning a positive definite matrix. Try "
                "gradually increasing the 'alpha' parameter of your GaussianProcessRegressor "
                "estimator."
            ) from error
        self._adopt(process)
        if optimum is not None:
            self.log_marginal_likelihood_value_ = optimum
        elif self._overrides("log_marginal_likelihood"):
            theta = self.kernel_.theta
            value = self.log_marginal_likelihood(theta, clone_kernel=False)
            self.log_marginal_likelihood_value_ = value
        if self.copy_X_train:
            self._watch()

    def _watch(self) -> None:
        """Call when nothing else holds a reference to a fitted attribute."""
        self._untouched = Untouched(self._predictive(self.__dict__))

    def _learn_inputs(self, X: Rows) -> Rows:
        """Return the training inputs as the kernel sees them."""
        return X

    def _store_training_data(self, X: Rows, y: Floats) -> None:
        targets = y.shape[1] if y.ndim > 1 else 1
        if self.n_targets is not None and targets != self.n_targets:
            raise ValueError(
                "The number of targets seen in `y` is different from the parameter `n_targets`. "
                f"Got {targets} != {self.n_targets}."
            )
        self._check_alpha(len(y))
        if self.normalize_y:
            self._y_train_mean = np.mean(y, axis=0)
            self._y_train_std = _handle_zeros_in_scale(np.std(y, axis=0), copy=False)
            y = ResponseMap(self._y_train_mean, self._y_train_std)(y)
        else:
            self._y_train_mean, self._y_train_std = np.zeros(targets), np.ones(targets)
        self.X_train_ = np.copy(X) if self.copy_X_train else X
        self.y_train_ = np.copy(y) if self.copy_X_train else y
        self._added_noise = _NO_ROWS

    def _check_alpha(self, rows: int) -> None:
        if type(self.alpha) is float:
            return
        as_numbers(self.alpha, "alpha")
        if np.size(self.alpha) != 1 and np.shape(self.alpha) != (rows,):
            raise ValueError(
                "alpha must be a scalar or an array with same number of entries as y. "
                f"({np.size(self.alpha)} != {rows})"
            )
        assert_all_finite(np.ravel(self.alpha), input_name="alpha")

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__module__", None) not in (
            __name__,
            _Stock.__module__,
        )

    def _overridden_loss(self, theta: Floats, eval_gradient: bool = True) -> Any:
        if not eval_gradient:
            return -self.log_marginal_likelihood(theta, clone_kernel=True)
        value, slope = self.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=True)
        return -value, -slope

    def _optimize(self, model: Model) -> Any:
        """Move `kernel_` to the best optimum and return its likelihood, if anything is free."""
        theta = self.kernel_.theta
        if len(theta) == 0:
            return None
        require_isotropic(self.kernel_, only_if_free=True)
        bounds = self.kernel_.bounds
        if self.n_restarts_optimizer > 0 and not np.isfinite(bounds).all():
            raise ValueError(
                "Multiple optimizer restarts (n_restarts_optimizer>0) requires that all bounds "
                "are finite."
            )
        starts = [theta, *(self._rng.uniform(*bounds.T) for _ in range(self.n_restarts_optimizer))]

        overridden = self._overrides("log_marginal_likelihood")
        loss = self._overridden_loss if overridden else Loss(model.kernel, model.data)

        def run(start: Floats) -> Any:
            return self._constrained_optimization(loss, start, bounds)

        is_stock = self.optimizer == "fmin_l_bfgs_b" and model.kernel.serves_any_theta
        with serial_blas() if is_stock and not overridden else nullcontext():
            shares = model.kernel.native and self._restarts_are_independent()
            jobs = self.n_jobs if len(starts) > 1 else 1
            optima = map_tasks(run, starts, n_jobs=jobs, side_by_side=shares)
        losses = [optimum[1] for optimum in optima]
        best = optima[np.argmin(losses)][0]
        self.kernel_.theta = best
        if np.isclose(bounds, np.reshape(best, (-1, 1)), atol=1e-7).any():
            self.kernel_._check_bounds_params()
        return -np.min(losses)

    def _restarts_are_independent(self) -> bool:
        return (
            self.optimizer == "fmin_l_bfgs_b"
            and len(self.X_train_) in _ROWS_FOR_PARALLEL_RESTARTS
            and not self._overrides("_constrained_optimization")
            and not self._overrides("log_marginal_likelihood")
        )

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """Return the log marginal likelihood at `theta`, and if asked its gradient.

        Parameters
        ----------
        theta : array-like of shape (p,), optional
            The logarithms of the kernel's free hyperparameters. By default the fitted ones.
        eval_gradient : bool, default=False
            Needs a `theta`.
        clone_kernel : bool, default=True
            With False, `kernel_` is left at `theta`.

        Returns
        -------
        value : float
        gradient : ndarray of shape (p,)
            Only with `eval_gradient`.

        Examples
        --------
        >>> model = krigo.GaussianProcessRegressor(krigo.kernels.RBF(), alpha=0.01).fit(X, y)
        >>> value, gradient = model.log_marginal_likelihood([0.0], eval_gradient=True)
        """
        if theta is None:
            return super().log_marginal_likelihood(theta, eval_gradient)
        if not clone_kernel:
            self.kernel_.theta = theta
        state = writers_state(self)
        kernel, data, _, _ = self._model(state)
        self._check_alpha(len(data.X) - len(state.get("_added_noise", _NO_ROWS)))
        at = np.asarray(theta) if clone_kernel else None
        value, gradient, _ = likelihood(kernel, data).evaluate(at, int(eval_gradient))
        return (np.float64(value), gradient) if eval_gradient else np.float64(value)

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = True,
    ) -> Any:
        if "X_train_" in self.__dict__:
            shared = GaussianProcessMethods.predict
            return shared(self, X, return_std, return_cov, include_noise=include_noise)
        kernel = self.kernel
        prior = _Stock(
            kernel if include_noise or kernel is None else _Latent(kernel), n_targets=self.n_targets
        )
        return prior.predict(self._prior_inputs(X), return_std, return_cov)

    def _prior_inputs(self, X: ArrayLike) -> Any:
        return self._inputs(self.__dict__).convertible(X)[0]

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: Seed = 0,
        *,
        include_noise: bool = True,
    ) -> Any:
        if "X_train_" in self.__dict__ and not self._overrides("predict"):
            return super().sample_y(X, n_samples, random_state, include_noise=include_noise)
        options = {} if include_noise else {"include_noise": False}  # an override may lack it
        mean, covariance = self.predict(X, return_cov=True, **options)
        rng, parts = check_random_state(random_state), []
        for own in np.moveaxis(np.atleast_3d(covariance), 2, 0):
            largest = np.full(len(own), own.diagonal().max())
            parts.append(draw(own.astype(np.float64), largest, 1, n_samples, rng))
        return by_target(np.reshape(mean, (len(covariance), -1, 1)) + np.hstack(parts), axis=1)

    def to_sklearn(self) -> Any:
        """Return an independent, fitted copy as scikit-learn's own class.

        Returns
        -------
        sklearn.gaussian_process.GaussianProcessRegressor
            For tools that match the exact type.

        Examples
        --------
        >>> model = krigo.GaussianProcessRegressor(alpha=0.01).fit(X, y)
        >>> np.allclose(model.to_sklearn().predict(X), model.predict(X))
        True
        """
        state, plain = self.__dict__, _Stock()
        process = self._predictive(state)
        names = [*plain.get_params(deep=False), "_y_train_mean", "_y_train_std", "_rng"]
        for name, value in state.copy().items():
            if name in names or name.endswith("_"):
                setattr(
                    plain, name, (copy_kernel if isinstance(value, Kernel) else deepcopy)(value)
                )
        if "L_" not in state:
            plain.L_ = state["_factor"].dense()
        noise = process.model.data.noise.known
        if len(state.get("_added_noise", ())) > 0 and (
            np.size(self.alpha) > 1 or np.ptp(noise) > 0
        ):
            plain.alpha = noise
        return plain

    def _takes_numbers(self) -> bool:
        return self.kernel is None or bool(self.kernel.requires_vector_input)

    def _input_map(self, state: State) -> InputMap:
        return _AS_GIVEN

    def _model(self, state: State) -> Model:
        """Assigned attributes need not agree with each other, as long as they can predict."""
        if "X_train_" not in state:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        X, added = np.asarray(state["X_train_"]), state.get("_added_noise", _NO_ROWS)
        noise, first = np.empty(len(X)), len(X) - len(added)
        if first >= 0 and (type(self.alpha) is float or np.size(self.alpha) in (1, first)):
            noise[:first], noise[first:] = self.alpha, added
        else:
            noise[:] = np.nan
        return Model(
            resolve(state["kernel_"], X),
            Data(X, state.get("y_train_", _NO_ROWS), Noise(noise)),
            self._input_map(state),
            ResponseMap(state.get("_y_train_mean", 0.0), state.get("_y_train_std", 1.0)),
        )

    def _predictive(self, state: State, mean_only: bool = False) -> ExactProcess:
        if "_untouched" in state and (process := state["_untouched"].process) is not None:
            return process  # type: ignore[no-any-return]
        model, factor = self._model(state), state.get("_factor")
        dense = None if mean_only else state.get("L_")
        if dense is not None and (factor is None or not factor.equals(dense)):
            factor = state["_factor"] = _core.Factor(dense)
        return ExactProcess(model, EXACT, _core.ExactSolution(state["alpha_"], factor))

    def _adopt(self, process: ExactProcess) -> None:
        state, data = self.__dict__, process.model.data
        kept = len(state["X_train_"]) - len(state.get("_added_noise", _NO_ROWS))
        self._added_noise = data.noise.known[kept:].copy()
        self.X_train_, self.y_train_ = data.X, data.y
        self._factor = process.solution.factor
        self.alpha_ = process.solution.alpha.reshape(data.y.shape)
        self.log_marginal_likelihood_value_ = np.float64(process.solution.log_likelihood)
        state.pop("L_", None)

    def _add_rows(self, X: Rows, y: Floats, known: Floats | None) -> None:
        if known is None and np.size(self.alpha) != 1:
            raise ValueError("alpha differs from row to row, so update needs a noise_variance.")
        process = self._predictive(self.__dict__)
        model = process.model.extended(X, y, np.zeros(y.shape) if known is None else known)
        if known is None:
            model.data.noise.known[process.rows :] = self.alpha
        self._adopt(EXACT.condition(model, process.solution.factor))


class _Latent:
    """A kernel without its white noise, as far as a prediction from the prior needs one."""

    def __init__(self, kernel: Kernel) -> None:
        self.requires_vector_input = kernel.requires_vector_input
        self.diag = lambda X: resolve(kernel, X).variance(X, noisy=False)
        self._kernel = kernel

    def __call__(self, X: Rows) -> Any:
        return self._kernel(X, X)
