"""Honest predictions of the training rows: at hyperparameters that have not seen them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from krigo._auto.fits import Fit, atoms, importance
from krigo._base.data import renumbered
from krigo._base.tasks import map_tasks
from krigo._base.typing import Floats, Indices
from krigo._model.transform import Transform, transformed
from krigo._model.ways import Way
from krigo._process.approximate import ApproximateProcess
from krigo._process.component import Component
from krigo._process.transformed import moments
from krigo._search.posterior import Evidence

BIAS_CHARGE = 3.0  # of a mixture's squared bias: above its likelihood, since users rely on the mean
_SHARED_ROWS = 1000  # up to which folds run side by side
_FOLDS, _FOLDS_OF_LEVELS = 5, 3
_TRIED_ROWS, _TRIED_IN_LEVELS = 5000, 1000  # of large data
_WELL_DETERMINED = 0.02  # parameters for each row, below which leaving a few out cannot move them
_PRIOR_ROWS = 15  # the rule of thumb for the widening counts as much as so many residuals
_LARGEST_RESIDUAL = 5.0
_CHOSEN = 0.3  # the share of that rule that stays, since the structure was chosen on all rows


class Validated(NamedTuple):
    """One member. Each array runs over the trials."""

    fit: Fit
    widening: float  # of the standard deviation, which makes the residuals' variance one
    atoms: Floats  # quantiles of y
    residuals: Floats  # standardised, after the widening
    heights: Floats  # the density of y is this times that of the residual
    normals: Sequence[tuple[Transform, Floats, Floats]]  # of each fold's z, before the widening

    def means(self, factor: float = 1.0) -> Floats:
        """Of y, if the spread is wider by this factor."""
        factor *= self.widening
        return np.concatenate([moments(t, mean, factor * std)[0] for t, mean, std in self.normals])


class Trials:
    """The predictions that every member is judged on: the rows of each fold of each way in turn."""

    def __init__(self, evidence: Evidence, ways: Sequence[Way], rng: np.random.Generator) -> None:
        self.ways = [_thinned(way, rng) for way in ways] if evidence.layout else ways
        self.folds = [(way, rows) for way in self.ways for rows in _folds(way, rng, evidence)]
        self.rows = np.concatenate([rows for _, rows in self.folds])
        self.y, self._known_noise = evidence.data.y[self.rows], evidence.data.noise.known[self.rows]
        # How many independent rows they are worth: a level that leaves whole counts as one site.
        groups = sum(way.share * way.groups for way in self.ways)
        self.worth = groups * len(evidence.sites) / float(evidence.sites.max() + 1)

    def shares(self, member: Validated) -> Floats:
        """Of each trial in a score."""
        shares = np.concatenate(
            [np.full(len(rows), way.share / len(way.rows)) for way, rows in self.folds]
        )
        shares *= importance(self._known_noise, member.heights**-2)
        return np.asarray(shares / shares.sum())

    def validate(self, fit: Fit) -> Validated:
        normals = self._predictions(fit)
        transforms, means, stds = zip(*normals, strict=True)
        ys = [fit.evidence.data.y[rows] for _, rows in self.folds]
        std = np.concatenate(stds)
        z = np.concatenate([*map(Transform.forward, transforms, ys, strict=True)])
        residuals = (z - np.concatenate(means)) / std
        widening = self._widening(fit, residuals, std)
        return Validated(
            fit,
            widening,
            np.concatenate([atoms(each, mean, widening * own) for each, mean, own in normals]),
            residuals / widening,
            np.concatenate([*map(Transform.slope, transforms, ys, strict=True)]) / (widening * std),
            normals,
        )

    def biases(self, member: Validated, factors: Sequence[float] = (1.0,)) -> Floats:
        """The means' overall error in standard errors, less one, at each factor of the spread.

        A transform can misjudge the far tail, which moves the mean but hardly the CRPS.
        """
        if member.fit.hypothesis.transform == "none":
            return np.zeros(len(factors))
        errors = self.y - member.means()
        own = ~np.isnan(errors) & ~np.isin(self.rows, member.fit.hypothesis.outliers)
        standard_error = np.sqrt(np.mean(errors[own] ** 2) / self.worth) + 1e-150
        found = [np.mean((self.y - member.means(factor))[own]) for factor in factors]
        ratios = np.array(found) / standard_error
        return np.asarray(ratios - ratios.clip(-1, 1))

    def _predictions(self, fit: Fit) -> list[tuple[Transform, Floats, Floats]]:
        """The hyperparameters are fitted again without a fold, whose groups then leave in turn.

        On large data they stay, and the fold's groups leave at once.
        """
        is_large = fit.evidence.layout is not None
        whole = fit.component() if is_large and any(way.inputs for way in self.ways) else None

        def of_fold(fold: tuple[Way, Indices]) -> tuple[Transform, Floats, Floats]:
            way, rows = fold
            if not way.inputs and (is_large or fit.parameters_per_row <= _WELL_DETERMINED):
                return fit.transform, fit.mean[rows], fit.std[rows]
            if whole:
                return whole.transform, *_without_groups(whole, fit, way, rows)
            component = fit.component(fit.mode.without(rows))
            means, stds = component.left_out(fit.evidence.data, way.labels[None])
            return component.transform, means[0, rows], stds[0, rows]

        return map_tasks(of_fold, self.folds, side_by_side=len(fit.mean) <= _SHARED_ROWS)

    def _widening(self, fit: Fit, residuals: Floats, stds: Floats) -> float:
        """Each way has a say by the uncertainty that it stands for. Few rows lean on exp(p / n)."""
        counted = ~np.isin(self.rows, fit.hypothesis.outliers) & (stds > 0)
        squares = np.minimum(np.abs(residuals), _LARGEST_RESIDUAL) ** 2
        total = says = 0.0
        for way in self.ways:
            own = counted & np.concatenate(
                [np.full(len(rows), each is way) for each, rows in self.folds]
            )
            if own.any():
                say = way.share * float(np.median(stds[own])) ** 2
                total, says = total + say * squares[own].mean(), says + say
        seen, n = total / says if says else 1.0, len(fit.evidence.sites)
        variance = (n * seen + _PRIOR_ROWS * np.exp(2 * fit.parameters_per_row)) / (n + _PRIOR_ROWS)
        return float(np.sqrt(variance) * np.exp(_CHOSEN * fit.parameters_per_row))


def _thinned(way: Way, rng: np.random.Generator) -> Way:
    """On large data, a twentieth of the levels are tried, and a sample of their rows."""
    labels = rng.permutation(np.flatnonzero(np.bincount(way.labels[way.rows])))
    count = max(len(labels) // 20, _FOLDS) if way.inputs else len(labels)
    rows = rng.permutation(way.rows[np.isin(way.labels[way.rows], labels[:count])])
    return way._replace(rows=np.sort(rows[: _TRIED_IN_LEVELS if way.inputs else _TRIED_ROWS]))


def _folds(way: Way, rng: np.random.Generator, evidence: Evidence) -> list[Indices]:
    groups = renumbered(way.labels[way.rows])
    count = min(way.groups, _FOLDS_OF_LEVELS if way.inputs else _FOLDS)
    if evidence.layout:  # each fold takes at most a tenth of the rows away
        leaving = np.isin(way.labels, way.labels[way.rows]).mean()
        count = min(way.groups, int(np.ceil(10 * leaving))) if way.inputs else 1
    fold = rng.permutation(way.groups)[groups] % count
    return [way.rows[fold == k] for k in range(count)]


def _without_groups(whole: Component, fit: Fit, way: Way, rows: Indices) -> tuple[Floats, Floats]:
    """The mean and std of z at these rows, by a model without their groups."""
    assert isinstance(whole.process, ApproximateProcess)
    data = transformed(fit.evidence.data.take(rows), whole.transform)
    leaving = np.flatnonzero(np.isin(way.labels[whole.rows], way.labels[rows]))
    return whole.process.predicted_without(leaving, data)
