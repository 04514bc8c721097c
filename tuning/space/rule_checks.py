"""Refuses rules that cannot mean what their author meant, from the values that each part can take."""

import graphlib
import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.text import brief
from tuning.space.parameters import Choice, Parameter, Real
from tuning.space.rules import OPERATORS, UNKNOWN, Rule, same

_MOST_COMBINATIONS = 10_000  # of operands' values that are tried for one operator
_EQUALITIES = ("==", "!=", "in")
_ORDERS = ("<", "<=", ">", ">=")
_LOGIC = ("and", "or", "not")
# Over intervals, these take their extremes at the intervals' ends.
_MONOTONE = ("+", "-", "*", "min", "max", "sqrt", "exp", "log", "log2", "log10", "truncate", *_ORDERS)
# The least and the most operands. Any other operator takes one.
_OPERANDS: dict[str, tuple[int, float]] = {
    **dict.fromkeys(("and", "or"), (1, math.inf)),
    **dict.fromkeys(("in", "min", "max"), (2, math.inf)),
    **dict.fromkeys(("round", "floor", "ceiling"), (1, 2)),
    **dict.fromkeys(("==", "!=", *_ORDERS, *"+-*/", "divide", "quotient", "remainder", "power"), (2, 2)),
}


class _Domain(NamedTuple):
    """The values that an operand can take or, with `interval`, the least and the greatest of them."""

    values: tuple[Any, ...]
    interval: bool = False

    def __str__(self) -> str:
        if self.interval:
            return f"a number from {self.values[0]} to {self.values[1]}"
        return " or ".join(map(repr, self.values[:10])) + (" ..." if len(self.values) > 10 else "")

    def overlaps(self, other: "_Domain") -> bool:
        if self.interval and other.interval:
            return self.values[0] <= other.values[1] and other.values[0] <= self.values[1]
        if self.interval:
            return any(checks.is_number(v) and self.values[0] <= v <= self.values[1] for v in other.values)
        if other.interval:
            return other.overlaps(self)
        return any(itertools.starmap(same, itertools.product(self.values, other.values)))


_TRUTH = _Domain((False, True))
_ANY_NUMBER = _Domain((-math.inf, math.inf), interval=True)


class RuleChecker:
    """`user` names the rule in messages, as in "The condition of 'rate'"."""

    def __init__(self, parameters: Mapping[str, Parameter], user: str) -> None:
        self._parameters = parameters
        self._user = user

    def domain(self, rule: Any) -> _Domain | None:
        """Check a rule or a constant, and give the values that it can take: None if they are not known."""
        if not isinstance(rule, Rule):
            return _Domain((rule,))
        self._check_count(rule)
        if rule.operator == "param":
            return self._parameter_domain(rule.operands[0])
        domains = [self.domain(operand) for operand in rule.operands]
        self._check_constants(rule, domains)
        if rule.operator in _EQUALITIES:
            for operand, domain in zip(rule.operands[1:], domains[1:], strict=True):
                match rule.operands[0], operand:
                    case (Rule("param", (name,)), value) | (value, Rule("param", (name,))) if not isinstance(
                        value, Rule
                    ):
                        self._check_value(rule.operator, name, value)
                        continue
                if domains[0] and domain and not domains[0].overlaps(domain):
                    raise self._error(f"compares {domains[0]} with {domain}, which can never be equal.")
        if rule.operator in (*_EQUALITIES, *_LOGIC, "is_unknown"):
            return _TRUTH
        known = [domain for domain in domains if domain]
        if len(known) < len(domains) or math.prod(len(one.values) for one in known) > _MOST_COMBINATIONS:
            return None
        return self._computed(rule.operator, known)

    def _parameter_domain(self, name: Any) -> _Domain:
        if not isinstance(name, str) or name not in self._parameters:
            known = ", ".join(self._parameters)
            raise self._error(f"names the unknown parameter {name!r}. The space has: {known}.")
        if isinstance(parameter := self._parameters[name], Choice):
            return _Domain(parameter.values)
        low = -math.inf if isinstance(parameter.low, Rule) else parameter.low
        high = math.inf if isinstance(parameter.high, Rule) else parameter.high
        return _Domain((low, high), interval=True)

    def _computed(self, operator: str, domains: list[_Domain]) -> _Domain | None:
        results = []
        for values in itertools.product(*(domain.values for domain in domains)):
            try:
                results.append(OPERATORS[operator](*values))
            except (TypeError, ValueError, AttributeError):
                raise self._error(
                    f"applies {operator!r} to {' and '.join(map(repr, values))}, which is not possible. "
                    "Write numbers without quotes, and test other values with '==' or 'in'."
                ) from None
        if operator in _ORDERS:
            if not any(result is not UNKNOWN and result for result in results):
                raise self._error(
                    f"has a comparison that can never hold: {domains[0]} {operator} {domains[1]}."
                )
            return _TRUTH
        if not any(domain.interval for domain in domains):
            return _Domain(tuple(results))
        if operator in ("text", "alphabetical"):
            return None
        monotone = operator in _MONOTONE or (operator in ("/", "divide") and not domains[1].interval)
        if monotone and all(map(checks.is_number, results)):
            return _Domain((min(results), max(results)), interval=True)
        return _ANY_NUMBER

    def _check_count(self, rule: Rule) -> None:
        least, most = _OPERANDS.get(rule.operator, (1, 1))
        if not least <= len(rule.operands) <= most:
            wanted = least if least == most else f"{least} or {'more' if most == math.inf else most}"
            raise self._error(
                f"gives {rule.operator!r} the wrong number of operands: {len(rule.operands)}, not {wanted}."
            )

    def _check_constants(self, rule: Rule, domains: list[_Domain | None]) -> None:
        compared = [one for item, one in zip(rule.operands, domains, strict=True) if isinstance(item, Rule)]
        for constant in (operand for operand in rule.operands if not isinstance(operand, Rule)):
            if rule.operator in _LOGIC and not isinstance(constant, int | float):
                raise self._error(
                    f"gives {rule.operator!r} the constant {constant!r}, not a Rule. Write "
                    "Rule('param', name) for a parameter's value, and Rule.of({name: values}) for a dict."
                )
            is_name = isinstance(constant, str) and constant in self._parameters
            is_list = isinstance(constant, list | tuple | set | range) and rule.operator == "in"
            if not (is_name or is_list) or any(not d or d.overlaps(_Domain((constant,))) for d in compared):
                continue
            raise self._error(
                f"has the text {constant!r}, which reads no parameter. Write Rule('param', {constant!r})."
                if is_name
                else f"gives 'in' the list {constant!r}. Give its values one by one: Rule('in', x, *values)."
            )

    def _check_value(self, operator: str, name: str, value: Any) -> None:
        """Refuse to test a parameter for a value that it cannot have."""
        parameter = self._parameters[name]
        continuous = (
            isinstance(parameter, Real)
            and (parameter.digits, parameter.step) == (None, None)
            and parameter.low != parameter.high
        )
        if continuous and operator == "in":
            raise self._error(
                f"lists exact values of the real parameter {name!r}, which it will hardly ever have. "
                f"Compare instead, as in Rule('>', Rule('param', {name!r}), {value!r})."
            )
        verdict = "always holds" if operator == "!=" else "can never hold"
        start = f"{self._user} has a comparison that {verdict}: its value for {name!r}"
        given, value = value, parameter.check(start, value)
        if isinstance(parameter, Real) and value != float(given):  # off its step by rounding errors alone
            raise TuningError(f"{start} is {given!r}. Write {value!r}.")
        if (domain := self._parameter_domain(name)).interval and not domain.overlaps(_Domain((value,))):
            raise TuningError(f"{start} is {value!r}, but {name!r} is {domain}.")

    def _error(self, problem: str) -> TuningError:
        return TuningError(f"{self._user} {problem}")


def refuse_cycles(parameters: Mapping[str, Parameter], places: Mapping[str, str]) -> None:
    """For readers of files: `Space` would refuse cycles too, but it knows no lines."""
    graph = graphlib.TopologicalSorter[str]()
    for name, parameter in parameters.items():
        for rule in (getattr(parameter, field, None) for field in ("when", "low", "high")):
            graph.add(name, *(rule.names() if isinstance(rule, Rule) else ()))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        raise TuningError(
            f"{places[cycle[0]]}: conditions or bounds form a cycle: {brief(' -> '.join(cycle))}."
        ) from None
