"""The answers of a version as plain data, with arrays left as arrays for `to_json`."""

import json
from typing import Any

import orjson
from numpy.typing import NDArray

from model_core.arrays import Indices
from model_core.errors import BadRow, Notice
from model_core.model.scoring import Scored
from model_core.model.shares import DenseShares
from model_core.reports import Answer, Parameters
from service.records import Loaded
from service.schemas import LISTED_TERMS, PredictRequest

Json = dict[str, Any]


def to_json(answer: object) -> bytes:
    """An answer's bytes, written straight from its arrays."""
    try:
        return orjson.dumps(answer, _written, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:  # An integer past 64 bits, or an array that is not contiguous.
        text = json.dumps(answer, default=lambda array: array.tolist(), separators=(",", ":"))
        return text.encode()


def _written(value: Any) -> Any:
    return (
        orjson.Fragment(_records_json(value)) if isinstance(value, DenseShares) else value.tolist()
    )


def _records_json(shares: DenseShares) -> bytes:
    """An object a row, with no Python object for a cell: the keys are put in among the numbers."""
    if not shares.values.size:
        return orjson.dumps(shares.tolist())
    numbers = orjson.dumps(shares.values.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    first, *others = (orjson.dumps(name) + b":" for name in shares.names)
    keys = (*(b"," + key for key in others), b"},{" + first) * len(shares.values)
    return b"".join([b"[{", first, numbers[1:-1].replace(b",", b"%b") % keys[:-1], b"}]"])


def predict(loaded: Loaded, scored: Scored, options: PredictRequest) -> tuple[Json, Indices]:
    """The answer, and the scored rows' predictions as indices into the classes."""
    indices = scored.indices(options.threshold)
    answer: Json = {"model": loaded.name, "version": loaded.version}
    answer["predictions"] = scored.with_gaps(labels_of(indices, loaded.model.labels))
    if options.probabilities:
        answer["classes"] = loaded.model.classes
        answer["probabilities"] = scored.with_gaps(scored.probabilities())
    return _with_remarks(answer, scored), indices


def decide(loaded: Loaded, scored: Scored) -> Json:
    answer = {
        "model": loaded.name,
        "version": loaded.version,
        "classes": loaded.model.classes,
        "positive_label": loaded.model.positive_label,
        "scores": scored.with_gaps(scored.decision()),
    }
    return _with_remarks(answer, scored)


def describe(loaded: Loaded, weights: bool | None = None) -> Json:
    """A version's training answer and effects, and its parameters if they are few or asked for."""
    model, shape = loaded.model, loaded.model.layer.weights.shape
    answer = signed(loaded, model.report)
    answer |= {"effects": model.effects().model_dump(mode="json"), "term_count": shape[1]}
    if weights is None:
        weights = shape[1] <= LISTED_TERMS and shape[0] * shape[1] <= 25 * LISTED_TERMS
    listed = model.parameters().model_dump(mode="json") if weights else {}
    return answer | dict.fromkeys(Parameters.model_fields) | listed


def labels_of(indices: Indices, labels: NDArray[Any]) -> Any:
    """Numbers stay in an array, from which JSON is written several times as fast."""
    if len(indices) == 1:
        return [labels.item(indices[0])]
    taken = labels.take(indices)
    return taken.tolist() if taken.dtype.hasobject else taken


def plain_warnings(warnings: list[Notice]) -> list[Json]:
    return [{"code": notice.code, "message": notice.message} for notice in warnings]


def plain_errors(errors: list[BadRow]) -> list[Json]:
    return list(map(vars, errors))


def _with_remarks(answer: Json, scored: Scored) -> Json:
    if scored.ids is not None:
        answer["ids"] = scored.ids
    if scored.errors is not None:
        answer["errors"] = plain_errors(scored.errors)
    answer["warnings"] = plain_warnings(scored.warnings) if scored.warnings else []
    return answer


def signed(loaded: Loaded, answer: Answer) -> Json:
    return {"model": loaded.name, "version": loaded.version, **answer.model_dump(mode="json")}
