"""What a file holds of a `Kriging` model: the inputs once, and then each target's own part."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from krigo._auto.candidates import Candidate
from krigo._auto.selection import Choice
from krigo._base.times import Clock
from krigo._estimators.kriging import Kriging
from krigo._model.data import Data, Model
from krigo._model.jitter import with_least_jitter
from krigo._model.noise import Noise
from krigo._model.trend import Trend
from krigo._model.units import InputMap, ResponseMap
from krigo._process.cells import Cells
from krigo._process.exact import EXACT
from krigo._process.neighbors import MAX_NEIGHBORS, Neighbors
from krigo._process.process import Method, Process
from krigo._process.targets import joined, require_memory_for_targets
from krigo.kernels._resolved import resolve


def describe(model: Kriging) -> dict[str, Any]:
    processes = model._fitted.processes()
    _, data, inputs, _ = processes[0].model
    return {
        "X": data.X,
        "inputs": inputs._asdict(),
        "clocks": {j: clock._asdict() for j, clock in model._clocks.items()},
        "trend": data.trend and data.trend._asdict(),
        "restricted": data.restricted,
        "targets": [*map(_describe_target, model._choices, processes)],
    }


def _describe_target(choice: Choice, process: Process) -> dict[str, Any]:
    kernel, data, _, response = process.model
    candidates = {name: vars(each) for name, each in choice.candidates.items()}
    return {
        "y": data.y,
        "response": response._asdict(),
        "known_noise": data.noise.known if data.noise.known.any() else 0.0,
        "jitter": data.noise.jitter,
        "kernel": kernel.source,
        "method": _describe_method(process.method),
        "choice": {**vars(choice), "candidates": candidates},
    }


def _describe_method(method: Method) -> dict[str, Any]:
    inner, local = (method.inner, method.neighbors) if isinstance(method, Cells) else (method,) * 2
    neighbors = (local.fitting, local.predicting) if isinstance(local, Neighbors) else None
    return {"exact": inner == EXACT, "neighbors": neighbors, "merged": inner is not method}


def _restore_method(exact: bool, neighbors: tuple[int, int] | None, merged: bool) -> Method:
    if exact and not merged:
        return EXACT
    if neighbors is None or max(neighbors) > MAX_NEIGHBORS:
        raise ValueError(f"The limit is {MAX_NEIGHBORS} neighbours.")
    local = Neighbors(*neighbors)
    return Cells(EXACT if exact else local, local) if merged else local


def restore(model: Kriging, content: dict[str, Any]) -> None:
    X, targets = check_array(content["X"]), content["targets"]
    inputs, trend = InputMap(**content["inputs"]), content["trend"] and Trend(**content["trend"])
    if trend is not None and trend.checked().degree not in (0, 1, 2):
        raise ValueError("It has an unknown trend.")
    methods = [_restore_method(**saved["method"]) for saved in targets]
    size = sum(method.footprint(len(X)) for method in methods)
    require_memory_for_targets(size, len(targets), len(X))
    choices, processes = [], []
    for saved, method in zip(targets, methods, strict=True):
        y, known = saved["y"].reshape(len(X)), np.broadcast_to(saved["known_noise"], len(X))
        check_array([y, known])
        data = Data(X, y, Noise(known, float(saved["jitter"])), trend, content["restricted"])
        whole = Model(resolve(saved["kernel"]), data, inputs, ResponseMap(**saved["response"]))
        # Another processor rounds differently, and may need jitter where the first did not.
        processes.append(with_least_jitter(method.condition, whole))
        processes[-1].mean(np.zeros((1, X.shape[1])))  # the core checks every shape
        candidates = {k: Candidate(**v) for k, v in saved["choice"]["candidates"].items()}
        choices.append(Choice(**saved["choice"] | {"candidates": candidates}))
    model._clocks = {range(X.shape[1])[j]: Clock(**each) for j, each in content["clocks"].items()}
    model._adopt(choices, joined(processes))
