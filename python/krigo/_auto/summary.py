"""A fitted `Kriging` model in plain words."""

from collections.abc import Sequence

import numpy as np

from krigo._auto import anisotropy, calibration
from krigo._auto.attributes import (
    Fitted,
    influence,
    leading,
    least_influence,
    length_scales,
    method_name,
    noise_std,
)
from krigo._auto.choice import Choice
from krigo._auto.findings import findings
from krigo._base.columns import Columns
from krigo._base.data import moments
from krigo._model.replicates import disagree
from krigo._process.approximate import ApproximateProcess
from krigo._process.mixture import Mixture, as_mixture

_TRENDS = {-1: "no", 0: "a constant", 1: "a linear", 2: "a quadratic"}


def advice(fitted: Fitted) -> list[str]:
    """What the user should change, if anything."""
    if noise_std(fitted) > 0 or not disagree(as_mixture(fitted).data):
        return []
    return [
        "Rows with the same inputs have different responses, but the kernel allows for no noise. "
        "Add a WhiteKernel to it, or pass noise_variance."
    ]


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    aligns = "<" + ">" * (len(header) - 2) + "<"
    cells = (zip(row, aligns, widths, strict=True) for row in (header, *rows))
    return ["  " + "  ".join(f"{c:{a}{w}}" for c, a, w in row).rstrip() for row in cells]


def _method(choice: Choice, fitted: Fitted) -> str:
    process, prediction = leading(fitted), "exact prediction"
    search = "exact search" if choice.is_exact else "approximate search"
    if isinstance(process, ApproximateProcess):
        prediction = f"prediction from {len(process.layout.inducing)} inducing points"
        if patch := int(np.diff(process.cells.patches.bounds).mean()):
            prediction += f" and patches of about {patch:,} rows"
    return f"Method: {method_name(choice, fitted)} ({search}, {prediction})."


def _heading(choice: Choice, mixture: Mixture) -> str:
    trend = f"{_TRENDS[mixture.data.trend.degree if mixture.data.trend else -1]} trend"
    start = f"Kriging on {mixture.rows:,} rows"
    if not choice.is_automatic:
        logarithm = ", on the logarithm of y" * (mixture.components[0].transform.rate != 0)
        return f"{start}: the {choice.name} kernel with {trend}{logarithm}."
    members = sum(each.weight > 0 for each in choice.candidates.values())
    drawn = len(mixture.components) - members
    return (
        f"{start}: {members} member{'s' * (members > 1)} with {trend}"
        + f", and {drawn} draws of hyperparameters" * (drawn > 0)
        + "."
    )


def _candidates(choice: Choice) -> list[str]:
    automatic, rows = choice.is_automatic, []
    for name, each in choice.candidates.items():
        verdict = f"{each.weight:.0%}" if automatic else "chosen"
        rows.append(
            (
                str(name),
                f"{each.log_likelihood:.2f}",
                f"{each.loo_score:.4g}",
                verdict * (each.weight > 0),
            )
        )
    return table(
        ("kernel", "log likelihood", "leave-one-out MSE / variance", "weight" * automatic), rows
    )


def _inputs(
    fitted: Fitted, names: Sequence[str], columns: Columns, found_nothing: bool
) -> list[str]:
    effects, constant = (
        influence(fitted, columns),
        moments(as_mixture(fitted).data.X)[1][: len(names)] == 0,
    )
    kinds = dict.fromkeys(columns.clocks, " (days)") | {
        j: f" ({count} levels)" for j, count in columns.categories.items()
    }
    names = [f"{name}{kinds.get(j, '')}" for j, name in enumerate(names)]
    idle = effects < least_influence(fitted)
    remarks = np.select([constant, idle], ["constant", "no influence"], "chance" * found_nothing)
    rows = [
        (str(name), f"{scale:.4g}", f"{effect:.3f}", str(remark))
        for name, scale, effect, remark in zip(
            names, length_scales(fitted)[: len(names)], effects, remarks, strict=True
        )
    ]
    return table(("input", "length scale", "influence", ""), rows)


def _notes(choice: Choice, fitted: Fitted) -> list[str]:
    mixture, process, notes = as_mixture(fitted), leading(fitted), []
    scale = mixture.response.scale
    if added := mixture.rows - choice.rows:
        notes.append(f"The scores are from before `update` added rows ({added:,}).")
    if dropped := np.sum(process.solution.whitener.diagonal() == 0):
        notes.append(f"Trend terms dropped, since others already explain them: {dropped}.")
    if choice.candidates[choice.name].gap_score is not None:
        scores = ", ".join(f"{each.gap_score:.4g}" for each in choice.candidates.values())
        notes.append(
            f"The inputs have gaps, so scores across copies of them counted too: {scores}."
        )
    if 0 < noise_std(fitted) < 2e-4 * np.std(process.model.data.y) * scale:
        notes.append("No noise was found, so the model passes through the data.")
    if choice.copies:
        where = "the model" if choice.is_automatic else "the search"
        notes.append(f"{choice.copies:,} exact copies of rows were left out of {where}.")
    jitter = process.model.data.noise.jitter
    notes.append(
        f"Jitter: a variance of {jitter * np.square(scale):.2g} was added."
        if jitter
        else "Jitter: none."
    )
    return notes + advice(fitted)


def _overall(choice: Choice, mixture: Mixture) -> tuple[list[str], bool]:
    """How much the inputs explain, and whether that is nothing."""
    if np.ptp(mixture.data.y) == 0:
        return ["The response is constant."], True
    if choice.explained is None:
        nothing = choice.candidates[choice.name].loo_score > 0.95
        return ["The inputs explain little or none of the response."] * nothing, False
    if choice.found_nothing:
        return ["Nothing was found: chance could explain any pattern in these rows."], True
    rows = "sites" if choice.calibration and choice.calibration.sites else "rows"
    if choice.explained == 0:
        return [f"There is a pattern, but left-out {rows} are predicted no better for it."], False
    aside = ", outliers aside" * (len(choice.outliers) > 0)
    share = np.floor(1000 * choice.explained) / 1000
    return [f"The inputs explain {share:.1%} of the variance of left-out {rows}{aside}."], False


def report(choice: Choice, fitted: Fitted, names: Sequence[str], columns: Columns) -> str:
    mixture, std = as_mixture(fitted), noise_std(fitted)
    overall, nothing = _overall(choice, mixture)
    known = " on top of the known noise" if mixture.data.noise.known.any() else ""
    return "\n".join(
        [
            _heading(choice, mixture),
            _method(choice, fitted),
            *overall,
            *(
                findings(choice, mixture, names, columns)
                if choice.is_automatic and not nothing
                else []
            ),
            *([] if nothing else anisotropy.describe(leading(fitted).model, names, columns)),
            "",
            *_candidates(choice),
            "",
            *_inputs(fitted, names, columns, nothing),
            "",
            f"Noise: standard deviation {std:.4g} (variance {std * std:.4g}){known}.",
            *calibration.describe(choice, leading(fitted), mixture.data.X, names, columns),
            *_notes(choice, fitted),
        ]
    )
