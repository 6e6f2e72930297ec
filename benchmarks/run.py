"""One run of a suite: its settings, and the rows so far."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from benchmarks.rows import NotRun, Row

T = TypeVar("T")


@dataclass
class Run:
    seed: int = 0
    quick: bool = False
    only: str = ""
    rows: list[Row] = field(default_factory=list)

    @property
    def rounds(self) -> int:
        """The turns that we and the nearest peers each take."""
        return self.size(5, 1)

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def wants(self, name: str) -> bool:
        return self.only.casefold() in name.casefold()

    def case(self, name: str, measure: Callable[..., Iterable[Row]], *args: Any) -> list[Row]:
        """Record the rows of `measure(run, name, *args)`."""
        first = len(self.rows)
        with self.errors_as_rows(name):
            for row in measure(self, name, *args) if self.wants(name) else ():
                self.add(row)
        return self.rows[first:]

    @contextmanager
    def errors_as_rows(self, name: str) -> Iterator[None]:
        try:
            yield
        except NotRun as reason:
            self.add(Row(name, "", note=str(reason)))
        except Exception as error:
            traceback.print_exc()
            self.add(Row(name, "", fault=f"{type(error).__name__}: {error}"[:300]))

    def add(self, row: Row) -> None:
        self.rows.append(row)
        print(f"  {row}", flush=True)
