"""A parameter's type and the values between its brackets."""

import itertools
import re
from typing import Any

from tuning._base.errors import TuningError
from tuning.irace.expressions import Kind, Translator
from tuning.irace.source import brief
from tuning.space import Choice, Integer, Parameter, Real, Rule, numerals
from tuning.space.rules import OPERATORS, UNKNOWN

TYPES = ("i", "r", "c", "o", "i,log", "r,log")
MOST_DIGITS = 15

_VALUE = re.compile(r'\s*+(?:"(?P<quoted>[^"]*+)"\s*+|(?!")(?P<bare>[^,]*+))(?:,|\Z)')
_IN_BOUNDS = {
    "param",
    "+",
    "-",
    "*",
    "divide",
    "remainder",
    "min",
    "max",
    "round",
    "floor",
    "ceiling",
    "truncate",
}


def read_domain(kind: str, text: str, digits: int, translator: Translator) -> Parameter:
    if kind in ("c", "o"):
        return _choice(text, ordered=kind == "o")
    low, high = bounds = _bounds(text, translator)
    log = kind.endswith(",log")
    if any(isinstance(bound, Rule) for bound in bounds):
        if log:
            raise TuningError("a log scale cannot have bounds that depend on other parameters.")
    elif low >= high:
        remedy = f"For a fixed value, write c ({numerals.plain(low)})." if low == high else "Swap them."
        raise TuningError(f"the lower bound must be below the upper one in ({text}). {remedy}")
    if kind[0] == "i":
        return Integer(
            Rule("truncate", low) if isinstance(low, Rule) else low,
            Rule("truncate", high) if isinstance(high, Rule) else high,
            log=log,
        )
    return Real(_on_grid(low, digits, "ceiling"), _on_grid(high, digits, "floor"), log=log, digits=digits)


def _choice(text: str, ordered: bool) -> Choice:
    values: dict[str, None] = {}
    text, start = text.strip(), 0
    while start < len(text):
        if (match := _VALUE.match(text, start)) is None:
            raise TuningError(f"a closing quote or a comma is missing in {brief(text[start:])}.")
        value, start = match["bare"] or match["quoted"], match.end()
        if value in values:
            raise TuningError(f"the value {brief(value)} is listed twice.")
        if match["bare"] and re.search("[\u2018\u2019\u201c\u201d\xa0]", value):
            raise TuningError(
                f"the value {brief(value)} holds a curly quote or a no-break space, as word processors "
                "write them. Retype it or, if that is meant, put it between straight double quotes."
            )
        if value is not None:
            values[value] = None
    numbers = [OPERATORS["number"](value) for value in values]
    if ordered and UNKNOWN not in numbers and any(a > b for a, b in itertools.pairwise(numbers)):
        raise TuningError(f"the numbers of an ordinal parameter must increase, unlike {brief(text)}.")
    return Choice(list(values), ordered=ordered)


def _bounds(text: str, translator: Translator) -> list[Any]:
    terms = translator.vector(f"c({_unquoted(text)})")
    if len(terms) != 2:
        raise TuningError(f"a range has two bounds, not the {len(terms)} in {brief(text)}.")
    for term in terms:
        if term.kind != Kind.NUMBER:
            raise TuningError(f"bounds take numbers and parameters of types i and r, unlike {brief(text)}.")
        if (isinstance(term.item, Rule) and not term.item.names()) or term.item in (
            float("inf"),
            -float("inf"),
        ):
            raise TuningError(f"bounds must be finite numbers, unlike {brief(text)}.")
        for part in term.item.parts() if isinstance(term.item, Rule) else ():
            if part.operator not in _IN_BOUNDS:
                raise TuningError(
                    f"a bound that depends on parameters cannot use {part.operator}, only "
                    "+ - * / %% min max round floor ceiling trunc."
                )
    return [term.item for term in terms]


def _unquoted(text: str) -> str:
    """A bound may stand between quotes."""
    return re.sub(r"\"[^\"]*+\"|'[^']*+'", lambda match: f"({match[0][1:-1]})", text)


def _on_grid(bound: Any, digits: int, inwards: str) -> Any:
    """A real's bound must have `digits` decimal places at most, or values that reach it would not."""
    if isinstance(bound, Rule):
        return bound if bound.operator == "param" else Rule(inwards, bound, digits)
    needed = len(numerals.plain(bound).partition(".")[2])
    if needed > digits and digits < MOST_DIGITS:
        raise TuningError(
            f"the bound {numerals.plain(bound)} has more decimal places than digits = {digits}. "
            f"Round it, or set digits = {min(needed, MOST_DIGITS)} under [global]."
        )
    return round(float(bound), digits)
