"""`python -m experiments bench solvers`: tuners compared on other people's software.

The tasks are in `experiments.suite.solvers`, and need the extra `solvers`. Every tuner starts from a solver's
defaults and sees the training instances. Its winner is scored on unseen instances with fresh seeds. Where
work is the cost, Evotune is told to tune time with the task's cutoff as its timeout, without capping.

Unlike in `bench tuners`, Evotune pays for its default validation out of its budget.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from experiments import options
from experiments.bench.solvers import peers, regret, report
from experiments.bench.tuners import (
    FixFloorsOption,
    RunPeerOption,
    chosen,
    chosen_peers,
    chosen_tasks,
    ours,
    publish,
    records,
    save_figure,
    tables,
)
from experiments.bench.tuners.peers import installed
from experiments.suite import Task, solvers
from tuning import TuningError

BUDGETS = (100, 250, 1_000)


def main(
    tuner: options.TunerOption = None,
    task: options.TaskOption = None,
    budget: Annotated[list[int] | None, typer.Option(help="Ours; else 100, 250 and 1000. Also 5000.")] = None,
    repeats: Annotated[
        int, typer.Option(min=0, help="Tunings for each task and budget; 0 shows the peers.")
    ] = 10,
    first_repeat: options.FirstRepeatOption = 1,
    set_aside: options.SetAsideOption = False,
    recompute: options.RecomputeOption = False,
    processes: options.ProcessesOption = 2,
    run_peer: RunPeerOption = None,
    fix_floors: FixFloorsOption = False,
    store: options.StoreOption = peers.STORE,
    out: Annotated[Path, typer.Option(help="For the report, figure and cache.")] = Path("results/solvers"),
) -> None:
    """Compare a tuner with the stored results of Optuna, irace and SMAC3 on third-party solvers."""
    tasks = chosen_tasks(task, solvers.TASKS, () if set_aside else solvers.SET_ASIDE)
    names, seeds = [one.name for one in tasks], range(first_repeat, first_repeat + repeats)
    budgets = chosen("--budget", budget or list(BUDGETS), (*BUDGETS, records.LARGE_BUDGET)) if repeats else []
    if run_peer:
        wanted = chosen_peers(run_peer, peers.PEERS)
        _require_solvers(tasks)
        for name in wanted:
            peers.run(name, tasks, seeds, store)
        return
    records.require_stored(store)
    stored = records.read(store)
    if fix_floors:
        regret.fix_floors(stored, names, regret.floors_path(store))
        return
    tested, floors = ours.named(tuner), regret.read_floors(regret.floors_path(store))
    if lacking := [name for name in names if name not in floors]:
        raise TuningError(
            f"The task {lacking[0]} has no floor. Run the peers on it, and then use --fix-floors."
        )
    jobs = [ours.Job(one, tests, seed) for seed in seeds for one in tasks for tests in budgets]
    if jobs:
        _require_solvers(tasks)
    validated = partial(ours.run, validation=None)
    made = ours.cached(tested, jobs, out / "cache.jsonl", recompute, processes, run=validated)
    results, label = regret.Results(stored + made, floors), ours.label(tested)
    sections = [
        *report.sections(results, label, names, budgets),
        ("Versions", tables.versions(stored, peers.PEERS)),
    ]
    publish(sections, made, out)
    save_figure(results, report.tuners(label, budgets), names, report.columns(budgets), out / "solvers")


def _require_solvers(tasks: Sequence[Task]) -> None:
    for task in tasks:
        if installed(*(packages := solvers.PACKAGES[task.name])) is None:
            raise TuningError(
                f"The task {task.name} needs {' and '.join(packages)}. Install the solvers with: "
                'pip install ".[solvers]"'
            )
