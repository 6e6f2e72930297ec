"""Rows in parts. The pipeline only maps parts and adds up what they give, so that one pipeline
serves a table in memory, files larger than memory, and partitions on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def add_up(values: Iterable[R]) -> R:
    """The sum of values that have no zero to start from."""
    return reduce(add, values)


class Parts(ABC, Generic[T]):
    @property
    def held(self) -> T | None:
        """All the rows, if they are in memory as one part."""
        return None

    def plus(self, part: T) -> "Parts[T]":
        """With one more part, which is in memory. Parts in memory are joined by `+`."""
        return _Extended(self, part) if self.held is None else InMemory(add_up([self.held, part]))

    @abstractmethod
    def map(self, function: Callable[[T], R]) -> "Parts[R]":
        """Change each part. `function` may run again at each `total`, so it must be pure."""

    @abstractmethod
    def total(self, function: Callable[[T], R]) -> R:
        """Make one pass, and add up what `function` gives for each part."""


@dataclass(frozen=True)
class InMemory(Parts[T]):
    """All the rows as one part in memory."""

    part: T

    @property
    def held(self) -> T:
        return self.part

    def map(self, function: Callable[[T], R]) -> "InMemory[R]":
        return InMemory(function(self.part))

    def total(self, function: Callable[[T], R]) -> R:
        return function(self.part)


@dataclass(frozen=True)
class _Extended(Parts[T]):
    others: Parts[T]
    part: T

    def map(self, function: Callable[[T], R]) -> "_Extended[R]":
        return _Extended(self.others.map(function), function(self.part))

    def total(self, function: Callable[[T], R]) -> R:
        return add_up([self.others.total(function), function(self.part)])
