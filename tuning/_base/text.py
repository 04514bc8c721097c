"""Numbers, values and tables as text, for a terminal and for a notebook."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

from tuning._base import labels

Rows = list[list[str]]  # the first is the heading
Block = str | Rows


def figure(value: float, spread: float = math.inf, digits: int = 0) -> str:
    """At least four significant digits, and `digits`. More show every whole digit and 1% of `spread`."""
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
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


def duration(seconds: float) -> str:
    """Such as `45 s`, `12.5 min` or `8 h`."""
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 600 else ("s", 1)
    return f"{figure(float(f'{seconds / size:.3g}'))} {unit}"


def show(value: Any, spread: float = math.inf) -> str:
    """A parameter's value or an instance, on one line. A narrow `spread` gives a number more digits."""
    text = figure(value, spread) if isinstance(value, float) else labels.label(value)
    return text if text.isprintable() else repr(text)


def listed(words: Sequence[str], most: int | None = None) -> str:
    """Such as `a, b and c`, or with `most=2`, `a, b and 1 more`."""
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the case of the rest, which may hold a user's name."""
    return text[:1].upper() + text[1:]


def brief(text: str) -> str:
    """A user's text, quoted for a message."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot steer a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def as_text(parts: list[Block]) -> str:
    def table(rows: Rows) -> str:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    return "\n\n".join(part if isinstance(part, str) else table(part) for part in parts)


def as_html(parts: list[Block]) -> str:
    def cells(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    def table(rows: Rows) -> str:
        body = "".join(f"<tr>{cells('td', row)}</tr>" for row in rows[1:])
        return f"<table><thead><tr>{cells('th', rows[0])}</tr></thead><tbody>{body}</tbody></table>"

    # The classes keep a notebook's MathJax from reading a user's dollar signs.
    content = "".join(cells("p", [part]) if isinstance(part, str) else table(part) for part in parts)
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


class Displayed(ABC):
    """An object that shows its `blocks` as text in a terminal, and as HTML in a notebook."""

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())
