"""Numbers as text, with the digits that tell them apart."""

import math


def figure(value: float, spread: float = math.inf) -> str:
    """Four significant digits, or as many more as show every whole digit and a hundredth of `spread`."""
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
    size = math.floor(math.log10(abs(value)))
    needed = size - math.floor(math.log10(spread)) + 3 if 0 < spread < math.inf else 0
    return f"{value:.{min(10, max(4, needed, size + 1 if size < 10 else 0))}g}"


def interval(centre: float, low: float, high: float) -> str:
    """`centre (low to high)`."""
    return "{} ({} to {})".format(*(figure(value, 10 * (high - low)) for value in (centre, low, high)))
