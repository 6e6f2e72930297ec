"""Each command's arguments. Flags are derived from the options and settings that they set."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel

from model_core.options import ReadOptions
from service.cli.parser import COMMANDS

SERVE_SETTINGS = ("host", "port", "workers", "store", "root_path")
STORE = "A folder, or a postgresql:// URL. Default: PERCEPTRON_STORE, or ./perceptron-data."
ROWS = "CSV, TSV, xlsx, Parquet, Arrow, npy or JSON, plain or in gzip; - for standard input."
# The command always waits, and a cross-validation has nothing to promote.
_UNUSED = {"train": {"wait"}, "cross-validate": {"wait", "promote"}}
_METAVARS = {int: "N", float: "NUMBER", dict: "JSON"}


def declare(parser: ArgumentParser, name: str) -> dict[str, str]:
    """Add the command's arguments, and give the flag of each field that became one."""
    parser.usage = "%(prog)s [options]"
    if name == "serve":
        from service.settings import Settings

        parser.epilog = "Each flag overrides the setting PERCEPTRON_<NAME>."
        return _derive(parser, Settings, SERVE_SETTINGS)
    if name in ("backup", "restore", "copy-store"):
        _declare_transfer(parser, name)
        return {}
    flags = _declare_call(parser, name)
    group = parser.add_argument_group("where the models are").add_mutually_exclusive_group()
    group.add_argument(
        "--url", help="A server, whose key is in PERCEPTRON_API_KEY. Default: PERCEPTRON_URL."
    )
    group.add_argument("--store", help=f"With no server. {STORE}")
    return flags


def _declare_transfer(parser: ArgumentParser, name: str) -> None:
    parser.add_argument("--store", help=STORE)
    if name == "copy-store":
        parser.add_argument("--to", required=True, metavar="STORE", help="The store to fill.")
    else:
        _positional(parser, "file", "The backup.")
    if name != "backup":
        parser.add_argument("--replace", action="store_true", help="Drop the models that it holds.")
    _declare_json(parser)


def _declare_call(parser: ArgumentParser, name: str) -> dict[str, str]:
    from service import records, schemas

    _declare_json(parser)
    if name == "models":
        _positional(parser, "name", "The model whose versions to list.", optional=True)
        return {}
    request: type[BaseModel] = getattr(schemas, COMMANDS[name].request or "")
    fields = [field for field in request.model_fields if field not in _UNUSED.get(name, ())]
    if issubclass(request, ReadOptions):
        _positional(parser, "file", ROWS, optional="source" in fields)
        if name in ("predict", "explain"):
            parser.add_argument("-o", "--output", metavar="FILE", help="Write to this file.")
        reading = [field for field in fields if field in ReadOptions.model_fields]
        flags = _derive(parser, request, [field for field in fields if field not in reading])
        return flags | _derive(parser.add_argument_group("reading the file"), request, reading)
    flags = _derive(parser, request, fields)
    if name == "promote":
        _positional(parser, "version", "A version number, or an alias.")
        parser.add_argument("--alias", default=records.LIVE, help="Default: %(default)s.")
    elif name == "export":
        about = "Default: MODEL-VERSION.joblib; - for standard output."
        _positional(parser, "file", about, optional=True)
    else:
        _positional(parser, "file", "A model file; - for standard input.")
        flags |= _derive(parser, schemas.ImportRequest, schemas.ImportRequest.model_fields)
    return flags


def _declare_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Answer in JSON, for scripts.")


def _positional(parser: ArgumentParser, name: str, about: str, optional: bool = False) -> None:
    parser.add_argument(name, metavar=name.upper(), nargs="?" if optional else None, help=about)
    parser.usage = f"%(prog)s {f'[{name.upper()}]' if optional else name.upper()} [options]"


def _derive(group: Any, model: type[BaseModel], names: Iterable[str]) -> dict[str, str]:
    """Values stay text, so that the model validates them just as it does a query string's."""
    flags = {}
    for name in names:
        field, flags[name] = model.model_fields[name], f"--{name.replace('_', '-')}"
        kinds, about = list(_kinds(field.annotation)), field.description or ""
        if kinds == [bool]:
            how: dict[str, Any] = {"action": BooleanOptionalAction}
        elif kinds == [list]:
            how, about = {"action": "append", "metavar": "TEXT"}, f"{about} Repeat it for more."
        else:
            words = (kind if isinstance(kind, str) else _METAVARS.get(kind) for kind in kinds)
            how = {"metavar": None if str in kinds else "|".join(filter(None, words))}
        if field.default not in (None, [], "", False):
            about += f" Default: {'on' if field.default is True else field.default}."
        group.add_argument(flags[name], default=SUPPRESS, help=about.replace("%", "%%"), **how)
    return flags


def _kinds(annotation: Any) -> Iterator[Any]:
    """The types and literal values that an annotation allows, other than None."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from members
    elif origin in (list, dict):
        yield origin
    elif origin is not None:
        for member in members[:1] if origin is Annotated else members:
            yield from _kinds(member)
    elif annotation is not type(None):
        yield annotation
