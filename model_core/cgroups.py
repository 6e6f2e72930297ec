"""The limits that a container or a systemd unit puts on this process, under cgroups v1 and v2."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """The cores that this process may run on, or its CPU quota rounded up if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory(installed: int) -> int:
    """The machine's `installed` bytes, or this process's limit if that is less."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([installed, *(limit for (limit,) in limits)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for our group and each above it that sets a limit."""
    group = _own_group(controller)
    for ancestor in (group, *group.parents):
        # No limit is written as `max` in v2, and as -1 in v1.
        with suppress(OSError, ValueError):
            texts = [(MOUNT / controller / ancestor / file).read_text() for file in files]
            numbers = [int(word) for word in " ".join(texts).split()]
            if min(numbers) > 0:
                yield numbers


def _own_group(controller: str) -> Path:
    """v2 has one hierarchy, whose controller is listed as the empty string."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                return Path(group.lstrip("/"))
    return Path()
