"""The commands that take rows."""

from collections.abc import Callable

from model_core.errors import InputError
from service.cli import views
from service.cli.backend import Given, Rows, Scoring, open_backend
from service.cli.parser import Call
from service.cli.progress import progress_bar
from service.cli.streams import (
    Json,
    answer_with,
    check_output,
    json_bytes,
    read_input,
    warn,
    write,
)
from service.records import JobKind


def train(call: Call) -> None:
    promoted = call.options.get("promote", True)
    _learn(call, "train", lambda answer: views.training(answer, promoted))


def cross_validate(call: Call) -> None:
    _learn(call, "cross_validate", views.cross_validation)


def evaluate(call: Call) -> None:
    answer_with(call, _score(call, "evaluate"), views.evaluation)


def compare(call: Call) -> None:
    answer_with(call, _score(call, "compare"), views.comparison)


def predict(call: Call) -> None:
    check_output(call.output, call.file)
    if call.json:
        write(json_bytes(_score(call, "predict")), call.output)
        return
    rows = _rows(call)
    with progress_bar("scoring"), open_backend(call) as backend:
        table, warnings = backend.predict_csv(rows, _given(call))
    warn(warnings)
    write(_with_line_feeds(table), call.output)


def explain(call: Call) -> None:
    check_output(call.output, call.file)
    answer = _score(call, "explain")
    if not call.json:
        warn(answer["warnings"])
    write(json_bytes(answer) if call.json else _shares_csv(answer, call), call.output)


def _learn(call: Call, kind: JobKind, view: Callable[[Json], str]) -> None:
    rows = _rows(call)
    with progress_bar("reading") as progress, open_backend(call) as backend:
        answer = backend.learn(kind, rows, _given(call), progress)
    answer_with(call, answer, view)


def _score(call: Call, kind: Scoring) -> Json:
    rows = _rows(call)
    with progress_bar("scoring"), open_backend(call) as backend:
        return backend.score(kind, rows, _given(call))


def _rows(call: Call) -> Rows:
    if (call.file is None) != ("source" in call.options):
        detail = "Give one of FILE (or - for standard input) and --source."
        raise InputError("invalid_option", detail)
    return b"" if call.file is None else read_input(call.file)


def _given(call: Call) -> Given:
    """As in a query string, a list that is given an empty value is empty."""
    return {
        name: list(filter(None, value)) if isinstance(value, list) else value
        for name, value in call.options.items()
    }


def _with_line_feeds(table: bytes) -> bytes:
    """HTTP's CSV ends its lines in CRLF, which `grep` and `cut` take for a part of the cell."""
    pieces = table.split(b'"')
    pieces[::2] = [unquoted.replace(b"\r\n", b"\n") for unquoted in pieces[::2]]
    return b'"'.join(pieces)


def _shares_csv(answer: Json, call: Call) -> bytes:
    from service.csv_answer import cell

    header = ["prediction", "base", *(f"share_{name}" for name in answer["contributions"][0])]
    parts = zip(answer["predictions"], answer["base"], answer["contributions"], strict=True)
    rows = [[label, base, *shares.values()] for label, base, shares in parts]
    if answer.get("ids") is not None:
        header.insert(0, call.options.get("id_column", "id"))
        rows = [[id, *row] for id, row in zip(answer["ids"], rows, strict=True)]
    return "".join(",".join(map(cell, row)) + "\n" for row in [header, *rows]).encode()
