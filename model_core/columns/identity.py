"""The columns that are no features but tell rows apart, such as an id or an ignored date."""

from collections.abc import Sequence

import numpy as np

from model_core.arrays import Hashes
from model_core.columns.cells import Cells
from model_core.columns.column import KnownColumn
from model_core.columns.examples import Features
from model_core.columns.fingerprint import row_hashes, scramble, text_hashes
from model_core.columns.names import Names
from model_core.spelling.words import spell

SMALL_TABLE = 20_000
_MANY_REPEATS = 0.02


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
