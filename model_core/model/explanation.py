"""A layer in the caller's terms: its weights, and each column's share of a score."""

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.schema import Schema
from model_core.model.layer import Layer
from model_core.reports import Parameters, ProbabilityMap, Term
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Matrix


def describe_layer(layer: Layer, schema: Schema) -> Parameters:
    return Parameters(
        terms=_terms(layer.encoding, schema),
        weights=layer.folded.weights.tolist(),
        bias=(layer.folded.bias - layer.folded.weights @ layer.encoding.origin).tolist(),
        probability_map=ProbabilityMap(
            link="softmax" if layer.positive is None else "sigmoid",
            slope=layer.folded.slope.tolist(),
            intercept=layer.folded.intercept.tolist(),
        ),
    )


def _terms(encoding: Encoding, schema: Schema) -> list[Term]:
    terms: list[Term] = []

    def add(column: str, kind: str, wording: str = "", **more: object) -> None:
        fields = {"name": f"{column} {wording}".rstrip(), "std": encoding.std[len(terms)], **more}
        terms.append(Term.model_validate({"column": column, "kind": kind, **fields}))

    for name in schema.numeric:
        add(name, "number")
    for place in encoding.gaps:
        add(schema.numeric[place], "missing", "is missing")
    for place, low, high in encoding.segments:
        add(schema.numeric[place], "segment", f"from {low:.6g} to {high:.6g}", segment=(low, high))
    for name, vocabulary in zip(schema.categorical, encoding.vocabularies, strict=True):
        for value in vocabulary.values:
            add(name, "category", f"= {value}", category=value)
        add(name, "other", "is another")
        if vocabulary.saw_missing:
            add(name, "missing", "is missing")
    return terms


def column_shares(layer: Layer, matrix: Matrix, chosen: Indices) -> tuple[Floats, Floats]:
    """Each row's base, and rows × columns of shares: how far each moves the score from average."""
    encoding = layer.encoding
    units = chosen if layer.positive is None else np.zeros_like(chosen)
    average = encoding.mean - encoding.origin
    weights, dense = layer.folded.weights, encoding.dense
    shares = (matrix.numbers - average[:dense]) * weights[:, :dense][units]
    if dense > encoding.columns:
        columns = encoding.term_columns
        by_column = columns.argsort(kind="stable")
        firsts = np.flatnonzero(np.diff(columns[by_column], prepend=-1))
        shares = np.add.reduceat(shares[:, by_column], firsts, axis=1)
    if encoding.vocabularies:
        usual = np.add.reduceat(weights * average, encoding.starts[:-1], axis=1)
        shares = np.hstack([shares, weights[units[:, None], matrix.term_indices] - usual[units]])
    return (layer.folded.bias + layer.folded.weights @ average)[units], shares
