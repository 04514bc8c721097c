"""A live page for a stored study, which it only reads."""
