"""The tuners that ours is compared with on third-party solvers, each with 1,000 tests, and irace with 5,000.

They are those of `bench tuners` that know of instances, with the same settings. Each starts from the
solver's defaults, and is given a run's PAR10 as its value where work is the cost.

irace refuses 1,000 tests for the 66 parameters of `cadical`, since its 8 iterations would need 1,008. Where
it refuses, it gets one iteration fewer than its default, which is 2 + log2(parameters), rounded down.

The defaults are stored like a peer that always returns them. Their version is that of the solvers.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from experiments.bench.tuners import peers
from experiments.bench.tuners.peers import Peer, installed, irace
from experiments.bench.tuners.peers.trials import Winners
from experiments.bench.tuners.records import LARGE_BUDGET
from experiments.suite import Task, solvers

BUDGET = 1_000
STORE = Path(__file__).with_name("peers.jsonl")
DEFAULTS = "defaults"
COMPARED = ("optuna-wilcoxon", "irace-t", "smac3")


def _defaults(task: Task, budgets: Sequence[int], seed: int) -> Winners:
    return dict.fromkeys(budgets, task.defaults)


def _irace(task: Task, budgets: Sequence[int], seed: int) -> Winners:
    tune, iterations = (
        partial(irace.tune, task, seed=seed, test="t-test"),
        int(2 + math.log2(len(task.space))),
    )
    winners = tune(budgets)
    refused = [budget for budget, winner in winners.items() if winner is None]
    return winners | tune(refused, nbIterations=iterations - 1)


PEERS = {
    DEFAULTS: Peer(_defaults, partial(installed, *chain(*solvers.PACKAGES.values()))),
    "optuna-wilcoxon": peers.PEERS["optuna-wilcoxon"],
    "irace-t": Peer(_irace, irace.version),
    "smac3": peers.PEERS["smac3"],
}


def run(name: str, tasks: Sequence[Task], repeats: range, store: Path) -> None:
    """Add to `store` the peer's tunings that it lacks."""
    budgets = [BUDGET, LARGE_BUDGET] if name == peers.AT_LARGE_BUDGETS else [BUDGET]
    peers.complete(name, PEERS[name], tasks, {task.name: budgets for task in tasks}, repeats, store)
