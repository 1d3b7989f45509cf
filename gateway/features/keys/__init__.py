"""Flat keys, whose values are read back exactly."""
