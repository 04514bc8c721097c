"""`evotune show` and `evotune report`, which read a stored study."""

import dataclasses
import io
import json
import math
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from tuning._base import labels
from tuning._base.display import as_text
from tuning._base.errors import TuningError
from tuning._base.files import write_csv
from tuning._base.records import Params
from tuning.api.result import Result
from tuning.cli.files import DEFAULT_FILE
from tuning.cli.studies import StudyArgument, opened
from tuning.irace.runner import Runner
from tuning.models.estimate import RelativeGain
from tuning.programs.command import stored_command
from tuning.results.verdict import Verdict
from tuning.smac.wrapper import Wrapper
from tuning.storage.targets import settings_of


def show(
    study: StudyArgument = DEFAULT_FILE,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result and every test as JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print every test as CSV.")] = False,
) -> None:
    """Print a finished or running study, its five best vectors, and its winner as a command to paste."""
    if as_json and as_csv:
        raise TuningError("Choose one of --json and --csv.")
    result = opened(study)
    if as_json:
        typer.echo(json.dumps(_plain(_as_dict(result)), indent=2, allow_nan=False))
    elif not as_csv:
        typer.echo(summary(result, with_top=True))
    elif rows := result.to_rows():
        if isinstance(sys.stdout, io.TextIOWrapper):  # as in a CSV file of ours, whatever the system
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        write_csv(sys.stdout, rows[0], (row.values() for row in rows))


def report(
    study: StudyArgument = DEFAULT_FILE,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path("report.html"),
) -> None:
    """Write a finished or running study as one HTML page that works offline."""
    typer.echo(opened(study).report(output))


def summary(result: Result, with_top: bool = False) -> str:
    text = as_text(result.blocks() + (result.findings.top if with_top else []))
    title = (
        f"The {'winner' if result.finished else 'best so far'} as a command, to run in "
        f"{result.commands.folder}"
    )
    lines = [_command(result, result.best)]
    if len(result.front) > 1:
        title = f"The trade-offs as commands, in order, to run in {result.commands.folder}"
        lines = [_command(result, one.params) for one in result.front]
    if None in lines:
        return text
    if variables := (result.settings.target or {}).get("env"):
        title += f" (first set {', '.join(variables)}: the study does not store values of env)"
    return "\n".join([f"{text}\n\n{title}:", *filter(None, lines)])


def _command(result: Result, params: Params) -> str | None:
    """The command of one of a vector's tests, so that it gives that test's value again."""
    identity = settings_of(result.settings.target)
    test = next((test for test in reversed(result.tests) if test.params == params), None)
    if test is not None and identity.get("protocol") == "irace":
        return Runner.restore(identity).for_shell(test)
    if test is not None and identity.get("protocol") == "smac":
        return Wrapper.restore(identity).for_shell(dataclasses.replace(test, limit=None))
    if test is None or (command := stored_command(identity, result.space)) is None:
        return None
    return command.for_shell(dataclasses.replace(test, limit=result.settings.timeout))


def _as_dict(result: Result) -> dict[str, Any]:
    stages = result.history.stages
    budgets = stages[-1].budget.keywords() if stages else {}
    return {
        "finished": result.finished,
        "budget": result.budget,
        "wall_time": budgets.get("wall_time"),
        "compute_time": budgets.get("compute_time"),
        "spent": result.spent._asdict(),
        "seed": result.seed,
        "objective": result.settings.objective,
        "maximize": result.settings.maximize,
        "best": result.best,
        "estimate": result.estimate,
        "baseline": result.baseline,
        "gain": result.gain,
        "relative_gain": result.relative_gain,
        "recent_gain": result.recent_gain,
        "verdict": Verdict.of(result),
        "objectives": [objective._asdict() for objective in result.settings.objectives],
        "estimates": result.estimates,
        "baselines": result.baselines,
        "requirements": [
            one._asdict() | {"met": result.met[one.name]} for one in result.settings.requirements
        ],
        "feasible": result.feasible,
        "front": [
            {key: getattr(one, key) for key in ("params", "estimates", "ties", "dominated_by", "feasible")}
            | {"command": _command(result, one.params)}
            for one in result.front
        ],
        "speedup": result.speedup and result.speedup._asdict(),
        "solved": result.estimate and result.estimate.solved._asdict(),
        "baseline_solved": result.baseline and result.baseline.solved._asdict(),
        "utilisation": result.utilisation,
        "lookahead": result.lookahead,
        "command": _command(result, result.best),
        "by_instance": [row._asdict() | {"gain": row.gain} for row in result.by_instance],
        "tests": result.tests,
    }


def _plain(value: Any) -> Any:
    """Strict JSON, in which the open end of an interval is null."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, RelativeGain):
        value = value._asdict()
    if isinstance(value, dict):
        return {labels.label(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value
