"""The command `perceptron`. Each command imports only what it needs, when it runs."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

import click

from service.cli.parser import perceptron
from service.cli.text import printable

INTERRUPTED, PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit code."""
    # Most of a short command is imports, which leave no garbage to look for.
    gc.set_threshold(500_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = _run(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt as interrupt:
        print("Interrupted.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        # Ending by the signal waits for no busy thread, and stops a shell's loop as well.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    finally:
        gc.freeze()  # Spares the exit a last search.


def _run(arguments: Sequence[str]) -> int:
    # Not click's own `main`, which would turn Ctrl-C and a closed pipe into exit code 1.
    try:
        with perceptron.make_context("perceptron", list(arguments)) as context:
            return int(perceptron.invoke(context))
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        called = error.ctx.command_path if error.ctx else "perceptron"
        print(
            f"error: {printable(error.format_message())}\nSee `{called} --help`.", file=sys.stderr
        )
        return error.exit_code
