"""A regular package, so that one named `tests` from a dependency cannot hide it."""
