"""A layer in the caller's terms: its terms, their weights, and the map to probabilities."""

import numpy as np

from model_core.model.layer import Layer
from model_core.reports import Parameters, ProbabilityMap
from model_core.terms.kinds.text import Text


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
