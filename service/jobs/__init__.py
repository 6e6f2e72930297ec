"""Heavy work, in child processes that can be capped and killed.

Children import this package, so it imports nothing.
"""
