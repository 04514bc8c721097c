"""`Command`: a program as a target."""

import errno
import math
import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.records import Outcome, Params, Test
from tuning.execution.resources import ResourceError
from tuning.execution.system import commands, trees
from tuning.programs import answers
from tuning.programs.environment import Variables, conceal, placeholders
from tuning.programs.launch import Ending, launch
from tuning.programs.output import LAST_NUMBER, Capture
from tuning.programs.template import Template, as_arguments, text

Pattern = str | re.Pattern[str]

_SHOWN = 2_000  # characters of each stream in a transcript
_MEASURES = ("output", "time", "cpu")
_NEARLY = 0.98  # A program's own clock may reach its limit when ours shows only this share of it.
_TIME_TO_STOP = 0.5  # seconds that a program may need to start its own clock, and to exit at its limit


@dataclass(frozen=True)
class Run:
    """One run of a program. `transcript` gives its command, folder, status and last lines."""

    outcome: Outcome
    transcript: str


@checks.spellchecked
@dataclass(frozen=True, eq=False)
class Command:
    """A program to tune, as a list of arguments that no shell reads.

    Arguments may hold `{seed}`, `{instance}`, `{limit}` for the seconds that the run may take, `{NAME}` for
    one parameter and `{params}` for all active ones.

    output: a regular expression. Its last match on standard output (its first group, if it has one) is the
        value. A dict of them gives named metrics. By default, the last line of JSON gives named metrics,
        and otherwise the last number is the value.
    measure: "time" makes the run's wall-clock seconds the value, and "cpu" the CPU seconds of all its
        processes.
    switch: how `{params}` writes a parameter. Blanks separate arguments.
    switches: the same for single parameters, by name.
    cwd: the program's working folder, by default the study's.
    env: variables to add to its environment. Their values are never stored or shown.
    exit_codes: the statuses that mean success.
    retries: how many more times a test is tried before it counts as failed.
    """

    arguments: Sequence[Any]
    output: Pattern | Mapping[str, Pattern] | None = None
    _: KW_ONLY
    measure: Literal["output", "time", "cpu"] = "output"
    switch: str = "--{name} {value}"
    switches: Mapping[str, str] = field(default_factory=dict)
    cwd: str | os.PathLike[str] | None = None
    env: Mapping[str, Any] = field(default_factory=dict)
    exit_codes: Collection[int] = (0,)
    retries: int = 0

    _limit_is_parameter = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "arguments", as_arguments(self.arguments))
        checks.counts(self, retries=0)
        if self.measure not in _MEASURES:
            raise TuningError(f"measure must be 'output', 'time' or 'cpu', not {self.measure!r}.")
        for name, table in (("switches", self.switches), ("env", self.env)):
            if not isinstance(table, Mapping):
                raise TuningError(f"{name} must be a dict, not a {type(table).__name__}.")
        object.__setattr__(self, "env", Variables(self.env))
        if not isinstance(self.cwd, str | os.PathLike | None):
            raise TuningError(f"cwd must be a path, not {self.cwd!r}.")
        if not isinstance(self.exit_codes, Collection) or not self.exit_codes:
            raise TuningError(f"exit_codes must be a list such as [0, 10, 20], not {self.exit_codes!r}.")
        codes = sorted(checks.whole("An exit code", code, 0) for code in self.exit_codes)
        object.__setattr__(self, "exit_codes", tuple(codes))
        self.template()
        if isinstance(self.output, Mapping):
            object.__setattr__(self, "output", dict(self.output))
        if "time" in self._patterns() and self.measure == "cpu":
            raise TuningError(
                "With measure='cpu' the time is the CPU time. Give output's 'time' another name."
            )

    def __call__(self, params: Params, seed: int, instance: Any = None) -> Any:
        """Run the program once, and give its value, or a dict if its metrics are named. A failure raises."""
        self.check(None, instance is not None)
        outcome = self.run(Test(0, 0, params, seed, instance, None if instance is None else 0)).outcome
        if outcome.status != "ok":
            raise TuningError(outcome.error)
        if outcome.value is None or (isinstance(self.output, Mapping) and self.measure == "output"):
            return outcome.metrics
        return outcome.value

    def template(self) -> Template:
        return Template(tuple(self.arguments), self.switch, self.switches, self._limit_is_parameter)

    def line(self, test: Test) -> list[str]:
        """A test's arguments. A subclass with another protocol replaces this and `judge`."""
        return self.template().fill(test)

    def cutoff(self, test: Test, timeout: float) -> float:
        """The seconds after which a run is stopped: CPU seconds if those are measured."""
        return timeout if test.limit is None else min(test.limit, timeout)

    def judge(self, stdout: Capture, stderr: Capture, seconds: float) -> Outcome:
        """What a run that ended well has given. It took `seconds`, as CPU time if that is measured."""
        timed = self.measure != "output"
        if isinstance(self.output, Mapping):
            outcome = answers.named(stdout, self._patterns(), seconds, timed)
        else:
            outcome = answers.plain(stdout, seconds, timed)
        return outcome.with_status(stdout.status_line(), self.conceal)

    def identity(self) -> dict[str, Any]:
        """What decides the values, as JSON. `Command(**identity)` writes the same command lines."""
        return {
            "arguments": list(self.arguments),
            "output": _as_text(self.output),
            "measure": self.measure,
            "switch": self.switch,
            "switches": dict(self.switches),
            # An absolute folder is left out, so that a study can be moved.
            "cwd": None if self.cwd is None or Path(self.cwd).is_absolute() else os.fspath(self.cwd),
            "env": placeholders(self.env),
            "exit_codes": list(self.exit_codes),
        }

    def fixed_arguments(self) -> list[str]:
        """The words of every command line, with their placeholders. They may name files."""
        return list(self.arguments)

    def instance_words(self, instance: Any, index: int) -> list[str]:
        """An instance as the program receives it."""
        return [text(word) for word in (instance if isinstance(instance, list | tuple) else [instance])]

    def environment(self) -> dict[str, str]:
        return {name: text(value) for name, value in self.env.items()}

    def conceal(self, printed: str) -> str:
        """What the program printed, without the values of `env`. Call it before shortening the text."""
        return conceal(printed, self.environment().items())

    def for_shell(self, test: Test) -> str:
        """A test's command, quoted to be pasted into a shell in which the `env` variables are set."""
        return commands.for_shell(self.line(test), os.fspath(self.cwd) if self.cwd else None, self.env)

    def note_parameters(self, parameters: Collection[str]) -> None:
        """Learn whether `{limit}` names a parameter. A test cannot tell, since that one may be inactive."""
        object.__setattr__(self, "_limit_is_parameter", "limit" in parameters)

    def check(self, parameters: Collection[str] | None, instances: bool) -> None:
        """Refuse placeholders that a study cannot fill in, and a program that is not there."""
        self.template().check(parameters, instances)
        if parameters is not None:
            self.note_parameters(parameters)
        folder, program = self._folder(), self.arguments[0]
        where = f"\nCommand: {commands.join(self.arguments)}\nFolder: {folder}"
        if not folder.is_dir():
            raise TuningError(f"The command's folder does not exist.{where}")
        if "{" in program:
            return
        if found := commands.find_program(program, folder, self.environment().get("PATH")):
            commands.check_arguments(found, self.template().constants())
        elif os.path.isfile(folder / program):  # noqa: PTH113 (Path.is_file raises on a long name)
            raise TuningError(f"The program {program!r} {commands.why_not_runnable(program)}{where}")
        else:
            hint = " Give each argument as an item of its own." if " " in program else ""
            raise TuningError(f"The program {program!r} was not found.{hint}{where}")

    def run_test(self, test: Test, timeout: float) -> Outcome:
        """Run a test in a worker process, which has a guardian already."""
        for _ in range(1 + self.retries):
            outcome = self.run(test, timeout, guarded=False).outcome
            too_slow = outcome.status == "timeout" and self.measure != "output"
            if outcome.status == "ok" or outcome.rejects or too_slow:
                break
        return outcome

    def run(self, test: Test, timeout: float = math.inf, *, guarded: bool = True) -> Run:
        """Run the program once. If `guarded`, it does not outlive this process."""
        try:
            line = self._line(test, timeout)
        except ResourceError:
            raise
        except TuningError as error:
            return Run(Outcome.failure(str(error)), "")
        transcript = f"Command: {commands.join(line)}\nFolder: {self._folder()}"
        cutoff, by_cpu = self.cutoff(test, timeout), self.measure == "cpu"
        wall_limit = backstop(cutoff) if by_cpu else cutoff
        if self._reports_time():  # Its limit need not be in seconds.
            wall_limit = timeout
        with (
            closing(self._capture()) as stdout,
            closing(Capture()) as stderr,
        ):
            try:
                ended = launch(
                    line,
                    folder=self._folder(),
                    environment=self.environment(),
                    wall_limit=wall_limit,
                    cpu_limit=cutoff if by_cpu else None,
                    stdout=stdout,
                    stderr=stderr,
                    guarded=guarded,
                )
            except (OSError, ValueError) as error:
                return Run(Outcome.failure(f"{_not_started(error)}\n{transcript}"), transcript)
            unit = "s of CPU time" if by_cpu else "s"
            limit = f"its {'limit' if cutoff < timeout else 'timeout'} of {cutoff:g} {unit}"
            if ended.status is not None:
                end = trees.ending(ended.status)
            elif by_cpu and ended.cpu < cutoff:
                end = f"hung or waited, and was killed after {ended.seconds:.0f} s without reaching {limit}"
            elif self._reports_time():
                end = f"was killed at its timeout of {timeout:g} s"
            else:
                end = f"was killed at {limit}"
            transcript += f"\nStatus: {end}"
            for name, capture in (("Standard output", stdout), ("Standard error", stderr)):
                lines = self.conceal(capture.last_lines(characters=sys.maxsize))[-_SHOWN:]
                transcript += f"\n{name} ends with:\n{lines}" if lines else f"\n{name} is empty."
            if ended.status in self.exit_codes:
                verdict = self.judge(stdout, stderr, ended.cpu if by_cpu else ended.seconds)
            else:
                verdict = Outcome.failure(f"The program {end}.")
        if ended.status is None:
            verdict = replace(verdict, status="timeout")
        elif self._reached_limit(test, cutoff, ended, verdict):
            cause = f"The program did not finish within {limit}."
            verdict = replace(verdict, value=None, status="timeout", error=cause, rejects=False)
        if verdict.status == "failed":
            trees.await_own_end(ended.status or 0)
        # Named metrics may lack the objective, which only the study knows. It then needs the transcript.
        if verdict.error is not None:
            verdict = replace(verdict, error=Outcome.failure(f"{verdict.error}\n{transcript}".strip()).error)
        unasked = ended.metrics() | ({"time": ended.cpu} if by_cpu else {})
        # Ours must not stand in for a metric of the program's that is missing: the unit may differ.
        metrics = {name: number for name, number in unasked.items() if name not in self._patterns()}
        return Run(replace(verdict, seconds=ended.seconds, metrics=metrics | verdict.metrics), transcript)

    def _line(self, test: Test, timeout: float) -> list[str]:
        told = self.template().takes_limit(test)
        # Told a deadline's shorter limit, a program that prints a value would give a worse one than it can.
        limit = timeout if self.measure == "output" and timeout < math.inf else self.cutoff(test, timeout)
        return self.line(replace(test, limit=limit) if told else test)

    def _reached_limit(self, test: Test, cutoff: float, ended: Ending, verdict: Outcome) -> bool:
        """Whether a program that ended by itself has run out of time, whatever it exited with or printed."""
        if self._reports_time():
            return verdict.metrics.get("time", 0) >= cutoff
        measured, other = (ended.cpu, ended.seconds) if self.measure == "cpu" else (ended.seconds, ended.cpu)
        timed, template = self.measure != "output", self.template()
        if not template.takes_limit(test):
            return timed and measured >= cutoff
        # It may keep its limit by the other clock: wall time where we measure CPU time, or the reverse.
        told = template.told(cutoff)
        if verdict.status != "ok":
            return measured >= _NEARLY * cutoff or other >= _NEARLY * told
        shows_success = self.output is not None or ended.status != 0
        stopped_by_other = not shows_success and _NEARLY * told <= other <= told / _NEARLY + _TIME_TO_STOP
        return timed and (measured >= _NEARLY * cutoff or stopped_by_other)

    def _reports_time(self) -> bool:
        """Whether the time that is tuned is one that the program prints."""
        return self.measure == "time" and "time" in self._patterns()

    def _capture(self) -> Capture:
        timed = self.measure != "output"
        patterns = list(self._patterns().values()) or ([] if timed else [LAST_NUMBER])
        return Capture(*patterns, timed=timed, conceal=self.conceal, json=self.output is None)

    def _patterns(self) -> dict[str, re.Pattern[str]]:
        if not isinstance(self.output, Mapping):
            return {} if self.output is None else {"value": _compiled("output", self.output)}
        if not self.output or not all(isinstance(name, str) and name for name in self.output):
            raise TuningError(
                f"output must give each metric a name and a pattern, as {{'cost': 'cost = (.+)'}} does, "
                f"not {self.output!r}."
            )
        return {name: _compiled(f"output[{name!r}]", pattern) for name, pattern in self.output.items()}

    def _folder(self) -> Path:
        return Path(self.cwd or ".").absolute()


def backstop(cpu_limit: float) -> float:
    """A program that hangs uses no CPU time, so it is stopped after these seconds on the wall clock."""
    return 10 * cpu_limit + 5


def _compiled(name: str, pattern: Any) -> re.Pattern[str]:
    if not pattern or not isinstance(getattr(pattern, "pattern", pattern), str):
        raise TuningError(f"{name} must be a regular expression, not {pattern!r}.")
    try:
        return re.compile(pattern, re.MULTILINE) if isinstance(pattern, str) else pattern
    except re.error as error:
        raise TuningError(f"{name} is not a valid regular expression: {error}.") from None


def _as_text(output: Any) -> Any:
    if isinstance(output, Mapping):
        return {name: _as_text(pattern) for name, pattern in output.items()}
    return getattr(output, "pattern", output)


def stored_command(identity: Mapping[str, Any], parameters: Collection[str]) -> Command | None:
    """The Command that has this `identity`, in a study with these parameters. None for any other target."""
    if "arguments" not in identity or not identity.keys() <= {field.name for field in fields(Command)}:
        return None
    command = Command(**identity)
    command.note_parameters(parameters)
    return command


def _not_started(error: Exception) -> str:
    cause = f"The program could not be run: {error}."
    if getattr(error, "errno", None) in (errno.ENOEXEC, errno.ENOENT) and os.name == "posix":
        return f"{cause} A script needs a #! line that names an installed interpreter, and Unix line ends."
    return cause
