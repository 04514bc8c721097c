"""A command line with placeholders, and how a test fills them in."""

import math
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Test
from tuning.execution.resources import ResourceError

# Only a name in braces is a placeholder, so that JSON, awk and most other code need no escaping.
_NAME = r"[^\W\d][\w.-]*"
_PLACEHOLDER = re.compile(
    rf"\{{(?P<escaped>\{{{_NAME}(?::[^{{}}\s]+)?\}})\}}|\{{(?P<name>{_NAME})(?::(?P<format>[^{{}}\s]+))?\}}"
)
_BUILT_IN = ("seed", "instance", "params", "candidate_id", "instance_id")
_DECIMALS = re.compile(r"\d*(?:d|\.(\d)f)")  # the formats in which a limit is rounded up


def text(value: Any) -> str:
    """A value as an argument. Floats keep all their digits."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


@dataclass(frozen=True)
class Limit:
    """Seconds as an argument. They are rounded up, so that a program never stops before its limit."""

    seconds: float

    def __str__(self) -> str:
        return format(_rounded_up(self.seconds, None), ".3f").rstrip("0").rstrip(".")

    def __format__(self, form: str) -> str:
        return format(_rounded_up(self.seconds, form), form)

    __repr__ = __str__


def _rounded_up(seconds: float, form: str | None) -> float:
    """To the decimals of a format such as `d` or `.1f`, or else to milliseconds."""
    match = _DECIMALS.fullmatch(form or "")
    steps = 10 ** (int(match[1] or 0) if match else 3)
    count = max(1, math.ceil(round(seconds * steps, 6)))  # 0.07 * 100 is a little more than 7
    return count if steps == 1 else count / steps


@dataclass(frozen=True)
class Template:
    arguments: tuple[str, ...]
    switch: str
    switches: Mapping[str, str]
    limit_is_parameter: bool = False  # then {limit} is no time limit, even where that parameter is inactive

    def __post_init__(self) -> None:
        for argument in self.arguments:
            if "params" in _names(argument) and argument != "{params}":
                raise TuningError(
                    f"{{params}} stands for several arguments, so it cannot be part of {argument!r}."
                )
        for switch in (self.switch, *self.switches.values()):
            if not isinstance(switch, str) or not switch.strip() or set(_names(switch)) - {"name", "value"}:
                raise TuningError(
                    "A switch is text that may hold {name} and {value}, "
                    f"such as '--{{name}}={{value}}', not {switch!r}."
                )
        if "value" not in _names(self.switch):
            raise TuningError(
                f"switch must hold {{value}}, as in '--{{name}}={{value}}', not {self.switch!r}."
            )

    @property
    def names(self) -> list[str]:
        return [name for argument in self.arguments for name in _names(argument)]

    def constants(self) -> list[str]:
        """The arguments that are the same in every test."""
        return [argument for argument in self.arguments[1:] if not _names(argument)]

    def takes_limit(self, test: Test) -> bool:
        """Whether the program is told how long it may take."""
        return "limit" in self.names and not self.limit_is_parameter and "limit" not in test.params

    def told(self, limit: float) -> float:
        """The limit as the program is told it."""
        matches = (match for argument in self.arguments for match in _PLACEHOLDER.finditer(argument))
        return min(_rounded_up(limit, match["format"]) for match in matches if match["name"] == "limit")

    def check(self, parameters: Collection[str] | None, instances: bool) -> None:
        named = [name for name in self.names if name in ("instance", "instance_id")]
        if named and not instances:
            raise TuningError(f"The command holds {{{named[0]}}}, but the study has no instances.")
        if instances and not named:
            raise TuningError("The study has instances, but the command has no {instance} to receive them.")
        if parameters is None:
            return
        for name in self.names:
            if name in _BUILT_IN and name in parameters:
                raise TuningError(f"{{{name}}} has a meaning of its own: rename the parameter {name!r}.")
            if name not in (*_BUILT_IN, "limit", *parameters):
                raise TuningError(
                    f"The command holds {{{name}}}, which is not a parameter. "
                    f"{checks.suggestion(name, [*parameters, *_BUILT_IN, 'limit'])} "
                    f"To pass the braces on, write {{{{{name}}}}}."
                )
        for name in self.switches:
            if name not in parameters:
                hint = checks.suggestion(name, parameters)
                raise TuningError(f"switches names {name!r}, which is not a parameter. {hint}")

    def fill(self, test: Test) -> list[str]:
        values = {**test.params, "seed": test.seed, "candidate_id": test.candidate + 1}
        if test.instance_index is not None:
            values |= {"instance": test.instance, "instance_id": test.instance_index + 1}
        if self.takes_limit(test):
            if test.limit is None or test.limit == math.inf:
                raise ResourceError(  # It stops the study at once, and no test is blamed.
                    "The command holds {limit}, but there is no time limit to fill in. "
                    "Give the study a `timeout`, or take {limit} out of the command."
                )
            values["limit"] = Limit(test.limit)
        line: list[str] = []
        for previous, argument in zip(("", *self.arguments), self.arguments, strict=False):
            if argument == "{params}":
                line += [word for name, value in test.params.items() for word in self._words(name, value)]
            elif argument == "{instance}" and isinstance(test.instance, list | tuple):
                line += map(text, test.instance)
            elif all(name in values for name in _names(argument)):
                line.append(self._filled(argument, values))
            elif _PLACEHOLDER.fullmatch(argument) and previous.startswith("-") and not _names(previous):
                line.pop()  # The switch of an inactive parameter goes with it.
        return line

    def _words(self, name: str, value: Any) -> list[str]:
        switch = self.switches.get(name, self.switch)
        if "value" not in _names(switch):
            if not isinstance(value, bool):
                raise TuningError(
                    f"The switch {switch!r} has no {{value}}, but {name} is {value!r}, not a boolean."
                )
            if not value:
                return []
        return [self._filled(word, {"name": name, "value": value}) for word in switch.split()]

    def _filled(self, word: str, values: Mapping[str, Any]) -> str:
        def replacement(match: re.Match[str]) -> str:
            if match["escaped"]:
                return match["escaped"]
            value = values[match["name"]]
            try:
                return format(value, match["format"]) if match["format"] else text(value)
            except (TypeError, ValueError) as error:
                raise TuningError(f"{match[0]} cannot format {value!r}: {error}.") from None

        return _PLACEHOLDER.sub(replacement, word)


def as_arguments(arguments: Any) -> tuple[str, ...]:
    """The user's argument list, checked."""
    if isinstance(arguments, str):
        try:
            example = shlex.split(arguments)
        except ValueError:
            example = ["./solver", "{params}"]
        raise TuningError(f"No shell reads a command, so it must be a list of arguments, such as {example}.")
    if not isinstance(arguments, Sequence) or not arguments:
        raise TuningError(f"A command must be a list of a program and its arguments, not {arguments!r}.")
    for argument in arguments:
        if not isinstance(argument, str | os.PathLike | int | float) or "\0" in text(argument):
            raise TuningError(f"A command's arguments must be text, paths or numbers, not {argument!r}.")
    return tuple(map(text, arguments))


def _names(word: str) -> list[str]:
    return [match["name"] for match in _PLACEHOLDER.finditer(word) if match["name"]]
