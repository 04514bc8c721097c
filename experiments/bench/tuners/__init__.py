"""`python -m experiments bench tuners`"""

import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from experiments import suite
from experiments.bench.tuners import ours, peers, records, regret, tables
from experiments.bench.tuners.records import BUDGETS, LARGE_BUDGET, LARGEST_BUDGET, SMALL_BUDGET, Tuning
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
RunPeerOption = Annotated[
    list[str] | None, typer.Option(help="Do not report, but store what this peer, or `all`, lacks.")
]
FixFloorsOption = Annotated[bool, typer.Option(help="Do not report, but give new tasks their floors.")]


def main(
    tuner: TunerOption = None,
    part: Annotated[list[Part] | None, typer.Option(help="Only these parts; else all but large.")] = None,
    task: TaskOption = None,
    budget: Annotated[list[int] | None, typer.Option(help="Run only these budgets.")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Tunings for each task and budget.")] = 14,
    first_repeat: FirstRepeatOption = 1,
    set_aside: SetAsideOption = False,
    recompute: RecomputeOption = False,
    processes: ProcessesOption = 2,
    run_peer: RunPeerOption = None,
    fix_floors: FixFloorsOption = False,
    store: StoreOption = records.STORE,
    out: Annotated[Path, typer.Option(help="For the report, figure and cache.")] = Path("results/tuners"),
) -> None:
    """Compare a tuner with the stored results of irace, SMAC3, Optuna, random search and Evotune 0.1.0."""
    known = {name: suite.TASKS[name] for name in suite.OPEN + suite.SET_ASIDE} | {suite.WIDE.name: suite.WIDE}
    tasks = chosen_tasks(task, known, () if set_aside else suite.SET_ASIDE)
    budgets = chosen("--budget", budget, (SMALL_BUDGET, *BUDGETS, LARGE_BUDGET, LARGEST_BUDGET))
    seeds = range(first_repeat, first_repeat + repeats)
    if run_peer:
        for name in chosen_peers(run_peer, peers.PEERS):
            peers.run(name, tasks, budgets, seeds, store)
    elif fix_floors:
        regret.fix_floors(records.read(store), [one.name for one in tasks if one is not suite.WIDE])
    else:
        records.require_stored(store)
        records.require_stored(regret.FLOORS)
        report = Report(
            ours.named(tuner), part or [one for one in Part if one is not Part.LARGE], tasks, budgets
        )
        made = ours.cached(report.tuner, report.jobs(seeds), out / "cache.jsonl", recompute, processes)
        _write(report, made, records.read(store), out)


def chosen(option: str, given: list[Any] | None, known: Collection[Any]) -> list[Any]:
    for item in given or ():
        if item not in known:
            raise TuningError(f"{option} is {item}, but must be one of: {', '.join(map(str, known))}.")
    return [item for item in known if not given or item in given]


def chosen_peers(given: list[str], known: Collection[str]) -> list[str]:
    return chosen("--run-peer", None if "all" in given else given, known)


def chosen_tasks(given: list[str] | None, tasks: Mapping[str, _Task], hidden: Collection[str]) -> list[_Task]:
    if refused := [name for name in given or () if name in hidden]:
        raise TuningError(f"The task {refused[0]} is set aside. To report on it, add --set-aside.")
    return [tasks[name] for name in chosen("--task", given, [name for name in tasks if name not in hidden])]


def _write(report: Report, made: list[Tuning], stored: list[Tuning], out: Path) -> None:
    results = regret.Results(stored + made)
    sections = [*report.sections(results), ("Versions", tables.versions(stored))]
    publish(sections, made, out)
    if report.names:
        save_figure(results, report.tuners, report.names, BUDGETS, out / "tuners")
    for _, tasks, budgets in report.large:
        save_figure(
            results,
            [ours.label(report.tuner), peers.AT_LARGE_BUDGETS],
            tasks,
            budgets,
            out / f"tuners-{budgets[-1]}",
        )


def publish(sections: Sequence[tuple[str, str]], made: Sequence[Tuning], out: Path) -> None:
    """Print a report on our tunings, from its titles and their Markdown, and write it into the folder."""
    text = "\n\n".join(f"### {title}\n\n{body}" for title, body in sections) + "\n" + ours.warning(made)
    print(text, end="")
    out.mkdir(parents=True, exist_ok=True)
    (out / "report.md").write_text(text, encoding="utf-8")
    print(f"The report and its figure are in {out}.", file=sys.stderr)


def save_figure(
    results: regret.Results, tuners: Sequence[str], tasks: Sequence[str], budgets: Sequence[int], stem: Path
) -> None:
    """Matplotlib is imported only here, since other benchmarks import this package for its helpers."""
    from experiments.bench.tuners.figure import draw
    from tuning.report.plots.style import save

    save(draw(results, tuners, tasks, budgets), stem)
