"""Calculations on arrays of values. Nothing here knows of studies."""
