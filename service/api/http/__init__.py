"""What every request passes through: routing, access, errors, metrics and batching."""
