"""Follow a fit as it runs: its progress, and each epoch's figures on the held-out rows."""

import threading
from collections.abc import Callable
from functools import partial

import numpy as np

from model_core.arrays import Floats
from model_core.columns.examples import Examples
from model_core.measures.counts import Counts, confusion_matrix
from model_core.model.layer import choose_classes
from model_core.parts import Parts
from model_core.reports import Epoch, Progress
from model_core.terms.matrix import Block
from model_core.training.learner import Step, Task, Watch, portion


class Pacer:
    """Reports progress that never falls, one call at a time, from whichever thread."""

    def __init__(self, report: Callable[[Progress], None] | None) -> None:
        self._report, self._reached, self._lock = report, 0.0, threading.Lock()

    def tell(self, stage: str, fraction: float, step: Step | None = None) -> None:
        if self._report is None:
            return
        epoch, loss = (step.number, step.loss) if step else (None, None)
        with self._lock:
            self._reached = max(self._reached, fraction)
            self._report(Progress(stage=stage, fraction=self._reached, epoch=epoch, loss=loss))

    def stage(self, name: str, start: float, end: float) -> Watch:
        return portion(partial(self.tell, name), start, end)


class History:
    """Only looks at the test rows: nothing that it sees goes back into the fit."""

    def __init__(self, task: Task, test: Parts[Examples] | None, stage: Watch) -> None:
        self._task, self._test, self._stage = task, test.held if test else None, stage
        self._block: Block | None = None
        self._figures: dict[int, dict[str, Floats]] = {}

    def watch(self, fraction: float, step: Step | None) -> None:
        self._stage(fraction, step)
        if step is None or step.weights is None or self._test is None:
            return
        encoding, weights, bias = step.weights
        if self._block is None:
            self._block = encoding.block_with_crosses(encoding.block(self._test))
        with np.errstate(all="ignore"):
            scores = self._block.matrix.scores(weights, bias)
        predicted = choose_classes(scores, self._task.positive)
        confusion = confusion_matrix(
            self._block.labels, predicted, len(self._task.classes), self._block.weights
        )
        self._figures[step.number] = Counts.of(confusion).headline(self._task.positive)

    def epochs(self, losses: list[float]) -> list[Epoch]:
        return [
            Epoch.model_validate({**self._figures.get(number, {}), "epoch": number, "loss": loss})
            for number, loss in enumerate(losses, 1)
        ]
