"""Live traffic, recorded decisions and late labels."""
