"""The commands on drift and late labels."""

from click import Argument

from service.cli.arguments import ANYWHERE, command
from service.cli.call import Call
from service.cli.places import open_backend
from service.cli.rows import score_rows, takes_rows
from service.cli.streams import Json, answer_with
from service.cli.text import counted, shown, table
from service.monitoring.schemas import MonitorRequest
from service.schemas import OfModel

_FIGURES = ("accuracy", "precision", "recall", "f1")


class _Monitor(MonitorRequest, OfModel): ...


@takes_rows()
def drift(call: Call) -> None:
    answer_with(call, score_rows(call), _drift)


@takes_rows()
def feedback(call: Call) -> None:
    answer_with(call, score_rows(call), _feedback)


@command(*ANYWHERE, request=_Monitor)
def monitor(call: Call) -> None:
    """Days are written as 2027-01-31."""
    wanted = _Monitor.parse(call.options)
    options = wanted.model_dump(exclude={"model"})
    with open_backend(call) as backend:
        answer_with(call, backend.models.monitor(wanted.model, **options), _monitor)


@command(Argument(["id"]), *ANYWHERE, request=OfModel)
def decisions(call: Call) -> None:
    """ID is the id that the rows were recorded with. The newest 100 are listed."""
    with open_backend(call) as backend:
        page = backend.models.decisions(OfModel.parse(call.options).model, call.id)
    answer_with(call, page, _decisions)


def _drift(answer: Json) -> str:
    names = ("name", "drifted", "psi", "score_shift", "missing", "unseen")
    rows = [[column[name] for name in names] for column in answer["columns"]]
    if scores := answer["scores"]:
        rows.append(["(scores)", scores["drifted"], scores["psi"], None, None, None])
    expected = ", ".join(f"{name} {shown(answer['expected'][name])}" for name in _FIGURES)
    heading = f"{counted(answer['rows'], 'row')} against version {answer['version']}."
    return f"{heading}\n\n{table([names, *rows])}\n\nThe probabilities imply: {expected}."


def _feedback(answer: Json) -> str:
    effects = ("added", "corrected", "unchanged", "unknown")
    return "Labels: " + ", ".join(f"{answer[name]:,} {name}" for name in effects) + "."


def _monitor(answer: Json) -> str:
    return "\n\n".join(map(_version, answer["versions"]))


def _version(version: Json) -> str:
    aliases = f" ({', '.join(version['aliases'])})" if version["aliases"] else ""
    heading = f"Version {version['version']}{aliases}"
    if not version["periods"]:
        return f"{heading}: no traffic."
    names = ["from", "rows", "labelled", *_FIGURES, "expected f1", "drifted"]
    rows = [_period(each) for each in (*version["periods"], version)]
    return "\n".join([heading, table([names, *rows]), *map(_shadow, version["shadows"])])


def _period(figures: Json) -> list[object]:
    drift, metrics = figures["drift"], figures["metrics"] or {}
    drifted = [column["name"] for column in drift["columns"] if column["drifted"]] if drift else []
    listed = ", ".join(drifted[:3]) + ", ..." * (len(drifted) > 3)
    return [
        figures.get("start", "all"),
        figures["traffic"]["rows"],
        figures["traffic"]["labelled"],
        *map(metrics.get, _FIGURES),
        drift and drift["expected"]["f1"],
        listed or ("(scores)" if drift and drift["drifted"] else None),
    ]


def _shadow(shadow: Json) -> str:
    said = f"Its shadow, version {shadow['version']}, agrees on {shadow['agreement']:.1%} of "
    said += f"{counted(shadow['rows'], 'row')}."
    rows = [[name, gap["value"], *gap["interval"]] for name, gap in shadow["difference"].items()]
    return f"{said}\n{table([['shadow', 'difference', 'low', 'high'], *rows])}" if rows else said


def _decisions(page: Json) -> str:
    names = ("time", "version", "prediction", "probability", "label")
    rows = [[decision[name] for name in names] for decision in page["items"]]
    return table([names, *rows]) if rows else "No decision is recorded for this id."
