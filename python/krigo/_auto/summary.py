"""A fitted `Kriging` model in physical units and plain words."""

from collections.abc import Sequence

import numpy as np

from krigo._auto.selection import Choice
from krigo._base.data import moments
from krigo._base.typing import Floats
from krigo._model.replicates import sites
from krigo._process.cells import CellProcess
from krigo._process.neighbors import Neighbors
from krigo._process.process import Process

_TRENDS = {-1: "no", 0: "a constant", 1: "a linear", 2: "a quadratic"}
_NO_INFLUENCE = 0.01  # of the response's standard deviation


def length_scales(process: Process) -> Floats:
    """Each input's shortest length scale: infinite if it has none, NaN for a Python kernel."""
    kernel, data, inputs, _ = process.model
    scales = kernel.shortest_scales(data.X.shape[1])
    return scales if inputs.scale is None else scales * inputs.scale


def _noise_std(process: Process) -> float:
    kernel, data, _, response = process.model
    learned = data.noise.learned(kernel, data.X[:1000]).mean()
    return float(response.physical_steps(np.sqrt(np.maximum(learned, 0.0))))


def noise_variance(process: Process) -> float:
    """The kernel's white noise."""
    std = _noise_std(process)
    return std * std


def influence(process: Process) -> Floats:
    """How much the mean moves when each input is shuffled, in standard deviations of y."""
    _, data, inputs, response = process.model
    rows, others = inputs.physical(
        data.X[np.random.default_rng(0).integers(len(data.X), size=(2, 400))]
    )
    mean, changes = process.mean(rows), []
    for shuffled in np.eye(rows.shape[1], dtype=bool):
        change = process.mean(np.where(shuffled, others, rows)) - mean
        changes.append(np.mean((change / response.scale) ** 2) / 2)
    return np.asarray(np.sqrt(changes) / (np.std(data.y) or 1.0))


def advice(process: Process) -> list[str]:
    """What the user should change, if anything."""
    data = process.model.data
    if _noise_std(process) > 0 or data.noise.known.any():
        return []
    if np.abs(data.y - data.y[sites(data.X)]).max() <= 1e-3 * np.std(data.y):
        return []
    return [
        "Rows with the same inputs have different responses, but the kernel allows for no noise. "
        "Add a WhiteKernel to it, or pass noise_variance."
    ]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    aligns = "<" + ">" * (len(header) - 2) + "<"
    cells = (zip(row, aligns, widths, strict=True) for row in (header, *rows))
    return ["  " + "  ".join(f"{c:{a}{w}}" for c, a, w in row).rstrip() for row in cells]


def _method(choice: Choice, process: Process) -> str:
    fitting = choice.search_neighbors
    search = "exact search" if fitting is None else f"search on {fitting} nearest neighbours"
    source = process.inner if isinstance(process, CellProcess) else process
    prediction = "exact prediction"
    if isinstance(source.method, Neighbors):
        prediction = f"prediction from {source.method.predicting}"
    if source is not process:
        prediction += f", on {source.rows:,} averages of rows too close to tell apart"
    return f"Method: {choice.method_name(process)} ({search}, {prediction})."


def _calibration(choice: Choice) -> str:
    best, rows = choice.candidates[choice.name], choice.rows - choice.copies
    if np.isnan(best.coverage):
        return "Calibration: too few rows to judge."
    verdict = "about right"
    if abs(best.coverage - 0.95) > max(0.03, 2 * np.sqrt(0.95 * 0.05 / rows)):
        verdict = "too narrow" if best.coverage < 0.95 else "wider than needed"
    if rows < 10 * best.kernel.n_dims:
        verdict = (
            f"optimistic, like the scores: {rows} rows fitted {best.kernel.n_dims} hyperparameters"
        )
    return (
        f"Calibration: 95% intervals hold {best.coverage:.1%} of left-out rows ({verdict}).\n"
        f"Worst miss: row {best.worst_row}, by {best.worst_residual:.1f} standard deviations."
    )


def _selection_notes(choice: Choice) -> list[str]:
    """Why the winner is not the candidate with the lowest score, if it is not."""
    best = choice.candidates[choice.name]
    if best.gap_score is not None:
        scores = ", ".join(f"{each.gap_score:.4g}" for each in choice.candidates.values())
        return [
            f"The inputs have gaps, so scores with whole blocks left out counted too: {scores}."
        ]
    return [
        f"{name} scores lower, but is far less likely."
        for name, each in choice.candidates.items()
        if each.loo_score < best.loo_score
    ]


def _notes(choice: Choice, process: Process) -> list[str]:
    (_, data, _, response), notes = process.model, []
    if added := process.rows - choice.rows:
        notes.append(f"Scores and calibration are from before the last {added:,} rows were added.")
    if dropped := np.sum(process.solution.whitener.diagonal() == 0):
        notes.append(f"Trend terms dropped, since others already explain them: {dropped}.")
    if np.ptp(data.y) == 0:
        notes.append("The response is constant.")
    elif choice.candidates[choice.name].loo_score > 0.95:
        notes.append("The inputs explain little or none of the response.")
    notes += _selection_notes(choice)
    if 0 < _noise_std(process) < 2e-4 * np.std(data.y) * response.scale:
        notes.append("No noise was found, so the model passes through the data.")
    if choice.copies:
        notes.append(f"{choice.copies:,} exact copies of rows were left out of the search.")
    jitter = data.noise.jitter * np.square(response.scale)
    notes.append(
        f"Jitter: a variance of {jitter:.2g} was added." if data.noise.jitter else "Jitter: none."
    )
    return notes + advice(process)


def report(choice: Choice, process: Process, names: Sequence[str]) -> str:
    data = process.model.data
    candidates = [
        (
            str(name),
            f"{each.log_likelihood:.2f}",
            f"{each.loo_score:.4g}",
            "chosen" * (name == choice.name),
        )
        for name, each in choice.candidates.items()
    ]
    effects, constant = influence(process), moments(data.X)[1] == 0
    remarks = np.select([constant, effects < _NO_INFLUENCE], ["constant", "no influence"], "")
    inputs = [
        (str(name), f"{scale:.4g}", f"{effect:.3f}", str(remark))
        for name, scale, effect, remark in zip(
            names, length_scales(process), effects, remarks, strict=True
        )
    ]
    known = " on top of the known noise" if data.noise.known.any() else ""
    return "\n".join(
        [
            f"Kriging on {len(data.y):,} rows: the {choice.name} kernel with "
            f"{_TRENDS[data.trend.degree if data.trend else -1]} trend.",
            _method(choice, process),
            "",
            *_table(("kernel", "log likelihood", "leave-one-out MSE / variance", ""), candidates),
            "",
            *_table(("input", "length scale", "influence", ""), inputs),
            "",
            f"Noise: standard deviation {_noise_std(process):.4g} (variance "
            f"{noise_variance(process):.4g}){known}.",
            _calibration(choice),
            *_notes(choice, process),
        ]
    )
