"""Made-up encoded rows of one class, and the terms whose spreads they need."""

import numpy as np

from model_core.arrays import Floats, Indices, Mask
from model_core.entries import Entries
from model_core.terms.layout import Layout
from model_core.terms.matrix import Matrix
from model_core.terms.term import OneHotTerm, SparseTerm

_MOST_CORRELATED = 128
_COMMON = 0.02


def gaussian_terms(layout: Layout) -> Mask:
    derived = np.repeat([t.derived for t in layout.terms], [t.width for t in layout.terms])
    return ~derived[: layout.dense]


def common_terms(layout: Layout) -> Indices:
    """Those whose correlations are kept: the Gaussian's, then the one-hot ones of many rows."""
    found = [np.flatnonzero(gaussian_terms(layout))]
    for term, span in layout.placed():
        if isinstance(term, OneHotTerm) and not term.derived:
            found.append(span.start + np.flatnonzero(term.mean >= _COMMON))
    return np.concatenate(found)[:_MOST_CORRELATED]


def dense_columns(matrix: Matrix, terms: Indices) -> Floats:
    """Rows × `terms`, which rise."""
    dense = terms[terms < matrix.numbers.shape[1]]
    places = np.full(matrix.width, len(terms))
    places[terms] = np.arange(len(terms))
    columns = np.zeros((len(matrix), len(terms) + 1))
    columns[:, : len(dense)] = matrix.numbers[:, dense]
    np.put_along_axis(columns, places[matrix.term_indices], 1, axis=1)
    return columns[:, :-1]


def synthesize_rows(
    layout: Layout,
    numbers: Floats,
    means: list[Floats],
    latent: dict[int, Floats],
    random: "np.random.Generator",
) -> Matrix:
    """Rows with these dense terms, and the others drawn by `means`, one for each `Term`.

    A one-hot term in `latent` goes to the rows whose values there are highest: a Gaussian copula.
    The derived terms are left for `Encoding.rederive`.
    """
    rows, placed = len(numbers), list(zip(layout.terms, layout.spans, means, strict=True))
    choices = np.tile(layout.group_starts, (rows, 1))
    groups = (each for each in placed if isinstance(each[0], OneHotTerm))
    for group, (term, span, mean) in enumerate(groups):
        if not term.derived:
            own = {t - span.start: v for t, v in latent.items() if span.start <= t < span.stop}
            choices[:, group] += _choices(mean, own, rows, random)
    sparse = [
        _entries(mean, term.magnitude, rows, random).shifted(span.start)
        for term, span, mean in placed
        if isinstance(term, SparseTerm)
    ]
    return Matrix(numbers, choices, layout.width, Entries.side_by_side(sparse) if sparse else None)


def _choices(
    means: Floats, latent: dict[int, Floats], rows: int, random: "np.random.Generator"
) -> Indices:
    chosen, free, rest = np.empty(rows, np.intp), np.arange(rows), np.abs(means) + 1e-12
    for term, values in latent.items():
        top = np.argsort(-values[free])[: int(rest[term] * rows + random.random())]
        chosen[free[top]], free, rest[term] = term, np.delete(free, top), 1e-9 * rest[term]
    chosen[free] = random.choice(len(rest), len(free), p=rest / rest.sum())
    return chosen


def _entries(means: Floats, magnitude: Floats, rows: int, random: "np.random.Generator") -> Entries:
    sizes, width = np.copysign(magnitude, means), len(means)
    terms = np.repeat(np.arange(width), random.poisson(rows * (means / sizes).clip(max=1)))
    cells = random.integers(rows, size=len(terms)) * width + terms
    cells, counts = np.unique(cells, return_counts=True)
    places, terms = np.divmod(cells, width)
    return Entries.from_cells(places, terms, sizes[terms] * counts, rows)
