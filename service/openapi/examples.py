"""Requests that run as they stand, `/train` first. The rows are from Fisher's iris data."""

from typing import Any

# Not `default`, so that trying the page never replaces a model in use.
MODEL = "example"
NAMES = ["sepal_length", "sepal_width", "petal_length", "petal_width"]
ROWS = {
    "setosa": [
        [5.1, 3.5, 1.4, 0.2], [4.9, 3.0, 1.4, 0.2], [4.7, 3.2, 1.3, 0.2],
        [4.6, 3.1, 1.5, 0.2], [5.0, 3.6, 1.4, 0.2],
    ],
    "versicolor": [
        [7.0, 3.2, 4.7, 1.4], [6.4, 3.2, 4.5, 1.5], [6.9, 3.1, 4.9, 1.5],
        [5.5, 2.3, 4.0, 1.3], [6.5, 2.8, 4.6, 1.5],
    ],
    "virginica": [
        [6.3, 3.3, 6.0, 2.5], [5.8, 2.7, 5.1, 1.9], [7.1, 3.0, 5.9, 2.1],
        [6.3, 2.9, 5.6, 1.8], [6.5, 3.0, 5.8, 2.2],
    ],
}  # fmt: skip
NEW_ROWS = [[5.4, 3.9, 1.7, 0.4], [5.7, 2.8, 4.5, 1.3], [7.6, 3.0, 6.6, 2.1]]

_TRAINING = {
    "model": MODEL,
    "feature_names": NAMES,
    "features": [row for rows in ROWS.values() for row in rows],
    "labels": [label for label, rows in ROWS.items() for _ in rows],
}
_LABELLED = {"model": MODEL, "features": NEW_ROWS, "labels": list(ROWS)}
_RECORD = {"model": MODEL, "features": dict(zip(NAMES, NEW_ROWS[0], strict=True))}
_VECTORS = {"model": MODEL, "features": NEW_ROWS}

BY_PATH: dict[str, dict[str, Any]] = {
    "/train": {"Vectors": _TRAINING, "As a job": _TRAINING | {"wait": False}},
    "/predict": {"Vectors": _VECTORS, "One record": _RECORD | {"probabilities": True}},
    "/decision_function": {"Vectors": _VECTORS, "One record": _RECORD},
    "/evaluate": {"Vectors": _LABELLED},
    "/cross_validate": {"Three folds": _TRAINING | {"folds": 3}},
    "/compare": {"The live version and the first": _LABELLED | {"baseline": 1}},
    "/explain": {"One record": _RECORD},
    "/drift": {"Vectors": _VECTORS},
    "/feedback": {"Ids and labels": {"model": MODEL, "ids": [17, 18, 19], "labels": list(ROWS)}},
    "/inspect": {"Vectors": {"features": NEW_ROWS, "feature_names": NAMES}},
}
INFERENCE = {
    "One matrix": {
        "inputs": [{"name": "features", "datatype": "FP64", "shape": [3, 4], "data": NEW_ROWS}]
    },
    "One tensor a column": {
        "inputs": [
            {"name": name, "datatype": "FP64", "shape": [1], "data": [value]}
            for name, value in zip(NAMES, NEW_ROWS[0], strict=True)
        ],
        "outputs": [{"name": "predict"}],
    },
}
INVOCATION = {"Vectors": {"instances": NEW_ROWS, "parameters": {"model": MODEL}}}
FORM = {"model": MODEL, "target": "species"}
"""For `examples/iris.csv`."""
