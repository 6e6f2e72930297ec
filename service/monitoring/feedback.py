"""Late labels: reading them from any table, and giving them to the recorded decisions."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic_core import from_json

from model_core.columns.cells import Cells
from model_core.columns.column import id_column_of
from model_core.columns.labels import find_label
from model_core.columns.names import Names
from model_core.columns.schema import Schema
from model_core.columns.target import Labels
from model_core.errors import InputError, Notice
from model_core.options import Label, Limits
from model_core.spelling.words import listing, spell
from model_core.tables.formats import format_of
from model_core.tables.table import Table
from service.answers import to_json
from service.errors import ServiceError
from service.monitoring.schemas import FeedbackAnswer, FeedbackRequest
from service.store import Store
from service.store.decisions import is_id
from service.store.labels import add_labels
from service.uploads import Upload

_SHOWN = 10


class Feedback(NamedTuple):
    labels: dict[str, Label]
    """By id."""
    warnings: list[Notice]


def _as_rows(upload: Upload) -> Upload:
    """The upload, with any JSON object of `ids` and `labels` recast as rows of one column."""
    is_json = format_of(upload.body, upload.media_type) == "json"
    if is_json and b'"ids"' in (text := upload.read_bytes()):
        with suppress(ValueError):  # The reader of tables says what is wrong with it.
            fields = from_json(text, allow_inf_nan=False)
            if isinstance(fields, dict) and "ids" in fields and "features" not in fields:
                ids = fields.pop("ids")
                rows = [[id] for id in (ids if isinstance(ids, list) else [ids])]
                return replace(upload, body=to_json(fields | {"features": rows}))
    return upload


def model_named(upload: Upload, limits: Limits) -> str:
    return _as_rows(upload).read_options(FeedbackRequest, limits).model


def read_feedback(upload: Upload, schema: Schema, limits: Limits) -> Feedback:
    table, options = _as_rows(upload).read(FeedbackRequest, limits)
    own_id = id_column_of(schema.columns)
    id_names: list[str | None] = [options.id_column] if options.id_column else [own_id, "id"]
    targets: list[str | None] = [options.target] if options.target else [schema.target, "label"]
    table = _settle_header(table, [*id_names, *targets], schema)
    if table.fault:
        raise table.fault.error()
    if not table.rows:
        raise InputError("no_rows", "The table has no rows. Send some ids and labels.")
    names = Names(table.column_names())
    id_place, target = _places(table, names, options, id_names, targets)
    marks = schema.missing_values if options.missing_values is None else options.missing_values
    cells = Cells(table, names.names, marks, options.decimal, options.day_first)
    column = Labels(cells, target)
    places, classes = column.match(schema.classes, schema.case_sensitive)
    notices = [*table.notices, *column.notices]
    if missing := int(np.count_nonzero(places < 0)):
        message = f"Rows with no label are left out: {missing:,}, from row {places.argmin() + 1}."
        notices.append(Notice(code="missing_labels", message=message))
    if others := classes[len(schema.classes) :]:
        message = (
            f"The model has no class {listing(others)}. A version that lacks a label counts it as "
            "the class `(other)`. If it is a slip, send the right label."
        )
        notices.append(Notice(code="unknown_labels", message=message))
    pairs = zip(cells.as_sent(id_place), places.tolist(), strict=True)
    return Feedback({spell(id): classes[place] for id, place in pairs if place >= 0}, notices)


def save_feedback(store: Store, name: str, feedback: Feedback) -> FeedbackAnswer:
    labels = {id: label for id, label in feedback.labels.items() if is_id(id)}
    unknown = [id for id in feedback.labels if id not in labels]
    effects: Counter[str] = Counter()
    try:
        for id, effect in add_labels(store.database, name, labels):
            effects[effect] += 1
            if effect == "unknown":
                unknown.append(id)
    except ServiceError as error:
        saved = " Some labels were saved; it is safe to send them all again." * bool(effects)
        raise ServiceError(error.code, error.detail + saved) from None
    return FeedbackAnswer(
        model=name,
        added=effects["added"],
        corrected=effects["corrected"],
        unchanged=effects["unchanged"],
        unknown=len(unknown),
        unknown_ids=[id[:200] for id in unknown[:_SHOWN]],
        warnings=feedback.warnings,
    )


def _settle_header(table: Table, wanted: list[str | None], schema: Schema) -> Table:
    """Two columns of words do not show whether the first row is a header. The model does."""
    if (top := table.top) is None or not top.rows:
        return table
    first = top.rows[top.header or 0]
    if {spell(cell).casefold() for cell in first} & {name.casefold() for name in wanted if name}:
        return top.reread(0) if top.header is None else table
    is_data = any(find_label(cell, schema.classes) is not None for cell in first)
    return top.reread(None) if is_data and top.header is not None else table


def _places(
    table: Table,
    names: Names,
    options: FeedbackRequest,
    id_names: list[str | None],
    targets: list[str | None],
) -> tuple[int, int | None]:
    """Of the ids, and of the labels unless they come beside the table."""

    def find(wanted: list[str | None]) -> int | None:
        return next((at for name in wanted if name and (at := names.find(name)) is not None), None)

    beside = table.labels is not None
    for option, name in (("id_column", options.id_column), ("target", options.target)):
        if name and table.names:
            names.require(name, f"`{option}` names")
    id_place, target = find(id_names), None if beside else find(targets)
    if table.width == 2 - beside:  # What is not named is the other column, and else ids are first.
        id_place = int(target == 0) if id_place is None else id_place
        target = None if beside else 1 - id_place
    if id_place is None or id_place == target or (target is None and not beside):
        raise InputError(
            "missing_target" if id_place is not None else "invalid_option",
            "The rows need a column of ids and one of labels. Name them in `id_column` and "
            f"`target`, from: {listing(names.names, 100)}.",
        )
    return id_place, target
