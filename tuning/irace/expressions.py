"""Translates R expressions into rules.

R converts between text, numbers and logicals as it goes. The kind of every parameter is known from its
file, so the conversions are written into the rule here, and whatever is constant is worked out at once.
"""

import math
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.text import brief
from tuning.irace import syntax
from tuning.space import Choice, Integer, Parameter, Rule
from tuning.space.rules import OPERATORS, UNKNOWN

MOST_VALUES = 100_000  # in all the lists and ranges of one file
MOST_CHARACTERS = 2**24  # in all the paths that one file joins


class Kind(IntEnum):
    """Where two kinds meet, R converts to the higher."""

    LOGICAL = 0
    NUMBER = 1
    TEXT = 2


class Term(NamedTuple):
    item: Any  # a constant or a Rule
    kind: Kind


Vector = list[Term]

NA = Term(Rule("number", "NA"), Kind.LOGICAL)  # unknown, since that text is no number
_CONSTANTS: dict[str, Vector] = {
    "TRUE": [Term(True, Kind.LOGICAL)],
    "FALSE": [Term(False, Kind.LOGICAL)],
    "Inf": [Term(float("inf"), Kind.NUMBER)],
    "NA": [NA],
    "NULL": [],
}
_ARITHMETIC = {"+": "+", "-": "-", "*": "*", "/": "divide", "%%": "remainder", "%/%": "quotient"}
_ARITHMETIC |= {"^": "power", "**": "power"}
_MATHEMATICS = {name: name for name in ("abs", "sqrt", "exp", "log", "log2", "log10", "floor", "ceiling")}
_MATHEMATICS |= {"round": "round", "trunc": "truncate"}
_CONVERSIONS = ("is.na", "as.numeric", "as.double", "as.integer", "as.character")
_FUNCTIONS = ("c", "seq", "file.path", "min", "max", *_MATHEMATICS, *_CONVERSIONS)


class Translator:
    """Reads the expressions of one file. `names` says what each name stands for."""

    def __init__(self, names: Mapping[str, Vector]) -> None:
        self.names = names
        self.domains: Mapping[str, Parameter] = {}  # of the parameters that conditions compare
        self.unlisted: list[tuple[str, Any]] = []  # parameters, with values that they are tested for but lack
        self._listed = self._characters = 0

    def vector(self, text: str) -> Vector:
        return self._vector(syntax.parse(text))

    def term(self, text: str) -> Term:
        return self._term(syntax.parse(text))

    def condition(self, text: str) -> Rule:
        item = _numeric(self.term(text), "a condition")
        return (item if isinstance(item, Rule) else Rule("and", bool(item))).exempt()

    def _vector(self, node: Any) -> Vector:
        match node.data, node.children:
            case "name", [token]:
                return self._named(str(token).strip("`"))
            case "span", [first, last]:
                return self._span(self._term(first).item, self._term(last).item)
            case "call", ["c", *arguments]:
                return _coerced(self._joined(arguments))
            case "call", ["seq", *arguments]:
                return self._sequence(_matched("seq", arguments, "from", "to", "by", "length.out"))
            case "call", ["file.path", *arguments]:
                return self._paths([self._vector(argument) for argument in arguments])
            case "named", [name, _]:
                raise TuningError(f"no argument {brief(str(name))} is known here. To compare, write ==.")
        return [self._single(node)]

    def _term(self, node: Any) -> Term:
        if len(vector := self._vector(node)) != 1:
            raise TuningError(
                f"a list of {len(vector)} values stands where one is needed. Did you mean %in%?"
            )
        return vector[0]

    def _single(self, node: Any) -> Term:
        match node.data, node.children:
            case "number", [token]:
                return Term(_literal(str(token)), Kind.NUMBER)
            case "string", [token]:
                return Term(syntax.unquote(str(token)), Kind.TEXT)
            case (("either" | "both" | "negated") as word, operands):
                operator = {"either": "or", "both": "and", "negated": "not"}[word]
                items = [_numeric(self._term(operand), "&, | or !") for operand in operands]
                return _apply(Kind.LOGICAL, operator, *items)
            case "signed", [sign, operand]:
                return _apply(Kind.NUMBER, str(sign), 0, _numeric(self._term(operand), sign))
            case "binary", [left, "%in%", right]:
                return self._member(self._term(left), self._vector(right))
            case "binary", [left, sign, right] if sign in _ARITHMETIC:
                items = [_numeric(self._term(operand), sign) for operand in (left, right)]
                return _apply(Kind.NUMBER, _ARITHMETIC[sign], *items)
            case "binary", [left, sign, right]:
                return self._comparison(str(sign), self._term(left), self._term(right))
        return self._call(str(node.children[0]), node.children[1:])

    def _named(self, name: str) -> Vector:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name not in self.names:
            hint = checks.suggestion(name[:80], self.names) if 0 < len(self.names) < 500 else ""
            raise TuningError(f"{brief(name)} is not defined; text needs quotes. {hint}".strip())
        if len(vector := self.names[name]) > 1:
            self._count(len(vector))
        return vector

    def _joined(self, arguments: list[Any]) -> Vector:
        self._count(len(arguments))
        return [term for argument in arguments for term in self._vector(argument)]

    def _span(self, first: Any, last: Any) -> Vector:
        first, last = (checks.whole("each end of a range such as 1:5", end) for end in (first, last))
        self._count(abs(last - first) + 1)
        step = 1 if first <= last else -1
        return [Term(number, Kind.NUMBER) for number in range(first, last + step, step)]

    def _sequence(self, arguments: dict[str, Any]) -> Vector:
        """As R's `seq`, from `from` (by default 1) and one or two of `to`, `by` and `length.out`."""
        given = {name: self._term(node).item for name, node in arguments.items()}
        for name, number in given.items():
            if not checks.is_number(number) or not math.isfinite(number):
                raise TuningError(f"seq takes a finite, constant number as {name}.")
        if given.keys() == {"from"}:
            return self._span(1, given["from"])
        first, last, step, length = (given.get(name) for name in ("from", "to", "by", "length.out"))
        first = 1 if first is None else first
        if last is not None and step is None and length is None and first % 1 == 0:
            return self._span(first, math.floor(last) if first <= last else math.ceil(last))
        if last is not None and length is None:
            step = math.copysign(1, last - first) if step is None else step
            if step == 0 or (last - first) / step < 0:
                raise TuningError(f"seq cannot get from {first:g} to {last:g} by {step:g}.")
            # R allows this much for rounding, so that seq(0, 0.3, 0.1) ends with 0.3.
            length = int(min((last - first) / step + 1e-10, MOST_VALUES)) + 1
        elif length is None or length < 0 or None not in (last, step):
            raise TuningError("seq takes `to`, a length.out from 0 up, or two of `to`, `by` and length.out.")
        self._count(length := math.ceil(length))
        if step is None:
            step = 1 if last is None else (last - first) / max(1, length - 1)
        numbers = [first + place * step for place in range(length)]
        if last is not None:
            numbers = [min(number, last) if step > 0 else max(number, last) for number in numbers]
        return [Term(number, Kind.NUMBER) for number in numbers]

    def _paths(self, parts: list[Vector]) -> Vector:
        """As R's `file.path`, which repeats the shorter lists: file.path("a", 1:2) is a/1 and a/2."""
        texts = [[_converted(term, Kind.TEXT).item for term in part] for part in parts]
        if not all(isinstance(text, str) for part in texts for text in part):
            raise TuningError("file.path takes constants, not parameters or NA.")
        paths = []
        for place in range(max(map(len, texts), default=0) if all(texts) else 0):
            pieces = [part[place % len(part)] for part in texts]
            self._characters += sum(map(len, pieces)) + len(pieces)
            if self._characters > MOST_CHARACTERS:
                raise TuningError(f"the file's paths pass the limit of {MOST_CHARACTERS:,} characters.")
            paths.append(Term("/".join(pieces), Kind.TEXT))
        return paths

    def _count(self, values: int) -> None:
        self._listed += values
        if self._listed > MOST_VALUES:
            raise TuningError(
                f"the file's lists and ranges hold more than the limit of {MOST_VALUES:,} values."
            )

    def _call(self, name: str, arguments: list[Any]) -> Term:
        if name not in _FUNCTIONS:
            raise TuningError(
                f"the R function {brief(name)} is not supported. These are: {', '.join(_FUNCTIONS)}."
            )
        if name in ("min", "max") and (terms := self._joined(arguments)):
            items = [_as_number(term, name) for term in terms]
            return _apply(Kind.NUMBER, name, *items) if items[1:] else Term(items[0], Kind.NUMBER)
        if name == "round" and "x" in (matched := _matched(name, arguments, "x", "digits")):
            arguments = list(matched.values())
        elif name == "round":
            raise TuningError("round is given no number to round.")
        elif len(arguments) != 1:
            raise TuningError(f"{name} is given {len(arguments)} arguments, but takes one.")
        terms = [self._term(argument) for argument in arguments]
        if name in _MATHEMATICS:
            return _apply(Kind.NUMBER, _MATHEMATICS[name], *(_numeric(term, name) for term in terms))
        if name == "is.na":
            return _apply(Kind.LOGICAL, "is_unknown", terms[0].item)
        if name == "as.character":
            return _converted(terms[0], Kind.TEXT)
        number = _apply(Kind.NUMBER, "number", terms[0].item)
        return _apply(Kind.NUMBER, "truncate", number.item) if name == "as.integer" else number

    def _comparison(self, sign: str, left: Term, right: Term) -> Term:
        left, right = _coerced([left, right])
        if sign in ("==", "!="):
            self._may_equal(left.item, right.item)
            self._may_equal(right.item, left.item)
        elif left.kind == Kind.TEXT:
            left, right = (_apply(Kind.TEXT, "alphabetical", term.item) for term in (left, right))
        return _apply(Kind.LOGICAL, sign, left.item, right.item)

    def _member(self, term: Term, options: Vector) -> Term:
        item, *items = (one.item for one in _coerced([term, *options]))
        return _apply(Kind.LOGICAL, "in", item, *(one for one in items if self._may_equal(item, one)))

    def _may_equal(self, subject: Any, value: Any) -> bool:
        """False if `subject` is a parameter that lacks the constant `value`, which irace allows."""
        if not isinstance(subject, Rule) or subject.operator != "param" or isinstance(value, Rule):
            return True
        if (parameter := self.domains.get(name := subject.operands[0])) is None:
            return True
        if isinstance(parameter, Choice):
            if parameter.index(value) is None:
                self.unlisted.append((name, value))
                return False
            return True
        if abs(value) == float("inf") or (isinstance(parameter, Integer) and value != int(value)):
            return False
        return parameter.dependent or parameter.low <= value <= parameter.high


def _matched(function: str, arguments: list[Any], *names: str) -> dict[str, Any]:
    """Arguments in the order of `names`. As in R, the named ones come first, and a name may be shortened."""
    found = {}
    for label, value in (argument.children for argument in arguments if argument.data == "named"):
        name = next((name for name in names if name.startswith(label) and name not in found), None)
        if name is None:
            raise TuningError(f"{function} takes {', '.join(names)}, once each, not {brief(str(label))}.")
        found[name] = value
    free = [name for name in names if name not in found]
    if len(unnamed := [argument for argument in arguments if argument.data != "named"]) > len(free):
        raise TuningError(f"{function} is given {len(arguments)} arguments, but takes {', '.join(names)}.")
    found |= zip(free, unnamed, strict=False)
    return {name: found[name] for name in names if name in found}


def _apply(kind: Kind, operator: str, *items: Any) -> Term:
    if any(isinstance(item, Rule) for item in items):
        return Term(Rule(operator, *items), kind)
    value = OPERATORS[operator](*items)
    if isinstance(value, int) and abs(value) > 2**53:  # a chain of products must not grow without bound
        value = float(value)
    return Term(NA.item if value is UNKNOWN else value, kind)


def _literal(token: str) -> float:
    digits = token.removesuffix("L")
    try:
        number = float.fromhex(digits) if digits[:2] in ("0x", "0X") else float(digits)
    except OverflowError:
        return float("inf")
    return int(number) if token[-1] == "L" and number < 2**31 and number.is_integer() else number


def _numeric(term: Term, user: str) -> Any:
    if term.kind == Kind.TEXT:
        raise TuningError(
            f"text cannot be used in {user}. Values of types c and o are text: compare them with ==, "
            "or convert them with as.numeric()."
        )
    return term.item


def _as_number(term: Term, user: str) -> Any:
    _numeric(term, user)
    return _converted(term, Kind.NUMBER).item


def _converted(term: Term, kind: Kind) -> Term:
    if term.kind == kind:
        return term
    return _apply(kind, "text", term.item) if kind == Kind.TEXT else _apply(kind, "+", 0, term.item)


def _coerced(terms: Vector) -> Vector:
    kind = max((term.kind for term in terms), default=Kind.LOGICAL)
    return [_converted(term, kind) for term in terms]
