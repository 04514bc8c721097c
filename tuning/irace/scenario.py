"""A whole irace scenario, as the arguments of `tune`."""

import os
import re
import shlex
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError, at
from tuning._base.records import Params
from tuning._base.text import brief
from tuning.api.estimating import estimate
from tuning.execution.slurm.queue import check_installed
from tuning.execution.system import commands
from tuning.irace import budgets, keys, words
from tuning.irace.configurations import read_configurations
from tuning.irace.evaluator import CostCheck
from tuning.irace.keys import read_assignments
from tuning.irace.parameters import ParameterFile, read_parameter_file
from tuning.irace.runner import Runner
from tuning.models.estimate import Estimate
from tuning.scenarios import instances
from tuning.scenarios.assignments import Assignment, Given
from tuning.scenarios.scenario import BaseScenario
from tuning.space import Choice

_DEFAULTS = {"parameterFile": "./parameters.txt", "targetRunner": "./target-runner", "execDir": "./"}
_OF_ESTIMATE = ("objective", "workers", "timeout", "penalty", "progress")  # settings that `estimate` takes


@dataclass(frozen=True)
class Scenario(BaseScenario[Runner]):
    def runner_for_tests(self) -> Runner:
        """For a call that is given only the test instances or, if there are none, the training ones."""
        return replace(self.target, training=0) if self.settings["test_instances"] else self.target

    def estimate(self, params: Params, tests: int, seed: int, configuration_id: int = 1) -> Estimate:
        """Measure one configuration on the test instances or, if there are none, on the training ones."""
        unseen, settings = self.settings["test_instances"], self.settings
        runner = replace(self.runner_for_tests(), first_id=configuration_id)
        keywords = {key: settings[key] for key in _OF_ESTIMATE if key in settings}
        return estimate(
            runner, params, instances=unseen or settings["instances"], tests=tests, seed=seed, **keywords
        )


def read_scenario(path: str | PathLike[str] | None = "scenario.txt", **overrides: Any) -> Scenario:
    """Read and check a scenario and the files that it names.

    The overrides that are not None replace its keys, and their paths start from the current folder. With
    `path=None` they are the whole scenario.
    """
    file = None if path is None else Path(path).expanduser()
    given = _given(file, overrides)
    notes = []
    if idle := [key for key, value in given.items() if key in keys.NOT_USED and value]:
        notes.append(f"Not used, since they steer only irace's own search and records: {', '.join(idle)}.")
    limits = budgets.read_limits(given, notes)
    parameters = _parameters(given)
    space = parameters.space
    train_folder, training = _instances(given, "train", "instances", notes)
    test_folder, unseen = _instances(given, "test", "testInstances", notes)
    if not training:
        raise TuningError(f"{given['instances'].place}: set trainInstancesDir, trainInstancesFile or both.")
    settings: dict[str, Any] = {
        **limits.settings,
        "seed": given["seed"].whole() if given["seed"] else None,
        "instances": training,
        "test_instances": unseen or None,
        "deterministic": given["deterministic"].flag(),
        "workers": given["parallel"].whole() or 1,
    }
    if given["quiet"].number():
        settings["progress"] = False
    notes += parameters.notes
    if given["configurationsFile"]:
        starts, remarks = read_configurations(given["configurationsFile"].existing_file(), space)
        notes += remarks
        if starts:
            settings |= {"defaults": starts[0], "start": starts}
    if least := given["minExperiments"].whole():
        settings["budget"] = budgets.raised(max(least, settings["budget"] or 0), space, settings)
    runner = _runner(given, parameters, len(training), (train_folder, test_folder), file, limits)
    if runner.submits and not given["parallel"].whole():
        notes.append("With batchmode, one job is in the queue at a time. For more, set --parallel.")
    if runner.evaluator:
        settings["callback"] = CostCheck(runner)
    return Scenario(runner, space, settings, notes + _unexpanded([*training, *unseen], parameters))


def _given(file: Path | None, overrides: dict[str, Any]) -> Given:
    """Every key's value. All keys that cannot be honoured are refused at once, before any file is opened."""
    folder, origin = (Path.cwd(), "The scenario") if file is None else (file.absolute().parent, str(file))
    replaced = [key for key, value in overrides.items() if value is not None]
    assignments, problems = ({}, []) if file is None else read_assignments(file, replaced)
    for key, value in overrides.items():
        if key not in keys.KNOWN:
            raise TuningError(f"irace has no key {key!r}. {checks.suggestion(key, keys.KNOWN)}")
        if value is not None:
            assignments[key] = Assignment.of_option(key, value)
    for key, assignment in assignments.items():
        if key in keys.REFUSED and assignment and not _is_supported(key, assignment, file):
            problems.append(f"{assignment.place}: it is not supported. {keys.REFUSED[key]}")
    if problems:
        raise TuningError("\n".join(problems))
    given = defaultdict(lambda: Assignment([], origin, folder), assignments)
    defaults = dict(_DEFAULTS)
    # irace 3 looked in ./Instances, and put it before the lines of an instance file too.
    wanted = not given["trainInstancesFile"] or any(key in assignments for key in keys.OLD)
    if wanted and "trainInstancesDir" not in assignments and (folder / "Instances").is_dir():
        defaults["trainInstancesDir"] = "" if given["instances"] else "./Instances"
    for key, value in defaults.items():
        given[key] = given[key] or Assignment([value], f"{origin}, {key} (by default)", folder)
    return given


def _is_supported(key: str, assignment: Assignment, file: Path | None) -> bool:
    if key == "scenarioFile":
        return file is not None and assignment.path() == Path(os.path.abspath(file))  # noqa: PTH100
    return assignment.values in ([0], ["0"], ["FALSE"]) or (key == "batchmode" and _is_slurm(assignment))


def _is_slurm(batchmode: Assignment) -> bool:
    return [str(value).lower() for value in batchmode.values] == ["slurm"]


def _program(assignment: Assignment) -> str:
    """A file or, as in irace, a bare name on the PATH. On Windows, a suffix such as .bat may be left out."""
    name, path = assignment.text(), assignment.path()
    if found := commands.find_program(str(path), path.parent):
        return str(found)
    if Path(name).name == name and not os.path.isfile(path) and shutil.which(name):  # noqa: PTH113
        return name
    return str(assignment.existing_file())


def _parameters(given: Given) -> ParameterFile:
    digits = given["digits"].whole() if given["digits"] else None
    if digits is not None and not 1 <= digits <= 15:
        raise TuningError(f"{given['digits'].place}: it must be from 1 to 15, not {digits}.")
    forbidden = given["forbiddenFile"].existing_file() if given["forbiddenFile"] else None
    parameters = read_parameter_file(file := given["parameterFile"].existing_file(), digits, forbidden)
    if all(isinstance(one, Choice) and len(one.values) == 1 for one in parameters.space.values()):
        raise TuningError(f"{file}: every parameter is fixed, so there is nothing to tune.")
    return parameters


def _instances(given: Given, stage: str, literal: str, notes: list[str]) -> tuple[str, list[str]]:
    """The folder to put before each instance, or "", and the instances."""
    folder, listing = given[f"{stage}InstancesDir"], given[f"{stage}InstancesFile"]
    if given[literal]:
        if folder or listing:
            notes.append(f"{(listing or folder).place}: not used, since {literal} is set. So it is in irace.")
        return "", given[literal].texts()
    if listing:  # A line need not name a file, so the folder need not exist.
        lines = instances.listed_in(listing.existing_file())
        return str(folder.path()) if folder else "", [line.text for line in lines]
    if not folder:
        return "", []
    path = folder.existing_folder()
    with at(folder.place):  # Quotes keep a name with blanks in one argument.
        return str(path), [shlex.quote(name) for name in instances.found_under(path)]


def _runner(
    given: Given,
    parameters: ParameterFile,
    training: int,
    folders: tuple[str, str],
    file: Path | None,
    limits: budgets.Limits,
) -> Runner:
    for name, switch in parameters.switches.items():
        if switch.count("'") % 2:
            raise TuningError(
                f"{given['parameterFile'].path()}: the switch of {name} leaves a quote open. "
                "To pass all parameters as one argument, put quotes around them in targetCmdline."
            )
    launcher, old = given["targetRunnerLauncher"], given["targetRunnerLauncherArgs"]
    cmdline = given["targetCmdline"].text() if given["targetCmdline"] else words.DEFAULT_CMDLINE
    if launcher and old:  # There, {targetRunnerArgs} stood for all of the runner's arguments.
        cmdline = old.text().replace("{targetRunnerArgs}", cmdline)
    if launcher and "{targetRunner}" not in cmdline:
        cmdline = f"{{targetRunner}} {cmdline}"
    with at((given["targetCmdline"] or old).place):
        words.check_cmdline(cmdline)
    if limits.timing and limits.timing.capping and "{bound}" not in cmdline:
        raise TuningError(
            f"{given['targetCmdline'].place}: capping needs {{bound}} in it. Add that, or set capping = 0."
        )
    runner = _program(given["targetRunner"])
    target = Runner(
        [_program(launcher) if launcher else runner],
        cwd=given["execDir"].existing_folder(),
        retries=given["targetRunnerRetries"].whole(),
        runner=(shutil.which(runner) or runner) if launcher else runner,
        cmdline=cmdline,
        labels=parameters.switches,
        training=training,
        folders=folders,
        bound=limits.bound,
        timing=limits.timing,
        evaluator=_program(given["targetEvaluator"]) if given["targetEvaluator"] else "",
        submits=_is_slurm(given["batchmode"]),
        home=os.path.abspath(file.parent if file else "."),  # noqa: PTH100
    )
    with at((launcher or given["targetRunner"]).place):
        target.check(None, True)
    if target.submits:
        with at(given["batchmode"].place):
            check_installed("Or remove batchmode, and have the runner run the program itself.")
            if not target.evaluator:
                raise TuningError(
                    "the runner prints a job's ID, so targetEvaluator must give the cost. If the runner "
                    "prints the cost, remove batchmode and use --slurm."
                )
    if target.evaluator:
        with at(given["targetEvaluator"].place):
            target.evaluating([]).check(None, True)
    return target


def _unexpanded(lines: list[str], parameters: ParameterFile) -> list[str]:
    """A note if irace's shell would have acted on an instance, a switch or a value."""
    choices = [one.values for one in parameters.space.values() if isinstance(one, Choice)]
    texts = [*lines, *parameters.switches.values(), *(value for values in choices for value in values)]
    for text in texts:
        if re.search(r"[$`;|&<>*]|(?<!\S)~", re.sub(r"'[^']*'", "", text)):
            return [f"No shell reads {brief(text)} or its like: the runner gets the characters as they are."]
    return []
