"""What a file holds of a `Kriging` model: the inputs once, and then each target's own part."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_array

from krigo._auto.candidates import Candidate
from krigo._auto.choice import Calibration, Choice
from krigo._auto.method_choice import suitable
from krigo._base.columns import Columns
from krigo._base.globe import Globe
from krigo._base.levels import Levels
from krigo._base.times import Clock
from krigo._base.typing import Indices
from krigo._estimators.kriging import Kriging
from krigo._model.data import Data, Model
from krigo._model.jitter import with_least_jitter
from krigo._model.noise import Noise
from krigo._model.transform import Transform, transformed
from krigo._model.trend import Trend
from krigo._model.units import InputMap, ResponseMap
from krigo._process.approximate import MAX_NEIGHBORS, MAX_RANK, ApproximateProcess, Approximation
from krigo._process.component import Component, Tails
from krigo._process.exact import EXACT
from krigo._process.inducing import Inducing
from krigo._process.layout import Layout, Lists
from krigo._process.mixture import Mixture, as_mixture
from krigo._process.process import Method, Process
from krigo._process.protocol import MEAN_ONLY
from krigo._process.targets import joined, require_memory_for_targets
from krigo.kernels._resolved import resolve


def describe(model: Kriging) -> dict[str, Any]:
    parts = model._fitted.by_target()
    first, columns = as_mixture(parts[0]), model._columns
    return {
        "X": first.data.X,
        "inputs": first.inputs._asdict(),
        "clocks": {j: clock._asdict() for j, clock in columns.clocks.items()},
        "levels": {j: each.values for j, each in columns.levels.items()},
        "globe": columns.globe and columns.globe._asdict(),
        "target_names": model._target_names,
        "trend": first.data.trend and first.data.trend._asdict(),
        "targets": [*map(_describe_target, model._choices, parts, strict=True)],
    }


def _describe_target(choice: Choice, fitted: Process | Mixture) -> dict[str, Any]:
    mixture = as_mixture(fitted)
    data, everyone = mixture.data, np.arange(mixture.rows)
    candidates = {name: vars(each) for name, each in choice.candidates.items()}
    return {
        "y": data.y,
        "response": mixture.response._asdict(),
        "known_noise": data.noise.known if data.noise.known.any() else 0.0,
        "components": [_describe_component(each, everyone) for each in mixture.components],
        "mixture": None
        if fitted is not mixture
        else {
            "copies": [
                np.flatnonzero(mixture.originals != everyone).tolist(),
                mixture.originals[mixture.originals != everyone].tolist(),
            ],
            "limits": mixture.limits,
            "tails": mixture.tails._asdict(),
        },
        "choice": vars(choice)
        | {
            "candidates": candidates,
            "outliers": choice.outliers.tolist(),
            "calibration": choice.calibration and choice.calibration._asdict(),
        },
    }


def _describe_component(component: Component, everyone: Indices) -> dict[str, Any]:
    kernel, data, _, _ = component.process.model
    return {
        "kernel": kernel.source,
        **_describe_method(component.process),
        "restricted": data.restricted,
        "jitter": data.noise.jitter,
        "transform": component.transform.fields(),
        "rows": None if len(component.rows) == len(everyone) else component.rows,
        "weight": component.weight,
        "widening": component.widening,
    }


def _describe_method(process: Process) -> dict[str, Any]:
    if not isinstance(process, ApproximateProcess):
        return {"method": None, "layout": None}
    inducing, blocks, _ = process.layout
    return {
        "method": vars(process.method),
        "layout": {"inducing": vars(inducing), **blocks._asdict(), "laid_out": process.laid_out},
    }


def _restore_method(saved: dict[str, Any] | None) -> Method:
    if saved is None:
        return EXACT
    method = Approximation(**saved)
    if not (0 < method.neighbors <= MAX_NEIGHBORS and 0 < method.rank <= MAX_RANK):
        raise ValueError(f"The limits are {MAX_NEIGHBORS} neighbours and rank {MAX_RANK}.")
    return method


def _conditioning(saved: dict[str, Any], rows: int) -> Callable[[Model], Process]:
    """Without a layout, the size of an approximation is chosen afresh."""
    method, layout = _restore_method(saved["method"]), saved["layout"]
    if not isinstance(method, Approximation):
        return method.condition
    if layout is None:
        return partial(suitable, neighbors=None, exact_among=None)
    inducing, blocks = Inducing(**layout["inducing"]), Lists(layout["rows"], layout["bounds"])
    check_array(inducing.points)
    is_whole = (
        np.array_equal(np.sort(blocks.rows), np.arange(rows)) and 0 < layout["laid_out"] <= rows
    )
    if not is_whole or len(inducing) > MAX_RANK or np.diff(blocks.bounds).max() > method.size:
        raise ValueError("Its layout does not match its rows.")
    return partial(
        method.condition,
        layout=Layout(inducing, blocks),
        laid_out=layout["laid_out"],
    )


def restore(model: Kriging, content: dict[str, Any]) -> None:
    X, targets = check_array(content["X"]), content["targets"]
    inputs, trend = InputMap(**content["inputs"]), content["trend"] and Trend(**content["trend"])
    if trend is not None and trend.checked().degree not in (0, 1, 2):
        raise ValueError("It has an unknown trend.")
    size = sum(
        _restore_method(each["method"]).footprint(len(X if each["rows"] is None else each["rows"]))
        for saved in targets
        for each in saved["components"]
    )
    require_memory_for_targets(size, len(targets), len(X))
    parts = []
    for saved in targets:
        y, known = saved["y"].reshape(len(X)), np.broadcast_to(saved["known_noise"], len(X))
        check_array([y, known])
        parts.append(_restore_target(saved, Data(X, y, Noise(known), trend), inputs))
        parts[-1].predicting()(
            np.zeros((1, X.shape[1])), MEAN_ONLY, None, None
        )  # checks every shape
    model._columns, model._target_names = _restore_columns(model, content), content["target_names"]
    model._adopt([_restore_choice(**saved["choice"]) for saved in targets], joined(parts))


def _restore_columns(model: Kriging, content: dict[str, Any]) -> Columns:
    globe = content["globe"] and Globe(**content["globe"])
    model.n_features_in_ -= bool(globe)
    own = range(model.n_features_in_)
    return Columns(
        {own[j]: Clock(**each) for j, each in content["clocks"].items()},
        {own[j]: Levels(each) for j, each in content["levels"].items()},
        globe and globe._replace(lon=own[globe.lon], lat=own[globe.lat]),
    )


def _restore_target(saved: dict[str, Any], data: Data, inputs: InputMap) -> Process | Mixture:
    response, mixture = ResponseMap(**saved["response"]), saved["mixture"]
    own = response if mixture is None else ResponseMap()
    components = [_restore_component(each, data, inputs, own) for each in saved["components"]]
    if mixture is None:
        (only,) = components
        return only.process
    if not np.isclose(sum(abs(each.weight) for each in components), 1):
        raise ValueError("Its weights do not sum to one.")
    originals, (copies, of) = np.arange(len(data.y)), mixture["copies"]
    originals[copies] = originals[of]
    return Mixture(
        components, data, inputs, response, originals, Tails(**mixture["tails"]), mixture["limits"]
    )


def _restore_component(
    saved: dict[str, Any], data: Data, inputs: InputMap, response: ResponseMap
) -> Component:
    rows, transform = np.arange(len(data.y)), Transform(**saved["transform"])
    if saved["rows"] is not None:
        rows, data = rows[saved["rows"]], data.take(saved["rows"])
    data = transformed(data, transform)._replace(restricted=saved["restricted"])
    model = Model(
        resolve(saved["kernel"]), data.with_jitter(float(saved["jitter"])), inputs, response
    )
    # Another processor rounds differently, and may need jitter where the first did not.
    process = with_least_jitter(_conditioning(saved, len(rows)), model)
    return Component(process, transform, rows, float(saved["weight"]), float(saved["widening"]))


def _restore_choice(
    candidates: dict[str, Any], outliers: list[int], calibration: Any, **rest: Any
) -> Choice:
    return Choice(
        candidates={name: Candidate(**each) for name, each in candidates.items()},
        outliers=np.array(outliers, dtype=np.intp),
        calibration=calibration and Calibration(**calibration),
        **rest,
    )
