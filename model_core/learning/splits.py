"""Hold-outs and folds: stratified and shuffled, or governed by groups and by time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from model_core.examples import Examples, Floats, Indices
from model_core.fingerprint import Hashes, scramble
from model_core.matrix import Block
from model_core.options import TrainOptions
from model_core.parts import Parts, Whole

Rows = TypeVar("Rows", Examples, Block)
Mask = NDArray[np.bool_]

_TIMES_PER_PART = 2000
# The share of the groups that span a cut in time whose later rows are tested on.
_SPANNING_TESTED = 1 / 3


@dataclass(frozen=True)
class Split:
    sides: Callable[[Any], tuple[Mask, Mask]]
    """Which of a part's rows are for training, and which for testing."""

    def apply(self, parts: Parts[Rows]) -> tuple[Parts[Rows], Parts[Rows]]:
        marked = parts.map(lambda rows: (rows, self.sides(rows)))
        return marked.map(partial(_take_side, 0)), marked.map(partial(_take_side, 1))


def _take_side(side: int, marked: tuple[Rows, tuple[Mask, Mask]]) -> Rows:
    rows, sides = marked
    return rows.take(np.flatnonzero(sides[side]))


def hold_out(parts: Parts[Rows], share: float, seed: int, timed: bool) -> Split:
    if timed:
        return _in_time(parts, [1 - share, 1], seed)[0]

    def tested(turns: Indices, first: Mask) -> Mask:
        # The first of each class always trains.
        return (np.floor((turns + 1) * share + 1e-9) > np.floor(turns * share + 1e-9)) & ~first

    whole = isinstance(parts, Whole)
    return Split(partial(_at_random, whole, seed, tested, (0, share)))


def folds(parts: Parts[Rows], count: int, seed: int, timed: bool) -> list[Split]:
    if timed:
        return _in_time(parts, [(i + 1) / (count + 1) for i in range(count + 1)], seed)

    def fold(number: int) -> Split:
        def tested(turns: Indices, first: Mask) -> Mask:
            return np.asarray(turns % count == number)

        span = (number / count, (number + 1) / count)
        return Split(partial(_at_random, isinstance(parts, Whole), seed, tested, span))

    return [fold(number) for number in range(count)]


def inner_folds(block: Block, count: int, options: TrainOptions) -> list[tuple[Block, Block]]:
    """Training and test rows within the training rows, less any fold with an empty side."""
    splits = folds(Whole(block), count, options.seed, options.order_by is not None)
    sides = [map(np.flatnonzero, split.sides(block)) for split in splits]
    return [(block.take(a), block.take(b)) for a, b in sides if len(a) and len(b)]


def _at_random(
    whole: bool,
    seed: int,
    tested: Callable[[Indices, Mask], Mask],
    span: tuple[float, float],
    rows: Rows,
) -> tuple[Mask, Mask]:
    if rows.groups is None:
        test = tested(*_deal(rows.labels, None, seed))
    elif whole:
        _, member_of, sizes = np.unique(rows.groups, return_inverse=True, return_counts=True)
        # A group counts as the rarest class among its rows.
        rarity = np.bincount(rows.labels).argsort(kind="stable").argsort()
        strata = np.full(len(sizes), len(rarity))
        np.minimum.at(strata, member_of, rarity[rows.labels])
        test = tested(*_deal(strata, sizes, seed))[member_of]
    else:
        # A group may lie in several parts, so its side must follow from its value alone.
        luck = _luck(rows.groups, seed)
        test = (span[0] <= luck) & (luck < span[1])
    return ~test, test


def _deal(strata: Indices, sizes: Indices | None, seed: int) -> tuple[Indices, Mask]:
    """Each item's turn, when shuffled and then lined up by stratum; and whether it leads one."""
    line = np.random.default_rng([seed, len(strata)]).permutation(len(strata))
    if sizes is not None:
        # Like sizes side by side even out the sides, and coarse ones leave room for chance.
        line = line[np.log2(sizes[line]).astype(np.int8).argsort(kind="stable")[::-1]]
    lined = strata.astype(np.min_scalar_type(strata.max(initial=0)))[line]
    turns = np.empty(len(strata), np.intp)
    turns[line[lined.argsort(kind="stable")]] = np.arange(len(strata))
    counts = np.bincount(strata)
    return turns, turns == (np.cumsum(counts) - counts)[strata]


def _luck(groups: Hashes, seed: int) -> Floats:
    return scramble(scramble(groups ^ np.uint64(seed))) / 2.0**64


def _in_time(parts: Parts[Rows], shares: list[float], seed: int) -> list[Split]:
    """For each pair of neighbouring shares: train up to the first, and test up to the second."""
    whole = isinstance(parts, Whole)

    def thinned(rows: Rows) -> list[tuple[Floats, Floats]]:
        assert rows.order is not None
        step = 1 if whole else max(len(rows) // _TIMES_PER_PART, 1)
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
    return [Split(partial(_by_time, whole, seed, *cuts[i : i + 2])) for i in range(len(cuts) - 1)]


def _by_time(whole: bool, seed: int, cut: float, end: float, rows: Rows) -> tuple[Mask, Mask]:
    assert rows.order is not None
    train, test = rows.order <= cut, (rows.order > cut) & (rows.order <= end)
    if rows.groups is None:
        return train, test
    # A group that spans the cut goes to one side, and its rows on the other side are not used.
    spans = np.isin(rows.groups, np.intersect1d(rows.groups[train], rows.groups[test]))
    spans |= not whole
    tested = _luck(rows.groups, seed) < _SPANNING_TESTED
    return train & ~(spans & tested), test & ~(spans & ~tested)
