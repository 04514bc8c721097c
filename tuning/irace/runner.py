"""irace's target runner as a target: what it is given, and what it may answer."""

import dataclasses
import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tuning._base.records import Outcome, Test
from tuning.irace import words
from tuning.irace.syntax import brief
from tuning.programs import Command
from tuning.programs.output import Capture, as_number
from tuning.space import numerals


@dataclass(frozen=True, eq=False, kw_only=True)
class Runner(Command):
    """`arguments` holds only the program: the launcher if there is one, else the runner."""

    runner: str
    cmdline: str
    labels: Mapping[str, str]  # irace's switches, in the parameter file's order
    training: int  # the number of training instances; the test instances follow them
    folders: tuple[str, str]  # put before the training and the test instances, unless empty
    bound: float = 0
    home: str = ""  # the scenario's folder

    def line(self, test: Test) -> list[str]:
        index = test.instance_index or 0
        unseen = index >= self.training
        values = {
            "configurationID": [str(test.candidate + 1)],
            "instanceID": [f"{index - self.training + 1}t" if unseen else str(index + 1)],
            "seed": [str(test.seed)],
            "instance": self.instance_words(test.instance, index),
            "bound": [numerals.plain(self.bound)] if self.bound else [],
            "targetRunnerArgs": words.switched(test.params, self.labels),
            "targetRunner": [self.runner],
        }
        return [*self.arguments, *words.fill(self.cmdline, values)]

    def fixed_arguments(self) -> list[str]:
        return list(dict.fromkeys([*self.arguments, self.runner])) + words.split(self.cmdline)

    def instance_words(self, instance: Any, index: int) -> list[str]:
        line = words.split("" if instance is None else instance)
        if folder := self.folders[index >= self.training]:
            line[:1] = [f"{folder}/{''.join(line[:1])}"]
        return line

    def judge(self, stdout: Capture, stderr: Capture, seconds: float) -> Outcome:
        # irace merges the streams. Kept apart, a warning does no harm, and a cost on either is still found.
        answer = (stdout.last_lines() or stderr.last_lines()).strip()
        numbers = [as_number(word) for word in answer.split()]
        if len(numbers) not in (1, 2) or None in numbers:
            printed = brief(self.conceal(answer)) if answer else "nothing"
            return Outcome.failure(f"The runner printed {printed}, not just a cost, or a cost and a time.")
        if numbers[0] == math.inf:
            rejection = Outcome.failure("The runner printed Inf, which rejects the configuration.")
            return dataclasses.replace(rejection, rejects=True)
        return Outcome.of(numbers[0])

    def check(self, parameters: Collection[str] | None, instances: bool) -> None:
        super().check(None, False)  # `read_scenario` has checked the placeholders

    def identity(self) -> dict[str, Any]:
        """Paths within the scenario's folder are relative, so that it can be moved with its study."""

        def portable(path: Any, start: Any = self.cwd) -> str:
            inside = self.home and Path(path).is_relative_to(self.home)
            return os.path.join(".", os.path.relpath(path, start)) if inside else str(path)  # noqa: PTH118

        return {
            "protocol": "irace",
            "program": portable(self.arguments[0]),
            "targetRunner": portable(self.runner),
            "targetCmdline": self.cmdline,
            "switches": dict(self.labels),
            "execDir": portable(self.cwd, self.home).removeprefix("./"),
            "trainInstancesDir": portable(self.folders[0]),
            "testInstancesDir": portable(self.folders[1]),
            "training": self.training,
            "boundMax": self.bound,
        }

    @classmethod
    def restore(cls, identity: Mapping[str, Any]) -> Self:
        """A runner that writes the same command lines, for use in the scenario's folder."""
        return cls(
            [identity["program"]],
            cwd=None if identity["execDir"] == "." else identity["execDir"],
            runner=identity["targetRunner"],
            cmdline=identity["targetCmdline"],
            labels=identity["switches"],
            training=identity["training"],
            folders=(identity["trainInstancesDir"], identity["testInstancesDir"]),
            bound=identity["boundMax"],
        )
