"""The drop-in replacement for scikit-learn's regressor."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import _fit_context, clone
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor as _Stock
from sklearn.preprocessing._data import _handle_zeros_in_scale
from sklearn.utils import assert_all_finite, check_random_state

from krigo import _core
from krigo._covariance import native_description, prior_variance
from krigo._data import Data, Units
from krigo._estimator import GaussianProcessMethods, all_or_nothing
from krigo._exact import ExactProcess
from krigo._likelihood import Loss, likelihood
from krigo._runtime import map_tasks
from krigo._sampling import draw, join_samples
from krigo._typing import Floats, Rows, Seed
from krigo._validation import validated_rows
from krigo._watched import Untouched, Watched
from krigo.kernels import RBF, ConstantKernel, Kernel

# Below this the optimiser's Python outweighs an evaluation; above, one evaluation fills the cores.
_ROWS_FOR_PARALLEL_RESTARTS = range(120, 700)


class GaussianProcessRegressor(GaussianProcessMethods, _Stock):
    """scikit-learn's `GaussianProcessRegressor` on the native core.

    The parameters, the fitted attributes and the answers are scikit-learn's. Programs may edit or
    assign `kernel_`, `X_train_`, `alpha_` and `L_`: once one is touched, predictions reread them.
    """

    _warns_of_negative_variance = True
    alpha: Any
    _factor: Any = None
    _added_noise: Floats = np.empty(0)  # of the rows that `update` has appended
    kernel_, X_train_, y_train_, alpha_ = Watched(), Watched(), Watched(), Watched()
    _y_train_mean, _y_train_std = Watched(), Watched()
    L_ = Watched(on_first_use=lambda model: model._factor.dense())

    @_fit_context(prefer_skip_nested_validation=True)  # type: ignore[untyped-decorator]
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model. If that fails, the estimator stays as it was."""
        with all_or_nothing(self):
            self.kernel_ = ConstantKernel() * RBF() if self.kernel is None else clone(self.kernel)
            self._rng = check_random_state(self.random_state)
            rows, response = validated_rows(self, X, y, **self._input_rules())
            self._store_training_data(self._learn_inputs(rows), response)
            optimum = self._optimize() if self.optimizer is not None else None
            try:
                self._adopt([ExactProcess.fit(self.kernel_, self._data(), self._units())])
            except _core.NotPositiveDefinite as error:
                raise np.linalg.LinAlgError(
                    f"The kernel, {self.kernel_}, is not returning a positive definite matrix. Try "
                    "gradually increasing the 'alpha' parameter of your GaussianProcessRegressor "
                    "estimator."
                ) from error
            if optimum is not None:
                self.log_marginal_likelihood_value_ = optimum
            elif self._overrides("log_marginal_likelihood"):
                theta = self.kernel_.theta
                value = self.log_marginal_likelihood(theta, clone_kernel=False)
                self.log_marginal_likelihood_value_ = value
            if self.copy_X_train:
                self._watch()
        return self

    def _watch(self) -> None:
        """Call when nothing else holds a reference to a fitted attribute."""
        self._untouched = Untouched(self._processes()[0])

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
            y = (y - self._y_train_mean) / self._y_train_std
        else:
            self._y_train_mean, self._y_train_std = np.zeros(targets), np.ones(targets)
        self.X_train_ = np.copy(X) if self.copy_X_train else X
        self.y_train_ = np.copy(y) if self.copy_X_train else y
        self._added_noise = np.empty(0)

    def _check_alpha(self, rows: int) -> None:
        if type(self.alpha) is float:
            return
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
            return -self.log_marginal_likelihood(theta, clone_kernel=False)
        value, slope = self.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=False)
        return -value, -slope

    def _optimize(self) -> Any:
        """Move `kernel_` to the best optimum and return its likelihood, if anything is free."""
        theta = self.kernel_.theta
        if len(theta) == 0:
            return None
        bounds = self.kernel_.bounds
        if self.n_restarts_optimizer > 0 and not np.isfinite(bounds).all():
            raise ValueError(
                "Multiple optimizer restarts (n_restarts_optimizer>0) requires that all bounds "
                "are finite."
            )
        restart = partial(self._rng.uniform, bounds[:, 0], bounds[:, 1])

        overridden = self._overrides("log_marginal_likelihood")
        loss = self._overridden_loss if overridden else Loss(self.kernel_, self._data())

        def run(start: Floats) -> Any:
            return self._constrained_optimization(loss, start, bounds)

        if self._restarts_are_independent():
            optima = map_tasks(run, [theta, *(restart() for _ in range(self.n_restarts_optimizer))])
        else:  # a custom optimiser may draw from the same generator between the starts
            optima = [run(theta), *(run(restart()) for _ in range(self.n_restarts_optimizer))]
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
            and native_description(self.kernel_, self.X_train_) is not None
        )

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        """Return the log marginal likelihood at `theta`, and if asked its gradient.

        With `clone_kernel=False`, `kernel_` is left at `theta`.
        """
        if theta is None:
            return super().log_marginal_likelihood(theta, eval_gradient)
        self._check_alpha(len(self.X_train_) - len(self._added_noise))
        if not clone_kernel:
            self.kernel_.theta = theta
        function = likelihood(self.kernel_, self._data())
        at = np.asarray(theta) if clone_kernel else None
        value, gradient, _ = function.evaluate(at, int(eval_gradient))
        return (np.float64(value), gradient) if eval_gradient else np.float64(value)

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = True,
    ) -> Any:
        """Return the mean at the rows of X, and if asked its standard deviation or covariance.

        `include_noise=False` leaves the white noise out. Before `fit`, this is the prior.
        """
        if self._has_data():
            shared = GaussianProcessMethods.predict
            return shared(self, X, return_std, return_cov, include_noise=include_noise)
        kernel = self.kernel
        prior = _Stock(
            kernel if include_noise or kernel is None else _Latent(kernel), n_targets=self.n_targets
        )
        return prior.predict(self._prior_inputs(X), return_std, return_cov)

    def _prior_inputs(self, X: ArrayLike) -> ArrayLike:
        return X

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: Seed = 0) -> Floats:
        """Return joint draws, (m, n_samples) or (m, targets, n_samples), even before `fit`."""
        if self._has_data() and not self._overrides("predict"):
            return GaussianProcessMethods.sample_y(self, X, n_samples, random_state)
        mean, covariance = self.predict(X, return_cov=True)
        rng, parts = check_random_state(random_state), []
        for own in np.moveaxis(np.atleast_3d(covariance), 2, 0):
            largest = np.full(len(own), own.diagonal().max())
            parts.append(draw(own.astype(np.float64), largest, 1, n_samples, rng))
        return join_samples([np.reshape(mean, (len(covariance), -1, 1)) + np.hstack(parts)])

    def to_sklearn(self) -> Any:
        """Return an independent, fitted copy as scikit-learn's own class."""
        data = self._processes()[0].data
        plain = _Stock()
        names = [*plain.get_params(deep=False), "_y_train_mean", "_y_train_std", "_rng"]
        state = {k: v for k, v in vars(self).items() if k in names or k.endswith("_")}
        vars(plain).update(deepcopy(state))
        if "L_" not in state:
            plain.L_ = self._factor.dense()
        if len(self._added_noise) > 0 and (np.size(self.alpha) > 1 or np.ptp(data.noise) > 0):
            plain.alpha = data.noise
        return plain

    def _input_rules(self) -> dict[str, Any]:
        vectors = self.kernel is None or self.kernel.requires_vector_input
        return {} if vectors else {"dtype": None, "ensure_2d": False}

    def _has_data(self) -> bool:
        return "X_train_" in self.__dict__

    def _units(self) -> Units:
        return Units(None, None, self._y_train_mean, self._y_train_std)

    def _data(self) -> Data:
        """Assigned attributes need not agree with each other, as long as they can predict."""
        X, added = np.asarray(self.X_train_), self._added_noise
        noise, first = np.full(len(X), np.nan), len(X) - len(added)
        if first >= 0 and (type(self.alpha) is float or np.size(self.alpha) in (1, first)):
            noise[:first], noise[first:] = self.alpha, added
        return Data(X, self.__dict__.get("y_train_", np.empty(0)), noise)

    def _processes(self, mean_only: bool = False) -> Sequence[ExactProcess]:
        state = self.__dict__
        if "_untouched" in state and (process := state["_untouched"].process) is not None:
            return [process]
        if not self._has_data():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        dense = None if mean_only else state.get("L_")
        if dense is not None and (self._factor is None or not self._factor.equals(dense)):
            self._factor = _core.Factor(dense)
        parts = self.kernel_, self._data(), self._units()
        return [ExactProcess(*parts, factor=self._factor, alpha=self.alpha_)]

    def _adopt(self, processes: Sequence[ExactProcess]) -> None:
        (process,) = processes
        assert process.factor is not None
        kept = len(self.X_train_) - len(self._added_noise)
        self._added_noise = process.data.noise[kept:].copy()
        self.X_train_, self.y_train_ = process.data.X, process.data.y
        self._factor = process.factor
        self.alpha_ = process.alpha.reshape(self.y_train_.shape)
        self.log_marginal_likelihood_value_ = np.float64(process.log_likelihood)
        self.__dict__.pop("L_", None)

    def _noise_of_new_rows(self, known: Floats | None) -> ArrayLike:
        if known is not None:
            return known
        if np.size(self.alpha) != 1:
            raise ValueError("alpha differs from row to row, so update needs a noise_variance.")
        return np.ravel(self.alpha)


class _Latent:
    """A kernel without its white noise, as far as a prediction from the prior needs one."""

    def __init__(self, kernel: Kernel) -> None:
        self.requires_vector_input = kernel.requires_vector_input
        self.diag = partial(prior_variance, kernel, noisy=False)
        self._kernel = kernel

    def __call__(self, X: Rows) -> Any:
        return self._kernel(X, X)
