"""Rows in parts. The pipeline only maps parts and adds up what they give, so that one pipeline
serves a table in memory, files larger than memory, and partitions on a cluster."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
R = TypeVar("R")


def add_up(values: Iterable[R]) -> R:
    """The sum of values that have no zero to start from."""
    return reduce(add, values)


class Parts(Protocol[T_co]):
    def map(self, function: Callable[[T_co], R]) -> "Parts[R]":
        """Change each part. `function` may run again at each `total`, so it must be pure."""

    def total(self, function: Callable[[T_co], R]) -> R:
        """Make one pass, and add up what `function` gives for each part."""


@dataclass(frozen=True, slots=True)
class Whole(Generic[T]):
    """All the rows as one part in memory."""

    part: T

    def map(self, function: Callable[[T], R]) -> "Whole[R]":
        return Whole(function(self.part))

    def total(self, function: Callable[[T], R]) -> R:
        return function(self.part)
