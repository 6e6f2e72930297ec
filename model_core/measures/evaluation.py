"""Measure a model on labelled rows."""

from model_core.columns.dataset import Dataset, Source, for_model
from model_core.columns.fingerprint import Fingerprint
from model_core.columns.labels import by_class
from model_core.errors import InputError, Notice
from model_core.measures.metrics import tally_blocks, to_metrics
from model_core.measures.segments import measure_segments, worse_segments
from model_core.model.contents import Contents
from model_core.model.scoring import check_cells
from model_core.model.unseen_values import unseen_values
from model_core.options import EvaluateOptions, Limits
from model_core.reports import Evaluation
from model_core.spelling.words import listing
from model_core.tables.table import Table

_MANY_KNOWN = 0.3
BINNED = Notice(
    code="binned_metrics",
    message="The rows were streamed, so ROC AUC, average precision and the curves come from "
    "probabilities in narrow bins. Every other figure is exact.",
)


def evaluate_model(
    model: Contents,
    rows: Table | Source,
    options: EvaluateOptions,
    limits: Limits,
) -> Evaluation:
    layer = model.layer
    dataset = read_for_measuring(model, rows, options, limits)
    costs = by_class(options.costs, dataset.classes, "costs") if options.costs else None
    blocks, notices = dataset.parts.map(layer.encoding.block), dataset.notices
    held = dataset.parts.held
    notices += [BINNED] if held is None else unseen_values(layer.encoding, held.features)
    tally = tally_blocks(layer, blocks, len(dataset.classes), options.threshold)
    metrics = to_metrics(tally, dataset.classes, layer, options.curves, costs)
    segments = measure_segments(layer, dataset, options, costs, limits) if options.by else None
    notices += worse_segments(segments, metrics) if segments else []
    return Evaluation(metrics=metrics, segments=segments, warnings=notices)


def read_for_measuring(
    model: Contents,
    rows: Table | Source,
    options: EvaluateOptions,
    limits: Limits,
) -> Dataset:
    """The rows, with warnings about labels that the model lacks and rows that it has seen."""
    layer, schema, profile = model.layer, model.columns, model.profile
    if isinstance(rows, Table):
        check_cells(len(rows), layer.encoding, layer.classes, limits)
    dataset = for_model(rows, schema, schema.classes, options)
    if not dataset.counts.any():
        lacking = "both a label and a weight above 0" if options.weight else "a label"
        raise InputError(
            "missing_target", f"No row has {lacking}. Fill them in, or check `target`."
        )
    known, new = dataset.counts[: layer.classes], dataset.classes[layer.classes :]
    if not known.any() or len(new) > limits.max_classes:
        raise InputError(
            "unknown_labels",
            f"The rows' labels ({listing(new)}) are not the model's classes "
            f"({listing(schema.classes)}). Check `target`, or respell the labels.",
        )
    if new:
        count = int(dataset.counts[layer.classes :].sum())
        message = f"The model has no class {listing(new)}, so those {count:,} rows count as wrong."
        dataset.notices.append(Notice(code="unseen_label", message=message))
    # Only rows of the right number are worth hashing.
    as_many = Fingerprint.rows_in(profile.fingerprint) == str(dataset.counts.sum())
    found = dataset.parts.total(Fingerprint.of) if as_many else None
    same = (
        found
        and str(found) == profile.fingerprint
        and found.sketch.identified in ([], profile.sketch.identified)
    )
    share = 1 if same else profile.sketch.share_known(dataset.parts)
    if share >= _MANY_KNOWN:
        which = "These are the" if same else f"About {share:.0%} of these are"
        message = (
            f"{which} rows that trained the model, so the figures flatter it. Evaluate on other "
            "rows, or read `metrics.test` of its training."
        )
        dataset.notices.append(Notice(code="training_rows", message=message))
    return dataset
