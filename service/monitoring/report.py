"""The monitor's answer, from each version's daily sums."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import reduce
from typing import Any

import numpy as np
from sqlalchemy import Row

from model_core.arrays import Floats
from model_core.errors import InputError
from model_core.measures.counts import confusion_matrix
from model_core.measures.differences import count_differences
from model_core.measures.drift import judge_drift
from model_core.measures.intervals import Z
from model_core.measures.metrics import Tally, to_metrics
from model_core.measures.ranking import Binned
from model_core.model.contents import Contents
from model_core.options import Label
from model_core.reports import Change, Difference, Metrics
from service.monitoring.schemas import (
    DEFAULT_DAYS,
    ClassCount,
    Monitor,
    MonitorRequest,
    Period,
    ShadowComparison,
    Traffic,
    VersionMonitor,
)
from service.monitoring.traffic import TrafficSums
from service.records import Loaded, VersionInfo
from service.store import Store
from service.store.days import NONE, day_of
from service.store.labels import unpack_ranking

Rows = Sequence[Row[Any]]
EPOCH = date(1970, 1, 1)
OTHER = "(other)"
# The columns of `outcomes`, from its third on.
_DAY, _LABEL, _PREDICTION, _SHADOW, _SHADOWS_PREDICTION, _ROWS, _LOSS, _GAP, _SQUARES = range(9)
_NO_TRAFFIC = Traffic(rows=0, predictions=[], recorded=0, labelled=0)


def monitor(
    store: Store, load: Callable[[str, int], Loaded], name: str, options: MonitorRequest
) -> Monitor:
    until = options.until or EPOCH + timedelta(day_of(time.time()))
    since = options.since or date.fromordinal(max(until.toordinal() - DEFAULT_DAYS + 1, 1))
    if since > until:
        raise InputError("invalid_option", f"`since` is after {until}. Give an earlier day.")
    page = store.models.versions(name, options.limit, options.offset)

    def of_version(stored: VersionInfo) -> VersionMonitor:
        named: dict[str, Any] = {"version": stored.version, "aliases": stored.aliases}
        first, last = (since - EPOCH).days, (until - EPOCH).days
        days, counted = store.days.between(name, stored.version, first, last)
        if not days and not counted:
            return VersionMonitor(
                **named, traffic=_NO_TRAFFIC, drift=None, metrics=None, shadows=[], periods=[]
            )
        contents = load(name, stored.version).model.contents
        outcomes = np.array([row[2:] for row in counted], float).reshape(-1, _SQUARES + 1)
        outcomes = outcomes[outcomes[:, _ROWS] > 0]
        periods = _periods(contents, days, outcomes, 7 if options.by == "week" else 1)
        return VersionMonitor(**named, **_figures(contents, days, outcomes, True), periods=periods)

    versions = list(map(of_version, page.items))
    return Monitor(
        model=name, by=options.by, since=since, until=until, versions=versions, total=page.total
    )


def _periods(contents: Contents, days: Rows, outcomes: Floats, length: int) -> list[Period]:
    def start_of(day: Any) -> Any:
        return day - (day + EPOCH.weekday()) % length

    by_start = defaultdict(list)
    for row in days:
        by_start[start_of(row.day)].append(row)
    starts = start_of(outcomes[:, _DAY]).astype(int)
    return [
        Period(
            start=EPOCH + timedelta(start),
            **_figures(contents, by_start[start], outcomes[starts == start], False),
        )
        for start in sorted({*by_start, *starts.tolist()})
    ]


def _figures(contents: Contents, days: Rows, outcomes: Floats, histograms: bool) -> dict[str, Any]:
    classes, labelled = contents.columns.classes, outcomes[outcomes[:, _LABEL] != NONE]
    nothing = TrafficSums(np.zeros(1 + len(classes)))
    sums = reduce(TrafficSums.plus, (TrafficSums.unpack(row.traffic) for row in days), nothing)
    rows, *predicted = map(round, sums.flat[: 1 + len(classes)].tolist())
    counts, shadows = sums.drift_counts(contents), set(outcomes[:, _SHADOW].tolist()) - {NONE}
    return {
        "traffic": Traffic(
            rows=rows,
            predictions=[
                ClassCount(label=label, rows=count)
                for label, count in zip(classes, predicted, strict=True)
            ],
            recorded=round(outcomes[:, _ROWS].sum()),
            labelled=round(labelled[:, _ROWS].sum()),
        ),
        "drift": judge_drift(contents, counts, histograms) if counts else None,
        "metrics": _metrics(contents, days, labelled) if len(labelled) else None,
        "shadows": [
            _shadow(contents, int(shadow), outcomes[outcomes[:, _SHADOW] == shadow])
            for shadow in sorted(shadows, reverse=True)
        ],
    }


def _labels(contents: Contents, places: Floats) -> list[Label]:
    classes = contents.columns.classes
    return [*classes, OTHER] if places.max() >= len(classes) else classes


def _metrics(contents: Contents, days: Rows, labelled: Floats) -> Metrics:
    layer, labels, rows = contents.layer, _labels(contents, labelled[:, _LABEL]), labelled[:, _ROWS]
    truth, predicted = labelled[:, [_LABEL, _PREDICTION]].T.astype(np.intp)
    confusion = confusion_matrix(truth, predicted, len(labels), rows).astype(np.intp)
    # With more classes only the prediction's probability is kept, which is too little to rank by.
    is_binary = layer.positive is not None
    empty = Binned(np.zeros((layer.classes, 2, 1), np.intp))
    evidence = unpack_ranking(*(row.ranking for row in days)) if is_binary else empty
    tally = Tally(round(rows.sum()), confusion, float(labelled[:, _LOSS].sum()), evidence)
    metrics = to_metrics(tally, labels, layer)
    return metrics if is_binary else metrics.model_copy(update={"log_loss": None})


def _shadow(contents: Contents, version: int, outcomes: Floats) -> ShadowComparison:
    names, moves = [*contents.columns.classes, OTHER], Counter[tuple[int, int]]()
    for ours, theirs, rows in outcomes[:, [_PREDICTION, _SHADOWS_PREDICTION, _ROWS]].astype(int):
        moves[ours, theirs] += int(rows)
    changes = [
        Change(baseline=names[ours], prediction=names[theirs], rows=rows)
        for (ours, theirs), rows in moves.most_common()
        if ours != theirs
    ]
    labelled = outcomes[outcomes[:, _LABEL] != NONE]
    return ShadowComparison(
        version=version,
        rows=moves.total(),
        agreement=1 - sum(change.rows for change in changes) / moves.total(),
        changes=changes,
        labelled=round(labelled[:, _ROWS].sum()),
        difference=_differences(contents, labelled) if len(labelled) else {},
    )


def _differences(contents: Contents, labelled: Floats) -> dict[str, Difference]:
    layer, places = contents.layer, labelled[:, [_LABEL, _SHADOWS_PREDICTION, _PREDICTION]]
    classes, (truth, theirs, ours) = len(_labels(contents, places)), places.T.astype(np.intp)
    positive = layer.positive if classes == layer.classes else None
    costs = None if layer.costs is None else np.append(layer.costs, 1.0)[:classes]
    calls, counts = ((theirs, positive), (ours, positive)), labelled[:, _ROWS]
    found = count_differences(truth, *calls, classes, counts, costs, are_counts=True)
    if positive is not None:
        rows, gap, squares = labelled[:, [_ROWS, _GAP, _SQUARES]].sum(axis=0)
        mean = gap / rows
        margin = Z * np.sqrt(max(squares / rows - mean**2, 0) / max(rows - 1, 1))
        found["log_loss"] = Difference(value=mean, interval=(mean - margin, mean + margin))
    return found
