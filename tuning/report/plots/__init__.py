"""Matplotlib figures. None goes through pyplot, so none touches the user's global state."""
