"""What the runner's tests have its children do."""

import os
import signal
import time

from model_core.errors import TooLargeError
from model_core.reports import Progress
from service.records import Candidate, Outcome
from tests.service.model_files import model_file

kept = []


def train(progress):
    print("A task may print.")
    return Outcome({"pid": os.getpid()}, Candidate(model_file()))


def train_when(gate, progress):
    """Goes on once the file `gate` exists. Its progress names its process."""
    progress(Progress(stage=str(os.getpid()), fraction=0.5))
    while not gate.exists():
        time.sleep(0.01)
    return train(progress)


def hold_until(size, gate, progress):
    hold(size)
    return train_when(gate, progress)


def refuse(progress=None):
    raise TooLargeError("too_many_cells", "Too many cells.")


def crash(cell, progress):
    raise KeyError(cell)


def die(progress):
    os.kill(os.getpid(), signal.SIGKILL)


def grow(progress):
    for _ in range(40):
        kept.append(b"x" * 2**24)
        time.sleep(0.01)
    return train(progress)


def ask_too_much(progress):
    bytes(2**60)


def hold(size):
    kept.append(b"x" * size)
    return os.getpid()
