"""What the automatic model found, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from krigo._auto.attributes import noise_stds, some_rows
from krigo._auto.choice import Choice
from krigo._base.columns import Columns
from krigo._process.mixture import Mixture
from krigo._process.protocol import MEAN_ONLY

_MEANINGS = {
    "additive": "Much of the response is a sum of effects of single inputs.",
    "product": "The response is close to a product of effects of single inputs.",
    "second scale": "There is fine detail on top of a broad shape.",
    "local detail": "Some regions have detail that the rest does not have.",
    "local noise": "Some regions are noisier than the rest.",
    "warped": "The response changes faster at one end of an input than at the other.",
    "turned": "The response changes fastest along a combination of the inputs.",
    "amplitude": "The response swings more in some places than in others.",
    "placed levels": "Some levels of a category are more alike than others.",
    "log": "The response is modelled by its logarithm, so intervals are skewed.",
    "transform": "The response is skewed and modelled through a transform, so intervals are too.",
}
_MATERIAL = 0.5  # of a trend over the data's span, in standard deviations of y
_LISTED = 12


def share(choice: Choice, part: str) -> float:
    """The weight of the members that have this part."""
    return sum(each.weight for name, each in choice.candidates.items() if part in name.split(" + "))


def _noise(mixture: Mixture, names: Sequence[str]) -> str:
    stds, X = noise_stds(mixture), some_rows(mixture).X
    thirds = [
        np.array_split(np.log(stds + 1e-300)[np.argsort(column, kind="stable")], 3)
        for column in X.T[: len(names)]
    ]
    along = names[int(np.argmax([np.ptp([part.mean() for part in each]) for each in thirds]))]
    low, high = np.quantile(stds, [0.02, 0.98])
    return f"The noise varies, most along {along}: its std runs from {low:.3g} to {high:.3g}."


def _seasons(mixture: Mixture, names: Sequence[str], columns: Columns) -> Iterator[str]:
    """Those of the leading member."""
    kernel = mixture.components[0].process.model.kernel.source
    time = kernel.structure.time
    step, unit = (
        mixture.inputs.physical_steps(np.ones(mixture.width))[time],
        " days" * (time in columns.clocks),
    )
    if kernel.structure.trend:
        rows = mixture.inputs.physical(some_rows(mixture).X)
        later = rows + np.ptp(rows[:, time]) * (np.arange(mixture.width) == time)
        now, then = (
            np.mean(mixture.predicting()(each, MEAN_ONLY, None, None)) for each in (rows, later)
        )
        if abs(then - now) > _MATERIAL * mixture.response.scale * np.std(mixture.data.y):
            yield f"There is a trend along {names[time]}, which forecasts carry on."
    for period in kernel.periods:
        yield f"There is a season along {names[time]}, of period {period * step:.5g}{unit}."


def findings(
    choice: Choice, mixture: Mixture, names: Sequence[str], columns: Columns
) -> Iterator[str]:
    """Those that more than half of the weight agrees on."""
    shares = {part: share(choice, part) for part in _MEANINGS}
    shares["turned"] += share(choice, "turned twice")
    shares["second scale"] += share(choice, "rough second scale")
    if shares["log"] <= 0.5:
        shares["transform"] += shares["log"]
    used = mixture.components[0].process.model.kernel.source.structure
    if (
        used.ignored
        and sum(share(choice, f"{k + 1} of the inputs") for k in range(len(used.inputs))) > 0.5
    ):
        listed = ", ".join(str(names[j]) for j in used.inputs)
        yield f"Of the inputs, only these are seen to matter: {listed}."
    yield from (meaning for part, meaning in _MEANINGS.items() if shares[part] > 0.5)
    yield from _seasons(mixture, names, columns)
    if used.sites and share(choice, "sites") > 0.5:
        listed = ", ".join(str(names[j]) for j in used.sites)
        yield f"Rows with the same {listed} make a site, and each site has an effect of its own."
    if share(choice, "varying noise") > 0.5:
        yield _noise(mixture, names)
    for word, limit in zip(("below", "above"), mixture.limits, strict=True):
        if np.isfinite(limit):
            yield f"The response does not go {word} {limit:.4g}, so predictions stop there."
    if count := len(choice.outliers):
        listed = ", ".join(map(str, choice.outliers[:_LISTED])) + ", ..." * (count > _LISTED)
        yield f"Taken for gross errors, and left out: row{'s' * (count > 1)} {listed}."
