"""The conditions and forbidden clauses of a PCS file, parsed by recursive descent.

From the loosest operator to the tightest:  ,  ||  &&  comparisons and `in`  + -  * / %  signs  ^

No fixed grammar will do: names and values may hold signs and blanks, so that only the declarations tell
whether `var-decay` is one name or a difference.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from tuning._base.errors import TuningError
from tuning._base.text import brief
from tuning.pcs.builder import DEEPEST, Builder, joined, number
from tuning.space import Choice, Rule

_LONGEST = 100_000  # characters in one expression
_LONGEST_NAME = 1_000

_ARITHMETIC = {"+": "+", "-": "-", "*": "*", "/": "divide", "%": "remainder"}
_FUNCTIONS = {name: name for name in ("abs", "sqrt", "exp", "log", "log2", "log10", "floor")}
_FUNCTIONS |= {"ceil": "ceiling"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?(?![\w.])"
_WORD = re.compile(rf"[^\s{{}}|&,=<>!]{{1,{_LONGEST_NAME}}}")  # a name, perhaps with arithmetic after it
_VALUE = re.compile(r"(?:[^,&|()]|\([^()]*+\))*+")


class _Truth(NamedTuple):
    rule: Rule


_Term = _Truth | Rule | float | str  # a Rule is a computed number, and a text is a parameter's name


def parse(text: str, builder: Builder) -> Rule:
    if len(text) > _LONGEST:
        raise TuningError(f"the expression is longer than the limit of {_LONGEST:,} characters.")
    return _Parser(text.strip(), builder).whole()


def listed(text: str) -> list[str]:
    """The values between a pair of braces."""
    values = [value.strip() for value in text.split(",")]
    if "" in values:
        raise TuningError(f"a value is missing in {brief('{' + text + '}')}.")
    return values


class _Parser:
    def __init__(self, text: str, builder: Builder) -> None:
        self._text, self._builder, self._position, self._depth = text, builder, 0, 0

    def whole(self) -> Rule:
        term = self._connected(",", "and", self._either)
        if self._position < len(self._text):
            raise self._error("&&, || or the end")
        return self._truth(term)

    def _either(self) -> _Term:
        return self._connected(r"\|\|", "or", lambda: self._connected("&&", "and", self._comparison))

    def _connected(self, pattern: str, operator: str, operand: Callable[[], _Term]) -> _Term:
        terms = [operand()]
        while self._take(pattern):
            terms.append(operand())
        return _Truth(joined(operator, list(map(self._truth, terms)))) if terms[1:] else terms[0]

    def _comparison(self) -> _Term:
        left, builder = self._sum(), self._builder
        if isinstance(left, str) and (values := self._take(r"(?i)in\s*+\{[^{}]*+\}")):
            return _Truth(builder.member(left, listed(values.partition("{")[2][:-1])))
        if not (sign := self._take("[=!<>]=|[=<>]")):
            return left
        sign = "==" if sign == "=" else sign
        if isinstance(left, str) and (value := self._choice_value(left)) is not None:
            return _Truth(builder.comparison(left, sign, value))
        match left, self._sum():
            case str(name), str(other):
                rule = builder.relation(name, sign, other)
            case str(name), int() | float() as constant:
                rule = builder.comparison(name, sign, constant)
            case int() | float() as constant, str(name):
                rule = builder.comparison(name, _MIRRORED[sign], constant)
            case _, right:
                rule = Rule(sign, self._number(left), self._number(right))
        return _Truth(rule)

    def _choice_value(self, name: str) -> str | None:
        """What a choice is compared with, unless that is another parameter or a calculation."""
        if not isinstance(choice := self._builder.parameter(name), Choice):
            return None
        start, value = self._position, self._take(_VALUE).strip()
        end, self._position = self._position, start
        if choice.index(value) is None and (self._name() or self._take(rf"-?(?:\w*+\s*+\(|{_NUMBER})")):
            self._position = start
            return None
        self._position = end
        return value

    def _sum(self) -> _Term:
        return self._chain("[-+]", lambda: self._chain("[*/%]", self._signed))

    def _chain(self, signs: str, operand: Callable[[], _Term]) -> _Term:
        term, depth = operand(), self._depth
        while sign := self._take(signs):
            self._descend()
            term = Rule(_ARITHMETIC[sign], self._number(term), self._number(operand()))
        self._depth = depth
        return term

    def _signed(self) -> _Term:
        self._descend()
        if (name := self._name()) is None and (sign := self._take("[-+]")):
            operand = self._number(self._signed())
            term: _Term = (
                operand if sign == "+" else Rule("-", 0, operand) if isinstance(operand, Rule) else -operand
            )
        else:
            term = name or self._atom()
            if self._take(r"\^"):
                term = Rule("power", self._number(term), self._number(self._signed()))
        self._depth -= 1
        return term

    def _atom(self) -> _Term:
        if digits := self._take(_NUMBER):
            return number(digits, "a constant")
        if not (opening := self._take(rf"(?:{'|'.join(_FUNCTIONS)}|)\s*+\(")):
            if word := _WORD.match(self._text, self._position):
                self._builder.parameter(word[0].rstrip(")"))  # raises the error for an unknown name
            raise self._error("a parameter or a number")
        term = self._either()
        if not self._take(r"\)"):
            raise self._error("a closing bracket")
        function = opening[:-1].strip()
        return Rule(_FUNCTIONS[function], self._number(term)) if function else term

    def _name(self) -> str | None:
        """The longest declared name that the text goes on with."""
        word = match[0] if (match := _WORD.match(self._text, self._position)) else ""
        ends = [sign.start() for sign in re.finditer(r"[-+*/%^)]|$", word)]
        for end in reversed(ends):
            if word[:end] in self._builder.parameters:
                self._position += end
                self._take(r"\s*+")
                return word[:end]
        return None

    def _take(self, pattern: str | re.Pattern[str]) -> str:
        """The text that matches here, if any. The blanks after it are skipped."""
        if (match := re.compile(pattern).match(self._text, self._position)) is None:
            return ""
        self._position = match.end()
        while self._text[self._position : self._position + 1].isspace():
            self._position += 1
        return match[0]

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise TuningError(f"the expression is nested more deeply than the limit of {DEEPEST} levels.")

    def _number(self, term: _Term) -> Rule | float:
        if isinstance(term, _Truth):
            raise TuningError(f"{brief(self._text)} uses a comparison as a number. Join them with && or ||.")
        return self._builder.numeric(term) if isinstance(term, str) else term

    def _truth(self, term: _Term) -> Rule:
        if not isinstance(term, _Truth):
            raise TuningError(f"{brief(self._text)} lacks a comparison, such as `== 1` or `in {{a, b}}`.")
        return term.rule

    def _error(self, wanted: str) -> TuningError:
        rest = self._text[self._position :]
        return TuningError(f"expected {wanted}, but found {brief(rest) if rest else 'the end of the line'}.")
