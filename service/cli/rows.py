"""The commands that take rows."""

from collections.abc import Callable
from pathlib import Path

from click import Argument, Command, Option

from model_core.errors import InputError
from service.calls import REQUESTS
from service.cli import views
from service.cli.arguments import ANYWHERE, command
from service.cli.call import Call
from service.cli.failures import promotion_code
from service.cli.output import Output, with_line_feeds
from service.cli.places import open_backend
from service.cli.progress import progress_bar
from service.cli.streams import Json, answer_with, json_bytes, read_input, warn
from service.cli.tables import scored_columns
from service.records import JobKind

_FILE = "FILE is a table, such as CSV, xlsx, Parquet or JSON, or - for standard input."
_OUTPUT = Option(
    ["-o", "--output"],
    metavar="FILE",
    help="Write to this file, as its name says: .csv, .tsv, .json, .jsonl, .parquet or .arrow.",
)
_SOURCE = Option(
    ["--source"],
    metavar="PATH",
    help="In place of FILE: a path or glob of Parquet or CSV files of any size, to be streamed.",
)


def takes_rows(
    *flags: Option, without: tuple[str, ...] = ()
) -> Callable[[Callable[[Call], int | None]], Command]:
    def decorate(function: Callable[[Call], int | None]) -> Command:
        request, function.__doc__ = REQUESTS[function.__name__], _FILE
        takes_source = "source" in request.model_fields or _SOURCE in flags
        file = Argument(["file"], required=not takes_source)
        return command(file, *flags, *ANYWHERE, request=request, without=without)(function)

    return decorate


@takes_rows(without=("wait",))
def train(call: Call) -> int:
    answer = _learn(call, "train")
    answer_with(call, answer, views.training)
    return promotion_code(answer)


@takes_rows(without=("wait", "promote", "note"))
def cross_validate(call: Call) -> None:
    answer_with(call, _learn(call, "cross_validate"), views.cross_validation)


@takes_rows()
def evaluate(call: Call) -> None:
    answer_with(call, score_rows(call), views.evaluation)


@takes_rows()
def compare(call: Call) -> None:
    answer_with(call, score_rows(call), views.comparison)


@takes_rows(_OUTPUT, _SOURCE)
def predict(call: Call) -> None:
    output = Output(call)
    if call.source is not None and call.file is None:
        from service.cli.streamed import predict_source

        predict_source(call, call.source, output)
        return
    if output.format != "csv":
        _write_scored(call, output)
        return
    rows = _rows(call)
    with progress_bar("scoring"), open_backend(call) as backend:
        table, warnings = backend.predict_csv(rows, call.options)
    warn(warnings)
    output.write(with_line_feeds(table))


@takes_rows(_OUTPUT)
def explain(call: Call) -> None:
    _write_scored(call, Output(call))


def _learn(call: Call, kind: JobKind) -> Json:
    rows = _rows(call)
    with progress_bar("reading") as progress, open_backend(call) as backend:
        return backend.learn(kind, rows, call.options, progress)


def score_rows(call: Call) -> Json:
    rows = _rows(call)
    with progress_bar("scoring"), open_backend(call) as backend:
        return backend.score(call.command, rows, call.options)


def _rows(call: Call) -> bytes | Path:
    if (call.file is None) != ("source" in call.options or call.source is not None):
        detail = "Give one of FILE (or - for standard input) and --source."
        raise InputError("invalid_option", detail)
    return b"" if call.file is None else read_input(call.file)


def _write_scored(call: Call, output: Output) -> None:
    answer = score_rows(call)
    if not call.json:
        warn(answer["warnings"])
    if output.format == "json":
        output.write(json_bytes(answer))
        return
    with open_backend(call) as backend:
        report = backend.report(answer["model"], answer["version"])
    output.write_tables([scored_columns(answer, report, call.options)])
