"""What one training takes over from the options that were given to another."""

from collections.abc import Mapping
from typing import Any, TypeVar

from model_core.errors import Notice
from model_core.model.contents import Contents
from model_core.options import TrainOptions
from model_core.spelling.words import listing, loose_key
from model_core.tables.table import Table

AnyTraining = TypeVar("AnyTraining", bound=TrainOptions)

DECIDING = frozenset({"threshold", "min_recall", "min_precision", "costs"})
"""The ways to choose a class. One that is given now replaces all the earlier ones."""
# A column that is given one of these roles now leaves the others.
_RIVALS = (("increasing", "decreasing", "categorical", "text", "ignore"), ("ignore", "keep"))


def inherited(earlier: Contents, options: TrainOptions, continues: bool = False) -> dict[str, Any]:
    """The earlier model's options as they were given, less those that `options` replace."""
    replaced = set(options.model_fields_set)
    replaced |= DECIDING if replaced & DECIDING else set()
    replaced |= {"noise"} if "balance" in replaced and options.balance != "oversample" else set()
    replaced |= {"tune", "terms"} if continues else set()
    kept: dict[str, Any] = {
        name: value
        for name, value in earlier.given.items()
        if name in TrainOptions.model_fields and name not in replaced
    }
    for rivals in _RIVALS:
        named = {loose_key(column) for name in rivals for column in getattr(options, name)}
        for name in kept.keys() & rivals:
            kept[name] = [column for column in kept[name] if loose_key(column) not in named]
    return kept


def with_inherited(options: AnyTraining, kept: Mapping[str, Any], rows: object) -> AnyTraining:
    """Labels that come beside the `rows` replace an earlier `target`."""
    if isinstance(rows, Table) and rows.labels is not None:
        kept = {name: value for name, value in kept.items() if name != "target"}
    return options.parse({**kept, **options.model_dump(exclude_unset=True)}) if kept else options


def dropped_policy(live: Contents, new: Contents) -> list[Notice]:
    """What the live version was told, and its successor was not."""
    before: dict[str, Any] = live.given
    now: dict[str, Any] = new.given
    lost = []
    if not DECIDING & now.keys():
        # Older models, which have no counts, do not tell a given `f1` from one that `auto` chose.
        usual: list[object] = [None, {}, "auto", *(() if live.score_counts else ("none", "f1"))]
        goals = (name for name in sorted(DECIDING) if before.get(name) not in usual)
        lost += [f"`{name}`" for name in goals]
    used = set(map(loose_key, new.columns.used))
    for name in ("increasing", "decreasing", "ignore"):
        free = used - set(map(loose_key, now.get(name, ())))
        if columns := [column for column in before.get(name, ()) if loose_key(column) in free]:
            lost.append(f"`{name}` for {listing(columns)}")
    if before.get("weight") and not now.get("weight"):
        lost.append("`weight`")
    message = (
        f"The live version was trained with {'; '.join(lost)}, and this one was not. To keep the "
        "live version's options, give `like=live`."
    )
    return [Notice(code="policy_dropped", message=message)] if lost else []
