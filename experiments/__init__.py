"""Joins the layers: ready tasks, the papers' studies and benchmarks (`python -m experiments`)."""
