"""What each class's rows looked like, so that a model can go on learning without them."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from model_core.arrays import Floats, Indices
from model_core.columns.fingerprint import Fingerprint, Sketch
from model_core.saved_fields import Array, Saved, require
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.terms.synthesis import common_terms, dense_columns, gaussian_terms, synthesize_rows

# The mean of fewer rows would give those rows away to anyone who can fetch the model file.
_FEWEST_ROWS = 5


class Profile(Saved):
    """A Gaussian for each class over the dense terms, all of one shape, and rates of the rest.

    Derived terms follow from those, and are left out.
    """

    counts: Array
    """The rows that the model has seen of each class, each counted for its weight."""
    rows_per_unit: float = Field(1.0, gt=0)
    """The rows that a weight of 1 counts for."""
    means: list[Array]
    """For each `Term`, classes × what it remembers."""
    variances: Array
    """Of the Gaussian's terms, within a class."""
    covariances: Array
    """Of the common terms, within a class; empty if they are not known."""
    fingerprint: str
    """Of the latest training's rows."""
    sketch: Sketch
    """Of all the rows."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(self.counts.ndim == 1 and all(t.ndim == 2 for t in self.means), "not a table")
        require(all(len(table) == len(self.counts) for table in self.means), "classes differ")
        require(bool((self.counts >= 0).all() and 0 < self.counts.sum() < 1e100), "no rows")
        return self

    def fits(self, encoding: Encoding) -> bool:
        widths = [0 if term.derived else term.width for term in encoding.terms]
        alike = widths == [means.shape[1] for means in self.means]
        alike &= self.covariances.shape in ((0, 0), 2 * common_terms(encoding).shape)
        return alike and self.variances.shape == (np.count_nonzero(gaussian_terms(encoding)),)

    @classmethod
    def of(
        cls,
        encoding: Encoding,
        sample: Block,
        counts: Floats,
        rows: Fingerprint,
        rows_per_unit: float,
    ) -> "Profile":
        members = (np.arange(len(counts))[:, None] == sample.labels).astype(np.float64)
        members *= sample.row_weights()
        members /= np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
        # The effective number of rows, as one heavy row would be its class's mean.
        sizes = (1 / np.square(members).sum(axis=1, keepdims=True).clip(1e-300)).round()
        sizes *= members.any(axis=1, keepdims=True)
        known, own = sizes >= _FEWEST_ROWS, gaussian_terms(encoding)
        means = np.where(known, sample.matrix.weighted_sums(members)[:, :-1], encoding.average)
        residuals = sample.matrix.numbers - means[sample.labels, : encoding.dense]
        common = common_terms(encoding)
        return cls(
            counts=counts,
            rows_per_unit=rows_per_unit,
            means=[term.remembered(means[:, span]) for term, span in encoding.placed()],
            variances=np.square(residuals).mean(axis=0)[own],
            covariances=_covariances(
                dense_columns(sample.matrix, common) - means[:, common][sample.labels]
            ),
            fingerprint=str(rows),
            sketch=rows.sketch,
        )

    def widen(self, places: Indices, classes: int) -> "Profile":
        """With these classes moved to `places` among more."""

        def spread_out(array: Floats) -> Floats:
            wide = np.zeros((classes, *array.shape[1:]))
            wide[places] = array
            return wide

        counts, *means = map(spread_out, (self.counts, *self.means))
        return self.model_copy(update={"counts": counts, "means": means})

    def merge(self, encoding: Encoding, later: "Profile") -> "Profile":
        counts = self.counts + later.counts
        # Too few rows of a class were given the mean of all the rows, which is not theirs.
        telling = (later.counts >= _FEWEST_ROWS) | (self.counts < _FEWEST_ROWS)
        share = (later.counts * telling / np.maximum(counts, 1))[:, None]
        share[(self.counts < _FEWEST_ROWS) & (later.counts >= _FEWEST_ROWS)] = 1
        later_share = (later.counts * telling).sum() / counts.sum()
        covariances = self.covariances if self.covariances.size else later.covariances
        means = zip(encoding.terms, self.means, later.means, strict=True)
        return Profile(
            counts=counts,
            rows_per_unit=self.rows_per_unit,
            means=[term.remembered(old + share * (new - old)) for term, old, new in means],
            variances=self.variances + later_share * (later.variances - self.variances),
            covariances=covariances + later_share * (later.covariances - covariances),
            fingerprint=later.fingerprint,
            sketch=self.sketch + later.sketch,
        )

    def correlated_terms(self, encoding: Encoding) -> Indices:
        """Those whose covariances are known, so that synthesized rows show them faithfully."""
        return common_terms(encoding)[: len(self.covariances)]

    def synthesize(self, encoding: Encoding, each: int, random: "np.random.Generator") -> Block:
        """That many made-up rows like each class's, weighted to stand for all the rows seen."""
        own, gaussian, blocks = gaussian_terms(encoding), len(self.variances), []
        common = self.correlated_terms(encoding).tolist()
        root, spreads = _square_root(self.covariances), np.sqrt(np.abs(self.variances))
        for label in np.flatnonzero(self.counts).tolist():
            noise = random.standard_normal((each // 2, max(gaussian, len(common))))
            noise[:, : len(common)] = noise[:, : len(common)] @ root
            noise[:, len(common) : gaussian] *= spreads[len(common) :]
            noise = np.vstack([noise, -noise])  # Antithetic pairs have exactly the class's mean.
            means, numbers = [m[label] for m in self.means], np.zeros((len(noise), encoding.dense))
            # Dense terms come first, and derived ones remember nothing.
            numbers[:, own] = np.concatenate(means)[:gaussian] + noise[:, :gaussian]
            latent = dict(zip(common[gaussian:], noise.T[gaussian:], strict=True))
            matrix = synthesize_rows(encoding, numbers, means, latent, random)
            weights = np.full(len(matrix), self.counts[label] / len(matrix))
            blocks.append(Block(matrix, labels=np.full(len(matrix), label), weights=weights))
        block = Block.join(blocks)
        return Block(encoding.rederive(block.matrix), **block.carried())


def _covariances(residuals: Floats) -> Floats:
    """A term that varies in only a few rows gets none, as they would spell out those rows."""
    residuals = residuals / np.sqrt(len(residuals))
    covariances = residuals.T @ residuals
    shares = np.square(residuals) / np.maximum(covariances.diagonal(), 1e-300)
    shared = _FEWEST_ROWS * np.einsum("ij,ij->j", shares, shares) <= 1
    return np.where(np.outer(shared, shared) | np.eye(len(shared), dtype=bool), covariances, 0)


def _square_root(covariances: Floats) -> Floats:
    """From the correlations, so that terms of unlike scales lose no digits.

    Their symmetric root is unique, where rounding can turn the eigenvectors any way.
    """
    spreads = np.maximum(np.sqrt(np.abs(covariances.diagonal())), 1e-150)
    variances, axes = np.linalg.eigh((covariances / spreads / spreads[:, None]).clip(-1, 1))
    return np.asarray((axes * np.sqrt(variances.clip(0))) @ axes.T * spreads)
