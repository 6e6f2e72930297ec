"""Categories as operands: marks of common ones, and the class rates of each one or each pair."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from model_core.arrays import Codes, Floats, Indices
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.categories import Category
from model_core.terms.matrix import Block
from model_core.terms.operands import RADIX, Lookup, PairLookup
from model_core.terms.term import Source
from model_core.training.search.binning import main_axes
from model_core.training.splits import Fold

WIDE = 32
"""With more categories than this, a row's own label would show in its category's rate."""
_MOST_MARKS, _MOST_PAIRED, _FOLDS, _COMMON_ROWS = 8, 9, 5, 100
# Rates are smoothed toward the overall rate by that many rows.
_PRIOR_ROWS, _NARROW_PRIOR_ROWS = 1.5, 10


@dataclass(frozen=True)
class Rate:
    """The mean of `targets` among the rows that share a key."""

    operand: Lookup | PairLookup
    """From all the sample's rows."""
    keys: Indices
    targets: Floats
    wide: bool


class CategoryRates:
    def __init__(self, encoding: Encoding, sample: Block, choices: Codes, classes: int) -> None:
        self._labels, self._classes = sample.labels, classes
        self._weights = sample.row_weights()
        # A group's rows must not tell one another their labels.
        units = np.arange(len(sample)) if sample.groups is None else sample.groups
        self._units = np.unique(units, return_inverse=True)[1]
        self.marks: list[Lookup] = []
        self.singles: list[Rate] = []
        names = {term.column: term.values for term, _ in encoding.of_kind(Category)}
        paired: list[tuple[int, Source]] = []
        for source in encoding.sources[1]:
            keys = choices[:, source.place].astype(np.intp)
            rows = np.bincount(keys)
            used = int(np.count_nonzero(rows))
            if used <= WIDE:
                self.marks += _marks(source, rows, names.get(source.name, []))
            if used > 4:
                paired.append((used, source))
                self.singles += self._of_one(source, keys, used > WIDE)
        widest = sorted(paired, reverse=True)[:_MOST_PAIRED]
        self.pairs = [
            self._of_two(first, second, choices)
            for (many, first), (few, second) in combinations(widest, 2)
            if many * few > 2 * WIDE
        ]

    def _targets(self, keys: Indices) -> Floats:
        """Each row's class, centred, along the directions in which the keys differ most."""
        size, classes = int(keys.max()) + 1, self._classes
        rates = np.bincount(self._labels, self._weights, classes) / self._weights.sum()
        axes = np.array([[0.0, 1.0]])
        if classes > 2:
            shown = min(size, 2**22 // classes)
            cells = self._labels * shown + keys % shown
            table = np.bincount(cells, self._weights, classes * shown).reshape(classes, shown)
            masses = table.sum(axis=0)
            axes = main_axes((table - rates[:, None] * masses) / np.sqrt(masses + 5))
        return np.asarray((axes - axes @ rates[:, None])[:, self._labels])

    def _means(self, keys: Indices, targets: Floats, weights: Floats, prior: float) -> Floats:
        """Rounded, as a model file keeps them. The last is for any later key."""
        size = int(keys.max()) + 2
        sums, masses = np.bincount(keys, targets * weights, size), np.bincount(keys, weights, size)
        return (sums / (masses + prior)).astype(np.float32).astype(np.float64)

    def _of_one(self, source: Source, keys: Indices, wide: bool) -> Iterator[Rate]:
        for number, targets in enumerate(self._targets(keys), 1):
            name = f"class rate {number} of {source.name}"
            values = self._means(keys, targets, self._weights, _PRIOR_ROWS)
            yield Rate(Lookup(sources=(source,), name=name, values=values), keys, targets, wide)

    def _of_two(self, first: Source, second: Source, choices: Codes) -> Rate:
        both = choices[:, first.place] * np.intp(RADIX) + choices[:, second.place]
        listed, keys = np.unique(both, return_inverse=True)
        targets, name = self._targets(keys)[0], f"class rate of {first.name} with {second.name}"
        values = self._means(keys, targets, self._weights, _PRIOR_ROWS)[:-1]
        lookup = PairLookup(sources=(first, second), name=name, keys=listed, values=values)
        return Rate(lookup, keys, targets, wide=True)

    def for_bag(
        self, rates: list[Rate], bag: Fold, random: np.random.Generator
    ) -> tuple[list[Lookup | PairLookup], Floats]:
        """The operands, and their values for the bag's rows, in which no held-out label counts.

        Wide rates are out of fold for the training rows too.
        """
        weights, rows, trained = np.zeros(len(self._labels)), bag.rows, len(bag.train)
        weights[bag.train] = own = self._weights[bag.train]
        folds = random.integers(_FOLDS, size=len(weights))[self._units[bag.train]]
        operands, values = [rate.operand for rate in rates], np.empty((len(rates), len(rows)))
        for place, rate in enumerate(rates):
            prior = _PRIOR_ROWS if rate.wide else _NARROW_PRIOR_ROWS
            means = self._means(rate.keys, rate.targets, weights, prior)
            values[place] = means[rate.keys[rows]]
            if not rate.wide:
                operands[place] = rate.operand.model_copy(update={"values": means})
                continue
            cells, size = rate.keys[bag.train] + folds * len(means), _FOLDS * len(means)
            sums, masses = (
                np.bincount(cells, added, size).reshape(_FOLDS, -1)
                for added in (rate.targets[bag.train] * own, own)
            )
            others = (sums.sum(axis=0) - sums) / (masses.sum(axis=0) - masses + prior)
            # A common key's folds differ only by noise, which a test could pick out.
            common = np.bincount(rate.keys[bag.train], minlength=len(means)) >= _COMMON_ROWS
            others[:, common] = means[common]
            # Unrounded, the subtraction's last digits would give each row's own label away.
            values[place, :trained] = others.take(cells).round(7)
        return operands, values


def _marks(source: Source, rows: Indices, names: list[str]) -> Iterator[Lookup]:
    """1 for one category and 0 for the rest. Of two categories, one mark says all."""
    used = np.count_nonzero(rows)
    for key in np.argsort(-rows, kind="stable")[: min(used, _MOST_MARKS) if used > 2 else 1]:
        name = f"({source.name} = {names[key] if key < len(names) else f'term {key}'})"
        yield Lookup(sources=(source,), name=name, values=np.eye(1, key + 2, key)[0])
