"""Many targets of one model on a single screen."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from krigo._auto.attributes import Fitted, noise_std
from krigo._auto.choice import Choice
from krigo._auto.summary import table

_BEST, _WORST, _WIDTH = 4, 10, 40


def _explained(choice: Choice) -> float:
    share = (
        1 - choice.candidates[choice.name].loo_score
        if choice.explained is None
        else choice.explained
    )
    return max(float(np.nan_to_num(share)), 0.0)


def _shortened(text: str) -> str:
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."


def overview(fits: Sequence[tuple[Choice, Fitted]], names: Sequence[str]) -> str:
    """The best and the worst explained, and what the others have in common."""
    shares = np.array([_explained(choice) for choice, _ in fits])
    order = np.argsort(-shares, kind="stable").tolist()
    hidden = order[_BEST:-_WORST] if len(order) > _BEST + _WORST + 1 else []
    rows = [
        (
            _shortened(names[i]),
            f"{np.floor(1000 * shares[i]) / 1000:.1%}",
            f"{noise_std(fits[i][1]):.3g}",
            str(len(fits[i][0].outliers)),
            _shortened(str(fits[i][0].name)),
        )
        for i in order
        if i not in hidden
    ]
    if hidden:
        rows.insert(_BEST, (f"({len(hidden):,} more)", "", "", "", ""))
    kernels = Counter(str(choice.name) for choice, _ in fits).most_common(1)
    return "\n".join(
        [
            f"Kriging on {fits[0][1].rows:,} rows, with a model for each of {len(fits):,} targets.",
            f"The median share of left-out variance that is explained is {np.median(shares):.0%}.",
            *(
                f"The commonest leading kernel, with {count:,} of them, is {name}."
                for name, count in kernels
            ),
            "",
            *table(("target", "explained", "noise std", "outliers", "leading kernel"), rows),
            "",
            "summary(target) gives the whole report of one, with its calibration.",
        ]
    )
