"""`python -m experiments bench tuners`"""

import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from experiments import suite
from experiments.bench.tuners import ours, peers, records, regret, tables
from experiments.bench.tuners.records import BUDGETS, SMALL_BUDGET, Tuning
from experiments.bench.tuners.report import Part, Report
from experiments.options import (
    FirstRepeatOption,
    ProcessesOption,
    RecomputeOption,
    SetAsideOption,
    StoreOption,
    TaskOption,
    TunerOption,
)
from tuning import TuningError

_Task = TypeVar("_Task")


def main(
    tuner: TunerOption = None,
    part: Annotated[list[Part] | None, typer.Option(help="Only these parts of the report.")] = None,
    task: TaskOption = None,
    budget: Annotated[list[int] | None, typer.Option(help="Run only these budgets.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Tunings for each task and budget.")] = 14,
    first_repeat: FirstRepeatOption = 1,
    set_aside: SetAsideOption = False,
    recompute: RecomputeOption = False,
    processes: ProcessesOption = 2,
    run_peer: Annotated[
        list[str] | None, typer.Option(help="Do not report, but store what this peer, or `all`, lacks.")
    ] = None,
    fix_floors: Annotated[bool, typer.Option(help="Do not report, but give new tasks their floors.")] = False,
    store: StoreOption = records.STORE,
    out: Annotated[Path, typer.Option(help="For the report, figure and cache.")] = Path("results/tuners"),
) -> None:
    """Compare a tuner with the stored results of irace, SMAC3, Optuna, random search and Evotune 0.1.0."""
    known = {name: suite.TASKS[name] for name in suite.OPEN + suite.SET_ASIDE} | {suite.WIDE.name: suite.WIDE}
    tasks = chosen_tasks(task, known, () if set_aside else suite.SET_ASIDE)
    budgets = chosen("--budget", budget, (SMALL_BUDGET, *BUDGETS))
    seeds = range(first_repeat, first_repeat + repeats)
    if run_peer:
        for name in chosen("--run-peer", None if "all" in run_peer else run_peer, peers.PEERS):
            peers.run(name, tasks, budgets, seeds, store)
    elif fix_floors:
        regret.fix_floors(records.read(store), [one.name for one in tasks if one is not suite.WIDE])
    else:
        records.require_stored(store)
        records.require_stored(regret.FLOORS)
        report = Report(ours.named(tuner), part or list(Part), tasks, budgets)
        made = ours.cached(report.tuner, report.jobs(seeds), out / "cache.jsonl", recompute, processes)
        _write(report, made, records.read(store), out)


def chosen(option: str, given: list[Any] | None, known: Collection[Any]) -> list[Any]:
    for item in given or ():
        if item not in known:
            raise TuningError(f"{option} is {item}, but must be one of: {', '.join(map(str, known))}.")
    return [item for item in known if not given or item in given]


def chosen_tasks(given: list[str] | None, tasks: Mapping[str, _Task], hidden: Collection[str]) -> list[_Task]:
    if refused := [name for name in given or () if name in hidden]:
        raise TuningError(f"The task {refused[0]} is set aside. To report on it, add --set-aside.")
    return [tasks[name] for name in chosen("--task", given, [name for name in tasks if name not in hidden])]


def _write(report: Report, made: list[Tuning], stored: list[Tuning], out: Path) -> None:
    from experiments.bench.tuners.figure import draw
    from tuning.report.plots.style import save

    results = regret.Results(stored + made)
    sections = [*report.sections(results), ("Versions", tables.versions(stored))]
    text = "\n\n".join(f"### {title}\n\n{body}" for title, body in sections) + "\n" + ours.warning(made)
    print(text, end="")
    out.mkdir(parents=True, exist_ok=True)
    (out / "report.md").write_text(text, encoding="utf-8")
    if report.names:
        save(draw(results, report.tuners, report.names), out / "tuners")
    print(f"The report and its figure are in {out}.", file=sys.stderr)
