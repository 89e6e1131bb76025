"""The steps from one hypothesis to a richer one, each with the values that it starts from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from krigo._auto.fits import Fit, fit
from krigo._auto.hints import Hints
from krigo._auto.local import local_steps
from krigo._auto.outliers import without_outliers
from krigo._base.typing import Floats
from krigo._process.protocol import MEAN_ONLY
from krigo._search.posterior import Values
from krigo._search.priors import BEND
from krigo.kernels._structure import MOST_LEVELS, Inputs, Key, varying_noise
from krigo.kernels._structured import FAMILY_NAMES

type Move = Callable[[], Fit | None]
_FEW_INPUTS, RICH_INPUTS = 6, 20  # the fewest and the most that get parts of their own


class Freedom(NamedTuple):
    """What the user has left to the search."""

    transform: bool
    noise: bool
    outliers: bool
    hints: Hints
    largest_box: float = 0.5  # as a share of the rows


def _changed(base: Fit, *starts: Values, **parts: object) -> Move:
    hypothesis = base.hypothesis._replace(structure=replace(base.structure, **parts))  # type: ignore[arg-type]
    return partial(
        fit, hypothesis, base.evidence, [{**base.values, **each} for each in starts or [{}]]
    )


def _leading_inputs(base: Fit) -> Inputs:
    """Those that get parts of their own: each of a few, or else the ones with some effect."""
    inputs, scales = (
        base.structure.inputs,
        base.model.kernel.shortest_scales(len(base.structure.ranges)),
    )
    if len(inputs) <= _FEW_INPUTS:
        return inputs
    longest = 30 * np.exp(base.values[Key("variance")] / 2) / np.nanmedian(base.std)
    ranked = sorted(inputs, key=scales.__getitem__)[:RICH_INPUTS]
    return tuple(sorted(j for i, j in enumerate(ranked) if i < _FEW_INPUTS or scales[j] < longest))


def _each(role: str, inputs: Inputs, value: float) -> Values:
    return {Key(role, j): value for j in inputs}


def _turned(base: Fit, inputs: Inputs) -> Fit | None:
    """The new axis starts along a principal direction of the mean's gradients."""
    count = len(base.structure.turned)
    slopes: Floats = base.component().process.gradient(base.model.data.X[:200], MEAN_ONLY)[0][
        :, inputs, 0
    ]
    direction = np.linalg.eigh(np.einsum("ij,ik->jk", slopes, slopes))[1][:, -1 - count]
    direction *= np.sign(direction[np.abs(direction).argmax()])
    scales = {Key("scale", j): base.values[Key("scale", j)] for j in inputs}
    start = {Key("turn", j, count): each for j, each in zip(inputs, direction, strict=True)}
    start |= {key: value + 0.5 for key, value in scales.items()}
    start[Key("turned scale", order=count)] = min(scales.values())
    if fine := [base.values[Key("second scale", j)] for j in base.structure.second]:
        start[Key("turned second scale", order=count)] = min(fine) + 0.5
    return _changed(base, start, turned=(*base.structure.turned, inputs))()


def _placed(base: Fit, inputs: Inputs) -> Fit | None:
    """The levels start in the order of the mean's averages over them."""
    process, X, start = base.component().process, base.model.data.X[:50], dict[Key, float]()
    for j in inputs:
        levels = range(dict(base.structure.categories)[j])
        means = np.array(
            [process.mean(np.where(np.arange(X.shape[1]) == j, k, X)).mean() for k in levels]
        )
        places = (means - means.mean()) / (means.std() or 1.0)
        start |= {Key("place", j, k): places[k] for k in levels}
        start |= {
            Key("placed scale", j): (own := base.values[Key("scale", j)]) + 0.5,
            Key("scale", j): own + 1,
        }
    return _changed(base, start, placed=inputs)()


def _second_scale(base: Fit, inputs: Inputs, level: float) -> Move:
    """On large data, an exponential may also hide smooth detail near the spacing of the rows.

    Its slope is its variance over its length, so that start takes both down by one factor.
    """
    values, longest = base.values, np.log(len(inputs)) / 2 + 1
    scales = {Key("second scale", j): values[Key("scale", j)] for j in inputs}
    for r in range(len(base.structure.turned)):
        scales[Key("turned second scale", order=r)] = values[Key("turned scale", order=r)]

    def start(variance: float, shift: float) -> Values:
        shifted = {key: min(value + shift, longest) for key, value in scales.items()}
        return {**shifted, Key("second variance"): variance}

    starts = [start(max(values.get(Key("noise"), -np.inf) - 1, level - 7), -1.5)]
    if base.evidence.layout and base.structure.family == "matern12":
        detail = float(np.log(np.nanmedian(base.std) ** 2 + 1e-300)) + 1
        starts.insert(0, start(detail, min(detail - values[Key("variance")], 0)))
    return _changed(base, *starts, second=inputs)


def _of_family(values: Values, old: str | None, new: str) -> Values:
    """The length scales at which another family falls about as fast."""
    families = [*FAMILY_NAMES]
    shift = 0.6 * (families.index(str(old)) - families.index(new))
    roles = "scale", "own scale", "turned scale"
    return {key: value + shift for key, value in values.items() if key.role in roles}


def _smooth_and_rough(base: Fit, inputs: Inputs, level: float) -> Move:
    """A family between the two fits their sum, if the noise takes a part of the rough one."""
    start = {
        **_of_family(base.values, base.structure.family, "gaussian"),
        **{Key("second scale", j): base.values[Key("scale", j)] for j in inputs},
        Key("second variance"): level - 2,
        Key("noise"): base.values.get(Key("noise"), 0) - 0.7,
    }
    return _changed(base, start, family="gaussian", second=inputs, second_family="matern12")


def with_trend(base: Fit, time: int) -> Move:
    level, scale = float(np.log(np.var(base.model.data.y) + 1e-300)), Key("scale", time)
    fine = {Key("variance"): level - 3, scale: min(base.values.get(scale, 0.0), -1.5)}
    return _changed(base, {}, fine, time=time, trend=True)


def _of_tables(base: Fit, inputs: Inputs, hints: Hints, level: float) -> Iterator[tuple[str, Move]]:
    """For categories and series. `level` is the response's log variance."""
    s, values = base.structure, base.values
    few = tuple(j for j, count in s.categories if j in inputs and 3 < count <= MOST_LEVELS)
    if few and not s.placed and not s.product:
        yield "placed levels", partial(_placed, base, few)
    if (time := hints.time) not in s.inputs + s.ignored:
        return
    scale = Key("scale", time)
    if not s.trend:
        yield "trend", with_trend(base, time)
    taken, order = np.array(base.model.kernel.source.periods), len(s.seasons) + 1
    others = s.within_seasons or tuple(j for j in inputs if j != time)
    for period, is_fixed in hints.periods:
        if np.all(np.abs(np.log(taken / period)) > 0.02):
            start = {
                Key("period", time, order): np.log(period),
                Key("season variance", order=order): level - 2,
            }
            # The core may have followed the season by a short length scale.
            slow = {**start, scale: max(values.get(scale, 0.0), 0.0)}
            parts = {
                "seasons": (*s.seasons, period * is_fixed),
                "within_seasons": others,
                "trend": True,
            }
            yield f"season {period}", _changed(base, start, slow, time=time, **parts)


def site_effects(base: Fit, hints: Hints) -> Iterator[Move]:
    for sites, width in () if hints.has_arbitrary_axes(base.structure) else hints.sites:
        if within := tuple(j for j in _leading_inputs(base) if j not in sites):
            # The core may have taken the offsets for fine detail.
            smooth = {Key("scale", j): max(base.values[Key("scale", j)], 0.5) for j in sites}
            yield _changed(base, {}, smooth, sites=sites, within_sites=within, site_width=width)


def fewer_inputs(base: Fit) -> Iterator[Move]:
    """Plain kernels of the inputs with the shortest length scales: one, two, three, and so on."""
    inputs, values = base.structure.inputs, base.values
    ranked = sorted(inputs, key=lambda j: values[Key("scale", j)])
    for count in (
        c for c in (1, 2, 3, 4, 6, 8, 12, 16, 24) if len(inputs) > 4 and c <= len(inputs) / 2
    ):
        start = {
            Key("scale", order=0): float(
                np.median([values[Key("scale", j)] for j in ranked[:count]])
            )
        }
        louder = {**start, Key("noise"): float(np.log(np.nanmedian(base.std) ** 2))}
        yield _changed(
            base,
            start,
            louder,
            inputs=tuple(sorted(ranked[:count])),
            ignored=tuple(sorted(ranked[count:])),
        )


def moves(base: Fit, freedom: Freedom) -> Iterator[tuple[str, Move]]:
    s, values, hypothesis = base.structure, base.values, base.hypothesis
    inputs = _leading_inputs(base)
    variance, level = values[Key("variance")], float(np.log(np.var(base.model.data.y)))
    count = np.log(len(inputs))
    quieter = {Key("noise"): min(values.get(Key("noise"), 0), level - 5)}
    by_axis = not freedom.hints.has_arbitrary_axes(s)
    # Along the inputs that make a site, a part of their own would only repeat the sites' effects.
    own = tuple(j for j in inputs if j not in s.sites)
    if by_axis and len(inputs) > 1 and own and not s.additive:
        start = {
            Key("variance"): variance - 2,
            **_each("own variance", inputs, level - count),
            **quieter,
        }
        inherited = {
            **start,
            **_each("own variance", inputs, level + 2),
            **_each("own scale", inputs, 0.0),
            Key("variance"): level,
            Key("noise"): level - 12,
            **_each("scale", s.inputs, 1.0 + count / 2),
        }
        yield "additive", _changed(base, start, inherited, additive=own)
    if by_axis and len(inputs) > 1 and not s.product and not s.turned and not s.placed:
        start = {
            Key("variance"): level + 1,
            Key("scale", order=0): 0.3,
            **_each("scale", inputs, 0.3),
            **quieter,
        }
        shares = _each("share", inputs, 2.0)
        yield "product", _changed(base, start, shares, product=True, inputs=inputs)
    if not s.second:
        yield "second scale", _second_scale(base, inputs, level)
        if base.evidence.layout and s.family in ("matern32", "matern52"):  # it takes many rows
            yield "smooth and rough", _smooth_and_rough(base, inputs, level)
    elif s.second_family != "matern12":
        longer = {k: v + 0.6 for k, v in values.items() if k.role.endswith("second scale")}
        yield "rough second scale", _changed(base, longer, second_family="matern12")
    yield from local_steps(base, s.local or inputs, freedom.largest_box, freedom.noise)
    # A warp of the time would bend every forecast.
    numeric = s.numeric(inputs)
    if by_axis and not s.warped and (warped := tuple(j for j in numeric if j != s.time)):
        yield "warped", _changed(base, warped=warped)
    if len(s.turned) < min(len(numeric) - 1, 2) and not s.product:
        yield "turned", partial(_turned, base, numeric)
    yield from _of_tables(base, inputs, freedom.hints, level)
    if not s.amplitude and not base.evidence.is_tied:
        yield "amplitude", _changed(base, amplitude=inputs)
    if freedom.noise and not s.varying:
        along = tuple(sorted(s.inputs + s.ignored))
        along = along if len(along) <= 2 * RICH_INPUTS else inputs
        yield (
            "varying noise",
            _changed(base, varying=along, noise_steps=varying_noise(s, along).noise_steps),
        )
    if (
        freedom.transform
        and hypothesis.transform == "none"
        and len(np.unique(base.model.data.y)) > 2
    ):
        yield (
            "transform",
            partial(
                fit, hypothesis._replace(transform="bent"), base.evidence, [{**values, BEND: 0.0}]
            ),
        )
        if base.evidence.is_positive:
            yield "log", partial(fit, hypothesis._replace(transform="log"), base.evidence, [values])
    if freedom.outliers:
        yield "outliers", partial(without_outliers, base, [] if hypothesis.outliers else [{}])
    if hypothesis.outliers:
        yield "all rows", partial(fit, hypothesis._replace(outliers=()), base.evidence, [values])
    families = [*FAMILY_NAMES]
    for name, step in (("rougher", -1), ("smoother", 1)):
        if 0 <= (i := families.index(str(s.family)) + step) < len(families):
            yield (
                name,
                _changed(base, _of_family(values, s.family, families[i]), family=families[i]),
            )
