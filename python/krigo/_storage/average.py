"""What a file holds of a `WeightedAverageRegressor`."""

from typing import Any

from krigo._estimators.weighted_average import WeightedAverageRegressor

# The names in a file are the format; the attributes that they fill may be renamed.
_FIELDS = {
    "X": "X_train_",
    "y": "_centred",
    "y_mean": "y_mean_",
    "extent": "_extent",
    "sharpness": "_sharpness",
}


def describe(model: WeightedAverageRegressor) -> dict[str, Any]:
    return {name: getattr(model, attribute) for name, attribute in _FIELDS.items()}


def restore(model: WeightedAverageRegressor, content: dict[str, Any]) -> None:
    for name, attribute in _FIELDS.items():
        setattr(model, attribute, content[name])
    model.predict(content["X"][:1])  # the core checks every shape
