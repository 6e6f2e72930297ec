"""Gauges of resident memory, from Linux's /proc."""

import ctypes
import re
from collections.abc import Callable
from pathlib import Path

MIB = 2**20


def memory(gauge: str, pid: int | str = "self") -> float:
    """In MiB: a process's resident memory (`VmRSS`), or its peak (`VmHWM`)."""
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.search(rf"{gauge}:\s*(\d+)", status)
    return int(found[1]) / 1024 if found else 0.0  # A process that is ending has none.


def reset_peak(pid: int | str = "self") -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def added_memory(call: Callable[[], object]) -> float:
    """How far, in MiB, `call` lifts this process's resident memory at its peak."""
    ctypes.CDLL(None).malloc_trim(0)  # Or `call` would reuse freed pages unseen.
    reset_peak()
    before = memory("VmRSS")
    call()
    return memory("VmHWM") - before
