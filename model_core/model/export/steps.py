"""Formulas as SQL expressions. Those that are used more than once become helper columns."""

from collections import Counter
from itertools import count
from typing import Any

from model_core.columns.column import TRUTH
from model_core.model.export.dialect import Dialect, Steps, grouped
from model_core.terms.formula import Formula, in_order

_TEMPLATES = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "floor": "FLOOR({})",
    "exp": "EXP({})",
    "isnan": "{} IS NULL",
    "equal": "{} = {}",
    "greater": "{} > {}",
    "less": "{} < {}",
    "fill": "COALESCE({}, {})",
    "where": "CASE WHEN {} THEN {} ELSE {} END",
}
_CONDITIONS = ("isnan", "equal", "greater", "less")


def write_steps(dialect: Dialect, results: list[Formula], prefix: str) -> tuple[Steps, list[str]]:
    """The helper columns, and the expressions of `results` that read them."""
    formulas = in_order(results)
    helpers, writer = _helpers(formulas, results, dialect.most_helpers), _Writer(dialect)
    steps: Steps = []
    levels: dict[Formula, int] = {}
    for formula in formulas:
        level = max((levels[part] for part in _parts(formula)), default=0)
        text = writer.write(formula.operation, *formula.arguments)
        if formula in helpers:
            if level == len(steps):
                steps.append({})
            name = f"{prefix}{len(levels)}"
            steps[level][name], text, level = text, name, level + 1
        writer.texts[formula], levels[formula] = text, level
    return steps, [writer.texts[result] for result in results]


def _parts(formula: Formula) -> list[Formula]:
    """Its arguments, each as often as its SQL has them."""
    if formula.operation == "cells":
        tested, _, *operands = formula.arguments
        return [operands[place] for place in tested.ravel().tolist()]
    return [argument for argument in formula.arguments if isinstance(argument, Formula)]


def _helpers(formulas: list[Formula], results: list[Formula], room: int) -> set[Formula]:
    """The formulas that would cost most to repeat."""
    uses = Counter([*results, *(part for formula in formulas for part in _parts(formula))])
    # Engines copy the key of a CASE to every branch. The first result is a key too.
    keys = [f.arguments[0] for f in formulas if f.operation in ("match", "place_of")]
    # Cells are read inside subqueries and lambdas.
    cells = [formula for formula in formulas if formula.operation == "cells"]
    uses.update(dict.fromkeys([results[0], *keys, *cells], len(formulas)))
    sizes: dict[Formula, int] = {}
    for formula in formulas:
        sizes[formula] = 1 + sum(sizes[part] for part in _parts(formula))
    shared = [f for f in formulas if uses[f] > 1 and f.operation not in _CONDITIONS]
    return set(sorted(shared, key=lambda f: (1 - uses[f]) * sizes[f])[:room])


class _Writer:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self.texts: dict[Formula, str] = {}

    def _text(self, value: Formula | float) -> str:
        return self.texts[value] if isinstance(value, Formula) else self._dialect.double(value)

    def write(self, operation: str, *arguments: Any) -> str:
        dialect, first = self._dialect, arguments[0]
        match operation:
            case "number" | "text" | "date":
                return str(getattr(dialect, operation)(f"t.{dialect.identifier(first)}"))
            case "boolean":
                text = f"LOWER({self.write('text', first)})"
                words = " ".join(f"WHEN '{word}' THEN {value}" for word, value in TRUTH.items())
                number = dialect.number(f"NULLIF({text}, '')")
                return f"CASE {text} {words} ELSE {number} END"
            case "take" | "total":
                return str(getattr(dialect, operation)(first.tolist(), self._text(arguments[1])))
            case "match":
                literal: Any = dialect.string if first.operation == "text" else dialect.double
                places = ((literal(key), place) for key, place in arguments[1].items())
                return dialect.match(self._text(first), places, arguments[2])
            case "cells":
                return self._cells(*arguments)
        texts = list(map(self._text, arguments))
        match operation:
            case "sum":
                return grouped(texts, " + ")
            case "maximum" | "minimum":
                function = dialect.greatest if operation == "maximum" else dialect.least
                return grouped(texts, ", ", function)
            case "place_of":  # Of the first argument among the others.
                return dialect.match(texts[0], zip(texts[1:], count()), 0)
            case "where":  # PostgreSQL would take a choice between literals for a decimal.
                return dialect.cast(_TEMPLATES[operation].format(*texts), "double")
        return _TEMPLATES[operation].format(*texts)

    def _cells(self, tested: Any, cuts: Any, *operands: Formula) -> str:
        dialect, cells = self._dialect, []
        for cross, (places, own) in enumerate(zip(tested.tolist(), cuts.tolist(), strict=True)):
            pairs = zip(places, map(self._text, own), strict=True)
            tests = (f"{self.texts[operands[place]]} > {cut}" for place, cut in pairs)
            bits = (f"{1 << bit} * {dialect.cast(test, 'int')}" for bit, test in enumerate(tests))
            start = dialect.first_index + (cross << len(places))
            cells.append(f"\n    ({start} + {' + '.join(bits)})")
        return dialect.array(cells)
