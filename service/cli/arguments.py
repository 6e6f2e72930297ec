"""Makes a function a command, with flags derived from the options or settings that they set."""

from collections.abc import Callable, Container, Iterator
from functools import wraps
from typing import Annotated, Any, Literal, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from model_core.options import ReadOptions
from service.cli.call import Call
from service.cli.failures import report

_STORE = "A folder, or a postgresql:// URL. Default: PERCEPTRON_STORE, or ./perceptron-data."
_URL = "In place of --store: a server, whose key is in PERCEPTRON_API_KEY. Default: PERCEPTRON_URL."
_METAVARS = {int: "N", float: "NUMBER", dict: "JSON"}

JSON = click.Option(["--json"], is_flag=True, help="Answer in JSON, for scripts.")
STORE = click.Option(["--store"], metavar="STORE", help=_STORE)
ANYWHERE = (JSON, STORE, click.Option(["--url"], metavar="URL", help=_URL))


class _Switch(click.Option):
    """An on/off flag that also takes one of some words: `--promote`, `--promote if_better`."""

    def __init__(self, flag: str, words: list[str], about: str | None) -> None:
        about = f"{about} Alone it is true, and --no-{flag} is false."
        super().__init__([f"--{flag}"], metavar=f"[{'|'.join(words)}]", help=about)
        self._flag, self._words = flag, [*words, "true", "false"]

    def spelled_out(self, argument: str, following: str) -> str:
        if argument == f"--{self._flag}" and following not in self._words:
            return f"{argument}=true"
        return f"--{self._flag}=false" if argument == f"--no-{self._flag}" else argument


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # With click's own optional value, `--promote rows.csv` would take the file for it.
        for flag in self.params:
            if isinstance(flag, _Switch):
                args = list(map(flag.spelled_out, args, [*args[1:], ""]))
        return super().parse_args(ctx, args)


def command(
    *parameters: click.Parameter,
    request: type[BaseModel] | None = None,
    without: Container[str] = (),
) -> Callable[[Callable[[Call], int | None]], click.Command]:
    """Each field of `request` is a flag beside `parameters`, and goes to `Call.options` if given.

    The function's docstring is its help. It may return an exit code.
    """
    fields = request.model_fields if request else {}
    names = [name for name in fields if name not in without]
    names.sort(key=lambda name: name in ReadOptions.model_fields)  # Seldom needed, so last.

    def decorate(function: Callable[[Call], int | None]) -> click.Command:
        @wraps(function)
        def run(**values: Any) -> int:
            given = {name: values.pop(name) for name in names}
            options = {name: value for name, value in given.items() if value is not None}
            call = Call(command=click.get_current_context().info_name, options=options, **values)
            try:
                return function(call) or 0
            except Exception as error:
                return report(error, call)

        flags = [_flag(name, fields[name]) for name in names]
        return _Command(function.__name__, callback=run, params=[*flags, *parameters])

    return decorate


def _flag(name: str, field: FieldInfo) -> click.Option:
    """Values stay text, so that the model validates them just as it does a query string's."""
    flag, kinds, about = name.replace("_", "-"), list(_kinds(field.annotation)), field.description
    if kinds == [list]:
        about = f"{about} Repeat it for more."
    if not field.default_factory and field.default not in (None, [], "", False):
        about = f"{about} Default: {'on' if field.default is True else field.default}."
    if kinds == [bool]:
        return click.Option([f"--{flag}/--no-{flag}"], default=None, help=about)
    if [kind for kind in kinds if not isinstance(kind, str)] == [bool]:
        return _Switch(flag, [kind for kind in kinds if kind is not bool], about)
    words = (kind if isinstance(kind, str) else _METAVARS.get(kind) for kind in kinds)
    metavar = None if str in kinds else "|".join(filter(None, words)) or None
    return click.Option(
        [f"--{flag}"], multiple=kinds == [list], metavar=metavar, callback=_checked, help=about
    )


def _checked(_: click.Context, flag: click.Parameter, value: Any) -> Any:
    try:
        "".join(value or "").encode()
    except UnicodeEncodeError:
        raise click.BadParameter("it is not UTF-8. Check the terminal's encoding.") from None
    if not flag.multiple:
        return value
    # As in a query string, a list that is given an empty value is empty.
    return list(filter(None, value)) if value else None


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
