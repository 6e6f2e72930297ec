"""The command `perceptron`. Each command imports only what it needs, when it runs."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from service.cli.parser import COMMANDS, parse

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
    call = parse(arguments)
    from service.cli.failures import report

    module, function = COMMANDS[call.command].runs.split(":")
    try:
        getattr(import_module(f"service.cli.{module}"), function)(call)
    except Exception as error:
        return report(error, call)
    return 0
