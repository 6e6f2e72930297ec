"""The heavy part of each call. The server runs it in a child process, which opens no store."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from model_core.artifact import loads
from model_core.columns.dataset import Source
from model_core.options import Limits, ReadOptions
from model_core.reports import Progress
from model_core.tables.body import Body, bytes_of
from model_core.tables.table import Table
from model_core.training.policy import with_inherited
from service import schemas
from service.answers import Json, plain_errors, plain_warnings, signed
from service.names import LIVE, Reference
from service.records import Candidate, Loaded, ModelFile, Outcome
from service.uploads import Reader, Upload


class Start(NamedTuple):
    """What a training takes from the model's stored versions."""

    base: Loaded | None
    """The version that it goes on from."""
    live: Loaded | None
    inherited: Mapping[str, Any]
    """The options that `like` brings."""


def learn(
    reader: Reader,
    upload: Upload,
    options: schemas.TrainRequest,
    start: Start,
    progress: Callable[[Progress], None],
) -> Outcome:
    """A training or a cross-validation, by the type of `options`."""
    # These import the solvers, which a server's own process never needs.
    from model_core.training.cross_validation import cross_validate_rows
    from service.retraining import train

    (base, live, inherited), limits = start, reader.limits
    upload = replace(upload, given={**inherited, **upload.given})
    with reader.read(upload, type(options)) as (rows, _):
        options = with_inherited(options, inherited, rows)
        if not isinstance(options, schemas.CrossValidateRequest):
            return train(rows, options, limits, progress, base, live)
        model, schema = base.model if base else None, live.model.schema if live else None
        found = cross_validate_rows(
            rows, options, limits=limits, progress=progress, base=model, live=schema
        )
    return Outcome(found.model_dump(mode="json"))


def adjust(earlier: Loaded, reference: Reference, options: schemas.AdjustRequest) -> Outcome:
    """`reference` is what the caller called the `earlier` version."""
    from model_core.training.adjustment import adjust_model  # Imports the solvers.

    model = adjust_model(earlier.model, options)
    follows = earlier.version if options.promote and reference == LIVE else None
    file = ModelFile.of(model)
    candidate = Candidate(file, options.promote, follows, known_rows=earlier.known_rows)
    return Outcome(model.report.model_dump(mode="json"), candidate)


def check_model_file(file: Body, limits: Limits) -> ModelFile:
    """The file, opened with every check and written afresh."""
    return ModelFile.of(loads(bytes_of(file), limits))


def explain(loaded: Loaded, table: Table, options: schemas.ExplainRequest, limits: Limits) -> Json:
    fields = loaded.model.attribute(table, options, limits)
    answer = {"model": loaded.name, "version": loaded.version, **fields}
    answer["warnings"] = plain_warnings(fields["warnings"])
    if "errors" in fields:
        answer["errors"] = plain_errors(fields["errors"])
    return answer


def evaluate(
    loaded: Loaded, rows: Table | Source, options: schemas.EvaluateRequest, limits: Limits
) -> Json:
    return signed(loaded, loaded.model.measure(rows, options, limits))


def compare(
    loaded: Loaded, baseline: Loaded, table: Table, options: schemas.CompareRequest, limits: Limits
) -> Json:
    from model_core.measures import comparison

    found = comparison.compare(
        loaded.model.contents, baseline.model.contents, table, options, limits
    )
    return signed(loaded, found) | {"baseline": baseline.version}


def drift(loaded: Loaded, table: Table, options: ReadOptions, limits: Limits) -> Json:
    return signed(loaded, loaded.model.measure_drift(table, options, limits))
