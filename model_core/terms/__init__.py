"""Columns → the terms that the weights multiply, and the matrix that they fill."""
