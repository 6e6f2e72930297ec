"""The commands and their arguments. Listing them imports nothing else."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple


class Command(NamedTuple):
    summary: str
    runs: str
    """`module:function`, in this package."""
    request: str | None = None
    """The class in `service.schemas` whose fields are the command's flags."""


COMMANDS = {
    "serve": Command("Run the server.", "admin:serve"),
    "train": Command("Train the next version of a model.", "rows:train", "TrainRequest"),
    "predict": Command("Label rows, as CSV.", "rows:predict", "PredictRequest"),
    "explain": Command(
        "Give each column's share of each row's score, as CSV.", "rows:explain", "ScoreRequest"
    ),
    "evaluate": Command("Measure a version on labelled rows.", "rows:evaluate", "EvaluateRequest"),
    "cross-validate": Command(
        "Measure a training on folds, saving nothing.",
        "rows:cross_validate",
        "CrossValidateRequest",
    ),
    "compare": Command(
        "Measure two versions on the same labelled rows.", "rows:compare", "CompareRequest"
    ),
    "models": Command("List the models, or one model's versions.", "models:show"),
    "promote": Command("Make a version live, or roll back to it.", "models:promote", "OfModel"),
    "export": Command("Write a version's .joblib file.", "models:export", "OfVersion"),
    "import": Command("Store a .joblib file as the next version.", "models:import_", "OfModel"),
    "backup": Command("Write the whole store to one file.", "admin:backup"),
    "restore": Command("Fill a store from a backup.", "admin:restore"),
    "copy-store": Command("Copy one store into another.", "admin:copy_store"),
}


class Call(Namespace):
    """A parsed command line."""

    command: str
    options: dict[str, Any]
    """The derived flags that were given, by their fields' names."""
    url: str | None = None
    store: str | None = None
    json: bool = False


class _Parser(ArgumentParser):
    def error(self, message: str) -> Any:
        # Without the usage, which is long enough to hide the message.
        from service.cli.text import printable

        self.exit(2, f"error: {printable(message)}\nSee `{self.prog} --help`.\n")


def parse(arguments: Sequence[str]) -> Call:
    """Exits after `--help`, or with a usage error."""
    if not arguments or arguments[0] not in COMMANDS:
        _overview(arguments)
    from service.cli.arguments import declare

    name, *rest = arguments
    summary = COMMANDS[name].summary
    parser = _Parser(f"perceptron {name}", description=summary, allow_abbrev=False)
    flags = declare(parser, name)
    call, unknown = parser.parse_known_args(rest, Call(command=name))
    if unknown:
        from difflib import get_close_matches

        close = get_close_matches(unknown[0].partition("=")[0], flags.values(), n=1, cutoff=0.75)
        hint = f" Did you mean {close[0]}?" if close else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)}.{hint}")
    call.options = {field: value for field, value in vars(call).items() if field in flags}
    for field, value in call.options.items():
        try:
            "".join(value if isinstance(value, str | list) else "").encode()
        except UnicodeEncodeError:
            parser.error(f"{flags[field]} is not UTF-8. Check the terminal's encoding.")
    return call


def _overview(arguments: Sequence[str]) -> None:
    parser = _Parser(
        "perceptron",
        description="From a table to a live classifier.",
        epilog="Start with: perceptron train FILE --target COLUMN",
    )
    parser.add_argument("--version", action="store_true", help="show the release and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest=SUPPRESS)
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    if parser.parse_args(arguments).version:
        from importlib.metadata import version

        print(version("perceptron-service"))
        sys.exit(0)
    parser.print_help(sys.stderr)
    sys.exit(2)
