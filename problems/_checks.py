"""Argument checks. Kernels check nothing, so everything passes through here first."""

import math
from numbers import Real
from typing import Any


def real_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a finite float within the inclusive bounds, or raise."""
    _require_number(name, value)
    if not (low <= value <= high and math.isfinite(value)):
        raise ValueError(f"{name} must be a finite number{_span(low, high)}, but it is {value}.")
    return float(value)


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return `value` as an int within the inclusive bounds, or raise. A float such as 2e4 will do."""
    _require_number(name, value)
    if not (low <= value <= high and value != math.inf and value == int(value)):
        raise ValueError(f"{name} must be a whole number{_span(low, high)}, but it is {value}.")
    return int(value)


def _require_number(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, but it is {value!r}.")


def _span(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""
