"""The content of an earlier format, brought to the present one."""

from typing import Any

import numpy as np


def upgraded(version: int, content: dict[str, Any]) -> dict[str, Any]:
    if version > 1:
        return content
    content = content | {"frame_library": "pandas"}
    return _kriging_from_version_1(content) if content["class"] == "Kriging" else content


def _kriging_from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Each target had the inputs again, one process, and its jitter within its known noise.

    Nearest neighbours and averaged cells become the approximation, at the same hyperparameters.
    """
    data, units = (content["targets"][0][key] for key in ("data", "units"))
    trend = data["trend"] and dict(zip(("degree", "centre", "scale"), data["trend"], strict=True))
    return content | {
        "X": data["X"],
        "inputs": {"centre": units["x_mean"], "scale": units["x_scale"]},
        "clocks": {},
        "levels": {},
        "globe": None,
        "target_names": None,
        "trend": trend,
        "targets": [*map(_target_from_version_1, content["targets"])],
    }


def _target_from_version_1(saved: dict[str, Any]) -> dict[str, Any]:
    return {
        "y": saved["data"]["y"],
        "response": {"centre": saved["units"]["y_mean"], "scale": saved["units"]["y_scale"]},
        "known_noise": np.maximum(saved["data"]["noise"] - saved["jitter"], 0),
        "components": [
            {key: saved[key] for key in ("jitter", "kernel")}
            | {
                "restricted": saved["data"]["restricted"],
                "method": None
                if saved["method"]["exact"] and not saved["method"]["merged"]
                else {},
                "layout": None,
                "transform": {},
                "rows": None,
                "weight": 1,
                "widening": 1,
            }
        ],
        "mixture": None,
        "choice": {
            "is_exact": saved["exact_search"],
            "candidates": {
                name: each | {"weight": float(name == saved["name"])}
                for name, each in saved["candidates"].items()
            },
            "outliers": [],
            "calibration": None,
            **{key: saved[key] for key in ("name", "rows", "copies")},
        },
    }
