"""The fitted layer: scoring, explaining, and its file."""
