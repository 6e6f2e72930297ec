"""From a call's scores to the decisions that `record=true` stores."""

import json
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from model_core.columns.labels import find_label
from model_core.columns.values import only_rows
from model_core.errors import InputError
from model_core.model.scoring import Scored
from model_core.options import Limits
from model_core.spelling.words import spell
from model_core.tables.bad_rows import MOST_LISTED, Fault, list_bad_rows, refusal, skip_notice
from model_core.tables.table import Table
from service.records import Loaded
from service.schemas import PredictRequest
from service.store.decisions import BATCH, Decided, Recording, is_id
from service.store.tables import MAX_ID

NO_SHADOW = (None,) * 4


def _recordable(scored: Scored) -> Scored:
    """A row whose id cannot be stored is a bad row too: it is refused, or skipped."""
    if (ids := scored.ids) is None:
        detail = "`record=true` needs an id for each row. Name its column in `id_column`."
        raise InputError("invalid_option", detail)
    rows = _scored_rows(scored)
    has_id = [is_id(spell(ids[row])) for row in rows]
    if all(has_id):
        return scored
    fault = Fault(np.array(rows)[np.logical_not(has_id)], None, "invalid_value", _lacks_id)
    if scored.errors is None:
        raise refusal(*list_bad_rows([fault], ids, MOST_LISTED))
    errors = sorted(scored.errors + list_bad_rows([fault], ids)[0], key=lambda error: error.row)
    notices = [notice for notice in scored.warnings if notice.code != "rows_skipped"]
    good = np.flatnonzero(has_id)
    return replace(
        scored,
        scores=scored.scores[:, good],
        features=None if scored.features is None else only_rows(scored.features, good),
        errors=errors,
        warnings=[skip_notice(errors[0], len(errors)), *notices],
    )


def _lacks_id(row: int) -> str:
    return (
        f"The id in row {row + 1} is missing, or is not printable text of at most {MAX_ID} "
        "characters, so the row cannot be recorded. Correct it."
    )


def decisions_of(
    loaded: Loaded,
    shadow: Loaded | None,
    table: Table,
    scored: Scored,
    options: PredictRequest,
    limits: Limits,
) -> tuple[Scored, list[Recording]]:
    """The rows that can be recorded, and their decisions in parts that suit a transaction."""
    scored = _recordable(scored)
    assert scored.ids is not None
    layer, rows = scored.layer, _scored_rows(scored)
    ids = [spell(scored.ids[row]) for row in rows]
    chosen, probabilities = scored.indices(options.threshold), layer.probabilities(scored.scores)
    if layer.positive is None:
        kept = probabilities[chosen, np.arange(len(chosen))]
    else:
        kept = probabilities[layer.positive]
    shadowed: dict[int, tuple[Any, ...]] = {}
    if shadow and shadow.version != loaded.version:
        with suppress(Exception):  # It must never fail the answer. It may need other columns.
            shadowed = _shadow_verdicts(loaded, shadow, table, options, limits)
    decided = [
        Decided(id, prediction, probability, *shadowed.get(row, NO_SHADOW))
        for row, id, prediction, probability in zip(
            rows, ids, chosen.tolist(), kept.tolist(), strict=True
        )
    ]
    now, batches = time.time(), (decided[at : at + BATCH] for at in range(0, len(decided), BATCH))
    return scored, [Recording(loaded.name, loaded.version, now, batch) for batch in batches]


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
