"""The methods that the three Gaussian process estimators share."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils import check_array, check_random_state, gen_batches

from krigo._covariance import prior_variance
from krigo._memory import require_memory
from krigo._predictor import Predictor
from krigo._process import CERTAINTY, LATENT, MEAN_ONLY, NOISY, Process
from krigo._results import LeaveOut
from krigo._runtime import map_tasks
from krigo._sampling import draw, join_samples
from krigo._typing import Floats, Rows, Seed
from krigo._validation import require_finite, validated_queries, validated_rows


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """Restore the estimator's attributes if the block fails or is interrupted."""
    before = vars(estimator).copy()
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


def by_target(parts: Sequence[Floats]) -> Any:
    """Join results whose last axis is the targets, and drop that axis if there is one target."""
    joined = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
    return joined[..., 0][()] if joined.shape[-1] == 1 else joined


def known_noise(noise_variance: ArrayLike, rows: int, targets: int) -> Floats:
    """Check a number, a vector or a matrix of variances, and return it as (rows, targets)."""
    noise = check_array(
        np.atleast_1d(noise_variance),
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="noise_variance",
    )
    if noise.shape not in ((1,), (rows,), (rows, 1), (rows, targets)):
        raise ValueError(
            f"noise_variance must be one number or one for each of the {rows} rows, "
            f"got shape {noise.shape}."
        )
    return np.broadcast_to(noise.reshape(len(noise), -1), (rows, targets))


class GaussianProcessMethods:
    """Written against the estimator's processes: one for all targets, or one for each.

    With several targets, results gain a last axis.
    """

    _warns_of_negative_variance: ClassVar[bool] = False

    def _processes(self, mean_only: bool = False) -> Sequence[Process]:
        """Raises NotFittedError before `fit`."""
        raise NotImplementedError

    def _adopt(self, processes: Sequence[Any]) -> None:
        """Make these the fitted state."""
        raise NotImplementedError

    def _noise_of_new_rows(self, known: Floats | None) -> ArrayLike:
        """What `update` adds to the diagonal, given the standardised noise that it was told of."""
        raise NotImplementedError

    def _input_rules(self) -> dict[str, Any]:
        """Arguments of `validate_data` for X."""
        return {}

    def _queries(self, X: ArrayLike) -> Rows:
        return validated_queries(self, X, self._input_rules)

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        include_noise: bool = True,
    ) -> Any:
        """Return the mean at the rows of X, and if asked its standard deviation or covariance.

        The spread is that of a new observation. With `include_noise=False` it leaves the white
        noise out, and is that of the underlying function.
        """
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        processes, X = self._processes(not (return_std or return_cov)), self._queries(X)
        spread = (NOISY if include_noise else LATENT) if return_std else MEAN_ONLY
        if len(processes) == 1:
            result = processes[0].predict(X, spread)
        else:
            parts = [process.predict(X, spread) for process in processes]
            result = (
                [*map(np.column_stack, zip(*parts, strict=True))]
                if spread
                else np.column_stack(parts)
            )
        if return_cov:
            return result, by_target([_covariances(p, X, include_noise) for p in processes])
        if not return_std:
            return result
        if self._warns_of_negative_variance and result[2]:
            message = "Predicted variances smaller than 0. Setting those variances to 0."
            warnings.warn(message, stacklevel=2)
        return result[0], result[1]

    def weights(self, X: ArrayLike) -> Any:
        """Return the weight of each training row (columns) in each prediction (rows).

        The mean is c + weights @ (y - c), where c is the value that y was centred on.
        """
        processes, X = self._processes(), self._queries(X)
        return by_target([process.weights(X)[..., None] for process in processes])

    def certainty(self, X: ArrayLike) -> Any:
        """Return c = sqrt(k' K^-1 k / k(x, x)): near 1 at the data and 0 far from it.

        Unlike a standard deviation, it is not comparable between models.
        """
        processes, X = self._processes(), self._queries(X)
        return by_target([p.predict(X, CERTAINTY)[1].reshape(len(X), -1)[:, :1] for p in processes])

    def relative_uncertainty(self, X: ArrayLike) -> Any:
        """Return 1 - certainty^2, the share of the prior variance that the data leave."""
        return 1 - self.certainty(X) ** 2

    def predict_gradient(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the derivatives of the mean by the inputs, (m, d), and if asked of the std."""
        processes, X = self._processes(), self._queries(X)
        parts = [process.gradient(X, bool(return_std)) for process in processes]
        slopes = tuple(by_target(each) for each in zip(*parts, strict=True))
        return slopes if return_std else slopes[0]

    def loo(self, groups: ArrayLike | None = None) -> LeaveOut:
        """Predict each training row from the others, in closed form, at the fitted hyperparameters.

        Rows with the same label in `groups` leave together, so fold numbers give k-fold.
        """
        processes = self._processes()
        rows, labels = len(processes[0].data.X), None
        if groups is not None:
            if np.shape(groups) not in ((rows,), (rows, 1)):
                raise ValueError(
                    f"groups must have one label for each of the {rows} training rows."
                )
            distinct, labels = np.unique(np.ravel(groups), return_inverse=True)
            if len(distinct) < 2:
                raise ValueError("groups must have at least two different labels.")
        parts = []
        for process in processes:
            errors, variances = process.leave_out(labels)
            if np.isnan(variances).all():
                raise ValueError("Too few rows remain to estimate the trend once any are left out.")
            parts.append(LeaveOut.of(process.data.y, errors, variances, process.units))
        return LeaveOut(*(by_target([getattr(p, f.name) for p in parts]) for f in fields(LeaveOut)))

    def update(self, X: ArrayLike, y: ArrayLike, noise_variance: ArrayLike | None = None) -> Self:
        """Add rows in O(n^2) each, keeping the hyperparameters and the scaling.

        `noise_variance` is the known noise of the new rows, in the units of y squared.
        """
        processes = self._processes()
        rows, values = validated_rows(self, X, y, reset=False, **self._input_rules())
        values = values.reshape(len(rows), -1)
        targets = sum(process.targets for process in processes)
        if values.shape[1] != targets:
            raise ValueError(f"y has {values.shape[1]} targets, but the model has {targets}.")
        scales = np.hstack([process.units.y_scale for process in processes])
        known = None
        if noise_variance is not None:
            known = known_noise(noise_variance, *values.shape) / scales / scales
        noise = np.broadcast_to(self._noise_of_new_rows(known), values.shape)
        updated = []
        for process, own, own_noise in zip(
            processes,
            np.hsplit(values, len(processes)),
            np.hsplit(noise, len(processes)),
            strict=True,
        ):
            if not np.allclose(own_noise, own_noise[:, :1], atol=0):
                raise ValueError("Targets that share a kernel must share their standardised noise.")
            units = process.units
            added = units.inputs(rows), (own - units.y_mean) / units.y_scale, own_noise[:, 0]
            require_finite(added[1] ** 2)
            if units.x_scale is not None and np.any(
                (rows != units.x_mean) & np.isinf(units.x_scale)
            ):
                raise ValueError(
                    "An input that was constant varies in the new rows. Fit again on all rows."
                )
            updated.append(process.updated(process.data.extended(*added)))
        with all_or_nothing(self):
            self._adopt(updated)
        return self

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: Seed = 0) -> Floats:
        """Return joint draws of new observations, (m, n_samples) or (m, targets, n_samples)."""
        processes, X = self._processes(), self._queries(X)
        rng, parts = check_random_state(random_state), []
        for process in processes:
            mean = process.predict(X, MEAN_ONLY).reshape(len(X), -1, 1)
            prior = prior_variance(process.kernel, process.units.inputs(X))
            draws = draw(process.covariance(X, True), prior, mean.shape[1], n_samples, rng)
            parts.append(mean + np.reshape(process.units.y_scale, (-1, 1)) * draws)
        return join_samples(parts)

    def predictor(self, dtype: DTypeLike = np.float64) -> Predictor:
        """Return an immutable, picklable, thread-safe callable with the least cost per call.

        `numpy.float32` is about twice as fast, and is refused if it would not be accurate.
        """
        return Predictor(self._processes(), dtype, getattr(self, "feature_names_in_", None))


def _covariances(process: Process, X: Rows, noisy: bool) -> Floats:
    """The joint covariance in physical units, (m, m, targets)."""
    variances = np.square(np.ravel(process.units.y_scale))
    if len(variances) == 1:
        return process.covariance(X, noisy, variances[0])[..., None]
    require_memory(len(X) ** 2 * len(variances), "This covariance", "Ask for fewer rows at a time.")
    shared, result = process.covariance(X, noisy), np.empty((len(X), len(X), len(variances)))
    blocks = [*gen_batches(len(X), max(1, 2**19 // result[0].size))]
    map_tasks(lambda rows: np.multiply(shared[rows, :, None], variances, out=result[rows]), blocks)
    return result
