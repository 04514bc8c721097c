"""The syntax of irace's files: R's expressions."""

import functools
import itertools
import re
from typing import TYPE_CHECKING

from tuning._base.errors import TuningError
from tuning._base.text import brief

if TYPE_CHECKING:
    from lark import Lark, Tree

MEBIBYTES = 1  # the largest file, except for lists of instances

DEEPEST = 100  # levels of brackets and operators; rules are evaluated and stored by recursion
LONGEST = 100_000  # characters in one expression

STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""

# From the loosest operator to the tightest. Comparisons do not chain, and `a<-1` is an assignment.
_GRAMMAR = rf"""
?either: both (_OR both)*
?both: negation (_AND negation)*
?negation: comparison | "!" negation -> negated
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum SIGN product -> binary
?product: special | product TIMES special -> binary
?special: range | special SPECIAL range -> binary
?range: unary | range ":" unary -> span
?unary: power | SIGN unary -> signed
?power: atom | atom POWER unary -> binary
?atom: NUMBER -> number
    | STRING -> string
    | NAME -> name
    | NAME "(" (argument ("," argument)*)? ")" -> call
    | "(" either ")"
?argument: either | NAME "=" either -> named

_OR: /\|\|?/
_AND: /&&?/
COMPARE: /[=!<>]=|>|<(?!-)/
SIGN: /[-+]/
TIMES: /\*(?!\*)|\//
POWER: /\^|\*\*/
SPECIAL: /%(in|\/)?%/
NUMBER: /(0[xX][0-9a-fA-F]+|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)L?/
NAME: /([A-Za-z_]|\.(?![0-9]))[A-Za-z0-9._]*|`[^`]+`/
STRING: /{STRING}/
%ignore /\s+/
"""
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "'": "'", "`": "`", " ": " "}


@functools.cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="either", parser="lalr")


def parse(text: str) -> "Tree":
    from lark import Tree, UnexpectedInput

    if len(text) > LONGEST:
        raise TuningError(f"the expression is longer than the limit of {LONGEST:,} characters.")
    too_deep = TuningError(f"the expression is nested more deeply than the limit of {DEEPEST} levels.")
    steps = (1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", text))
    if max(itertools.accumulate(steps), default=0) > DEEPEST:
        raise too_deep
    try:
        level = [tree := _parser().parse(text)]
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        raise TuningError(_complaint(text, "" if ended else text[error.pos_in_stream :])) from None
    for _ in range(DEEPEST):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise too_deep
    return tree


def unquote(literal: str) -> str:
    def escape(match: re.Match[str]) -> str:
        if match[1] not in _ESCAPES:
            raise TuningError(
                f"the text {brief(literal[1:-1])} has the unknown escape {match[0]}. Write / in paths."
            )
        return _ESCAPES[match[1]]

    return re.sub(r"\\(.)", escape, literal[1:-1])


def _complaint(text: str, rest: str) -> str:
    if not rest:
        return f"{brief(text)} ends too early."
    hints = {"=": " To compare, write ==.", "<-": " To compare, write < -.", ",": " Decimals take a point."}
    hint = next((hint for start, hint in hints.items() if rest.startswith(start)), "")
    return f"{brief(text)} cannot be read from {brief(rest)} on.{hint}"
