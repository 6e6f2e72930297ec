"""Finding a label among classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from model_core.arrays import Floats
from model_core.errors import InputError
from model_core.options import Label
from model_core.spelling.words import Matcher, listing, quote, spell
from model_core.tables.storage import scalar

_ALIKE = {"true": "1", "false": "0", "1": "true", "0": "false"}


class Classes:
    """A model's classes, in which a label is found in any spelling."""

    def __init__(self, classes: Sequence[Label], case_sensitive: bool = False) -> None:
        self._matcher = Matcher([spell(label) for label in classes], case_sensitive)

    def find(self, text: str) -> int | None:
        place = self._matcher.find(text)
        if place is None and (alike := _ALIKE.get(text.lower())):
            return self._matcher.find(alike)
        return place


def find_label(label: Any, classes: Sequence[Label]) -> int | None:
    """The place among `classes` of a label in any spelling: 1, 1.0, "1", "True", " YES "."""
    return Classes(classes).find(spell(scalar(label)))


def class_index(label: Label, classes: Sequence[Label], option: str) -> int:
    """The place of a label that an option names."""
    index = find_label(label, classes)
    if index is None:
        detail = f"`{option}` names {quote(label)}, but the classes are {listing(classes)}."
        raise InputError("invalid_option", detail)
    return index


def by_class(values: Mapping[str, float], classes: Sequence[Label], option: str) -> Floats:
    """An option's value for each class; 1 for those that it leaves out."""
    laid_out = np.ones(len(classes))
    for label, value in values.items():
        laid_out[class_index(label, classes, option)] = value
    return laid_out
