"""Any format or Python object → a `Table`, with one reader a format."""
