"""Warnings about a training, in plain words, and only where they apply."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from model_core.arrays import Floats, Hashes, Indices, Mask
from model_core.columns.examples import Examples
from model_core.columns.fingerprint import row_hashes, text_hashes
from model_core.columns.schema import Schema
from model_core.errors import Notice
from model_core.model.layer import Layer
from model_core.options import TrainOptions
from model_core.parts import Parts
from model_core.reports import Metrics
from model_core.spelling.words import listing, quote
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.text import Text
from model_core.terms.matrix import Block
from model_core.training.continuation import Base
from model_core.training.pipeline import Fit
from model_core.training.preparation import Plan
from model_core.training.splits import Split

_LONG_TEXT = 30
_MANY_COPIES = 0.1
_FEWEST_FOR_A_LEAK = 30
# Of the label changes that chance would give between neighbouring rows.
_LEAK_ERRORS = 0.05


def unfinished(fit: Fit) -> list[Notice]:
    if fit.converged:
        return []
    epochs = len(fit.losses)
    if fit.options.loss == "perceptron":
        message = (
            f"The perceptron still made errors in epoch {epochs}: as far as it found, no line "
            "separates the classes. Its weights are averaged; `loss=logistic` has an optimum."
        )
    elif fit.options.by_sgd:
        message = (
            f"The loss had not settled after {epochs} epochs. Use more `epochs`, another "
            "`learning_rate`, or leave out all of SGD's options to reach the optimum."
        )
    else:
        message = "The solver stopped short of the optimum. A larger `l2` makes it easier to reach."
    return [Notice(code="not_converged", message=message)]


def small_classes(plan: Plan, tests: Sequence[Metrics], fewest: int) -> list[Notice]:
    """Those with too few rows, and others that a split by group or time left off one side."""
    classes, counts, messages = plan.dataset.classes, plan.dataset.counts, []
    if small := list(compress(classes, (counts > 0) & (counts < fewest))):
        messages.append(
            f"Classes with fewer than {fewest} rows cannot be in every test set, and their figures "
            f"say little: {listing(small)}."
        )
    tested = np.array([[scores.support for scores in test.per_class] for test in tests])
    one_sided = ((tested == 0) | np.isclose(tested, plan.masses, 1e-12, 0)).any(axis=0)
    if absent := list(compress(classes, one_sided & (counts >= fewest))):
        messages.append(
            f"A split has no training rows or no test rows of the class {listing(absent)}, so its "
            "figures say little."
        )
    return [Notice(code="small_class", message=message) for message in messages]


def below_baseline(test: Metrics) -> list[Notice]:
    classes = sum(scores.support > 0 for scores in test.per_class)
    margin = np.sqrt(test.baseline_accuracy * (1 - test.baseline_accuracy) / test.effective_rows)
    beats = test.accuracy > test.baseline_accuracy + 1.645 * margin
    # A tuned threshold may trade accuracy for the rare class, so that alone is no failure.
    correlates = test.mcc * np.sqrt(test.effective_rows) >= 1.96 or test.mcc >= 0.8
    if classes == 1 or beats or correlates:
        return []
    message = (
        f"The model is no better than always answering the commonest class: accuracy "
        f"{test.accuracy:.3f} against {test.baseline_accuracy:.3f}, and balanced accuracy "
        f"{test.balanced_accuracy:.3f} against {1 / classes:.3f}, on {test.rows:,} rows."
    )
    return [Notice(code="no_better_than_baseline", message=message)]


def overfit(train: Metrics, test: Metrics, layer: Layer, options: TrainOptions) -> list[Notice]:
    """Far better figures on the training rows, where a larger penalty is still to be tried.

    Held-out rows choose the number of crosses, the penalty on text, and `l2` under `tune`. Such a
    model fits its training rows closely because that predicts best, so the gap is no fault.
    """
    encoding = layer.encoding
    is_fixed = options.l2 is not None or options.by_sgd
    is_tuned = encoding.crosses or (not is_fixed and (options.tune or encoding.of_kind(Text)))
    if is_tuned or sum(scores.support > 0 for scores in test.per_class) == 1:
        return []
    for name in ("f1", "accuracy"):
        high, low = getattr(train, name), getattr(test, name)
        floor, ceiling = getattr(train.intervals, name)[0], getattr(test.intervals, name)[1]
        if high - low > 0.1 and floor > ceiling:
            message = (
                f"The {name.replace('f1', 'F1')} is {high:.3f} on the training rows but {low:.3f} "
                "on the test rows. Trust the second. More rows, fewer columns or a larger `l2` may "
                "raise it; `tune=true` searches for `l2`."
            )
            return [Notice(code="overfit", message=message)]
    return []


def _count_copies(marked: tuple[Examples, Mask, Mask]) -> Indices:
    """The test rows that equal a training row, where chance would not explain it; and all."""
    examples, train, test = marked
    features, hashes = examples.features, row_hashes(examples.features)
    hashes = hashes if examples.identities is None else hashes + examples.identities
    seen, asked = np.sort(hashes[train]), np.sort(hashes[test])
    copies = (
        int((seen.take(seen.searchsorted(asked), mode="clip") == asked).sum()) if len(seen) else 0
    )
    if copies and copies >= _MANY_COPIES * len(asked):
        columns = [*features.numbers[:5000].T, *(column.codes for column in features.categories)]
        columns += [seconds[:5000] for seconds in features.dates]
        columns += [_chance_repeats(texts[:5000].tolist()) for texts in features.texts]
        columns += [] if examples.identities is None else [examples.identities[:5000]]
        # Columns of a few common values repeat by themselves.
        tallies = (np.unique(column, return_counts=True)[1] for column in columns)
        alike = np.prod([rows @ (rows - 1.0) / rows.sum() ** 2 for rows in tallies])
        copies *= bool(copies > 3 * alike * len(seen) * len(asked))
    return np.array([copies, len(asked)])


def _chance_repeats(texts: list[str]) -> Hashes:
    """Equal for equal texts, unless they are too long to be so by chance."""
    return text_hashes([t if len(t) < _LONG_TEXT else str(row) for row, t in enumerate(texts)])


def copied_rows(split: Split[Examples]) -> list[Notice]:
    copies, tested = split.marked.total(_count_copies).tolist()
    if copies < max(_MANY_COPIES * tested, 3):
        return []
    message = (
        f"{copies:,} of the {tested:,} test rows are copies of training rows, so the test figures "
        "may flatter. Remove the repeats, or keep them together with `group`."
    )
    return [Notice(code="copied_rows", message=message)]


def seen_by_base(base: Base | None, examples: Parts[Examples]) -> list[Notice]:
    share = base.profile.sketch.share_known(examples) if base else 0
    message = (
        f"The model in `continue_from` has already learned from about {share:.0%} of these rows, "
        "so none of them can test it fairly. Send only new rows, or train afresh on them all."
    )
    return [Notice(code="training_rows", message=message)] if share >= _MANY_COPIES else []


def suspiciously_good(metrics: Metrics) -> bool:
    enough = metrics.rows >= _FEWEST_FOR_A_LEAK
    return enough and 1 - metrics.accuracy <= 0.1 * (1 - metrics.baseline_accuracy)


def leaky_columns(encoding: Encoding, sample: Block, earlier: Sequence[Notice]) -> list[Notice]:
    """The columns behind any term that all but gives the label by itself.

    Those that an `earlier` warning has called leaky are not named again.
    """
    sample = sample.take(np.random.default_rng(0).permutation(len(sample)))
    labels, matrix = sample.labels, sample.matrix
    numbers, choices = encoding.sources
    categories = matrix.term_indices[:, : len(choices)]
    rates = np.bincount(labels) / len(labels)
    by_chance, classes = 1 - rates @ rates, np.count_nonzero(rates)

    def changes(columns: Floats) -> tuple[Mask, Mask]:
        """With the rows sorted by each column: where the label changes, and the value."""
        order = columns.argsort(axis=0, kind="stable")
        values = np.take_along_axis(columns, order, axis=0)
        return np.diff(labels[order], axis=0) != 0, np.diff(values, axis=0) != 0

    label_changes, _ = changes(matrix.numbers)
    errors = label_changes.sum(axis=0) - (classes - 1)
    leaks = list(errors <= _LEAK_ERRORS * by_chance * len(labels))
    label_changes, value_changes = changes(categories.astype(np.float64))
    pairs = (~value_changes).sum(axis=0)
    errors = (label_changes & ~value_changes).sum(axis=0)
    leaks += list((errors <= _LEAK_ERRORS * by_chance * pairs) & (pairs >= len(labels) / 2))
    flat = np.hstack([matrix.numbers, categories])
    leaks = list(np.logical_or(leaks, _one_hot_labels(flat, labels)))
    leaky = (source for source, leak in zip(numbers + choices, leaks, strict=True) if leak)
    warned = " ".join(notice.message for notice in earlier if notice.code == "leaky_column")
    names = dict.fromkeys(c for source in leaky for c in source.columns if quote(c) not in warned)
    message = (
        f"The label follows almost exactly from {listing(names)}. If that is not known "
        "when a prediction is needed, leave it out with `ignore`."
    )
    return [Notice(code="leaky_column", message=message)] if names and by_chance > 0 else []


def _one_hot_labels(columns: Floats, labels: Indices) -> Mask:
    """Flags two-valued columns that each mark one class, if together they give the label."""
    high = columns == columns.max(axis=0)
    two_valued = (high | (columns == columns.min(axis=0))).all(axis=0)
    counts = np.bincount(labels)
    flags, marked = np.zeros(columns.shape[1], bool), np.zeros(len(counts), bool)
    for place in np.flatnonzero(two_valued).tolist():
        for side in (high[:, place], ~high[:, place]):
            hits = np.bincount(labels[side], minlength=len(counts))
            label = hits.argmax()
            errors = hits.sum() + counts[label] - 2 * hits[label]
            if errors <= _LEAK_ERRORS * min(counts[label], len(labels) - counts[label]):
                flags[place] = marked[label] = True
    # One class needs no column: it is what the others are not.
    unmarked = np.sort(counts[~marked])[:-1].sum()
    return flags & bool(unmarked <= _LEAK_ERRORS * (len(labels) - counts.max()))


def changes_from(live: Schema, schema: Schema) -> list[Notice]:
    """What callers of the version being replaced will notice."""
    differences = []
    pairs = (
        ("columns", live.feature_names, schema.feature_names),
        ("classes", live.classes, schema.classes),
    )
    for kind, before, after in pairs:
        old, new = dict.fromkeys(map(str, before)), dict.fromkeys(map(str, after))
        if added := [name for name in new if name not in old]:
            differences.append(f"new {kind} {listing(added)}")
        if lost := [name for name in old if name not in new]:
            differences.append(f"no {kind} {listing(lost)}")
        if not added and not lost and list(old) != list(new):
            differences.append(f"its {kind} in another order")
    message = f"Unlike the version that it replaces, this one has {'; '.join(differences)}."
    return [Notice(code="schema_changed", message=message)] if differences else []
