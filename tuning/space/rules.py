"""Conditions, dependent bounds and forbidden rules as data, so that a stored study needs no user code.

An inactive parameter is *unknown*, and so is whatever is computed from it, or has no answer (0 / 0).
`and` and `or` are three-valued, and a rule whose value is unknown does not hold.
"""

import copy
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tuning._base import checks, labels
from tuning._base.errors import TuningError
from tuning.space import numerals

UNKNOWN: Any = object()  # None will not do: it can be a choice


def same(left: Any, right: Any) -> bool:
    """Equality under which True is not 1."""
    try:
        return left is right or (
            isinstance(left, bool) == isinstance(right, bool) and (left == right) is True
        )
    except ValueError:  # containers of arrays
        return False


def alike(left: Any, right: Any) -> bool:
    """`same`, carried into lists, tuples, dicts and arrays."""
    if type(left) is type(right):
        if isinstance(left, list | tuple):
            return len(left) == len(right) and all(map(alike, left, right))
        if isinstance(left, dict):
            return left.keys() == right.keys() and all(alike(left[key], right[key]) for key in left)
        if isinstance(left, np.ndarray):
            return left is right or alike(left.tolist(), right.tolist())
    return same(left, right)


def _known(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        if any(value is UNKNOWN for value in values):
            return UNKNOWN
        try:
            result = function(*values)
        except ArithmeticError:
            return UNKNOWN
        return UNKNOWN if isinstance(result, float) and math.isnan(result) else result

    return apply


def _floating(function: Callable[..., Any]) -> Callable[..., Any]:
    """Floating-point arithmetic, in which 1 / 0 is infinite and not an error."""

    def apply(*values: Any) -> float:
        with np.errstate(all="ignore"):
            return float(function(*map(float, values)))

    return _known(apply)


def _round(value: float, digits: float = 0) -> float:
    return round(float(value), int(min(max(digits, -400), 400)))


def _floor(value: float, digits: int = 0) -> float:
    """Round down. With `digits`, a value that is short of a step by float noise alone stays on it."""
    nearest = _round(value, digits)
    if nearest <= value or (digits and math.isclose(nearest, value, rel_tol=1e-15)):
        return nearest
    return _round(nearest - 10.0**-digits, digits)


def _number(value: Any) -> float:
    try:
        return math.nan if "_" in str(value) else float(value)
    except ValueError:
        return math.nan


def _connective(decisive: bool) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        if any(value is not UNKNOWN and bool(value) is decisive for value in values):
            return decisive
        return UNKNOWN if any(value is UNKNOWN for value in values) else not decisive

    return apply


OPERATORS: dict[str, Callable[..., Any]] = {
    "and": _connective(False),
    "or": _connective(True),
    "not": _known(operator.not_),
    "in": lambda value, *options: any(same(value, option) for option in options),
    "==": _known(same),
    "!=": _known(lambda left, right: not same(left, right)),
    "<": _known(operator.lt),
    "<=": _known(operator.le),
    ">": _known(operator.gt),
    ">=": _known(operator.ge),
    "+": _known(operator.add),
    "-": _known(operator.sub),
    "*": _known(operator.mul),
    "/": _known(operator.truediv),
    "min": _known(min),
    "max": _known(max),
    "abs": _known(abs),
    "divide": _floating(np.divide),  # unlike "/", it is infinite where the divisor is zero
    "quotient": _floating(np.floor_divide),
    "remainder": _floating(np.remainder),  # with the divisor's sign
    "power": _floating(np.power),
    "sqrt": _floating(np.sqrt),
    "exp": _floating(np.exp),
    "log": _floating(np.log),
    "log2": _floating(np.log2),
    "log10": _floating(np.log10),
    "truncate": _floating(np.trunc),
    # These three take a number of decimal places as an optional second operand.
    "round": _known(_round),
    "floor": _known(_floor),
    "ceiling": _known(lambda value, digits=0: -_floor(-value, digits)),
    "number": _known(_number),
    "text": _known(numerals.shortest),
    "alphabetical": _known(lambda text: (text.lower(), text.swapcase())),  # a key that sorts a, A, b, B
    "is_unknown": lambda value: value is UNKNOWN,
}


@dataclass(frozen=True, init=False)
class Rule:
    """An operator on constants and other rules. `Rule("param", "size")` is that parameter's value."""

    operator: str
    operands: tuple[Any, ...]
    is_exempt: bool = field(default=False, repr=False, compare=False)

    def __init__(self, operator: str, *operands: Any) -> None:
        if operator != "param" and operator not in OPERATORS:
            raise TuningError(
                f"A Rule has no operator {operator!r}. {checks.suggestion(operator, OPERATORS)}"
            )
        object.__setattr__(self, "operator", operator)
        plain = tuple(o.item() if isinstance(o, np.generic) else o for o in operands)
        object.__setattr__(self, "operands", plain)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Rule)
            and self.operator == other.operator
            and alike(self.operands, other.operands)
        )

    def exempt(self) -> "Rule":
        """This rule, which a space then takes as it is: irace and stored studies allow pointless ones."""
        exempt = copy.copy(self)
        object.__setattr__(exempt, "is_exempt", True)
        return exempt

    @classmethod
    def of(cls, rule: "Rule | Mapping[str, Any]") -> "Rule":
        """Read `{name: values}` as: each named parameter has one of its values."""
        if isinstance(rule, Rule):
            return rule
        if not isinstance(rule, Mapping) or not rule:
            raise TuningError(f"A condition is a dict such as {{'strategy': ['tobest']}}, not {rule!r}.")
        terms = []
        for name, values in rule.items():
            options = (
                list(values) if isinstance(values, list | tuple | set | range | np.ndarray) else [values]
            )
            if not options:
                raise TuningError(f"The condition on {name!r} lists no values, so it can never hold.")
            options = sorted(options, key=labels.label) if isinstance(values, set) else options
            terms.append(cls("in", cls("param", name), *options))
        return terms[0] if len(terms) == 1 else cls("and", *terms)

    def value(self, params: Mapping[str, Any]) -> Any:
        if self.operator == "param":
            return params.get(self.operands[0], UNKNOWN)
        values = (item.value(params) if isinstance(item, Rule) else item for item in self.operands)
        return OPERATORS[self.operator](*values)

    def holds(self, params: Mapping[str, Any]) -> bool:
        value = self.value(params)
        return value is not UNKNOWN and bool(value)

    def parts(self) -> Iterator["Rule"]:
        yield self
        for operand in self.operands:
            if isinstance(operand, Rule):
                yield from operand.parts()

    def names(self) -> list[str]:
        return [part.operands[0] for part in self.parts() if part.operator == "param"]


def dump(item: Any) -> Any:
    """A rule or a constant as JSON."""
    if isinstance(item, Rule):
        return {"rule": [item.operator, *map(dump, item.operands)]}
    return labels.dump(item)


def restore(data: Any) -> Any:
    if isinstance(data, dict) and "rule" in data:
        return Rule(*map(restore, data["rule"])).exempt()
    return labels.restore(data)
