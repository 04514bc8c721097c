"""Digests of the code, objects and files that decide a target's values. See docs/changed-targets.md."""
