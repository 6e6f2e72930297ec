"""Finding a label among classes."""

from collections.abc import Sequence
from typing import Any

from model_core.options import Label
from model_core.spelling.words import Matcher, spell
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
