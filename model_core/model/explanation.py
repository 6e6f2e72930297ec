"""A layer in the caller's terms: its weights, and each column's share of a score."""

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.model.layer import Layer
from model_core.reports import Parameters, ProbabilityMap
from model_core.terms.matrix import Matrix


def describe_layer(layer: Layer) -> Parameters:
    return Parameters(
        terms=layer.encoding.describe(),
        weights=layer.folded.weights.tolist(),
        bias=(layer.folded.bias - layer.folded.weights @ layer.encoding.origin).tolist(),
        probability_map=ProbabilityMap(
            link="softmax" if layer.positive is None else "sigmoid",
            slope=layer.folded.slope.tolist(),
            intercept=layer.folded.intercept.tolist(),
        ),
    )


def column_shares(layer: Layer, matrix: Matrix, chosen: Indices) -> tuple[Floats, Floats]:
    """Each row's base, and rows × columns of shares: how far each moves the score from average."""
    encoding, (weights, bias, _, _) = layer.encoding, layer.folded
    units = chosen if layer.positive is None else np.zeros_like(chosen)
    base = bias + weights @ encoding.average
    return base[units], encoding.column_shares(matrix, weights, units)
