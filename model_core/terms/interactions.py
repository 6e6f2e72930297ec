"""How strongly pairs of columns act together in crosses."""

from collections import Counter
from itertools import combinations

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.shapley import by_test, coalition_values
from model_core.terms.term import Inputs


def pair_squares(
    crosses: Crosses, weights: Floats, inputs: Inputs, units: Indices, masses: Floats
) -> Counter[tuple[str, ...]]:
    """The mean square of what two columns do together beyond what each does alone: the numerator
    of Friedman's H. A test of two columns at once counts wholly for their pair.

    `weights` are units × the crosses' terms. Each row has one of `units`, and one of `masses`.
    """
    owners, count, depth = crosses.test_owners, len(crosses.owners), crosses.tested.shape[1]
    cells, rows = crosses.encode(inputs), len(units)
    used, units = np.unique(units, return_inverse=True)
    weights = by_test(weights[used].reshape(-1, crosses.cells))
    rates = np.tile(by_test(crosses.mean.reshape(-1, crosses.cells)), len(used))
    answers = [cells >> test & 1 for test in range(depth)]
    places = units * crosses.count + np.arange(crosses.count)[:, None]

    def value(*tests: int) -> Floats:
        """Crosses × rows."""
        values = coalition_values(weights, rates, sum(1 << test for test in tests))
        answer = sum(answers[test] << bit for bit, test in enumerate(tests))
        return values.take(places + np.intp(values.shape[-1]) * answer)

    none = value()
    alone = [value(test) - none for test in range(depth)]
    parts = [(owners[:, test] * (count + 1), alone[test]) for test in range(depth)]
    for a, b in combinations(range(depth), 2):
        low, high = np.sort(owners[:, [a, b]]).T
        parts.append((low * count + high, value(a, b) - alone[a] - alone[b] - none))
    keys, which = np.unique([keys for keys, _ in parts], return_inverse=True)
    both = ({*crosses.owners[key // count], *crosses.owners[key % count]} for key in keys.tolist())
    numbers: dict[tuple[str, ...], int] = {}
    pairs = np.array([numbers.setdefault(tuple(sorted(names)), len(numbers)) for names in both])
    sums = np.zeros(len(numbers) * rows)
    for own, (_, effects) in zip(pairs[which], parts, strict=True):
        np.add.at(sums, (own[:, None] * rows + np.arange(rows)).ravel(), effects.ravel())
    means = np.average(np.square(sums.reshape(len(numbers), -1)), 1, masses).tolist()
    return Counter({pair: means[at] for pair, at in numbers.items() if len(pair) == 2})
