"""A space as data for scripts/space.js and scripts/rules.js."""

import ast
import math
from contextlib import suppress
from typing import Any

from tuning._base.records import Params
from tuning._base.text import show
from tuning.report.explorer.packing import packed
from tuning.report.page import rule_text
from tuning.space import Choice, Integer, Parameter, Rule, Space, stored
from tuning.space.rules import same
from tuning.space.scales import Stepped

_LARGEST_WHOLE = 2**53  # above it, JavaScript's numbers skip whole ones


def too_large(space: Space) -> list[str]:
    """The integer parameters whose values a browser cannot hold."""
    return [
        name
        for name, one in space.items()
        if isinstance(one, Integer)
        and any(isinstance(bound, int) and abs(bound) > _LARGEST_WHOLE for bound in (one.low, one.high))
    ]


def vector_row(space: Space, params: Params) -> list[float]:
    """A number for each parameter: a choice's place in its list, and NaN if it is inactive."""
    numbers = stored.dump_params(space, params)
    return [numbers.get(name, math.nan) for name in space]


def space_data(space: Space) -> dict[str, Any]:
    terms = _Terms(space)
    rules = [rule for rule in space.forbidden if isinstance(rule, Rule)]
    return {
        "parameters": [_parameter(name, parameter, terms) for name, parameter in space.items()],
        "order": [column for _, column, _ in space.order],
        "forbidden": [{"rule": terms.of(rule), "text": rule_text(rule)} for rule in rules],
    }


class _Terms:
    """Writes rules and constants so that `===` in JavaScript means what `same` does here."""

    def __init__(self, space: Space) -> None:
        self._columns = {name: column for column, name in enumerate(space)}
        self._objects: list[Any] = []

    def of(self, term: Any) -> Any:
        if isinstance(term, Rule):
            if term.operator == "param":
                return ["param", self._columns[term.operands[0]]]
            return [term.operator, *map(self.of, term.operands)]
        if isinstance(term, float) and not math.isfinite(term):
            return packed(term)
        if term is None or isinstance(term, bool | int | float | str):
            return term
        if not any(same(term, other) for other in self._objects):
            self._objects.append(term)
        return f"\0object {[same(term, other) for other in self._objects].index(True)}"


def _parameter(name: str, parameter: Parameter, terms: _Terms) -> dict[str, Any]:
    needs = [rule_text(parameter.when)] if parameter.when is not None else []
    if isinstance(parameter, Choice):
        options = [
            {
                "value": terms.of(one),
                "label": show(one),
                "code": _code(one) or f"space[{name!r}].values[{place}]",
            }
            for place, one in enumerate(parameter.values)
        ]
        own = {"kind": "choice", "low": 0, "high": len(options) - 1, "ordered": parameter.ordered}
        own["options"] = options
    else:
        own = {"kind": "integer" if isinstance(parameter, Integer) else "real", "log": parameter.log}
        own |= {"low": terms.of(parameter.low), "high": terms.of(parameter.high)}
        if isinstance(scale := parameter.scale, Stepped):
            own["steps"] = {key: getattr(scale, key) for key in ("first", "stride", "denominator")}
        if parameter.dependent:
            needs.append(
                f"its bounds ({rule_text(parameter.low)} and {rule_text(parameter.high)}) have values"
            )
    return own | {
        "name": show(name),
        "key": repr(name),
        "digits": getattr(parameter, "digits", None),
        "when": True if parameter.when is None else terms.of(parameter.when),
        "condition": ", and ".join(needs),
    }


def names_with_objects(space: Space) -> list[str]:
    """The parameters with a choice that cannot be written as Python source."""
    return [
        name for name, one in space.items() if isinstance(one, Choice) and not all(map(_code, one.values))
    ]


def _code(value: Any) -> str:
    """A choice as Python source, if it is a plain value; else empty."""
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        if not isinstance(value, stored.Label):
            ast.literal_eval(source := repr(value))
            return source
    return ""
