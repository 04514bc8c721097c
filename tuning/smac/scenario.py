"""A whole scenario of SMAC, ParamILS or AClib, as the arguments of `tune`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from tuning import pcs
from tuning._base import checks
from tuning._base.errors import TuningError, at
from tuning._base.records import Params
from tuning._base.text import brief, listed
from tuning.api.lookup import Lookup
from tuning.pcs.builder import number
from tuning.scenarios import quoting
from tuning.scenarios.assignments import Assignment, Given
from tuning.scenarios.scenario import BaseScenario
from tuning.smac import instances, limits
from tuning.smac.instances import Entry, Instance, name_of
from tuning.smac.keys import read_keys
from tuning.smac.wrapper import Wrapper
from tuning.space import Choice
from tuning.specialising.features import Matrix, features_of

_PATHS = ("paramfile", "execdir", "instance_file", "test_instance_file", "feature_file")
_DESIGNS = ("random", "lhd", "sobol", "factorial")  # by which SMAC can pick its first configurations


@dataclass(frozen=True)
class Scenario(BaseScenario[Wrapper]):
    feature_file: Path | None

    def features(self, instance: Instance) -> Mapping[str, Any]:
        """An instance's row of the feature file. Pass this method to `specialise` as `features`."""
        return self._rows([name_of(instance)])[0]

    def check_features(self) -> None:
        """Refuse a feature file that `specialise` would refuse."""
        names = list(
            map(name_of, [*(self.settings["instances"] or ()), *(self.settings["test_instances"] or ())])
        )
        Matrix.of(names, self._rows(names))

    @cached_property
    def _rows(self) -> Lookup:
        if self.feature_file is None:
            raise TuningError("The scenario has no feature_file, so there is nothing to specialise by.")
        return features_of(self.feature_file)


def read_scenario(path: str | PathLike[str] = "scenario.txt", **overrides: Any) -> Scenario:
    """Read and check a scenario and the files that it names.

    The overrides that are not None replace its keys, and their paths start from the current folder.
    """
    file = Path(path).expanduser()
    given, idle = read_keys(file, overrides)
    notes = []
    if idle:
        notes.append(
            f"Not used, since they steer only another tuner's search and records: {', '.join(idle)}."
        )
    for key, what in (("algo", "the wrapper"), ("paramfile", "the file of the parameters")):
        if not given[key]:
            raise TuningError(f"{given[key].place}: set {key} to {what}.")
    settings = limits.read_limits(given, notes)
    home = _locate(given, file, notes)
    execdir = given["execdir"].existing_folder() if given["execdir"] else home
    parameters = pcs.read(given["paramfile"].existing_file())
    training, unseen = _entries(given, execdir)
    has_seeds = bool(training) and training[0].seed is not None
    if has_seeds:
        notes.append("The first column of the instance file is read as seeds, and only those are used.")
    elif unseen and unseen[0].seed is not None:
        notes.append("The test instances' seeds are not used, since the training instances have none.")
    # A file without run_obj is for GPS, which always varies the seed.
    is_deterministic = given["deterministic"].flag(default=bool(given["run_obj"]))
    if is_deterministic and not given["deterministic"] and not has_seeds:
        notes.append(
            "As in SMAC, the wrapper is taken to be deterministic, and always gets the seed 0. If the seed "
            "makes a difference, set deterministic = false."
        )
    settings |= {
        "instances": _instances(training, has_seeds),
        "test_instances": _instances(unseen, has_seeds),
        "deterministic": is_deterministic or has_seeds,  # A listed seed is a part of its instance.
        "defaults": parameters.defaults,
        "start": _start(given["initial_incumbent"], parameters, notes),
        "seed": given["seed"].whole() if given["seed"] else None,
        "workers": given["cores"].whole() or 1,
    }
    target = Wrapper(
        _words(given["algo"]),
        cwd=execdir,
        retries=given["retry_crashed_count"].whole(),
        aclib=given["aclib"].flag(),
        timed=settings.get("objective") == "time",
        cutoff_time=settings["timeout"],
        cutoff_length=limits.cutoff_length(given["cutoff_length"]),
        deterministic=is_deterministic,
        specifics=instances.specifics_of(training + unseen),
        home=str(home),
    )
    with at(given["algo"].place):
        target.check(None, False)
    has_features = given["feature_file"] and not given["skip_features"].flag()
    features = given["feature_file"].existing_file() if has_features else None
    return Scenario(target, parameters.space, settings, notes, features)


def _locate(given: Given, file: Path, notes: list[str]) -> Path:
    """Find the folder from which the file's paths start, and make them start there.

    For SMAC that is the current folder, but files are also written for their own folder, or one above it.
    """
    run = str(given["seed"].whole())
    own = {key: given[key] for key in _PATHS if given[key] and not given[key].folder.is_absolute()}
    names = {key: os.path.expanduser(one.text().replace("<numRun>", run)) for key, one in own.items()}  # noqa: PTH111
    program = [os.path.join(names.get("execdir", ""), word) for word in _words(given["algo"])[:10]]  # noqa: PTH118

    def found(folder: Path) -> list[str]:
        paths = (os.path.join(folder, name) for name in (*names.values(), *program))  # noqa: PTH118
        return [os.path.realpath(path) for path in paths if os.path.exists(path)]  # noqa: PTH110

    beside, *above = Path(os.path.abspath(file)).parents  # noqa: PTH100
    home = max([Path.cwd(), beside, *above], key=lambda folder: len(found(folder)))
    here, there = found(home), found(beside)
    if len(here) == len(there) and any(map(os.path.isfile, set(here) - set(there))):
        notes.append(
            f"As in SMAC, paths start from the current folder, although {beside} has such files too."
        )
    given |= {key: Assignment([name], own[key].place, home) for key, name in names.items()}
    return home


def _words(algo: Assignment) -> list[str]:
    return algo.texts() if algo.values[1:] else quoting.split(algo.text())


def _entries(given: Given, execdir: Path) -> tuple[list[Entry], list[Entry]]:
    """The training instances and the test instances."""
    if not given["use_instances"].flag(default=True):
        return [], []
    training, unseen = (
        instances.read_entries(given[f"{stage}_file"], given[f"{stage}_suffix"], execdir)
        for stage in ("instance", "test_instance")
    )
    if unseen and not training:
        raise TuningError(
            f"{given['test_instance_file'].place}: set instance_file too, for those to tune on."
        )
    if given["check_instances_exist"].flag():
        instances.check_exist(training + unseen, execdir)
    return training, unseen


def _instances(entries: list[Entry], has_seeds: bool) -> list[Instance] | None:
    return [
        (one.name, one.seed) if has_seeds and one.seed is not None else one.name for one in entries
    ] or None


def _start(incumbent: Assignment, parameters: pcs.SpaceWithDefaults, notes: list[str]) -> list[Params]:
    """The vector that `-name 'value' ...` gives. Other parameters keep their defaults."""
    text = incumbent.text() if incumbent else "default"
    if text.lower() in _DESIGNS:
        notes.append(f"{incumbent.place}: not used. The defaults and a few random vectors are tested first.")
    if text.lower() in ("default", *_DESIGNS):
        return []
    space, params, words = parameters.space, dict(parameters.defaults), quoting.split(text)
    with at(incumbent.place):
        if len(words) % 2 or not all(word.startswith("-") for word in words[::2]):
            designs = listed([word.upper() for word in ("default", *_DESIGNS)])
            raise TuningError(f"give pairs such as -name 'value', or one of {designs}, not {brief(text)}.")
        for switch, value in zip(words[::2], words[1::2], strict=True):
            if (name := switch[1:]) not in space:
                raise TuningError(
                    f"there is no parameter {brief(name)}. {checks.suggestion(name[:80], space)}"
                )
            if isinstance(parameter := space[name], Choice):
                params[name] = {str(one): one for one in parameter.values}.get(value, value)
            else:
                params[name] = number(value, name)
        return [space.check(params, "the configuration")]
