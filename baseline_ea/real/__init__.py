"""Smit and Eiben's six-parameter EA for real-valued problems."""
