"""A wrapper for SMAC, ParamILS or AClib as a target. It is called in one of two forms:

ALGO INSTANCE SPECIFICS CUTOFF_TIME CUTOFF_LENGTH SEED -name value ...
ALGO --instance INSTANCE --cutoff CUTOFF_TIME --seed SEED --config -name value ...
"""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from tuning._base.records import Outcome, Params, Test
from tuning.execution.resources import ResourceError
from tuning.programs import Command, result_line
from tuning.programs.command import Run, backstop
from tuning.programs.output import Capture
from tuning.programs.template import Limit
from tuning.smac import answers
from tuning.smac.instances import name_of
from tuning.smac.limits import UNLIMITED

_NOTHING = "0"  # in place of an instance, its specifics, or a deterministic wrapper's seed
_STORED = ("aclib", "timed", "cutoff_time", "cutoff_length", "deterministic", "specifics")


class Aborted(ResourceError):
    """The wrapper says that no run can succeed, as when a licence has expired."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Wrapper(Command):
    """`arguments` holds the words of `algo`."""

    aclib: bool  # whether it takes AClib2's call
    timed: bool  # whether its runtime is tuned, and not its quality
    cutoff_time: float | None
    cutoff_length: int
    deterministic: bool
    specifics: Mapping[str, str] = field(default_factory=dict)  # by the instance's name
    home: str = ""  # the folder from which the scenario's paths start
    exit_codes: Collection[int] = range(256)  # As in SMAC, the result line alone counts.

    def line(self, test: Test) -> list[str]:
        name = _NOTHING if test.instance is None else name_of(test.instance)
        cutoff, seed = str(Limit(self._limit(test))), self._seed(test)
        if self.aclib:
            call = ["--instance", name, "--cutoff", cutoff, "--seed", seed, "--config"]
        else:
            call = [name, self.specifics.get(name, _NOTHING), cutoff, str(self.cutoff_length), seed]
        return [*self.arguments, *call, *self.options(test.params)]

    @staticmethod
    def options(params: Params) -> list[str]:
        return [word for name, value in params.items() for word in (f"-{name}", str(value))]

    def instance_words(self, instance: Any, index: int) -> list[str]:
        name = name_of(instance)
        return [name, self.specifics[name]] if name in self.specifics else [name]

    def cutoff(self, test: Test, timeout: float) -> float:
        """The wrapper keeps its limit by itself, in CPU time. It is killed only if it hangs."""
        if not self.timed and test.limit is not None and test.limit < (self.cutoff_time or math.inf):
            return test.limit  # The study's time is running out.
        return backstop(self._limit(test)) if self.cutoff_time else math.inf

    def judge(self, stdout: Capture, stderr: Capture, seconds: float) -> Outcome:
        # AClib's generic wrapper follows its JSON with a classic line, which says no more.
        readings = stdout.readings()
        if reading := readings.get(result_line.ACLIB) or readings.get(result_line.CLASSIC):
            return answers.outcome_of(reading.line, self.timed, seconds)
        other = "" if self.aclib else " If it takes AClib2's call (--instance ...), add --aclib."
        return Outcome.failure(
            "The wrapper printed no line such as 'Result of this algorithm run: SAT, 1.5, 0, 0, 42' on "
            f"standard output.{other}"
        )

    def run(self, test: Test, timeout: float = math.inf, *, guarded: bool = True) -> Run:
        run = super().run(test, math.inf, guarded=guarded)
        outcome, limit = run.outcome, self._limit(test)
        if (outcome.error or "").startswith(answers.ABORTED):
            raise Aborted(
                f"{answers.ABORTED} Mend the cause and run it again: this test will not count.\n"
                f"{run.transcript}"
            )
        time = outcome.metrics.get("time", outcome.seconds)
        if self.timed and outcome.value is not None and time >= limit:
            cause = f"The run took {time:g} s, with a limit of {limit:g} s.\n{run.transcript}"
            outcome = replace(outcome, value=None, status="timeout", error=Outcome.failure(cause).error)
        elif self.timed and outcome.status == "timeout" and not (outcome.is_reported and time):
            time = limit
        # A study takes a time above its timeout for a run that did not finish.
        metrics = outcome.metrics | {"time": min(time, self.cutoff_time or math.inf)}
        return Run(replace(outcome, metrics=metrics), run.transcript)

    def run_test(self, test: Test, timeout: float) -> Outcome:
        """Only a crash is tried again."""
        for _ in range(1 + self.retries):
            if (outcome := self.run(test, timeout, guarded=False).outcome).status != "failed":
                break
        return outcome

    def check(self, parameters: Collection[str] | None, instances: bool) -> None:
        super().check(None, False)  # The call has no placeholders.

    def identity(self) -> dict[str, Any]:
        """`execdir` is relative if it can be, so that the scenario can be moved with its study."""
        folder = Path(self.cwd or ".")
        return {
            "protocol": "smac",
            "algo": list(self.arguments),
            "execdir": (
                folder.relative_to(self.home) if folder.is_relative_to(self.home) else folder
            ).as_posix(),
            "switch": "-{name} {value}",  # for pages that write a vector as options
            **{name: getattr(self, name) for name in _STORED},
        }

    @classmethod
    def restore(cls, identity: Mapping[str, Any]) -> Self:
        """A wrapper that writes the same command lines, for use where the scenario's paths start."""
        folder = None if identity["execdir"] == os.curdir else identity["execdir"]
        return cls(identity["algo"], cwd=folder, **{name: identity[name] for name in _STORED})

    def _limit(self, test: Test) -> float:
        """The seconds that the wrapper is told. For quality it is always the whole cutoff."""
        cutoff = self.cutoff_time or UNLIMITED
        return min(test.limit or cutoff, cutoff) if self.timed else cutoff

    def _seed(self, test: Test) -> str:
        if isinstance(test.instance, tuple):
            return str(test.instance[1])
        return _NOTHING if self.deterministic else str(test.seed)

    def _capture(self) -> Capture:
        return Capture(result_line.ACLIB, result_line.CLASSIC)
