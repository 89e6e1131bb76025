"""The shape of the mixture's spread, from its left-out residuals: real errors have heavy tails."""

from collections.abc import Sequence
from itertools import product
from math import log

import numpy as np
from scipy.special import ndtr

from krigo._auto.validation import BIAS_CHARGE, Trials, Validated
from krigo._base.typing import Floats
from krigo._process.component import Tails
from krigo._process.mixture import Mixture

_CORES = np.exp(np.linspace(-1.5, 0.5, 17)).tolist()
_SHARES, _WIDES = (0.04, 0.08, 0.16, 0.32), (1.4, 2.0, 3.0, 5.0, 10.0)
_PRICE = 3.0  # of heavy tails, in log likelihood
_MOST_FOR_SHAPE = 4.2  # the most widening of a fitted shape
_MOST_FOR_PROCESS = 1e4  # and of a process that was not the one validated


def fitted_tails(
    members: Sequence[Validated], weights: Floats, trials: Trials, counts: Floats
) -> Tails:
    """The likeliest on a grid. `counts` weighs the predictions, and sums to their worth in rows."""
    own = counts > 0
    residuals = np.array([each.residuals[own] for each in members])
    heights = weights[:, None] * np.array([each.heights[own] for each in members])

    def densities(factors: Sequence[float]) -> Floats:
        f = np.reshape(factors, (-1, 1, 1))
        return np.asarray(
            np.nansum(
                heights / f * np.exp(-0.5 * np.minimum(np.abs(residuals / f), 1e3) ** 2), axis=1
            )
        )

    def value(density: Floats) -> Floats:
        return np.asarray(
            np.sum(counts[own] * np.log(density + 1e-6 * heights.sum(axis=0)), axis=-1)
        )

    def biases(factors: Sequence[float]) -> Floats:
        return np.asarray(weights @ [trials.biases(each, factors) for each in members])

    cores, core_biases = densities(_CORES), biases(_CORES)
    wides = zip(_WIDES, densities(_WIDES), biases(_WIDES), strict=True)
    best, most = (
        Tails(),
        float((value(densities([1.0])) - BIAS_CHARGE * biases([1.0]) ** 2)[0]) + _PRICE,
    )
    for share, (wide, of_wide, bias) in product(_SHARES, wides):
        values = value((1 - share) * cores + share * of_wide)
        values -= BIAS_CHARGE * ((1 - share) * core_biases + share * bias) ** 2
        if values.max() > most:
            best, most = Tails(float(_CORES[values.argmax()]), share, wide), float(values.max())
    return widened_to_hold(best, np.array([each.residuals for each in members]), weights, counts)


def widened_to_hold(
    tails: Tails, residuals: Floats, weights: Floats, counts: Floats, most: float = _MOST_FOR_SHAPE
) -> Tails:
    """Widened, if need be and by a factor up to `most`, until 95% intervals hold that share."""
    for factor in 1.05 ** np.arange(log(most, 1.05)):
        wider = tails._replace(core=tails.core * float(factor), wide=tails.wide * float(factor))
        if (
            np.sum(counts[np.abs(ranks(residuals, weights, wider) - 0.5) > 0.475])
            <= 0.05 * counts.sum()
        ):
            break
    return wider


def widened_to_hold_its_rows(mixture: Mixture) -> Mixture:
    """Its lone component's tails, widened to hold the rows as each is left out."""
    (own,), y = mixture.components, mixture.data.y
    mean, std = own.left_out(mixture.with_physical_inputs(), np.arange(len(y))[None])
    residuals = ((own.transform.forward(y) - mean) / std)[:, own.rows]
    tails = widened_to_hold(
        mixture.tails, residuals, np.ones(1), np.ones(len(own.rows)), _MOST_FOR_PROCESS
    )
    return mixture.of([own], tails)


def ranks(residuals: Floats, weights: Floats, tails: Tails) -> Floats:
    """The probability that the mixture put below each left-out response; a row for each member."""
    below = sum(share * ndtr(residuals / factor) for share, factor in tails.cases())
    return np.asarray(np.sum(weights[:, None] * below, axis=0))
