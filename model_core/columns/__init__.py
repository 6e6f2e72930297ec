"""What a table's columns hold, and which of them are a model's."""
