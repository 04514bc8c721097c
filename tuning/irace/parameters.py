"""irace's parameter file, and the file of forbidden rules that irace 3 kept apart."""

import dataclasses
import graphlib
import re
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning.irace.domains import MOST_DIGITS, TYPES, read_domain
from tuning.irace.expressions import Kind, Term, Translator
from tuning.irace.source import Line, at, brief, read_lines
from tuning.space import Parameter, Rule, Space

DIGITS = 4  # irace's default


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
    translator = Translator(
        {
            name: [Term(Rule("param", name), Kind.TEXT if one.kind in ("c", "o") else Kind.NUMBER)]
            for name, one in declared.items()
        }
    )

    def condition(line: Line) -> Rule:
        with at(line.place):
            rule = translator.condition(line.text)
        for name, value in dict.fromkeys(translator.strays):
            notes.append(
                f"{line.place}: {name} is compared with {brief(value)}, which is not among its values."
            )
        translator.strays.clear()
        return rule

    parameters: dict[str, Parameter] = {}
    for name, one in declared.items():
        with at(one.place):
            parameters[name] = read_domain(one.kind, one.domain, places, translator)
    translator.domains = parameters
    for name, one in declared.items():
        if one.condition not in (None, "TRUE"):
            when = condition(Line(one.place, str(one.condition)))
            parameters[name] = dataclasses.replace(parameters[name], when=when)
    _refuse_cycles(parameters, declared)
    rules = [*sections["[forbidden]"], *(read_lines(forbidden) if forbidden else ())]
    space = Space(parameters).forbid(*map(condition, rules))
    return ParameterFile(space, {name: one.switch for name, one in declared.items()}, notes)


def _digits(digits: int) -> int:
    if not 1 <= checks.whole("digits", digits) <= MOST_DIGITS:
        raise TuningError(f"digits must be from 1 to {MOST_DIGITS}, not {digits}.")
    return int(digits)


def _sections(file: Path) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {"": [], "[forbidden]": [], "[global]": []}
    current = sections[""]
    for line in read_lines(file):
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
                rf"({'|'.join(TYPES)})\s", rest, f"one of the types {' '.join(TYPES)}, then a blank"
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


def _refuse_cycles(parameters: dict[str, Parameter], declared: dict[str, _Declaration]) -> None:
    """`Space` would refuse them too, but it knows no lines."""
    graph = graphlib.TopologicalSorter[str]()
    for name, parameter in parameters.items():
        for rule in (getattr(parameter, field, None) for field in ("when", "low", "high")):
            graph.add(name, *(rule.names() if isinstance(rule, Rule) else ()))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        raise TuningError(
            f"{declared[cycle[0]].place}: conditions or bounds form a cycle: {brief(' -> '.join(cycle))}."
        ) from None
