"""Rows that tie at a limit, read as saying only that the process lies beyond it.

Taken as values, they leave half of a flat region just above its floor. Expectation propagation
gives each such row a value and a noise that stand for the inequality (Minka 2001). The ties had
also narrowed the spread and given it heavy tails, so that is estimated again.
"""

import numpy as np
from scipy.special import erfcx

from krigo._base.typing import Floats
from krigo._model.jitter import with_least_jitter
from krigo._model.noise import Noise
from krigo._process.component import NORMAL, Component
from krigo._process.mixture import Mixture

_ROUNDS, _DAMPING = 16, 0.5
_HASTE = 0.85  # a half would be plain EM, which is slow where many rows tie


def censored(mixture: Mixture) -> Mixture:
    limits, y = mixture.response(np.array(mixture.limits)), mixture.data.y
    sides = np.isclose(y, limits[1], 1e-12, 0) * 1.0 - np.isclose(y, limits[0], 1e-12, 0)
    if not sides.any():
        return mixture
    return mixture.of([_censored(each, sides[each.rows]) for each in mixture.components], NORMAL)


def _censored(component: Component, sides: Floats) -> Component:
    process, rows = component.process, np.flatnonzero(sides)
    model, side = process.model, sides[rows]
    kernel, data, _, _ = model
    values, noises = data.y.copy(), data.noise.total(kernel, data.X)
    limit, own, widening = values[rows], noises[rows], component.widening
    for _ in range(_ROUNDS):
        errors, variances = process.left_out(None, nearby=True)
        # Of the row's observation, given all the others.
        mean = values[rows] - errors[rows, 0]
        variance = np.maximum(variances[rows] - noises[rows], 1e-12 * variances[rows]) + own
        t = np.clip(side * (mean - limit) / (std := widening * np.sqrt(variance)), -100, 5)
        ratio = np.sqrt(2 / np.pi) / erfcx(-t / np.sqrt(2))
        cut = ratio * (ratio + t)  # the share of that variance which the inequality takes
        value = mean + side * std / (ratio + t)
        noise = own + variance * (1 / cut - 1)
        values[rows] += _DAMPING * (value - values[rows])
        noises[rows] = noise**_DAMPING * np.maximum(noises[rows], 1e-6 * noise) ** (1 - _DAMPING)
        squares = errors[:, 0] ** 2 / variances / widening**2
        squares[rows] = 1 - t * ratio  # expected, given the inequality
        widening *= np.clip(np.nanmean(squares) ** _HASTE, 0.7, 1.4)
        sites = data._replace(y=values.copy(), noise=Noise.summing_to(noises, kernel, data.X))
        process = with_least_jitter(process.method.condition, model._replace(data=sites))
    return component._replace(process=process, widening=float(widening))
