"""The one pipeline behind training and cross-validation."""
