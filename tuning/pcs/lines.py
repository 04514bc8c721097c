"""PCS files. The old style (ParamILS, SMAC2) and the new differ only in how a parameter is declared."""

import re
from collections.abc import Iterable

from tuning._base.errors import TuningError, at
from tuning._base.files import Line
from tuning._base.text import brief
from tuning.pcs import expressions
from tuning.pcs.builder import Builder, SpaceWithDefaults

_NAME = r"(?P<name>[^\s{}\[\]|,=]++)\s*+"
_DEFAULT = r"\s*+\[(?P<default>[^\[\]]*+)\]\s*+"
_CHOICE = re.compile(rf"{_NAME}(?P<kind>categorical|ordinal|)\s*+\{{(?P<values>[^{{}}]*+)\}}{_DEFAULT}", re.I)
_RANGE = re.compile(
    rf"{_NAME}(?P<kind>integer|real|)\s*+\[(?P<low>[^,\]]*+),(?P<high>[^,\]]*+)\]{_DEFAULT}"
    r"(?P<flags>log|i\s*+log|i\s*+l|l\s*+i|i|l|)",
    re.I,
)
_CONDITION = re.compile(rf"{_NAME}\|(?!\|)(?P<rule>.*)")
_HEADING = re.compile(r"(parameter|condition|conditional|forbidden)s?\s*+:", re.I)


def build(lines: Iterable[Line], source: str) -> SpaceWithDefaults:
    builder, rules = Builder(source), []
    for place, quoted in lines:
        text = re.sub("[\"']", "", quoted).strip()  # ConfigSpace drops quotes too
        if text.startswith("{") or _CONDITION.fullmatch(text):
            rules.append(Line(place, text))  # It may name a parameter that is declared further down.
        elif not _HEADING.fullmatch(text):
            with at(place):
                _declare(text, builder)
    for place, text in rules:
        with at(place):
            if condition := _CONDITION.fullmatch(text):
                builder.add_condition(condition["name"], expressions.parse(condition["rule"], builder), place)
            elif text.endswith("}"):
                builder.add_forbidden(expressions.parse(text[1:-1], builder), place)
            else:
                raise TuningError(f"the forbidden clause {brief(text)} must end with }}.")
    return builder.finish()


def _declare(text: str, builder: Builder) -> None:
    if match := _CHOICE.fullmatch(text):
        values, ordered = expressions.listed(match["values"]), match["kind"].lower() == "ordinal"
        builder.add_choice(match["name"], values, match["default"].strip(), ordered)
    elif match := _RANGE.fullmatch(text):
        kind, flags = match["kind"].lower(), match["flags"].lower()
        if kind == "real" and "i" in flags:
            raise TuningError(f"{brief(match['name'])} is declared as real, but has the i of an integer.")
        low, high, default = (match[part].strip() for part in ("low", "high", "default"))
        builder.add_range(match["name"], low, high, default, kind == "integer" or "i" in flags, "l" in flags)
    else:
        raise TuningError(
            f"{brief(text)} is not understood. A line is a choice such as `mode {{a, b}} [a]`, a range such "
            "as `size integer [1, 9] [5]`, a condition such as `size | mode in {a}`, a forbidden clause "
            "such as `{mode=b, size=1}`, or a comment after #."
        )
