"""Giving recorded decisions their labels, and moving them between the daily sums to match."""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any, Literal

import numpy as np
from sqlalchemy import Connection, Row, select

from model_core.columns.labels import find_label
from model_core.measures.ranking import Binned, Exact
from model_core.options import Label
from service.records import Summary
from service.store.database import Database, execute_many, now
from service.store.days import Outcome, add_outcomes, day_of, set_day
from service.store.decisions import BATCH, give_way, outcome_of, summaries_of
from service.store.tables import days, decisions

Effect = Literal["added", "corrected", "unchanged", "unknown"]
_SET = f"UPDATE {decisions.name} SET label = ?, label_other = ?, labelled_at = ? WHERE number = ?"


def add_labels(
    database: Database, name: str, labels: Mapping[str, Label]
) -> Iterator[tuple[str, Effect]]:
    """Label each version's newest decision for each id, a batch to a transaction."""
    pairs = iter(labels.items())
    while batch := dict(islice(pairs, BATCH)):
        with database.write() as connection:
            effects = _label(connection, name, batch)
        yield from effects.items()
        if len(batch) == BATCH:
            give_way()


def _label(connection: Connection, name: str, labels: Mapping[str, Label]) -> dict[str, Effect]:
    summaries, moment = summaries_of(connection, name), now(connection)
    found = select(decisions).filter_by(model=name).where(decisions.c.id.in_(labels))
    rows = sorted(connection.execute(found), key=lambda row: row.number)
    newest = {(row.id, row.version): row for row in rows if row.version in summaries}

    @cache
    def stored(version: int, label: Label) -> tuple[int, str | None]:
        classes = summaries[version].classes
        place = find_label(label, classes)
        return (len(classes), json.dumps(label)) if place is None else (place, None)

    effects: dict[str, Effect] = dict.fromkeys(labels, "unknown")
    moves, updates = _Moves(summaries), []
    for (id, version), row in newest.items():
        label, other = stored(version, labels[id])
        if (row.label, row.label_other) == (label, other):
            effects[id] = "unchanged" if effects[id] == "unknown" else effects[id]
            continue
        is_correction = row.label is not None or effects[id] == "corrected"
        effects[id] = "corrected" if is_correction else "added"
        updates.append((label, other, moment, row.number))
        moves.count(row, row.label, -1)
        moves.count(row, label, 1)
    if updates:
        execute_many(connection, _SET, updates)
        moves.save(connection, name)
    return effects


class _Moves:
    """Decisions that leave the sums of one label and join those of another."""

    def __init__(self, summaries: Mapping[int, Summary]) -> None:
        self._positive = {
            version: summary.classes.index(summary.positive_label)
            for version, summary in summaries.items()
            if summary.positive_label is not None
        }
        self._sums: dict[Outcome, list[float]] = defaultdict(lambda: [0, 0.0, 0.0, 0.0])
        self._ranked: dict[tuple[int, int, int], list[tuple[bool, float]]] = defaultdict(list)

    def count(self, row: Row[Any], label: int | None, sign: int) -> None:
        # By place, which is many times as fast as by name.
        _, model, version, time, _, prediction, probability, *shadow = tuple(row)
        day = day_of(time)
        sums = self._sums[outcome_of(model, version, day, label, prediction, *shadow[:2])]
        sums[0] += sign
        if label is None or version not in self._positive:
            return
        is_positive = label == self._positive[version]
        self._ranked[version, day, sign].append((is_positive, probability))
        loss = _log_loss(is_positive, probability)
        gap = 0 if shadow[2] is None else _log_loss(is_positive, shadow[2]) - loss
        for place, value in enumerate((loss, gap, gap * gap), 1):
            sums[place] += sign * value

    def save(self, connection: Connection, name: str) -> None:
        add_outcomes(connection, self._sums)
        for (version, day, sign), rows in self._ranked.items():
            key = {"model": name, "version": version, "day": day}
            before = unpack_ranking(connection.scalar(select(days.c.ranking).filter_by(**key)))
            counts = (before.counts + sign * _binned(rows).counts).ravel()
            cells = np.flatnonzero(counts)
            set_day(connection, key, ranking=np.array([cells, counts[cells]], "<u4").tobytes())


def unpack_ranking(*packed: bytes | None) -> Binned:
    """The sum of days' rankings, each the places and values of the counts that are not 0."""
    binned = _binned([])
    for day in filter(None, packed):
        cells, counts = np.frombuffer(day, "<u4").reshape(2, -1)
        binned.counts.reshape(-1)[cells] += counts
    return binned


def _binned(rows: list[tuple[bool, float]]) -> Binned:
    members, probabilities = np.array(rows).reshape(-1, 2).T
    return Exact(members.astype(np.intp), probabilities[None]).binned([1])


def _log_loss(is_positive: bool, probability: float) -> float:
    own = probability if is_positive else 1 - probability
    return -math.log(max(own, sys.float_info.epsilon))
