"""The commands that take rows."""

from collections.abc import Callable
from typing import Any

from click import Argument, Command, Option

from model_core.errors import InputError
from model_core.options import Options
from service import schemas
from service.cli import views
from service.cli.arguments import ANYWHERE, command
from service.cli.backend import Rows, Scoring
from service.cli.call import Call
from service.cli.failures import promotion_code
from service.cli.output import Columns, Output
from service.cli.places import open_backend
from service.cli.progress import progress_bar
from service.cli.streams import Json, answer_with, json_bytes, read_input, warn
from service.records import JobKind

_FILE = "FILE is a table, such as CSV, xlsx, Parquet or JSON, or - for standard input."
_OUTPUT = Option(
    ["-o", "--output"],
    metavar="FILE",
    help="Write to this file, as its name says: .csv, .tsv, .json, .jsonl, .parquet or .arrow.",
)


def _takes_rows(
    request: type[Options], *flags: Option, without: tuple[str, ...] = ()
) -> Callable[[Callable[[Call], int | None]], Command]:
    def decorate(function: Callable[[Call], int | None]) -> Command:
        function.__doc__ = _FILE
        file = Argument(["file"], required="source" not in request.model_fields)
        return command(file, *flags, *ANYWHERE, request=request, without=without)(function)

    return decorate


@_takes_rows(schemas.TrainRequest, without=("wait",))
def train(call: Call) -> int:
    answer = _learn(call, "train")
    answer_with(call, answer, views.training)
    return promotion_code(answer)


@_takes_rows(schemas.CrossValidateRequest, without=("wait", "promote", "note"))
def cross_validate(call: Call) -> None:
    answer_with(call, _learn(call, "cross_validate"), views.cross_validation)


@_takes_rows(schemas.EvaluateRequest)
def evaluate(call: Call) -> None:
    answer_with(call, _score(call, "evaluate"), views.evaluation)


@_takes_rows(schemas.CompareRequest)
def compare(call: Call) -> None:
    answer_with(call, _score(call, "compare"), views.comparison)


@_takes_rows(schemas.PredictRequest, _OUTPUT)
def predict(call: Call) -> None:
    output = Output(call)
    if output.format != "csv":
        _write_scored(call, "predict", output, _predictions)
        return
    rows = _rows(call)
    with progress_bar("scoring"), open_backend(call) as backend:
        table, warnings = backend.predict_csv(rows, call.options)
    warn(warnings)
    output.write(_with_line_feeds(table))


@_takes_rows(schemas.ExplainRequest, _OUTPUT)
def explain(call: Call) -> None:
    _write_scored(call, "explain", Output(call), _shares)


def _learn(call: Call, kind: JobKind) -> Json:
    rows = _rows(call)
    with progress_bar("reading") as progress, open_backend(call) as backend:
        return backend.learn(kind, rows, call.options, progress)


def _score(call: Call, kind: Scoring) -> Json:
    rows = _rows(call)
    with progress_bar("scoring"), open_backend(call) as backend:
        return backend.score(kind, rows, call.options)


def _rows(call: Call) -> Rows:
    if (call.file is None) != ("source" in call.options):
        detail = "Give one of FILE (or - for standard input) and --source."
        raise InputError("invalid_option", detail)
    return b"" if call.file is None else read_input(call.file)


def _write_scored(
    call: Call, kind: Scoring, output: Output, columns_of: Callable[[Json, str | None], Columns]
) -> None:
    answer = _score(call, kind)
    if not call.json:
        warn(answer["warnings"])
    if output.format == "json":
        output.write(json_bytes(answer))
        return
    with open_backend(call) as backend:
        report = backend.report(answer["model"], answer["version"])
    id_name = call.options.get("id_column") or report.options.id_column or "id"
    ids = [] if answer.get("ids") is None else [(id_name, _listed(answer["ids"]))]
    output.write_table(ids + columns_of(answer, report.target))


def _predictions(answer: Json, target: str | None) -> Columns:
    columns = [(target or "prediction", _listed(answer["predictions"]))]
    by_class = zip(*_listed(answer.get("probabilities", [])), strict=True)
    for label, cells in zip(answer.get("classes", ()), by_class, strict=False):
        name = str(label).lower() if isinstance(label, bool) else label
        columns.append((f"probability_{name}", list(cells)))
    return columns


def _shares(answer: Json, _target: str | None) -> Columns:
    rows = answer["contributions"]
    shares = [(f"share_{name}", [row[name] for row in rows]) for name in rows[0]]
    return [
        ("prediction", _listed(answer["predictions"])),
        ("base", _listed(answer["base"])),
        *shares,
    ]


def _listed(cells: Any) -> list[Any]:
    """With no server, an answer's lists may be arrays."""
    return cells if isinstance(cells, list) else list(cells.tolist())


def _with_line_feeds(table: bytes) -> bytes:
    """HTTP's CSV ends its lines in CRLF, which `grep` and `cut` take for a part of the cell."""
    pieces = table.split(b'"')
    pieces[::2] = [unquoted.replace(b"\r\n", b"\n") for unquoted in pieces[::2]]
    return b'"'.join(pieces)
