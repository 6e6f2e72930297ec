"""Hold-outs and folds: stratified and shuffled, or governed by groups and by time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Hashes, Indices, Mask
from model_core.columns.examples import Examples, Labelled
from model_core.columns.fingerprint import scramble
from model_core.options import TrainOptions
from model_core.parts import InMemory, Parts

Rows = TypeVar("Rows", bound=Labelled)
Shares = NDArray[Any]

_TIMES_PER_PART = 2000
# The share of the groups that span a cut in time whose later rows are tested on.
_SPANNING_TESTED = 1 / 3


@dataclass(frozen=True)
class Split(Generic[Rows]):
    marked: Parts[tuple[Rows, Mask, Mask]]
    """Each part, with which of its rows are for training and which for testing."""

    def sides(self: "Split[Examples]") -> tuple[Parts[Examples], Parts[Examples]]:
        train = self.marked.map(lambda part: part[0].take(np.flatnonzero(part[1]), copy=False))
        test = self.marked.map(lambda part: part[0].take(np.flatnonzero(part[2]), copy=False))
        return train, test


@dataclass(frozen=True)
class Fold:
    """A split of rows in memory, as their places."""

    train: Indices
    test: Indices

    @property
    def rows(self) -> Indices:
        return np.concatenate([self.train, self.test])


def hold_out(parts: Parts[Rows], share: float, options: TrainOptions) -> Split[Rows]:
    if options.order_by is not None:
        return _in_time(parts, [1 - share, 1], options.seed)[0]
    in_memory = parts.held is not None

    def by_turn(turns: Indices, strata: Indices) -> Mask:
        train: Mask = np.floor((turns + 1) * share + 0.5) == np.floor(turns * share + 0.5)
        if in_memory:
            # Every class keeps a row to train on.
            lost = (np.bincount(strata, train) == 0)[strata]
            train[np.flatnonzero(lost)[np.unique(strata[lost], return_index=True)[1]]] = True
        return train

    dealt = parts.map(partial(_share_out, in_memory, options.seed, [0, share, 1], by_turn))
    return Split(dealt.map(partial(_testing_on, 0)))


def folds(parts: Parts[Rows], count: int, options: TrainOptions) -> list[Split[Rows]]:
    if options.order_by is not None:
        return _in_time(parts, [(i + 1) / (count + 1) for i in range(count + 1)], options.seed)
    in_memory, edges = parts.held is not None, np.linspace(0, 1, count + 1).tolist()
    dealt = parts.map(partial(_share_out, in_memory, options.seed, edges, lambda at, _: at % count))
    return [Split(dealt.map(partial(_testing_on, number))) for number in range(count)]


def inner_folds(rows: Labelled, count: int, last: int, options: TrainOptions) -> list[Fold]:
    """The `last` usable ones of `count` folds within the training rows."""
    return as_folds(folds(InMemory(rows), count, options))[-last:]


def as_folds(splits: list[Split[Rows]]) -> list[Fold]:
    """Of rows in memory, less any with an empty side."""
    sides = (split.marked.total(lambda part: part[1:]) for split in splits)
    return [Fold(*map(np.flatnonzero, side)) for side in sides if all(map(np.any, side))]


def tested_rows(rows: Labelled, folds: Sequence[Fold]) -> Labelled:
    """Each fold's test rows, one fold after another."""
    return Labelled(**rows.carried(np.concatenate([np.arange(0), *(fold.test for fold in folds)])))


def _testing_on(number: int, dealt: tuple[Rows, Shares]) -> tuple[Rows, Mask, Mask]:
    rows, shares = dealt
    return rows, shares != number, shares == number


def _share_out(
    in_memory: bool,
    seed: int,
    edges: list[float],
    by_turn: Callable[[Indices, Indices], Shares],
    rows: Rows,
) -> tuple[Rows, Shares]:
    """Each row's share. Groups are spread between `edges`, and lone rows take turns."""
    # Parts that are alike must not all favour the same share.
    random = np.random.default_rng([seed, 0 if in_memory else int(rows.labels.cumsum().sum())])
    # Rarest first, so that rounding treats the rare classes best.
    strata = np.bincount(rows.labels).argsort(kind="stable").argsort()[rows.labels]
    if rows.groups is None:
        turns = np.empty(len(strata), np.intp)
        turns[_stratified_shuffle(strata, random)] = np.arange(len(strata))
        return rows, by_turn(turns + (0 if in_memory else random.integers(10**6)), strata)
    if in_memory:
        return rows, _share_groups(rows.groups, strata, edges, random)
    # A group may lie in several parts, so its side must follow from its value alone.
    return rows, np.searchsorted(edges, _uniform_hash(rows.groups, seed), "right") - 1


def _stratified_shuffle(strata: Indices, random: np.random.Generator) -> Indices:
    """Shuffled, and then sorted by stratum."""
    line = random.permutation(len(strata))
    # Narrow integers sort in linear time.
    narrow = strata.astype(np.min_scalar_type(strata.max(initial=0)))
    return line[narrow[line].argsort(kind="stable")]


def _share_groups(
    groups: Hashes, row_strata: Indices, edges: list[float], random: np.random.Generator
) -> Indices:
    """Each row's share, with groups whole and each stratum's rows spread as `edges` are."""
    _, member_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    # A group counts as the rarest class among its rows.
    strata = np.full(len(sizes), row_strata.max())
    np.minimum.at(strata, member_of, row_strata)
    line, totals = _stratified_shuffle(strata, random), np.bincount(strata, sizes)
    places = np.empty(len(sizes))
    places[line] = np.cumsum(sizes[line]) - sizes[line] / 2
    places = (places - (np.cumsum(totals) - totals)[strata]) / totals[strata]
    shares = np.searchsorted(edges, (places + random.random(len(totals))[strata]) % 1, "right") - 1
    # With few groups a share may get none; it takes the smallest from the share with most.
    for empty in np.setdiff1d(np.arange(len(edges) - 1), shares):
        spare = np.flatnonzero(shares == np.bincount(shares).argmax())
        if len(spare) > 1:
            shares[spare[sizes[spare].argmin()]] = empty
    return np.asarray(shares[member_of])


def _uniform_hash(groups: Hashes, seed: int) -> Floats:
    return scramble(scramble(groups ^ np.uint64(seed))) / 2.0**64


def _in_time(parts: Parts[Rows], shares: list[float], seed: int) -> list[Split[Rows]]:
    """For each pair of neighbouring shares: train up to the first, and test up to the second."""
    in_memory = parts.held is not None

    def thinned(rows: Rows) -> list[tuple[Floats, Floats]]:
        assert rows.order is not None
        step = 1 if in_memory else max(len(rows) // _TIMES_PER_PART, 1)
        times = np.sort(rows.order)[step - 1 :: step].copy()
        return [(times, np.full(len(times), float(step)))]

    times, weights = map(np.concatenate, zip(*parts.total(thinned), strict=True))
    cuts = np.quantile(times, shares, weights=weights, method="inverted_cdf")
    # Equal times stay together, so move cuts back until each has a later time to test on.
    distinct = np.unique(times)
    places = distinct.searchsorted(cuts)
    for i in range(len(places) - 2, -1, -1):
        places[i] = max(min(places[i], places[i + 1] - 1), 0)
    for i in range(1, len(places)):
        places[i] = min(max(places[i], places[i - 1] + 1), len(distinct) - 1)
    cuts = np.append(distinct[places[:-1]], np.inf)
    return [Split(parts.map(partial(_by_time, in_memory, seed, *ends))) for ends in pairwise(cuts)]


def _by_time(
    in_memory: bool, seed: int, cut: float, end: float, rows: Rows
) -> tuple[Rows, Mask, Mask]:
    assert rows.order is not None
    train, test = rows.order <= cut, (rows.order > cut) & (rows.order <= end)
    if rows.groups is None:
        return rows, train, test
    # A group that spans the cut goes to one side, and its rows on the other side are not used.
    spans = np.isin(rows.groups, np.intersect1d(rows.groups[train], rows.groups[test]))
    spans |= not in_memory
    tested = _uniform_hash(rows.groups, seed) < _SPANNING_TESTED
    return rows, train & ~(spans & tested), test & ~(spans & ~tested)
