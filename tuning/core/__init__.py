"""A study without its disk or its workers: what it knows, and what it does next."""
