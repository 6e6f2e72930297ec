"""How good predictions are, and how sure those figures are."""
