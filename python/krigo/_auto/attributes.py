"""One target's fitted model in physical units."""

import numpy as np

from krigo._auto.choice import Choice
from krigo._base.columns import Columns
from krigo._base.typing import Floats
from krigo._model.data import Data
from krigo._process.exact import EXACT
from krigo._process.mixture import Mixture, as_mixture
from krigo._process.process import Process
from krigo._process.protocol import MEAN_ONLY

type Fitted = Process | Mixture
_NO_INFLUENCE = 0.01  # of the response's standard deviation


def leading(fitted: Fitted) -> Process:
    return fitted if isinstance(fitted, Process) else fitted.components[0].process


def method_name(choice: Choice, fitted: Fitted) -> str:
    if leading(fitted).method != EXACT:
        return "neighbors"
    return "exact" if choice.is_exact else "hybrid"


def length_scales(fitted: Fitted) -> Floats:
    """Each input's shortest length scale: infinite if it has none, NaN for a Python kernel."""
    kernel, data, inputs, _ = leading(fitted).model
    scales = kernel.shortest_scales(data.X.shape[1])
    return scales if inputs.scale is None else scales * inputs.scale


def given_noise(fitted: Fitted) -> Floats:
    """Each training row's variance, as the user gave it."""
    mixture = as_mixture(fitted)
    return mixture.response.physical_steps(np.sqrt(mixture.data.noise.known)) ** 2


def some_rows(mixture: Mixture) -> Data:
    """Up to 1,000 of those that the leading member has."""
    rows = mixture.components[0].rows
    return mixture.data.take(rows[:: len(rows) // 1001 + 1])


def noise_stds(fitted: Fitted) -> Floats:
    """The learned noise at `some_rows`, in the units of y."""
    mixture = as_mixture(fitted)
    data = some_rows(mixture)
    variance = np.zeros(len(data.y))
    for each in mixture.components:
        learned = data.noise.learned(each.process.model.kernel, data.X)
        variance += each.weight * np.maximum(learned, 0) / each.transform.slope(data.y) ** 2
    return mixture.response.physical_steps(np.sqrt(variance))


def noise_std(fitted: Fitted) -> float:
    """The root of the learned noise's mean variance."""
    stds = noise_stds(fitted)
    largest = float(stds.max())
    return largest and largest * float(np.sqrt(np.mean((stds / largest) ** 2)))


def influence(fitted: Fitted, columns: Columns) -> Floats:
    """How much the mean moves when each input is shuffled, in standard deviations of y."""
    mixture, predict = as_mixture(fitted), fitted.predicting()
    data, rng = mixture.data.take(mixture.components[0].rows), np.random.default_rng(0)
    rows, others = mixture.inputs.physical(data.X[rng.integers(len(data.X), size=(2, 400))])
    mean, changes = predict(rows, MEAN_ONLY, None, None), []
    for j in range(rows.shape[1] - bool(columns.globe)):
        shuffled = np.isin(
            range(rows.shape[1]), [j, rows.shape[1] - 1][: 1 + (j == columns.twinned)]
        )
        change = predict(np.where(shuffled, others, rows), MEAN_ONLY, None, None) - mean
        changes.append(np.mean((change / mixture.response.scale) ** 2) / 2)
    return np.asarray(np.sqrt(changes) / (np.std(data.y) or 1.0))


def least_influence(fitted: Fitted) -> float:
    """Noise alone gives an input an influence of about its std over the root of the rows."""
    mixture = as_mixture(fitted)
    y = mixture.data.y[mixture.components[0].rows]
    noise = noise_std(fitted) / mixture.response.scale / (np.std(y) or 1.0)
    return max(_NO_INFLUENCE, float(2 * noise / np.sqrt(len(y))))


def importances(choice: Choice, fitted: Fitted, columns: Columns) -> Floats:
    """Each input's share of the squared influences; all zero if none has any."""
    effects = influence(fitted, columns)
    if choice.found_nothing or effects.max() < least_influence(fitted):
        return np.zeros(len(effects))
    return effects**2 / np.sum(effects**2)
