"""Numbers and values as text."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from tuning._base import labels


def figure(value: float, spread: float = math.inf, digits: int = 0) -> str:
    """At least four significant digits, and `digits`. More show every whole digit and 1% of `spread`."""
    if not math.isfinite(value) or value == 0:
        return f"{value + 0.0:g}"  # which turns -0 into 0
    size = math.floor(math.log10(abs(value)))
    needed = size - math.floor(math.log10(spread)) + 3 if 0 < spread < math.inf else 0
    return f"{value:.{max(4, digits, min(10, needed), size + 1 if size < 10 else 0)}g}"


def digits_apart(values: Iterable[float]) -> int:
    """The significant digits that show the first digit of each difference: 6 for 7542.01 and 7542.04.

    Differences as small as rounding errors do not count.
    """
    neighbours = pairwise(sorted(filter(math.isfinite, values)))
    pairs = [(max(-a, b), b - a) for a, b in neighbours if not math.isclose(a, b, rel_tol=1e-12)]
    return max((Decimal(size).adjusted() - Decimal(gap).adjusted() + 1 for size, gap in pairs), default=0)


def interval(centre: float, low: float, high: float) -> str:
    """`centre (low to high)`."""
    return "{} ({} to {})".format(*(figure(value, 10 * (high - low)) for value in (centre, low, high)))


def percent(share: float, spread: float = math.inf) -> str:
    """With three significant digits, or as many more as show a narrow `spread`, or a share short of 100%."""
    gaps = [100 * gap for gap in (spread, abs(1 - share)) if 0 < gap < math.inf]
    if not math.isfinite(share) or not share:
        return f"{100 * share:g}%"
    size = math.floor(math.log10(abs(100 * share)))
    digits = max([3, *(min(7, size + 1 - math.floor(math.log10(gap))) for gap in gaps)])
    return f"{figure(float(f'{100 * share:.{digits}g}'), digits=digits)}%"


def duration(seconds: float) -> str:
    """Such as `45 s`, `12.5 min` or `8 h`."""
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 600 else ("s", 1)
    return f"{figure(float(f'{seconds / size:.3g}'))} {unit}"


def show(value: Any, spread: float = math.inf) -> str:
    """A parameter's value or an instance, on one line. A narrow `spread` gives a number more digits."""
    text = figure(value, spread) if isinstance(value, float) else labels.label(value)
    return text if text.isprintable() else repr(text)


def values_of(
    name: str, vectors: Iterable[Mapping[str, Any]], shown: Callable[[Any], str] = show
) -> list[str]:
    """A parameter's value in each vector, with a dash where it is inactive."""
    return [shown(params[name]) if name in params else "-" for params in vectors]


def assignments(params: Mapping[str, Any]) -> str:
    """Such as `rate=0.1, size=20`."""
    return ", ".join(f"{show(name)}={show(value)}" for name, value in params.items())


def listed(words: Sequence[str], most: int | None = None) -> str:
    """Such as `a, b and c`, or with `most=2`, `a, b and 1 more`."""
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str = "test") -> str:
    """Such as `1 test` or `2 tests`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def named(names: Iterable[str], most: int | None = None) -> str:
    """As `listed`, for a user's names. One that holds a comma or an "and" gets quotes."""
    return listed(
        [f'"{show(name)}"' if re.search(r",|\band\b", name) else show(name) for name in names], most
    )


def some_of(values: Sequence[Any], most: int) -> str:
    """Such as `a, b, c`, or with `most=2`, `a, b and 1 more`."""
    named = ", ".join(map(show, values[:most]))
    return named if len(values) <= most else f"{named} and {len(values) - most} more"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the case of the rest, which may hold a user's name."""
    return text[:1].upper() + text[1:]


def brief(text: str) -> str:
    """A user's text, quoted for a message."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
