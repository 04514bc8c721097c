"""irace's target runner as a target: what it and the evaluator are given, and how they are run."""

import hashlib
import math
import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from tuning._base.records import Outcome, Test
from tuning._base.text import brief
from tuning.execution.resources import own_work
from tuning.execution.slurm import queue
from tuning.execution.system import commands
from tuning.irace import answers, words
from tuning.irace.answers import Timing
from tuning.programs import Command
from tuning.programs.command import Run
from tuning.programs.output import Capture
from tuning.scenarios import quoting
from tuning.space import numerals
from tuning.space.rules import OPERATORS


@dataclass(frozen=True, eq=False, kw_only=True)
class Runner(Command):
    """`arguments` holds only the program: the launcher if there is one, else the runner."""

    runner: str
    cmdline: str
    labels: Mapping[str, str]  # irace's switches, in the parameter file's order
    training: int  # the number of training instances; the test instances follow them
    folders: tuple[str, str]  # put before the training and the test instances, unless empty
    bound: float = 0  # boundMax
    timing: Timing | None = None  # None if the times that the runner prints are ignored
    evaluator: str = ""  # targetEvaluator
    submits: bool = False  # batchmode = slurm: the runner submits a job, and prints its ID
    first_id: int = 1  # of the study's first candidate
    role: str = "runner"  # what messages call the program
    home: str = ""  # the scenario's folder

    def line(self, test: Test) -> list[str]:
        index = test.instance_index or 0
        unseen = index >= self.training
        values = {
            "configurationID": [str(test.candidate + self.first_id)],
            "instanceID": [f"{index - self.training + 1}t" if unseen else str(index + 1)],
            "seed": [str(test.seed)],
            "instance": self.instance_words(test.instance, index),
            "bound": [numerals.plain(self.bound_of(test))] if self.bound else [],
            "targetRunnerArgs": words.switched(test.params, self.labels),
            "targetRunner": [self.runner],
        }
        return [*self.arguments, *words.fill(self.cmdline, values)]

    def bound_of(self, test: Test) -> float:
        """With capping, the test's limit rounded up to `boundDigits` places."""
        if not (self.timing and self.timing.capping) or test.limit is None:
            return self.bound
        rounded = OPERATORS["ceiling"](max(test.limit, self.timing.least), self.timing.digits)
        return min(float(rounded), self.bound)

    def cutoff(self, test: Test, timeout: float) -> float:
        """The runner keeps to its bound by itself."""
        return self.timing.seconds if self.timing else super().cutoff(test, timeout)

    def fixed_arguments(self) -> list[str]:
        programs = filter(None, dict.fromkeys([*self.arguments, self.runner, self.evaluator]))
        return [*programs, *quoting.split(self.cmdline)]

    def for_shell(self, test: Test) -> str:
        if not self.evaluator:
            return super().for_shell(test)
        evaluation = commands.for_shell(self.evaluating([test.candidate]).line(test), None, ())
        return f"{super().for_shell(test)} && {evaluation}"

    def instance_words(self, instance: Any, index: int) -> list[str]:
        line = quoting.split("" if instance is None else instance)
        if folder := self.folders[index >= self.training]:
            line[:1] = [f"{folder}/{''.join(line[:1])}".replace("/", os.sep)]
        return line

    def judge(self, stdout: Capture, stderr: Capture, seconds: float) -> Outcome:
        # irace merges the streams. Kept apart, a warning does no harm, and a cost on either is still found.
        answer = (stdout.last_lines() or stderr.last_lines()).strip()
        printed = f"The {self.role} printed {brief(self.conceal(answer)) if answer else 'nothing'}"
        if self.submits and self.evaluator:
            return answers.job_id(answer, printed)
        return (answers.time_alone if self.evaluator else answers.cost_and_time)(answer, printed, self.timing)

    def run_test(self, test: Test, timeout: float) -> Outcome:
        """A run that has reached its bound has answered, so it is not tried again."""
        for _ in range(1 + self.retries):
            outcome = self.run(test, timeout, guarded=False).outcome
            if outcome.status == "ok" or outcome.rejects or "cost" in outcome.metrics:
                break
        return outcome

    def run(self, test: Test, timeout: float = math.inf, *, guarded: bool = True) -> Run:
        """Run the runner, then the evaluator if there is one."""
        run = super().run(test, timeout, guarded=guarded)
        if self.evaluator and run.outcome.status == "ok":
            waited = queue.wait_for(int(run.outcome.value or 0)) if self.submits else 0
            first, second = run, self.evaluate(test, [test.candidate], timeout, guarded=guarded)
            seconds = first.outcome.seconds + waited + second.outcome.seconds
            metrics = second.outcome.metrics | first.outcome.metrics
            outcome = replace(second.outcome, seconds=seconds, metrics=metrics)
            run = Run(outcome, f"{first.transcript}\n{second.transcript}")
        if not self.timing:
            return run
        if run.outcome.status == "timeout":  # Killed at targetRunnerTimeout, so it printed no time.
            metrics = {"time": test.limit or self.timing.seconds} | run.outcome.metrics
            return Run(replace(run.outcome, status="failed", metrics=metrics), run.transcript)
        if run.outcome.value is None:
            return run
        # The bound is rounded up, but a study must find that its tests keep to their limits.
        outcome = answers.under(self.timing, test.limit or self.bound, run.outcome)
        if outcome.error:
            outcome = replace(outcome, error=Outcome.failure(f"{outcome.error}\n{run.transcript}").error)
        return Run(outcome, run.transcript)

    def evaluating(self, candidates: Sequence[int]) -> Self:
        """The evaluator as a command, which is told that `candidates` have run on the test's instance."""
        numbers = " ".join(map(str, [len(candidates), *(number + self.first_id for number in candidates)]))
        cmdline = f"{{configurationID}} {{instanceID}} {{seed}} {{instance}} {numbers}"
        return replace(self, arguments=[self.evaluator], cmdline=cmdline, evaluator="", role="evaluator")

    def evaluate(self, test: Test, candidates: Sequence[int], timeout: float, *, guarded: bool = True) -> Run:
        """Run the evaluator. As in irace only one runs at a time, since they may share files."""
        with ExitStack() as stack:
            with own_work("lock execDir for the evaluator"):
                stack.enter_context(_lock_for(Path(self.cwd or ".")).acquire(poll_interval=0.005))
            return Command.run(self.evaluating(candidates), test, timeout, guarded=guarded)

    def check(self, parameters: Collection[str] | None, instances: bool) -> None:
        super().check(None, False)  # `read_scenario` has checked the placeholders

    def identity(self) -> dict[str, Any]:
        """Paths within the scenario's folder are relative, so that it can be moved with its study."""

        def portable(path: Any, start: Any = self.cwd or ".") -> str:
            inside = (
                self.home and Path(path).is_relative_to(self.home) and Path(path).drive == Path(start).drive
            )
            return f"./{os.path.relpath(path, start).replace(os.sep, '/')}" if inside else str(path)

        # Without these features the keys are left out, as in studies that were stored before them.
        features: dict[str, Any] = {"targetEvaluator": portable(self.evaluator)} if self.evaluator else {}
        if self.timing:
            features["minMeasurableTime"] = self.timing.least
        if self.timing and self.timing.capping:
            features |= {"capping": True, "boundDigits": self.timing.digits}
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
            **features,
        }

    @classmethod
    def restore(cls, identity: Mapping[str, Any]) -> Self:
        """A runner that writes the same command lines, for use in the scenario's folder."""
        capping = identity.get("capping")
        return cls(
            [identity["program"]],
            cwd=None if identity["execDir"] == "." else identity["execDir"],
            runner=identity["targetRunner"],
            cmdline=identity["targetCmdline"],
            labels=identity["switches"],
            training=identity["training"],
            folders=(identity["trainInstancesDir"], identity["testInstancesDir"]),
            bound=identity["boundMax"],
            timing=Timing(identity["minMeasurableTime"], True, identity["boundDigits"]) if capping else None,
            evaluator=identity.get("targetEvaluator", ""),
        )


def _lock_for(folder: Path) -> FileLock:
    """This user's lock for a folder on this machine. A cluster's shared folders may not support locks."""
    key = os.path.expanduser("~") + os.path.normcase(folder.resolve())  # noqa: PTH111 (Path.home can raise)
    digest = hashlib.sha256(os.fsencode(key)).hexdigest()
    return FileLock(Path(tempfile.gettempdir(), f"evotune-{digest}.lock"))
