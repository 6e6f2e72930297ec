"""A single-layer perceptron for tables."""
