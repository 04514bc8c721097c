"""Digests of the code, data and files that decide a target's values. See docs/reference/stored-studies.md."""
