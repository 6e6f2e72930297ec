"""What rows carry beside their features: their group, order, segments (`by`) and identity."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b

import numpy as np

from model_core.arrays import Floats, Hashes
from model_core.columns.cells import Cells, code_numbers
from model_core.columns.column import KnownColumn, Notation
from model_core.columns.dates import read_dates
from model_core.columns.examples import ByColumn, Examples, Features
from model_core.columns.fingerprint import GOLDEN, row_hashes, scramble, text_hashes
from model_core.columns.names import Names
from model_core.errors import InputError
from model_core.options import TrainOptions
from model_core.reports import ColumnKind
from model_core.spelling.codes import are_padded
from model_core.spelling.dates import looks_like_date
from model_core.spelling.units import unit_of
from model_core.spelling.words import exact_key, loose_key, quote, spell

_JUDGED_ROWS = 1000
SMALL_TABLE = 20_000
_MANY_REPEATS = 0.02


def add_splitting(
    examples: Examples, cells: Cells, names: Names, options: TrainOptions, day_first: bool | None
) -> bool | None:
    """Fill in the examples' groups and order. Gives whether days came before months."""
    if options.group is not None:
        place = names.require(options.group, "`group` names")
        examples.groups = _read_groups(cells, place, bool(options.case_sensitive))
    if options.order_by is not None:
        place = names.require(options.order_by, "`order_by` names")
        examples.order, day_first = _read_order(cells, place, day_first)
        absent = np.isnan(examples.order) & (examples.labels >= 0)
        if absent.any():
            raise InputError(
                "invalid_value",
                f"Row {absent.argmax() + 1}, column {quote(names.names[place])} has no value, "
                "and `order_by` needs one in every row. Fill it in, or remove the row.",
            )
    return day_first


def _read_groups(cells: Cells, place: int, case_sensitive: bool) -> Hashes:
    """A hash of each row's value. A row with none is a group of its own."""
    column = cells.categories(place)
    key = exact_key if case_sensitive else loose_key
    digests = [_digest(key(value).encode()) for value in column.values]
    # The last digest is what code -1 finds. It differs from one part of a large table to the next.
    digests.append(_digest(b"".join(digests) + column.codes.tobytes()))
    groups = np.frombuffer(b"".join(digests), "<u8")[column.codes]
    alone = np.flatnonzero(column.codes < 0)
    groups[alone] += alone.astype(np.uint64) * GOLDEN
    return groups


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def _read_order(cells: Cells, place: int, day_first: bool | None) -> tuple[Floats, bool | None]:
    """Each row's number, time of day or date, and whether days come before months."""
    if place in cells.known_dates:
        return cells.known_dates[place].seconds, cells.known_dates[place].day_first
    if cells.table.column(place).numbers() is None:
        texts = _first_texts(cells, place)
        if unit := unit_of(texts):
            cells.learned[place] = Notation(unit=unit)
        elif any(map(looks_like_date, texts)):
            dates = read_dates(cells, place, day_first)
            return dates.seconds, dates.day_first
    return cells.finite_numbers(place), day_first


def read_by(
    cells: Cells, names: Names, by: Sequence[str], known: Sequence[KnownColumn]
) -> list[ByColumn]:
    kinds = {column.name: column.kind for column in known}
    places = dict.fromkeys(names.require(name, "`by` names") for name in by)
    return [_read_by(cells, place, kinds.get(names.names[place])) for place in places]


def _read_by(cells: Cells, place: int, trained: ColumnKind | None) -> ByColumn:
    """As dates or numbers if every cell is one, and training did not take them for categories."""
    name = cells.names[place]
    if trained not in ("category", "boolean"):
        texts = [] if trained in ("number", "date") else _first_texts(cells, place)
        with suppress(InputError):
            if trained == "date" or any(map(looks_like_date, texts)):
                return ByColumn(name, *code_numbers(read_dates(cells, place).seconds), dated=True)
            if not are_padded(texts):
                return ByColumn(name, *code_numbers(cells.finite_numbers(place)))
    categories = cells.categories(place)
    return ByColumn(name, categories.codes, np.array(categories.values, object))


def _first_texts(cells: Cells, place: int) -> list[str]:
    head = cells.table.column(place).head(_JUDGED_ROWS)
    return [text for text in cells.texts(head.distinct()) if text]


def identifying_columns(columns: Sequence[KnownColumn], used: Sequence[str]) -> list[str]:
    features = set(used)
    return [
        column.name
        for column in columns
        if column.name not in features
        and (column.kind in ("identifier", "date") or column.use in ("group", "order"))
    ]


def often_repeat(features: Features) -> bool:
    """If not, the features tell a large table's rows apart, and its ids need not be read."""
    hashes = np.sort(row_hashes(features))
    return bool(np.count_nonzero(hashes[1:] == hashes[:-1]) > _MANY_REPEATS * len(hashes))


def read_identities(cells: Cells, names: Names, columns: Sequence[str]) -> Hashes | None:
    """A hash of each row's cells in these columns, if the table has them all."""
    places = [place for name in columns if (place := names.find(name)) is not None]
    if not places or len(places) < len(columns):
        return None
    identities = np.zeros(cells.table.rows, np.uint64)
    for place in places:
        codes, distinct = cells.table.column(place).distinct()
        identities = scramble(identities + text_hashes(list(map(spell, distinct)))[codes])
    return identities
