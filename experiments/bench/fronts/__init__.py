"""`python -m experiments bench fronts`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from experiments.bench.fronts import ours, peers, records
from experiments.bench.fronts.report import Report
from experiments.bench.tuners import chosen, chosen_tasks
from experiments.bench.tuners.ours import Job, cached, named, warning
from experiments.bench.tuners.records import read_as, require_stored
from experiments.options import (
    FirstRepeatOption,
    ProcessesOption,
    RecomputeOption,
    SetAsideOption,
    StoreOption,
    TaskOption,
    TunerOption,
    WorkersOption,
)
from experiments.suite import fronts
from tuning.report.plots.style import save


def main(
    tuner: TunerOption = None,
    task: TaskOption = None,
    budget: Annotated[list[int] | None, typer.Option(help="Our budgets; else 250 and 500.")] = None,
    repeats: Annotated[int, typer.Option(min=0, help="For each task and budget; 0 shows the peers.")] = 20,
    first_repeat: FirstRepeatOption = 1,
    workers: WorkersOption = 1,
    set_aside: SetAsideOption = False,
    recompute: RecomputeOption = False,
    processes: ProcessesOption = 2,
    run_peer: Annotated[
        list[str] | None, typer.Option(help="Do not report, but store what this peer, such as tpe-5, lacks.")
    ] = None,
    store: StoreOption = records.STORE,
    out: Annotated[Path, typer.Option(help="For the report, figure and cache.")] = Path("results/fronts"),
) -> None:
    """Compare fronts with the stored results of Optuna's samplers, and check the fronts' intervals."""
    tasks = chosen_tasks(task, fronts.TASKS, () if set_aside else fronts.SET_ASIDE)
    seeds = range(first_repeat, first_repeat + repeats)
    if run_peer:
        for name in chosen("--run-peer", run_peer, peers.PEERS):
            peers.run(name, tasks, seeds, store)
        return
    require_stored(store)
    jobs = [
        Job(one, tests, seed, workers) for seed in seeds for one in tasks for tests in budget or (250, 500)
    ]
    made = cached(named(tuner), jobs, out / "cache.jsonl", recompute, processes, records.OurTuning, ours.run)
    report = Report(made, read_as(records.PeerTuning, store), tasks)
    print(text := report.markdown() + warning(made), end="")
    save(report.figure(), out / "fronts")
    (out / "report.md").write_text(text, encoding="utf-8")
    print(f"The report and its figure are in {out}.", file=sys.stderr)
