"""irace's parameter file, and the file of forbidden rules that irace 3 kept apart."""

import dataclasses
import itertools
import math
import re
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tuning._base import checks
from tuning._base.errors import TuningError, at
from tuning._base.files import Line, read_lines
from tuning._base.text import brief
from tuning.irace.expressions import Kind, Term, Translator
from tuning.irace.syntax import MEBIBYTES
from tuning.space import Choice, Integer, Parameter, Real, Rule, Space, numerals
from tuning.space.rule_checks import refuse_cycles
from tuning.space.rules import OPERATORS, UNKNOWN

DIGITS = 4  # irace's default

_TYPES = ("i", "r", "c", "o", "i,log", "r,log")
_MOST_DIGITS = 15

_VALUE = re.compile(r'\s*+(?:"(?P<quoted>[^"]*+)"\s*+|(?!")(?P<bare>[^,]*+))(?:,|\Z)')
_IN_BOUNDS = {"param", *"+-*", "divide", "remainder", "min", "max", "round", "floor", "ceiling", "truncate"}


class ParameterFile(NamedTuple):
    space: Space
    switches: dict[str, str]
    notes: list[str]  # on what is legal, but probably not meant


class _Declaration(NamedTuple):
    place: str
    switch: str
    kind: str
    domain: str
    condition: str | None


@checks.spellchecked
def read_parameters(
    path: str | PathLike[str], *, digits: int = DIGITS, forbidden_file: str | PathLike[str] | None = None
) -> Space:
    """The space that an irace parameter file describes. The file's own `digits` replaces the keyword."""
    forbidden = None if forbidden_file is None else Path(forbidden_file).expanduser()
    return read_parameter_file(Path(path).expanduser(), digits, forbidden).space


def read_parameter_file(
    file: Path, digits: int | None = None, forbidden: Path | None = None
) -> ParameterFile:
    sections, notes = _sections(file), []
    places = _digits(DIGITS if digits is None else digits)
    for line in sections["[global]"]:
        with at(line.place):
            if (setting := re.fullmatch(r"digits\s*(?:=|<-)\s*([0-9]{1,9})", line.text)) is None:
                raise TuningError(f"[global] holds only `digits = N`, not {brief(line.text)}.")
            places = _digits(int(setting[1]))
    declared = _declarations(sections[""])
    if not declared:
        raise TuningError(f"{file} declares no parameters.")
    variables = {
        name: [Term(Rule("param", name), Kind.TEXT if one.kind in ("c", "o") else Kind.NUMBER)]
        for name, one in declared.items()
    }
    translator = Translator(variables)

    def condition(line: Line) -> Rule:
        with at(line.place):
            rule = translator.condition(line.text)
        for name, value in dict.fromkeys(translator.unlisted):
            notes.append(
                f"{line.place}: {name} is compared with {brief(value)}, which is not among its values."
            )
        translator.unlisted.clear()
        return rule

    parameters: dict[str, Parameter] = {}
    for name, one in declared.items():
        with at(one.place):
            parameters[name] = _read_domain(one.kind, one.domain, places, translator)
    translator.domains = parameters
    for name, one in declared.items():
        if one.condition not in (None, "TRUE"):
            when = condition(Line(one.place, str(one.condition)))
            parameters[name] = dataclasses.replace(parameters[name], when=when)
    refuse_cycles(parameters, {name: one.place for name, one in declared.items()})
    rules = [*sections["[forbidden]"], *(read_lines(forbidden, MEBIBYTES) if forbidden else ())]
    space = Space(parameters).forbid(*map(condition, rules))
    return ParameterFile(space, {name: one.switch for name, one in declared.items()}, notes)


def _digits(digits: int) -> int:
    if not 1 <= checks.whole("digits", digits) <= _MOST_DIGITS:
        raise TuningError(f"digits must be from 1 to {_MOST_DIGITS}, not {digits}.")
    return int(digits)


def _sections(file: Path) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {"": [], "[forbidden]": [], "[global]": []}
    current = sections[""]
    for line in read_lines(file, MEBIBYTES):
        if line.text in sections:
            current = sections[line.text]
        elif line.text.startswith("["):
            raise TuningError(
                f"{line.place}: the sections are [forbidden] and [global], not {brief(line.text)}."
            )
        else:
            current.append(line)
    return sections


def _declarations(lines: list[Line]) -> dict[str, _Declaration]:
    declared: dict[str, _Declaration] = {}
    for line in lines:
        with at(line.place):
            name, rest = _take(
                r"([A-Za-z0-9._]++)\s", line.text, "a name of letters, digits, dots and underscores"
            )
            switch, rest = _take(
                r'"([^"]*+)"', rest, 'a switch between straight double quotes, such as "--size "'
            )
            kind, rest = _take(
                rf"({'|'.join(_TYPES)})\s", rest, f"one of the types {' '.join(_TYPES)}, then a blank"
            )
            domain, rest = _take(
                r"\(([^|]*)\)\s*+(?=\||\Z)", rest, "the values between brackets, without | or #"
            )
            if rest == "|":
                raise TuningError("a condition must follow the |.")
            if name in declared:
                raise TuningError(f"the parameter {brief(name)} is declared twice.")
        place = f"{line.place}, parameter {name[:80]}"
        declared[name] = _Declaration(place, switch, kind, domain, rest[1:].strip() or None)
    return declared


def _take(pattern: str, text: str, wanted: str) -> tuple[str, str]:
    """The field at the start of `text`, and what follows it."""
    if (match := re.match(pattern, text)) is None:
        raise TuningError(f"expected {wanted}, but found {brief(text) if text else 'the end of the line'}.")
    return match[1], text[match.end() :].lstrip()


def _read_domain(kind: str, text: str, digits: int, translator: Translator) -> Parameter:
    """A parameter from its type and the text between its brackets."""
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
        low, high = (Rule("truncate", bound) if isinstance(bound, Rule) else bound for bound in (low, high))
        return Integer(low, high, log=log)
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
        if (isinstance(term.item, Rule) and not term.item.names()) or term.item in (math.inf, -math.inf):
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
    if needed > digits and digits < _MOST_DIGITS:
        raise TuningError(
            f"the bound {numerals.plain(bound)} has more decimal places than digits = {digits}. "
            f"Round it, or set digits = {min(needed, _MOST_DIGITS)} under [global]."
        )
    return round(float(bound), digits)
