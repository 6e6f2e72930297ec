"""Whether rows have drifted from the training rows: a change both significant and large."""

from statistics import NormalDist

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.errors import Notice
from model_core.measures.counts import Counts
from model_core.measures.drift_counts import DriftCounts, watched_classes
from model_core.measures.drift_report import (
    ColumnDrift,
    Drift,
    Expected,
    Histogram,
    Shift,
    SummaryKind,
)
from model_core.model.contents import Contents
from model_core.model.distributions import (
    MISSING,
    PROBABILITY_EDGES,
    Distributions,
    binned,
    category_terms,
    range_names,
)

LARGE_PSI = 0.1
# Shared among the columns. Well below the 1 in 20 that is promised, as few rows make a test rough.
_FALSE_ALARMS = 0.01
_NO_SUMMARY = Notice(
    code="no_summary",
    message="This model keeps no summary of its training rows, since it or the one that it went "
    "on from was trained by release 0.1. Train it again to measure drift.",
)
_SPARSE = Notice(
    code="no_summary",
    message="A sparse matrix's columns have no summary, so their drift shows only in the scores.",
)


def judge_drift(contents: Contents, counts: DriftCounts, histograms: bool = True) -> Drift:
    rows, total, squares = counts.sizes.tolist()
    implied = Counts(*counts.expected).headline(contents.layer.positive)
    columns, scores, notices = [], None, [_NO_SUMMARY]
    if summary := contents.distributions:
        effective = total**2 / squares  # Kish's sample size, for rows of unequal weights.
        columns = _columns(contents, summary, counts, effective, histograms)
        any_column = any(column.drifted for column in columns)
        scores = _scores(
            contents, summary, counts.scores / total, effective, any_column, histograms
        )
        notices = [_SPARSE] if contents.columns.sparse_width else []
    # Rounded, so that columns with no shift keep their order however the rows were summed.
    columns.sort(key=lambda column: (not column.drifted, -round(abs(column.score_shift), 9)))
    return Drift(
        rows=round(rows),
        drifted=any(shift.drifted for shift in (*columns, scores) if shift),
        columns=columns,
        scores=scores,
        expected=Expected.model_validate(implied),
        warnings=notices,
    )


def _columns(
    contents: Contents, summary: Distributions, counts: DriftCounts, rows: float, histograms: bool
) -> list[ColumnDrift]:
    schema, encoding, total = contents.columns, contents.layer.encoding, counts.sizes[1]
    before, now = summary.counts / summary.rows, counts.columns / total
    # Bins that were chosen from the training rows fit those better than they fit any others.
    placed = zip(category_terms(encoding), summary.binning.kept.tolist(), strict=True)
    chosen = [2] * len(summary.binning.edges) + [min(len(t.values) - k, 3 * k) for t, k in placed]
    freedom = np.pad(np.array(chosen, float), (0, len(before) - len(chosen)))
    psi, drifted = _test(before, summary.rows, now, rows, len(before) + 1, freedom)

    kinds: dict[str, SummaryKind] = dict.fromkeys(schema.categorical, "category")
    kinds |= dict.fromkeys(schema.dates, "date")
    kinds |= dict.fromkeys(schema.texts, "text")
    furthest, watched = np.abs(counts.shares).argmax(axis=0), watched_classes(contents)
    names = summary.binning.bin_names(encoding, len(schema.dates)) if histograms else None
    return [
        ColumnDrift(
            name=name,
            kind=kinds.get(name, "number"),
            psi=psi[at],
            drifted=drifted[at],
            missing=now[at, MISSING],
            training_missing=before[at, MISSING],
            unseen=counts.unseen[at] / total,
            score_shift=counts.shares[furthest[at], at] / total,
            shifted_class=schema.classes[watched[furthest[at]]],
            distribution=_histogram(names[at], before[at], now[at]) if names else None,
        )
        for at, name in enumerate(binned(schema))
    ]


def _scores(
    contents: Contents,
    summary: Distributions,
    now: Floats,
    rows: float,
    any_column: bool,
    histograms: bool,
) -> Shift:
    """The training rows' scores flatter, and the held-out ones are another fit's. So the scores
    must differ from both. Where that is no guard, or time moves them, a column must have drifted.
    """
    known = [each for each in (summary.held_out_scores, summary.fitted_scores) if each is not None]
    sizes = np.sum(known, axis=1, keepdims=True)
    before = np.array(known) / sizes
    psi, drifted = _test(
        before, sizes, np.tile(now, (len(known), 1)), rows, len(summary.counts) + 1
    )
    stands_alone = len(known) == 2 and not contents.columns.dates
    names = range_names(PROBABILITY_EDGES)
    return Shift(
        psi=psi[0],
        drifted=bool(drifted.all()) and (stands_alone or any_column),
        distribution=_histogram(names, before[0], now) if histograms else None,
    )


@np.errstate(all="ignore")
def _test(
    before: Floats,
    before_rows: Floats | float,
    now: Floats,
    rows: float,
    tests: int,
    extra_freedom: Floats | float = 0,
) -> tuple[Floats, Mask]:
    """PSI, and whether it is large while a G-test of the two samples rejects that they are alike.

    In PSI an empty bin counts as half a row, or as the other side's share if that is less.
    """
    p = np.where(before > 0, before, np.minimum(0.5 / before_rows, now))
    q = np.where(now > 0, now, np.minimum(0.5 / rows, before))
    psi = np.nansum((q - p) * np.log(q / p), axis=1)

    pooled = (before * before_rows + now * rows) / (before_rows + rows)
    sides = (before_rows * before * np.log(before / pooled), rows * now * np.log(now / pooled))
    g = 2 * np.nansum(sides, axis=(0, 2))
    freedom = np.maximum(np.count_nonzero(pooled, axis=1) - 1, 1) + extra_freedom
    # The chi-squared quantile by Wilson and Hilferty, at Bonferroni's level.
    z, variance = NormalDist().inv_cdf(1 - _FALSE_ALARMS / tests), 2 / (9 * freedom)
    return psi, (psi >= LARGE_PSI) & (g > freedom * (1 - variance + z * np.sqrt(variance)) ** 3)


def _histogram(names: list[str], before: Floats, now: Floats) -> Histogram:
    used = np.flatnonzero(before + now)
    bins = ["(missing)" if at == MISSING else names[at] for at in used.tolist()]
    return Histogram(bins=bins, training=before[used].tolist(), live=now[used].tolist())
