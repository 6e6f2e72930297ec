"""A model in a language that runs without this package: SQL or ONNX."""
