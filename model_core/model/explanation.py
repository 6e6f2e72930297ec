"""A layer in the caller's terms: its weights, and each column's share of a score."""

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.model.layer import Layer
from model_core.model.shares import DenseShares, Shares, SparseShares
from model_core.reports import Parameters, ProbabilityMap
from model_core.terms.kinds.sparse_numbers import SparseNumbers
from model_core.terms.kinds.text import Text
from model_core.terms.matrix import Matrix


def describe_layer(layer: Layer) -> Parameters:
    listed = np.ones(layer.encoding.width, bool)
    for _, span in layer.encoding.of_kind(Text):
        listed[span] = False
    return Parameters(
        terms=layer.encoding.describe(),
        weights=layer.folded.weights[:, listed].tolist(),
        bias=(layer.folded.bias - layer.folded.weights @ layer.encoding.origin).tolist(),
        probability_map=ProbabilityMap(
            link="softmax" if layer.positive is None else "sigmoid",
            slope=layer.folded.slope.tolist(),
            intercept=layer.folded.intercept.tolist(),
        ),
    )


def column_shares(layer: Layer, matrix: Matrix, chosen: Indices) -> tuple[Floats, Shares]:
    """Each row's base, and its columns' shares: how far each moves the score from average.

    A sparse matrix has too many columns for that, so its entries move the score from a row of 0s.
    """
    encoding, (weights, bias, _, _) = layer.encoding, layer.folded
    units = chosen if layer.positive is None else np.zeros_like(chosen)
    if (sparse := encoding.of_kind(SparseNumbers)) and (entries := matrix.entries) is not None:
        products = weights[units[entries.row_numbers()], entries.indices] * entries.values
        return bias[units], SparseShares(sparse[0][0].names(entries.indices), products, entries)
    base, shares = bias + weights @ encoding.average, encoding.column_shares(matrix, weights, units)
    return base[units], DenseShares(encoding.columns, shares)
