"""Builds a space from the parameters, conditions and forbidden clauses that any of the formats holds."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tuning._base import checks, labels
from tuning._base.errors import TuningError, at
from tuning._base.records import Params
from tuning._base.text import brief
from tuning.space import Choice, Integer, Parameter, Real, Rule, Space
from tuning.space.rule_checks import refuse_cycles
from tuning.space.rules import OPERATORS, UNKNOWN

DEEPEST = 50  # levels of brackets or of nested entries; rules are evaluated and stored by recursion
MOST_VALUES = 1_000_000  # in one file, counting a value again for each time that it is used

_EQUALITIES = ("==", "!=")


class SpaceWithDefaults(NamedTuple):
    space: Space
    defaults: Params  # of every parameter, active or not


def number(value: Any, what: str) -> Any:
    """A finite number, or the one that a text spells. A whole number keeps all its digits."""
    if isinstance(value, str) and "_" not in value:
        for kind in (int, float):
            with suppress(ValueError):
                value = kind(value)
                break
    checks.number(what, value)
    return value


def joined(operator: str, rules: Sequence[Rule]) -> Rule:
    return rules[0] if len(rules) == 1 else Rule(operator, *rules)


class Builder:
    """Takes all parameters first, and then the rules. A `place` names a line or an entry in messages."""

    def __init__(self, source: str) -> None:
        self.parameters: dict[str, Parameter] = {}
        self._source = source
        self._defaults: Params = {}
        self._conditions: dict[str, list[Rule]] = {}
        self._condition_places: dict[str, str] = {}
        self._forbidden: list[tuple[str, Rule]] = []
        self._values_searched = 0

    def add_choice(self, name: str, values: Sequence[Any], default: Any, ordered: bool) -> None:
        self._declare(name, Choice(values, ordered=ordered))
        self._defaults[name] = self.value(name, default)

    def add_range(
        self, name: str, low: Any, high: Any, default: Any, is_integer: bool, log: bool, step: Any = None
    ) -> None:
        """Without a default, the middle of the range is taken."""
        bounds = number(low, "the lower bound"), number(high, "the upper bound")
        step = None if step is None else number(step, "q")
        parameter = (Integer if is_integer else Real)(*bounds, log=log, step=step)
        self._declare(name, parameter)
        if default is None:
            middle = Real(*bounds, log=log).decode(0.5, {})
            default = round(middle) if is_integer else middle
        default = number(default, "the default")
        if step is not None and bounds[0] <= default <= bounds[1]:  # ConfigSpace allows one between steps.
            default = min(parameter.scale.nearest(default), parameter.high)
        default = parameter.check("the default", default)
        if not parameter.low <= default <= parameter.high:
            raise TuningError(
                f"the default {default} of {brief(name)} is outside its range, {low} to {high}."
            )
        self._defaults[name] = default

    def add_condition(self, child: str, rule: Rule, place: str) -> None:
        """A child with several conditions needs them all."""
        self.parameter(child)
        self._conditions.setdefault(child, []).append(rule)
        self._condition_places[child] = place

    def add_forbidden(self, rule: Rule, place: str) -> None:
        self._forbidden.append((place, rule.exempt()))

    def finish(self) -> SpaceWithDefaults:
        if not self.parameters:
            raise TuningError(f"{self._source} declares no parameters.")
        # Exempt rules may be pointless, as in files whose ranges have been narrowed since they were written.
        parameters = self.parameters | {
            child: dataclasses.replace(self.parameters[child], when=joined("and", rules).exempt())
            for child, rules in self._conditions.items()
        }
        refuse_cycles(parameters, self._condition_places)
        with at(self._source):
            space = Space(parameters)
            active = space.check(self._defaults, "the defaults")
        for place, rule in self._forbidden:
            if rule.holds(active):
                raise TuningError(f"{place}: this forbids the defaults. Change it, or one of the defaults.")
        return SpaceWithDefaults(space.forbid(*(rule for _, rule in self._forbidden)), self._defaults)

    def parameter(self, name: str) -> Parameter:
        if name not in self.parameters:
            hint = checks.suggestion(name[:80], self.parameters) if self.parameters else ""
            hint = hint if len(hint) < 200 else ""
            raise TuningError(f"there is no parameter {brief(name)}. {hint}".strip())
        return self.parameters[name]

    def value(self, name: str, value: Any) -> Any:
        """A parameter's value as a file spells it. `1.0` will do for the choice `1`, if only one fits."""
        if not isinstance(parameter := self.parameter(name), Choice):
            return number(value, f"a value of {brief(name)}")
        if (place := parameter.index(value)) is not None:
            return parameter.values[place]
        wanted = _as_number(value)
        equal = [option for option in self._values(parameter) if _as_number(option) == wanted]
        if wanted is None or len(equal) != 1:
            listed = brief(", ".join(map(labels.label, parameter.values)))
            raise TuningError(
                f"{brief(labels.label(value))} is not among the values of {brief(name)}: {listed}."
            )
        return equal[0]

    def member(self, name: str, values: Sequence[Any]) -> Rule:
        return Rule("in", Rule("param", name), *(self.value(name, value) for value in values))

    def comparison(self, name: str, sign: str, value: Any) -> Rule:
        """A parameter against a constant. An ordinal's values compare by their places in its list."""
        parameter = self.parameter(name)
        if sign in _EQUALITIES:
            return Rule(sign, Rule("param", name), self.value(name, value))
        if isinstance(parameter, Choice) and parameter.ordered:
            with suppress(TuningError):  # a number between two of its values is compared as a number
                place = parameter.index(self.value(name, value))
                places = enumerate(self._values(parameter))
                return self.member(name, [one for other, one in places if OPERATORS[sign](other, place)])
        return Rule(sign, self.numeric(name), number(value, f"what {brief(name)} is compared with"))

    def relation(self, left: str, sign: str, right: str) -> Rule:
        """One parameter against another: as numbers if both are, or else as words."""
        if self._is_numeric(left) and self._is_numeric(right):
            return Rule(sign, self.numeric(left), self.numeric(right))
        if sign in _EQUALITIES:
            return Rule(sign, Rule("param", left), Rule("param", right))
        first, second = self.parameter(left), self.parameter(right)
        if not (isinstance(first, Choice) and first.ordered and first == second):
            raise TuningError(
                f"{brief(left)} {sign} {brief(right)} needs numbers, or two ordinals with the same values."
            )
        cases = [
            Rule("and", self.member(right, [one]), self.comparison(left, sign, one)) for one in first.values
        ]
        return joined("or", cases)

    def numeric(self, name: str) -> Rule:
        """A parameter's value as a number."""
        if not self._is_numeric(name):
            raise TuningError(f"{brief(name)} has values that are not numbers. Test it with ==, != or in.")
        value = Rule("param", name)
        return Rule("number", value) if isinstance(self.parameters[name], Choice) else value

    def _is_numeric(self, name: str) -> bool:
        parameter = self.parameter(name)
        return not isinstance(parameter, Choice) or None not in map(_as_number, self._values(parameter))

    def _values(self, choice: Choice) -> tuple[Any, ...]:
        self._values_searched += len(choice.values)
        if self._values_searched > MOST_VALUES:
            raise TuningError(f"the comparisons involve more than the limit of {MOST_VALUES:,} values.")
        return choice.values

    def _declare(self, name: str, parameter: Parameter) -> None:
        if name in self.parameters:
            raise TuningError(f"the parameter {brief(name)} is declared twice.")
        self.parameters[name] = parameter


def _as_number(value: Any) -> float | None:
    found = OPERATORS["number"](value) if isinstance(value, str) or checks.is_number(value) else UNKNOWN
    return None if found is UNKNOWN else found
