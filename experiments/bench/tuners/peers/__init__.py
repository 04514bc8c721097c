"""The tuners that ours are compared with, and the run that stores their results.

Settings not named here are the peer's defaults. A task's defaults are every peer's first vector.

    evotune-0.1.0    the default tuner of commit a3e91e5, which needs the git history
    irace            the F-test, which its guide advises for solution cost; its best elite wins
    irace-t          the t-test, which its guide advises for running time and for the best mean
    smac3            AlgorithmConfigurationFacade, not deterministic, with an instance's index as its feature
    optuna-tpe       multivariate TPE, grouped where there are conditions; a trial is the mean of 5 tests
    optuna-wilcoxon  the same TPE with the Wilcoxon pruner; a whole trial is about √budget instance-seed pairs
    optuna-gp        GPSampler; a trial is 5 tests up to test 250, and 10 from there on
    random-5         uniform vectors with 5 tests each; random-1, with one, runs only in `--part random`

Without the pruner, Optuna knows nothing of instances, nor does random search. So all trials of a run take
the same ones.

SMAC3 takes minutes for a tuning and the GP sampler about one, so they have few repeats. SMAC3's stored runs
had its forest on one thread and quicker look-ups, which gave the same winners in spot checks. The same seed
does not always give it the same winner in another process. A new task needs `--fix-floors`.
"""

import importlib.metadata
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from experiments import suite
from experiments.bench.tuners import records
from experiments.bench.tuners.peers import irace, optuna, random_search, released, smac
from experiments.bench.tuners.peers.trials import TESTS_PER_TRIAL, Adapter, Winners
from experiments.bench.tuners.records import BUDGETS, LARGE_BUDGET, LARGEST_BUDGET, SMALL_BUDGET, Tuning
from experiments.suite import Task
from tuning._base.progress import progress_bar

_Task = TypeVar("_Task", bound=Task)


@dataclass(frozen=True)
class Peer:
    tune: Adapter
    version: Callable[[], str | None]  # None if it is not installed
    random: bool = False


def installed(*packages: str) -> str | None:
    try:
        return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    except importlib.metadata.PackageNotFoundError:
        return None


RELEASED = "evotune-0.1.0"
# Cheapest first.
PEERS = {
    "random-1": Peer(partial(random_search.tune, tests=1), partial(installed, "numpy"), random=True),
    "random-5": Peer(
        partial(random_search.tune, tests=TESTS_PER_TRIAL), partial(installed, "numpy"), random=True
    ),
    "optuna-tpe": Peer(partial(optuna.tune, sampler="TPE"), partial(installed, "optuna")),
    "optuna-wilcoxon": Peer(optuna.tune_with_pruner, partial(installed, "optuna")),
    RELEASED: Peer(released.tune, released.version),
    "irace": Peer(partial(irace.tune, test="F-test"), irace.version),
    "irace-t": Peer(partial(irace.tune, test="t-test"), irace.version),
    "optuna-gp": Peer(partial(optuna.tune, sampler="GP"), partial(installed, "optuna", "torch")),
    "smac3": Peer(smac.tune, partial(installed, "smac", "scikit-learn")),
}
# Those that run at every budget, in the order of the report.
COMPARED = (RELEASED, "irace", "irace-t", "smac3", "optuna-tpe", "optuna-wilcoxon", "optuna-gp", "random-5")


AT_LARGE_BUDGETS = "irace-t"  # the best peer at 1,000 tests; the others' cost grows faster than the budget


def large_budgets(task: Task) -> tuple[int, ...]:
    if task is suite.WIDE:
        return ()
    return (LARGE_BUDGET, LARGEST_BUDGET) if task.name in suite.CHEAP else (LARGE_BUDGET,)


def budgets_of(name: str, task: Task) -> tuple[int, ...]:
    """The budgets at which the benchmark wants a peer on a task."""
    if name == AT_LARGE_BUDGETS and task is not suite.WIDE:
        return BUDGETS + large_budgets(task)
    if not PEERS[name].random:
        return () if task is suite.WIDE else BUDGETS
    # One test a vector suits random search where vectors are too few for the space.
    return (SMALL_BUDGET, *BUDGETS) if task is suite.WIDE or name == "random-5" else (SMALL_BUDGET,)


def run(name: str, tasks: Sequence[Task], budgets: Sequence[int], repeats: range, store: Path) -> None:
    """Add to `store` the peer's tunings that it lacks."""
    wanted = {task.name: [one for one in budgets_of(name, task) if one in budgets] for task in tasks}
    complete(name, PEERS[name], tasks, wanted, repeats, store)


def complete(
    name: str,
    peer: Peer,
    tasks: Sequence[Task],
    budgets: Mapping[str, Sequence[int]],
    repeats: range,
    store: Path,
) -> None:
    """Add to `store` the tunings that it lacks by any peer, at the budgets listed for each task."""
    known = {old.key for old in records.read(store)}
    for version, task, repeat in turns(name, peer.version(), tasks, repeats):
        if missing := [one for one in budgets[task.name] if (name, task.name, one, repeat) not in known]:
            records.append(store, _scored(name, version, task, peer.tune(task, missing, repeat), repeat))


def turns(
    name: str, version: str | None, tasks: Sequence[_Task], repeats: range
) -> Iterator[tuple[str, _Task, int]]:
    """A peer's version with each task and repeat, a repeat at a time, so that a part is of use too."""
    if version is None:
        print(f"{name} is not installed, so it is skipped. See docs/measurements/tuners.md.", file=sys.stderr)
        return
    with progress_bar(len(repeats) * len(tasks), f"tunings with {name}") as advance, threadpool_limits(1):
        for repeat in repeats:
            for task in tasks:
                yield version, task, repeat
                advance()


def _scored(name: str, version: str, task: Task, winners: Winners, repeat: int) -> list[Tuning]:
    scores: dict[str, float | None] = {"null": None}  # A winner often stays from one budget to the next.
    tunings = []
    for budget, winner in winners.items():
        if (key := json.dumps(winner)) not in scores:
            scores[key] = task.score(winner or {}, repeat)
        tunings.append(Tuning(name, version, task.name, budget, repeat, scores[key], winner))
    return tunings
