"""Digests of the code, data and files that decide a target's values. See docs/changed-targets.md."""
