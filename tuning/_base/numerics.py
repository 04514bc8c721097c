"""Keeps a target's numerical settings, such as `np.seterr(all="raise")`, away from Evotune's own sums."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def shielded() -> Iterator[None]:
    """numpy's default handling of errors, and no warning raised as an exception. It also decorates."""
    with np.errstate(divide="warn", over="warn", under="ignore", invalid="warn"):
        if not any(action == "error" for action, *_ in warnings.filters):
            yield
            return
        with warnings.catch_warnings():
            warnings.filters[:] = [rule for rule in warnings.filters if rule[0] != "error"]  # type: ignore[index]
            yield
