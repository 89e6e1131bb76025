"""What left-out rows say about a model's intervals, and what they cannot say."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import beta, binom

from krigo._auto.choice import Calibration, Choice
from krigo._base.columns import Columns
from krigo._base.levels import Levels
from krigo._base.typing import Floats
from krigo._model.replicates import sites
from krigo._model.ways import ways_to_leave_out
from krigo._process.leave_out import standardized
from krigo._process.process import Process

_ACCEPTABLE = 0.88  # "about right" means that a coverage below this is ruled out


def at_fitted_hyperparameters(process: Process, columns: Columns) -> Calibration:
    """For a classical model, which has kept no validation."""
    X = process.model.data.X
    ways = ways_to_leave_out(X, np.unique(sites(X), return_inverse=True)[1], columns)
    found = [process.left_out(way.labels, nearby=not way.inputs) for way in ways]
    split = [way.rows for way in ways]
    ranks = [ndtr(standardized(*each)[1][rows, 0]) for each, rows in zip(found, split, strict=True)]
    return Calibration.of(ways, np.concatenate(split), np.concatenate(ranks))


def _verdict(coverage: float, trials: int, rows_per_parameter: float) -> str:
    hits = coverage * trials
    if beta.ppf(0.975, hits + 0.5, trials - hits + 0.5) < 0.95 and coverage < 0.92:
        return "too narrow"
    if rows_per_parameter < 10:
        return f"optimistic, like the scores: {rows_per_parameter:.1f} rows for each hyperparameter"
    if beta.ppf(0.05, hits + 0.5, trials - hits + 0.5) < _ACCEPTABLE or trials < 50:
        return f"the independent trials, {trials}, are too few to confirm it"
    if beta.ppf(0.025, hits + 0.5, trials - hits + 0.5) > 0.95 and coverage > 0.98:
        return "wider than needed"
    return "about right"


def _parts(column: Floats, name: str, levels: Levels | None) -> dict[str, Any]:
    """The rows at each level of an input, or in each third of its range."""
    if levels is not None:
        return {
            f"where {name} is {each!r}": column == k for k, each in enumerate(levels.values[:100])
        }
    third = np.digitize(column, np.quantile(column, [1 / 3, 2 / 3]), right=True)
    return {
        f"at {where} values of {name}": third == i
        for i, where in enumerate(("low", "middle", "high"))
    }


def _along_inputs(
    found: Calibration, inside: Floats, X: Floats, names: Sequence[str], columns: Columns
) -> list[str]:
    """Each part of each input's rows is tested, at a level that allows for their number."""
    faults, repeats = [], max(1.0, len(inside) / found.groups)
    for j, name in enumerate(names):
        levels = columns.levels[j] if j in columns.categories else None
        for where, rows in (parts := _parts(X[found.rows, j], name, levels)).items():
            own = inside[rows]
            trials = int(len(own) / repeats)
            if (
                trials
                and own.mean() < 0.9
                and binom.cdf(own.mean() * trials, trials, 0.95) < 0.02 / (len(parts) * len(names))
            ):
                faults.append(f"They hold only {own.mean():.0%} {where}.")
    return faults[:6]


def describe(
    choice: Choice, process: Process, X: Floats, names: Sequence[str], columns: Columns
) -> list[str]:
    """`process` is the leading one, and X the training rows."""
    found = choice.calibration or at_fitted_hyperparameters(process, columns)
    if len(found.ranks) < 3:
        return ["Calibration: too few rows to judge."]
    misses = np.abs(ndtri(np.clip(found.ranks, 1e-300, 1 - 1e-16)))
    worst = choice.candidates[choice.name]
    kept = ~np.isin(found.rows, choice.outliers)
    found = found._replace(rows=found.rows[kept], ranks=found.ranks[kept])
    inside = 1.0 * (misses[kept] <= 1.96)
    # The automatic model's hyperparameters were fitted again without the rows that it predicted.
    per_parameter = (
        np.inf
        if choice.is_automatic
        else (choice.rows - choice.copies) / max(worst.kernel.n_dims, 1)
    )
    verdict = _verdict(inside.mean(), min(found.groups, len(inside)), per_parameter)
    faults = _along_inputs(found, inside, X, names, columns)
    if faults and verdict in ("about right", "wider than needed"):
        verdict = "uneven"
    aside = ", outliers aside" * (len(choice.outliers) > 0)
    lines = [
        f"Calibration: 95% intervals hold {inside.mean():.1%} of left-out rows{aside} ({verdict}).",
        *faults,
    ]
    if found.levelled:
        lines.append(
            f"Whole levels of {', '.join(str(names[j]) for j in found.levelled)} were left out."
        )
    if found.sites:
        lines.append(
            f"Whole sites, by {', '.join(str(names[j]) for j in found.sites)}, were left out."
        )
    if verdict == "about right":
        lines.append("No third of any input's range falls clearly short.")
    if worst.worst_row is not None:
        lines.append(
            f"Worst miss: row {worst.worst_row}, by {worst.worst_residual:.1f} standard deviations."
        )
    return lines
