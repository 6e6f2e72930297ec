"""The one pipeline that fits a layer to training rows, and its stages."""
