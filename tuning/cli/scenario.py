"""A scenario: a target, a space and the other arguments of `tune`, as read from a TOML file."""

import dataclasses
import importlib
import math
import operator
import sys
import sysconfig
import traceback
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from tuning import estimators, pcs, tuners
from tuning._base import checks
from tuning._base.errors import TuningError, at
from tuning.api.arguments import Call, target_of
from tuning.cli import files, schema
from tuning.cli.files import DEFAULT_FILE, study_path
from tuning.cli.slurm import request_of
from tuning.execution import Target
from tuning.execution.slurm.cluster import Request
from tuning.programs import Command
from tuning.space import Choice, Integer, Real, Space

ScenarioArgument = Annotated[Path, typer.Argument(help="The scenario file, or its folder.")]
BUDGET_KEYS = ("budget", "wall_time", "compute_time")
CLEARED = object()  # as an override, it removes the file's key

_KINDS: dict[str, Any] = {"real": Real, "integer": Integer, "choice": Choice}


@dataclass(frozen=True)
class Scenario:
    folder: Path  # absolute; the target runs there, and instance files are named from there
    path: Path  # the stored study, absolute
    target: Target
    space: Space
    settings: dict[str, Any]  # further keywords of Study
    workers: int
    timeout: float  # infinite if there is none, which still keeps a function out of our process
    slurm: Request | None = None  # the jobs that run the tests, in place of `workers`

    def check(self) -> None:
        """Refuse what `tune` would refuse."""
        with chdir(self.folder):
            call = Call.of(self.space, **self.settings, timeout=self.timeout, target=self.target)
            call.check_target(self.workers)
            call = dataclasses.replace(call, path=self.path)  # With it, `of` would digest the target.
            if not call.settings.finish:
                call.check_budget()
                call.read_earlier()


def read_scenario(file: Path, slurm: bool | None = None, **overrides: Any) -> Scenario:
    """Read and check a scenario. The overrides that are not None replace its top-level keys.

    `slurm` says whether the tests run on SLURM. By default they do if the file has such a table.
    """
    file = file / DEFAULT_FILE if file.is_dir() else file
    if not file.exists():
        raise TuningError(f"There is no scenario file {file}. `evotune init` writes one.")
    data = files.read_toml(file)
    if overrides.get("reproducible") is False or overrides.get("lookahead") is not None:
        data = {key: value for key, value in data.items() if key not in ("reproducible", "lookahead")}
    data |= {key: value for key, value in overrides.items() if value is not None}
    data = {key: value for key, value in data.items() if value is not CLEARED}
    folder = file.absolute().parent
    with at(file):
        table = schema.validate(data)
        space, defaults = _space(table, folder)
        timeout = math.inf if table.timeout is None else table.timeout
        jobs = table.slurm or schema.SlurmTable()
        if overrides.get("workers") is not None:  # The option then decides their number.
            jobs.jobs = None
        uses_slurm = table.slurm is not None if slurm is None else slurm
        scenario = Scenario(
            folder=folder,
            path=study_path(file, table.path),
            target=target_of(_target(table, folder), table.objective),
            space=space,
            settings=_settings(table, folder) | ({"defaults": defaults} if defaults else {}),
            workers=table.workers,
            timeout=timeout,
            slurm=request_of(jobs, table.workers, timeout) if uses_slurm else None,
        )
        scenario.check()
    if isinstance(scenario.target, Command) and (unused := _never_passed(scenario.target, space)):
        typer.echo(f"Warning: the command never passes {', '.join(unused)}. Add {{params}} to it.", err=True)
    return scenario


def _space(table: schema.ScenarioFile, folder: Path) -> pcs.SpaceWithDefaults:
    if isinstance(table.parameters, str):
        with at("parameters"):
            space, defaults = pcs.read(folder / Path(table.parameters).expanduser())
    else:
        space, defaults = _declared(table.parameters)
    with at("forbidden"):
        return pcs.SpaceWithDefaults(space.forbid(*table.forbidden), defaults)


def _declared(tables: dict[str, schema.ParameterTable]) -> pcs.SpaceWithDefaults:
    parameters = {}
    for name, parameter in tables.items():
        with at(f"parameters.{name}"):
            keys = [
                key for key in schema.ParameterTable.model_fields if key not in ("type", "default", "switch")
            ]
            parameters[name] = _KINDS[parameter.type](**parameter.given(*keys))
    with at("parameters"):
        if not parameters:
            raise TuningError("there is nothing to tune. Add a parameter.")
        space = Space(parameters)
    defaults = {name: one.default for name, one in tables.items() if one.default is not None}
    return pcs.SpaceWithDefaults(space, defaults)


def _target(table: schema.ScenarioFile, folder: Path) -> Target:
    switches = {name: one.switch for name, one in table.parameter_tables.items() if one.switch is not None}
    if table.target.function is not None:
        with at("target.function"):
            if switches:
                raise TuningError(f"a function takes no switches, but {next(iter(switches))} has one.")
            return _function(table.target.function, folder)
    with at("target"):
        if table.target.command is None:
            raise TuningError("give a `command` or a `function`.")
        return Command(table.target.command, switches=switches, **table.target.given(*schema.COMMAND_KEYS))


def _function(reference: str, folder: Path) -> Target:
    module, _, name = (part.strip() for part in reference.rpartition(":"))
    if not module or not name:
        raise TuningError(f"write it as 'module:function', not {reference!r}.")
    standard = [entry for entry in sys.path if _holds_standard_library(Path(entry))]
    earlier = set(sys.modules)
    sys.path.insert(0, str(folder))
    if module.endswith(".py"):
        sys.path.insert(0, str((folder / module).parent))
        module = Path(module).stem
    try:
        with chdir(folder):
            imported = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f" at {frames[-1].filename}, line {frames[-1].lineno}" if frames else ""
        raise TuningError(f"importing {module!r} raised {type(error).__name__}{where}: {error}") from None
    # A script such as queue.py may lie in the folder. Unless the target imports it, nothing else must.
    loaded = [sys.modules[name] for name in (sys.modules.keys() - earlier) & sys.stdlib_module_names]
    sources = [Path(file) for one in loaded if (file := getattr(one, "__file__", None))]
    if all(any(map(source.is_relative_to, standard)) for source in sources):
        sys.path[:0] = standard
    try:
        return operator.attrgetter(name)(imported)
    except AttributeError:
        known = [key for key, value in vars(imported).items() if callable(value)]
        raise TuningError(f"{imported!r} has no {name!r}. {checks.suggestion(name, known)}") from None


def _holds_standard_library(folder: Path) -> bool:
    return folder == Path(sysconfig.get_path("stdlib")) or folder.name in ("lib-dynload", "DLLs")


def _settings(table: schema.ScenarioFile, folder: Path) -> dict[str, Any]:
    settings = table.given(*schema.STUDY_KEYS)
    for key, package in (("tuner", tuners), ("estimator", estimators)):
        if (entry := getattr(table, key)) is not None:
            with at(key):
                settings[key] = _method(entry, package)
    for key in ("instances", "test_instances"):
        if (listing := getattr(table, f"{key}_file")) is not None:
            with at(f"{key}_file"):
                settings[key] = files.read_instances(Path(listing), folder)
        elif (instances := getattr(table, key)) is not None:
            if isinstance(instances, str) and (folder / instances).is_file():
                raise TuningError(
                    f"{key} names one file. If it lists instances, write {key}_file = {instances!r}; "
                    f"if it is the instance, write {key} = [{instances!r}]."
                )
            settings[key] = instances
    return settings


def _method(entry: Any, package: ModuleType) -> Any:
    """A tuner or an estimator from its name, or from a table of its name and its settings."""
    settings = dict(entry) if isinstance(entry, dict) else {"name": entry}
    if "name" not in settings:
        raise TuningError("the key name is missing.")
    name = settings.pop("name")
    classes = {
        key: value
        for key, value in vars(package).items()
        if dataclasses.is_dataclass(value)
        and isinstance(value, type)
        and {"propose", "allot"} & set(dir(value))
    }
    if "inner" in settings:
        settings["inner"] = _method(settings["inner"], package)
    for key, kind in classes.items():
        if key.lower() == str(name).lower().replace("-", "").replace("_", ""):
            return kind(**settings)
    raise TuningError(f"there is no {name!r}. Known: {', '.join(classes)}.")


def _never_passed(command: Command, space: Space) -> list[str]:
    """The parameters that neither reach the program nor switch others on."""
    names = command.template().names
    for parameter in space.values():
        names += getattr(parameter.when, "names", list)()
    return [] if "params" in names else [name for name in space if name not in names]
