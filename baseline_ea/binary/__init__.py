"""Algorithms for bit strings: the simple GA and the parameter-less methods."""
