"""What each class's rows looked like, so that a model can go on learning without them."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from model_core.arrays import Floats, Indices, Mask
from model_core.columns.fingerprint import Fingerprint, join_sketches
from model_core.saved_fields import Array, Saved, require
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block, Matrix
from model_core.terms.term import OneHotTerm

# The mean of fewer rows would give those rows away to anyone who can fetch the model file.
_FEWEST_ROWS = 5
_MOST_FACTORS = 24
_MOST_CORRELATED = 300
_COMMON = 0.02


class Profile(Saved):
    """Each class as a Gaussian over the dense terms that are not derived, and rates of the rest."""

    counts: Array
    """The rows that the model has seen of each class."""
    means: list[Array]
    """For each `Term`, classes × what it remembers."""
    spreads: Array
    """Classes × the Gaussian's terms."""
    loadings: Array
    """Factors × the common terms: the correlations within a class, which all classes share."""
    fingerprint: str
    """Of the latest training's rows."""
    sketch: list[Annotated[int, Field(ge=0, lt=2**64)]]
    """As in `Fingerprint`, of all the rows."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        tables = [*self.means, self.spreads]
        require(self.counts.ndim == 1 and all(t.ndim == 2 for t in tables), "not a table")
        require(all(len(table) == len(self.counts) for table in tables), "classes differ")
        require(bool((self.counts >= 0).all() and 0 < self.counts.sum() < 1e15), "no rows")
        return self

    def fits(self, encoding: Encoding) -> bool:
        widths = [0 if term.derived else term.width for term in encoding.terms]
        alike = widths == [means.shape[1] for means in self.means]
        alike &= not len(self.loadings) or self.loadings.shape[1:] == _common_terms(encoding).shape
        return alike and self.spreads.shape[1] == np.count_nonzero(_gaussian_terms(encoding))

    @classmethod
    def of(cls, encoding: Encoding, sample: Block, counts: Indices, rows: Fingerprint) -> "Profile":
        members = (np.arange(len(counts))[:, None] == sample.labels).astype(np.float64)
        sizes = members.sum(axis=1, keepdims=True)
        members /= np.maximum(sizes, 1)
        known, own = sizes >= _FEWEST_ROWS, _gaussian_terms(encoding)
        means = np.where(known, sample.matrix.weighted_sums(members), encoding.average)
        residuals = (sample.matrix.numbers - means[sample.labels, : encoding.dense])[:, own]
        overall = np.sqrt(np.square(residuals).mean(axis=0))
        spreads = np.where(known, np.sqrt(members @ np.square(residuals)), overall)
        common = _common_terms(encoding)
        residuals = _columns(sample.matrix, common) - means[:, common][sample.labels]
        residuals /= np.maximum(np.linalg.norm(residuals, axis=0), 1e-150)
        placed = zip(encoding.terms, encoding.spans, strict=True)
        return cls(
            counts=counts.astype(np.float64),
            means=[term.remembered(means[:, span]) for term, span in placed],
            spreads=spreads,
            loadings=_main_factors(residuals, len(sample) // _FEWEST_ROWS),
            fingerprint=str(rows),
            sketch=rows.sketch,
        )

    def widen(self, places: Indices, classes: int) -> "Profile":
        """With these classes moved to `places` among more."""

        def spread_out(array: Floats) -> Floats:
            wide = np.zeros((classes, *array.shape[1:]))
            wide[places] = array
            return wide

        counts, spreads, *means = map(spread_out, (self.counts, self.spreads, *self.means))
        return self.model_copy(update={"counts": counts, "spreads": spreads, "means": means})

    def merge(self, encoding: Encoding, later: "Profile") -> "Profile":
        counts = self.counts + later.counts
        # Too few rows of a class were given the mean of all the rows, which is not theirs.
        telling = (later.counts >= _FEWEST_ROWS) | (self.counts < _FEWEST_ROWS)
        share = (later.counts * telling / np.maximum(counts, 1))[:, None]
        share[(self.counts < _FEWEST_ROWS) & (later.counts >= _FEWEST_ROWS)] = 1
        between = share * (1 - share) * (later._centres() - self._centres()) ** 2
        parts = np.sqrt([self.counts.sum(), later.counts.sum()] / counts.sum())
        factors = self._factors(encoding) * parts[0], later._factors(encoding) * parts[1]
        means = zip(encoding.terms, self.means, later.means, strict=True)
        return Profile(
            counts=counts,
            means=[term.remembered(old + share * (new - old)) for term, old, new in means],
            spreads=np.sqrt((1 - share) * self.spreads**2 + share * later.spreads**2 + between),
            loadings=_main_factors(np.vstack(factors), sum(map(len, factors))),
            fingerprint=later.fingerprint,
            sketch=join_sketches(self.sketch, later.sketch),
        )

    def _factors(self, encoding: Encoding) -> Floats:
        return self.loadings.reshape(len(self.loadings), len(_common_terms(encoding)))

    def _centres(self) -> Floats:
        """Dense terms come first, and derived ones remember nothing."""
        return np.hstack(self.means)[:, : self.spreads.shape[1]]

    def synthesize(self, encoding: Encoding, each: int, random: np.random.Generator) -> Block:
        """That many made-up rows like each class's, weighted to stand for all the rows seen."""
        own, centres, blocks = _gaussian_terms(encoding), self._centres(), []
        common, loadings = _common_terms(encoding).tolist(), self._factors(encoding)
        unshared = np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=0), 0))
        gaussian = centres.shape[1]
        for label in np.flatnonzero(self.counts).tolist():
            noise = random.standard_normal((each // 2, max(gaussian, len(common))))
            shared = random.standard_normal((len(noise), len(loadings))) @ loadings
            noise[:, : len(common)] = shared + noise[:, : len(common)] * unshared
            noise = np.vstack([noise, -noise])  # Antithetic pairs have exactly the class's mean.
            numbers = np.zeros((len(noise), encoding.dense))
            numbers[:, own] = centres[label] + noise[:, :gaussian] * self.spreads[label]
            latent = dict(zip(common[gaussian:], noise.T[gaussian:], strict=True))
            matrix = encoding.synthesize(numbers, [m[label] for m in self.means], latent, random)
            weights = np.full(len(matrix), self.counts[label] / len(matrix))
            blocks.append(Block(matrix, labels=np.full(len(matrix), label), weights=weights))
        block = Block.join(blocks)
        return Block(encoding.rederive(block.matrix), **block.carried())


def _gaussian_terms(encoding: Encoding) -> Mask:
    derived = np.repeat([t.derived for t in encoding.terms], [t.width for t in encoding.terms])
    return ~derived[: encoding.dense]


def _common_terms(encoding: Encoding) -> Indices:
    """Those whose correlations are kept: the Gaussian's, then the one-hot ones of many rows."""
    found = [np.flatnonzero(_gaussian_terms(encoding))]
    for term, span in zip(encoding.terms, encoding.spans, strict=True):
        if isinstance(term, OneHotTerm) and not term.derived:
            found.append(span.start + np.flatnonzero(term.mean >= _COMMON))
    return np.concatenate(found)[:_MOST_CORRELATED]


def _columns(matrix: Matrix, terms: Indices) -> Floats:
    """Rows × `terms`, which rise."""
    dense = terms[terms < matrix.numbers.shape[1]]
    places = np.full(matrix.width, len(terms))
    places[terms] = np.arange(len(terms))
    columns = np.zeros((len(matrix), len(terms) + 1))
    columns[:, : len(dense)] = matrix.numbers[:, dense]
    np.put_along_axis(columns, places[matrix.term_indices], 1, axis=1)
    return columns[:, :-1]


def _main_factors(rows: Floats, most: int) -> Floats:
    """A few rows whose Gram matrix is close to that of `rows`."""
    variances, axes = np.linalg.eigh(rows.T @ rows)
    factors: Floats = (axes * np.sqrt(variances.clip(0))).T[::-1]
    return factors[: min(most, _MOST_FACTORS)]
