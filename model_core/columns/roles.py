"""What each column of a training table is used for."""

from collections.abc import Sequence
from typing import Any

from model_core.columns.cells import Cells
from model_core.columns.column import KnownColumn
from model_core.columns.dates import read_dates
from model_core.columns.kinds import kinds_of
from model_core.columns.names import Names
from model_core.columns.numeric_kinds import names_codes
from model_core.columns.texts import read_texts
from model_core.errors import InputError, Notice
from model_core.options import TrainOptions
from model_core.reports import ColumnKind, ColumnUse
from model_core.spelling.words import listing, quote

_USABLE = ("number", "boolean", "category", "date", "text")
_KIND_BY_USE: dict[ColumnUse, ColumnKind] = {
    "target": "category",
    "group": "category",
    "id": "identifier",
}
_WHY_LEFT_OUT = {
    "identifier": "looks like an identifier or a row counter. Name it in `keep` to use it",
    "constant": "never varies",
}


def given_uses(names: Names, options: TrainOptions) -> dict[int, ColumnUse]:
    """The columns to which the options give a job other than being a feature."""
    jobs: list[tuple[str, str | None, ColumnUse]] = [
        ("target", options.target, "target"),
        ("id_column", options.id_column, "id"),
        ("group", options.group, "group"),
        ("order_by", options.order_by, "order"),
        ("weight", options.weight, "weight"),
        *(("ignore", name, "ignored") for name in options.ignore),
    ]
    uses: dict[int, ColumnUse] = {}
    for option, name, use in jobs:
        if name is not None:
            place = names.require(name, f"`{option}` names")
            if uses.setdefault(place, use) == "target" and use != "target":
                raise InputError(
                    "invalid_option", f"{quote(name)} is the target: leave it out of `{option}`."
                )
    return uses


def dated_order(
    cells: Cells, names: Names, uses: dict[int, ColumnUse], options: TrainOptions
) -> list[int]:
    """The `order_by` column, if it holds dates and no option rules their cycles out."""
    ruled_out = set(map(names.find, [*options.ignore, *options.categorical]))
    orders = [place for place, use in uses.items() if use == "order" and place not in ruled_out]
    dated = [place for place in orders if _unused_kind(cells, place) == "date"]
    for place in dated:
        read_dates(cells, place)
    return dated


def judge_features(
    cells: Cells, names: Names, places: Sequence[int], options: TrainOptions
) -> tuple[dict[int, ColumnKind], list[Notice]]:
    """The kind of each column that may be a feature, and warnings for those that will not."""
    categorical = {names.require(name, "`categorical` names") for name in options.categorical}
    text = {names.require(name, "`text` names") for name in options.text}
    if both := [names.names[place] for place in sorted(text & categorical)]:
        detail = f"Both `text` and `categorical` name {listing(both)}. Leave it in one of them."
        raise InputError("invalid_option", detail)
    keep = {names.require(name, "`keep` names") for name in options.keep}
    judged = [place for place in places if place not in categorical and place not in text]
    kinds: dict[int, ColumnKind] = {p: "text" if p in text else "category" for p in places}
    kinds.update(zip(judged, kinds_of(cells, judged, cells.bare), strict=True))

    unread = _unread(cells, kinds, text)
    doubtful = [place for place, kind in kinds.items() if kind == "identifier"]
    if cells.bare or not (keep or any(kind in _USABLE for kind in kinds.values())):
        keep.update(doubtful)
    for place in keep:
        padded = kinds.get(place) == "category" and not names_codes(names.names[place])
        is_code = kinds.get(place) == "identifier" or (padded and place not in categorical)
        if unread.pop(place, None) or is_code:
            kinds[place] = _as_feature(cells, place)

    left_out = {place: kind for place, kind in kinds.items() if kind not in _USABLE}
    notices = [
        _left_out([names.names[place] for place in left_out if left_out[place] == kind], kind)
        for kind in dict.fromkeys(left_out.values())
    ]
    notices = [*cells.notices.values(), *unread.values(), *notices]
    if len(left_out) + len(unread) == len(kinds):
        why = " ".join(notice.message for notice in notices) or "The table has no other column."
        raise InputError(
            "no_features",
            f"No column is left to learn from. {why} Send numbers, categories, dates or text.",
        )
    return kinds, notices


def _unread(cells: Cells, kinds: dict[int, ColumnKind], named: set[int]) -> dict[int, Notice]:
    """Fill `known_dates` and `known_texts`. A column with a fault is left out, unless `named`."""
    unread = {}
    for place, kind in kinds.items():
        try:
            if kind == "date":
                read_dates(cells, place)
            elif kind == "text":
                cells.known_texts[place] = read_texts(cells, place)
        except InputError as error:
            if place in named or error.code == "text_too_long":
                raise
            message = f"The column {quote(cells.names[place])} is left out. {error.detail}"
            unread[place] = Notice(code="column_left_out", message=message)
    return unread


def _as_feature(cells: Cells, place: int) -> ColumnKind:
    cells.known_categories.pop(place, None)
    return "number" if kinds_of(cells, [place], bare=True) == ["number"] else "category"


def _left_out(names: list[str], kind: ColumnKind) -> Notice:
    why = _WHY_LEFT_OUT[kind]
    if len(names) == 1:
        message = f"The column {quote(names[0])} is left out: it {why}."
    else:
        message = f"The {len(names):,} columns {listing(names)} are left out: each {why}."
    return Notice(code="column_left_out", message=message)


def known_column(
    cells: Cells, place: int, kind: ColumnKind | None, use: ColumnUse, **facts: Any
) -> KnownColumn:
    """How a column was read and used. Only a possible feature has had its `kind` judged."""
    if kind is None:
        kind = _KIND_BY_USE.get(use) or _unused_kind(cells, place)
    return KnownColumn(name=cells.names[place], kind=kind, use=use, **facts)


def _unused_kind(cells: Cells, place: int) -> ColumnKind:
    try:
        return kinds_of(cells, [place], bare=False)[0]
    except InputError:  # Its faults do no harm.
        return "text"
