"""One module, with a `main`, for each `python -m experiments NAME`."""
