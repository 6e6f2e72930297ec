"""From a call's scores to the decisions that `record=true` stores."""

import json
from contextlib import suppress
from typing import Any

import numpy as np

from model_core.columns.labels import find_label
from model_core.errors import InputError
from model_core.model.scoring import Scored
from model_core.options import Limits
from model_core.spelling.words import spell
from model_core.tables.table import Table
from service.records import Loaded
from service.schemas import PredictRequest
from service.store.decisions import Decided, is_id
from service.store.tables import MAX_ID

NO_SHADOW = (None,) * 4


def decisions_of(
    loaded: Loaded,
    shadow: Loaded | None,
    table: Table,
    scored: Scored,
    options: PredictRequest,
    limits: Limits,
) -> list[Decided]:
    """One for each row that was scored."""
    if scored.ids is None:
        detail = "`record=true` needs an id for each row. Name its column in `id_column`."
        raise InputError("invalid_option", detail)
    layer, rows = scored.layer, _scored_rows(scored)
    ids = [spell(scored.ids[row]) for row in rows]
    if not all(map(is_id, ids)):
        row = next(row for row, id in zip(rows, ids, strict=True) if not is_id(id))
        raise InputError(
            "invalid_value",
            f"The id in row {row + 1} is missing, or is not printable text of at most {MAX_ID} "
            "characters. Nothing was recorded. Correct it.",
        )
    chosen, probabilities = scored.indices(options.threshold), layer.probabilities(scored.scores)
    if layer.positive is None:
        kept = probabilities[chosen, np.arange(len(chosen))]
    else:
        kept = probabilities[layer.positive]
    shadowed: dict[int, tuple[Any, ...]] = {}
    if shadow and shadow.version != loaded.version:
        with suppress(Exception):  # It must never fail the answer. It may need other columns.
            shadowed = _shadow_verdicts(loaded, shadow, table, options, limits)
    return [
        Decided(id, prediction, probability, *shadowed.get(row, NO_SHADOW))
        for row, id, prediction, probability in zip(
            rows, ids, chosen.tolist(), kept.tolist(), strict=True
        )
    ]


def _scored_rows(scored: Scored) -> list[int]:
    skipped = {error.row - 1 for error in scored.errors or ()}
    return [row for row in range(scored.scores.shape[1] + len(skipped)) if row not in skipped]


def _shadow_verdicts(
    loaded: Loaded, shadow: Loaded, table: Table, options: PredictRequest, limits: Limits
) -> dict[int, tuple[Any, ...]]:
    """By row, in the classes of the version that answered. The shadow keeps its own threshold."""
    scored = shadow.model.score(table, options.model_copy(update={"on_error": "skip"}), limits)
    ours, theirs, chosen = loaded.model.classes, shadow.model.classes, scored.indices().tolist()
    probabilities = scored.layer.probabilities(scored.scores)
    if (positive := loaded.model.positive_label) is None:
        kept = probabilities[chosen, np.arange(len(chosen))]
    else:
        place = loaded.model.layer.positive if ours == theirs else find_label(positive, theirs)
        kept = np.zeros(len(chosen)) if place is None else probabilities[place]
    places = {at: at if ours == theirs else find_label(theirs[at], ours) for at in set(chosen)}
    return {
        row: (shadow.version, len(ours), probability, json.dumps(theirs[at]))
        if places[at] is None
        else (shadow.version, places[at], probability, None)
        for row, at, probability in zip(_scored_rows(scored), chosen, kept.tolist(), strict=True)
    }
