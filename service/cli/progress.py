"""A progress bar on standard error, once work has gone on for a while on a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from model_core.reports import Progress
from service.cli.text import printable

DELAY_SECONDS = 0.5
FRAME_SECONDS = 0.1


@contextmanager
def progress_bar(stage: str) -> Iterator[Callable[[Progress], None]]:
    """Gives the function to tell progress to. Until it is called, the bar only pulses."""
    latest: list[Progress] = []
    ended = threading.Event()

    def tell(progress: Progress) -> None:
        latest[:] = [progress]

    drawer = threading.Thread(target=_draw, args=[stage, latest, ended], daemon=True)
    if sys.stderr.isatty():
        drawer.start()
    try:
        yield tell
    finally:
        ended.set()
        if drawer.is_alive():
            drawer.join()


def _draw(stage: str, latest: list[Progress], ended: threading.Event) -> None:
    if ended.wait(DELAY_SECONDS):
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description:<16}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[step]}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(stage, total=None, step="")
        while not ended.wait(FRAME_SECONDS):
            for now in latest[:]:
                step = "" if now.loss is None else f"epoch {now.epoch}, loss {now.loss:.4g}"
                name = printable(now.stage)
                bar.update(task, description=name, total=1, completed=now.fraction, step=step)
            bar.refresh()
