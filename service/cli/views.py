"""Answers laid out for reading."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from service.cli.confusion import MOST_MISTAKES, confusion
from service.cli.streams import Json
from service.cli.text import counted, shown, table

_SCORES = ("precision", "recall", "f1")
_FIGURES = (
    *("accuracy", *_SCORES, "balanced_accuracy", "mcc"),
    *("roc_auc", "average_precision", "log_loss", "cost", "baseline_accuracy"),
)


def training(answer: Json) -> str:
    left_out = sum(column["use"] == "left_out" for column in answer["columns"])
    features = len(answer["feature_names"]) - left_out
    rows = answer["rows"]["train"] + answer["rows"]["test"]
    heading = (
        f"Trained {_named(answer)} in {answer['seconds']:.2f} s. {_liveness(answer)}\n"
        f"{counted(rows, 'row')}, {counted(features, 'feature')}, "
        f"{counted(len(answer['classes']), 'class')}, {answer['options']['loss']} loss."
    )
    return _new_version(heading, answer)


def adjustment(answer: Json) -> str:
    heading = f"Made {_named(answer)}, with the same weights. {_liveness(answer)}"
    return _new_version(heading, answer)


def _liveness(answer: Json) -> str:
    return f"It is {'now' if answer['promoted'] else 'not'} live.{_why(answer)}"


def _new_version(heading: str, answer: Json) -> str:
    train, test = answer["metrics"]["train"], answer["metrics"]["test"]
    if answer["positive_label"] is not None:
        label, threshold = shown(answer["positive_label"]), shown(answer["threshold"])
        heading += f"\nThe positive label is {label}, predicted above a probability of {threshold}."
    if train is None:
        return heading
    if test is None:
        where = f"On the {counted(train['rows'], 'training row')}, as none were held out:"
        return _blocks(heading, where, _figures(train, "train"), *_by_class(train))
    where = f"On {counted(test['rows'], 'held-out row')}:"
    return _blocks(heading, where, _figures(test, "test", train=train), *_by_class(test))


def evaluation(answer: Json) -> str:
    metrics = answer["metrics"]
    heading = f"Measured {_named(answer)} on {counted(metrics['rows'], 'row')}."
    return _blocks(heading, _figures(metrics, "value"), *_by_class(metrics), *_segments(answer))


def cross_validation(answer: Json) -> str:
    folds, pooled = answer["folds"], answer["pooled"]
    heading = (
        f"{len(folds)} folds of {counted(pooled['rows'], 'row')}, in {answer['seconds']:.2f} s."
    )
    if answer["positive_label"] is not None:
        heading += f" The positive label is {shown(answer['positive_label'])}."
    rows: list[list[object]] = [["", "mean", "sem", "lowest", "highest"]]
    for name in _figure_names(pooled):
        values = [fold[name] for fold in folds if fold[name] is not None]
        ends = min(values, default=None), max(values, default=None)
        rows.append([name, answer["mean"].get(name), answer["sem"].get(name), *ends])
    return _blocks(heading, table(rows), "All the folds together:", *_by_class(pooled))


def comparison(answer: Json) -> str:
    metrics, baseline = answer["metrics"], answer["baseline_metrics"]
    heading = (
        f"Compared {_named(answer)} with version {answer['baseline']}, "
        f"on {counted(answer['rows'], 'row')}."
    )
    if metrics is None:
        return _blocks(f"{heading} They have no labels to measure by.", _changes(answer))
    versions = (f"version {answer[which]}" for which in ("version", "baseline"))
    rows: list[list[object]] = [["", *versions, "difference", "95% interval", ""]]
    for name, difference in answer["difference"].items():
        low, high = difference["interval"]
        is_better = (low > 0) != (name in ("log_loss", "cost"))
        verdict = "" if low <= 0 <= high else "better" if is_better else "worse"
        change = f"{difference['value']:+.4f}", f"{low:+.4f} to {high:+.4f}"
        rows.append([name, metrics[name], baseline[name], *change, verdict])
    note = "Where an interval holds 0, these rows do not tell the two apart."
    return _blocks(heading, table(rows), note, _changes(answer), *_segments(answer))


def _segments(answer: Json) -> list[str]:
    """A table, if `by` was given. In a comparison each figure is followed by its difference."""
    segments = answer.get("segments")
    if not segments:
        return []
    names = ["accuracy", *_SCORES, "roc_auc"] + ["cost"] * (answer["metrics"]["cost"] is not None)
    rows: list[list[object]] = [["column", "value", "rows", "predicted_positive", *names]]
    for segment in segments:
        metrics, gains = segment["metrics"], segment.get("difference", {})
        figures = [
            shown(metrics[name]) + (f" ({gains[name]['value']:+.4f})" if name in gains else "")
            for name in names
        ]
        heading = segment["column"], segment["value"], metrics["rows"]
        rows.append([*heading, segment["predicted_positive"], *figures])
    return [table(rows, left=2)]


def _changes(answer: Json) -> str:
    agreement = f"The two decide alike on {answer['agreement']:.2%} of the rows."
    heads = (f"version {answer['baseline']}", f"version {answer['version']}", "rows")
    rows = [(each["baseline"], each["prediction"], each["rows"]) for each in answer["changes"]]
    if not rows:
        return agreement
    return f"{agreement} The commonest changes:\n{table([heads, *rows[:MOST_MISTAKES]], left=2)}"


def models(answer: Json) -> str:
    if not answer["items"]:
        return "There are no models. Train one: perceptron train FILE --target COLUMN"
    rows: list[list[object]] = [["model", "target", "versions", "live", *_HEADLINE]]
    for model in answer["items"]:
        live = model["live"] or {}
        counts = model["versions"], live.get("version")
        rows.append([model["name"], live.get("target"), *counts, *_headline(live)])
    return table(rows, left=2)


def versions(answer: Json) -> str:
    rows: list[list[object]] = [["version", "aliases", "created", "loss", *_HEADLINE]]
    for version in answer["items"]:
        created = _moment(version["created_at"])
        aliases = ",".join(version["aliases"])
        rows.append([version["version"], aliases, created, version["loss"], *_headline(version)])
    return table(rows, left=4)


def effects(answer: Json) -> str:
    found, terms = answer["effects"], counted(answer["term_count"], "term")
    columns = [[each["column"], each["importance"]] for each in found["columns"]]
    pairs = [[" × ".join(each["columns"]), each["strength"]] for each in found["pairs"]]
    return _blocks(
        f"Version {answer['version']} is {answer['options']['terms']}, with {terms}.",
        table([["column", "importance"], *columns]),
        *([table([["pair", "strength"], *pairs])] if pairs else []),
    )


def stored(version: Json) -> str:
    aliases = " and ".join(version["aliases"]) or "stored, with no alias"
    return f"Version {version['version']} of {shown(version['model'])} is {aliases}."


def imported(version: Json) -> str:
    return stored(version) + _why(version)


def history(answer: Json) -> str:
    names = ("time", "action", "version", "alias", "previous_version", "request_id", "note")
    events = (event | {"time": _moment(event["time"])} for event in answer["items"])
    return table([list(names), *([event[name] for name in names] for event in events)], len(names))


def is_held_back(answer: Mapping[str, Any]) -> bool:
    """Whether a new version was meant to go live, and did not."""
    return not answer["promoted"] and answer["promotion"]["reason"] != "not_asked"


_HEADLINE = ("rows", "accuracy", "f1", "rarest", "its recall", "its f1", "split")


def _headline(version: Json) -> list[object]:
    found = version | (version.get("metrics") or {})
    if rarest := found.get("rarest_class"):
        found |= {"rarest": rarest["label"], "its recall": rarest["recall"], "its f1": rarest["f1"]}
    return [found.get(name) for name in _HEADLINE]


def _why(answer: Json) -> str:
    is_news = is_held_back(answer) or answer["promotion"]["comparison"]
    return f"\n{answer['promotion']['message']}" if is_news else ""


def _moment(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"


def _named(answer: Json) -> str:
    return f"version {answer['version']} of {shown(answer['model'])}"


def _figure_names(metrics: Json) -> list[str]:
    return [name for name in _FIGURES if name != "cost" or metrics.get("cost") is not None]


def _figures(metrics: Json, title: str, **others: Json) -> str:
    rows: list[list[object]] = [["", title, "95% interval", *others]]
    for name in _figure_names(metrics):
        interval = " to ".join(map(shown, metrics["intervals"].get(name, ())))
        rows.append([name, metrics[name], interval, *(other[name] for other in others.values())])
    return table(rows)


def _by_class(metrics: Json) -> tuple[str, str]:
    """The classification report, and the confusion matrix."""
    rows: list[list[object]] = [["class", *_SCORES, "support"]]
    for scores in metrics["per_class"]:
        rows.append([scores[name] for name in ("label", *_SCORES, "support")])
    support = sum(scores["support"] for scores in metrics["per_class"])
    for average in ("macro", "weighted"):
        scores = [metrics[average][name] for name in _SCORES]
        rows.append([f"{average} average", *scores, support])
    return table(rows), confusion(**metrics["confusion_matrix"])


def _blocks(*blocks: str) -> str:
    return "\n\n".join(blocks)
