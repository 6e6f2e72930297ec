"""The numbers that a cross's tests compare with their cuts. Each is made of earlier terms."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from model_core.arrays import Codes, Floats, Indices
from model_core.saved_fields import Array, IndexArray, Saved, require
from model_core.terms.formula import Formula, Formulas, take
from model_core.terms.perfect_hash import sparse_take
from model_core.terms.term import Source

RADIX = 2**20
"""The key of two categories is first · RADIX + second."""

Operation = Literal["sum", "product", "ratio"]


class Value(Saved):
    """A dense term."""

    kind: Literal["value"] = "value"
    sources: tuple[Source]

    @property
    def name(self) -> str:
        return self.sources[0].name

    def express(self, inputs: Formulas) -> Formula:
        return inputs.numbers[self.sources[0].place]


class Pair(Saved):
    """Of dense terms a and b: a + constant · b, or a · b, or a / max(b, constant)."""

    kind: Operation
    sources: tuple[Source, Source]
    constant: float = 0.0

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(self.kind != "ratio" or self.constant > 0, "a ratio may divide by zero")
        return self

    @property
    def name(self) -> str:
        size = abs(self.constant)
        added = ("+" if self.constant > 0 else "-") + (f" {size:.4g} *" if size != 1 else "")
        sign = {"sum": added, "product": "*", "ratio": "/"}[self.kind]
        return f"{self.sources[0].name} {sign} {self.sources[1].name}"

    def express(self, inputs: Formulas) -> Formula:
        first, second = (inputs.numbers[source.place] for source in self.sources)
        combined: Formula = combine(self.kind, first, second, self.constant)
        return combined


class Lookup(Saved):
    """A number for each term of a one-hot group. Terms past the end have the last number."""

    kind: Literal["lookup"] = "lookup"
    sources: tuple[Source]
    name: str
    values: Array

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(self.values.ndim == 1 and len(self.values) > 0, "a lookup is empty")
        return self

    def express(self, inputs: Formulas) -> Formula:
        return take(
            self.values, inputs.choices[self.sources[0].place].clip(0, len(self.values) - 1)
        )


class PairLookup(Saved):
    """A number for each listed pair of terms from two one-hot groups, and 0 for any other."""

    kind: Literal["pair_lookup"] = "pair_lookup"
    sources: tuple[Source, Source]
    name: str
    keys: IndexArray
    """Rising; see `RADIX`."""
    values: Array

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(self.keys.shape == self.values.shape == (self.keys.size,), "a lookup is uneven")
        require(self.keys.size > 0 and bool((np.diff(self.keys) > 0).all()), "keys out of order")
        return self

    def read(self, choices: Codes) -> Floats:
        first, second = (choices[:, source.place] for source in self.sources)
        keys = first * np.intp(RADIX) + second
        found = self.keys.searchsorted(keys)
        values: Floats = self.values.take(found, mode="clip")
        values *= self.keys.take(found, mode="clip") == keys
        return values

    def express(self, inputs: Formulas) -> Formula:
        first, second = (inputs.choices[source.place] for source in self.sources)
        firsts, seconds = np.divmod(self.keys.astype(np.intp), RADIX)
        radix = int(seconds.max()) + 2  # Smaller keys make a smaller table.
        key = first * radix + second.clip(0, radix - 1)
        return sparse_take(firsts * radix + seconds, self.values, key)


Operand = Annotated[Value | Pair | Lookup | PairLookup, Field(discriminator="kind")]


def combine(operation: Operation, first: Any, second: Any, constant: Any) -> Any:
    """Of arrays, or of formulas."""
    if operation == "sum":
        return first + constant * second
    return first * second if operation == "product" else first / np.maximum(second, constant)


class OperandReader:
    """Works out many operands with a few array operations for each kind."""

    def __init__(self, operands: Sequence[Operand]) -> None:
        self._count = len(operands)

        def of_kind(kind: str) -> tuple[Indices, Indices]:
            """Their places among the operands, and their sources' places."""
            own = [place for place, operand in enumerate(operands) if operand.kind == kind]
            sources = [[source.place for source in operands[place].sources] for place in own]
            return np.array(own, np.intp), np.array(sources, np.intp).T

        self._values, self._lookups = of_kind("value"), of_kind("lookup")
        pairs = [operand for operand in operands if isinstance(operand, Pair)]
        self._pairs = [
            (kind, *of_kind(kind), np.array([[p.constant] for p in pairs if p.kind == kind]))
            for kind in sorted({pair.kind for pair in pairs})
        ]
        tables = [operand.values for operand in operands if isinstance(operand, Lookup)]
        sizes = np.array([len(table) for table in tables], np.intp)[:, None]
        self._table = np.concatenate([np.empty(0), *tables])
        self._starts, self._lasts = np.cumsum(sizes, axis=0) - sizes, sizes - 1
        self._keyed = [(at, o) for at, o in enumerate(operands) if isinstance(o, PairLookup)]

    def read(self, numbers: Floats, choices: Codes) -> Floats:
        """Operands × rows, from `Inputs.numbers` and `Inputs.choices`."""
        found, columns = np.empty((self._count, len(numbers))), numbers.T
        places, sources = self._values
        if len(places):
            found[places] = columns[sources[0]]
        for operation, places, sources, constants in self._pairs:
            both = columns[sources]
            found[places] = combine(operation, both[0], both[1], constants)
        places, sources = self._lookups
        if len(places):
            terms = np.minimum(choices.T[sources[0]], self._lasts)
            found[places] = self._table.take(terms + self._starts)
        for place, lookup in self._keyed:
            found[place] = lookup.read(choices)
        return found
