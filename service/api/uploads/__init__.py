"""Receiving bodies and forms, and spooling the large ones."""
