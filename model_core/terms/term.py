"""What a kind of term is. Each kind is one file in `kinds`, and subclasses one form of `Term`."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from model_core import reports
from model_core.arrays import Codes, Floats, Indices
from model_core.columns.examples import Examples, Features
from model_core.columns.schema import Schema
from model_core.entries import Entries
from model_core.errors import InputError, NoticeCode
from model_core.parts import Parts
from model_core.saved_fields import Array, Saved
from model_core.spelling.words import listing
from model_core.terms.formula import Formula, Formulas
from model_core.terms.summary import Summary


class Source(NamedTuple):
    """A dense term or a one-hot group, as later terms refer to it."""

    place: int
    """In `Inputs.numbers`, or in `Inputs.choices`."""
    name: str
    columns: tuple[str, ...]


@dataclass(slots=True)
class Inputs:
    """What a term encodes from: the rows' columns, and the terms before it."""

    features: Features
    numbers: Floats
    """Rows × dense terms, in the caller's units, with no value missing."""
    choices: Codes
    """Rows × one-hot groups: which term is 1, counted from the first of its `Term`."""


Finding = tuple[NoticeCode, str]
"""The code of a warning, and one item for its list."""


class Term(Saved):
    """All the terms of one kind, or those of one column."""

    form: ClassVar[int]
    """An encoding lists its dense terms first, then the one-hot and sparse ones, then crosses."""
    rank: ClassVar[int] = 10
    """Of the kinds that are fitted together, those of lower rank come first."""
    derived: ClassVar[bool] = False
    """Whether it reads only earlier terms, and never `Inputs.features`."""

    kind: str = ""
    """Each kind gives this a default of its own."""
    mean: Array
    """Of each term over the training rows, in the caller's units."""

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> Sequence[Self]:
        """The terms of this kind that every model of these rows has."""
        return []

    @cached_property
    def width(self) -> int:
        return len(self.mean)

    @property
    @abstractmethod
    def owners(self) -> list[tuple[str, ...]]:
        """For each of `shares`, the columns that divide it evenly."""

    @abstractmethod
    def encode(self, inputs: Inputs) -> Any:
        """The rows' terms, as the form says."""

    @abstractmethod
    def describe(self) -> list[reports.Term]:
        """Each term, as the API lists it."""

    @abstractmethod
    def shares(self, encoded: Any, weights: Floats, units: Indices) -> Floats:
        """Rows × `owners`: how far each row's unit is moved from its mean over the training rows.

        `encoded` is this term's part of a matrix, and `weights` are units × `width`.
        """

    @abstractmethod
    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        """Whether a term from a file can encode rows of `schema`, after these earlier terms."""

    def express(self, inputs: Formulas) -> list[Formula]:
        """`encode` for an export: a formula for each dense term, or one for a one-hot group."""
        owned = dict.fromkeys(column for owner in self.owners for column in owner)
        columns = owned or inputs.schema.feature_names or ["c1"]
        raise InputError(
            "not_exportable",
            f"SQL and ONNX cannot express the {self.kind.replace('_', ' ')} terms of "
            f"{listing(columns, 5)}. Train without them, or use the model's `.joblib` file.",
        )

    def unseen(self, features: Features) -> Iterable[Finding]:
        """What these rows hold that the training rows did not."""
        return ()

    def remembered(self, class_means: Floats) -> Floats:
        """What a model keeps of the classes × `width` means, to synthesize rows from."""
        return class_means[:, :0] if self.derived else class_means

    def rounded(self, weights: Floats) -> Floats:
        """Its weights, less digits that are not worth their room in a model file."""
        return weights

    @property
    def own_penalty(self) -> float | None:
        """In place of `l2`: half of this times ‖w‖² is added to the sum of the rows' losses."""
        return None

    @property
    def origin(self) -> Floats:
        """What is taken from each term before it meets its weight."""
        return np.zeros(self.width)

    @property
    def centre(self) -> Floats:
        """The penalty is on the weights of (term - origin - centre) / spread."""
        return np.zeros(self.width)

    @property
    def spread(self) -> Floats:
        """Terms of 0 or 1 are not scaled, so that the penalty shrinks the rare ones most."""
        return np.ones(self.width)

    @property
    def squares(self) -> Floats:
        """The mean square of each standardised term."""
        return self.mean

    @property
    def rarity(self) -> Floats:
        """One over the share of rows that have each term; 0 for a dense one."""
        return 1 / np.maximum(self.mean, 1e-6)


def indicator_stds(means: Floats) -> list[float]:
    """Of terms that are 0 or 1."""
    stds: list[float] = np.sqrt(np.abs(means * (1 - means))).tolist()
    return stds


class DenseTerm(Term):
    """Terms that have a value in every row."""

    form = 0
    std: Array

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def encode(self, inputs: Inputs) -> NDArray[Any]:
        """Rows × `width`, in the caller's units."""

    def shares(self, encoded: Floats, weights: Floats, units: Indices) -> Floats:
        moved = encoded - self.centre
        moved *= weights[0] if len(weights) == 1 else weights[units]
        return moved

    @cached_property
    def origin(self) -> Floats:
        """Scaling is folded into the weights, which would lose the digits of a term that lies far
        from zero, such as a timestamp. Only those are shifted, so that others need no copy."""
        return np.where(np.abs(self.mean) > 1e3 * self.std, self.mean, 0)

    @cached_property
    def centre(self) -> Floats:
        return self.mean - self.origin

    @property
    def spread(self) -> Floats:
        return self.std

    @property
    def squares(self) -> Floats:
        return np.square(self.std / np.maximum(self.spread, 1e-150))

    @property
    def rarity(self) -> Floats:
        return np.zeros(self.width)

    def _described(self, kind: str, **lists: Sequence[Any]) -> list[reports.Term]:
        """`lists` give further fields, with a value for each term."""
        lists |= {"name": self.names, "column": [c[0] for c in self.owners], "std": list(self.std)}
        rows = (dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True))
        return [reports.Term.model_validate({"kind": kind, **row}) for row in rows]


class OneHotTerm(Term):
    """A group of terms with one owner, of which each row has one at 1."""

    form = 1

    @abstractmethod
    def encode(self, inputs: Inputs) -> NDArray[np.integer]:
        """For each row, the term that is 1."""

    def shares(self, encoded: Codes, weights: Floats, units: Indices) -> Floats:
        moved: Floats = weights[units, encoded] - (weights @ self.mean)[units]
        return moved[:, None]


class SparseTerm(Term):
    """Terms that are 0 in most rows, such as words."""

    form = 1

    @abstractmethod
    def encode(self, inputs: Inputs) -> Entries:
        """The values that are not 0, with indices counted from this `Term`'s first."""

    def shares(self, encoded: Entries, weights: Floats, units: Indices) -> Floats:
        """For a term of one owner."""
        rows = encoded.row_numbers()
        products = weights[units[rows], encoded.indices] * encoded.values
        moved = np.bincount(rows, products, len(encoded)) - (weights @ self.mean)[units]
        return np.asarray(moved[:, None])

    @property
    def magnitude(self) -> Floats:
        """The usual size of each term where it is not 0."""
        return np.ones(self.width)
