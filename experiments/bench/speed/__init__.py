"""`python -m experiments bench speed`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from experiments.bench.speed import ours, peers, records
from experiments.bench.speed.report import Report
from experiments.bench.tuners import chosen, chosen_tasks
from experiments.bench.tuners.records import append, require_stored
from experiments.options import FirstRepeatOption, ProcessesOption, SetAsideOption, StoreOption, TaskOption
from experiments.suite import speed
from tuning.report.plots.style import save

_UNCAPPED_DIVISOR = 4


def main(
    task: TaskOption = None,
    divisor: Annotated[
        list[int] | None,
        typer.Option(help="Tune for T/10, T/4 or T/1. Else 10 and 4, or 4 and 1 for a peer."),
    ] = None,
    repeats: Annotated[
        int, typer.Option(min=0, help="Tunings for each task and budget; 0 shows the peers.")
    ] = 20,
    first_repeat: FirstRepeatOption = 1,
    set_aside: SetAsideOption = False,
    processes: ProcessesOption = 2,
    run_peer: Annotated[
        list[str] | None, typer.Option(help="Do not report, but store what this peer lacks.")
    ] = None,
    store: StoreOption = records.STORE,
    out: Annotated[Path, typer.Option(help="For the report, figure and our tunings.")] = Path(
        "results/speed"
    ),
) -> None:
    """Compare tuning for speed with the stored results of irace and SMAC3, each with its capping."""
    tasks = chosen_tasks(task, speed.TASKS, () if set_aside else speed.SET_ASIDE)
    divisors = chosen("--divisor", divisor or ([4, 1] if run_peer else [10, 4]), records.DIVISORS)
    seeds = range(first_repeat, first_repeat + repeats)
    if run_peer:
        for name in chosen("--run-peer", run_peer, peers.PEERS):
            peers.run(name, tasks, divisors, seeds, store)
        return
    require_stored(store)
    entries = [(ours.CAPPED, one) for one in divisors]
    entries += [(ours.UNCAPPED, one) for one in divisors if one == _UNCAPPED_DIVISOR]
    jobs = [
        ours.Job(tuner, one, one.total_time // by, seed)
        for seed in seeds
        for one in tasks
        for tuner, by in entries
    ]
    stored, log = records.read(store), out / "tunings.jsonl"
    log.unlink(missing_ok=True)
    for made in ours.run_all(jobs, processes):
        append(log, [made])
    report = Report(stored + records.read(log), tasks)
    print(text := report.markdown(), end="")
    save(report.figure(), out / "speed")
    (out / "report.md").write_text(text, encoding="utf-8")
    print(f"The report and its figure are in {out}.", file=sys.stderr)
