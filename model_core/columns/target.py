"""Reading the labels of a table, and the classes that they name."""

import math
from collections.abc import Sequence

import numpy as np

from model_core.arrays import Indices
from model_core.columns.cells import Cells
from model_core.columns.examples import Examples, Features
from model_core.columns.label_checks import (
    FEWEST_VALUES,
    is_measurement,
    refuse_second_header,
    unconfirmed_marks,
)
from model_core.columns.labels import Classes
from model_core.columns.names import Names
from model_core.errors import InputError, Notice, TooLargeError
from model_core.options import Label, Limits
from model_core.spelling.numbers import is_number
from model_core.spelling.words import listing, quote, spell, usual_spellings, whole_number
from model_core.tables.storage import Column, Distinct, Nested
from model_core.tables.table import Table

_MOST_SINGLES = 20


def find_target(table: Table, names: Names, name: str | None) -> int | None:
    """The place of the column `name`, or None where the labels come beside the table."""
    if name is None and table.labels is None:
        raise InputError(
            "missing_target",
            "The rows have no labels. Send `labels`, or set `target` to the column that holds "
            f"them, one of: {listing(names.names, 100)}.",
        )
    if name is not None and table.labels is not None:
        raise InputError("invalid_option", "Both `labels` and `target` are given. Drop one.")
    return None if name is None else names.require(name, "`target` names")


def labelled(examples: Examples) -> tuple[Examples, list[Notice]]:
    """The rows that have a label and any weight, and a warning that counts those with no label."""
    notices = []
    if examples.labels.min() < 0:
        count, first = np.count_nonzero(examples.labels < 0), examples.labels.argmin() + 1
        rows = "1 row has no label and is" if count == 1 else f"{count} rows have no label and are"
        message = f"{rows} left out. The first is row {first}."
        notices.append(Notice(code="missing_labels", message=message))
        examples = examples.take(np.flatnonzero(examples.labels >= 0))
    if examples.weights is not None and not examples.weights.all():
        examples = examples.take(np.flatnonzero(examples.weights))
    return examples, notices


class Labels:
    """A column of labels. In the indices that it gives, -1 is a row that has none."""

    def __init__(self, cells: Cells, place: int | None) -> None:
        column: Column | None = cells.table.labels if place is None else cells.table.column(place)
        assert column is not None
        self._cells = cells
        self._place = place
        self._where = "`labels`" if place is None else f"The target {quote(cells.names[place])}"
        self._typed = place is None or cells.table.form != "sheet"
        self._distinct: Distinct = column.distinct()
        self._texts = cells.texts(self._distinct)
        self.notices: list[Notice] = []

    def learn(
        self, case_sensitive: bool | None, categorical: bool, limits: Limits
    ) -> tuple[Indices, list[Label]]:
        """Each row's class, and the classes in sorted order."""
        self._check_cells()
        if not categorical:
            self._refuse_fractions()
            self._refuse_booleans_among_numbers()
        texts = self._spellings(case_sensitive)
        present = {text for text in texts if text is not None}
        self._check_count(present, categorical, limits)
        if not case_sensitive:
            self._refuse_full_stops(present)
        labels = self._typed_labels(present)
        classes = sorted(set(labels.values()))
        places = {label: place for place, label in enumerate(classes)}
        return self._indices([-1 if t is None else places[labels[t]] for t in texts]), classes

    def refuse_measurement(self, features: Features, labels: Indices, classes: list[Label]) -> None:
        """Whole numbers may measure something, which only the rows beside them show."""
        numbered = len(classes) >= FEWEST_VALUES and type(classes[0]) is int
        if numbered and is_measurement(features, labels):
            raise self._measurement(
                f"it has {len(classes):,} different numbers, and rows with close ones are alike"
            )

    def match(self, known: Sequence[Label], case_sensitive: bool) -> tuple[Indices, list[Label]]:
        """Each row's class, and `known` followed by any other labels in sorted order."""
        matcher = Classes(known, case_sensitive)
        for code, cell in enumerate(self._distinct.cells):  # A class is never a missing mark.
            if self._texts[code] is None and matcher.find(spell(cell)) is not None:
                self._texts[code] = spell(cell)
        self._check_cells()
        texts = self._spellings(True)
        places = {text: matcher.find(text) for text in texts if text is not None}
        if None in places.values():
            places |= self._without_full_stops(places, matcher)
        if None in places.values():
            self._refuse_fractions(known)
            usual = dict(zip(texts, self._spellings(case_sensitive), strict=True))
            new = {text: usual[text] or "" for text, place in places.items() if place is None}
            labels = {text: _like(name, known) for text, name in new.items()}
            added = sorted(set(labels.values()), key=lambda label: (type(label) is str, label))
            later = {label: place for place, label in enumerate(added, len(known))}
            places |= {text: later[label] for text, label in labels.items()}
            known = [*known, *added]
        return self._indices([-1 if text is None else places[text] for text in texts]), list(known)

    def _without_full_stops(
        self, places: dict[str, int | None], matcher: Classes
    ) -> dict[str, int | None]:
        """The classes of labels that all end in a dot, if they match one to one without it."""
        found = {t: matcher.find(t[:-1]) if t.endswith(".") else None for t in places}
        if None in found.values() or len(set(found.values())) < len(found):
            return {}
        message = (
            f"{self._where} has a full stop after every label, as in {listing(found, 3)}. "
            "They are matched to the model's classes without it."
        )
        self.notices.append(Notice(code="labels_respelled", message=message))
        return found

    def resemble(self, known: Sequence[Label]) -> bool:
        """Whether these could be labels of a model with the classes `known`."""
        matcher = Classes(known)
        wordy = any(isinstance(label, str) for label in known)
        balance = 0
        for text, count in zip(self._texts, self._distinct.counts().tolist(), strict=True):
            if text is not None:
                fits = matcher.find(text) is not None or (wordy and not is_number(text))
                balance += count if fits else -9 * count
        return balance >= 0

    def _indices(self, places: Sequence[int | None]) -> Indices:
        if list(places) == list(range(len(places))):
            return self._distinct.codes.astype(np.intp)
        return np.array(places, np.intp)[self._distinct.codes]

    def _spellings(self, case_sensitive: bool | None) -> list[str | None]:
        codes = [code for code, text in enumerate(self._texts) if text is not None]
        values = [self._texts[code] or "" for code in codes]
        if all(isinstance(cell, int) for cell in self._distinct.cells):
            return self._texts
        counts = self._distinct.counts()[codes].tolist()
        usual = iter(usual_spellings(values, counts, case_sensitive, self._where))
        return [None if text is None else next(usual) for text in self._texts]

    def _typed_labels(self, texts: set[str]) -> dict[str, Label]:
        cells = [cell for cell, text in zip(self._distinct.cells, self._texts, strict=True) if text]
        if not (self._typed and all(isinstance(cell, str) for cell in cells)):
            if all(text.lower() in ("true", "false") for text in texts):
                return {text: text.lower() == "true" for text in texts}
            wholes = {text: whole_number(text) for text in texts}
            # A larger integer cannot be written in every client's JSON.
            if all(whole is not None and abs(whole) < 2**63 for whole in wholes.values()):
                return {text: whole or 0 for text, whole in wholes.items()}
        return {text: text for text in texts}

    def _check_cells(self) -> None:
        cells = self._distinct.cells
        faulty = [type(cell) is Nested or cell in (math.inf, -math.inf) for cell in cells]
        if any(faulty):
            row, cell = self._distinct.first_row(faulty)
            raise InputError(
                "invalid_labels",
                f"{self._where} holds {quote(cell)} in row {row}. "
                "A label is an integer, a boolean or text.",
            )
        if self._place is not None and self._cells.names[self._place] in self._texts:
            refuse_second_header(self._cells, self._place)
        if not self._cells.marks.given:
            marks = {spell(c) for c, text in zip(cells, self._texts, strict=True) if text is None}
            if doubtful := unconfirmed_marks(self._cells, self._place, marks - {""}):
                row, cell = self._distinct.first_row([spell(cell) in doubtful for cell in cells])
                raise InputError(
                    "ambiguous_value",
                    f"{self._where} holds {quote(cell)} in row {row}, which may be a class or a "
                    f"missing label. Set `missing_values` to {quote(cell)} if such rows have no "
                    "label, or to other marks (an empty one will do) if it is a class.",
                )

    def _refuse_full_stops(self, texts: set[str]) -> None:
        """`yes` beside `yes.` is a slip, or two files put together, far more often than not."""
        if twins := sorted(text for text in texts if f"{text}." in texts):
            row, cell = self._distinct.first_row([text == f"{twins[0]}." for text in self._texts])
            raise InputError(
                "ambiguous_value",
                f"{self._where} holds both {quote(twins[0])} and, in row {row}, {quote(cell)}. "
                "Spell them alike, or set `case_sensitive` to true if they are two classes.",
            )

    def _refuse_booleans_among_numbers(self) -> None:
        truths = [text in ("true", "false") for text in self._texts]
        numbers = [text for text in self._texts if text and whole_number(text) is not None]
        if numbers and any(truths):
            row, cell = self._distinct.first_row(truths)
            raise InputError(
                "invalid_labels",
                f"{self._where} holds both numbers, such as {quote(numbers[0])}, and in row {row} "
                f"the boolean {quote(cell)}. Write all the labels in one of the two forms.",
            )

    def _refuse_fractions(self, known: Sequence[Label] = ()) -> None:
        if any(isinstance(label, str) for label in known):
            return
        fractions = []
        for cell, text in zip(self._distinct.cells, self._texts, strict=True):
            if text is None or whole_number(text) is not None:
                continue
            if (self._typed and isinstance(cell, str)) or not is_number(text):
                return
            if "." in text or "," in text or isinstance(cell, float):
                fractions.append(text)
        if fractions:
            raise self._measurement(f"it holds {listing(fractions, 3)}")

    def _measurement(self, why: str) -> InputError:
        return InputError(
            "invalid_labels",
            f"{self._where} looks like a measurement, not like classes: {why}. Choose another "
            "target, or bin it into classes. If each value is a class, name the target in "
            "`categorical` too, or send `labels` as text.",
        )

    def _check_count(self, texts: set[str], categorical: bool, limits: Limits) -> None:
        if not texts:
            raise InputError("invalid_labels", f"{self._where} has no label in any row. Add them.")
        if len(texts) == 1:
            raise InputError(
                "one_class",
                f"Every label is {listing(texts)}. Training needs rows of at least two classes.",
            )
        if len(texts) > limits.max_classes:
            raise TooLargeError(
                "too_many_classes",
                f"{self._where} has {len(texts):,} classes, and the limit is "
                f"{limits.max_classes:,}. If it is a measurement or an identifier, choose another "
                "target; otherwise merge classes, or raise `max_classes`.",
            )
        rows = len(self._distinct.codes)
        many = len(texts) > max(_MOST_SINGLES, rows / 2)
        if many and not categorical and all(map(is_number, texts)):
            raise self._measurement(f"it has {len(texts):,} different numbers in {rows:,} rows")


def _like(text: str, known: Sequence[Label]) -> Label:
    """A new label in the type of the known ones, where it can be."""
    if all(type(label) is bool for label in known) and text in ("true", "false"):
        return text == "true"
    whole = whole_number(text) if all(type(label) is int for label in known) else None
    return text if whole is None or abs(whole) >= 2**63 else whole
