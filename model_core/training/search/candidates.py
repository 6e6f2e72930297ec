"""The operands that a bag's crosses may test: columns, categories, and promising pairs of them."""

from collections.abc import Container, Iterator
from itertools import combinations

import numpy as np

from model_core.arrays import Floats
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.terms.operands import Operand, OperandReader, Pair, Value
from model_core.terms.term import Source
from model_core.training.search.binning import Binned, Lanes, best_gains
from model_core.training.search.rates import CategoryRates
from model_core.training.splits import Fold

_MOST_PAIRED, _SCREENED_ROWS = 10, 2500
# A pair must gain this much more than `_OWN_SHARE` of what the better of its columns does alone.
_LEAST_GAIN, _OWN_SHARE = 3, 0.85


class Candidates:
    def __init__(
        self, encoding: Encoding, sample: Block, classes: int, monotone: Container[str]
    ) -> None:
        """A `monotone` column is in no cross, as a cell could turn its effect around."""
        inputs = encoding.inputs_of(sample.matrix)
        self._numbers, self._choices = inputs.numbers, inputs.choices
        self._rates = CategoryRates(encoding, sample, inputs.choices, classes)
        sources = [source for source in encoding.plain_sources if source.name not in monotone]
        plain: list[Operand] = [Value(sources=(source,)) for source in sources]
        plain += self._rates.marks
        values = OperandReader(plain).read(self._numbers, self._choices)
        self._plain = Binned.of(plain, values, len(sample))

    def singles(self, bag: Fold, random: np.random.Generator) -> Binned:
        """The operands of one column each, for the bag's rows."""
        rates = self._rates.for_bag(self._rates.singles, bag, random)
        return self._plain.take(bag.rows) + Binned.of(*rates, len(bag.train))

    def category_pairs(
        self, bag: Fold, lanes: Lanes, most: int, random: np.random.Generator
    ) -> Binned:
        """The rates of those pairs of categories that best explain the residuals in `lanes`."""
        operands, values = self._rates.for_bag(self._rates.pairs, bag, random)
        gains = best_gains(values[:, : len(lanes)], lanes)
        kept = [place for place in np.argsort(-gains)[:most] if gains[place] > 3 * _LEAST_GAIN]
        return Binned.of([operands[place] for place in kept], values[kept], len(lanes))

    def number_pairs(
        self, bag: Fold, lanes: Lanes, gained: Floats, most: int, random: np.random.Generator
    ) -> Binned:
        """Likewise for sums, products and ratios, of the `singles` that have `gained` most."""
        plain = self._plain
        ranked = np.argsort(-gained[: len(plain.cuts)], kind="stable")
        varied = [plain.operands[place] for place in ranked if len(plain.cuts[place]) > 3]
        # Rows are drawn by the size of their gradients, and weighted back.
        sizes = np.abs(lanes).sum(axis=1) + 1e-20
        chances = np.minimum(sizes * _SCREENED_ROWS / sizes.sum(), 1)
        drawn = np.flatnonzero(random.random(len(lanes)) < chances)
        alone, rows = varied[:_MOST_PAIRED], bag.train[drawn]
        pairs = list(self._pairs([operand.sources[0] for operand in alone]))
        values = OperandReader(alone + pairs).read(self._numbers[rows], self._choices[rows])
        gains = best_gains(values, lanes[drawn] / chances[drawn, None])
        own = {operand.sources[0]: gain for operand, gain in zip(alone, gains, strict=False)}
        extra = gains[len(alone) :] - [
            _OWN_SHARE * max(map(own.__getitem__, p.sources)) for p in pairs
        ]
        best: dict[tuple[Source, Source], Operand] = {}
        for place in np.argsort(-extra)[: np.count_nonzero(extra > _LEAST_GAIN)]:
            best.setdefault(pairs[place].sources, pairs[place])
        kept = list(best.values())[:most]
        values = OperandReader(kept).read(self._numbers, self._choices)
        return Binned.of(kept, values.take(bag.rows, axis=1), len(lanes))

    def _pairs(self, sources: list[Source]) -> Iterator[Pair]:
        columns = self._numbers.T[[source.place for source in sources]]
        low, (first, last) = columns.min(axis=1), np.quantile(columns[:, :4000], [0.02, 0.98], 1)
        spread = np.where(last > first, last - first, columns.max(axis=1) - low)
        for a, b in combinations(range(len(sources)), 2):
            both, scale = (sources[a], sources[b]), float(f"{spread[a] / spread[b]:.3g}")
            if not 0 < scale < np.inf:
                continue
            # Columns of like spread are often in the same units.
            scale = 1.0 if 1 / 3 < scale < 3 else scale
            yield Pair(kind="sum", sources=both, constant=scale)
            yield Pair(kind="sum", sources=both, constant=-scale)
            yield Pair(kind="product", sources=both)
            if low[b] >= 0:
                yield Pair(kind="ratio", sources=both, constant=max(low[b], spread[b] / 1000))
