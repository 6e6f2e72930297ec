"""Formats 1 and 2, which share one layout, in today's. Nothing else knows of them."""

from base64 import b64decode
from collections import Counter
from typing import Any

import numpy as np

from model_core.arrays import Floats
from model_core.options import TrainOptions

Json = dict[str, Any]


def upgrade(old: Json) -> tuple[Json, Json]:
    """The fields of `Contents`, and the report."""
    schema, layer, profile, report = (old[k] for k in ("columns", "layer", "profile", "report"))
    terms, places = _terms(layer["encoding"], schema)
    weights, means = _array(layer["weights"]), _array(profile["means"])
    spreads = _array(profile.pop("spreads"))
    kept = [at[:0] if "sources" in term else at for term, at in zip(terms, places, strict=True)]

    del schema["labels"]
    schema |= {"classes": report["classes"], "positive": layer["positive"]}
    for column in schema["columns"]:
        del column["mean"], column["std"]
    layer |= {
        "encoding": {"terms": terms},
        "weights": weights[:, np.concatenate(places)],
        "bias": _array(layer["bias"]),
        "calibration": {name: _array(line) for name, line in layer["calibration"].items()},
    }
    profile |= {
        "counts": _array(profile["counts"]),
        "means": [means[:, at] for at in kept],
        "variances": np.square(spreads[:, np.concatenate(places[:2])]).mean(axis=0),
        "covariances": np.zeros((0, 0)),
        "sketch": {"plain": profile["sketch"]},
        "fingerprint": report["fingerprint"],
    }
    # Which of these were given, and which chosen, was not kept.
    chosen = ("l2", "epochs", "batch_size", "learning_rate")
    given = {k: v for k, v in report["options"].items() if v is not None and k not in chosen}
    bent = any(term["kind"] == "segment" for term in terms)
    report["options"]["terms"] = "additive" if bent else "linear"
    usual = {name: field.default for name, field in TrainOptions.model_fields.items()}
    usual["multiclass"] = "softmax" if given.get("loss") == "logistic" else "ovr"
    given = {k: v for k, v in given.items() if v != usual.get(k)}
    return {"columns": schema, "layer": layer, "profile": profile, "given": given}, report


def _terms(encoding: Json, schema: Json) -> tuple[list[Json], list[Any]]:
    """The terms, and the places that each had among the weights."""
    mean, std, names = _array(encoding["mean"]), _array(encoding["std"]), schema["numeric"]
    marked, segments = np.array(encoding["gaps"]), encoding["segments"]
    sizes = [len(names), len(marked), len(segments)]
    sizes += [len(v["values"]) + 1 + v["saw_missing"] for v in encoding["vocabularies"]]
    numbers, marks, clipped, *categories = np.split(np.arange(len(mean)), np.cumsum(sizes)[:-1])
    terms: list[Json] = [
        {"kind": "number", "columns": names},
        {"kind": "missing", "columns": names, "missing_columns": marked},
    ]
    places = [numbers, marks]

    # Only wild values gave a column a lone segment.
    counts = Counter(column for column, _, _ in segments)
    for kind, lone in (("clipped", True), ("segment", False)):
        own = [i for i, (column, _, _) in enumerate(segments) if (counts[column] == 1) == lone]
        if own:
            columns, low, high = zip(*(segments[i] for i in own), strict=True)
            sources = [(column, names[column], (names[column],)) for column in columns]
            ends = {"low": np.array(low), "high": np.array(high)}
            terms.append({"kind": kind, "sources": sources, **ends})
            places.append(clipped[own])
    terms = [term | {"std": std[at]} for term, at in zip(terms, places, strict=True)]

    named = zip(schema["categorical"], encoding["vocabularies"], strict=True)
    for place, (name, fields) in enumerate(named):
        pooled = None if fields["pooled"] is None else np.array(fields["pooled"])
        terms.append(
            fields | {"kind": "category", "column": name, "place": place, "pooled": pooled}
        )
    places += categories
    return [term | {"mean": mean[at]} for term, at in zip(terms, places, strict=True)], places


def _array(written: Any) -> Floats:
    shape, data = written
    return np.frombuffer(b64decode(data), "<f8").reshape(shape)
