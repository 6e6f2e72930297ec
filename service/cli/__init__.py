"""The command `perceptron`."""

import argparse
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="perceptron")
    command = parser.add_subparsers(required=True).add_parser(
        "serve", argument_default=argparse.SUPPRESS
    )
    for name in ("host", "port", "workers", "store", "root-path"):
        command.add_argument(f"--{name}")
    given = vars(parser.parse_args(arguments))

    from service.server import serve
    from service.settings import Settings

    serve(Settings(**given))
    return 0
