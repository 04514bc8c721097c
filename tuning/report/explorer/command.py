"""A study's command line as data for scripts/copy.js.

The real template is filled in here, with a marker wherever a value goes. The page gets

    slots   what each marker stands for: a parameter, with its format or the text of each of its choices
    groups  runs of words, in order. One is left out unless all parameters that it `needs` are active. It has
            one of several `options` where its words go `by` the instance, or by a choice.
"""

import dataclasses
import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from tuning._base.errors import TuningError
from tuning._base.records import Params, Test
from tuning._base.text import show
from tuning.programs.command import Command, stored_command
from tuning.programs.template import Template, text
from tuning.results.result import ResultData
from tuning.space import Choice, numerals
from tuning.storage.targets import settings_of

_FORMAT = re.compile(
    r"(?P<plus>\+?)(?P<zero>0?)(?P<width>\d*)(?:(?:\.(?P<precision>\d\d?))?(?P<type>[defg]))?"
)
_SHELL = "cmd" if sys.platform == "win32" else "sh"


class CommandLine(NamedTuple):
    title: str
    note: str
    data: dict[str, Any] | None  # None if the page cannot write this command


def command_line(result: ResultData, instances: Sequence[int], folder: str) -> CommandLine:
    """`instances` lists those of the page's menu, by their places. `folder` says where the target runs."""
    identity, writer = settings_of(result.settings.target), _Writer(result)
    try:
        if identity.get("protocol") == "irace":
            writer.add_irace_switches(identity["switches"])
            return CommandLine("As the runner's switches", "", writer.data(""))
        return _from_template(result, identity, writer, instances, folder)
    except (TuningError, ValueError):
        note = "This page cannot fill in the study's command, so it offers only the dict."
        return CommandLine("", note, None)


def _from_template(
    result: ResultData, identity: dict[str, Any], writer: "_Writer", instances: Sequence[int], folder: str
) -> CommandLine:
    stored = stored_command(identity, result.space)
    command = stored or Command(["{params}"], switch=identity.get("switch", Command.switch))
    # As `evotune show` does, take the seed and the instance from the winner's last test.
    test = max(reversed(result.tests), key=lambda test: test.params == result.best)
    test = dataclasses.replace(test, limit=result.settings.timeout)
    others = [
        dataclasses.replace(test, instance=result.settings.all_instances[index], instance_index=index)
        for index in instances
    ]
    # The page adds the arguments to what the command writes before them: its folder, variables and program.
    template, program = command.template(), command.arguments[:1]
    start = [] if dataclasses.replace(template, arguments=tuple(program)).names else program
    prefix = dataclasses.replace(command, arguments=[*start, "rest"]).for_shell(test).removesuffix("rest")
    rest = dataclasses.replace(template, arguments=template.arguments[len(start) :])
    writer.add_template(rest, [test, *others])
    if stored is None:
        return CommandLine("As command-line options", "", writer.data(""))
    variables = ", ".join(map(show, command.env))
    note = f"First set {variables} in your shell: the report holds no values of env." if variables else ""
    return CommandLine(
        "As a command line", f"Run the command in {folder}. {note}".strip(), writer.data(prefix)
    )


class _Marker:
    """Stands in for a parameter's value, and notes the format in which it is asked for."""

    def __init__(self, column: int, choices: Sequence[Any] | None, slots: list[dict[str, Any]]) -> None:
        self._column, self._choices, self._slots = column, choices, slots

    def __str__(self) -> str:
        return format(self, "")

    def __format__(self, form: str) -> str:
        if self._choices is not None:
            return self._slot(texts=[format(one, form) if form else text(one) for one in self._choices])
        if (match := _FORMAT.fullmatch(form)) is None:
            raise ValueError(f"The page does not know the number format {form!r}.")
        sizes = {"width": int(match["width"] or 0), "precision": int(match["precision"] or 6)}
        return self._slot(format=match.groupdict("") | sizes)

    def plain(self) -> str:
        """As irace writes a number."""
        return self._slot(format={"type": "plain", "width": 0})

    def _slot(self, **how: Any) -> str:
        self._slots.append({"parameter": self._column, **how})
        return f"\0{len(self._slots) - 1}\0"


class _Writer:
    def __init__(self, result: ResultData) -> None:
        self._space, self._columns = result.space, {name: at for at, name in enumerate(result.space)}
        self._slots: list[dict[str, Any]] = []
        self._groups: list[dict[str, Any]] = []
        self._markers = {
            name: _Marker(column, one.values if isinstance(one, Choice) else None, self._slots)
            for column, (name, one) in enumerate(result.space.items())
        }

    def data(self, prefix: str) -> dict[str, Any]:
        return {"prefix": prefix, "groups": self._groups, "slots": self._slots, "shell": _SHELL}

    def add_template(self, template: Template, tests: list[Test]) -> None:
        """`tests` has a test for no chosen instance, then one for each instance of the menu."""

        def fill(arguments: Sequence[str], params: Params, test: Test = tests[0]) -> list[str]:
            part = dataclasses.replace(template, arguments=tuple(arguments))
            return part.fill(dataclasses.replace(test, params=params))

        for place, argument in enumerate(template.arguments):
            if argument == "{params}":
                for name, parameter in self._space.items():
                    values = parameter.values if isinstance(parameter, Choice) else [self._markers[name]]
                    self._add_parameter(name, [fill([argument], {name: value}) for value in values])
                continue
            names = dataclasses.replace(template, arguments=(argument,)).names
            needs = [self._columns[name] for name in names if name in self._space]
            before = template.arguments[:place][-1:]
            if needs and len(fill([*before, argument], {})) < len(fill(before, {})):
                self._groups[-1]["needs"] = needs  # The switch of an inactive parameter goes with it.
            by_instance = not {"instance", "instance_id"}.isdisjoint(names)
            options = [fill([argument], self._markers, test) for test in tests[: None if by_instance else 1]]
            by = "instance" if by_instance else None
            self._groups.append({"needs": needs, "options": options, "by": by})

    def add_irace_switches(self, switches: dict[str, str]) -> None:
        """Each value is glued to its switch, and blanks then separate the arguments."""
        for name, switch in switches.items():
            if isinstance(parameter := self._space[name], Choice):
                texts = [one if isinstance(one, str) else numerals.plain(one) for one in parameter.values]
            else:
                texts = [self._markers[name].plain()]
            self._add_parameter(name, [shlex.split(switch + value) for value in texts])

    def _add_parameter(self, name: str, options: list[list[str]]) -> None:
        column = self._columns[name]
        by = column if isinstance(self._space[name], Choice) else None
        self._groups.append({"needs": [column], "options": options, "by": by})
